//! Artifacts: the files of a session's latest checkpoint, served without its Pod.

pub mod archive;
pub mod download;
pub mod uploads;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use futures::{Stream, TryStreamExt};
use serde::Serialize;
use utoipa::ToSchema;

use super::auth::Principal;
use super::literal::literal;
use super::{Server, Shared, lists};
use crate::checkpoint::{Artifact, Page};
use crate::store::{BlobError, Session};
use crate::uhp::{ApiError, Citation, ErrorEnvelope, id};

literal!(FileObject = "file");

#[derive(Serialize, ToSchema)]
struct ArtifactList {
    session_id: String,
    files: Vec<ArtifactView>,
}

/// A file in a session's workspace.
#[derive(Serialize, ToSchema)]
#[schema(as = Artifact)]
pub struct ArtifactView {
    pub id: String,
    #[schema(inline)]
    object: FileObject,
    container_id: String,
    /// Its path in the workspace.
    pub filename: String,
    pub bytes: u64,
    pub created_at: i64,
    pub download_url: String,
}

/// List a session's files
#[utoipa::path(
    get,
    path = "/v1/sessions/{id}/files",
    operation_id = "listArtifacts",
    params(("id" = String, Path, description = "A session's id.")),
    responses((status = 200, description = "The files of the latest checkpoint.", body = ArtifactList)),
)]
pub async fn list(State(server): Shared, principal: Principal, Path(id): Path<String>) -> Result<Response, ApiError> {
    let session = principal.session(&server.ledger, &id).await?;
    let files = lists::items(views(&server, &session).await?);
    Ok(lists::streamed(ArtifactList { session_id: id, files: Vec::new() }, [("files", files)]))
}

/// Download a file of a session
#[utoipa::path(
    get,
    path = "/v1/containers/{id}/files/{file_id}/content",
    operation_id = "downloadArtifact",
    params(
        ("id" = String, Path, description = "A session's container_id."),
        ("file_id" = String, Path, description = "An artifact's id."),
    ),
    responses((
        status = 200,
        description = "The bytes as an attachment, with a media type guessed from the file's name.",
        content(("*/*")),
        headers(("Content-Disposition" = String)),
    )),
)]
pub async fn content(
    State(server): Shared,
    principal: Principal,
    Path((container_id, file_id)): Path<(String, String)>,
) -> Result<Response, ApiError> {
    serve(&server, &container(&server, &principal, &container_id, &file_id).await?, &file_id).await
}

/// Preview a file as PDF
///
/// This server renders no previews, so a file that exists gives 501 preview_unavailable.
#[utoipa::path(
    get,
    path = "/v1/containers/{id}/files/{file_id}/pdf",
    operation_id = "previewArtifact",
    params(
        ("id" = String, Path, description = "A session's container_id."),
        ("file_id" = String, Path, description = "An artifact's id."),
    ),
    responses((status = 501, description = "The file exists.", body = ErrorEnvelope)),
)]
pub async fn preview(
    State(server): Shared,
    principal: Principal,
    Path((container_id, file_id)): Path<(String, String)>,
) -> Result<Response, ApiError> {
    let session = container(&server, &principal, &container_id, &file_id).await?;
    server.blobs.find_artifact(&session.id, &file_id).await?.ok_or_else(|| ApiError::not_found("file", &file_id))?;
    Err(ApiError::new(StatusCode::NOT_IMPLEMENTED, "preview_unavailable", "This server renders no previews."))
}

async fn container(
    server: &Server,
    principal: &Principal,
    container_id: &str,
    file_id: &str,
) -> Result<Session, ApiError> {
    let session_id = id::session_of_container(container_id).unwrap_or_default();
    let session = server.ledger.session(&principal.tenant.namespace, &session_id).await?;
    session.filter(|session| principal.reaches(session)).ok_or_else(|| ApiError::not_found("file", file_id))
}

pub async fn serve(server: &Server, session: &Session, file_id: &str) -> Result<Response, ApiError> {
    let found = server.blobs.find_artifact(&session.id, file_id).await?;
    let (artifact, chunks) = found.ok_or_else(|| ApiError::not_found("file", file_id))?;
    let content = server.blobs.read(&session.id, chunks, download::share(&session.tenant).await?);
    download::respond(&artifact.filename, Some(artifact.bytes), content).await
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
) -> Result<impl Stream<Item = Result<ArtifactView, BlobError>> + use<>, ApiError> {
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

    pub fn view(&self, artifact: &Artifact) -> ArtifactView {
        let citation = Citation::new(&self.public_url, &self.session_id, &artifact.id, "");
        ArtifactView {
            id: artifact.id.clone(),
            object: FileObject,
            container_id: citation.container_id,
            filename: artifact.filename.clone(),
            bytes: artifact.bytes,
            created_at: artifact.created_at,
            download_url: citation.download_url,
        }
    }
}
