//! Read-only links to sessions. A share's id opens that view and nothing else.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::auth::Principal;
use super::files::ArtifactView;
use super::literal::{False, True, literal};
use super::sessions::view::{SessionView, TurnView};
use super::{Server, Shared, body, console, files, lists, sessions};
use crate::redact::Redactor;
use crate::store::Session;
use crate::telemetry::AUDIT;
use crate::uhp::{ApiError, id, parse_object};

const MAX_BODY_BYTES: usize = 4096;
/// The headers of a shared view. A revoked link must stop working, and its address must not leak.
const PRIVATE: [(header::HeaderName, &str); 3] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::HeaderName::from_static("x-robots-tag"), "noindex"),
];

literal!(ShareObject = "session.share");
literal!(SharedObject = "session.shared");

#[derive(Default, Deserialize, ToSchema)]
struct ShareRequest {
    /// Whether to publish the link, and not to revoke it.
    #[schema(default = true)]
    enabled: Option<bool>,
}

impl ShareRequest {
    fn parse(body: &[u8]) -> Result<Self, ApiError> {
        if body.trim_ascii().is_empty() {
            return Ok(Self::default());
        }
        serde_json::from_value(parse_object(body)?.into())
            .map_err(|_| ApiError::invalid_field("enabled", "must be true or false"))
    }
}

/// A read-only link to a session.
#[derive(Serialize, ToSchema)]
pub struct Share {
    id: String,
    #[schema(inline)]
    object: ShareObject,
    /// A path on this server that needs no key.
    url: String,
    session_id: String,
    #[schema(inline)]
    enabled: True,
}

impl Share {
    fn new(id: String, session_id: String) -> Self {
        let url = format!("/v1/shares/{id}");
        Self { id, object: ShareObject, url, session_id, enabled: True }
    }
}

#[derive(Serialize, ToSchema)]
pub struct RevokedShare {
    #[schema(inline)]
    object: ShareObject,
    session_id: String,
    #[schema(inline)]
    enabled: False,
    #[schema(inline)]
    deleted: True,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum ShareChange {
    Published(Share),
    Revoked(RevokedShare),
}

#[derive(Serialize, ToSchema)]
struct SharedSession {
    #[schema(inline)]
    object: SharedObject,
    session: SessionView,
    turns: Vec<TurnView>,
    files: Vec<ArtifactView>,
}

/// Publish or revoke a read-only link
#[utoipa::path(
    post,
    path = "/v1/sessions/{id}/share",
    operation_id = "shareSession",
    params(("id" = String, Path, description = "A session's id.")),
    request_body(content = inline(Option<ShareRequest>)),
    responses((
        status = 200,
        description = "The session's one link, or its revocation if enabled was false.",
        body = ShareChange,
    )),
)]
pub async fn publish(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
    body: Body,
) -> Result<Json<ShareChange>, ApiError> {
    let body = body::read(body, MAX_BODY_BYTES).await?;
    principal.stored_session(&server.ledger, &id).await?;
    if ShareRequest::parse(&body)?.enabled == Some(false) {
        let Json(revoked) = revoke(State(server), principal, Path(id)).await?;
        return Ok(Json(ShareChange::Revoked(revoked)));
    }
    let share_id = server.ledger.share(&id, &id::random("share")).await?;
    let share_id = share_id.ok_or_else(|| ApiError::not_found("session", &id))?;
    Ok(Json(ShareChange::Published(Share::new(share_id, id))))
}

/// Read a session's link
#[utoipa::path(
    get,
    path = "/v1/sessions/{id}/share",
    operation_id = "getShare",
    params(("id" = String, Path, description = "A session's id.")),
    responses((status = 200, description = "The link. A session without one gives 404.", body = Share)),
)]
pub async fn read(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<Share>, ApiError> {
    let share_id = principal.stored_session(&server.ledger, &id).await?.share_id.ok_or_else(not_shared)?;
    Ok(Json(Share::new(share_id, id)))
}

/// Revoke a session's link
#[utoipa::path(
    delete,
    path = "/v1/sessions/{id}/share",
    operation_id = "revokeShare",
    params(("id" = String, Path, description = "A session's id.")),
    responses((status = 200, description = "Also if there was none.", body = RevokedShare)),
)]
pub async fn revoke(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<RevokedShare>, ApiError> {
    principal.stored_session(&server.ledger, &id).await?;
    server.ledger.unshare(&id).await?;
    Ok(Json(RevokedShare { object: ShareObject, session_id: id, enabled: False, deleted: True }))
}

/// Read a shared session
#[utoipa::path(
    get,
    path = "/v1/shares/{id}",
    operation_id = "openShare",
    params(("id" = String, Path, description = "A share's id.")),
    responses((status = 200, description = "The session with its turns and files.", body = SharedSession)),
)]
pub async fn open(
    State(server): Shared,
    Path(share_id): Path<String>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    if let Some(page) = console::shared_page(&share_id, &headers) {
        return Ok((PRIVATE, page).into_response());
    }
    let (session, redactor) = shared(&server, &share_id).await?;
    let relink = move |mut file: ArtifactView| {
        file.download_url = format!("/v1/shares/{share_id}/files/{}/content", file.id);
        file
    };
    let files = files::views(&server, &session).await?.map_ok(relink.clone());
    let turns = sessions::view::turns(&server, &session).map_ok(move |mut turn| {
        turn.files = turn.files.into_iter().map(&relink).collect();
        turn
    });
    let head = SharedSession {
        object: SharedObject,
        session: SessionView::shared(&session),
        turns: Vec::new(),
        files: Vec::new(),
    };
    let arrays = [("turns", lists::items(turns)), ("files", lists::items(files))];
    Ok(public_response(lists::streamed(head, arrays), redactor))
}

/// Download a file of a shared session
#[utoipa::path(
    get,
    path = "/v1/shares/{id}/files/{file_id}/content",
    operation_id = "downloadSharedArtifact",
    params(
        ("id" = String, Path, description = "A share's id."),
        ("file_id" = String, Path, description = "An artifact's id."),
    ),
    responses((
        status = 200,
        description = "The bytes as an attachment, with a media type guessed from the file's name.",
        content(("*/*")),
        headers(("Content-Disposition" = String)),
    )),
)]
pub async fn download(
    State(server): Shared,
    Path((share_id, file_id)): Path<(String, String)>,
) -> Result<Response, ApiError> {
    let (session, redactor) = shared(&server, &share_id).await?;
    Ok(public_response(files::serve(&server, &session, &file_id).await?, redactor))
}

fn public_response(response: Response, redactor: Redactor) -> Response {
    (PRIVATE, response.map(|body| Body::from_stream(redactor.mask_stream(body.into_data_stream())))).into_response()
}

/// The session that a link opens, and what masks its secrets. A namespace that is no longer a tenant could not revoke
/// its links, so they stop working.
async fn shared(server: &Server, share_id: &str) -> Result<(Session, Redactor), ApiError> {
    let session = server.ledger.shared_session(share_id).await?.ok_or_else(not_shared)?;
    let tenant = server.tenants.get(&session.tenant).ok_or_else(not_shared)?;
    // Not the share's id, which is its credential.
    tracing::info!(target: AUDIT, tenant = session.tenant, session = session.id, "opened a share");
    Ok((session, server.catalog.redactor(&tenant)))
}

fn not_shared() -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "uhpop_share_not_found", "The session is not shared.")
}
