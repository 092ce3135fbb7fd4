//! Sessions as containers, and their artifacts as containers' files.

use std::future::ready;

use axum::Json;
use axum::extract::{Path, Query, State};
use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

use super::page::Paging;
use crate::api::auth::Principal;
use crate::api::files::{self, ArtifactView, Links};
use crate::api::{Server, Shared, sessions};
use crate::store::{Session, SessionFilter};
use crate::uhp::{ApiError, id};

fn container(session: &Session) -> Value {
    json!({
        "id": id::container(&session.id),
        "object": "container",
        "name": session.title.as_deref().unwrap_or_default(),
        // A session that has no Pod wakes by itself.
        "status": "running",
        "created_at": session.created_at / 1000,
        "last_active_at": session.updated_at / 1000,
    })
}

fn file(container_id: &str, artifact: ArtifactView) -> Value {
    json!({
        "id": artifact.id,
        "object": "container.file",
        "container_id": container_id,
        "path": artifact.filename,
        "bytes": artifact.bytes,
        "created_at": artifact.created_at,
        "source": "assistant",
    })
}

async fn find(server: &Server, principal: &Principal, container_id: &str) -> Result<Session, ApiError> {
    let session_id =
        id::session_of_container(container_id).ok_or_else(|| ApiError::not_found("session", container_id))?;
    principal.session(&server.ledger, &session_id).await
}

/// List sessions as containers
#[utoipa::path(
    get,
    path = "/openai/v1/containers",
    operation_id = "listContainersForOpenai",
    params(Paging),
    responses((status = 200, description = "OpenAI's list of containers, newest first.", body = Object)),
)]
pub async fn list(
    State(server): Shared,
    principal: Principal,
    Query(paging): Query<Paging>,
) -> Result<Json<Value>, ApiError> {
    let session_of = |after| {
        id::session_of_container(after).ok_or_else(|| ApiError::invalid_field("after", "must be a container's id"))
    };
    let filter =
        SessionFilter { before: paging.after.as_deref().map(session_of).transpose()?, ..SessionFilter::default() };
    Ok(paging.page(principal.sessions(&server.ledger, filter, paging.wanted()).await?.iter().map(container).collect()))
}

/// Read a session as a container
#[utoipa::path(
    get,
    path = "/openai/v1/containers/{id}",
    operation_id = "getContainerForOpenai",
    params(("id" = String, Path, description = "A session's container_id.")),
    responses((status = 200, description = "OpenAI's container.", body = Object)),
)]
pub async fn read(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    Ok(Json(container(&find(&server, &principal, &id).await?)))
}

/// Delete a container's session
#[utoipa::path(
    delete,
    path = "/openai/v1/containers/{id}",
    operation_id = "deleteContainerForOpenai",
    params(("id" = String, Path, description = "A session's container_id.")),
    responses((status = 200, description = "It is gone.", body = Object)),
)]
pub async fn delete(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    let session = find(&server, &principal, &id).await?;
    let _deleted = sessions::delete(State(server), principal, Path(session.id)).await?;
    Ok(Json(json!({"id": id, "object": "container.deleted", "deleted": true})))
}

/// List a container's files
#[utoipa::path(
    get,
    path = "/openai/v1/containers/{id}/files",
    operation_id = "listContainerFilesForOpenai",
    params(("id" = String, Path, description = "A session's container_id."), Paging),
    responses((status = 200, description = "OpenAI's list of container files, by path.", body = Object)),
)]
pub async fn list_files(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Value>, ApiError> {
    let artifacts = files::views(&server, &find(&server, &principal, &id).await?).await?;
    let mut last_seen = paging.after.clone();
    let is_seen = |artifact: &ArtifactView| {
        let is_seen = last_seen.is_some();
        last_seen.take_if(|id| *id == artifact.id);
        ready(Ok(is_seen))
    };
    let unseen = artifacts.try_skip_while(is_seen).take(paging.wanted() as usize);
    let page = unseen.map_ok(|artifact| file(&id, artifact)).try_collect().await?;
    match last_seen {
        Some(_) => Err(ApiError::invalid_field("after", "must be the id of one of the container's files")),
        None => Ok(paging.page(page)),
    }
}

/// Read the details of a container's file
#[utoipa::path(
    get,
    path = "/openai/v1/containers/{id}/files/{file_id}",
    operation_id = "getContainerFileForOpenai",
    params(
        ("id" = String, Path, description = "A session's container_id."),
        ("file_id" = String, Path, description = "An artifact's id."),
    ),
    responses((status = 200, description = "OpenAI's container file.", body = Object)),
)]
pub async fn read_file(
    State(server): Shared,
    principal: Principal,
    Path((id, file_id)): Path<(String, String)>,
) -> Result<Json<Value>, ApiError> {
    let session = find(&server, &principal, &id).await?;
    let found = server.blobs.find_artifact(&session.id, &file_id).await?;
    let (artifact, _) = found.ok_or_else(|| ApiError::not_found("file", &file_id))?;
    Ok(Json(file(&id, Links::new(&server, &session).view(&artifact))))
}
