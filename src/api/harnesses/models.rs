//! The models that a harness or a base can run.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, State};
use futures::future::join_all;
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::auth::Caller;
use crate::api::{Server, Shared};
use crate::catalog::Route;
use crate::provider::ModelFacts;
use crate::uhp::ApiError;

#[derive(Serialize, ToSchema)]
pub struct HarnessModels {
    harness_id: String,
    backend: String,
    default: String,
    fallback: String,
    models: Vec<Model>,
}

#[derive(Serialize, ToSchema)]
pub struct Catalog {
    backends: BTreeMap<String, Backend>,
}

/// The models of one base, which UHP calls a backend.
#[derive(Serialize, ToSchema)]
struct Backend {
    default: String,
    models: Vec<Model>,
}

#[derive(Serialize, ToSchema)]
struct Model {
    id: String,
    label: String,
    backend: String,
    available: bool,
    default: bool,
    uhpop_facts: Facts,
}

/// What is known of a model. A member is absent if it is unknown.
#[derive(Serialize, ToSchema)]
#[schema(as = ModelFacts)]
struct Facts {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    context_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    price: Option<Price>,
}

/// US dollars for a million tokens, below any long-context tier.
#[derive(Serialize, ToSchema)]
struct Price {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
}

impl From<ModelFacts> for Facts {
    fn from(facts: ModelFacts) -> Self {
        let price = facts.price.map(|price| Price {
            input: price.input,
            output: price.output,
            cache_read: price.cache_read.unwrap_or(price.input),
            cache_write: price.cache_write.unwrap_or(price.input),
        });
        Self { context_tokens: facts.context_tokens, max_output_tokens: facts.max_output_tokens, price }
    }
}

/// List the models for a harness
#[utoipa::path(
    get,
    path = "/v1/harnesses/{id}/models",
    operation_id = "listHarnessModels",
    params(("id" = String, Path, description = "A harness's id or resource name.")),
    responses((status = 200, description = "Every model, and whether this harness can run it.", body = HarnessModels)),
)]
pub async fn for_harness(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<HarnessModels>, ApiError> {
    let harness = super::find(&tenant, &id)?;
    let default = server.admission.default_model(&tenant, &harness).unwrap_or_default();
    let own: Vec<_> = harness.spec.models.iter().map(|model| model.name.as_str()).collect();
    let route =
        |model: &str| server.admission.check_harness(&tenant, &harness, Some(model)).ok().map(|(_, route)| route);
    let ids = if own.is_empty() { server.catalog.models() } else { own };
    let models = model_list(&server, &harness.spec.base, default, ids, route).await;
    Ok(Json(HarnessModels {
        harness_id: harness.uhp_id(),
        backend: harness.spec.base.clone(),
        default: default.to_owned(),
        fallback: default.to_owned(),
        models,
    }))
}

/// List the models for each base
#[utoipa::path(
    get,
    path = "/v1/models",
    operation_id = "listModels",
    responses((status = 200, description = "One backend for each base.", body = Catalog)),
)]
pub async fn catalog(State(server): Shared, Caller(tenant): Caller) -> Json<Catalog> {
    let backends = server.config.bases.iter().map(async |(name, base)| {
        let default = server.catalog.default_model(&tenant, base).unwrap_or_default();
        let route = |id: &str| server.catalog.route_for(&tenant, &base.apis, id, None).ok();
        let models = model_list(&server, name, default, server.catalog.models(), route).await;
        (name.clone(), Backend { default: default.to_owned(), models })
    });
    let backends = join_all(backends.collect::<Vec<_>>()).await;
    Json(Catalog { backends: backends.into_iter().collect() })
}

async fn model_list(
    server: &Server,
    backend: &str,
    default: &str,
    ids: Vec<&str>,
    route: impl Fn(&str) -> Option<Route>,
) -> Vec<Model> {
    let mut models = Vec::new();
    for id in ids {
        let route = route(id);
        models.push(async move {
            let available = match route {
                Some(route) => server.catalog.is_available(route, id).await,
                None => false,
            };
            Model {
                id: id.to_owned(),
                label: id.to_owned(),
                backend: backend.to_owned(),
                available,
                default: id == default,
                uhpop_facts: server.catalog.facts(id).into(),
            }
        });
    }
    join_all(models).await
}
