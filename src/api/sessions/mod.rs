//! Listing, reading, cancelling and deleting sessions.

pub mod view;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use futures::{StreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use self::view::{SessionList, SessionStatus, SessionView, TurnList, status};
use super::auth::Principal;
use super::deleted::{Deleted, Kind};
use super::query::{Ignored, metadata_key};
use super::{Shared, lists};
use crate::store::{SessionFilter, stored_user};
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
    /// The end user that they belong to.
    user: Option<String>,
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
    params(
        Listing,
        (
            "metadata" = Option<HashMap<String, String>>, Query, style = DeepObject, explode,
            description = "Written `metadata[key]=value`: a text, number or boolean in their first request's metadata.",
        ),
    ),
    responses((
        status = 200,
        description = "A page of sessions. With a search or a status it can be short, or empty, and not be the last.",
        body = SessionList,
    )),
)]
pub async fn list(
    State(server): Shared,
    principal: Principal,
    Query(listing): Query<Listing>,
    Query(parameters): Query<Vec<(String, String)>>,
    Ignored(ignored_parameters): Ignored,
) -> Result<Response, ApiError> {
    let limit = listing.limit.map_or(DEFAULT_PAGE, |limit| limit.get().min(MAX_PAGE.into()) as u32);
    let cursor = Some(listing.cursor.as_str()).filter(|cursor| !cursor.is_empty());
    if cursor.is_some_and(|cursor| !id::is_session(cursor)) {
        return Err(ApiError::invalid_field("cursor", "must be the next_cursor of an earlier page"));
    }
    // No resource's name has an underscore, and every id has one.
    let harness = Some(listing.harness).filter(|harness| !harness.is_empty());
    let harness =
        harness.map(
            |harness| if harness.contains('_') { harness } else { id::harness(&principal.tenant.namespace, &harness) },
        );
    let asked = SessionFilter {
        harness_id: harness,
        user: listing.user.as_deref().map(stored_user),
        metadata: parameters
            .into_iter()
            .filter_map(|(name, text)| Some((metadata_key(&name)?.to_owned(), text)))
            .collect(),
        before: cursor.map(str::to_owned),
    };
    let search = listing.search.to_lowercase();
    let looked_at = if search.is_empty() && listing.status.is_none() { limit } else { MAX_SEARCHED };
    let mut sessions = principal.sessions(&server.ledger, asked, looked_at + 1).await?;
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
    // One at a time, since each one's metadata may be long.
    let views = stream::iter(sessions).then(move |session| {
        let ledger = server.ledger.clone();
        async move { Ok(SessionView::read(&ledger, session).await?) }
    });
    let list = SessionList { sessions: Vec::new(), next_cursor, ignored_parameters };
    Ok(lists::streamed(list, [("sessions", lists::items(views))]))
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
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<SessionView>, ApiError> {
    Ok(Json(SessionView::read(&server.ledger, principal.stored_session(&server.ledger, &id).await?).await?))
}

/// List a session's turns
#[utoipa::path(
    get,
    path = "/v1/sessions/{id}/turns",
    operation_id = "listTurns",
    params(("id" = String, Path, description = "A session's id.")),
    responses((status = 200, description = "Oldest first.", body = TurnList)),
)]
pub async fn turns(State(server): Shared, principal: Principal, Path(id): Path<String>) -> Result<Response, ApiError> {
    let session = principal.stored_session(&server.ledger, &id).await?;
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
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<SessionStatus>, ApiError> {
    principal.session(&server.ledger, &id).await?;
    if let Some(latest) = server.ledger.latest_turn(&principal.tenant.namespace, &id).await? {
        server.hub.cancel(latest).await;
    }
    Ok(Json(SessionStatus::new(&principal.session(&server.ledger, &id).await?)))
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
    principal: Principal,
    Path(id): Path<String>,
) -> Result<Json<Deleted>, ApiError> {
    principal.session(&server.ledger, &id).await?;
    let deleted = Deleted::new(Kind::Session, id.clone());
    super::run_detached(async move { server.hub.delete_session(&principal.tenant.namespace, &id).await }).await??;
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
pub async fn delete_trace(server: Shared, caller: Principal, id: Path<String>) -> Result<Json<Deleted>, ApiError> {
    delete(server, caller, id).await
}
