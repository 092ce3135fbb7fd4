//! An environment's source, one file at a time.

use std::time::Duration;

use axum::Json;
use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use utoipa::{IntoParams, ToSchema};

use super::view::SourceSize;
use super::{find, find_writable, invalid, json_body};
use crate::api::auth::Caller;
use crate::api::files::download;
use crate::api::literal::True;
use crate::api::{Server, Shared, body, lists};
use crate::checkpoint::MAX_RAW_BYTES;
use crate::cluster::Tenant;
use crate::environments::source;
use crate::memory_budget::{MEMORY, Purpose};
use crate::store::{Environment, MAX_SOURCE_ENTRIES, SourceFile, Upload, Written};
use crate::uhp::{ApiError, id};

const MAX_FILE_BYTES: u64 = 64 << 20;
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
/// How long bytes that were received are kept, should the request die before it has used or deleted them.
const STAGED_SECONDS: u32 = 3 * 3600;
/// About what an entry of a listing takes in memory.
const ENTRY_BYTES: usize = 512;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct FilePath {
    /// An environment's id or slug.
    id: String,
    /// A path inside it, which may have slashes.
    path: String,
}

/// Raw bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes a body, which is read as a stream")]
pub struct Binary(Vec<u8>);

#[derive(Serialize, ToSchema)]
pub struct EnvironmentFiles {
    #[serde(flatten)]
    size: SourceSize,
    /// Each folder comes before its content.
    entries: Vec<EnvironmentFile>,
}

#[derive(Serialize, ToSchema)]
pub struct EnvironmentFile {
    path: String,
    dir: bool,
    bytes: u64,
    mtime: i64,
}

impl From<SourceFile> for EnvironmentFile {
    fn from(file: SourceFile) -> Self {
        Self { dir: file.chunks.is_none(), bytes: file.bytes(), mtime: file.modified_at / 1000, path: file.path }
    }
}

fn no_such_file(path: &str) -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "file_not_found", format!("The environment has no file '{path}'."))
}

/// List an environment's source
#[utoipa::path(
    get,
    path = "/v1/environments/{id}/files",
    operation_id = "listEnvironmentFiles",
    params(("id" = String, Path, description = "An environment's id or slug.")),
    responses((status = 200, description = "All files and folders.", body = EnvironmentFiles)),
)]
pub async fn list(State(server): Shared, Caller(tenant): Caller, Path(id): Path<String>) -> Result<Response, ApiError> {
    let environment = find(&server, &tenant, &id).await?;
    let size = SourceSize::read(&server.ledger, &environment.id).await?;
    let share = MEMORY.share(&tenant.namespace, Purpose::Answer);
    let mut memory = share.reserve_soon(MAX_SOURCE_ENTRIES * ENTRY_BYTES).await?;
    let files = server.ledger.source_files(&environment.id).await?;
    memory.shrink_to(files.len() * ENTRY_BYTES);
    let entries = stream::iter(files).inspect(move |_| _ = &memory).map(|file| Ok(EnvironmentFile::from(file)));
    Ok(lists::streamed(EnvironmentFiles { size, entries: Vec::new() }, [("entries", lists::items(entries))]))
}

/// Download a file of an environment's source
#[utoipa::path(
    get,
    path = "/v1/environments/{id}/files/{path}",
    operation_id = "downloadEnvironmentFile",
    params(FilePath),
    responses((
        status = 200,
        description = "The bytes as an attachment.",
        content(("*/*")),
        headers(("Content-Disposition" = String)),
    )),
)]
pub async fn read(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(FilePath { id, path }): Path<FilePath>,
) -> Result<Response, ApiError> {
    let environment = find(&server, &tenant, &id).await?;
    let path = source::checked_path(&path).map_err(invalid)?;
    let file = server.ledger.source_file(&environment.id, path).await?.ok_or_else(|| no_such_file(path))?;
    let length = file.bytes();
    let chunks = file.chunks.ok_or_else(|| invalid(format!("'{path}' is a folder.")))?;
    let content = server.blobs.read(&environment.id, chunks, download::share(&tenant.namespace).await?);
    download::respond(path, Some(length), content).await
}

/// Write a file of an environment's source
///
/// The folders above it are created. Sessions get it with the next build.
#[utoipa::path(
    put,
    path = "/v1/environments/{id}/files/{path}",
    operation_id = "writeEnvironmentFile",
    params(FilePath),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = 200, description = "The file.", body = EnvironmentFile)),
)]
pub async fn write(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(FilePath { id, path }): Path<FilePath>,
    body: Body,
) -> Result<Json<EnvironmentFile>, ApiError> {
    let environment = find_writable(&server, &tenant, &id).await?;
    let path = source::checked_path(&path).map_err(invalid)?;
    let (staged, start) = receive(&server, &tenant, body, MAX_FILE_BYTES).await?;
    let file = source::file(path, &start, staged.chunks);
    let written = store(&server, &environment, std::slice::from_ref(&file), &staged.id, false).await;
    server.ledger.delete_owner(&staged.id).await?;
    written.map(|()| Json(file.into()))
}

