//! Sessions.

use axum::Json;
use axum::extract::{Path, State};
use serde_json::{Value, json};

use super::Shared;
use super::auth::Caller;
use crate::link::Outcome;
use crate::uhp::{Refusal, Status};

/// Answers with the status of the session's latest turn.
pub async fn cancel(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Value>, Refusal> {
    let latest = async || {
        server.ledger.latest_turn(&tenant.namespace, &id).await?.ok_or_else(|| Refusal::not_found("session", &id))
    };
    server.controller.cancel(latest().await?).await;
    let status = latest().await?.outcome.as_ref().map_or(Status::InProgress, Outcome::status);
    Ok(Json(json!({"id": id, "object": "session", "status": status})))
}
