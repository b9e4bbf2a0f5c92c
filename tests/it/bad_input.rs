//! Bad requests are refused by field name, and harm nothing.

use farfield_files::codec;
use farfield_proto::frame::{Appearance, NearField};
use farfield_proto::*;
use farfield_tests::scenes::{Track, lesson, mono8, question, rgb8};
use farfield_tests::{Launch, Server};
use prost::Message;
use tonic::Code;

use crate::assert_refused;

const CAMERA: Camera = Camera {
    focal_x_px: 120.0,
    focal_y_px: 120.0,
    centre_x_px: 80.0,
    centre_y_px: 60.0,
    baseline_m: 0.12,
    near_range_m: 0.0,
    mounting: None,
    width_px: 0,
    height_px: 0,
    distortion: None,
};

fn features(change: impl FnOnce(&mut FeatureImage)) -> Frame {
    let (encoding, data) = (Encoding::Float32.into(), vec![0; 4 * 3 * 2 * 4].into());
    let mut grid = FeatureImage { space: "net".into(), width: 4, height: 3, depth: 2, encoding, data };
    change(&mut grid);
    Frame { appearance: Some(Appearance::Features(grid)), ..Default::default() }
}

#[tokio::test]
async fn each_fault_is_named_with_what_was_expected_and_found() {
    let server = Server::start();
    let (client, track) = (server.client(), Track::small(1));
    let (clean, rgb) = (track.frame(), rgb8(&track.image));
    let image = |image| Frame { appearance: Some(Appearance::Image(image)), ..clean.clone() };
    let near = |near| Frame { near_field: Some(near), camera: Some(CAMERA), ..clean.clone() };
    let range = |width, scale| RangeImage {
        image: Some(Image::raw(width, 120, Encoding::Uint16, vec![9; width * 240])),
        scale,
    };
    let camera = |camera| Frame { camera, ..near(NearField::Disparity(range(160, 0.01))) };
    let jpeg = codec::encode_jpeg(&track.image, 90).unwrap();

    for (frame, words) in [
        (Frame::default(), &["frame.image"][..]),
        (image(Image { data: rgb.data.slice(1..), ..rgb.clone() }), &["frame.image.data", "57600", "57599"]),
        (image(Image { encoding: 0, ..rgb.clone() }), &["frame.image.encoding"]),
        (image(Image { encoding: 999, ..rgb.clone() }), &["frame.image.encoding", "999"]),
        (image(Image { row_stride: 10, ..rgb.clone() }), &["row_stride", "480", "10"]),
        (
            image(Image { width: u32::MAX, height: u32::MAX, ..rgb.clone() }),
            &["frame.image.width", "4294967295"],
        ),
        (image(Image::raw(3, 2, Encoding::Yuyv, vec![0; 12])), &["frame.image.width", "even"]),
        (
            image(Image::raw(1, 1, Encoding::Float32, f32::NAN.to_le_bytes().to_vec())),
            &["frame.image.data", "NaN"],
        ),
        (
            image(Image::raw(0, 0, Encoding::Jpeg, jpeg[..jpeg.len() / 2].to_vec())),
            &["frame.image.data", "JPEG"],
        ),
        (near(NearField::Labels(Image::mono8(160, 120, vec![255; 19200]))), &["frame.labels", "255"]),
        (
            near(NearField::Labels(Image::mono8(120, 160, vec![0; 19200]))),
            &["frame.labels", "160x120", "120x160"],
        ),
        (near(NearField::Labels(Image::raw(0, 0, Encoding::Jpeg, jpeg.clone()))), &["frame.labels.encoding"]),
        (near(NearField::Depth(range(160, 0.0))), &["frame.depth.scale"]),
        (near(NearField::Depth(range(100, 0.001))), &["frame.depth.image", "aspect"]),
        (near(NearField::Depth(RangeImage::default())), &["frame.depth.image"]),
        (near(NearField::Right(Image::mono8(80, 60, vec![0; 4800]))), &["frame.right", "80x60"]),
        (camera(None), &["frame.camera"]),
        (camera(Some(Camera { focal_x_px: f32::NAN, ..CAMERA })), &["focal_x_px", "NaN"]),
        (camera(Some(Camera { baseline_m: 0.0, ..CAMERA })), &["baseline_m"]),
        (
            camera(Some(Camera { centre_x_px: 160.0, centre_y_px: 120.0, ..CAMERA })),
            &["centre_x_px", "width_px"],
        ),
        (camera(Some(Camera { width_px: 320, height_px: 180, ..CAMERA })), &["width_px", "aspect"]),
        (Frame { label_overrides: Some(mono8(&track.labels)), ..clean.clone() }, &["label_overrides"]),
        (
            Frame {
                thresholds: Some(Thresholds { ground_m: Some(-1.0), ..Default::default() }),
                ..clean.clone()
            },
            &["ground_m"],
        ),
        (
            Frame {
                thresholds: Some(Thresholds { crossable_m: Some(f32::NAN), ..Default::default() }),
                ..clean.clone()
            },
            &["frame.thresholds.crossable_m", "NaN"],
        ),
        (Frame { difficulty: Some(f32::NAN), ..clean.clone() }, &["frame.difficulty", "NaN"]),
        (Frame { difficulty: Some(1.5), ..clean.clone() }, &["frame.difficulty", "0 to 1", "1.5"]),
        (Frame { difficulty: Some(0.0), ..clean.clone() }, &["frame.difficulty", "pose"]),
        (Frame { frame_name: "é".repeat(200), ..clean.clone() }, &["frame_name", "400"]),
        (features(|grid| grid.space.clear()), &["features.space"]),
        (features(|grid| grid.depth = 1025), &["features.depth", "1025"]),
        (features(|grid| grid.height = 4), &["features.data", "128", "96"]),
        (features(|grid| grid.data = [0xFF; 96].to_vec().into()), &["features.data", "NaN"]),
    ] {
        assert_refused(client.classify(question(frame)).await, Code::InvalidArgument, words);
    }

    let ask = question(clean.clone());
    let fine_grid = Some(CostGridSpec { resolution_m: 0.01, ..Default::default() });
    for (request, word) in [
        (ClassifyRequest { memory: "a\nb".into(), ..ask.clone() }, "memory"),
        (ClassifyRequest { robot: "r".repeat(100_000), ..ask.clone() }, "robot"),
        (ClassifyRequest { model_ids: vec!["é".repeat(100_000)], ..ask.clone() }, "model_ids"),
        (ClassifyRequest { method: 9, ..ask.clone() }, "method"),
        (ClassifyRequest { learning: 9, ..ask.clone() }, "learning"),
        (ClassifyRequest { k: u32::MAX, ..ask.clone() }, "k:"),
        (ClassifyRequest { output: Encoding::Jpeg.into(), ..ask.clone() }, "output"),
        (ClassifyRequest { cost_grid: Some(Default::default()), ..ask.clone() }, "cost_grid"),
        (
            ClassifyRequest { cost_grid: fine_grid, ..question(camera(Some(CAMERA))) },
            "cost_grid.resolution_m",
        ),
    ] {
        assert_refused(client.classify(request).await, Code::InvalidArgument, &[word]);
    }
    assert!(client.list_memories(ListMemoriesRequest {}).await.unwrap().memories.is_empty());
}

