//! Driving through what range calls an obstacle.

use farfield_sim::{Course, Material, Rig, Thing, World};
use farfield_tests::Server;
use farfield_tests::rover::Rover;

use crate::experience::span;

/// From 8 m to 14 m.
fn belt(seed: u64, height_m: f32) -> World {
    World::open(seed).with(Thing::block(Material::TallGrass, 8.0, 0.0, [6.0, 40.0, height_m]))
}

async fn taught() -> Server {
    let server = Server::start();
    Rover::new(&server.client(), "scout").steer(&belt(1, 0.5), 0, 16).await;
    server
}

#[tokio::test]
async fn only_what_is_low_and_like_what_was_driven_through_stops_being_lethal() {
    let (server, untaught) = (taught().await, Server::start());
    let mut robots = 0;
    let mut face = async |server: &Server, world: &World, crossable_m| {
        robots += 1;
        let mut rover = Rover::new(&server.client(), &format!("rover-{robots}"));
        rover.crossable_m = crossable_m;
        rover.steer(world, 0, 4).await.map
    };
    let grass = face(&server, &belt(2, 0.5), Some(0.6)).await;
    assert!(span(&grass, [7.0, 13.0], [-2.0, 2.0]).1 < 50 && span(&grass, [8.5, 10.0], [-2.0, 2.0]).0 > 10);

    let low = |material| World::open(2).with(Thing::block(material, 8.0, 0.0, [1.0, 40.0, 0.5]));
    for (what, server, world, crossable_m) in [
        ("no setting", &server, belt(2, 0.5), None),
        ("a setting of zero", &server, belt(2, 0.5), Some(0.0)),
        ("a smaller robot", &server, belt(2, 0.5), Some(0.4)),
        ("no teaching", &untaught, belt(2, 0.5), Some(0.6)),
        ("taller grass", &server, belt(2, 0.75), Some(0.6)),
        ("a wall", &server, low(Material::Stone), Some(0.6)),
        ("logs", &server, low(Material::Bark), Some(0.6)),
        ("a low hedge", &server, low(Material::Shrub), Some(0.6)),
    ] {
        let map = face(server, &world, crossable_m).await;
        let bars = |y_m: f32| span(&map, [7.5, 8.5], [y_m, y_m + 0.25]).1 == 100;
        assert!((-4..4).all(|n| bars(0.5 * n as f32)), "{what}");
    }

    for thing in [Material::Stone, Material::TallGrass]
        .map(|material| Thing::block(material, 10.0, 1.0, [0.4, 0.4, 0.95]))
    {
        let map = face(&server, &belt(2, 0.5).with(thing), Some(0.6)).await;
        assert_eq!(span(&map, [9.5, 10.5], [0.75, 1.25]).1, 100, "{thing:?}");
    }
}

#[tokio::test]
async fn the_view_from_inside_tall_grass_leaves_the_ground_beyond_it_free() {
    let server = Server::start();
    for (name, crossable_m) in [("steered", None), ("bold", Some(0.6))] {
        let mut rover = Rover::new(&server.client(), name);
        rover.crossable_m = crossable_m;
        rover.steer(&belt(1, 0.5), 0, 7).await;
        for x_m in 8..16 {
            let map = rover.steer(&belt(1, 0.5), x_m, x_m).await.map;
            assert!(span(&map, [15.0, 24.0], [-3.0, 3.0]).1 < 99, "{name} at {x_m} m");
        }
    }
}

#[tokio::test]
async fn deep_in_unknown_grass_its_top_is_not_taken_for_the_ground() {
    let server = Server::start();
    let field = World::open(1).with(Thing::block(Material::TallGrass, 8.0, 0.0, [60.0, 60.0, 0.5]));
    let reply = Rover::new(&server.client(), "steered").steer(&field, 0, 12).await;
    assert!(reply.warnings.concat().contains("hides the nearest ground"), "{:?}", reply.warnings);
    assert_eq!(span(&reply.map, [15.0, 19.0], [-1.0, 1.0]).0, 100);
}

#[tokio::test]
async fn no_place_at_the_edge_of_learned_grass_makes_the_grass_or_the_ground_lethal() {
    let server = taught().await;
    // In steps of 20 cm, from where the view begins before the belt to where it begins behind it.
    for step in 0..40 {
        let near_m = 3.0 - 0.2 * step as f32;
        let belt = Thing::block(Material::TallGrass, near_m, 0.0, [6.0, 40.0, 0.5]);
        let mut rover = Rover::new(&server.client(), &format!("rover-{step}"));
        rover.crossable_m = Some(0.6);
        rover.rig.yaw_deg = [0.0, 20.0][step % 2];
        let map = rover.steer(&World::open(2).with(belt), 0, 0).await.map;
        assert!(span(&map, [2.0, 9.0], [-2.0, 2.0]).1 < 99, "with the grass from {near_m} m");
    }
}

#[tokio::test]
async fn a_mounting_that_is_stated_too_high_does_not_make_a_canopy_of_flat_ground() {
    let (server, world) = (taught().await, World::open(2));
    for (name, crossable_m) in [("steered", None), ("bold", Some(0.6))] {
        let mut rover = Rover::new(&server.client(), name);
        rover.crossable_m = crossable_m;
        for x_m in [0.0, 1.0, 2.0, 3.0] {
            let rig = Rig { x_m, ..rover.rig };
            let mut shot = world.shoot_left(&rig).with_stereo_noise(0.05, 1);
            shot.camera.mounting = Some(Rig { height_m: rig.height_m + 0.3, ..rig }.mounting());
            let map = rover.send(&shot, world.pose(&rig).into(), Some(0.0)).await.map;
            let (median, most) = span(&map, [x_m + 4.0, x_m + 8.0], [-1.5, 1.5]);
            assert!(median == 0 && most < 50, "{name} at {x_m} m: {median} and {most}");
        }
    }
}

#[tokio::test]
async fn what_a_robot_brushed_or_what_moved_away_is_not_crossable() {
    let server = Server::start();
    let stones = |y_m: f32, width_m: f32| Thing::block(Material::Stone, 8.0, y_m, [6.0, width_m, 0.5]);
    let passage = World::open(1).with(stones(1.35, 2.0)).with(stones(-1.35, 2.0));
    Rover::new(&server.client(), "brushing").steer(&passage, 0, 16).await;
    let (mut patient, blocked) =
        (Rover::new(&server.client(), "patient"), World::open(1).with(stones(0.0, 4.0)));
    patient.steer(&blocked, 0, 4).await;
    patient.steer(&World::open(1), 5, 16).await;

    let mut next = Rover::new(&server.client(), "next");
    next.crossable_m = Some(0.6);
    assert_eq!(span(&next.steer(&blocked, 0, 4).await.map, [7.5, 8.5], [0.0, 0.25]).1, 100);
}

#[tokio::test]
async fn a_robot_plans_through_the_grass_and_round_the_stones() {
    let server = taught().await;
    let mut rover = Rover::new(&server.client(), "bold");
    rover.crossable_m = Some(0.6);
    let outcome = rover.drive(&Course::overgrown(2)).await;
    assert!(outcome.arrived && outcome.collisions == 0 && outcome.in_tall_grass > 0, "{outcome:?}");
    // Round the grass is 75 m.
    assert!(outcome.steps < 65, "{outcome:?}");
}
