//! Artifacts: the files of a session's latest checkpoint, served without its Pod.

pub mod archive;
mod download;
pub mod uploads;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use futures::{Stream, StreamExt, TryStreamExt};
use serde_json::{Value, json};

use super::auth::Caller;
use super::{Server, Shared, lists, sessions};
use crate::checkpoint::{Artifact, Page};
use crate::cluster::Tenant;
use crate::store::{BlobError, Session};
use crate::uhp::{ApiError, Citation, id};

pub async fn list(State(server): Shared, Caller(tenant): Caller, Path(id): Path<String>) -> Result<Response, ApiError> {
    let session = sessions::find(&server, &tenant, &id).await?;
    Ok(lists::streamed(json!({"session_id": id}), [("files", views(&server, &session).await?.boxed())]))
}

pub async fn content(
    State(server): Shared,
    Caller(tenant): Caller,
    Path((container_id, file_id)): Path<(String, String)>,
) -> Result<Response, ApiError> {
    serve(&server, &container(&server, &tenant, &container_id, &file_id).await?, &file_id).await
}

pub async fn preview(
    State(server): Shared,
    Caller(tenant): Caller,
    Path((container_id, file_id)): Path<(String, String)>,
) -> Result<Response, ApiError> {
    let session = container(&server, &tenant, &container_id, &file_id).await?;
    server.blobs.find_artifact(&session.id, &file_id).await?.ok_or_else(|| ApiError::not_found("file", &file_id))?;
    Err(ApiError::new(StatusCode::NOT_IMPLEMENTED, "preview_unavailable", "This server renders no previews."))
}

async fn container(server: &Server, tenant: &Tenant, container_id: &str, file_id: &str) -> Result<Session, ApiError> {
    let session_id = id::session_of_container(container_id).unwrap_or_default();
    server.ledger.session(&tenant.namespace, &session_id).await?.ok_or_else(|| ApiError::not_found("file", file_id))
}

pub async fn serve(server: &Server, session: &Session, file_id: &str) -> Result<Response, ApiError> {
    let found = server.blobs.find_artifact(&session.id, file_id).await?;
    let (artifact, chunks) = found.ok_or_else(|| ApiError::not_found("file", file_id))?;
    download::respond(&artifact.filename, Some(artifact.bytes), server.blobs.read(&session.id, chunks)).await
}

async fn workspace(server: &Server, session: &Session) -> Result<Vec<Page>, ApiError> {
    if let Some(latest) = server.ledger.latest_turn(&session.tenant, &session.id).await? {
        server.hub.await_last_checkpoint(&latest.id).await?;
    }
    Ok(server.ledger.latest_checkpoint(&session.id).await?.unwrap_or_default().workspace)
}

pub async fn views(
    server: &Server,
    session: &Session,
) -> Result<impl Stream<Item = Result<Value, BlobError>> + use<>, ApiError> {
    let links = Links::new(server, session);
    Ok(server
        .blobs
        .artifacts(&session.id, workspace(server, session).await?)
        .map_ok(move |(artifact, _)| links.view(&artifact)))
}

/// Shows the artifacts of one session.
pub struct Links {
    public_url: String,
    session_id: String,
}

impl Links {
    pub fn new(server: &Server, session: &Session) -> Self {
        Self { public_url: server.config.api.public_url.clone(), session_id: session.id.clone() }
    }

    pub fn view(&self, artifact: &Artifact) -> Value {
        let citation = Citation::new(&self.public_url, &self.session_id, &artifact.id, "");
        json!({
            "id": artifact.id,
            "object": "file",
            "container_id": citation.container_id,
            "filename": artifact.filename,
            "bytes": artifact.bytes,
            "created_at": artifact.created_at,
            "download_url": citation.download_url,
        })
    }
}
