//! What one frame knows, and what it admits that it does not.

use super::*;

#[test]
fn a_first_frame_with_only_ground_near_reads_the_far_field() {
    let mut robot = Robot::default();
    let answer = robot.drive(&Landscape::of(GRASS).shot(1));
    assert_reads_the_far_field(&answer);
    assert_eq!(robot.memory.len(), 1);
    assert!(confidences(&answer, FAR_GROUND)[0] > 0.8);
}

#[test]
fn a_robot_that_may_not_learn_reads_a_frame_from_its_near_field_alone() {
    let shot = Landscape::of(GRASS).shot(1);
    assert_reads_the_far_field(&Robot::default().look(&shot));
    assert_eq!(Robot::default().look(&shot.unlabelled()), Confidence::unknown((WIDTH, HEIGHT)));
}

#[test]
fn things_never_seen_get_low_confidence_for_both_classes() {
    let meadow = Landscape::of(GRASS).with(NEAR_THING, HEDGE);
    let robot = Robot::taught([meadow.shot(1)]);
    for (name, thing) in [("blue", BLUE), ("smooth and grass-coloured", Surface { grain: 0.0, ..GRASS })] {
        let answer = robot.look(&meadow.clone().with(SMALL_THING, thing).shot(2));
        let [ground, obstacle] = confidences(&answer, SMALL_THING_CORE);
        assert!(ground < 0.2 && obstacle < 0.2, "{name}: {ground}, {obstacle}");
        assert_eq!(called_ground(&answer, SMALL_THING_CORE), 0.0, "{name}");
        assert!(confidences(&answer, (0..WIDTH, 0..50)).iter().all(|&sky| sky < 0.1));
        assert!(confidences(&answer, FAR_HEDGE)[1] > 0.8);
    }
}

#[test]
fn a_small_known_obstacle_on_open_ground_is_not_smoothed_away() {
    let rocky = Landscape::of(SAND).with(NEAR_THING, ROCK);
    let robot = Robot::taught([rocky.shot(1)]);
    for (seen, landscape) in [("nearby", rocky), ("earlier", Landscape::of(SAND))] {
        let answer = robot.look(&landscape.with(SMALL_THING, ROCK).shot(2));
        let [ground, obstacle] = confidences(&answer, SMALL_THING_CORE);
        assert!(ground < 0.3 && obstacle > 0.6, "seen {seen}: {ground}, {obstacle}");
    }
}

#[test]
fn a_look_taught_as_both_classes_gets_high_confidence_for_both() {
    let meadow = Landscape::of(GRASS).with(NEAR_THING, ROCK);
    let by_two_models =
        Robot::taught([meadow.shot(1), meadow.shot(2).swapped()]).look(&meadow.shot(3).unlabelled());
    let turf = Landscape::of(GRASS).with(NEAR_THING, Surface { label: OBSTACLE, ..GRASS });
    for answer in [by_two_models, Robot::default().drive(&turf.shot(1))] {
        let both = confidences(&answer, FAR_GROUND);
        assert!(both.iter().all(|&level| level > 0.7), "{both:?}");
    }
}

#[test]
fn exposure_and_shadow_change_little() {
    let meadow = Landscape::of(GRASS).with(NEAR_THING, HEDGE);
    let robot = Robot::taught([meadow.shot(1)]);
    for exposure in [0.5, 1.6] {
        assert_reads_the_far_field(&robot.look(&meadow.lit(2, |_, _| exposure)));
        assert_reads_the_far_field(&robot.look(&meadow.lit(2, |_, _| exposure).unlabelled()));
    }
    assert_reads_the_far_field(&robot.look(&meadow.lit(2, |x, _| if x > 200 { 0.45 } else { 1.0 })));
}

#[test]
fn a_short_near_field_still_finds_where_the_ground_ends() {
    let mut shot = Landscape::of(GRASS).shot(1);
    shot.labels.as_mut().unwrap().pixels_mut()[..215 * WIDTH].fill(UNKNOWN);
    assert_reads_the_far_field(&Robot::default().drive(&shot));
}

#[test]
fn a_camera_that_sees_no_horizon_finds_ground_up_to_the_top() {
    let floor = Landscape::of(GRASS).with((0..WIDTH, 0..HEIGHT), GRASS).with((0..60, 0..HEIGHT), ROCK);
    let answer = Robot::default().drive(&floor.shot(1));
    assert!(called_ground(&answer, (70..WIDTH, 0..NEAR)) > 0.98);
    assert_eq!(called_ground(&answer, (0..50, 0..NEAR)), 0.0);
}

#[test]
fn a_thing_coloured_between_two_grounds_is_unknown_until_met_and_then_an_obstacle() {
    let red_trail = Surface { colour: [170.0, 125.0, 105.0], ..GRASS };
    let trail = Landscape::of(GRASS).with((100..170, 120..HEIGHT), red_trail);
    for colour in [[205.0, 160.0, 70.0], [150.0, 120.0, 45.0], [110.0, 150.0, 130.0], [170.0, 200.0, 170.0]] {
        let thing = Surface { colour, label: OBSTACLE, ..GRASS };
        let ahead = trail.clone().with(SMALL_THING, thing).shot(1);
        let mut robot = Robot::default();
        robot.drive(&trail.clone().with(NEAR_THING, HEDGE).shot(2));
        let unmet = confidences(&robot.drive(&ahead), SMALL_THING_CORE);
        assert!(unmet[0] <= unmet[1] && unmet[1] < 0.5, "{colour:?} unmet: {unmet:?}");

        robot.drive(&trail.clone().with(NEAR_THING, HEDGE).with((280..300, 150..180), thing).shot(3));
        let met = confidences(&robot.drive(&ahead), SMALL_THING_CORE);
        assert!(met[0] < 0.3 && met[1] > 0.6, "{colour:?} met: {met:?}");
    }
}

#[test]
fn flat_streaks_and_the_blend_of_two_grounds_stay_ground() {
    let shrub = Surface { colour: [70.0, 105.0, 45.0], label: OBSTACLE, ..GRASS };
    let blend = Surface { colour: [130.0, 140.0, 80.0], grain: 0.1, label: UNKNOWN };
    let (streak, verge) = ((220..280, 144..147), (144..156, 135..HEIGHT));
    let landscape = Landscape::of(GRASS).with(NEAR_THING, shrub).with((84..144, 120..HEIGHT), SAND);
    let answer =
        Robot::default().drive(&landscape.with(streak.clone(), shrub).with(verge.clone(), blend).shot(1));
    let found = [streak, verge].map(|area| called_ground(&answer, area));
    assert!(found.iter().all(|&share| share > 0.95), "{found:?}");
}

#[test]
fn a_thing_that_stands_out_is_not_ground_though_nothing_else_speaks_against_it() {
    let shot =
        Landscape::of(GRASS).with(SMALL_THING, Surface { colour: [33.0, 47.0, 21.0], ..GRASS }).shot(1);
    let answer = Robot::default().drive(&shot);
    assert!(called_ground(&answer, SMALL_THING_CORE) < 0.5);
    assert!(called_ground(&answer, (0..190, 136..NEAR)) > 0.95);

    let (method, memory) = (Adaptive::without(crate::adaptive::Part::StandingException), Memory::default());
    let without = method.classify(&shot.scene(), Job::new(&memory, 20, Cpu::best()), &mut |_| ());
    assert_eq!(called_ground(&without.confidence, SMALL_THING_CORE), 1.0);
}
