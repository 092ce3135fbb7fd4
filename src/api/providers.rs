//! The platform's providers, and whether each takes its key.

use axum::Json;
use axum::extract::State;
use futures::future::join_all;
use serde::Serialize;
use utoipa::ToSchema;

use super::Shared;
use super::literal::literal;
use crate::catalog::ProviderStatus;
use crate::provider::Api;

literal!(ProviderObject = "uhpop_provider");

#[derive(Serialize, ToSchema)]
pub struct ProviderList {
    providers: Vec<Provider>,
}

/// A provider of models.
// Addresses and the names of Secrets are the platform's business, and stay out.
#[derive(Serialize, ToSchema)]
struct Provider {
    id: String,
    #[schema(inline)]
    object: ProviderObject,
    api: Api,
    models: Vec<String>,
    /// What came of trying its key. It is `unverified` if it gives no list of models to try the key on.
    status: ProviderStatus,
}

/// List the platform's providers, and try each one's key
#[utoipa::path(
    get,
    path = "/v1/providers",
    operation_id = "listProviders",
    responses((status = 200, description = "Every provider, fallbacks included.", body = ProviderList)),
)]
pub async fn list(State(server): Shared) -> Json<ProviderList> {
    let mut providers = Vec::new();
    for (name, provider) in &server.config.providers {
        let status = server.catalog.provider_status(name);
        providers.push(async move {
            Provider {
                id: name.clone(),
                object: ProviderObject,
                api: provider.api,
                models: provider.models.clone(),
                status: status.await,
            }
        });
    }
    Json(ProviderList { providers: join_all(providers).await })
}
