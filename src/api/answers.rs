//! Sends stored responses, within their tenant's share of memory and without ever holding a long text whole.

use std::sync::Arc;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;

use super::Server;
use crate::cluster::Tenant;
use crate::memory_budget::{MEMORY, Purpose};
use crate::store::EXPANSION_BYTES;
use crate::uhp::{ApiError, whole_length};

const JSON: (header::HeaderName, &str) = (header::CONTENT_TYPE, "application/json");

/// The response as it is now, hidden or not. It waits for memory, since its task may have run for this very request.
pub async fn stored_response(server: &Server, tenant: &Tenant, id: &str) -> Result<Response, ApiError> {
    let share = MEMORY.share(&tenant.namespace, Purpose::Answer);
    let sizes = server.ledger.sizes(id).await?;
    let expansion = if sizes.pieces > 0 { EXPANSION_BYTES } else { 0 };
    let mut memory = share.reserve(2 * sizes.body + expansion).await;
    let json = share.throttled(server.ledger.response(id)).await?.ok_or_else(|| ApiError::not_found("response", id))?;
    memory.shrink_to(2 * json.len() + expansion);
    let memory = Arc::new(memory);
    let length = [(header::CONTENT_LENGTH, whole_length(&json))];
    let parts = server.ledger.expand(id, json, &share).map_ok(move |part| memory.attach(part));
    Ok(([JSON], length, Body::from_stream(parts)).into_response())
}

pub fn json_response(json: impl Into<Body>) -> Response {
    ([JSON], json.into()).into_response()
}
