//! Who is calling.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;

use super::Server;
use crate::cluster::Tenant;
use crate::net::bearer_token;
use crate::uhp::Refusal;

/// The tenant whose key the request carries. Everything that a handler reads is scoped to it.
pub struct Caller(pub Arc<Tenant>);

impl FromRequestParts<Arc<Server>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refusal> {
        let refuse = |code, message| Refusal::new(StatusCode::UNAUTHORIZED, code, message);
        let token = bearer_token(&parts.headers)
            .ok_or_else(|| refuse("missing_credential", "Send an API key as 'Authorization: Bearer <key>'."))?;
        server
            .tenants
            .authenticate(token)
            .map(Self)
            .ok_or_else(|| refuse("invalid_credential", "The API key is unknown or revoked."))
    }
}
