//! What real cameras do, from a simulated world through the server to a cost grid.

mod faults;
mod formats;
mod grid;

use farfield_client::Client;
use farfield_proto::frame::{Appearance, NearField};
use farfield_proto::*;
use farfield_raster::Raster;
use farfield_sim::{Material, Rig, Shot, Thing, World};
use farfield_tests::scenes::rgb8;
use farfield_tests::shots::{camera, depth_frame, frame, range, stereo_frame};

/// A bale close by, and another in the far field.
fn world() -> World {
    World::meadow(1).with(Thing::bale(6.0, 1.5)).with(Thing::bale(20.0, -2.0))
}

fn shot() -> Shot {
    world().shoot(&Rig::new(320, 240))
}

/// By the default method, with near labels, and the default cost grid if the frame has range.
async fn ask(client: &Client, frame: Frame, learning: Learning) -> ClassifyResponse {
    let has_range = !matches!(frame.near_field, Some(NearField::Labels(_)));
    let request = ClassifyRequest {
        frame: Some(frame),
        learning: learning.into(),
        return_near_labels: true,
        cost_grid: has_range.then(CostGridSpec::default),
        ..Default::default()
    };
    client.classify(request).await.unwrap()
}

fn labels(reply: &ClassifyResponse) -> &[u8] {
    &reply.near_labels.as_ref().unwrap().data
}

/// The share of a material's pixels, within these depths, whose index passes `test`.
fn share(
    shot: &Shot,
    material: Material,
    depths_m: std::ops::Range<f32>,
    test: impl Fn(usize) -> bool,
) -> f32 {
    let is_it = |&at: &usize| {
        shot.materials.pixels()[at] == material && depths_m.contains(&shot.depth_m.pixels()[at])
    };
    let pixels: Vec<usize> = (0..shot.materials.pixels().len()).filter(is_it).collect();
    pixels.iter().filter(|&&at| test(at)).count() as f32 / pixels.len() as f32
}

/// Each cell's middle, and its cost.
fn cells(reply: &ClassifyResponse) -> impl Iterator<Item = ([f32; 2], i8)> {
    let grid = reply.cost_grid.as_ref().unwrap();
    let middle = |at: u32, origin_m: f32| origin_m + (at as f32 + 0.5) * grid.resolution_m;
    (0..).zip(&grid.data).map(move |(at, &cost)| {
        ([middle(at % grid.width, grid.origin_x_m), middle(at / grid.width, grid.origin_y_m)], cost as i8)
    })
}

fn is_free(cost: i8) -> bool {
    (0..50).contains(&cost)
}
