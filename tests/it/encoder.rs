//! A node with the encoder and its real weights, which the first run fetches, and a robot's own embedding.

mod weights;

use farfield_proto::*;
use farfield_tests::scenes::{Track, question};
use farfield_tests::{Launch, Server};
use tonic::Code;

use crate::assert_refused;

pub fn with_encoder(launch: Launch) -> Server {
    launch.args(&["--encoder", "mobilenet"]).start()
}

/// For the default method.
pub fn request(frame: Frame) -> ClassifyRequest {
    ClassifyRequest { frame: Some(frame), ..Default::default() }
}

/// Noise, but for its first feature, which is the truth.
fn embedding(track: &Track) -> FeatureImage {
    let (mut rng, cells) = (fastrand::Rng::with_seed(1), track.truth.borrowed().resized(20, 15));
    let data: Vec<u8> =
        cells.pixels().iter().flat_map(|class| [class * 100 + rng.u8(..20), rng.u8(..)]).collect();
    FeatureImage {
        space: "own-net".into(),
        width: 20,
        height: 15,
        depth: 2,
        encoding: Encoding::Mono8.into(),
        data: data.into(),
    }
}

#[tokio::test]
async fn the_encoder_is_reported_keeps_replies_at_full_size_and_leaves_the_paper_method_alone() {
    let (with, without, track) = (with_encoder(Launch::default()), Server::start(), Track::new(1, 333, 251));
    assert!(with.cli(&["info"]).unwrap().contains("encoder = \"mobilenetv3-small-46d2c063"));
    assert!(without.cli(&["info"]).unwrap().contains("encoder = \"\""));

    let reply = with.client().classify(request(track.frame())).await.unwrap();
    assert_eq!(reply.ground.as_ref().map(|ground| (ground.width, ground.height)), Some((333, 251)));
    assert!(track.far_error(&reply) < 0.05);

    let by_paper = async |server: &Server| {
        let request = ClassifyRequest { learning: Learning::Always.into(), ..question(track.frame()) };
        let reply = server.client().classify(request).await.unwrap();
        (reply.models, reply.ground)
    };
    assert!(by_paper(&with).await == by_paper(&without).await);
}

#[tokio::test]
async fn a_bad_embedding_is_named() {
    let (server, track) = (Server::start(), Track::small(1));
    let (good, image) = (embedding(&track), track.frame());
    let features = Frame { appearance: Some(frame::Appearance::Features(good.clone())), ..track.frame() };
    for (frame, embedding, words) in [
        (&image, FeatureImage { depth: 3, ..good.clone() }, ["frame.embedding.data", "900"]),
        (
            &image,
            FeatureImage { space: String::new(), ..good.clone() },
            ["frame.embedding.space", "expected"],
        ),
        (&image, FeatureImage { width: 15, height: 20, ..good.clone() }, ["frame.embedding", "on its side"]),
        (&features, good.clone(), ["frame.embedding", "colour image"]),
    ] {
        let frame = Frame { embedding: Some(embedding), ..frame.clone() };
        assert_refused(server.client().classify(request(frame)).await, Code::InvalidArgument, &words);
    }
}

#[tokio::test]
async fn a_robots_own_embedding_takes_the_encoders_place_and_names_its_models() {
    let (with, without, track) = (with_encoder(Launch::default()), Server::start(), Track::small(1));
    let frame = Frame { embedding: Some(embedding(&track)), ..track.frame() };
    let reply = without.client().stream().classify(request(frame.clone())).await.unwrap();
    assert_eq!(reply.ground.as_ref().map(|ground| (ground.width, ground.height)), Some((160, 120)));
    assert!(track.far_error(&reply) < 0.05);
    assert!(with.client().classify(request(frame)).await.unwrap().ground == reply.ground);
    let models = with.client().all_models(Default::default()).await.unwrap();
    assert!(models.len() == 1 && models[0].settings.contains("own-net"), "{models:?}");
}
