//! Writing and reading the records of one memory.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{answer, memories, parse, small_body};
use crate::api::auth::Principal;
use crate::api::files::download;
use crate::api::openapi::headers::IdempotencyKey;
use crate::api::repeats::idempotency_key;
use crate::api::{Server, Shared, body};
use crate::memories::{Erasure, MAX_ANSWER_BYTES, RecordDraft, RecordPage, RecordQuery, RecordView};
use crate::memory_budget::Reservation;
use crate::uhp::ApiError;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct RecordPath {
    /// A memory's id.
    id: String,
    /// The id of one of its records.
    record_id: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AsOf {
    /// Reads the version that was active at this ISO 8601 time.
    as_of: Option<String>,
}

/// The body of a write, if the tenant has room to store it.
async fn to_store<T: DeserializeOwned>(
    server: &Server,
    principal: &Principal,
    body: Body,
) -> Result<(T, Reservation), ApiError> {
    let (body, memory) = body::read_large(body, MAX_ANSWER_BYTES, &principal.tenant).await?;
    server.admission.check_storage(&principal.tenant, body.len() as u64).await?;
    Ok((parse(&body)?, memory))
}

/// Remember a record
#[utoipa::path(
    post,
    path = "/v1/memories/{id}/records",
    operation_id = "createMemoryRecord",
    params(("id" = String, Path, description = "A memory's id."), IdempotencyKey),
    request_body = RecordDraft,
    responses((status = 200, description = "The record.", body = RecordView)),
)]
pub async fn remember(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<RecordView>, ApiError> {
    let (draft, _memory) = to_store(&server, &principal, body).await?;
    Ok(Json(memories(&server, &principal).remember(&id, draft, idempotency_key(&headers).as_deref()).await?))
}

#[derive(Deserialize, ToSchema)]
pub struct MemoryObservation {
    #[schema(min_items = 1, max_items = 100)]
    episodes: Vec<RecordDraft>,
}

#[derive(Serialize, ToSchema)]
pub struct MemoryEpisodes {
    data: Vec<RecordView>,
}

/// Keep episodes
///
/// Nothing is derived from them. One that the memory holds already is not kept again.
#[utoipa::path(
    post,
    path = "/v1/memories/{id}/observe",
    operation_id = "observeEpisodes",
    params(("id" = String, Path, description = "A memory's id.")),
    request_body = MemoryObservation,
    responses((status = 200, description = "A record for each episode.", body = MemoryEpisodes)),
)]
pub async fn observe(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
    body: Body,
) -> Result<Json<MemoryEpisodes>, ApiError> {
    let (MemoryObservation { episodes }, _memory) = to_store(&server, &principal, body).await?;
    Ok(Json(MemoryEpisodes { data: memories(&server, &principal).observe(&id, episodes).await? }))
}

/// List a memory's records
#[utoipa::path(
    get,
    path = "/v1/memories/{id}/records",
    operation_id = "listMemoryRecords",
    params(("id" = String, Path, description = "A memory's id."), RecordQuery),
    responses((status = 200, description = "A page, with the newest first.", body = RecordPage)),
)]
pub async fn list(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
    Query(query): Query<RecordQuery>,
) -> Result<Response, ApiError> {
    answer(&principal, memories(&server, &principal).records(&id, &query)).await
}

/// Read a record
#[utoipa::path(
    get,
    path = "/v1/memories/{id}/records/{record_id}",
    operation_id = "getMemoryRecord",
    params(RecordPath, AsOf),
    responses((status = 200, description = "The record, even if it is forgotten.", body = RecordView)),
)]
pub async fn read(
    State(server): Shared,
    principal: Principal,
    Path(RecordPath { id, record_id }): Path<RecordPath>,
    Query(AsOf { as_of }): Query<AsOf>,
) -> Result<Response, ApiError> {
    answer(&principal, memories(&server, &principal).record(&id, &record_id, as_of.as_deref())).await
}

