//! Files that clients upload for their tasks.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::Json;
use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, header};
use axum::response::Response;
use futures::StreamExt;
use multer::{Constraints, Multipart, SizeLimit};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use utoipa::{IntoParams, ToSchema};

use super::{FileObject, download};
use crate::api::auth::Principal;
use crate::api::deleted::{Deleted, Kind};
use crate::api::literal::literal;
use crate::api::{Server, Shared, body};
use crate::checkpoint::MAX_RAW_BYTES;
use crate::cluster::Tenant;
use crate::store::{Upload, stored_user};
use crate::text::clip;
use crate::uhp::{ApiError, id};

pub const PREFIX: &str = "file";
/// The room for the form's other fields and its headers. The parser keeps headers in memory until they end.
const FORM_BYTES: u64 = 1024 * 1024;
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

literal!(UserData = "user_data");
literal!(Processed = "processed");

/// The form of an upload. Other fields, such as `purpose`, are ignored.
#[derive(ToSchema)]
#[allow(dead_code, reason = "it only describes the form, which is read as a stream")]
struct UploadForm {
    #[schema(value_type = String, format = Binary)]
    file: Vec<u8>,
}

/// A file that was uploaded.
#[derive(Serialize, ToSchema)]
#[schema(as = Upload)]
pub struct UploadView {
    id: String,
    #[schema(inline)]
    object: FileObject,
    filename: String,
    bytes: u64,
    created_at: i64,
    expires_at: i64,
    // The OpenAI SDKs expect these two.
    #[schema(inline)]
    purpose: UserData,
    #[schema(inline)]
    status: Processed,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UploadOptions {
    /// The end user that the file belongs to. That of a member or a user token is always their own.
    user: Option<String>,
}

/// Upload a file for later tasks
#[utoipa::path(
    post,
    path = "/v1/files",
    operation_id = "createUpload",
    params(UploadOptions),
    request_body(content = inline(UploadForm), content_type = "multipart/form-data"),
    responses((status = 200, description = "The upload.", body = UploadView)),
)]
pub async fn create(
    State(server): Shared,
    principal: Principal,
    Query(options): Query<UploadOptions>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<UploadView>, ApiError> {
    let tenant = &principal.tenant;
    let named = options.user.filter(|user| !user.is_empty());
    let user = principal.only_user().cloned().or(named.as_deref().map(stored_user));
    let max_bytes = server.config.api.max_upload_bytes;
    let length = body.size_hint().exact();
    let is_too_large = length > Some(max_bytes + FORM_BYTES);
    // One chunk at a time, as it came and as it is stored.
    let chunk_bytes = length.map_or(MAX_RAW_BYTES, |length| length.min(MAX_RAW_BYTES as u64) as usize);
    let (body, _memory) = body::reserve(body, 2 * chunk_bytes, tenant).await?;
    let mut chunks = body.into_data_stream();
    let id = id::random(PREFIX);
    let result = match is_too_large {
        true => Err(ApiError::too_large("The file", max_bytes)),
        false => receive(&server, tenant, &id, user, &headers, length, &mut chunks).await,
    };
    if result.is_err() {
        body::linger(chunks);
        server.ledger.delete_owner(&id).await?;
    }
    Ok(view(&result?))
}

async fn receive(
    server: &Server,
    tenant: &Tenant,
    id: &str,
    user: Option<String>,
    headers: &HeaderMap,
    length: Option<u64>,
    chunks: &mut BodyDataStream,
) -> Result<Upload, ApiError> {
    server.admission.check_storage(tenant, length.unwrap_or(1)).await?;
    let max_bytes = server.config.api.max_upload_bytes;
    let refuse = |error| match error {
        multer::Error::FieldSizeExceeded { field_name: Some(name), .. } if name == "file" => {
            ApiError::too_large("The file", max_bytes)
        }
        error => ApiError::invalid_input(format!("The body must be a whole multipart/form-data form: {error}.")),
    };
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let boundary = multer::parse_boundary(content_type.unwrap_or_default()).map_err(refuse)?;

    let unread = &AtomicU64::new(0);
    let paced = async_stream::stream! {
        while let Ok(Some(chunk)) = timeout(IDLE_TIMEOUT, chunks.next()).await {
            let length = chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
            if unread.fetch_add(length, Ordering::Relaxed) > FORM_BYTES {
                return;
            }
            yield chunk;
            // The parser takes all that is ready, and a fast sender always has more.
            tokio::task::yield_now().await;
        }
    };
    let limits = Constraints::new().size_limit(SizeLimit::new().for_field("file", max_bytes));
    let mut form = Multipart::with_constraints(paced, boundary, limits);
    let mut received = None;
    while let Some(mut field) = form.next_field().await.map_err(refuse)? {
        if field.name() != Some("file") {
            continue;
        }
        if received.is_some() {
            return Err(ApiError::invalid_field("file", "must be sent once; upload each file by itself"));
        }
        let filename = clip(field.file_name().filter(|name| !name.is_empty()).unwrap_or("file"), 1024);
        let writer = received.insert(server.blobs.begin_upload(&tenant.namespace, id, &filename).await?);
        while let Some(bytes) = field.chunk().await.map_err(refuse)? {
            unread.store(0, Ordering::Relaxed);
            writer.write(&bytes).await?;
        }
    }
    let writer = received.ok_or_else(|| ApiError::invalid_field("file", "is required"))?;
    let upload = writer.for_user(user).finish(server.config.retention.upload_seconds, None).await?;
    // Again, for uploads that ran side by side or did not state their length.
    server.admission.check_storage(tenant, 0).await?;
    Ok(upload)
}

/// Read an upload's details
#[utoipa::path(
    get,
    path = "/v1/files/{id}",
    operation_id = "getUpload",
    params(("id" = String, Path, description = "An upload's id.")),
    responses((status = 200, description = "The upload.", body = UploadView)),
)]
pub async fn read(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<UploadView>, ApiError> {
    Ok(view(&find(&server, &principal, &id).await?))
}

/// Download an upload
#[utoipa::path(
    get,
    path = "/v1/files/{id}/content",
    operation_id = "downloadUpload",
    params(("id" = String, Path, description = "An upload's id.")),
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
    Path(id): Path<String>,
) -> Result<Response, ApiError> {
    let upload = find(&server, &principal, &id).await?;
    let content = server.blobs.read(&id, upload.chunks.clone(), download::share(&principal.tenant.namespace).await?);
    download::respond(&upload.filename, Some(upload.bytes()), content).await
}

