//! Training, scoring and classifying.

use farfield_proto::frame::{Appearance, NearField};
use farfield_proto::lesson::Result as Taught;
use farfield_proto::*;
use farfield_raster::{GROUND, Raster};
use farfield_tests::scenes::{Track, called_ground, lesson, mono8, question};
use farfield_tests::{Launch, Server};
use tonic::Code;

use crate::assert_refused;

fn ids(models: &[ScoredModel]) -> Vec<&str> {
    models.iter().map(|model| model.id.as_str()).collect()
}

#[tokio::test]
async fn each_two_class_method_learns_once_and_then_remembers() {
    let server = Server::start();
    let client = server.client();
    for method in [Method::Paper, Method::Unspecified] {
        let ask = |frame| ClassifyRequest { frame: Some(frame), method: method.into(), ..Default::default() };
        let track = Track::small(1);
        let empty = client.classify(ask(track.blind_frame())).await.unwrap();
        assert!(
            [empty.ground, empty.obstacle]
                .iter()
                .flatten()
                .all(|plane| plane.data.iter().all(|&level| level == 0))
        );

        let first = client.classify(ask(track.frame())).await.unwrap();
        let taught = first.lesson.clone().unwrap();
        assert_eq!((taught.result(), ids(&first.models)), (Taught::Learned, vec![taught.model_id.as_str()]));
        assert!(
            first.summary.contains("% ground") && first.timings.unwrap().total_ms > 0.0,
            "{}",
            first.summary
        );

        let again = client.classify(ask(track.frame())).await.unwrap();
        std::assert_matches!(
            again.lesson.clone().unwrap().result(),
            Taught::NotNeeded | Taught::AlreadyKnown
        );
        assert_eq!((&again.ground, &again.obstacle), (&first.ground, &first.obstacle));

        let later = Track::small(2);
        let blind = client.classify(ask(later.blind_frame())).await.unwrap();
        assert!(later.far_error(&blind) < 0.15, "{method:?}: {}", later.far_error(&blind));
        assert_eq!(blind.lesson.unwrap().result(), Taught::Unteachable);
    }
}

#[tokio::test]
async fn a_retry_stores_no_second_copy_and_memories_are_apart() {
    let server = Server::start();
    let client = server.client();
    let (first, retry) =
        (client.train_model(lesson(1)).await.unwrap(), client.train_model(lesson(1)).await.unwrap());
    assert_eq!((first.already_known, retry.already_known, &first.model_id), (false, true, &retry.model_id));

    let score = |memory: &str| ScoreModelsRequest {
        memory: memory.into(),
        frame: lesson(2).frame,
        method: Method::Paper.into(),
        ..Default::default()
    };
    assert_eq!(ids(&client.score_models(score("default")).await.unwrap().models), [&first.model_id]);
    assert!(client.score_models(score("other")).await.unwrap().models.is_empty());
}

#[tokio::test]
async fn with_no_near_field_the_last_voters_answer_or_else_the_newest() {
    let server = Server::start();
    let client = server.client();
    let mut taught = Vec::new();
    for seed in 0..6 {
        taught.push(client.train_model(lesson(seed)).await.unwrap().model_id);
    }
    let ask =
        async |frame| client.classify(ClassifyRequest { k: 2, ..question(frame) }).await.unwrap().models;
    let track = Track::small(9);
    assert_eq!(ids(&ask(track.blind_frame()).await), [&taught[5], &taught[4]]);
    let chosen = ask(track.frame()).await;
    client.train_model(lesson(7)).await.unwrap();
    assert_eq!(ids(&ask(track.blind_frame()).await), ids(&chosen));
}

#[tokio::test]
async fn the_answer_does_not_depend_on_the_order_of_teaching_or_the_cores() {
    let (forward, backward) =
        (Launch::default().set("cores", 1).start(), Launch::default().set("cores", 3).start());
    for method in [Method::Paper, Method::Unspecified] {
        let mut answers = Vec::new();
        for (server, seeds) in [(&forward, [1, 2, 3]), (&backward, [3, 2, 1])] {
            let client = server.client();
            for seed in seeds {
                client
                    .train_model(TrainModelRequest { method: method.into(), ..lesson(seed) })
                    .await
                    .unwrap();
            }
            let request =
                ClassifyRequest { method: method.into(), ..question(Track::new(4, 1501, 901).frame()) };
            let reply = client.classify(request).await.unwrap();
            answers.push((reply.models, reply.ground, reply.obstacle));
        }
        assert!(answers[0] == answers[1], "{method:?}");
    }
}

