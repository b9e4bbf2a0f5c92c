//! Every size, kind and scale of input, and models from outside.

use super::*;
use crate::adaptive::Model;

/// Stripes of two looks that differ in the first `telling` dimensions, labelled finely in the lower half.
fn stripes((width, height): (usize, usize), depth: usize, telling: usize, scale: f32, seed: u64) -> Shot {
    let (mut rng, is_obstacle) = (Rng::with_seed(seed), |x: usize| x * 8 / width % 2 == 1);
    let values = (0..width * height * depth).map(|n| {
        let offset = f32::from(n % depth < telling && is_obstacle(n / depth % width));
        scale * (3.0 + offset + 0.2 * rng.f32())
    });
    let grid = FeatureImage { space: "test".into(), width, height, depth, values: values.collect() };
    let label = |x, y| if y < height { UNKNOWN } else { GROUND + u8::from(is_obstacle(x / 2)) };
    Shot {
        appearance: Appearance::Features(grid),
        labels: Some(Raster::from_fn(2 * width, 2 * height, label)),
    }
}

#[test]
fn features_classify_at_any_depth_and_scale() {
    let cases =
        [((32, 20), 1, 1), ((32, 20), 3, 1), ((32, 20), 384, 4), ((16, 12), 1024, 1024), ((320, 240), 4, 4)];
    for ((size, depth, telling), scale) in cases.into_iter().zip([1e-20, 1.0, 1e-3, 1e30, -500.0]) {
        let robot = Robot::taught([stripes(size, depth, telling, scale, 1)]);
        let shot = || stripes(size, depth, telling, scale, 2);
        for answer in [robot.look(&shot()), robot.look(&shot().unlabelled())] {
            for stripe in 0..8 {
                let found =
                    called_ground(&answer, (stripe * size.0 / 8..(stripe + 1) * size.0 / 8, 0..size.1 / 2));
                assert!(
                    (found - f32::from(stripe % 2 == 0)).abs() < 0.1,
                    "depth {depth}, stripe {stripe}: {found}"
                );
            }
        }
    }
}

fn wild_features(rng: &mut Rng, (width, height): (usize, usize)) -> FeatureImage<'static> {
    let (depth, choices) = (rng.usize(1..12), [0.0, 1e-44, 1.0, f32::MAX, f32::MIN]);
    let choices = &choices[..rng.usize(1..=5)];
    let values = (0..width * height * depth).map(|_| choices[rng.usize(..choices.len())]).collect();
    FeatureImage { space: "test".into(), width, height, depth, values }
}

#[test]
fn any_frame_is_answered_at_its_own_size_and_teaches_only_what_loads_again() {
    let (mut rng, mut robot) = (Rng::with_seed(1), Robot::default());
    for round in 0..400 {
        let (width, height) = [(); 2].map(|()| rng.usize(1..[3, 12, 90][round % 3])).into();
        let appearance = match round % 2 {
            0 => Appearance::Colour(Raster::from_fn(width, height, |_, _| [(); 3].map(|()| rng.u8(..)))),
            _ => Appearance::Features(wild_features(&mut rng, (width, height))),
        };
        let (rows, kinds) = (rng.usize(..height)..=rng.usize(..height), rng.u8(1..=3));
        let labels =
            Raster::from_fn(width, height, |_, y| if rows.contains(&y) { rng.u8(..kinds) } else { UNKNOWN });
        let row = [None, Some(f32::NAN), Some(4.0 * rng.f32() - 2.0)][rng.usize(..3)];
        let horizon =
            row.map(|row| Horizon { row, tilt: 6.0 * rng.f32() - 3.0, unevenness: 0.1 * rng.f32() });
        let embedding = (round % 4 == 0).then(|| wild_features(&mut rng, (round % 7 + 1, round % 5 + 1)));
        let scene =
            Scene { embedding: embedding.as_ref(), horizon, ..Scene::new(&appearance, Some(&labels)) };
        let selection = Selection::Best { k: 5, last_voters: &[] };
        let job = Job { memory: &robot.memory, selection, learning: Learning::Always, cpu: Cpu::best() };
        let outcome = Adaptive::default().classify(&scene, job, &mut |_| ());
        assert_eq!(outcome.confidence.ground.size(), (width, height));
        assert!(
            outcome.voters.iter().flat_map(|voter| voter.score).all(|score| (0.0..=1.0).contains(&score))
        );
        match outcome.update {
            MemoryUpdate::Learned(new) => drop(robot.memory.insert(StoredModel::decode(&new.bytes).unwrap())),
            MemoryUpdate::Unteachable(why) => assert!(why.0.contains("ground"), "{why}"),
            other => panic!("{other:?}"),
        }
    }
    assert!(robot.memory.len() > 50);
}

#[test]
fn large_and_grey_frames_give_one_answer_at_each_level_and_on_any_number_of_cores() {
    let small = Landscape::of(SAND).with(NEAR_THING, HEDGE).shot(1);
    let Appearance::Colour(image) = &small.appearance else { unreachable!() };
    let appearance = Appearance::Colour(image.map(|pixel| [pixel[1]; 3]).resized(3840, 2160));
    let shot = Shot { appearance, labels: small.labels.clone().map(|labels| labels.resized(3840, 2160)) };
    let answer = |cpu| {
        let outcome = Robot::default().classify(&shot, Learning::Always, cpu);
        (outcome.voters[0].known.id, outcome.confidence)
    };
    let expected = answer(Cpu { cores: 3, ..Cpu::best() });
    Cpu::levels().into_iter().for_each(|(name, cpu)| assert!(answer(cpu) == expected, "{name}"));
    let [ground, obstacle] =
        [expected.1.ground, expected.1.obstacle].map(|plane| plane.resized(WIDTH, HEIGHT));
    assert_reads_the_far_field(&Confidence { ground, obstacle });
}

#[test]
fn specks_and_walls_teach_nothing() {
    let meadow = Landscape::of(GRASS);
    let speck = Raster::from_fn(WIDTH, HEIGHT, |x, y| u8::from(x < 5 && y > 235));
    for (shot, reason) in [
        (Shot { labels: Some(speck), ..meadow.shot(1) }, "too little ground"),
        (meadow.shot(1).unlabelled(), "no near field"),
        (meadow.shot(1).swapped(), "too little ground"),
    ] {
        assert!(Adaptive::default().train(&shot.scene(), Cpu::best()).unwrap_err().0.contains(reason));
    }
}

#[test]
fn a_damaged_model_is_refused_or_harmless() {
    let shot = Landscape::of(GRASS).with(NEAR_THING, ROCK).shot(1);
    let bytes = Adaptive::default().train(&shot.scene(), Cpu::best()).unwrap().bytes;
    assert!(bytes.len() < 2000);
    let (blind, mut refused) = (Landscape::of(GRASS).shot(2).unlabelled(), 0);
    for place in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[place] = [0x7f, 0xff, 0][place % 3];
        let Ok(known) = StoredModel::decode(&damaged) else {
            refused += 1;
            continue;
        };
        let mut robot = Robot::default();
        robot.memory.insert(known.clone());
        assert!(known.model::<Model>().is_none() || robot.look(&blind).ground.size() == (WIDTH, HEIGHT));
    }
    assert!(refused > 20, "{refused}");
}
