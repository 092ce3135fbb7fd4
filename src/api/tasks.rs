//! Running tasks and reading them back.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::answers::{json_response, stored_response};
use super::auth::Caller;
use super::deleted::{Deleted, Kind};
use super::literal::literal;
use super::openapi::headers::{IdempotencyKey, LastEventId, RetryCount};
use super::{Server, Shared, body, repeats, streaming};
use crate::admission::Source;
use crate::cluster::Tenant;
use crate::memory_budget::{MEMORY, Purpose, Reservation};
use crate::store::{Lookup, Receipt};
use crate::telemetry::trace;
use crate::uhp::schema::{HandoffRequest, ServerSentEvent, StoredItem};
use crate::uhp::{self, ApiError, TaskRequest, id};

/// Run a task
///
/// Waits for the end, unless stream or background is set. Only a repeat may send Last-Event-ID.
#[utoipa::path(
    post,
    path = "/v1/responses",
    operation_id = "createResponse",
    params(IdempotencyKey, LastEventId, RetryCount),
    request_body = TaskRequest,
    responses((
        status = 200,
        description = "The response, or its events if stream is true.",
        content((uhp::Response = "application/json"), (ServerSentEvent = "text/event-stream")),
    )),
)]
pub async fn create(
    State(server): Shared,
    Caller(tenant): Caller,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let (body, memory) = body::read_large(body, server.config.api.max_body_bytes, &tenant).await?;
    let (request, receipt) =
        body::process(body, |body| (TaskRequest::parse(body), repeats::receipt(&headers, "", body)));
    run(server, tenant, headers, (request?, memory), receipt).await
}

/// Carry on in a new session on any harness
///
/// The new session starts with the files as they were after this response, and a summary.
#[utoipa::path(
    post,
    path = "/v1/responses/{id}/handoff",
    operation_id = "handOffResponse",
    params(("id" = String, Path, description = "A response's id."), IdempotencyKey, LastEventId, RetryCount),
    request_body = HandoffRequest,
    responses((
        status = 200,
        description = "The response, or its events if stream is true.",
        content((uhp::Response = "application/json"), (ServerSentEvent = "text/event-stream")),
    )),
)]
pub async fn hand_off(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let (body, memory) = body::read_large(body, server.config.api.max_body_bytes, &tenant).await?;
    let (request, receipt) =
        body::process(body, |body| (TaskRequest::parse_handoff(body, &id), repeats::receipt(&headers, &id, body)));
    run(server, tenant, headers, (request?, memory), receipt).await
}

async fn run(
    server: Arc<Server>,
    tenant: Arc<Tenant>,
    headers: HeaderMap,
    (mut request, memory): (TaskRequest, Reservation),
    receipt: Receipt,
) -> Result<Response, ApiError> {
    request.traceparent = headers.get(trace::HEADER).and_then(|value| value.to_str().ok()).map(str::to_owned);
    let stream = request.stream;
    let background = request.background;
    let seen = streaming::last_event_id(&headers)?;
    let first = || repeats::first(&server, &tenant.namespace, &headers, &receipt);
    let admitting = server.callers.enter(&headers, &receipt).await;
    let (wait, is_repeat) = match first().await? {
        Some(first) => {
            drop((admitting, request, memory));
            (first, true)
        }
        None if seen.is_some() => {
            return Err(ApiError::invalid_field(
                "Last-Event-ID",
                "would run the task again here; send it to GET /v1/responses/{id}",
            ));
        }
        None => {
            let wait = server.callers.wait_for(id::new_response());
            let source = Source::Api { response_id: wait.id.clone(), receipt: receipt.clone() };
            let admission = server.admission.clone();
            let tenant = tenant.clone();
            let admitted = async move {
                let _held = (admitting, memory);
                admission.admit(&tenant, request, source).await
            };
            match super::run_detached(admitted).await? {
                Ok(_) => (wait, false),
                // The cause may be a twin of this request that was admitted meanwhile.
                Err(denial) => (first().await?.ok_or(denial)?, true),
            }
        }
    };

    let id = wait.id.clone();
    if is_repeat {
        let turn = server.ledger.turn(&tenant.namespace, &id).await?.filter(|turn| !turn.deleted);
        turn.ok_or_else(|| ApiError::not_found("response", &id))?;
    }
    let response = if stream {
        streaming::stream(&server, &tenant, id, after(seen))
    } else {
        if !background {
            server.hub.ended(&id).await;
        }
        // From here on the task exists, and a retry would run it twice.
        ([("x-should-retry", "false")], stored_response(&server, &tenant, &id).await).into_response()
    };
    wait.answered(&server);
    Ok(response)
}

