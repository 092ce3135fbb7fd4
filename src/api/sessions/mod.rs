//! Reading, renaming, cancelling and deleting sessions.

pub mod listing;
pub mod view;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::response::Response;
use serde::Deserialize;
use utoipa::ToSchema;

use self::view::{SessionStatus, SessionView, TurnList};
use super::auth::Principal;
use super::deleted::{Deleted, Kind};
use super::{Shared, body, lists};
use crate::uhp::ApiError;

const MAX_TITLE_CHARS: usize = 120;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionUpdate {
    /// One line. With null or a blank one, the session has the title of its first request again.
    #[schema(required, max_length = 120)]
    #[serde(deserialize_with = "Option::deserialize")]
    title: Option<String>,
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

/// Rename a session
#[utoipa::path(
    patch,
    path = "/v1/sessions/{id}",
    operation_id = "updateSession",
    params(("id" = String, Path, description = "A session's id.")),
    request_body = SessionUpdate,
    responses((status = 200, description = "The session.", body = SessionView)),
)]
pub async fn rename(
    server: Shared,
    principal: Principal,
    id: Path<String>,
    body: Body,
) -> Result<Json<SessionView>, ApiError> {
    principal.stored_session(&server.ledger, &id).await?;
    let body = body::read(body, body::SMALL_BYTES as usize).await?;
    let SessionUpdate { title } = body::parse(&body, ApiError::invalid_input)?;
    let title = title.as_deref().map(str::trim).filter(|title| !title.is_empty());
    if title.is_some_and(|title| title.chars().count() > MAX_TITLE_CHARS || title.contains(char::is_control)) {
        return Err(ApiError::invalid_field(
            "title",
            &format!("must be one line of at most {MAX_TITLE_CHARS} characters"),
        ));
    }
    server.ledger.rename_session(&id, title).await?;
    read(server, principal, id).await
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
