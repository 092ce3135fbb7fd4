//! The UHP server, with a file for each chapter of the protocol, and beside it the doors `openai` and `mcp`.

mod answers;
mod audit;
mod auth;
mod bases;
mod batches;
mod body;
mod budgets;
mod console;
mod cors;
mod deleted;
mod deliveries;
mod environments;
mod errors;
mod files;
mod harnesses;
mod keys;
mod lifecycle;
mod lists;
mod literal;
mod managers;
mod mcp;
mod memories;
mod messages;
mod model_calls;
mod observe;
mod open_requests;
mod openai;
mod openapi;
mod probes;
mod providers;
mod query;
mod repeats;
mod resources;
mod routes;
mod sessions;
mod sharing;
mod signing_keys;
mod streaming;
mod submit;
mod tasks;
mod timeline;
pub mod tls;
mod triggers;
mod usage;
mod users;

pub use auth::Authenticator;
pub use openapi::document as openapi_document;
pub use probes::router as probes;

use std::sync::Arc;

use axum::http::StatusCode;
use axum::{Router, middleware};
use tower::Layer;

use crate::admission::Admission;
use crate::catalog::Catalog;
use crate::cluster::{Keyring, Tenant, Tenants};
use crate::config::Config;
use crate::package::PackageStore;
use crate::store::{Blobs, Ledger};
use crate::turn::Hub;
use crate::uhp::ApiError;

pub struct Server {
    pub config: Arc<Config>,
    pub ledger: Ledger,
    pub blobs: Blobs,
    pub keyring: Arc<Keyring>,
    pub hub: Arc<Hub>,
    pub catalog: Arc<Catalog>,
    pub tenants: Arc<Tenants>,
    pub admission: Arc<Admission>,
    pub client: kube::Client,
    pub authenticator: Authenticator,
    pub callers: repeats::Callers,
}

impl Server {
    fn package_store<'a>(&'a self, tenant: &'a Tenant) -> PackageStore<'a> {
        self.admission.package_store(tenant)
    }
}

/// Runs work that must not stop halfway. A client that hangs up cancels its handler, but not this.
async fn run_detached<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Result<T, ApiError> {
    let failed =
        |_| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "uhpop_internal", "The request could not be carried out.");
    tokio::spawn(tracing::Instrument::in_current_span(work)).await.map_err(failed)
}

type Shared = axum::extract::State<Arc<Server>>;

pub fn router(server: Server) -> Router {
    let server = Arc::new(server);
    let cors = cors::layer(server.tenants.clone());
    let routes = routes::router(&server)
        .merge(console::router())
        .with_state(server)
        .layer(middleware::from_fn(observe::observe));
    // Wrapped as a whole, so that the layers also see the router's own 404s and 405s.
    let outermost_first = (
        cors,
        middleware::from_fn(body::keep_connection_usable),
        middleware::from_fn(lifecycle::negotiate),
        middleware::from_fn(errors::wrap_in_envelope),
    );
    Router::new().fallback_service(outermost_first.layer(routes))
}
