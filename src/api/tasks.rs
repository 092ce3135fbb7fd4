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

use super::answers::{NO_RETRY, json_response, stored_response};
use super::auth::Principal;
use super::deleted::{Deleted, Kind};
use super::literal::literal;
use super::openapi::headers::{IdempotencyKey, LastEventId, RetryCount};
use super::submit::{NewTask, submit};
use super::{Server, Shared, body, repeats, streaming};
use crate::memory_budget::{MEMORY, Purpose};
use crate::store::Lookup;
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
    principal: Principal,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let (body, memory) = body::read_large(body, server.config.api.max_body_bytes, &principal.tenant).await?;
    let (request, receipt) =
        body::process(body, |body| (TaskRequest::parse(body), repeats::receipt(&principal, &headers, "", body)));
    run(server, principal, headers, NewTask::new(request?, memory, receipt)).await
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
    principal: Principal,
    Path(id): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let (body, memory) = body::read_large(body, server.config.api.max_body_bytes, &principal.tenant).await?;
    let (request, receipt) = body::process(body, |body| {
        (TaskRequest::parse_handoff(body, &id), repeats::receipt(&principal, &headers, &id, body))
    });
    run(server, principal, headers, NewTask::new(request?, memory, receipt)).await
}

async fn run(
    server: Arc<Server>,
    principal: Principal,
    headers: HeaderMap,
    task: NewTask,
) -> Result<Response, ApiError> {
    let TaskRequest { stream, background, .. } = task.request;
    let wait = submit(&server, &principal, &headers, task).await?;
    let response = if stream {
        streaming::stream(&server, &principal.tenant, wait.id.clone(), streaming::first_unseen(&headers, None)?)
    } else {
        if !background {
            server.hub.ended(&wait.id).await;
        }
        (NO_RETRY, stored_response(&server, &principal.tenant, &wait.id).await).into_response()
    };
    wait.answered(&server);
    Ok(response)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReadOptions {
    /// Whether to answer with events.
    #[serde(default)]
    #[param(default = false)]
    stream: bool,
    /// The number of the last event seen. `Last-Event-ID` wins over it.
    pub starting_after: Option<i64>,
}

impl ReadOptions {
    pub fn wants_events(&self, headers: &HeaderMap) -> Result<bool, ApiError> {
        Ok(streaming::last_event_id(headers)?.is_some() || self.stream)
    }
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
    principal: Principal,
    Path(id): Path<String>,
    Query(options): Query<ReadOptions>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let tenant = &principal.tenant;
    if !options.wants_events(&headers)? {
        principal.check_scope(&server.ledger, &id).await?;
        return match server.ledger.look_up_response(&tenant.namespace, &id).await? {
            Lookup::Short(json) => Ok(json_response(json)),
            Lookup::Unread => stored_response(&server, tenant, &id).await,
            Lookup::Missing => Err(ApiError::not_found("response", &id)),
        };
    }
    require_readable(&server, &principal, &id).await?;
    Ok(streaming::stream(&server, tenant, id, streaming::first_unseen(&headers, options.starting_after)?))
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
    principal: Principal,
    Path(id): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Response, ApiError> {
    require_readable(&server, &principal, &id).await?;
    let input_bytes = server.ledger.sizes(&id).await?.input;
    let memory = MEMORY.share(&principal.tenant.namespace, Purpose::Answer).reserve_soon(2 * input_bytes).await?;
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
pub async fn cancel(State(server): Shared, principal: Principal, Path(id): Path<String>) -> Result<Response, ApiError> {
    server.hub.cancel(principal.turn(&server.ledger, &id).await?).await;
    stored_response(&server, &principal.tenant, &id).await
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
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<Deleted>, ApiError> {
    server.ledger.delete_response(&principal.stored_turn(&server.ledger, &id).await?).await?;
    Ok(Deleted::new(Kind::Response, id))
}

async fn require_readable(server: &Server, principal: &Principal, id: &str) -> Result<(), ApiError> {
    principal.check_scope(&server.ledger, id).await?;
    let is_readable = server.ledger.is_readable(&principal.tenant.namespace, id).await?;
    if is_readable { Ok(()) } else { Err(ApiError::not_found("response", id)) }
}
