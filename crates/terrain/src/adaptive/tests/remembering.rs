//! What memory adds, and what it must not spoil.

use super::*;

fn route() -> Vec<Shot> {
    let places = [(GRASS, HEDGE), (SAND, ROCK), (GRASS, ROCK)];
    let frames = places.into_iter().flat_map(|place| [place; 3]).zip(1..);
    frames.map(|((ground, thing), seed)| Landscape::of(ground).with(NEAR_THING, thing).shot(seed)).collect()
}

#[test]
fn each_new_place_is_learned_once_however_often_it_is_passed() {
    let (mut robot, route) = (Robot::default(), route());
    for _ in 0..10 {
        route.iter().for_each(|shot| assert_reads_the_far_field(&robot.drive(shot)));
        assert_eq!(robot.memory.len(), 3);
    }
}

#[test]
fn a_blue_floor_is_ground_once_taught() {
    let ahead = Landscape::of(GRASS).with((0..WIDTH, 120..NEAR), BLUE).shot(3);
    let grass = || Landscape::of(GRASS).shot(1);
    assert_eq!(called_ground(&Robot::taught([grass()]).look(&ahead), (0..WIDTH, 124..154)), 0.0);
    let answer = Robot::taught([grass(), Landscape::of(BLUE).shot(2)]).look(&ahead);
    assert!(called_ground(&answer, (0..WIDTH, 126..154)) > 0.95);
    assert_eq!(called_ground(&answer, FAR_HEDGE), 0.0);
}

#[test]
fn remembered_snow_does_not_make_the_sky_ground() {
    let robot = Robot::taught([Landscape::of(Surface { label: GROUND, ..SKY }).shot(1)]);
    assert_eq!(called_ground(&robot.look(&Landscape::of(GRASS).shot(2)), (0..WIDTH, 0..115)), 0.0);
}

#[test]
fn with_no_near_field_memory_answers() {
    let meadow = Landscape::of(GRASS).with(NEAR_THING, ROCK);
    let robot = Robot::taught([meadow.shot(1), Landscape::of(SAND).shot(2)]);
    let answer = robot.look(&meadow.with((120..200, 180..HEIGHT), ROCK).shot(3).unlabelled());
    assert_reads_the_far_field(&answer);
    assert!(confidences(&answer, (128..192, 188..HEIGHT))[1] > 0.6);

    let wall = Landscape::of(GRASS).with((0..WIDTH, 0..HEIGHT), ROCK);
    for shot in [wall.shot(4), wall.shot(4).unlabelled()] {
        assert_eq!(called_ground(&robot.look(&shot), (0..WIDTH, 0..HEIGHT)), 0.0);
    }
}

#[test]
fn with_no_near_field_the_models_of_like_places_vote_however_old() {
    let beach = Landscape::of(SAND).with(NEAR_THING, ROCK);
    let meadows = (2..30).map(|seed| Landscape::of(GRASS).with(NEAR_THING, HEDGE).shot(seed));
    let robot = Robot::taught([beach.shot(1)].into_iter().chain(meadows));
    let outcome = robot.classify(&beach.shot(30).unlabelled(), Learning::Never, Cpu::best());
    assert_reads_the_far_field(&outcome.confidence);
    assert!(outcome.voters.iter().all(|voter| voter.score.is_none()));
}

#[test]
fn with_no_near_field_a_place_that_memory_never_met_is_unknown() {
    let robot = Robot::taught([Landscape::of(GRASS).with(NEAR_THING, HEDGE).shot(1)]);
    let (answer, below) = (robot.look(&Landscape::of(BLUE).shot(2).unlabelled()), (0..WIDTH, 125..HEIGHT));
    assert_eq!(called_ground(&answer, below.clone()), 0.0);
    assert!(confidences(&answer, below).iter().all(|&level| level < 0.1));
}

#[test]
fn labels_over_the_whole_image_teach_an_obstacle_that_was_never_near() {
    let (scrub, thicket) =
        (Surface { colour: [90.0, 120.0, 62.0], grain: 0.2, label: OBSTACLE }, (0..WIDTH, 100..150));
    let meadow = Landscape::of(GRASS).with(thicket, scrub);
    let whole = Raster::from_fn(WIDTH, HEIGHT, |x, y| meadow.at(x, y).label);
    let answer =
        Robot::taught([Shot { labels: Some(whole), ..meadow.shot(1) }]).look(&meadow.shot(2).unlabelled());
    assert!(called_ground(&answer, (0..WIDTH, 155..HEIGHT)) > 0.95);
    assert!(called_ground(&answer, (0..WIDTH, 100..145)) < 0.02);
}

