//! Bounds how many requests a tenant has open, streams included.

use axum::body::Body;
use axum::extract::Request;
use axum::http::Method;
use axum::middleware::Next;
use axum::response::Response;
use http_body_util::BodyExt;

use crate::cluster::Tenant;
use crate::memory_budget::MEMORY;
use crate::uhp::ApiError;

/// Answers a request, which counts against its tenant until the last byte of the answer has gone.
pub async fn run_counted(tenant: &Tenant, request: Request, next: Next) -> Result<Response, ApiError> {
    // These are how a tenant gets back under any limit.
    if request.method() == Method::DELETE || request.uri().path().ends_with("/cancel") {
        return Ok(next.run(request).await);
    }
    let permit = MEMORY.open_request(&tenant.namespace)?;
    // Unlike the other adapters, `map_err` keeps the body's length.
    let hold_permit = move |error| {
        let _held = &permit;
        error
    };
    Ok(next.run(request).await.map(|body| Body::new(body.map_err(hold_permit))))
}
