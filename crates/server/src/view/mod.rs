//! The live view and `/metrics`, on the gRPC port and under the same tokens.

mod memories;
mod pictures;

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderName, HeaderValue, header};
use axum::response::Response;
use axum::routing::get;
use axum::{Extension, Json, Router, middleware};
use serde_json::{Value, json};

use crate::call::Call;
use crate::error::Refusal;
use crate::gate;
use crate::node::Node;

/// The page may load only from this node, and no other site may frame it or embed its data.
const GUARDS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'self'; img-src blob: data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

type Shared = State<Arc<Node>>;

pub fn routes(node: Arc<Node>) -> Router {
    let file = |kind: &'static str, text: &'static str| {
        get(move || async move { ([(header::CONTENT_TYPE, kind)], text) })
    };
    let script = |text| file("text/javascript; charset=utf-8", text);
    Router::new()
        .route("/api/robots", get(robots))
        .route("/api/memories", get(memories))
        .route("/api/picture", get(pictures::serve))
        .route("/metrics", get(metrics))
        .route_layer(middleware::from_fn_with_state(node.clone(), gate::http))
        // The page itself holds no data, and is what asks for the token.
        .route("/", file("text/html; charset=utf-8", include_str!("page/index.html")))
        .route("/view.css", file("text/css; charset=utf-8", include_str!("page/view.css")))
        .route("/view.js", script(include_str!("page/view.js")))
        .route("/session.js", script(include_str!("page/session.js")))
        .route("/dom.js", script(include_str!("page/dom.js")))
        .route("/robots.js", script(include_str!("page/robots.js")))
        .route("/from-above.js", script(include_str!("page/from-above.js")))
        .route("/memories.js", script(include_str!("page/memories.js")))
        .route_layer(middleware::map_response(guard))
        .with_state(node)
}

async fn guard(mut response: Response) -> Response {
    let headers =
        GUARDS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

async fn robots(State(node): Shared, Extension(call): Extension<Call>) -> Result<Json<Value>, Refusal> {
    node.off_thread(&call, |node, call| {
        let (robots, robot_count) = node.live.watch(|memory| call.caller.may_read(memory));
        let token = call.caller.holder().map(|(name, reads)| json!({"name": name, "reads": reads}));
        Ok(Json(json!({
            "node": node.info(call),
            "fleet": node.fleet_status(),
            "token": token,
            "robots": robots,
            "robot_count": robot_count,
        })))
    })
    .await
}

async fn memories(
    State(node): Shared,
    Extension(call): Extension<Call>,
) -> Result<Json<Vec<Value>>, Refusal> {
    node.off_thread(&call, memories::describe).await.map(Json)
}

async fn metrics(State(node): Shared, Extension(call): Extension<Call>) -> Result<String, Refusal> {
    node.off_thread(&call, |node, call| {
        let health = node.store.health();
        let problems = node.problems(call, &health).len();
        let text = node.metrics.render(&node.memories(call), &node.fleet_status(), &health, problems);
        text.map_err(|error| Refusal::Internal(error.to_string()))
    })
    .await
}
