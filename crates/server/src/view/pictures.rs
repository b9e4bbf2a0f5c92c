//! Draws a robot's pictures, when a page asks for them.

use axum::Extension;
use axum::extract::{Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use farfield_files::codec;
use farfield_store::MemoryName;
use serde_json::json;

use super::Shared;
use crate::access::Right;
use crate::call::Call;
use crate::error::Refusal;
use crate::live::{FromAbove, Kind};
use crate::node::Node;

/// It travels with a picture from above, so that the page draws the robot where it was in that picture.
const PLACEMENT: &str = "farfield-placement";

#[derive(serde::Deserialize)]
pub struct Asked {
    memory: String,
    robot: String,
    #[serde(default)]
    camera: String,
    kind: Kind,
}

pub async fn serve(
    State(node): Shared,
    Extension(call): Extension<Call>,
    Query(asked): Query<Asked>,
) -> Result<Response, Refusal> {
    let memory = call.memory(&asked.memory, Right::Read)?;
    // All viewers share one robot's worth of the processor.
    let turn = node.scheduler.wait("\0viewers".into()).await?;
    node.off_thread(&call, move |node, _| {
        let _turn = turn;
        draw(node, memory, asked).ok_or_else(|| Refusal::invalid("robot", "has no such picture just now"))
    })
    .await
}

fn draw(node: &Node, memory: MemoryName, Asked { robot, camera, kind, .. }: Asked) -> Option<Response> {
    if kind == Kind::Map {
        let map = FromAbove::map(&node.robots.find(&memory, robot.as_str().into())?.lock().map)?;
        return Some(from_above(&map, &node.live.track_m(memory, robot)));
    }
    let shot = node.live.shot(memory, robot, &camera)?;
    let picture = match kind {
        Kind::Grid | Kind::Map => return Some(from_above(shot.grid.as_ref()?, &[])),
        Kind::Overlay => shot.overlay(),
        Kind::Labels => shot.labels()?,
    };
    Some(([(header::CONTENT_TYPE, "image/jpeg")], codec::encode_jpeg(&picture, 85).ok()?).into_response())
}

fn from_above(ground: &FromAbove, track_m: &[[f64; 2]]) -> Response {
    let (picture, placement) = ground.draw(track_m);
    let headers = [("content-type", "image/png".into()), (PLACEMENT, json!(placement).to_string())];
    (headers, codec::encode_colour_png(&picture)).into_response()
}