#[derive(Deserialize, ToSchema)]
pub struct EnvironmentFolder {
    path: String,
}

/// Create a folder in an environment's source
#[utoipa::path(
    post,
    path = "/v1/environments/{id}/directories",
    operation_id = "createEnvironmentFolder",
    params(("id" = String, Path, description = "An environment's id or slug.")),
    request_body = EnvironmentFolder,
    responses((status = 200, description = "The folder.", body = EnvironmentFile)),
)]
pub async fn create_folder(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
    body: Body,
) -> Result<Json<EnvironmentFile>, ApiError> {
    let EnvironmentFolder { path } = json_body(body, &tenant).await?;
    let environment = find_writable(&server, &tenant, &id).await?;
    let folder = SourceFile::folder(source::checked_path(&path).map_err(invalid)?);
    store(&server, &environment, std::slice::from_ref(&folder), &environment.id, false).await?;
    Ok(Json(folder.into()))
}

#[derive(Serialize, ToSchema)]
pub struct DeletedEnvironmentFile {
    path: String,
    #[schema(inline)]
    deleted: True,
}

/// Delete a file of an environment's source, or a folder with its content
#[utoipa::path(
    delete,
    path = "/v1/environments/{id}/files/{path}",
    operation_id = "deleteEnvironmentFile",
    params(FilePath),
    responses((status = 200, description = "It is gone.", body = DeletedEnvironmentFile)),
)]
pub async fn delete(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(FilePath { id, path }): Path<FilePath>,
) -> Result<Json<DeletedEnvironmentFile>, ApiError> {
    let environment = find_writable(&server, &tenant, &id).await?;
    let path = source::checked_path(&path).map_err(invalid)?;
    if !server.ledger.delete_source(&environment, path).await? {
        return Err(no_such_file(path));
    }
    Ok(Json(DeletedEnvironmentFile { path: path.to_owned(), deleted: True }))
}

/// `holder` is who holds the files' blobs now.
pub(super) async fn store(
    server: &Server,
    environment: &Environment,
    files: &[SourceFile],
    holder: &str,
    replaces_all: bool,
) -> Result<(), ApiError> {
    match server.ledger.write_source(environment, files, holder, replaces_all).await? {
        Written::Done => Ok(()),
        Written::Gone => Err(ApiError::not_found("environment", &environment.id)),
        Written::Clash(path) => Err(invalid(format!("'{path}' would be both a file and a folder."))),
        Written::TooMany => Err(too_many()),
    }
}

pub(super) fn too_many() -> ApiError {
    invalid(format!("An environment's source has at most {MAX_SOURCE_ENTRIES} files and folders."))
}

/// Stores a body as an upload that no client can name, and also returns its first bytes. The caller deletes it.
pub(super) async fn receive(
    server: &Server,
    tenant: &Tenant,
    body: Body,
    max_bytes: u64,
) -> Result<(Upload, Vec<u8>), ApiError> {
    let size = body.size_hint();
    let chunk_bytes = size.upper().unwrap_or(u64::MAX).min(MAX_RAW_BYTES as u64) as usize;
    let (body, _memory) = body::reserve(body, 2 * chunk_bytes, tenant).await?;
    let mut chunks = body.into_data_stream();
    let id = id::random("source");
    let received = match size.lower() > max_bytes {
        true => Err(ApiError::too_large("The body", max_bytes)),
        false => receive_as(server, tenant, &id, &mut chunks, size.lower()..=max_bytes).await,
    };
    if received.is_err() {
        body::linger(chunks);
        server.ledger.delete_owner(&id).await?;
    }
    received
}

async fn receive_as(
    server: &Server,
    tenant: &Tenant,
    id: &str,
    chunks: &mut BodyDataStream,
    expected_bytes: std::ops::RangeInclusive<u64>,
) -> Result<(Upload, Vec<u8>), ApiError> {
    server.admission.check_storage(tenant, *expected_bytes.start()).await?;
    let mut writer = server.blobs.begin_upload(&tenant.namespace, id, "").await?;
    let mut start = Vec::new();
    let mut length = 0;
    let broken = || ApiError::invalid_input("The body did not arrive whole.");
    while let Some(chunk) = timeout(IDLE_TIMEOUT, chunks.next()).await.map_err(|_| broken())? {
        let chunk = chunk.map_err(|_| broken())?;
        length += chunk.len() as u64;
        if length > *expected_bytes.end() {
            return Err(ApiError::too_large("The body", *expected_bytes.end()));
        }
        start.extend(chunk.iter().take(source::SIGNATURE_BYTES - start.len()));
        writer.write(&chunk).await?;
    }
    let upload = writer.finish(STAGED_SECONDS, None).await?;
    // Again, for bodies that ran side by side or did not state their length.
    server.admission.check_storage(tenant, 0).await?;
    Ok((upload, start))
}