#[tokio::test]
async fn named_models_must_exist_and_suit_the_frame() {
    let server = Server::start();
    let client = server.client();
    let id = client.train_model(lesson(1)).await.unwrap().model_id;
    client.train_model(lesson(2)).await.unwrap();
    let naming =
        |id: &str| ClassifyRequest { model_ids: vec![id.into()], ..question(Track::small(3).frame()) };
    assert_eq!(ids(&client.classify(naming(&id)).await.unwrap().models), [&id]);
    assert_refused(client.classify(naming(&"0".repeat(32))).await, Code::NotFound, &["no model"]);
    assert_refused(client.classify(naming("xyz")).await, Code::InvalidArgument, &["model_ids", "xyz"]);
    let other_method = ClassifyRequest { method: Method::Unspecified.into(), ..naming(&id) };
    assert_refused(client.classify(other_method).await, Code::InvalidArgument, &["model_ids", "paper"]);
}

#[tokio::test]
async fn the_paper_needs_both_classes_and_the_path_only_ground() {
    let server = Server::start();
    let (client, mut track) = (server.client(), Track::small(1));
    track.labels = track.labels.map(|label| if label == GROUND { GROUND } else { 0 });
    let train = |method: Method| TrainModelRequest {
        frame: Some(track.frame()),
        method: method.into(),
        ..Default::default()
    };
    assert_refused(client.train_model(train(Method::Paper)).await, Code::FailedPrecondition, &["obstacle"]);

    let later = Track::small(2);
    for distance in [PathDistance::Unspecified, PathDistance::Mahalanobis, PathDistance::Polynomial32] {
        let (method, path_distance) = (Method::Path.into(), distance.into());
        let taught =
            client.train_model(TrainModelRequest { path_distance, ..train(Method::Path) }).await.unwrap();
        let reply = client
            .classify(ClassifyRequest { method, path_distance, ..question(later.frame()) })
            .await
            .unwrap();
        assert_eq!(ids(&reply.models), [&taught.model_id]);
        assert!(later.far_error(&reply) < 0.2, "{distance:?}: {}", later.far_error(&reply));
    }
}

#[tokio::test]
async fn a_coarse_grid_of_a_robots_own_features_trains_in_its_own_space() {
    let (width, height, depth) = (28, 15, 384);
    let truth = Raster::from_fn(width, height, |x, _| 1 + (x / 4 % 2) as u8);
    let labels =
        Raster::from_fn(4 * width, 4 * height, |x, y| if y >= 28 { truth.at(x / 4, y / 4) } else { 0 });
    let frame = |space: &str, seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        let look = |&class: &u8| (0..depth).map(move |d| 500.0 + 100.0 * (d as f32 * f32::from(class)).sin());
        let data: Vec<u8> =
            truth.pixels().iter().flat_map(look).flat_map(|v| (v + 20.0 * rng.f32()).to_le_bytes()).collect();
        let (width, height, encoding) = (width as u32, height as u32, Encoding::Float32.into());
        let grid = FeatureImage { space: space.into(), width, height, depth, encoding, data: data.into() };
        Frame {
            appearance: Some(Appearance::Features(grid)),
            near_field: Some(NearField::Labels(mono8(&labels))),
            ..Default::default()
        }
    };
    let server = Server::start();
    let client = server.client();
    for method in [Method::Paper as i32, Method::Unspecified as i32] {
        let taught = client
            .train_model(TrainModelRequest { frame: Some(frame("a", 1)), method, ..Default::default() })
            .await
            .unwrap();
        let reply = client.classify(ClassifyRequest { method, ..question(frame("a", 2)) }).await.unwrap();
        let wrong = called_ground(&reply)
            .iter()
            .zip(truth.pixels())
            .filter(|&(&called, &class)| called != (class == GROUND))
            .count();
        assert!(wrong < width * height / 10 && ids(&reply.models) == [&taught.model_id], "{wrong} wrong");
        assert!(
            client
                .classify(ClassifyRequest { method, ..question(frame("b", 2)) })
                .await
                .unwrap()
                .models
                .is_empty()
        );
    }
}

#[tokio::test]
async fn models_do_not_meet_features_of_other_settings() {
    let mut server = Server::start();
    server.client().train_model(lesson(1)).await.unwrap();
    server.kill();
    let server = server.launch.clone().set("methods.paper.window_width_px", 5).start();
    assert!(server.client().classify(question(Track::small(2).frame())).await.unwrap().models.is_empty());
}
