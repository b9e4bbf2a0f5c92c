//! The merge rule: neither order, repetition, grouping nor a restart changes the result.

use std::collections::BTreeSet;

use farfield_store::{Change, Filter, PauseFlag, Scope};
use proptest::prelude::*;

use crate::samples::{SMALL, model, name, teacher};
use crate::{contents, fresh, open};

const MEMORIES: [&str; 2] = ["farm", "wood"];

fn change() -> impl Strategy<Value = Change> {
    let memory = || prop::sample::select(&MEMORIES[..]).prop_map(name);
    let robot = prop::sample::select(&["", "a", "b"][..]);
    let scope = prop_oneof![memory().prop_map(Scope::Memory), Just(Scope::Robot("a".parse().unwrap()))];
    let ids = prop::collection::vec((0..6_u32).prop_map(|number| model(number, SMALL).known.id), 0..3);
    prop_oneof![
        4 => (memory(), robot, -1..2_i64, 0..6_u32).prop_map(|(memory, robot, time, number)| {
            Change::Taught { memory, teacher: teacher(robot, time), model: model(number, SMALL) }
        }),
        1 => (memory(), ids).prop_map(|(memory, ids)| Change::Deleted { memory, ids }),
        1 => (scope, 1..3_u64, any::<bool>()).prop_map(|(scope, version, paused)| {
            Change::PauseSet { scope, flag: PauseFlag { version, paused } }
        }),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        failure_persistence: None,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn stores_that_saw_the_same_changes_agree(changes in prop::collection::vec(change(), 0..30), seed: u64) {
        let (_first_folder, first) = fresh();
        first.merge(changes.clone()).unwrap();

        let mut rng = fastrand::Rng::with_seed(seed);
        let mut jumbled = [&changes[..], &changes[..changes.len() / 2]].concat();
        rng.shuffle(&mut jumbled);
        let (folder, second) = fresh();
        for batch in jumbled.chunks(rng.usize(1..12)) {
            second.merge(batch.into()).unwrap();
        }
        prop_assert_eq!(contents(&second), contents(&first));
        drop(second);
        let second = open(&folder);
        prop_assert_eq!(contents(&second), contents(&first));

        // What is left in a log is enough to bring another node to the same state.
        let (_third_folder, third) = fresh();
        third.merge((0..second.log_end()).rev().filter_map(|at| second.change_at(at).unwrap()).collect()).unwrap();
        prop_assert_eq!(contents(&third), contents(&first));

        for name in MEMORIES.map(name) {
            let (mut taught, mut deleted) = (BTreeSet::new(), BTreeSet::new());
            for change in changes.iter().filter(|change| change.memory() == Some(&name)) {
                match change {
                    Change::Taught { model, .. } => taught.extend([model.known.id]),
                    Change::Deleted { ids, .. } => deleted.extend(ids.clone()),
                    Change::PauseSet { .. } => {}
                }
            }
            prop_assert_eq!(BTreeSet::from_iter(first.ids(&name, &Filter::default())), &taught - &deleted);
        }
    }
}
