//! The kubelet's probes. The server listens only once it is ready, so both always pass.

use axum::Router;
use axum::routing::get;

/// The probes alone, which is all that a port without TLS serves when another has it.
pub fn router() -> Router {
    Router::new().route("/healthz", get(health)).route("/readyz", get(readiness))
}

pub async fn health() -> &'static str {
    "ok"
}

pub async fn readiness() -> &'static str {
    "ok"
}
