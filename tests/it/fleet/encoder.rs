//! Nodes with and without the encoder in one fleet.

use farfield_proto::{ClassifyRequest, GetModelRequest, Learning, TrainModelRequest};
use farfield_tests::Server;
use farfield_tests::scenes::Track;

use super::{Nats, converge, node};
use crate::encoder::{request, with_encoder};

async fn teach(node: &Server, seed: u64) -> String {
    let request = TrainModelRequest { frame: Some(Track::small(seed).frame()), ..Default::default() };
    node.client().train_model(request).await.unwrap().model_id
}

#[tokio::test]
async fn nodes_with_and_without_the_encoder_pass_on_and_use_each_others_models() {
    let mut nats = Nats::stopped("");
    nats.start();
    let (teacher, plain) = (with_encoder(node(&nats.url())), node(&nats.url()).start());
    let (encoded, coloured) = (teach(&teacher, 1).await, teach(&plain, 2).await);
    let models = [encoded.clone(), coloured.clone()].into();
    converge(&[&teacher, &plain], &models).await;

    // Only the node with no encoder is left to pass the model on.
    drop(teacher);
    nats.kill();
    std::fs::remove_dir_all(nats.disk()).unwrap();
    nats.start();
    let pupil = with_encoder(node(&nats.url()));
    converge(&[&plain, &pupil], &models).await;
    let held =
        plain.client().get_model(GetModelRequest { model_id: encoded.clone(), ..Default::default() }).await;
    assert!(held.unwrap().model.unwrap().settings.contains("mobilenetv3-small-46d2c063"));

    let track = Track::small(3);
    for (node, others) in [(&plain, &encoded), (&pupil, &coloured)] {
        for frame in [track.frame(), track.blind_frame()] {
            let request = ClassifyRequest { learning: Learning::Never.into(), ..request(frame) };
            let alone = ClassifyRequest { model_ids: vec![others.clone()], ..request.clone() };
            for (request, voters) in [(request, 2), (alone, 1)] {
                let reply = node.client().classify(request).await.unwrap();
                assert!(reply.models.len() == voters && track.far_error(&reply) < 0.05, "{}", reply.summary);
            }
        }
    }
}
