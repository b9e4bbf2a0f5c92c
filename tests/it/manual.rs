//! The manual's Rust, word for word. `tests/python/test_manual.py` checks that the two agree.

use farfield_client::Client;
use farfield_proto::frame::{Appearance, NearField};
use farfield_proto::{ClassifyRequest, Frame, Image};
use farfield_tests::Server;
use farfield_tests::scenes::Track;

#[tokio::test]
async fn a_stream_answers_a_labelled_frame() -> Result<(), farfield_client::Error> {
    let (server, track) = (Server::start(), Track::new(1, 640, 480));
    let (rgb, labels) = (track.image.pixels().as_flattened().to_vec(), track.labels.pixels().to_vec());
    let options = server.options();

    let mut camera = Client::new(options)?.stream();
    let frame = Frame {
        appearance: Some(Appearance::Image(Image::rgb8(640, 480, rgb))),
        near_field: Some(NearField::Labels(Image::mono8(640, 480, labels))),
        ..Default::default()
    };
    let reply = camera.classify(ClassifyRequest { frame: Some(frame), ..Default::default() }).await?;

    assert!(track.far_error(&reply) < 0.2, "{}", reply.summary);
    Ok(())
}
