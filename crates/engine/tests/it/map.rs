use farfield_engine::CostGrid;
use farfield_engine::map::{Map, MapSpec, Started, Visit};
use farfield_geometry::{Footprint, Pose, Sensors};
use farfield_parallel::Cpu;
use farfield_raster::Appearance;
use farfield_sim::{Material, Rig, Thing, World};

use crate::grid::cells;
use crate::{observe, rig};

/// A robot with a perfect classifier, whose frames are a tenth of a second apart.
#[derive(Default)]
struct Robot {
    map: Map,
    frames: i64,
    /// Of its fixed frame's origin from the world's.
    offset_m: [f64; 3],
    cpu: Option<Cpu>,
}

impl Robot {
    fn look(&mut self, world: &World, x_m: f32, heading_deg: f32) -> Option<Started> {
        self.frames += 1;
        self.send(world, &Rig { x_m, heading_deg, ..rig() }, self.frames * 100_000_000)
    }

    fn send(&mut self, world: &World, rig: &Rig, stamp_ns: i64) -> Option<Started> {
        let (mut shot, mut pose) = (world.shoot_left(rig), world.pose(rig));
        shot.camera.mounting = Some(rig.mounting());
        pose.translation.vector += nalgebra::Vector3::from(self.offset_m);
        let (image, pose) = (Appearance::Colour(shot.left.borrowed()), Pose::from(pose));
        let sensors = Sensors { pose: Some(pose), ..shot.depth_sensors() };
        let observation = observe(&image, &sensors, self.cpu.unwrap_or(Cpu::best()));
        let visit = Visit { camera: "", stamp_ns, pose, footprint: Footprint::default(), difficulty: None };
        self.map.integrate(&visit, &observation.evidence(&shot.true_confidence()))
    }

    fn costs(&self) -> CostGrid {
        self.map.costs(&MapSpec::default()).unwrap()
    }

    fn lethal(&self) -> Vec<[f32; 2]> {
        cells(&self.costs(), |cost| cost == 100)
    }
}

fn with_bale() -> World {
    World::open(1).with(Thing::bale(8.0, 2.0))
}

#[test]
fn what_was_passed_stays_in_its_place_and_the_ground_underfoot_is_known() {
    let mut robot = Robot::default();
    for n in 0..15 {
        robot.offset_m[2] += 0.3;
        assert_eq!(robot.look(&with_bale(), n as f32, 0.0), (n == 0).then_some(Started::First));
    }
    let lethal = robot.lethal();
    assert!(lethal.len() > 3 && lethal.iter().all(|[x, y]| (x - 8.0).hypot(y - 2.0) < 1.1), "{lethal:?}");
    assert!((0..80).all(|n| robot.costs().at(0.5 * n as f32, 0.1) == Some(0)));
}

#[test]
fn two_views_that_disagree_settle_while_a_robot_dithers_and_count_again_once_it_drives() {
    let (mut robot, open) = (Robot::default(), World::open(1));
    let hedged = open.clone().with(Thing::block(Material::Shrub, 25.0, 0.0, [1.0, 6.0, 2.5]));
    let mut maps = Vec::new();
    for n in 0..24 {
        robot.look([&open, &hedged][n % 2], 0.0, [-5.0, 5.0][n % 2]);
        maps.push(robot.costs().cells);
    }
    assert!(maps[2] != maps[3] && maps[22] == maps[23]);
    for n in 1..12 {
        robot.look(&open, 0.6 * n as f32, 0.0);
    }
    assert!(cells(&robot.costs(), |cost| cost >= 50).is_empty());
}

#[test]
fn a_far_hedge_is_a_solid_outline_that_is_never_lethal() {
    let (mut robot, world) =
        (Robot::default(), World::open(1).with(Thing::block(Material::Shrub, 25.0, 0.0, [1.0, 16.0, 2.5])));
    for n in 0..4 {
        robot.look(&world, n as f32, 0.0);
    }
    let map = robot.costs();
    for y_m in (-28..28).map(|n| 0.25 * n as f32) {
        let most = (88..116).map(|n| map.at(0.25 * n as f32, y_m).unwrap()).max().unwrap();
        assert!((70..=98).contains(&most), "{y_m}: {most}");
        assert_eq!([map.at(16.0, y_m), map.at(33.0, y_m)], [Some(0), Some(-1)], "{y_m}");
    }
}

#[test]
fn what_has_moved_on_is_cleared_and_one_bad_frame_changes_nothing_for_long() {
    let (mut robot, open) = (Robot::default(), World::open(1));
    for (n, (world, is_marked)) in
        [(&with_bale(), true), (&with_bale(), true), (&open, true), (&open, false)].into_iter().enumerate()
    {
        robot.look(world, 0.3 * n as f32, 0.0);
        assert_eq!(!robot.lethal().is_empty(), is_marked, "{n}");
    }
    // A phantom, from which the robot then turns away for good.
    robot.look(&with_bale(), 1.2, 0.0);
    let phantom = robot.lethal();
    assert!(!phantom.is_empty());
    for n in 1..=32 {
        robot.look(&open, 1.2, -(40.0 * n as f32).min(180.0) - 20.0);
    }
    assert_eq!(robot.lethal(), [[0.0; 2]; 0]);
    // It may have been real, so it still steers the robot until ground is seen there.
    assert!(phantom.iter().all(|&[x_m, y_m]| robot.costs().at(x_m, y_m) >= Some(50)));
}

