//! The reads that cover a memory and what is below it.

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{answer, memories, small_body};
use crate::api::Shared;
use crate::api::auth::Principal;
use crate::memories::{Graph, GraphRequest, Priming, Recall, RecallRequest};
use crate::uhp::ApiError;

/// Search a memory and its descendants
#[utoipa::path(
    post,
    path = "/v1/memories/{id}/recall",
    operation_id = "recallMemory",
    params(("id" = String, Path, description = "A memory's id.")),
    request_body = RecallRequest,
    responses((status = 200, description = "The best matches first.", body = Recall)),
)]
pub async fn recall(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
    body: Body,
) -> Result<Response, ApiError> {
    let request = small_body(body).await?;
    answer(&principal, memories(&server, &principal).recall(&id, &request)).await
}

/// Read records and their references as a graph
#[utoipa::path(
    post,
    path = "/v1/memories/{id}/graph",
    operation_id = "getMemoryGraph",
    params(("id" = String, Path, description = "A memory's id.")),
    request_body = GraphRequest,
    responses((status = 200, description = "The nodes and the edges.", body = Graph)),
)]
pub async fn graph(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
    body: Body,
) -> Result<Response, ApiError> {
    let request = small_body(body).await?;
    answer(&principal, memories(&server, &principal).graph(&id, &request)).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PrimeQuery {
    /// The most tokens. It defaults to 4,000, and the first record always fits.
    budget: Option<usize>,
    /// How many levels below the memory to read. It defaults to 0.
    depth: Option<u32>,
}

/// Read a memory's standing records
#[utoipa::path(
    get,
    path = "/v1/memories/{id}/prime",
    operation_id = "primeMemory",
    params(("id" = String, Path, description = "A memory's id."), PrimeQuery),
    responses((status = 200, description = "What an agent is given without asking.", body = Priming)),
)]
pub async fn prime(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
    Query(PrimeQuery { budget, depth }): Query<PrimeQuery>,
) -> Result<Response, ApiError> {
    answer(&principal, memories(&server, &principal).prime(&id, budget, depth)).await
}