/// The number of the first event that a client lacks.
fn after(seen: Option<i64>) -> u64 {
    seen.and_then(|number| u64::try_from(number).ok()).map_or(0, |number| number + 1)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReadOptions {
    /// Whether to answer with events.
    #[serde(default)]
    #[param(default = false)]
    stream: bool,
    /// The number of the last event seen. `Last-Event-ID` wins over it.
    starting_after: Option<i64>,
}

/// Read a response, or follow its events
#[utoipa::path(
    get,
    path = "/v1/responses/{id}",
    operation_id = "getResponse",
    params(("id" = String, Path, description = "A response's id."), ReadOptions, LastEventId),
    responses((
        status = 200,
        description = "Events if stream or Last-Event-ID is given, and otherwise the response as it is now.",
        content((uhp::Response = "application/json"), (ServerSentEvent = "text/event-stream")),
    )),
)]
pub async fn read(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
    Query(options): Query<ReadOptions>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let last_event_id = streaming::last_event_id(&headers)?;
    if !options.stream && last_event_id.is_none() {
        return match server.ledger.look_up_response(&tenant.namespace, &id).await? {
            Lookup::Short(json) => Ok(json_response(json)),
            Lookup::Unread => stored_response(&server, &tenant, &id).await,
            Lookup::Missing => Err(ApiError::not_found("response", &id)),
        };
    }
    require_readable(&server, &tenant, &id).await?;
    // An EventSource repeats its first URL when it reconnects, so the header is the newer of the two.
    Ok(streaming::stream(&server, &tenant, id, after(last_event_id.or(options.starting_after))))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most items to return. The default is all.
    #[param(value_type = Option<usize>, minimum = 1)]
    limit: Option<std::num::NonZeroUsize>,
    /// The id of the last item seen.
    after: Option<String>,
    /// The order of the items. The default is `asc`.
    #[param(inline)]
    order: Option<Order>,
}

#[derive(Deserialize, PartialEq, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Order {
    Asc,
    Desc,
}

literal!(ListObject = "list");

#[derive(Serialize, ToSchema)]
pub struct InputItemList {
    #[schema(inline)]
    object: ListObject,
    #[schema(value_type = Vec<StoredItem>)]
    data: Vec<Value>,
    #[schema(required)]
    first_id: Option<String>,
    #[schema(required)]
    last_id: Option<String>,
    has_more: bool,
}

/// List a task's input
#[utoipa::path(
    get,
    path = "/v1/responses/{id}/input_items",
    operation_id = "listInputItems",
    params(("id" = String, Path, description = "A response's id."), Paging),
    responses((status = 200, description = "A page of items. Files appear without their bytes.", body = InputItemList)),
)]
pub async fn input_items(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Response, ApiError> {
    require_readable(&server, &tenant, &id).await?;
    let input_bytes = server.ledger.sizes(&id).await?.input;
    let memory = MEMORY.share(&tenant.namespace, Purpose::Answer).reserve_soon(2 * input_bytes).await?;
    let mut items = server.ledger.input_items(&id).await?.ok_or_else(|| ApiError::not_found("response", &id))?;
    for (index, item) in items.iter_mut().enumerate() {
        item["id"] = id::item("in", &id, index).into();
    }
    if paging.order == Some(Order::Desc) {
        items.reverse();
    }
    if let Some(after) = &paging.after {
        let seen = items.iter().position(|item| item["id"] == **after);
        items.drain(..=seen.ok_or_else(|| ApiError::invalid_field("after", "must be the id of one of the items"))?);
    }
    let limit = paging.limit.map_or(usize::MAX, usize::from);
    let has_more = items.len() > limit;
    items.truncate(limit);
    let id_of = |item: &Value| item["id"].as_str().map(str::to_owned);
    let first_id = items.first().and_then(id_of);
    let last_id = items.last().and_then(id_of);
    let list = InputItemList { object: ListObject, data: items, first_id, last_id, has_more };
    Ok(json_response(Arc::new(memory).attach(serde_json::to_vec(&list).expect("a view has only string keys"))))
}

/// Cancel a task
///
/// A task that is not stored can be cancelled all the same.
#[utoipa::path(
    post,
    path = "/v1/responses/{id}/cancel",
    operation_id = "cancelResponse",
    params(("id" = String, Path, description = "A response's id.")),
    responses((status = 200, description = "The response. One that had ended is unchanged.", body = uhp::Response)),
)]
pub async fn cancel(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Response, ApiError> {
    let turn = server.ledger.turn(&tenant.namespace, &id).await?.filter(|turn| !turn.deleted);
    server.hub.cancel(turn.ok_or_else(|| ApiError::not_found("response", &id))?).await;
    stored_response(&server, &tenant, &id).await
}

/// Delete a response
#[utoipa::path(
    delete,
    path = "/v1/responses/{id}",
    operation_id = "deleteResponse",
    params(("id" = String, Path, description = "A response's id.")),
    responses((status = 200, description = "It is gone.", body = Deleted)),
)]
pub async fn delete(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Deleted>, ApiError> {
    let turn = server.ledger.turn(&tenant.namespace, &id).await?.filter(|turn| turn.stored && !turn.deleted);
    server.ledger.delete_response(&turn.ok_or_else(|| ApiError::not_found("response", &id))?).await?;
    Ok(Deleted::new(Kind::Response, id))
}

async fn require_readable(server: &Server, tenant: &Tenant, id: &str) -> Result<(), ApiError> {
    let is_readable = server.ledger.is_readable(&tenant.namespace, id).await?;
    if is_readable { Ok(()) } else { Err(ApiError::not_found("response", id)) }
}
