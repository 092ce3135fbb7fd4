//! Reading the model calls that a harness has kept.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use super::Shared;
use super::answers::json_response;
use super::auth::Principal;
use crate::memory_budget::{MEMORY, Purpose};
use crate::store::{MAX_KEPT_TEXT_BYTES, ModelCall};
use crate::uhp::ApiError;

#[derive(Serialize, ToSchema)]
pub struct ModelCallList {
    model_calls: Vec<ModelCallSummary>,
}

#[derive(Serialize, ToSchema)]
struct ModelCallSummary {
    id: String,
    model: String,
    /// The provider's HTTP status. It is null while the call is open, and if the provider never answered.
    #[schema(required)]
    status: Option<i64>,
    created_at: i64,
    /// It is null while the call is open.
    #[schema(required)]
    duration_ms: Option<i64>,
    expires_at: i64,
}

/// One request to a model and its answer, without known secrets. Each is cut to 1 MiB.
#[derive(Serialize, ToSchema)]
#[schema(as = ModelCall)]
pub struct ModelCallView {
    #[serde(flatten)]
    summary: ModelCallSummary,
    /// The body, in the provider's own format.
    request: String,
    /// The body. A stream has one event on each line, with the deltas of each text joined.
    answer: String,
}

impl From<ModelCall> for ModelCallSummary {
    fn from(ModelCall { id, model, status, created_at, ended_at, expires_at }: ModelCall) -> Self {
        let duration_ms = ended_at.map(|ended_at| ended_at - created_at);
        Self { id, model, status, created_at: created_at / 1000, duration_ms, expires_at: expires_at / 1000 }
    }
}

/// List a task's model calls
///
/// There are some only if its harness has `keepModelCalls`.
#[utoipa::path(
    get,
    path = "/v1/responses/{id}/model_calls",
    operation_id = "listModelCalls",
    params(("id" = String, Path, description = "A response's id.")),
    responses((status = 200, description = "Oldest first. Only a task's first 1,000 are kept.", body = ModelCallList)),
)]
pub async fn list(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<ModelCallList>, ApiError> {
    principal.stored_turn(&server.ledger, &id).await?;
    let calls = server.ledger.model_calls(&id).await?;
    Ok(Json(ModelCallList { model_calls: calls.into_iter().map(Into::into).collect() }))
}

/// Read a model call's request and answer
#[utoipa::path(
    get,
    path = "/v1/responses/{id}/model_calls/{call_id}",
    operation_id = "getModelCall",
    params(
        ("id" = String, Path, description = "A response's id."),
        ("call_id" = String, Path, description = "A model call's id."),
    ),
    responses((status = 200, description = "The call.", body = ModelCallView)),
)]
pub async fn read(
    State(server): Shared,
    principal: Principal,
    Path((id, call_id)): Path<(String, String)>,
) -> Result<Response, ApiError> {
    principal.stored_turn(&server.ledger, &id).await?;
    // For both texts, and their JSON.
    let memory =
        MEMORY.share(&principal.tenant.namespace, Purpose::Answer).reserve_soon(5 * MAX_KEPT_TEXT_BYTES).await?;
    let found = server.ledger.model_call(&id, &call_id).await?;
    let missing = || {
        ApiError::new(
            StatusCode::NOT_FOUND,
            "uhpop_model_call_not_found",
            "The task has no such call, or it has expired.",
        )
    };
    let (call, request, answer) = found.ok_or_else(missing)?;
    let view = ModelCallView { summary: call.into(), request, answer };
    Ok(json_response(Arc::new(memory).attach(serde_json::to_vec(&view).expect("a view has only string keys"))))
}
