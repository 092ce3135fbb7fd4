//! The UHP server, with a file for each chapter of the protocol.

mod audit;
mod auth;
mod bases;
mod body;
mod console;
mod errors;
mod files;
mod harnesses;
mod keys;
mod lifecycle;
mod lists;
mod managers;
mod observe;
mod providers;
mod repeats;
mod sessions;
mod sharing;
mod streaming;
mod tasks;
pub mod tls;
mod usage;

pub use auth::Authenticator;

use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::{delete, get, post};
use axum::{Router, middleware};

use crate::admission::Admission;
use crate::catalog::Catalog;
use crate::cluster::{Keyring, Tenant, Tenants};
use crate::config::Config;
use crate::package::Shelf;
use crate::store::{Blobs, Ledger};
use crate::turn::Hub;
use crate::uhp::Refusal;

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
    fn shelf<'a>(&'a self, tenant: &'a Tenant) -> Shelf<'a> {
        self.admission.shelf(tenant)
    }
}

/// A client that drops cancels its handler. This is for work that must not stop halfway.
async fn to_the_end<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Result<T, Refusal> {
    let failed =
        |_| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "uhpop_internal", "The request could not be carried out.");
    tokio::spawn(tracing::Instrument::in_current_span(work)).await.map_err(failed)
}

type Shared = axum::extract::State<Arc<Server>>;

/// All that a port without TLS serves when another has it.
pub fn probes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    // The server listens only once it is ready.
    Router::new().route("/healthz", get(async || "ok")).route("/readyz", get(async || "ok"))
}

pub fn router(server: Server) -> Router {
    let routes = probes()
        .route("/v1/uhp", get(lifecycle::discovery))
        .route("/v1/openapi.json", get(lifecycle::openapi))
        .route("/v1/auth", get(auth::sign_in::describe))
        .route("/v1/auth/session", post(auth::sign_in::begin).delete(auth::sign_in::end))
        .route("/v1/auth/oidc", get(auth::code_flow::start))
        .route("/v1/auth/oidc/callback", get(auth::code_flow::finish))
        .route("/v1/keys", get(keys::list).post(keys::create))
        .route("/v1/keys/{name}", delete(keys::revoke))
        .route("/v1/harnesses", get(harnesses::list).post(harnesses::manage::create))
        .route(
            "/v1/harnesses/{id}",
            get(harnesses::read).put(harnesses::manage::replace).delete(harnesses::manage::delete),
        )
        .route("/v1/harnesses/{id}/events", get(harnesses::events))
        .route("/v1/harnesses/{id}/skills/{name}/files", get(harnesses::packages::skill_files))
        .route("/v1/harnesses/{id}/plugins/{name}/files", get(harnesses::packages::plugin_files))
        .route("/v1/harnesses/{id}/plugin", get(harnesses::packages::export))
        .route("/v1/harnesses/{id}/models", get(harnesses::models))
        .route("/v1/harnesses/{id}/manifest", get(harnesses::manifest::read))
        .route("/v1/bases", get(bases::list))
        .route("/v1/models", get(harnesses::catalog))
        .route("/v1/providers", get(providers::list))
        .route("/v1/usage", get(usage::report))
        .route("/v1/responses", post(tasks::create))
        .route("/v1/responses/{id}", get(tasks::read).delete(tasks::delete))
        .route("/v1/responses/{id}/input_items", get(tasks::input_items))
        .route("/v1/responses/{id}/cancel", post(tasks::cancel))
        .route("/v1/responses/{id}/handoff", post(tasks::hand_off))
        .route("/v1/sessions", get(sessions::list))
        .route("/v1/sessions/{id}", get(sessions::read).delete(sessions::delete))
        .route("/v1/traces/{id}", delete(sessions::delete))
        .route("/v1/sessions/{id}/turns", get(sessions::turns))
        .route("/v1/sessions/{id}/cancel", post(sessions::cancel))
        .route("/v1/sessions/{id}/files", get(files::list))
        .route("/v1/sessions/{id}/files/archive", get(files::archive::zip))
        .route("/v1/sessions/{id}/share", post(sharing::publish).get(sharing::read).delete(sharing::revoke))
        .route("/v1/shares/{id}", get(sharing::open))
        .route("/v1/shares/{id}/files/{file_id}/content", get(sharing::download))
        .route("/v1/files", post(files::uploads::create))
        .route("/v1/files/{id}", get(files::uploads::read).delete(files::uploads::delete))
        .route("/v1/files/{id}/content", get(files::uploads::content))
        .route("/v1/containers/{id}/files/{file_id}/content", get(files::content))
        .route("/v1/containers/{id}/files/{file_id}/pdf", get(files::preview))
        .merge(console::router())
        .with_state(Arc::new(server))
        .layer(middleware::from_fn(observe::observe));
    // Wrapped as a whole, so that the layers also see the router's own 404s and 405s.
    Router::new()
        .fallback_service(routes)
        .layer(middleware::from_fn(errors::envelop))
        .layer(middleware::from_fn(lifecycle::negotiate))
        .layer(middleware::from_fn(body::keep_connection_sound))
}
