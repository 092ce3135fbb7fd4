//! UHP's memories: the tree and its grants here, and beside it records, searches and what a harness sets.

pub mod harness;
pub mod provider;
pub mod records;
pub mod search;

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

use super::auth::Principal;
use super::deleted::{Deleted, Kind};
use super::literal::True;
use super::openapi::headers::IdempotencyKey;
use super::repeats::idempotency_key;
use super::{Server, Shared, body};
use crate::memories::{
    Actor, Error, GrantDraft, GrantView, Listing, MAX_ANSWER_BYTES, Memories, MemoryChanges, MemoryPage, MemoryView,
    NewMemory,
};
use crate::memory_budget::{MEMORY, Purpose};
use crate::uhp::ApiError;

/// The records of an answer are held as rows, as views and as text.
const ANSWER_COPIES: usize = 3;

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let (status, code) = match error {
            Error::NotFound(_) => (StatusCode::NOT_FOUND, "memory_not_found"),
            Error::RecordNotFound(_) => (StatusCode::NOT_FOUND, "memory_record_not_found"),
            Error::Forbidden(_) => (StatusCode::FORBIDDEN, "memory_forbidden"),
            Error::Invalid(_) => (StatusCode::UNPROCESSABLE_ENTITY, "memory_invalid"),
            Error::Ledger(error) => return error.into(),
        };
        Self::new(status, code, error.to_string())
    }
}

fn memories<'a>(server: &'a Server, principal: &Principal) -> Memories<'a> {
    let tenant = &principal.tenant.namespace;
    let name = &principal.name;
    let actor = match &principal.scope {
        Some(scope) => Actor::confined(tenant, name, scope),
        None => Actor::caller(tenant, name, principal.role),
    };
    Memories::new(&server.ledger, actor)
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, ApiError> {
    body::parse(body, |why| Error::Invalid(why).into())
}

async fn small_body<T: DeserializeOwned>(body: Body) -> Result<T, ApiError> {
    parse(&body::read(body, body::SMALL_BYTES as usize).await?)
}

/// Runs a read of many records once its tenant has memory for the answer.
async fn answer(
    principal: &Principal,
    read: impl Future<Output = Result<impl Serialize, Error>>,
) -> Result<Response, ApiError> {
    let share = MEMORY.share(&principal.tenant.namespace, Purpose::Answer);
    let mut memory = share.reserve_soon(ANSWER_COPIES * MAX_ANSWER_BYTES).await?;
    let json = serde_json::to_vec(&read.await?).expect("a view has only string keys");
    memory.shrink_to(json.len());
    Ok(([(header::CONTENT_TYPE, "application/json")], Arc::new(memory).attach(json)).into_response())
}

/// List memories
#[utoipa::path(
    get,
    path = "/v1/memories",
    operation_id = "listMemories",
    params(Listing),
    responses((status = 200, description = "A page, with the highest in the tree first.", body = MemoryPage)),
)]
pub async fn list(
    State(server): Shared,
    principal: Principal,
    Query(listing): Query<Listing>,
) -> Result<Response, ApiError> {
    answer(&principal, memories(&server, &principal).list(&listing)).await
}

/// Create a memory
#[utoipa::path(
    post,
    path = "/v1/memories",
    operation_id = "createMemory",
    params(IdempotencyKey),
    request_body = NewMemory,
    responses((status = 200, description = "The memory, on which the caller holds every privilege.", body = MemoryView)),
)]
pub async fn create(
    State(server): Shared,
    principal: Principal,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<MemoryView>, ApiError> {
    let new = small_body(body).await?;
    server.admission.check_storage(&principal.tenant, 1).await?;
    Ok(Json(memories(&server, &principal).create(new, idempotency_key(&headers).as_deref()).await?))
}

/// Read a memory
#[utoipa::path(
    get,
    path = "/v1/memories/{id}",
    operation_id = "getMemory",
    params(("id" = String, Path, description = "A memory's id.")),
    responses((status = 200, description = "The memory.", body = MemoryView)),
)]
pub async fn read(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<MemoryView>, ApiError> {
    Ok(Json(memories(&server, &principal).read(&id).await?))
}

/// Rename, describe, restrict or move a memory
#[utoipa::path(
    put,
    path = "/v1/memories/{id}",
    operation_id = "updateMemory",
    params(("id" = String, Path, description = "A memory's id.")),
    request_body = MemoryChanges,
    responses((status = 200, description = "The memory.", body = MemoryView)),
)]
pub async fn update(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
    body: Body,
) -> Result<Json<MemoryView>, ApiError> {
    Ok(Json(memories(&server, &principal).update(&id, small_body(body).await?).await?))
}

#[derive(Serialize, ToSchema)]
pub struct DeletedMemory {
    id: String,
    #[schema(inline)]
    deleted: True,
    /// The ids of all that went with it and that the caller could see, up to 10,000.
    memories: Vec<String>,
}

/// Delete a memory, its records and its descendants
#[utoipa::path(
    delete,
    path = "/v1/memories/{id}",
    operation_id = "deleteMemory",
    params(("id" = String, Path, description = "A memory's id.")),
    responses((status = 200, description = "It is gone.", body = DeletedMemory)),
)]
pub async fn delete(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<DeletedMemory>, ApiError> {
    let memories = memories(&server, &principal).delete(&id).await?;
    Ok(Json(DeletedMemory { id, deleted: True, memories }))
}

#[derive(Serialize, ToSchema)]
pub struct MemoryGrantList {
    data: Vec<GrantView>,
}

/// List who holds what on a memory
#[utoipa::path(
    get,
    path = "/v1/memories/{id}/grants",
    operation_id = "listMemoryGrants",
    params(("id" = String, Path, description = "A memory's id.")),
    responses((status = 200, description = "Its own grants and those that it inherits.", body = MemoryGrantList)),
)]
pub async fn grants(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<MemoryGrantList>, ApiError> {
    Ok(Json(MemoryGrantList { data: memories(&server, &principal).grants(&id).await? }))
}

/// Grant privileges on a memory
///
/// A second grant to one principal replaces the first.
#[utoipa::path(
    post,
    path = "/v1/memories/{id}/grants",
    operation_id = "createMemoryGrant",
    params(("id" = String, Path, description = "A memory's id.")),
    request_body = GrantDraft,
    responses((status = 200, description = "The grant.", body = GrantView)),
)]
pub async fn grant(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
    body: Body,
) -> Result<Json<GrantView>, ApiError> {
    Ok(Json(memories(&server, &principal).grant(&id, small_body(body).await?).await?))
}

/// Revoke a grant
#[utoipa::path(
    delete,
    path = "/v1/memories/{id}/grants/{grant_id}",
    operation_id = "revokeMemoryGrant",
    params(
        ("id" = String, Path, description = "The id of the memory that it was given on."),
        ("grant_id" = String, Path, description = "A grant's id."),
    ),
    responses((status = 200, description = "It is gone.", body = Deleted)),
)]
pub async fn revoke(
    State(server): Shared,
    principal: Principal,
    Path((id, grant_id)): Path<(String, String)>,
) -> Result<Json<Deleted>, ApiError> {
    if !memories(&server, &principal).revoke(&id, &grant_id).await? {
        let message = format!("The memory itself has no grant '{grant_id}'.");
        return Err(ApiError::new(StatusCode::NOT_FOUND, "uhpop_grant_not_found", message));
    }
    Ok(Deleted::new(Kind::MemoryGrant, grant_id))
}
