//! A network's features beside the colour image.

use super::*;

/// Only an embedding tells it from grass.
const NETTLES: Surface = Surface { label: OBSTACLE, ..GRASS };
const FAR_NETTLES: Area = (180..280, 120..NEAR);

/// Noise, but for a few features that show the label.
fn embedding(landscape: &Landscape, space: &str, depth: usize, scale: f32) -> FeatureImage<'static> {
    let (mut rng, width, height) = (Rng::with_seed(1), WIDTH / 8, HEIGHT / 8);
    let values = (0..width * height * depth).map(|n| {
        let label = landscape.at(n / depth % width * 8 + 4, n / depth / width * 8 + 4).label;
        scale * (5.0 + f32::from(n % depth < 8 && label == GROUND) + 0.3 * rng.f32())
    });
    FeatureImage { space: space.into(), width, height, depth, values: values.collect() }
}

fn train(shot: &Shot, embedding: Option<&FeatureImage>) -> Learned {
    Adaptive::default().train(&Scene { embedding, ..shot.scene() }, Cpu::best()).unwrap()
}

fn classify(shot: &Shot, embedding: Option<&FeatureImage>, memory: &Memory) -> Outcome {
    Adaptive::default().classify(
        &Scene { embedding, ..shot.scene() },
        Job::new(memory, 20, Cpu::best()),
        &mut |_| (),
    )
}

#[test]
fn an_embedding_at_any_scale_tells_apart_what_colour_cannot_if_it_is_of_the_same_network() {
    let met = Landscape::of(GRASS).with(NEAR_THING, NETTLES);
    let ahead = Landscape::of(GRASS).with(FAR_NETTLES, NETTLES);
    for scale in [1e-20, 1.0, -1e30] {
        let mut memory = Memory::default();
        memory.insert(train(&met.shot(1), Some(&embedding(&met, "a", 40, scale))).known);
        let nettles_called_ground = |space| {
            let answer =
                classify(&ahead.shot(2), Some(&embedding(&ahead, space, 40, scale)), &memory).confidence;
            assert!(called_ground(&answer, (20..160, 136..NEAR)) > 0.9);
            called_ground(&answer, (190..270, 136..150))
        };
        assert_eq!(nettles_called_ground("a"), 0.0, "{scale}");
        assert!(nettles_called_ground("b") > 0.5, "{scale}");
    }
}

#[test]
fn models_with_and_without_an_embedding_vote_for_each_other_and_each_kind_is_learned_once() {
    let meadow = Landscape::of(GRASS).with(NEAR_THING, ROCK);
    let grid = embedding(&meadow, "a", 80, 1.0);
    for [taught, asked] in [[Some(&grid), None], [None, Some(&grid)]] {
        let mut memory = Memory::default();
        memory.insert(train(&meadow.shot(1), taught).known);
        assert_reads_the_far_field(&classify(&meadow.shot(2).unlabelled(), asked, &memory).confidence);
        assert!(matches!(classify(&meadow.shot(2), taught, &memory).update, MemoryUpdate::NotNeeded));
        assert!(matches!(classify(&meadow.shot(2), asked, &memory).update, MemoryUpdate::Learned(_)));
    }
}

#[test]
fn a_model_stays_small_however_deep_the_embedding() {
    let meadow = Landscape::of(GRASS).with(NEAR_THING, ROCK);
    for (depth, most_bytes) in [(80, 10_500), (1024, 35_000)] {
        let Learned { known, bytes } = train(&meadow.shot(1), Some(&embedding(&meadow, "a", depth, 1.0)));
        assert!(bytes.len() < most_bytes, "{} bytes at depth {depth}", bytes.len());
        assert_eq!(known.space.settings, format!("exemplars embedding=a:{depth}"));
    }
}
