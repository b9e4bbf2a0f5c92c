//! A large frame that asks for no image is answered from a smaller one.

use farfield_proto::frame::NearField;
use farfield_proto::*;
use farfield_sim::{Rig, Shot, Thing, World};
use farfield_tests::Server;
use farfield_tests::shots::{frame, range};

use crate::experience::span;

/// A wire one pixel thick hangs 7 m ahead, and bales stand near and far.
fn shot(width: usize, height: usize) -> Shot {
    let (world, rig) =
        (World::open(1).with(Thing::bale(6.0, 2.0)).with(Thing::bale(18.0, -3.0)), Rig::new(width, height));
    let mut shot = world.shoot_left(&rig);
    shot.camera.mounting = Some(rig.mounting());
    // An odd row, which a smaller image may well skip.
    let middle = ((height / 2) | 1) * width + width / 2;
    shot.depth_m.pixels_mut()[middle - width / 8..middle + width / 8].fill(7.0);
    shot.depth_m = shot.depth_m.map(|depth_m| if depth_m < 12.0 { depth_m } else { 0.0 });
    shot
}

#[tokio::test]
async fn the_map_alone_keeps_a_wire_and_agrees_with_the_whole_answer() {
    let server = Server::start();
    for (width, height) in [(1920, 1080), (1283, 727)] {
        let shot = shot(width, height);
        let product = shot.camera.focal_x_px * shot.camera.baseline_m;
        let disparity_px = shot.depth_m.map(|depth_m| if depth_m > 0.0 { product / depth_m } else { 0.0 });
        for (sensor, near_field) in [
            ("depth", NearField::Depth(range(&shot.depth_m, 1.0))),
            ("disparity", NearField::Disparity(range(&disparity_px, 1.0))),
        ] {
            let answer = async |omit_confidences| {
                let (camera, pose) = (Some(shot.camera.into()), Some(Pose { qw: 1.0, ..Pose::default() }));
                let request = ClassifyRequest {
                    frame: Some(Frame { camera, pose, ..frame(&shot, near_field.clone()) }),
                    memory: format!("{sensor} {width} {omit_confidences}"),
                    robot: "husky".into(),
                    map: Some(MapSpec::default()),
                    omit_confidences,
                    ..Default::default()
                };
                server.client().classify(request).await.unwrap().map
            };
            let (whole, alone) = (answer(false).await, answer(true).await);
            assert_eq!(span(&alone, [6.5, 7.5], [-0.25, 0.25]).1, 100, "the wire in {width} of {sensor}");
            assert!(span(&alone, [15.0, 20.0], [-4.0, -2.0]).1 >= 50, "the far bale in {width} of {sensor}");

            let (whole, alone) = (whole.unwrap().data, alone.unwrap().data);
            let known = Vec::from_iter(whole.iter().zip(&alone).filter(|(a, b)| **a <= 100 && **b <= 100));
            let unlike = known.iter().filter(|(a, b)| (**a < 50) != (**b < 50)).count();
            assert!(
                known.len() > 2000 && unlike < known.len() / 20,
                "{unlike} of {} in {width} of {sensor}",
                known.len()
            );
        }
    }
}
