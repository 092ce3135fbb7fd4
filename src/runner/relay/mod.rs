//! The loopback server that the CLI takes for its model provider.
//!
//! Every CLI's model calls pass through it, so what it does holds for all of them: it sets the
//! turn's model, instructions and limits, retries a failing provider, and applies the tool policy.

mod engine;
mod gate;
mod git;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Session;
use super::turn::Turn;
use super::uplink::Uplink;
use crate::link::{ASK_TOOL, Budget, Cause, Frame, Outcome, TURN_HEADER, Verdict, ask_tool};
use crate::provider::{self, Call, Ghost, Request, Said, Tokens};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(16);

pub fn router(session: Arc<Session>) -> Router {
    Router::new()
        .route("/mcp/{name}", any(mcp))
        .route("/engine/{*rest}", any(engine::pass))
        .route("/git/{position}/{*rest}", any(git::pass))
        .fallback(relay)
        .layer(DefaultBodyLimit::max(provider::MAX_BODY_BYTES))
        .with_state(session)
}

/// A CLI keeps its MCP servers between turns, so this works between them too.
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
    let Some(uplink) = session.latest.lock().clone().filter(|_| is_plain) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let path = format!("/uhp/v1/mcp/{name}?{}", uri.query().unwrap_or_default());
    let request =
        || uplink.request(method.clone(), &path).headers(crate::link::mcp_headers(&headers)).body(body.clone());
    // A call that may have arrived is not repeated, since its tool may have run.
    let answer = uplink.send(request, |error| error.is_connect() && !uplink.turn.is_released()).await;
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

async fn relay(
    State(session): State<Arc<Session>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let running = session.running.lock().clone();
    if method == Method::GET && uri.path() == "/v1/models" {
        let model = session.model.lock().clone();
        return Json(
            json!({"object": "list", "data": [{"id": model, "object": "model", "created": 1, "owned_by": "uhp"}]}),
        )
        .into_response();
    }
    let Some(call) = Call::recognise(&method, &uri) else {
        return provider::error_response(StatusCode::NOT_FOUND, "Only model calls are relayed.");
    };
    let Some(uplink) = running.filter(|uplink| uplink.turn.stop_requested().is_none()) else { return no_turn() };
    let turn = &uplink.turn;
    let model = model_for(turn, &call, &body);
    let Some(mut request) = Request::parse(call.api, &session.secrets.hide_in_json(body)) else {
        return provider::error_response(StatusCode::BAD_REQUEST, "The request is not a JSON object.");
    };
    let prompt = &turn.order.prompt;
    request.set_model(model);
    let is_kept = |name: &str| prompt.policy.judge(name) != Verdict::Block;
    let extra = is_kept(ASK_TOOL).then(ask_tool);
    // A request without tools is one of the CLI's chores, such as a summary.
    let offered = || {
        request
            .edit_tools(&is_kept, &turn.order.terms.hosted, extra.as_ref())
            .or(prompt.policy.is_in_text.then(Vec::new))
    };
    let offered = call.generates.then(offered).flatten();

    if let Some(offered) = &offered {
        turn.begin_work();
        if let Some(said) = gate::in_place_of_model(turn, offered) {
            return ghostwritten(&call, &request, model, said);
        }
        if !apply_terms(turn, &mut request) {
            turn.stop(Outcome::Incomplete(Budget::MaxOutputTokens));
            turn.journal.ended().await;
            return no_turn();
        }
    }
    let path = call.path_for(model);
    let answer = match offered {
        Some(_) => send_with_reasoning(&uplink, &path, &headers, request).await,
        None => send(&uplink, &path, &headers, request.to_bytes().into(), false).await,
    };
    let Some(answer) = answer else { return no_turn() };
    let (status, headers) = (answer.status(), provider::forwarded_response_headers(answer.headers()));
    if offered.is_some() {
        turn.note_answer(status.is_success());
    }
    if !status.is_success() || !call.generates {
        return (status, headers, Body::from_stream(answer.bytes_stream())).into_response();
    }
    (status, headers, Body::from_stream(gate::gated(turn.clone(), call.api, offered, answer))).into_response()
}

