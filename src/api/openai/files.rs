//! Listing uploads. The other routes for them are UHP's own.

use axum::Json;
use axum::extract::{Query, State};
use serde_json::{Value, json};

use super::page::Paging;
use crate::api::Shared;
use crate::api::auth::Principal;
use crate::api::files::uploads;
use crate::uhp::ApiError;

/// List uploads
#[utoipa::path(
    get,
    path = "/openai/v1/files",
    operation_id = "listUploadsForOpenai",
    params(Paging),
    responses((status = 200, description = "OpenAI's list of files, newest first.", body = Object)),
)]
pub async fn list(
    State(server): Shared,
    principal: Principal,
    Query(paging): Query<Paging>,
) -> Result<Json<Value>, ApiError> {
    let user = principal.only_user().map(String::as_str);
    let tenant = &principal.tenant.namespace;
    let found = server.ledger.uploads(tenant, user, uploads::PREFIX, paging.after.as_deref(), paging.wanted()).await?;
    Ok(paging.page(found.iter().map(|upload| json!(uploads::view(upload).0)).collect()))
}
