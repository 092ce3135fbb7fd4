//! The kubelet's probes. The server listens only once it is ready, so both always pass.

use axum::Router;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

/// The probes alone, which is all that a port without TLS serves when another has it.
pub fn router() -> Router {
    OpenApiRouter::default().routes(routes!(health)).routes(routes!(readiness)).into()
}

/// Liveness probe
#[utoipa::path(
    get,
    path = "/healthz",
    operation_id = "checkHealth",
    responses((status = 200, description = "The text `ok`. The server listens only once it is ready.", body = str)),
)]
pub async fn health() -> &'static str {
    "ok"
}

/// Readiness probe
#[utoipa::path(
    get,
    path = "/readyz",
    operation_id = "checkReadiness",
    responses((status = 200, description = "The text `ok`. The server listens only once it is ready.", body = str)),
)]
pub async fn readiness() -> &'static str {
    "ok"
}