/// The turn's model, unless the built-in engine asks for another that its harness allows.
fn model_for<'a>(turn: &'a Turn, call: &Call, body: &[u8]) -> &'a str {
    let own = turn.order.prompt.setup.engine.as_ref().and_then(|engine| {
        let named = call.model(body)?;
        engine.models.iter().find(|model| model.name == named && model.api == call.api)
    });
    own.map_or(&turn.order.terms.model, |model| &model.name)
}

/// False if the turn has no output tokens left.
fn apply_terms(turn: &Turn, request: &mut Request) -> bool {
    let instructions = turn.instructions();
    if !instructions.is_empty() {
        request.add_instructions(&instructions);
    }
    match turn.has_made_approved_call() {
        Some(true) => request.excuse_unreasoned_call(),
        Some(false) => {
            request.add_instructions("The call that the user approved has not run, as its tool is not available here.")
        }
        None => None,
    };
    turn.output_tokens_left().inspect(|left| request.limit_output(*left)) != Some(0)
}

/// Only its provider knows whether a model reasons, so a request that it refuses for that is sent
/// again without.
async fn send_with_reasoning(
    uplink: &Uplink,
    path: &str,
    headers: &HeaderMap,
    mut request: Request,
) -> Option<reqwest::Response> {
    let (turn, plain) = (&uplink.turn, Bytes::from(request.to_bytes()));
    let effort = turn.order.terms.effort;
    effort.inspect(|effort| request.set_effort(*effort));
    request.ask_for_portable_reasoning();
    let reasoned = Bytes::from(request.to_bytes());
    if reasoned == plain || turn.lacks_reasoning.load(Ordering::Relaxed) {
        return send(uplink, path, headers, plain, true).await;
    }
    let answer = send(uplink, path, headers, reasoned, true).await?;
    if answer.status() != StatusCode::BAD_REQUEST {
        return Some(answer);
    }
    let answer = send(uplink, path, headers, plain, true).await?;
    if answer.status().is_success() && !turn.lacks_reasoning.swap(true, Ordering::Relaxed) && effort.is_some() {
        let _ = turn.journal.append(&Frame::Ignored { field: "reasoning.effort".into() });
    }
    Some(answer)
}

/// CLIs retry for anything from no time to minutes, and some report the failure as an answer. So
/// the relay retries, and ends the turn itself. `None` means that the turn is over.
async fn send(
    uplink: &Uplink,
    path: &str,
    headers: &HeaderMap,
    body: Bytes,
    is_vital: bool,
) -> Option<reqwest::Response> {
    let turn = &uplink.turn;
    let request = || {
        uplink
            .request(Method::POST, path)
            .headers(provider::forwarded_request_headers(headers))
            .header(TURN_HEADER, &turn.id)
            .body(body.clone())
    };
    let (mut pause, mut deadline) = (FIRST_RETRY, None);
    while turn.stop_requested().is_none() {
        let answer = uplink.send(request, |_| turn.stop_requested().is_none()).await.ok()?;
        let status = answer.status();
        if !is_vital || !(status.is_server_error() || matches!(status.as_u16(), 408 | 429)) {
            return Some(answer);
        }
        let asked =
            answer.headers().get(header::RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse::<u32>().ok());
        let wait = asked.map_or(pause, |seconds| Duration::from_secs(seconds.into()).max(pause));
        let patience = Duration::from_secs(turn.order.terms.retry_seconds.into());
        if Instant::now() + wait > *deadline.get_or_insert_with(|| Instant::now() + patience) {
            turn.stop(Outcome::failed(
                Cause::HarnessError,
                format!("The model kept answering HTTP {}.", status.as_u16()),
            ));
            turn.journal.ended().await;
            break;
        }
        sleep(wait).await;
        pause = (pause * 2).min(LONGEST_RETRY);
    }
    None
}

fn ghostwritten(call: &Call, request: &Request, model: &str, said: Said) -> Response {
    let ghost = Ghost { api: call.api, model, said, tokens: Tokens::default(), position: 0, original: Value::Null };
    if request.is_streamed() || call.endpoint.contains(":streamGenerateContent") {
        ([(header::CONTENT_TYPE, "text/event-stream")], ghost.head() + &ghost.tail()).into_response()
    } else {
        Json(ghost.whole()).into_response()
    }
}

fn no_turn() -> Response {
    provider::error_response(StatusCode::BAD_REQUEST, "No task is running in this session.")
}
