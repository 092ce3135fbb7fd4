//! The loopback server that the CLI takes for its model provider.
//!
//! Every CLI's model calls pass through it, so what it does holds for all of them: it sets the
//! turn's model, instructions and limits, retries a failing provider, repairs a refused request, and
//! applies the tool policy.

mod engine;
mod gate;
mod git;
mod keep_alive;
mod model;
mod upstream;

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::any;

use self::model::no_turn;
use super::Session;
use super::uplink::Delivery;
use crate::link::Frame;
use crate::provider;

pub fn router(session: Arc<Session>) -> Router {
    Router::new()
        .route("/mcp/{name}", any(mcp))
        .route("/engine/{*rest}", any(engine::pass))
        .route("/git/{position}/{*rest}", any(git::pass))
        .fallback(model::pass)
        .layer(DefaultBodyLimit::max(provider::MAX_BODY_BYTES))
        .with_state(session)
}

/// A CLI keeps its MCP servers between turns, so this works between them too, and in a warm Pod.
async fn mcp(
    State(session): State<Arc<Session>>,
    Path(name): Path<String>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    // Or it could lead to another of the broker's routes, with the session's token.
    let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
    let path = format!("/uhp/v1/mcp/{name}?{}", uri.query().unwrap_or_default());
    let with_message =
        |request: reqwest::RequestBuilder| request.headers(crate::link::mcp_headers(&headers)).body(body.clone());
    let uplink = session.latest.lock().clone();
    let warm_access = session.warm_access.lock().clone();
    let answer = match (uplink, warm_access) {
        (Some(uplink), _) if is_plain => {
            // A call that may have arrived is not repeated, since its tool may have run.
            let is_wanted = |delivery| delivery == Delivery::Impossible && !uplink.turn.is_released();
            uplink.send(|| with_message(uplink.request(method.clone(), &path)), is_wanted).await
        }
        (None, Some((access, http))) if is_plain => {
            let request = http.request(method, format!("{}{path}", access.broker_url)).bearer_auth(access.token);
            with_message(request).send().await
        }
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    let status = answer.as_ref().map_or(StatusCode::BAD_GATEWAY, reqwest::Response::status);
    if (status.is_server_error() || matches!(status.as_u16(), 401 | 403))
        && session.doubted_servers.lock().insert(name.clone())
        && let Some(running) = session.running.lock().as_ref()
    {
        let why = format!("a call failed with HTTP {}", status.as_u16());
        let _ = running.turn.journal.append(&Frame::ServerDown { name, why });
    }
    match answer {
        Ok(answer) => (status, crate::link::mcp_headers(answer.headers()), Body::from_stream(answer.bytes_stream()))
            .into_response(),
        Err(_) => status.into_response(),
    }
}
