//! What each robot is answered, whatever it may learn and whoever else is driving.

use farfield_proto::frame::NearField;
use farfield_proto::*;
use farfield_raster::{GROUND, OBSTACLE, Raster};
use farfield_sim::Drive;
use farfield_tests::Server;
use farfield_tests::scenes::{Track, mono8};
use farfield_tests::shots::frame;

fn request(robot: &str, frame: Frame) -> ClassifyRequest {
    ClassifyRequest { robot: robot.into(), frame: Some(frame), ..Default::default() }
}

#[tokio::test]
async fn a_robot_that_may_not_learn_is_answered_from_its_near_field() {
    let (server, track) = (Server::start(), Track::small(1));
    server.cli(&["pause", "--robot", "paused"]).unwrap();
    let never = ClassifyRequest { learning: Learning::Never.into(), ..request("free", track.frame()) };
    for request in [never, request("paused", track.frame())] {
        let reply = server.client().classify(request).await.unwrap();
        assert!(reply.models.is_empty() && track.far_error(&reply) < 0.1, "{}", reply.summary);
    }
}

#[tokio::test]
async fn a_frame_with_no_near_field_gets_the_voters_of_its_own_robot_and_camera() {
    let server = Server::start();
    let client = server.client();
    let cameras = [("rover", "front"), ("rover", "rear"), ("van", "front")];
    let tracks = [0, 1, 2].map(|turn| {
        let track = Track::small(1);
        Track {
            image: track.image.map(|pixel| [0, 1, 2].map(|channel| pixel[(channel + turn) % 3])),
            ..track
        }
    });
    let mut chosen = Vec::new();
    for blind in [false, true] {
        for ((robot, camera), track) in cameras.iter().zip(&tracks) {
            let frame = Frame {
                frame_name: (*camera).into(),
                ..if blind { track.blind_frame() } else { track.frame() }
            };
            let reply = client.classify(ClassifyRequest { k: 1, ..request(robot, frame) }).await.unwrap();
            chosen.push(reply.models[0].id.clone());
        }
    }
    assert!(chosen[0] != chosen[1] && chosen[1] != chosen[2] && chosen[..3] == chosen[3..], "{chosen:?}");
}

#[tokio::test]
async fn a_parked_robot_stops_learning_though_no_model_explains_its_view() {
    let (server, mut rng) = (Server::start(), fastrand::Rng::with_seed(1));
    let (client, mut shot) = (server.client(), Drive::new(1, 160, 120).shot(4));
    // Labels that have nothing to do with the picture, so that every model scores badly.
    let labels = Raster::from_fn(160, 120, |x, y| if y < 60 { 0 } else { [GROUND, OBSTACLE][x / 20 % 2] });
    let still = shot.left.clone();
    for method in [Method::Paper, Method::Path, Method::Unspecified] {
        let memory = method.as_str_name().to_owned();
        let mut named = Vec::new();
        for n in 0..200 {
            shot.left = still.map(|pixel| pixel.map(|level| level.saturating_add(rng.u8(..6))));
            let frame = frame(&shot, NearField::Labels(mono8(&labels)));
            let (memory, method) = (memory.clone(), method.into());
            let reply = client.classify(ClassifyRequest {
                memory,
                method,
                model_ids: named.clone(),
                ..request("parked", frame)
            });
            let voters = reply.await.unwrap().models;
            if n == 100 {
                named.push(voters.last().unwrap().id.clone());
            }
        }
        let models =
            client.all_models(ListModelsRequest { memory, ..Default::default() }).await.unwrap().len();
        assert!((1..=30).contains(&models), "{method:?}: {models}");
    }
}
