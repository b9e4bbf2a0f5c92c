//! From a stretch of driving to the prototypes that it adds.

use super::metric::{FAMILIAR, Metric, SAME};
use super::predict::vote;
use super::{Model, Prototypes};
use crate::{Learned, MemoryUpdate};

/// A difficulty that is predicted to within this has nothing to teach. Slip varies about as much on one surface.
const TOLERANCE: f32 = 0.25;
/// A look that is further than this from every prototype is new. Prototypes of what stands lie closer together,
/// since each must vouch for a cell alone.
const NEW_LYING: f32 = 3.0;
const NEW_STANDING: f32 = 1.5;
/// A stretch has two looks, such as sun and shade, if each has this share of its cells.
const LEAST_SHARE: f32 = 0.25;

/// A short piece of a robot's track that felt alike, as its cameras saw it beforehand.
#[derive(Clone, Debug)]
pub struct Stretch<'a> {
    /// The features of each cell that showed it. There is at least one.
    pub cells: Vec<&'a [f32]>,
    /// From the [`Features`](super::Features) that they came from.
    pub std_devs: &'a [f32],
    pub difficulty: f32,
    /// How tall it stood. Zero for ground.
    pub height_m: f32,
}

impl Prototypes<'_> {
    /// At most two updates. Unless `may_revise`, what the memory holds of a look stands.
    pub fn learn(&self, stretch: &Stretch, may_revise: bool) -> Vec<MemoryUpdate> {
        let &Stretch { difficulty, height_m, std_devs, .. } = stretch;
        let stands = height_m > 0.0;
        let (metric, new) = (self.metric(stands, std_devs), if stands { NEW_STANDING } else { NEW_LYING });
        let mut felt = Vec::from_iter(looks(&stretch.cells, &metric, new).into_iter().map(|look| Model {
            look,
            std_devs: std_devs.into(),
            difficulty,
            height_m,
            revision: 0,
        }));
        // A robot that sticks at the edge of a patch is half on good ground, which is not to blame.
        if let [first, second] = &felt[..] {
            let known_ease = |felt: &Model| {
                self.nearest(felt, &metric)
                    .filter(|(held, distance)| {
                        *distance < FAMILIAR && held.difficulty < difficulty - TOLERANCE
                    })
                    .map_or(f32::MAX, |(_, distance)| distance)
            };
            let (first, second) = (known_ease(first), known_ease(second));
            if first.min(second) < f32::MAX {
                felt.remove(usize::from(second < first));
            }
        }
        let models = felt.into_iter().filter_map(|felt| self.correction(felt, &metric, new));
        let update = |model| match Learned::new(self.space.clone(), model) {
            Ok(learned) if self.memory.is_deleted(learned.known.id) => {
                MemoryUpdate::Deleted(learned.known.id)
            }
            Ok(learned) => MemoryUpdate::Learned(learned),
            Err(reason) => MemoryUpdate::Unteachable(reason),
        };
        models.filter(|model| may_revise || !model.is_revision()).map(update).collect()
    }

    fn nearest(&self, felt: &Model, metric: &Metric) -> Option<(&Model, f32)> {
        let held = if felt.stands() { &self.standing } else { &self.lying };
        held.iter().map(|&model| (model, model.distance(felt, metric))).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The model that the memory lacks, if it lacks one.
    fn correction(&self, felt: Model, metric: &Metric, new: f32) -> Option<Model> {
        let Some((held, distance)) = self.nearest(&felt, metric).filter(|&(_, distance)| distance <= new)
        else {
            return Some(felt);
        };
        if distance < SAME {
            // One stretch goes half way, so that a stone under a wheel does not condemn a whole meadow.
            let surprise = (felt.difficulty - held.difficulty).abs();
            let halfway = held.difficulty.midpoint(felt.difficulty);
            let difficulty = if surprise > 2.0 * TOLERANCE { halfway } else { felt.difficulty };
            let revision = held.revision.checked_add(1).filter(|_| surprise > TOLERANCE)?;
            return Some(Model { difficulty, revision, ..held.clone() });
        }
        let planes = Vec::from_iter(felt.look.iter().map(|&value| vec![value]));
        let predicted =
            if felt.stands() { held.difficulty } else { vote(&self.lying, metric, &planes, 0, 1)[0] };
        ((predicted - felt.difficulty).abs() > TOLERANCE).then_some(felt)
    }
}

/// The cells' median, or their two medians by k-medians if those are more than `apart`.
fn looks(cells: &[&[f32]], metric: &Metric, apart: f32) -> Vec<Vec<f32>> {
    let whole = median(cells);
    // The second starts from a cell that is far out, but no stray.
    let mut by_distance = cells.to_vec();
    by_distance.sort_by_cached_key(|cell| metric.between(cell, &whole).to_bits());
    let mut pair = [whole.clone(), by_distance[cells.len() * 7 / 8].to_vec()];
    let mut least = 0;
    for _ in 0..3 {
        let (first, second): (Vec<&[f32]>, Vec<&[f32]>) =
            cells.iter().partition(|cell| metric.between(cell, &pair[0]) <= metric.between(cell, &pair[1]));
        least = first.len().min(second.len());
        if least == 0 {
            break;
        }
        pair = [median(&first), median(&second)];
    }
    let are_two =
        least as f32 >= LEAST_SHARE * cells.len() as f32 && metric.between(&pair[0], &pair[1]) > apart;
    if are_two { pair.into() } else { vec![whole] }
}

fn median(cells: &[&[f32]]) -> Vec<f32> {
    let of = |feature: usize| {
        let mut values = Vec::from_iter(cells.iter().map(|cell| cell[feature]));
        *values.select_nth_unstable_by(cells.len() / 2, f32::total_cmp).1
    };
    (0..cells[0].len()).map(of).collect()
}
