//! The API over TLS, with the certificate of a Secret as that changes.

use std::sync::Arc;

use axum::http::{HeaderValue, header};
use axum::response::Response;
use axum::{Router, middleware};
use futures::StreamExt;
use k8s_openapi::api::core::v1::Secret;
use tokio::net::TcpListener;

use crate::cluster::{Cache, secret_text};
use crate::net::{Certificate, Drain};

pub async fn serve(listener: TcpListener, secrets: Cache<Secret>, router: Router, drain: Drain) {
    let certificate = Arc::new(Certificate::default());
    let reloading = secrets.changes().for_each(async |name| {
        let secret = secrets.get(&name).unwrap_or_default();
        let [chain, key] = ["tls.crt", "tls.key"].map(|field| secret_text(&secret, field).unwrap_or_default());
        match certificate.replace(chain, key) {
            Ok(()) => tracing::info!(secret = name, "loaded the TLS certificate"),
            Err(error) => {
                tracing::error!(secret = name, error = format!("{error:#}"), "cannot load the TLS certificate")
            }
        }
    });
    let router = router.layer(middleware::map_response(async |mut response: Response| {
        response.headers_mut().insert(header::STRICT_TRANSPORT_SECURITY, HeaderValue::from_static("max-age=31536000"));
        response
    }));
    tokio::join!(drain.serve_clients(listener, certificate.clone().server(), router), reloading);
}
