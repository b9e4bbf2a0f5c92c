//! Every spelling of range gives one answer.

use farfield_files::codec;
use farfield_raster::{GROUND, OBSTACLE};
use farfield_tests::Server;
use farfield_tests::scenes::{called_ground, mono8};
use tonic::Code;

use super::*;
use crate::assert_refused;

#[tokio::test]
async fn depth_and_disparity_in_any_unit_size_or_stride_give_the_same_labels() {
    let server = Server::start();
    let (client, shot) = (server.client(), shot());
    let expected = ask(&client, depth_frame(&shot), Learning::Never).await;
    assert!(share(&shot, Material::Grass, 0.0..9.9, |at| labels(&expected)[at] == GROUND) > 0.98);
    assert!(share(&shot, Material::Bale, 0.0..9.9, |at| labels(&expected)[at] == OBSTACLE) > 0.9);

    let depth = |range| frame(&shot, NearField::Depth(range));
    let mut blanks = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -1.0].into_iter().cycle();
    let with_blanks =
        shot.depth_m.map(|depth_m| if depth_m == 0.0 { blanks.next().unwrap() } else { depth_m });
    let millimetres = shot.depth_m.map(|depth_m| (depth_m * 1000.0).round() as u16);
    let mut padded = range(&Raster::from_fn(333, 240, |x, y| millimetres.at(x % 320, y)), 0.001);
    padded.image = padded.image.map(|image| Image { width: 320, row_stride: 666, ..image });
    let other_size =
        Camera { width_px: 960, height_px: 720, ..camera(&World::open(0).shoot(&Rig::new(960, 720))) };
    let disparity_px = shot.depth_m.map(|depth_m| shot.camera.focal_x_px * shot.camera.baseline_m / depth_m);
    let mut spellings = vec![
        ("NaN and infinities", depth(range(&with_blanks, 0.0)), 1.0),
        ("padded millimetres", depth(padded), 0.999),
        ("half size", depth(range(&shot.depth_m.clone().resized(160, 120), 1.0)), 0.98),
        ("double size", depth(range(&millimetres.clone().resized(640, 480), 0.001)), 0.99),
        ("intrinsics of another size", Frame { camera: Some(other_size), ..depth_frame(&shot) }, 0.999),
    ];
    let negative = disparity_px.map(|px| if px.is_finite() { px } else { -1.0 });
    spellings.push(("negative disparity", frame(&shot, NearField::Disparity(range(&negative, 1.0))), 0.999));
    for times in [8.0, 16.0, 32.0, 256.0] {
        let scaled = negative.map(|px| (px * times).round() as u16);
        spellings.push((
            "scaled disparity",
            frame(&shot, NearField::Disparity(range(&scaled, 1.0 / times))),
            0.99,
        ));
    }
    for (name, frame, least) in spellings {
        let reply = ask(&client, frame, Learning::Never).await;
        let same = labels(&reply).iter().zip(labels(&expected)).filter(|(a, b)| a == b).count();
        assert!(same as f32 >= least * 320.0 * 240.0, "{name}: {same}");
    }
}

#[tokio::test]
async fn range_that_cannot_be_right_is_refused_by_field_name() {
    let server = Server::start();
    let (client, shot) = (server.client(), shot());
    let with_camera = |camera| Frame { camera: Some(camera), ..stereo_frame(&shot) };
    let full_hd = Camera { centre_x_px: 960.0, centre_y_px: 540.0, ..camera(&shot) };
    let upside_down = Thresholds { ground_m: Some(0.5), obstacle_m: Some(0.1), ..Default::default() };
    for (frame, field) in [
        (with_camera(Camera { baseline_m: 0.0, ..camera(&shot) }), "baseline_m"),
        (with_camera(Camera { baseline_m: -0.2, ..camera(&shot) }), "baseline_m"),
        (with_camera(full_hd), "centre"),
        (frame(&shot, NearField::Disparity(range(&shot.depth_m, -1.0))), "disparity.scale"),
        (frame(&shot, NearField::Depth(range(&shot.depth_m.clone().resized(320, 180), 1.0))), "depth.image"),
        (frame(&shot, NearField::Right(rgb8(&shot.right.clone().resized(160, 120)))), "frame.right"),
        (Frame { thresholds: Some(upside_down), ..depth_frame(&shot) }, "thresholds.obstacle_m"),
    ] {
        let request = ClassifyRequest { frame: Some(frame), ..Default::default() };
        assert_refused(client.classify(request).await, Code::InvalidArgument, &[field]);
    }
}

#[tokio::test]
async fn a_1080p_pair_is_labelled_in_colour_or_grey_and_the_answer_follows_with_an_empty_memory() {
    let server = Server::start();
    let (client, shot) = (server.client(), world().shoot(&Rig { roll_deg: 4.0, ..Rig::new(1920, 1080) }));
    let grey = |image: &Raster<[u8; 3]>| {
        image.map(|[r, g, b]| (0.299 * f32::from(r) + 0.587 * f32::from(g) + 0.114 * f32::from(b)) as u8)
    };
    let grey_right = frame(&shot, NearField::Right(mono8(&grey(&shot.right))));
    let grey_left = Image::raw(0, 0, Encoding::Png, codec::encode_grey_png(&grey(&shot.left)));
    let both_grey = Frame { appearance: Some(Appearance::Image(grey_left)), ..grey_right.clone() };
    for frame in [stereo_frame(&shot), grey_right, both_grey] {
        let reply = ask(&client, frame, Learning::Never).await;
        let (plane, is_ground) = (reply.plane.unwrap(), called_ground(&reply));
        assert!((plane.camera_height_m - 1.5).abs() < 0.05, "{plane:?}");
        assert!((plane.pitch_deg - 8.0).abs() + (plane.roll_deg - 4.0).abs() < 0.7, "{plane:?}");
        assert!(reply.models.is_empty());
        assert!(share(&shot, Material::Grass, 0.0..9.5, |at| is_ground[at]) > 0.85);
        assert!(
            share(&shot, Material::Bale, 0.0..9.5, |at| reply.obstacle.as_ref().unwrap().data[at] == 255)
                > 0.85
        );
    }
}

#[tokio::test]
async fn a_robots_own_features_are_labelled_from_its_depth() {
    let server = Server::start();
    let (client, shot) = (server.client(), shot());
    let data = shot.left.clone().resized(40, 30).into_pixels().into_flattened().into();
    let encoding = Encoding::Mono8.into();
    let features = FeatureImage { space: "rgb".into(), width: 40, height: 30, depth: 3, encoding, data };
    let frame = Frame { appearance: Some(Appearance::Features(features)), ..depth_frame(&shot) };
    let reply = ask(&client, frame, Learning::Always).await;
    assert_eq!(reply.lesson.as_ref().unwrap().result(), lesson::Result::Learned);
    assert!(cells(&reply).any(|([x, y], cost)| cost == 100 && (x - 5.3).hypot(y - 1.5) < 0.5));
}
