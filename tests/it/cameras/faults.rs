//! Frames that would teach something false.

use farfield_files::codec;
use farfield_raster::{GROUND, OBSTACLE, UNKNOWN};
use farfield_sim::Light;
use farfield_tests::Server;
use farfield_tests::scenes::{called_ground, mono8};
use tonic::Code;

use super::*;
use crate::assert_refused;

/// A server that has learned the world from one good frame.
async fn taught() -> (Server, Client, Shot) {
    let (server, shot) = (Server::start(), shot());
    let client = server.client();
    let lesson = ask(&client, depth_frame(&shot), Learning::Always).await.lesson.unwrap();
    assert_eq!(lesson.result(), lesson::Result::Learned, "{lesson:?}");
    (server, client, shot)
}

async fn assert_teaches_nothing(client: &Client, frame: Frame, because: &str) -> ClassifyResponse {
    let training = TrainModelRequest { frame: Some(frame.clone()), ..Default::default() };
    assert_refused(client.train_model(training).await, Code::FailedPrecondition, &[because]);
    let reply = ask(client, frame, Learning::Always).await;
    let lesson = reply.lesson.as_ref().unwrap();
    assert!(lesson.result() == lesson::Result::Unteachable && lesson.reason.contains(because), "{lesson:?}");
    assert_eq!(client.all_models(ListModelsRequest::default()).await.unwrap().len(), 1);
    reply
}

#[tokio::test]
async fn unusable_depth_teaches_nothing_and_frees_no_cell_but_memory_answers() {
    let (_server, client, shot) = taught().await;
    let eight_bit = shot.depth_m.map(|depth_m| [(depth_m * 10.0) as u8; 3]);
    let jpeg = codec::encode_jpeg(&eight_bit, 80).unwrap();
    let unpacked = codec::decode_colour(&jpeg).unwrap().map(|[level, ..]| u16::from(level));
    let specks =
        Raster::from_fn(
            320,
            240,
            |x, y| if (x * 7 + y * 320) % 9001 == 0 { shot.depth_m.at(x, y) } else { 0.0 },
        );
    for (depth, because) in [
        (range(&shot.depth_m, 1000.0), "unit"),
        (range(&shot.depth_m, 100.0), "unit"),
        (range(&shot.depth_m, 1000.0 / 256.0), "unit"),
        (range(&shot.depth_m, 0.001), "unit"),
        (RangeImage { image: Some(Image::raw(0, 0, Encoding::Jpeg, jpeg)), scale: 0.1 }, "JPEG"),
        (range(&unpacked, 0.1), "JPEG"),
        (range(&shot.depth_m.map(|_| f32::NAN), 1.0), "no range readings"),
        (range(&specks, 1.0), "specks"),
    ] {
        let reply = assert_teaches_nothing(&client, frame(&shot, NearField::Depth(depth)), because).await;
        assert!(reply.plane.is_none() && labels(&reply).iter().all(|&label| label == UNKNOWN), "{because}");
        assert!(!cells(&reply).any(|(_, cost)| is_free(cost)), "{because}");
        let is_ground = called_ground(&reply);
        assert!(share(&shot, Material::Grass, 0.0..10.0, |at| is_ground[at]) > 0.5, "{because}");
    }
    // Eight bits are coarse, but they are not JPEG.
    let coarse = frame(&shot, NearField::Depth(range(&eight_bit.map(|[level, ..]| u16::from(level)), 0.1)));
    assert!(ask(&client, coarse, Learning::Never).await.plane.is_some());
}

#[tokio::test]
async fn a_mounting_reveals_depth_in_feet() {
    let (_server, client, shot) = taught().await;
    let mounting = Some(Mounting { height_m: 1.5, pitch_deg: 8.0, ..Mounting::default() });
    let feet = frame(&shot, NearField::Depth(range(&shot.depth_m, 3.28)));
    assert_teaches_nothing(
        &client,
        Frame { camera: Some(Camera { mounting, ..camera(&shot) }), ..feet },
        "unit",
    )
    .await;
}

