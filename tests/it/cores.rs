//! A large frame is shared among cores, and gets the answer that one core gives.

use farfield_files::codec;
use farfield_proto::frame::{Appearance, NearField};
use farfield_proto::*;
use farfield_sim::{Drive, Shot};
use farfield_tests::scenes::{called_ground, mono8, rgb8};
use farfield_tests::shots::{depth_frame, features, frame, stereo_frame};
use farfield_tests::{Launch, Server};

fn requests(shot: &Shot) -> Vec<(&'static str, ClassifyRequest)> {
    let labelled = frame(shot, NearField::Labels(mono8(&shot.near_truth())));
    let seen_as = |image| Frame { appearance: Some(Appearance::Image(image)), ..labelled.clone() };
    let (width, height) = shot.left.size();
    let green = shot.left.pixels().iter().map(|pixel| pixel[1]);
    let nv12: Vec<u8> = green.clone().chain(green.step_by(2)).collect();
    let jpeg = |image| Image::raw(0, 0, Encoding::Jpeg, codec::encode_jpeg(image, 95).unwrap());
    let files = Frame { near_field: Some(NearField::Right(jpeg(&shot.right))), ..seen_as(jpeg(&shot.left)) };
    let masked = Frame { ignore: Some(mono8(&shot.far_bales())), ..depth_frame(shot) };

    let plain =
        |frame| ClassifyRequest { frame: Some(frame), return_near_labels: true, ..Default::default() };
    let mapped = |frame| ClassifyRequest { cost_grid: Some(CostGridSpec::default()), ..plain(frame) };
    let by = |method: Method| ClassifyRequest { method: method.into(), ..plain(labelled.clone()) };
    vec![
        ("depth", ClassifyRequest { return_overlay: true, output: Encoding::Png.into(), ..mapped(masked) }),
        ("stereo", mapped(stereo_frame(shot))),
        ("stereo as files", mapped(files)),
        ("bgr", plain(seen_as(Image { encoding: Encoding::Bgr8.into(), ..rgb8(&shot.left) }))),
        ("nv12", plain(seen_as(Image::raw(width, height, Encoding::Nv12, nv12)))),
        (
            "features",
            plain(Frame { appearance: Some(Appearance::Features(features(shot))), ..labelled.clone() }),
        ),
        ("paper", by(Method::Paper)),
        ("path", by(Method::Path)),
    ]
}

/// All of the reply that does not tell the time.
async fn answer(server: &Server, request: ClassifyRequest) -> ClassifyResponse {
    let reply = server.client().classify(request).await.unwrap();
    let summary = reply.summary.rsplit_once(';').unwrap().0.into();
    ClassifyResponse { timings: None, summary, ..reply }
}

#[tokio::test]
async fn each_kind_of_frame_teaches_and_answers_alike_on_any_cores() {
    let [one, several] = [1, 3].map(|cores| Launch::default().set("cores", cores).start());
    for (name, request) in requests(&Drive::new(1, 2002, 1082).shot(4)) {
        let request = ClassifyRequest { learning: Learning::Always.into(), ..request };
        let expected = answer(&one, request.clone()).await;
        assert_eq!(expected.lesson.as_ref().unwrap().result(), lesson::Result::Learned, "{name}");
        assert!(called_ground(&expected).contains(&true), "{name}");
        assert!(answer(&several, request).await == expected, "{name}");
    }
}

#[tokio::test]
async fn robots_that_send_large_frames_at_once_each_get_their_own_answer() {
    let server = Launch::default().set("cores", 5).start();
    let requests = requests(&Drive::new(2, 1600, 900).shot(4));
    for (_, request) in &requests {
        answer(&server, request.clone()).await;
    }
    let mut robots = Vec::new();
    for (name, request) in requests {
        let request = ClassifyRequest { learning: Learning::Never.into(), ..request };
        let (expected, mut camera) = (answer(&server, request.clone()).await, server.client().stream());
        robots.push(async move {
            for _ in 0..10 {
                let reply = camera.classify(request.clone()).await.unwrap();
                assert!(reply.ground == expected.ground && reply.cost_grid == expected.cost_grid, "{name}");
            }
        });
    }
    tokio::task::JoinSet::from_iter(robots).join_all().await;
}
