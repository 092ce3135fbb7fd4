//! The Responses API.

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use super::events::Translator;
use super::start::{Request, Started, start};
use super::view::{self, View};
use crate::api::answers::{Loaded, NO_RETRY};
use crate::api::auth::Principal;
use crate::api::openapi::ForeignEvent;
use crate::api::openapi::headers::{IdempotencyKey, LastEventId};
use crate::api::tasks::ReadOptions;
use crate::api::{Server, Shared, body, repeats, streaming};
use crate::cluster::Tenant;
use crate::uhp::{ApiError, Event, parse_object};

/// A response is held as text, parsed, and as text again.
pub const COPIES: usize = 8;

/// Run a task, as OpenAI's Responses API would
#[utoipa::path(
    post,
    path = "/openai/v1/responses",
    operation_id = "createResponseForOpenai",
    params(IdempotencyKey),
    request_body = Object,
    responses((
        status = 200,
        description = "OpenAI's response, or its events if stream is true.",
        content((Object = "application/json"), (ForeignEvent = "text/event-stream")),
    )),
)]
pub async fn create(
    State(server): Shared,
    principal: Principal,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let tenant = &principal.tenant;
    let (body, memory) = body::read_large(body, server.config.api.max_body_bytes, tenant).await?;
    let (fields, receipt) =
        body::process(body, |body| (parse_object(body), repeats::receipt(&principal, &headers, "openai", body)));
    let Started { wait, view, stream, background } =
        start(&server, &principal, &headers, Request { fields: fields?, memory, receipt }).await?;
    let response = if stream {
        events(&server, tenant, wait.id.clone(), view, streaming::first_unseen(&headers, None)?)
    } else {
        if !background {
            server.hub.ended(&wait.id).await;
        }
        (NO_RETRY, whole(&server, tenant, &wait.id, view).await).into_response()
    };
    wait.answered(&server);
    Ok(response)
}

/// Read a response in OpenAI's form, or follow its events
#[utoipa::path(
    get,
    path = "/openai/v1/responses/{id}",
    operation_id = "getResponseForOpenai",
    params(("id" = String, Path, description = "A response's id."), ReadOptions, LastEventId),
    responses((
        status = 200,
        description = "Events if stream or Last-Event-ID is given, and otherwise OpenAI's response.",
        content((Object = "application/json"), (ForeignEvent = "text/event-stream")),
    )),
)]
pub async fn read(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
    Query(options): Query<ReadOptions>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let view = View::of(&principal.stored_turn(&server.ledger, &id).await?);
    if options.wants_events(&headers)? {
        Ok(events(&server, &principal.tenant, id, view, streaming::first_unseen(&headers, options.starting_after)?))
    } else {
        whole(&server, &principal.tenant, &id, view).await
    }
}

/// Cancel a task, and answer in OpenAI's form
#[utoipa::path(
    post,
    path = "/openai/v1/responses/{id}/cancel",
    operation_id = "cancelResponseForOpenai",
    params(("id" = String, Path, description = "A response's id.")),
    responses((status = 200, description = "OpenAI's response. One that had ended is unchanged.", body = Object)),
)]
pub async fn cancel(State(server): Shared, principal: Principal, Path(id): Path<String>) -> Result<Response, ApiError> {
    let turn = principal.turn(&server.ledger, &id).await?;
    let view = View::of(&turn);
    server.hub.cancel(turn).await;
    whole(&server, &principal.tenant, &id, view).await
}

async fn whole(server: &Server, tenant: &Tenant, id: &str, view: View) -> Result<Response, ApiError> {
    let mut loaded = Loaded::read(server, tenant, id, COPIES).await?;
    loaded.json = view::write(&view.response(view::parse(&loaded.json)));
    Ok(loaded.send(server))
}

fn events(server: &Server, tenant: &Tenant, id: String, view: View, from: u64) -> Response {
    let mut translator = Translator::new(view);
    let encode = move |data: Value| {
        let sequence_number = data["sequence_number"].as_u64().filter(|number| *number >= from)?;
        Some(streaming::numbered(&Event {
            sequence_number,
            kind: data["type"].as_str()?.to_owned(),
            json: view::write(&data),
        }))
    };
    streaming::encoded_stream(server, tenant, id, 0, move |event| {
        translator.translate(event).into_iter().filter_map(encode).collect()
    })
}
