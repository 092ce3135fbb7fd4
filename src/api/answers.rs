//! Sends stored responses, within their tenant's share of memory and without ever holding a long text whole.

use std::sync::Arc;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::TryStreamExt;

use super::Server;
use crate::cluster::Tenant;
use crate::memory_budget::{MEMORY, Purpose, Reservation, Share};
use crate::store::EXPANSION_BYTES;
use crate::uhp::{ApiError, whole_length};

const JSON: (header::HeaderName, &str) = (header::CONTENT_TYPE, "application/json");
/// For any answer once a task exists, since a retry would run it twice.
pub const NO_RETRY: [(&str, &str); 1] = [("x-should-retry", "false")];

/// A response's JSON, which may refer to pieces, with the memory for sending it.
pub struct Loaded {
    pub json: String,
    id: String,
    share: Share,
    memory: Reservation,
}

impl Loaded {
    /// The response as it is now, hidden or not, with room for so many copies of it. It waits for memory, since its task
    /// may have run for this very request.
    pub async fn read(server: &Server, tenant: &Tenant, id: &str, copies: usize) -> Result<Self, ApiError> {
        let share = MEMORY.share(&tenant.namespace, Purpose::Answer);
        let sizes = server.ledger.sizes(id).await?;
        let expansion = if sizes.pieces > 0 { EXPANSION_BYTES } else { 0 };
        let mut memory = share.reserve(copies * sizes.body + expansion).await;
        let json =
            share.throttled(server.ledger.response(id)).await?.ok_or_else(|| ApiError::not_found("response", id))?;
        memory.shrink_to(copies * json.len() + expansion);
        Ok(Self { json, id: id.to_owned(), share, memory })
    }

    pub fn send(self, server: &Server) -> Response {
        let memory = Arc::new(self.memory);
        let length = [(header::CONTENT_LENGTH, whole_length(&self.json))];
        let parts = server.ledger.expand(&self.id, self.json, &self.share).map_ok(move |part| memory.attach(part));
        ([JSON], length, Body::from_stream(parts)).into_response()
    }
}

pub async fn stored_response(server: &Server, tenant: &Tenant, id: &str) -> Result<Response, ApiError> {
    Ok(Loaded::read(server, tenant, id, 2).await?.send(server))
}

pub fn json_response(json: impl Into<Body>) -> Response {
    ([JSON], json.into()).into_response()
}