/// Revise a record
#[utoipa::path(
    patch,
    path = "/v1/memories/{id}/records/{record_id}",
    operation_id = "reviseMemoryRecord",
    params(RecordPath, IdempotencyKey),
    request_body = RecordDraft,
    responses((status = 200, description = "The new version.", body = RecordView)),
)]
pub async fn revise(
    State(server): Shared,
    principal: Principal,
    Path(RecordPath { id, record_id }): Path<RecordPath>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<RecordView>, ApiError> {
    let (draft, _memory) = to_store(&server, &principal, body).await?;
    let key = idempotency_key(&headers);
    Ok(Json(memories(&server, &principal).revise(&id, &record_id, draft, key.as_deref()).await?))
}

/// Forget a record
///
/// It leaves lists and searches, and keeps its history.
#[utoipa::path(
    delete,
    path = "/v1/memories/{id}/records/{record_id}",
    operation_id = "forgetMemoryRecord",
    params(RecordPath),
    responses((status = 200, description = "The record.", body = RecordView)),
)]
pub async fn forget(
    State(server): Shared,
    principal: Principal,
    Path(RecordPath { id, record_id }): Path<RecordPath>,
) -> Result<Json<RecordView>, ApiError> {
    Ok(Json(memories(&server, &principal).forget(&id, &record_id).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Cursor {
    /// The `next` of the page before.
    cursor: Option<String>,
}

/// List a record's versions
#[utoipa::path(
    get,
    path = "/v1/memories/{id}/records/{record_id}/history",
    operation_id = "listMemoryRecordVersions",
    params(RecordPath, Cursor),
    responses((status = 200, description = "A page, with the oldest first.", body = RecordPage)),
)]
pub async fn history(
    State(server): Shared,
    principal: Principal,
    Path(RecordPath { id, record_id }): Path<RecordPath>,
    Query(Cursor { cursor }): Query<Cursor>,
) -> Result<Response, ApiError> {
    answer(&principal, memories(&server, &principal).history(&id, &record_id, cursor.as_deref())).await
}

/// Download a file in a record
#[utoipa::path(
    get,
    path = "/v1/memories/{id}/records/{record_id}/content/{index}",
    operation_id = "downloadMemoryFile",
    params(
        ("id" = String, Path, description = "A memory's id."),
        ("record_id" = String, Path, description = "The id of one of its records."),
        ("index" = usize, Path, description = "The part's position, from 0."),
        AsOf,
    ),
    responses((
        status = 200,
        description = "The bytes as an attachment.",
        content(("*/*")),
        headers(("Content-Disposition" = String)),
    )),
)]
pub async fn content(
    State(server): Shared,
    principal: Principal,
    Path((id, record_id, index)): Path<(String, String, usize)>,
    Query(AsOf { as_of }): Query<AsOf>,
) -> Result<Response, ApiError> {
    let file = memories(&server, &principal).file(&id, &record_id, index, as_of.as_deref()).await?;
    let missing = || ApiError::new(StatusCode::NOT_FOUND, "file_not_found", format!("Part {index} is not a file."));
    let file = file.ok_or_else(missing)?;
    let share = download::share(&principal.tenant.namespace).await?;
    download::respond(&file.name, Some(file.bytes()), server.blobs.read(&file.owner, file.chunks.clone(), share)).await
}

#[derive(Deserialize, ToSchema)]
pub struct MemoryEraseRequest {
    #[schema(min_items = 1, max_items = 100)]
    record_ids: Vec<String>,
}

/// Erase records for good
///
/// Every version goes, and so does every record that was derived from them.
#[utoipa::path(
    post,
    path = "/v1/memories/{id}/erase",
    operation_id = "eraseMemoryRecords",
    params(("id" = String, Path, description = "A memory's id.")),
    request_body = MemoryEraseRequest,
    responses((status = 200, description = "What is gone, and what is not.", body = Erasure)),
)]
pub async fn erase(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
    body: Body,
) -> Result<Json<Erasure>, ApiError> {
    let MemoryEraseRequest { record_ids } = small_body(body).await?;
    Ok(Json(memories(&server, &principal).erase(&id, &record_ids).await?))
}
