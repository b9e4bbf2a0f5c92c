//! Every spelling of a frame, and of a reply.

use farfield_files::codec;
use farfield_proto::frame::{Appearance, NearField};
use farfield_proto::*;
use farfield_raster::Rgb;
use farfield_tests::Server;
use farfield_tests::scenes::{Track, called_ground, lesson, mono8, question, rgb8};

fn padded(image: &Image, rows: usize) -> Image {
    let row_bytes = image.data.len() / rows;
    let data: Vec<u8> = image.data.chunks(row_bytes).flat_map(|row| [row, &[255; 7]].concat()).collect();
    Image { row_stride: row_bytes as u32 + 7, data: data.into(), ..image.clone() }
}

/// BT.601, limited range.
fn yuv(pixel: Rgb) -> [u8; 3] {
    let [r, g, b] = pixel.map(f32::from);
    [
        16.0 + 0.257 * r + 0.504 * g + 0.098 * b,
        128.0 - 0.148 * r - 0.291 * g + 0.439 * b,
        128.0 + 0.439 * r - 0.368 * g - 0.071 * b,
    ]
    .map(|level| level.round() as u8)
}

#[tokio::test]
async fn every_spelling_of_an_image_gives_one_picture() {
    let server = Server::start();
    let (client, track) = (server.client(), Track::small(2));
    let pixels = track.image.pixels();
    let raw = |encoding, data: Vec<u8>| Image::raw(160, 120, encoding, data);
    let pairs = || pixels.chunks(2).map(|pair| (yuv(pair[0]), yuv(pair[1])[0]));
    let chroma = pixels
        .chunks(320)
        .flat_map(|rows| rows[..160].iter().step_by(2))
        .flat_map(|&p| [yuv(p)[1], yuv(p)[2]]);
    let nv12 = raw(Encoding::Nv12, pixels.iter().map(|&p| yuv(p)[0]).chain(chroma).collect());
    let yuyv = raw(Encoding::Yuyv, pairs().flat_map(|([y, u, v], y1)| [y, u, y1, v]).collect());
    let bgra = raw(Encoding::Bgra8, pixels.iter().flat_map(|&[r, g, b]| [b, g, r, 0]).collect());
    let mut cropped = padded(&rgb8(&track.image), 120);
    cropped.data.truncate(cropped.data.len() - 7);

    // With an empty memory, the overlay is the decoded image, dimmed.
    let seen = async |image| {
        let frame = Frame { appearance: Some(Appearance::Image(image)), ..Default::default() };
        let reply =
            client.classify(ClassifyRequest { return_overlay: true, ..question(frame) }).await.unwrap();
        codec::decode_colour(&reply.overlay.unwrap().data).unwrap().into_pixels().into_flattened()
    };
    let expected = seen(rgb8(&track.image)).await;
    for (image, tolerance) in [
        (raw(Encoding::Bgr8, pixels.iter().flat_map(|&[r, g, b]| [b, g, r]).collect()), 0.0),
        (raw(Encoding::Rgba8, pixels.iter().flat_map(|&[r, g, b]| [r, g, b, 0]).collect()), 0.0),
        (padded(&bgra, 120), 0.0),
        (bgra, 0.0),
        (cropped, 0.0),
        (Image::raw(0, 0, Encoding::Png, codec::encode_colour_png(&track.image)), 0.0),
        (Image::raw(0, 0, Encoding::Jpeg, codec::encode_jpeg(&track.image, 97).unwrap()), 2.0),
        (raw(Encoding::Uyvy, pairs().flat_map(|([y, u, v], y1)| [u, y, v, y1]).collect()), 2.0),
        (padded(&yuyv, 120), 2.0),
        (yuyv, 2.0),
        (padded(&nv12, 180), 2.0),
        (nv12, 2.0),
    ] {
        let name = (image.encoding(), image.row_stride);
        let gap: u32 = seen(image).await.iter().zip(&expected).map(|(a, b)| u32::from(a.abs_diff(*b))).sum();
        assert!(f64::from(gap) / expected.len() as f64 <= tolerance, "{name:?}: {gap}");
    }

    let grey = track.image.map(|[level, ..]| level);
    let expected = seen(rgb8(&grey.map(|level| [level; 3]))).await;
    for image in [
        mono8(&grey),
        Image::raw(0, 0, Encoding::Png, codec::encode_grey_png(&grey)),
        raw(Encoding::Uint16, grey.pixels().iter().flat_map(|&level| [level; 2]).collect()),
        raw(
            Encoding::Float32,
            grey.pixels().iter().flat_map(|&level| (f32::from(level) / 255.0).to_le_bytes()).collect(),
        ),
    ] {
        let encoding = image.encoding();
        assert!(seen(image).await == expected, "{encoding:?}");
    }
}

#[tokio::test]
async fn labels_may_be_padded_compressed_or_smaller() {
    let server = Server::start();
    let track = Track::small(2);
    for labels in [
        padded(&mono8(&track.labels), 120),
        Image::raw(0, 0, Encoding::Png, codec::encode_grey_png(&track.labels)),
        mono8(&track.labels.borrowed().resized(80, 60)),
    ] {
        let frame = Frame { near_field: Some(NearField::Labels(labels)), ..track.frame() };
        let reply =
            server.client().classify(ClassifyRequest { return_near_labels: true, ..question(frame) }).await;
        assert!(reply.unwrap().near_labels == Some(mono8(&track.labels)));
    }
}

#[tokio::test]
async fn a_1080p_frame_comes_back_alike_in_each_output_encoding() {
    let server = Server::start();
    let (client, track) = (server.client(), Track::new(2, 1920, 1080));
    client.train_model(lesson(1)).await.unwrap();
    let frame = Frame { id: 7, stamp_ns: -5, frame_name: "left".into(), ..track.frame() };
    let ask = async |output: Encoding| {
        client.classify(ClassifyRequest { output: output.into(), ..question(frame.clone()) }).await.unwrap()
    };

    let bytes = ask(Encoding::Unspecified).await;
    assert_eq!((bytes.frame_id, bytes.stamp_ns, bytes.frame_name.as_str()), (7, -5, "left"));
    assert!(called_ground(&bytes).contains(&true));
    let levels = bytes.ground.unwrap().data;
    let floats: Vec<f32> = bytemuck::pod_collect_to_vec(&ask(Encoding::Float32).await.ground.unwrap().data);
    assert!(floats.iter().map(|level| (level * 255.0).round() as u8).eq(levels.iter().copied()));
    let png = codec::decode_samples(&ask(Encoding::Png).await.ground.unwrap().data).unwrap();
    assert!(png.map(|level| level as u8).pixels() == levels);
}
