//! Poses and maps on the wire: refusals, rights, restarts and several cameras.

use farfield_proto::*;
use farfield_sim::{Rig, Thing, World};
use farfield_tests::shots::depth_frame;
use farfield_tests::{Launch, Server};
use tonic::Code;

use crate::access::{holding, run};
use crate::{assert_refused, streams};

/// From a camera that looks this way, with a bale six metres ahead of the robot and one behind it.
pub fn request(yaw_deg: f32) -> ClassifyRequest {
    let (world, rig) = (
        World::open(1).with(Thing::bale(6.0, 1.0)).with(Thing::bale(-6.0, 1.0)),
        Rig { yaw_deg, ..Rig::new(320, 240) },
    );
    let mut shot = world.shoot_left(&rig);
    shot.camera.mounting = Some(rig.mounting());
    let pose = Some(Pose { qw: 1.0, ..Pose::default() });
    let frame = Frame {
        pose,
        frame_name: yaw_deg.to_string(),
        camera: Some(shot.camera.into()),
        ..depth_frame(&shot)
    };
    ClassifyRequest {
        frame: Some(frame),
        robot: "husky".into(),
        map: Some(MapSpec::default()),
        ..Default::default()
    }
}

fn of(robot: &str) -> GetMapRequest {
    GetMapRequest { robot: robot.into(), ..Default::default() }
}

/// Whether there is a lethal cell behind the robot, and ahead of it.
fn lethal(map: &CostGrid) -> [bool; 2] {
    let columns = || (0..).zip(&map.data).filter(|(_, cost)| **cost == 100).map(|(at, _)| at % map.width);
    [columns().any(|column| column < map.width / 2), columns().any(|column| column > map.width / 2)]
}

#[tokio::test]
async fn two_cameras_feed_one_map_which_a_reset_or_a_restart_starts_afresh() {
    let mut server = Server::start();
    let client = server.client();
    assert_refused(client.get_map(of("husky")).await, Code::NotFound, &["husky", "pose"]);
    let (front, back) =
        (client.classify(request(0.0)).await.unwrap(), client.classify(request(180.0)).await.unwrap());
    assert!(front.map_started.contains("first frame") && back.map_started.is_empty());
    assert_eq!([front.map, back.map.clone()].map(|map| lethal(&map.unwrap())), [[false, true], [true; 2]]);
    assert!(client.get_map(of("husky")).await.unwrap().map == back.map);
    assert_refused(client.get_map(of("another")).await, Code::NotFound, &["another"]);

    client.reset_map(ResetMapRequest { robot: "husky".into(), ..Default::default() }).await.unwrap();
    for restarts in [true, false] {
        let reply = server.client().classify(request(180.0)).await.unwrap();
        assert!(!reply.map_started.is_empty() && lethal(&reply.map.unwrap()) == [true, false]);
        if restarts {
            server.restart();
        }
    }
}

#[tokio::test]
async fn a_bad_pose_is_refused_by_field_name_and_leaves_no_map() {
    let server = Server::start();
    let (client, good) = (server.client(), request(0.0));
    let changed = |change: fn(&mut Frame)| {
        let mut request = good.clone();
        change(request.frame.as_mut().unwrap());
        request
    };
    for (request, field) in [
        (changed(|frame| frame.pose.as_mut().unwrap().y_m = f64::NAN), "frame.pose.y_m"),
        (changed(|frame| frame.pose.as_mut().unwrap().qz = f64::NAN), "frame.pose.q"),
        (changed(|frame| frame.pose = Some(Pose::default())), "unit quaternion"),
        (changed(|frame| frame.pose = Some(Pose { qx: 1.0, ..Pose::default() })), "upright"),
        (changed(|frame| frame.pose = None), "frame.pose"),
        (changed(|frame| frame.camera.as_mut().unwrap().mounting = None), "frame.camera.mounting"),
        (ClassifyRequest { robot: String::new(), ..good.clone() }, "robot"),
        (
            ClassifyRequest { map: Some(MapSpec { resolution_m: 0.01, size_m: 0.0 }), ..good.clone() },
            "map.resolution_m",
        ),
        (
            ClassifyRequest { map: Some(MapSpec { resolution_m: 0.0, size_m: 1e4 }), ..good.clone() },
            "map.size_m",
        ),
    ] {
        assert_refused(client.classify(request).await, Code::InvalidArgument, &[field]);
    }
    assert_refused(client.get_map(of("husky")).await, Code::NotFound, &[]);
}

#[tokio::test]
async fn a_map_is_seen_only_with_the_right_to_its_memory_and_reset_only_by_its_robot_or_an_admin() {
    let launch = Launch::default();
    let tokens = [
        ["husky", "--read", "default"],
        ["guest", "--read", "default"],
        ["stranger", "--admin", "yard"],
        ["desk", "--admin", "default"],
    ]
    .map(|[robot, right, memory]| run(&launch, &["secure", "--robot", robot, right, memory]).unwrap());
    let server = launch.start();
    let [husky, guest, stranger, desk] = tokens.map(|token| holding(&server, &token));
    let reset = || ResetMapRequest { robot: "husky".into(), ..Default::default() };

    // The guest's frame goes to its own map, whatever name it gives.
    guest.classify(request(180.0)).await.unwrap();
    husky.classify(request(0.0)).await.unwrap();
    assert_eq!(lethal(&guest.get_map(of("husky")).await.unwrap().map.unwrap()), [false, true]);
    assert_refused(stranger.get_map(of("husky")).await, Code::PermissionDenied, &["read"]);
    assert_refused(guest.reset_map(reset()).await, Code::PermissionDenied, &["admin"]);
    for resetting in [&husky, &desk] {
        husky.classify(request(0.0)).await.unwrap();
        resetting.reset_map(reset()).await.unwrap();
        assert_refused(husky.get_map(of("")).await, Code::NotFound, &["husky"]);
    }
}

#[tokio::test]
async fn cameras_on_one_stream_do_not_drop_each_others_frames() {
    let server = Server::start();
    let (frames, mut replies) = streams::open(&server.client()).await.unwrap();
    let cameras = [0.0, 90.0, 180.0].map(request);
    // Only the first camera sends more than once.
    for camera in [0, 0, 0, 1, 0, 0, 2, 0, 0, 0] {
        frames.send(cameras[camera].clone()).await.unwrap();
    }
    drop(frames);
    let (mut names, mut dropped) = (Vec::new(), 0);
    while let Some(reply) = replies.message().await.unwrap() {
        dropped += reply.dropped_frames as usize;
        names.push(reply.frame_name);
    }
    assert!(["0", "90", "180"].iter().all(|name| names.iter().any(|own| own == name)), "{names:?}");
    assert_eq!(names.len() + dropped, 10);
}

#[tokio::test]
async fn without_confidences_the_map_the_grid_and_the_overlay_are_the_same() {
    let server = Server::start();
    let answer = async |memory: &str, omit_confidences| {
        let (memory, cost_grid) = (memory.into(), Some(CostGridSpec::default()));
        let request =
            ClassifyRequest { memory, omit_confidences, cost_grid, return_overlay: true, ..request(0.0) };
        server.client().classify(request).await.unwrap()
    };
    let (whole, lean) = (answer("whole", false).await, answer("lean", true).await);
    assert!(whole.ground.is_some() && lean.ground.is_none() && lean.obstacle.is_none());
    assert_eq!(lethal(lean.map.as_ref().unwrap()), [false, true]);
    assert!((lean.map, lean.cost_grid, lean.overlay) == (whole.map, whole.cost_grid, whole.overlay));
}
