//! The platform's providers, and whether each takes its key.

use axum::Json;
use axum::extract::State;
use futures::future::join_all;
use serde_json::{Value, json};

use super::Shared;
use super::auth::Caller;

/// Addresses and the names of Secrets are the platform's business, and stay out.
pub async fn list(State(server): Shared, Caller(_): Caller) -> Json<Value> {
    let mut entries = Vec::new();
    for (name, provider) in &server.config.providers {
        let status = server.catalog.provider_status(name);
        entries.push(async move {
            let status = status.await;
            json!({"id": name, "object": "uhpop_provider", "api": provider.api, "models": provider.models, "status": status})
        });
    }
    Json(json!({"providers": join_all(entries).await}))
}
