//! Each method's answers on a simulated drive, from each kind of input.

use farfield_proto::frame::{Appearance, NearField};
use farfield_proto::*;
use farfield_sim::{Drive, Shot};
use farfield_tests::scenes::mono8;
use farfield_tests::shots::{camera, depth_frame, features, frame, stereo_frame};
use farfield_tests::{Server, golden};

fn input(name: &str, shot: &Shot) -> Frame {
    let mounting = Some(Mounting { height_m: 1.5, pitch_deg: 8.0, ..Mounting::default() });
    match name {
        "labels" => Frame {
            camera: Some(Camera { mounting, ..camera(shot) }),
            ..frame(shot, NearField::Labels(mono8(&shot.near_truth())))
        },
        "depth" => depth_frame(shot),
        "stereo" => stereo_frame(shot),
        _ => Frame { appearance: Some(Appearance::Features(features(shot))), ..depth_frame(shot) },
    }
}

#[tokio::test]
async fn answers_are_as_recorded() {
    let (server, drive, mut lines) = (Server::start(), Drive::new(1, 420, 280), Vec::new());
    let (client, shots) = (server.client(), [0, 3, 6, 9, 15, 20].map(|frame| drive.shot(frame)));
    for method in [Method::Unspecified, Method::Paper, Method::Path] {
        for kind in ["labels", "depth", "stereo", "features"] {
            let blind = Frame { near_field: None, camera: None, ..input(kind, &shots[2]) };
            for (n, frame) in shots.iter().map(|shot| input(kind, shot)).chain([blind]).enumerate() {
                let request = ClassifyRequest {
                    memory: kind.into(),
                    robot: "rover".into(),
                    method: method.into(),
                    cost_grid: frame.camera.is_some().then(CostGridSpec::default),
                    frame: Some(frame),
                    return_near_labels: true,
                    ..Default::default()
                };
                let reply = client.classify(request).await.unwrap();
                lines.push(golden::line(&format!("{} {kind} {n}", method.as_str_name()), &reply));
            }
        }
    }
    golden::assert_recorded("drive.txt", &lines);
}