#[tokio::test]
async fn a_frame_with_nothing_in_it_teaches_nothing_but_dusk_snow_and_casts_do() {
    let (_server, client, shot) = taught().await;
    let lit = |exposure, warmth| {
        world().lit(Light { exposure, warmth, ..Light::default() }).shoot(&Rig::new(320, 240))
    };
    let mut random = fastrand::Rng::with_seed(1);
    let capped = Shot { left: shot.left.map(|_| [random.u8(2..9); 3]), ..shot.clone() };
    for (spoilt, because) in [(capped, "blank"), (lit(200.0, 0.0), "blown out")] {
        assert_teaches_nothing(&client, depth_frame(&spoilt), because).await;
        assert_teaches_nothing(
            &client,
            frame(&spoilt, NearField::Labels(mono8(&shot.near_truth()))),
            because,
        )
        .await;
    }
    let few =
        Raster::from_fn(320, 240, |x, y| if y == 200 && x % 40 == 0 { 1 + (x / 160) as u8 } else { UNKNOWN });
    assert_teaches_nothing(&client, frame(&shot, NearField::Labels(mono8(&few))), "specks").await;

    let snow = Shot { left: shot.left.map(|pixel| pixel.map(|level| 205 + level / 5)), ..shot.clone() };
    for usable in [lit(0.01, 0.0), lit(3.0, 0.0), lit(1.0, -1.0), snow] {
        let lesson = ask(&client, depth_frame(&usable), Learning::Always).await.lesson.unwrap();
        assert_eq!(lesson.result(), lesson::Result::Learned, "{lesson:?}");
    }
}

#[tokio::test]
async fn a_wall_that_fills_the_view_is_never_ground_even_if_it_looks_like_it() {
    let (_server, client, meadow) = taught().await;
    let turf = Thing::block(Material::Turf, 2.1, 0.0, [1.0, 50.0, 20.0]);
    let wall = World::open(1).with(turf).shoot(&Rig { roll_deg: 5.0, ..Rig::new(320, 240) });
    let mural = Shot { left: meadow.left, ..wall.clone() };
    for frame in [depth_frame(&wall), stereo_frame(&wall), depth_frame(&mural)] {
        let reply = assert_teaches_nothing(&client, frame, "no believable ground plane").await;
        assert!(!called_ground(&reply).contains(&true) && !labels(&reply).contains(&GROUND));
        assert!(!cells(&reply).any(|(_, cost)| is_free(cost)));
        assert!(cells(&reply).any(|([x, y], cost)| cost == 100 && (x - 2.1).hypot(y) < 0.3));
    }
}

#[tokio::test]
async fn phantom_near_points_in_the_sky_are_neither_labelled_nor_lethal() {
    let server = Server::start();
    let (client, clean) = (server.client(), World::open(2).shoot(&Rig::new(320, 240)));
    let mut random = fastrand::Rng::with_seed(2);
    let depth_m = Raster::from_fn(320, 240, |x, y| {
        let is_phantom = y < 70 && (random.f32() < 0.02 || (x % 60 < 6 && y % 40 < 6));
        if is_phantom { 1.0 + 3.0 * random.f32() } else { clean.depth_m.at(x, y) }
    });
    let reply = ask(&client, depth_frame(&Shot { depth_m, ..clean }), Learning::Never).await;
    assert!(labels(&reply).contains(&GROUND) && !labels(&reply).contains(&OBSTACLE));
    assert!(cells(&reply).all(|(_, cost)| cost < 100));
}

#[tokio::test]
async fn the_robots_own_bonnet_is_ignored() {
    let (_server, client, _) = taught().await;
    let bonnet = Thing::block(Material::Stone, 0.1, 0.0, [1.2, 3.0, 1.1]);
    let shot = world().with(bonnet).shoot(&Rig::new(320, 240));
    let mask = shot.materials.map(|material| if material == Material::Stone { 255 } else { 0 });
    for frame in [depth_frame(&shot), stereo_frame(&shot)] {
        let reply = ask(&client, Frame { ignore: Some(mono8(&mask)), ..frame }, Learning::Never).await;
        assert!((reply.plane.unwrap().camera_height_m - 1.5).abs() < 0.1, "{:?}", reply.plane);
        let answers =
            [&reply.near_labels, &reply.ground, &reply.obstacle].map(|image| &image.as_ref().unwrap().data);
        assert_eq!(
            share(&shot, Material::Stone, 0.0..9.0, |at| answers.iter().all(|data| data[at] == 0)),
            1.0
        );
        assert!(cells(&reply).all(|([x, _], cost)| x > 4.0 || cost == -1));
    }
}