/// Delete an upload
///
/// Sessions that were given the file keep it.
#[utoipa::path(
    delete,
    path = "/v1/files/{id}",
    operation_id = "deleteUpload",
    params(("id" = String, Path, description = "An upload's id.")),
    responses((status = 200, description = "It is gone.", body = Deleted)),
)]
pub async fn delete(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<Deleted>, ApiError> {
    find(&server, &principal, &id).await?;
    server.ledger.delete_owner(&id).await?;
    Ok(Deleted::new(Kind::File, id))
}

async fn find(server: &Server, principal: &Principal, id: &str) -> Result<Upload, ApiError> {
    let upload = server.ledger.upload(&principal.tenant.namespace, id).await?;
    let upload = upload.filter(|upload| principal.scope.as_ref().is_none_or(|scope| scope.has_upload(upload)));
    upload.filter(|_| id.starts_with(PREFIX)).ok_or_else(|| ApiError::not_found("file", id))
}

pub fn view(upload: &Upload) -> Json<UploadView> {
    Json(UploadView {
        id: upload.id.clone(),
        object: FileObject,
        filename: upload.filename.clone(),
        bytes: upload.bytes(),
        created_at: upload.created_at / 1000,
        expires_at: upload.expires_at / 1000,
        purpose: UserData,
        status: Processed,
    })
}
