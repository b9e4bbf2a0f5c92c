//! What every request passes before its body is read.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Version, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tonic::transport::server::{TcpConnectInfo, TlsConnectInfo};

use crate::admission::MeteredBody;
use crate::call::Call;
use crate::error::Refusal;
use crate::node::Node;
use crate::reply_body::ReplyBody;
use crate::socket::LinkNumber;

pub async fn grpc(State(node): State<Arc<Node>>, request: Request, next: Next) -> Response {
    // A web page can post any bytes to any address, but not with this content type.
    let content_type = request.headers().get(header::CONTENT_TYPE).map(|value| value.as_bytes());
    // The socket takes HTTP/1.1 too, over which Python can send a frame without copying it.
    let is_on_socket = request.extensions().get::<LinkNumber>().is_some();
    if !(request.version() == Version::HTTP_2 || is_on_socket)
        || !content_type.is_some_and(|kind| kind.starts_with(b"application/grpc"))
    {
        return (axum::http::StatusCode::NOT_FOUND, "Not a gRPC call. The live view is at /\n")
            .into_response();
    }
    if request.uri().path().starts_with("/grpc.health.v1.Health/") {
        return next.run(request).await;
    }
    let (request, Call { caller, ticket, .. }) = match admit(&node, request) {
        Ok(admitted) => admitted,
        Err(refusal) => return node.refuse(refusal).into_http(),
    };
    let mut revoked = Box::pin(async move { node.refuse(caller.revoked().await) });
    tokio::select! {
        biased;
        status = &mut revoked => status.into_http(),
        response = next.run(request) => response.map(|body| Body::new(ReplyBody::new(body, ticket, revoked))),
    }
}

/// Counts the messages that tonic reads. A health check has no [`Call`], and a small limit instead.
pub async fn meter(
    State(node): State<Arc<Node>>,
    call: Option<Extension<Call>>,
    request: Request,
) -> Request {
    let Some(Extension(Call { ticket, .. })) = call else { return request };
    request.map(|body| Body::new(MeteredBody::new(body, ticket, move |refusal| node.refuse(refusal))))
}

pub async fn http(State(node): State<Arc<Node>>, request: Request, next: Next) -> Response {
    let authority = request.uri().authority().cloned();
    match require_own_site(&node, authority, request.headers()).and_then(|()| admit(&node, request)) {
        Ok((request, _)) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    }
}

fn admit(node: &Node, mut request: Request) -> Result<(Request, Call), Refusal> {
    let caller = node.access.authenticate(request.headers())?;
    let extensions = request.extensions();
    let connection = (extensions.get::<TcpConnectInfo>())
        .or_else(|| extensions.get::<TlsConnectInfo<TcpConnectInfo>>().map(TlsConnectInfo::get_ref));
    let source: Arc<str> = match (caller.authenticated_robot(), extensions.get()) {
        (Some(robot), _) => robot.as_str().into(),
        (None, Some(LinkNumber(number))) => format!("\0socket link {number}").into(),
        (None, None) => format!("{:?}", connection.and_then(TcpConnectInfo::remote_addr)).into(),
    };
    let call = Call { ticket: node.limiter.admit(&source)?, caller, source };
    request.extensions_mut().insert(call.clone());
    Ok((request, call))
}

/// Keeps other web sites out of an open node, including one whose name has been pointed at loopback.
fn require_own_site(node: &Node, authority: Option<Authority>, headers: &HeaderMap) -> Result<(), Refusal> {
    let site = headers.get("sec-fetch-site");
    let foreign_page = site.is_some_and(|site| site != "same-origin" && site != "none");
    let authority = authority.or_else(|| headers.get(header::HOST)?.as_bytes().try_into().ok());
    let host = authority.as_ref().map_or("", |authority| authority.host().trim_matches(['[', ']']));
    let loopback =
        host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    if foreign_page || (node.access.is_open() && !loopback) { Err(Refusal::ForeignSite) } else { Ok(()) }
}
