//! A model call of the CLI's, on its way to the broker and back.

use std::sync::Arc;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::upstream::{Answer, Upstream};
use super::{gate, keep_alive};
use crate::link::{ASK_TOOL, Budget, Model, Outcome, Verdict, ask_tool};
use crate::provider::{self, Api, Call, Request, Said, Stub};
use crate::runner::Session;
use crate::runner::turn::Turn;
use crate::runner::uplink::Uplink;

pub async fn pass(
    State(session): State<Arc<Session>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let running = session.running.lock().clone();
    if method == Method::GET && uri.path() == "/v1/models" {
        let model = json!({"id": *session.model.lock(), "object": "model", "created": 1, "owned_by": "uhp"});
        return Json(json!({"object": "list", "data": [model]})).into_response();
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
    request.set_model(&model.name);
    request.fit_to(model.capabilities);

    // A request without tools is one of the CLI's chores, such as a summary.
    let offered = call.generates.then(|| offer_tools(turn, &mut request)).flatten();
    if let Some(offered) = &offered {
        turn.begin_work();
        if let Some(said) = gate::in_place_of_model(turn, offered) {
            return stub_response(&call, &request, &model.name, said);
        }
        if !apply_terms(turn, &mut request) {
            turn.stop(Outcome::Incomplete(Budget::MaxOutputTokens));
            turn.journal.ended().await;
            return no_turn();
        }
    }
    let api = call.api;
    let is_streamed = is_streamed(&call, &request);
    let response = forward(session, uplink, call, headers, (model.name, request), offered);
    if is_streamed {
        keep_alive::with_early_headers(response, api, keep_alive::HEADER_TIMEOUT).await
    } else {
        response.await
    }
}

async fn forward(
    session: Arc<Session>,
    uplink: Uplink,
    call: Call,
    headers: HeaderMap,
    (model, request): (String, Request),
    offered: Option<Vec<String>>,
) -> Response {
    let turn = &uplink.turn;
    let is_work = offered.is_some();
    let is_streamed = request.is_streamed();
    let upstream = Upstream { uplink: &uplink, path: call.path_for(&model), headers, is_work };
    let answer = if call.generates {
        upstream.send_with_repairs(&session, &model, request).await
    } else {
        upstream.send(request.to_bytes().into()).await
    };
    let Some(answer) = answer else { return no_turn() };
    if is_work {
        turn.note_answer(answer.is_ok());
    }
    respond(turn, &call, is_streamed, offered, answer)
}

fn respond(turn: &Arc<Turn>, call: &Call, is_streamed: bool, offered: Option<Vec<String>>, answer: Answer) -> Response {
    let answer = match answer {
        Ok(answer) => answer,
        Err(error) if is_streamed && call.api == Api::OpenaiResponses => return error.into_responses_stream(),
        Err(error) => return error.into_response(),
    };
    let status = answer.status();
    let headers = provider::forwarded_response_headers(answer.headers());
    let gated = |answer| gate::gated(turn.clone(), call.api, offered, answer);
    let body = match (call.generates, crate::net::is_event_stream(&answer)) {
        (false, _) => Body::from_stream(answer.bytes_stream()),
        (true, false) => Body::from_stream(gated(answer)),
        // After the gate, since events that it holds back leave the CLI in silence too.
        (true, true) => Body::from_stream(keep_alive::with_pings(gated(answer), call.api, keep_alive::PERIOD)),
    };
    (status, headers, body).into_response()
}

/// The turn's model, unless the built-in engine asks for another that its harness allows.
fn model_for(turn: &Turn, call: &Call, body: &[u8]) -> Model {
    let own = turn.order.prompt.setup.engine.as_ref().and_then(|engine| {
        let named = call.model(body)?;
        engine.models.iter().find(|model| model.name == named && model.api == call.api)
    });
    own.cloned().unwrap_or_else(|| turn.order.options.to_model())
}

/// Applies the tool policy. Returns the names of the tools that stay, or `None` if the request has none.
fn offer_tools(turn: &Turn, request: &mut Request) -> Option<Vec<String>> {
    let policy = &turn.order.prompt.policy;
    let is_kept = |name: &str| policy.judge(name) != Verdict::Block;
    let mut extra = policy.functions.clone();
    extra.extend(is_kept(ASK_TOOL).then(ask_tool));
    let offered = request.edit_tools(&is_kept, &turn.order.options.hosted, &extra);
    if offered.is_none() && policy.is_in_text {
        request.offer_only(&policy.functions);
        return Some(Vec::new());
    }
    offered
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

fn is_streamed(call: &Call, request: &Request) -> bool {
    request.is_streamed() || call.endpoint.contains(":streamGenerateContent")
}

fn stub_response(call: &Call, request: &Request, model: &str, said: Said) -> Response {
    let stub = Stub::new(call.api, model, said);
    if is_streamed(call, request) {
        ([(header::CONTENT_TYPE, "text/event-stream")], stub.head() + &stub.tail()).into_response()
    } else {
        Json(stub.whole()).into_response()
    }
}

pub(super) fn no_turn() -> Response {
    provider::error_response(StatusCode::BAD_REQUEST, "No task is running in this session.")
}
