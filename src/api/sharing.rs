//! Read-only links to sessions. A share's id opens that view and nothing else.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

use super::auth::Caller;
use super::{Server, Shared, body, console, files, lists, sessions};
use crate::redact::Redactor;
use crate::store::Session;
use crate::telemetry::AUDIT;
use crate::uhp::{ApiError, id, parse_object};

const MAX_BODY_BYTES: usize = 4096;
/// A revoked link must stop working, and its address must not leak.
const PRIVATE: [(header::HeaderName, &str); 3] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::HeaderName::from_static("x-robots-tag"), "noindex"),
];

pub async fn publish(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
    body: Body,
) -> Result<Json<Value>, ApiError> {
    let body = body::read(body, MAX_BODY_BYTES).await?;
    sessions::find_stored(&server, &tenant, &id).await?;
    let enabled = if body.trim_ascii().is_empty() { None } else { parse_object(&body)?.remove("enabled") };
    match enabled {
        None | Some(Value::Null | Value::Bool(true)) => {
            let share_id = server.ledger.share(&id, &id::random("share")).await?;
            Ok(view(&share_id.ok_or_else(|| ApiError::not_found("session", &id))?, &id))
        }
        Some(Value::Bool(false)) => revoke(State(server), Caller(tenant), Path(id)).await,
        Some(_) => Err(ApiError::invalid_field("enabled", "must be true or false")),
    }
}

pub async fn read(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    Ok(view(&sessions::find_stored(&server, &tenant, &id).await?.share_id.ok_or_else(not_shared)?, &id))
}

pub async fn revoke(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    sessions::find_stored(&server, &tenant, &id).await?;
    server.ledger.unshare(&id).await?;
    Ok(Json(json!({"object": "session.share", "session_id": id, "enabled": false, "deleted": true})))
}

fn view(share_id: &str, session_id: &str) -> Json<Value> {
    Json(
        json!({"id": share_id, "object": "session.share", "url": format!("/v1/shares/{share_id}"), "session_id": session_id, "enabled": true}),
    )
}

pub async fn open(
    State(server): Shared,
    Path(share_id): Path<String>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    if let Some(page) = console::shared_page(&share_id, &headers) {
        return Ok((PRIVATE, page).into_response());
    }
    let (session, redactor) = shared(&server, &share_id).await?;
    let relink = move |file: &mut Value| {
        file["download_url"] =
            json!(format!("/v1/shares/{share_id}/files/{}/content", file["id"].as_str().unwrap_or_default()));
    };
    let files = files::views(&server, &session).await?.map_ok({
        let relink = relink.clone();
        move |mut file| {
            relink(&mut file);
            file
        }
    });
    let turns = sessions::turn_views(&server, &session).map_ok(move |mut turn| {
        turn["files"].as_array_mut().into_iter().flatten().for_each(&relink);
        turn
    });
    let head = json!({"object": "session.shared", "session": sessions::view(&session)});
    Ok(in_public(lists::streamed(head, [("turns", turns.boxed()), ("files", files.boxed())]), redactor))
}

pub async fn download(
    State(server): Shared,
    Path((share_id, file_id)): Path<(String, String)>,
) -> Result<Response, ApiError> {
    let (session, redactor) = shared(&server, &share_id).await?;
    Ok(in_public(files::serve(&server, &session, &file_id).await?, redactor))
}

fn in_public(response: Response, redactor: Redactor) -> Response {
    (PRIVATE, response.map(|body| Body::from_stream(redactor.mask_stream(body.into_data_stream())))).into_response()
}

/// A namespace that is no longer a tenant could not revoke its links.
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