#[tokio::test]
async fn an_oversized_request_is_refused_with_the_limit() {
    let server = Launch::default().set("limits.message_mib", 1).start();
    let client = server.client();
    let refused = client.classify(question(Track::new(1, 800, 600).frame())).await;
    assert_refused(refused, Code::InvalidArgument, &["1048576", "message_mib"]);
    client.train_model(lesson(1)).await.unwrap();
}

/// Small frames, so that a mutation often lands on a size, an encoding or a camera's number.
#[tokio::test]
async fn mutated_requests_are_answered_or_refused_and_never_panic() {
    let server = Server::start();
    let (client, track) = (server.client(), Track::new(1, 8, 6));
    let mounting = Some(Mounting { height_m: 1.0, pitch_deg: 20.0, ..Default::default() });
    let camera = Some(Camera {
        focal_x_px: 6.0,
        focal_y_px: 6.0,
        centre_x_px: 4.0,
        centre_y_px: 3.0,
        mounting,
        ..CAMERA
    });
    let floor: Vec<u8> = (0..48).flat_map(|i| (9.0 / (1 + i / 8) as f32).to_le_bytes()).collect();
    let range = RangeImage { image: Some(Image::raw(8, 6, Encoding::Float32, floor)), scale: 1.0 };
    let file = |encoding, data| Some(Appearance::Image(Image::raw(0, 0, encoding, data)));
    let png_labels =
        Some(NearField::Labels(Image::raw(0, 0, Encoding::Png, codec::encode_grey_png(&track.labels))));
    let seeds = [
        Frame { camera: camera.clone(), ..track.frame() },
        Frame {
            camera: camera.clone(),
            near_field: Some(NearField::Depth(range.clone())),
            ignore: Some(mono8(&track.labels)),
            ..track.frame()
        },
        Frame { camera: camera.clone(), near_field: Some(NearField::Disparity(range)), ..features(|_| ()) },
        Frame {
            camera: camera.clone(),
            near_field: Some(NearField::Right(rgb8(&track.image))),
            ..track.frame()
        },
        Frame {
            camera: camera.clone(),
            near_field: png_labels,
            appearance: file(Encoding::Png, codec::encode_colour_png(&track.image)),
            ..track.frame()
        },
        Frame {
            camera: camera.clone(),
            appearance: file(Encoding::Jpeg, codec::encode_jpeg(&track.image, 50).unwrap()),
            ..track.frame()
        },
    ];
    let cases = std::env::var("FARFIELD_FUZZ_CASES").map_or(3000, |cases| cases.parse().unwrap());
    let (mut rng, mut answered) = (fastrand::Rng::with_seed(1), 0);
    for case in 0..cases {
        let cost_grid =
            Some(CostGridSpec { resolution_m: 2.0, length_m: 50.0, width_m: 20.0, ..Default::default() });
        let frame = Some(seeds[case % seeds.len()].clone());
        let request = ClassifyRequest {
            frame,
            method: rng.i32(0..3),
            cost_grid,
            return_overlay: true,
            ..Default::default()
        };
        let mut bytes = request.encode_to_vec();
        for _ in 0..rng.usize(1..5) {
            let at = rng.usize(..bytes.len());
            bytes[at] = [rng.u8(..), bytes[at] ^ (1 << rng.u8(..8)), 0, 255][rng.usize(..4)];
        }
        let Ok(mutant) = ClassifyRequest::decode(&bytes[..]) else { continue };
        match client.classify(mutant).await {
            Ok(_) => answered += 1,
            Err(error) => assert_eq!(error.code(), Code::InvalidArgument, "case {case}: {error}"),
        }
    }
    assert!(answered > cases / 10 && !server.log().contains("panicked"), "{answered}: {}", server.log());
}
