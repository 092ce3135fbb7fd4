//! The UHP server, with a file for each chapter of the protocol.

mod auth;
mod body;
mod errors;
mod harnesses;
mod lifecycle;
mod sessions;
mod streaming;
mod tasks;

use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Router, middleware};

use crate::bridge::Hub;
use crate::catalog::Catalog;
use crate::cluster::Tenants;
use crate::config::Config;
use crate::controller::Controller;
use crate::store::Ledger;

pub struct Server {
    pub config: Arc<Config>,
    pub ledger: Ledger,
    pub hub: Arc<Hub>,
    pub catalog: Arc<Catalog>,
    pub tenants: Arc<Tenants>,
    pub controller: Arc<Controller>,
}

type Shared = axum::extract::State<Arc<Server>>;

pub fn router(server: Server) -> Router {
    let routes = Router::new()
        // The server listens only once it is ready.
        .route("/healthz", get(async || "ok"))
        .route("/readyz", get(async || "ok"))
        .route("/v1/uhp", get(lifecycle::discovery))
        .route("/v1/harnesses", get(harnesses::list))
        .route("/v1/harnesses/{id}", get(harnesses::read))
        .route("/v1/harnesses/{id}/models", get(harnesses::models))
        .route("/v1/models", get(harnesses::catalog))
        .route("/v1/responses", post(tasks::create))
        .route("/v1/responses/{id}", get(tasks::read).delete(tasks::delete))
        .route("/v1/responses/{id}/input_items", get(tasks::input_items))
        .route("/v1/responses/{id}/cancel", post(tasks::cancel))
        .route("/v1/sessions/{id}/cancel", post(sessions::cancel))
        .with_state(Arc::new(server));
    // Wrapped as a whole, so that the layers also see the router's own 404s and 405s.
    Router::new()
        .fallback_service(routes)
        .layer(middleware::from_fn(errors::envelop))
        .layer(middleware::from_fn(lifecycle::negotiate))
}
