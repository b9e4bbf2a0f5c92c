use farfield_parallel::Cpu;

use super::*;
use crate::{Memory, MethodName};

/// Its score is its first number, so that many models tie.
#[derive(serde::Serialize, serde::Deserialize)]
struct Marked(u8, u32);

impl crate::Model for Marked {
    fn check(&self, _: &Space) -> Result<(), String> {
        Ok(())
    }

    fn covers(&self, _: &Self) -> bool {
        false
    }

    fn squared_distance(&self, _: &Self) -> f32 {
        0.0
    }
}

struct ByMark;

impl Scorer for ByMark {
    type Model = Marked;

    fn score(&self, models: &[&Marked]) -> Option<Vec<f32>> {
        Some(models.iter().map(|model| f32::from(model.0) / 255.0).collect())
    }

    fn is_explained_by(&self, _: &[Voter<Marked>]) -> bool {
        true
    }
}

#[test]
fn ranking_in_batches_equals_sorting_everything() {
    let space = Space { method: MethodName::Paper, features: None, depth: 1, settings: String::new() };
    let (mut rng, mut memory, mut all) = (fastrand::Rng::with_seed(1), Memory::default(), Vec::new());
    for number in 0..4096 {
        let mark = rng.u8(..50);
        let (known, _) = StoredModel::encode(space.clone(), Marked(mark, number));
        all.push((std::cmp::Reverse(mark), known.id));
        memory.insert(known);
    }
    all.sort();
    for k in [1, 20, 600, 4096, 10_000] {
        let ranked = select(&ByMark, &space, &Job::new(&memory, k, Cpu::best()));
        assert!(ranked.iter().map(|each| each.known.id).eq(all.iter().take(k).map(|each| each.1)), "{k}");
    }
}
