//! Sessions.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use futures::{Stream, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::auth::Caller;
use super::{Server, Shared, files, lists};
use crate::cluster::Tenant;
use crate::link::Outcome;
use crate::store::{BlobError, Marker, Record, Session};
use crate::uhp::{ApiError, Status, id};

const DEFAULT_PAGE: u32 = 20;
const MAX_PAGE: u32 = 200;
/// A filtered page looks at this many sessions, and may so be short without being the last.
const MAX_SEARCHED: u32 = 2000;

#[derive(Deserialize)]
pub struct Listing {
    limit: Option<std::num::NonZeroU64>,
    #[serde(default)]
    cursor: String,
    #[serde(default)]
    harness: String,
    #[serde(default, rename = "uhpop_search")]
    search: String,
    #[serde(rename = "uhpop_status")]
    status: Option<Status>,
}

pub async fn list(
    State(server): Shared,
    Caller(tenant): Caller,
    Query(listing): Query<Listing>,
) -> Result<Json<Value>, ApiError> {
    let limit = listing.limit.map_or(DEFAULT_PAGE, |limit| limit.get().min(MAX_PAGE.into()) as u32);
    let cursor = Some(listing.cursor.as_str()).filter(|cursor| !cursor.is_empty());
    if cursor.is_some_and(|cursor| !id::is_session(cursor)) {
        return Err(ApiError::invalid_field("cursor", "must be the next_cursor of an earlier page"));
    }
    // No resource's name has an underscore, and every id has one.
    let harness = Some(listing.harness).filter(|harness| !harness.is_empty());
    let harness =
        harness.map(|harness| if harness.contains('_') { harness } else { id::harness(&tenant.namespace, &harness) });
    let search = listing.search.to_lowercase();
    let looked_at = if search.is_empty() && listing.status.is_none() { limit } else { MAX_SEARCHED };
    let mut sessions = server.ledger.sessions(&tenant.namespace, harness.as_deref(), cursor, looked_at + 1).await?;
    let mut next_cursor = sessions.get(looked_at as usize).map(|_| sessions[looked_at as usize - 1].id.clone());
    sessions.truncate(looked_at as usize);
    sessions.retain(|session| {
        listing.status.is_none_or(|wanted| wanted == status(session))
            && session.title.as_deref().unwrap_or_default().to_lowercase().contains(&search)
    });
    if sessions.len() > limit as usize {
        sessions.truncate(limit as usize);
        next_cursor = sessions.last().map(|last| last.id.clone());
    }
    Ok(Json(json!({"sessions": sessions.iter().map(view).collect::<Vec<_>>(), "next_cursor": next_cursor})))
}

pub async fn read(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    Ok(Json(view(&find_stored(&server, &tenant, &id).await?)))
}

pub async fn turns(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Response, ApiError> {
    let session = find_stored(&server, &tenant, &id).await?;
    Ok(lists::streamed(json!({"session_id": id}), [("turns", turn_views(&server, &session).boxed())]))
}

/// Answers with the status of the session's latest turn.
pub async fn cancel(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    find(&server, &tenant, &id).await?;
    if let Some(latest) = server.ledger.latest_turn(&tenant.namespace, &id).await? {
        server.hub.cancel(latest).await;
    }
    Ok(Json(json!({"id": id, "object": "session", "status": status(&find(&server, &tenant, &id).await?)})))
}

pub async fn delete(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    find(&server, &tenant, &id).await?;
    let deleted = json!({"id": id, "object": "session", "deleted": true});
    super::to_the_end(async move { server.hub.delete_session(&tenant.namespace, &id).await }).await??;
    Ok(Json(deleted))
}

/// Also a session that is not stored, which lasts long enough for its files to be fetched.
pub async fn find(server: &Server, tenant: &Tenant, id: &str) -> Result<Session, ApiError> {
    match server.ledger.session(&tenant.namespace, id).await? {
        Some(session) => Ok(session),
        None if server.ledger.has_expired(&tenant.namespace, id).await? => {
            Err(ApiError::new(StatusCode::NOT_FOUND, "session_expired", "The session has expired."))
        }
        None => Err(ApiError::not_found("session", id)),
    }
}

pub async fn find_stored(server: &Server, tenant: &Tenant, id: &str) -> Result<Session, ApiError> {
    Some(find(server, tenant, id).await?)
        .filter(|session| session.stored)
        .ok_or_else(|| ApiError::not_found("session", id))
}

fn status(session: &Session) -> Status {
    session.outcome.as_ref().map_or(Status::InProgress, Outcome::status)
}

pub fn view(session: &Session) -> Value {
    let mut view = json!({
        "id": session.id,
        "object": "session",
        "harness_id": session.harness_id,
        "container_id": id::container(&session.id),
        "title": session.title.as_deref().unwrap_or_default(),
        "status": status(session),
        "created_at": session.created_at / 1000,
        "updated_at": session.updated_at / 1000,
    });
    if let Some(origin) = &session.origin {
        view[if origin.is_handoff { "handed_off_from" } else { "branched_from" }] =
            json!({"response_id": origin.response_id, "session_id": origin.session_id, "turn": origin.turn});
    }
    view
}

pub fn turn_views(server: &Server, session: &Session) -> impl Stream<Item = Result<Value, BlobError>> + use<> {
    let (ledger, hub, links) = (server.ledger.clone(), server.hub.clone(), files::Links::new(server, session));
    let session_id = session.id.clone();
    async_stream::try_stream! {
        for Marker { id, imported, created_at, finished_at, .. } in ledger.history(&session_id).await? {
            hub.await_last_checkpoint(&id).await?;
            let Some(Record { exchange, tools, changes, response }) = ledger.record(&id).await? else { continue };
            yield json!({
                "id": id,
                "status": response["status"],
                "imported": imported,
                "user": exchange.user,
                "assistant": exchange.assistant,
                "tools": tools,
                "files": changes.named.iter().map(|artifact| links.view(artifact)).collect::<Vec<_>>(),
                "model": (!imported).then_some(&response["model"]),
                "usage": response["usage"],
                "created_at": created_at / 1000,
                "completed_at": finished_at.map(|time| time / 1000),
            });
        }
    }
}
