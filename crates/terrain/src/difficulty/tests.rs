use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Raster, Rgb};

use super::*;
use crate::adaptive::Description;
use crate::{Memory, MemoryUpdate, Model as _, ModelId, StoredModel};

const GRASS: Rgb = [90, 130, 60];
const MUD: Rgb = [70, 52, 40];
const SAND: Rgb = [200, 180, 140];
const STONE: Rgb = [140, 140, 150];
const ALL: [Rgb; 4] = [GRASS, MUD, SAND, STONE];

/// Upright stripes of each colour, with noise.
fn stripes(exposure: f32) -> Features {
    let mut random = fastrand::Rng::with_seed(1);
    let image = Raster::from_fn(320, 120, |x, _| {
        let light = exposure * (0.85 + 0.3 * random.f32());
        ALL[x / 80].map(|level| (f32::from(level) * light) as u8)
    });
    let image = Appearance::Colour(image);
    Features::of(space(&image, None), &Description::of(&image, None, Cpu::best()))
}

fn middle(features: &Features, colour: Rgb) -> usize {
    (2 * ALL.iter().position(|&other| other == colour).unwrap() + 1) * features.width / 8
}

/// Returns the models that it added.
fn drive(memory: &mut Memory, colours: &[Rgb], difficulty: f32, height_m: f32) -> Vec<ModelId> {
    let features = stripes(1.0);
    let cell = |y: usize| {
        features.of_cell(y * features.width + middle(&features, colours[y % colours.len()])).collect()
    };
    let cells: Vec<Vec<f32>> = (0..features.height).map(cell).collect();
    let stretch =
        Stretch { cells: cells.iter().map(Vec::as_slice).collect(), std_devs: &[], difficulty, height_m };
    let updates = Prototypes::of(memory, &features.space).learn(&stretch, true);
    let keep = |update| match update {
        MemoryUpdate::Learned(learned) => {
            memory.insert(StoredModel::decode(&learned.bytes).unwrap());
            learned.known.id
        }
        other => panic!("{other:?}"),
    };
    updates.into_iter().map(keep).collect()
}

/// In tenths, for each colour.
fn predicted(memory: &Memory, exposure: f32) -> [u8; 4] {
    let features = stripes(exposure);
    let levels = Prototypes::of(memory, &features.space).difficulty(&features, Cpu::best());
    ALL.map(|colour| (f32::from(levels.at(middle(&features, colour), 9)) / 25.5).round() as u8)
}

#[test]
fn one_bad_patch_marks_its_own_look_at_any_exposure_and_no_other() {
    let mut memory = Memory::default();
    // Its noisy texture may count as two looks.
    assert!((1..=2).contains(&drive(&mut memory, &[MUD], 0.9, 0.0).len()));
    assert_eq!([predicted(&memory, 1.0), predicted(&memory, 0.6)], [[0, 9, 0, 0]; 2]);
    assert!(drive(&mut memory, &[MUD], 0.8, 0.0).is_empty());
}

#[test]
fn easy_driving_brings_a_look_down_and_deleting_that_brings_it_back() {
    let mut memory = Memory::default();
    drive(&mut memory, &[MUD], 0.8, 0.0);
    let mut revisions = drive(&mut memory, &[MUD], 0.0, 0.0);
    assert_eq!(predicted(&memory, 1.0)[1], 4);
    revisions.extend(drive(&mut memory, &[MUD], 0.0, 0.0));
    assert_eq!(predicted(&memory, 1.0)[1], 0);
    memory.delete(revisions);
    assert_eq!(predicted(&memory, 1.0)[1], 8);
}

#[test]
fn good_ground_at_the_edge_of_a_patch_is_not_blamed() {
    let mut memory = Memory::default();
    drive(&mut memory, &[GRASS], 0.0, 0.0);
    drive(&mut memory, &[GRASS, GRASS, MUD], 1.0, 0.0);
    assert_eq!(predicted(&memory, 1.0), [0, 10, 0, 0]);
}

#[test]
fn the_order_of_arrival_and_pruning_change_no_answer() {
    for seed in 0..8 {
        let (mut random, mut memory) = (fastrand::Rng::with_seed(seed), Memory::default());
        for _ in 0..20 {
            drive(&mut memory, &[ALL[random.usize(..4)]], f32::from(random.bool()), 0.0);
        }
        let mut shuffled = Memory::default();
        memory.models().for_each(|model| assert!(shuffled.insert(model.clone())));
        let redundant = Vec::from_iter(shuffled.redundancies().filter_map(|(id, cover)| cover.map(|_| id)));
        shuffled.delete(redundant);
        assert_eq!(predicted(&shuffled, 1.0), predicted(&memory, 1.0), "seed {seed}");
    }
}

#[test]
fn only_the_like_of_what_gave_way_is_crossable() {
    let (mut memory, features) = (Memory::default(), stripes(1.0));
    drive(&mut memory, &[GRASS], 0.1, 0.5);
    drive(&mut memory, &[MUD], 0.9, 0.5);
    drive(&mut memory, &[SAND], 0.0, 1.8);
    drive(&mut memory, &[STONE], 0.0, 0.0);
    let up_to_m = |crossable_m| {
        let crossable =
            Prototypes::of(&memory, &features.space).crossable(&features, crossable_m, Cpu::best());
        ALL.map(|colour| crossable.up_to_m.at(middle(&features, colour), 9))
    };
    assert_eq!([0.3, 0.6, 1.2].map(up_to_m), [[0.0; 4], [0.6, 0.0, 0.0, 0.0], [0.8, 0.0, 0.0, 0.0]]);
}

#[test]
fn a_model_that_could_mislead_or_panic_is_refused() {
    let (space, sound) = (
        stripes(1.0).space,
        Model { look: vec![0.0; 6], std_devs: vec![], difficulty: 0.5, height_m: 0.0, revision: 0 },
    );
    assert_eq!(sound.check(&space), Ok(()));
    for bad in [
        Model { look: vec![0.0; 5], ..sound.clone() },
        Model { look: vec![f32::NAN; 6], ..sound.clone() },
        Model { std_devs: vec![1.0; 6], ..sound.clone() },
        Model { std_devs: vec![1.0; 7], ..sound.clone() },
        Model { difficulty: 1.1, ..sound.clone() },
        Model { height_m: -1.0, ..sound.clone() },
    ] {
        assert!(bad.check(&space).is_err(), "{bad:?}");
    }
}
