//! Lets pages at the tenants' allowed origins call the API with user tokens.

use std::sync::Arc;
use std::time::Duration;

use axum::http::request::Parts;
use axum::http::{HeaderValue, Method};
use tower_http::cors::{AllowHeaders, AllowOrigin, Any, CorsLayer};

use super::auth::user_tokens;
use crate::cluster::Tenants;
use crate::net::bearer_token;

/// A preflight has no credential, so any tenant's origin passes it. The token's own tenant is asked afterwards.
/// Cookies are never allowed, and no page can read what it asked for with a key.
pub fn layer(tenants: Arc<Tenants>) -> CorsLayer {
    let is_allowed = move |origin: &HeaderValue, request: &Parts| {
        let origin = origin.to_str().unwrap_or_default();
        (request.method == Method::OPTIONS || bearer_token(&request.headers).is_some_and(user_tokens::is_one))
            && tenants.all().iter().any(|tenant| tenant.policy().allowed_origins.matches(origin))
    };
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(is_allowed))
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(Any)
        .max_age(Duration::from_secs(600))
}
