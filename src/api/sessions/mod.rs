//! Listing, reading, cancelling and deleting sessions.

pub mod view;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;

use self::view::{SessionList, SessionStatus, SessionView, TurnList, status};
use super::auth::Caller;
use super::deleted::{Deleted, Kind};
use super::{Server, Shared, lists};
use crate::cluster::Tenant;
use crate::store::Session;
use crate::uhp::{ApiError, Status, id};

const DEFAULT_PAGE: u32 = 20;
const MAX_PAGE: u32 = 200;
/// How many sessions a filtered page looks at. It may so be short without being the last.
const MAX_SEARCHED: u32 = 2000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// The most sessions to return. More than 200 counts as 200.
    #[param(value_type = Option<u64>, minimum = 1, default = 20)]
    limit: Option<std::num::NonZeroU64>,
    /// The `next_cursor` of the page before.
    #[serde(default)]
    cursor: String,
    /// A harness's id or resource name.
    #[serde(default)]
    harness: String,
    /// Text in the title, in any case.
    #[serde(default, rename = "uhpop_search")]
    search: String,
    /// The status of the latest turn.
    #[serde(rename = "uhpop_status")]
    status: Option<Status>,
}

/// List stored sessions
#[utoipa::path(
    get,
    path = "/v1/sessions",
    operation_id = "listSessions",
    params(Listing),
    responses((
        status = 200,
        description = "A page of sessions. With a search or a status it can be short, or empty, and not be the last.",
        body = SessionList,
    )),
)]
pub async fn list(
    State(server): Shared,
    Caller(tenant): Caller,
    Query(listing): Query<Listing>,
) -> Result<Json<SessionList>, ApiError> {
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
    Ok(Json(SessionList { sessions: sessions.iter().map(SessionView::new).collect(), next_cursor }))
}

/// Read a session
#[utoipa::path(
    get,
    path = "/v1/sessions/{id}",
    operation_id = "getSession",
    params(("id" = String, Path, description = "A session's id.")),
    responses((status = 200, description = "The session.", body = SessionView)),
)]
pub async fn read(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<SessionView>, ApiError> {
    Ok(Json(SessionView::new(&find_stored(&server, &tenant, &id).await?)))
}

/// List a session's turns
#[utoipa::path(
    get,
    path = "/v1/sessions/{id}/turns",
    operation_id = "listTurns",
    params(("id" = String, Path, description = "A session's id.")),
    responses((status = 200, description = "Oldest first.", body = TurnList)),
)]
pub async fn turns(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Response, ApiError> {
    let session = find_stored(&server, &tenant, &id).await?;
    let turns = lists::items(view::turns(&server, &session));
    Ok(lists::streamed(TurnList { session_id: id, turns: Vec::new() }, [("turns", turns)]))
}

/// Cancel a session's latest turn
#[utoipa::path(
    post,
    path = "/v1/sessions/{id}/cancel",
    operation_id = "cancelSession",
    params(("id" = String, Path, description = "A session's id.")),
    responses((status = 200, description = "The status of that turn.", body = SessionStatus)),
)]
pub async fn cancel(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<SessionStatus>, ApiError> {
    find(&server, &tenant, &id).await?;
    if let Some(latest) = server.ledger.latest_turn(&tenant.namespace, &id).await? {
        server.hub.cancel(latest).await;
    }
    Ok(Json(SessionStatus::new(&find(&server, &tenant, &id).await?)))
}

/// Delete a session with its responses and files
#[utoipa::path(
    delete,
    path = "/v1/sessions/{id}",
    operation_id = "deleteSession",
    params(("id" = String, Path, description = "A session's id.")),
    responses((status = 200, description = "It is gone.", body = Deleted)),
)]
pub async fn delete(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Deleted>, ApiError> {
    find(&server, &tenant, &id).await?;
    let deleted = Deleted::new(Kind::Session, id.clone());
    super::run_detached(async move { server.hub.delete_session(&tenant.namespace, &id).await }).await??;
    Ok(deleted)
}

/// Another path for deleteSession
#[utoipa::path(
    delete,
    path = "/v1/traces/{id}",
    operation_id = "deleteTrace",
    params(("id" = String, Path, description = "A session's id.")),
    responses((status = 200, description = "It is gone.", body = Deleted)),
)]
pub async fn delete_trace(server: Shared, caller: Caller, id: Path<String>) -> Result<Json<Deleted>, ApiError> {
    delete(server, caller, id).await
}

/// Finds a session. It can be one that is not stored, which lasts long enough for its files to be fetched.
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
