//! What a planner is told.

use farfield_raster::{GROUND, OBSTACLE, UNKNOWN};
use farfield_sim::Relief;
use farfield_tests::Server;
use farfield_tests::scenes::{called_ground, mono8};

use super::*;

#[tokio::test]
async fn a_bale_lands_within_a_tenth_of_its_range_and_the_ground_close_behind_it_is_not_free() {
    let server = Server::start();
    let (client, level) = (server.client(), Rig::new(640, 480));
    let met = World::open(3).with(Thing::bale(6.0, -1.0)).shoot(&level);
    ask(&client, stereo_frame(&met), Learning::Always).await;

    for (pitch_deg, roll_deg) in [(0.0, 0.0), (10.0, 10.0), (10.0, -10.0), (-10.0, 10.0), (-10.0, -10.0)] {
        // Each has a bearing of its own, and its near face at that range.
        let bales = [(10.0, 0.25_f32), (20.0, -0.2), (40.0, 0.04)];
        let world = bales.iter().fold(World::open(3), |world, &(range_m, bearing)| {
            let middle_m = range_m + Thing::BALE_RADIUS_M;
            world.with(Thing::bale(middle_m * bearing.cos(), middle_m * bearing.sin()))
        });
        let shot = world.shoot(&Rig { pitch_deg, roll_deg, ..level });
        for (sensor, frame) in [("depth", depth_frame(&shot)), ("stereo", stereo_frame(&shot))] {
            let reply = ask(&client, frame, Learning::Unspecified).await;
            for (range_m, bearing) in bales {
                let what = format!("{sensor}, pitch {pitch_deg}, roll {roll_deg}, {range_m} m");
                let half_angle = Thing::BALE_RADIUS_M / (range_m + Thing::BALE_RADIUS_M);
                let in_line = cells(&reply).filter(|([x, y], _)| (y.atan2(*x) - bearing).abs() < half_angle);
                let in_line: Vec<(f32, i8)> = in_line.map(|([x, y], cost)| (x.hypot(y), cost)).collect();
                let marked = || in_line.iter().filter(|(_, cost)| *cost >= 50).map(|(at_m, _)| *at_m);
                let is_found = marked().any(|at_m| (at_m / range_m - 1.0).abs() <= 0.1);
                assert!(is_found, "{what}: marked at {:?}", marked().collect::<Vec<_>>());
                let free = || in_line.iter().filter(|(_, cost)| is_free(*cost)).map(|(at_m, _)| *at_m);
                let behind_m = range_m + 2.0 * Thing::BALE_RADIUS_M;
                assert_eq!(
                    free().find(|at_m| (behind_m..1.5 * range_m).contains(at_m)),
                    None,
                    "{what}: free behind it"
                );
                assert!(free().any(|at_m| at_m > 0.7 * range_m), "{what}: the way to it is not free");
            }
        }
    }
}

#[tokio::test]
async fn a_ramp_is_free_and_a_hole_lethal_despite_a_wrong_pitch() {
    let server = Server::start();
    let client = server.client();
    let mounting = Some(Mounting { height_m: 1.5, pitch_deg: -4.0, ..Mounting::default() });
    for (relief, expected) in [
        (Relief::Ramp { x_m: 5.0, length_m: 20.0, slope_deg: 12.0 }, 1..=49),
        (Relief::Hole { x_m: 6.0, length_m: 3.0, width_m: 2.0, depth_m: 1.0 }, 100..=100),
        (Relief::DropOff { x_m: 6.0, depth_m: 1.0 }, 100..=100),
    ] {
        let shot = World::open(4).on(relief).shoot(&Rig::new(320, 240));
        let frame = Frame { camera: Some(Camera { mounting, ..camera(&shot) }), ..depth_frame(&shot) };
        let reply = ask(&client, frame, Learning::Never).await;
        assert!((reply.plane.unwrap().pitch_deg - 8.0).abs() < 0.5, "{relief:?}: {:?}", reply.plane);
        let there: Vec<i8> =
            cells(&reply).filter(|([x, y], _)| (x - 6.7).hypot(*y) < 0.5).map(|cell| cell.1).collect();
        let (right, hidden): (Vec<i8>, Vec<i8>) =
            there.iter().copied().partition(|cost| expected.contains(cost));
        assert!(right.len() >= 4 && hidden.iter().all(|&cost| cost == -1), "{relief:?}: {there:?}");
    }
}

#[tokio::test]
async fn tall_grass_is_crossable_if_the_callers_labels_or_thresholds_say_so() {
    let server = Server::start();
    let (client, shot) =
        (server.client(), World::open(5).with(Thing::tall_grass(5.1, 0.0)).shoot(&Rig::new(320, 240)));
    let plain = ask(&client, depth_frame(&shot), Learning::Never).await;
    assert!(share(&shot, Material::TallGrass, 0.0..10.0, |at| labels(&plain)[at] == OBSTACLE) > 0.8);
    assert!(cells(&plain).any(|(_, cost)| cost == 100));

    let told = shot.materials.map(|material| if material == Material::TallGrass { GROUND } else { UNKNOWN });
    let big_wheels = Thresholds { ground_m: Some(0.7), obstacle_m: Some(1.0), ..Default::default() };
    for frame in [
        Frame { label_overrides: Some(mono8(&told)), ..depth_frame(&shot) },
        Frame { thresholds: Some(big_wheels), ..depth_frame(&shot) },
    ] {
        let reply = ask(&client, frame, Learning::Never).await;
        let is_ground = called_ground(&reply);
        assert!(
            share(&shot, Material::TallGrass, 0.0..10.0, |at| labels(&reply)[at] == GROUND && is_ground[at])
                > 0.99
        );
        assert_eq!(Vec::from_iter(cells(&reply).filter(|([x, _], cost)| *x < 10.0 && *cost >= 50)), []);
        assert!(cells(&reply).any(|([x, y], cost)| cost == 0 && (x - 5.1).hypot(y) < 0.2));
    }
}

#[tokio::test]
async fn the_papers_answer_does_not_follow_geometry_but_its_grid_has_the_size_asked_for() {
    let server = Server::start();
    let spec = CostGridSpec { resolution_m: 0.1, length_m: 80.0, width_m: 20.0, ..Default::default() };
    let (frame, method, learning) =
        (Some(depth_frame(&shot())), Method::Paper.into(), Learning::Never.into());
    let request = ClassifyRequest { frame, method, learning, cost_grid: Some(spec), ..Default::default() };
    let reply = server.client().classify(request).await.unwrap();
    assert!(!called_ground(&reply).contains(&true));
    let grid = reply.cost_grid.as_ref().unwrap();
    assert_eq!((grid.width, grid.height, grid.origin_x_m, grid.origin_y_m), (800, 200, 0.0, -10.0));
    assert!(cells(&reply).any(|([x, y], cost)| cost == 100 && (x - 5.2).hypot(y - 1.5) < 0.15));
}