#[test]
fn a_model_of_format_1_votes_but_its_place_is_learned_again() {
    let meadow = Landscape::of(GRASS).with(NEAR_THING, ROCK);
    let new = Adaptive::default().train(&meadow.shot(1).scene(), Cpu::best()).unwrap().known;
    let model = crate::adaptive::Model { sample: None, ..new.model().cloned().unwrap() };
    assert!(StoredModel::decode(&StoredModel::encode(new.space.clone(), model.clone()).1).is_err());
    let mut robot = Robot::default();
    robot.memory.insert(StoredModel::decode(&StoredModel::encode(new.space.family(), model).1).unwrap());
    assert_reads_the_far_field(&robot.look(&meadow.shot(2).unlabelled()));
    for seed in 2..5 {
        assert_reads_the_far_field(&robot.drive(&meadow.shot(seed)));
        assert_eq!(robot.memory.len(), 2);
    }
}

#[test]
fn irrelevant_and_swapped_models_spoil_nothing() {
    let meadow = Landscape::of(GRASS).with(NEAR_THING, ROCK).with(SMALL_THING, ROCK);
    let clean = Robot::taught([meadow.shot(1)]).look(&meadow.shot(9));
    let others = [meadow.shot(2).swapped(), Landscape::of(SAND).shot(3), Landscape::of(BLUE).shot(4)];
    let mixed = Robot::taught(others.into_iter().chain([meadow.shot(1)])).look(&meadow.shot(9));
    for area in [FAR_GROUND, FAR_HEDGE, SMALL_THING_CORE] {
        let [clean, mixed] = [&clean, &mixed].map(|answer| confidences(answer, area.clone()));
        assert!((0..2).all(|class| (clean[class] - mixed[class]).abs() < 0.05), "{clean:?} became {mixed:?}");
    }
}

#[test]
fn a_model_covers_only_those_of_the_same_place() {
    let models: Vec<_> = route()
        .iter()
        .map(|shot| Adaptive::default().train(&shot.scene(), Cpu::best()).unwrap().known)
        .collect();
    let covered: Vec<bool> = models.iter().map(|model| models[0].covers(model)).collect();
    assert_eq!(covered, [[true; 3], [false; 3], [false; 3]].concat());
}

#[test]
fn a_large_memory_ranks_by_its_keys_exactly_as_by_its_models() {
    let (mut rng, mut memory) = (Rng::with_seed(1), Memory::default());
    let mut shot = |[top, bottom]: [u8; 2]| {
        let terrains = [(); 2].map(|()| ([(); 3].map(|()| rng.u8(60..160)), rng.u8(4..36)));
        let image = Raster::from_fn(48, 32, |_, y| {
            let (colour, roughness) = terrains[y / 16];
            colour.map(|level| level + rng.u8(..roughness))
        });
        let labels = Raster::from_fn(48, 32, |_, y| if y < 16 { top } else { bottom });
        Shot { appearance: Appearance::Colour(image), labels: Some(labels) }
    };
    let (method, classes) =
        (Adaptive::default(), [[OBSTACLE, GROUND], [UNKNOWN, GROUND], [OBSTACLE, UNKNOWN], [UNKNOWN; 2]]);
    for n in 0..600 {
        let (query, taught) = (shot(classes[n / 20 % 4]), shot(classes[n % 2]));
        memory.insert(method.train(&taught.scene(), Cpu::best()).unwrap().known);
        if n % 200 == 100 {
            memory.delete(Vec::from_iter(memory.models().step_by(9).map(|known| known.id)));
        }
        for (name, cpu) in Cpu::levels().into_iter().filter(|_| n % 20 == 0) {
            let all = Vec::from_iter(memory.models().cloned());
            let job = Job { learning: Learning::Never, ..Job::new(&memory, 40, cpu) };
            let [by_keys, by_models] = [job.selection, Selection::Exactly(&all)].map(|selection| {
                let voters = method.classify(&query.scene(), Job { selection, ..job }, &mut |_| ()).voters;
                Vec::from_iter(voters.iter().take(40).map(|voter| (voter.known.id, voter.score)))
            });
            assert_eq!(by_keys, by_models, "{name}, {} models", all.len());
        }
    }
}