#[test]
fn a_parked_robot_grows_no_surer_and_a_retry_counts_once() {
    let (mut robot, world) = (Robot::default(), with_bale().with(Thing::bale(25.0, -3.0)));
    robot.look(&world, 0.0, 0.0);
    let first = robot.costs();
    for _ in 0..5 {
        robot.look(&world, 0.0, 0.0);
    }
    assert!(robot.costs() == first);

    robot.look(&world, 0.3, 0.0);
    let mut maps = Vec::new();
    for _ in 0..3 {
        robot.send(&World::open(1), &Rig { x_m: 0.6, ..rig() }, 800_000_000);
        maps.push(robot.costs());
    }
    assert!(maps[0] == maps[2] && !robot.lethal().is_empty());
}

#[test]
fn what_appears_far_off_is_mapped_after_half_a_second_or_half_a_metre_and_what_is_near_at_once() {
    let world = with_bale().with(Thing::block(Material::Shrub, 25.0, -6.0, [1.0, 6.0, 2.5]));
    for (step_m, turn_deg, frames) in [(0.0, 0.0, 5), (0.3, 0.0, 2), (0.0, 2.5, 1)] {
        let mut robot = Robot::default();
        robot.look(&World::open(1), 0.0, 0.0);
        for n in 1..=frames {
            robot.look(&world, step_m * n as f32, turn_deg * n as f32);
            let is_outlined = cells(&robot.costs(), |cost| cost >= 50).iter().any(|[x_m, _]| *x_m > 20.0);
            assert!(!robot.lethal().is_empty() && is_outlined == (n == frames), "frame {n} of {frames}");
        }
    }
}

#[test]
fn a_jump_starts_a_new_map_and_a_gap_in_the_frames_does_not() {
    for (x_m, heading_deg, seconds, has_jumped) in [
        (14.0, 0.0, 8.0, false),
        (14.0, 0.0, 0.1, true),
        (4.0, 170.0, 0.1, true),
        (4.0, 170.0, 2.0, false),
        (0.0, 0.0, 60.0, true),
    ] {
        let mut robot = Robot::default();
        for n in 0..8 {
            robot.look(&with_bale(), 3.0 + 0.1 * n as f32, 0.0);
        }
        let started =
            robot.send(&World::open(1), &Rig { x_m, heading_deg, ..rig() }, ((0.8 + seconds) * 1e9) as i64);
        assert_eq!(matches!(started, Some(Started::Jumped { .. })), has_jumped, "{x_m} m in {seconds} s");
        assert_eq!(robot.lethal().is_empty(), has_jumped);
    }
}

#[test]
fn utm_coordinates_and_every_simd_level_give_the_same_map() {
    let drive = |mut robot: Robot| {
        for n in 0..3 {
            robot.look(&with_bale().with(Thing::bale(20.0, 9.0)), 0.5 * n as f32, 20.0);
        }
        robot.costs()
    };
    let expected = drive(Robot::default());
    let far = drive(Robot { offset_m: [500_000.0, 9_000_000.0, 0.0], ..Robot::default() });
    assert!(far.cells == expected.cells);
    assert_eq!(
        [far.origin_x_m - 500_000.0, far.origin_y_m - 9_000_000.0],
        [expected.origin_x_m, expected.origin_y_m]
    );
    for (name, cpu) in Cpu::levels() {
        assert!(drive(Robot { cpu: Some(cpu), ..Robot::default() }) == expected, "{name}");
    }
}

#[test]
fn no_resolution_loses_an_obstacle_or_moves_it() {
    let (mut robot, mut random) = (Robot::default(), fastrand::Rng::with_seed(1));
    robot.look(&with_bale(), -0.37, 10.0);
    for _ in 0..60 {
        let spec =
            MapSpec { resolution_m: 0.05 + 2.0 * random.f32().powi(2), size_m: 25.0 + 20.0 * random.f32() };
        let lethal = cells(&robot.map.costs(&spec).unwrap(), |cost| cost == 100);
        let is_near = |own: &[f32; 2], others: &[[f32; 2]]| {
            others.iter().any(|other| {
                (own[0] - other[0]).abs().max((own[1] - other[1]).abs()) <= 0.51 * spec.resolution_m.max(0.25)
            })
        };
        let own = robot.lethal();
        assert!(
            own.iter().all(|cell| is_near(cell, &lethal)) && lethal.iter().all(|cell| is_near(cell, &own)),
            "{spec:?}"
        );
    }
}

#[test]
fn a_long_drive_forgets_what_is_far_behind() {
    let mut robot = Robot::default();
    for n in 0..60 {
        robot.send(
            &World::open(1),
            &Rig { x_m: 5.0 * n as f32, ..Rig::new(64, 48) },
            (n + 1) * 1_000_000_000,
        );
    }
    let map = robot.map.costs(&MapSpec { resolution_m: 1.0, size_m: 500.0 }).unwrap();
    assert_eq!([map.at(150.0, 0.1), map.at(175.0, 0.1)], [Some(-1), Some(0)]);
}

#[test]
fn a_parked_robot_keeps_an_obstacle_that_it_no_longer_looks_at() {
    let mut robot = Robot::default();
    for world in [World::open(1), with_bale(), with_bale()] {
        robot.look(&world, 0.0, 0.0);
    }
    let lethal = robot.lethal();
    for n in 4..44 {
        robot.send(&World::open(1), &Rig { yaw_deg: 180.0, ..Rig::new(64, 48) }, n * 100_000_000);
    }
    assert!(!lethal.is_empty() && robot.lethal() == lethal);
}

#[test]
fn a_retry_is_told_that_its_frame_began_the_map_and_driving_over_the_origin_is_no_jump() {
    let mut robot = Robot::default();
    for (n, x_m) in [(1, -5.0), (1, -5.0), (2, -2.5), (3, 0.0)] {
        let started = robot.send(&World::open(1), &Rig { x_m, ..rig() }, n * 200_000_000);
        assert_eq!(started, (n == 1).then_some(Started::First));
    }
}
