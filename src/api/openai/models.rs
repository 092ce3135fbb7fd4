//! Harnesses as models. `reviewer` is that harness with its default model, and `reviewer/gpt-5.4` with another.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::api::auth::Principal;
use crate::api::{Server, Shared};
use crate::crd::Harness;
use crate::uhp::ApiError;

/// The name of the harness, and the model if one is named.
pub fn resolve<'a>(principal: &Principal, name: &'a str) -> Result<(String, Option<&'a str>), ApiError> {
    let (reference, model) = name.split_once('/').map_or((name, None), |(harness, model)| (harness, Some(model)));
    let tenant = &principal.tenant;
    let by_display_name =
        || tenant.list_harnesses().iter().find(|each| each.uhp_name() == reference).map(Harness::name_any);
    let harness = tenant.harness(reference).map(|found| found.name_any()).or_else(by_display_name);
    let harness = harness.filter(|harness| principal.only_harness().is_none_or(|only| only == harness));
    Ok((harness.ok_or_else(|| not_found(name))?, model))
}

fn not_found(name: &str) -> ApiError {
    let message =
        format!("There is no model '{name}'. Name a harness, or harness/model, as GET /openai/v1/models lists.");
    ApiError::new(StatusCode::NOT_FOUND, "model_not_found", message).param("model")
}

fn all(server: &Server, principal: &Principal) -> Vec<Value> {
    let tenant = &principal.tenant;
    let mut models = Vec::new();
    for harness in tenant.list_harnesses() {
        let name = harness.name_any();
        if principal.only_harness().is_some_and(|only| *only != name) {
            continue;
        }
        let own: Vec<_> = harness.spec.models.iter().map(|model| model.name.as_str()).collect();
        let mut usable = if own.is_empty() { server.catalog.models() } else { own };
        usable.retain(|model| server.admission.check_harness(tenant, &harness, Some(model)).is_ok());
        let created = harness.creation_timestamp().map_or(0, |time| time.0.as_second());
        let ids = [name.clone()].into_iter().chain(usable.iter().map(|model| format!("{name}/{model}")));
        models.extend(
            ids.map(|id| json!({"id": id, "object": "model", "created": created, "owned_by": tenant.namespace})),
        );
    }
    models
}

/// List harnesses as models
#[utoipa::path(
    get,
    path = "/openai/v1/models",
    operation_id = "listModelsForOpenai",
    responses((status = 200, description = "OpenAI's list of models.", body = Object)),
)]
pub async fn list(State(server): Shared, principal: Principal) -> Json<Value> {
    Json(json!({"object": "list", "data": all(&server, &principal)}))
}

/// Read a harness as a model
#[utoipa::path(
    get,
    path = "/openai/v1/models/{id}",
    operation_id = "getModelForOpenai",
    params(("id" = String, Path, description = "A harness's name, alone or with a slash and a model.")),
    responses((status = 200, description = "OpenAI's model.", body = Object)),
)]
pub async fn read(
    State(server): Shared,
    principal: Principal,
    Path(name): Path<String>,
) -> Result<Json<Value>, ApiError> {
    let id = match resolve(&principal, &name)? {
        (harness, Some(model)) => format!("{harness}/{model}"),
        (harness, None) => harness,
    };
    all(&server, &principal).into_iter().find(|model| model["id"] == id).map(Json).ok_or_else(|| not_found(&name))
}
