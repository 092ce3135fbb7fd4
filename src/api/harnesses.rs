//! Harnesses and their models.

use axum::Json;
use axum::extract::{Path, State};
use futures::future::join_all;
use kube::ResourceExt;
use serde_json::{Map, Value, json};

use super::auth::Caller;
use super::{Server, Shared};
use crate::cluster::Tenant;
use crate::crd::Harness;
use crate::uhp::Refusal;

pub async fn list(State(server): Shared, Caller(tenant): Caller) -> Json<Value> {
    let harnesses: Vec<_> = tenant.list_harnesses().iter().map(|harness| view(&server, harness)).collect();
    Json(json!({"harnesses": harnesses}))
}

pub async fn read(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Value>, Refusal> {
    Ok(Json(view(&server, &find(&tenant, &id)?)))
}

pub async fn models(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Value>, Refusal> {
    let harness = find(&tenant, &id)?;
    let default = server.controller.default_model(&harness).unwrap_or_default();
    let can_run = |model: &str| server.controller.check_harness(&tenant, &harness, Some(model)).is_ok();
    let models = model_list(&server, &harness.spec.base, default, can_run).await;
    Ok(Json(
        json!({"harness_id": harness.uhp_id(), "backend": harness.spec.base, "default": default, "fallback": default, "models": models}),
    ))
}

/// Each base is one of UHP's backends.
pub async fn catalog(State(server): Shared, _: Caller) -> Json<Value> {
    let backends = server.config.bases.iter().map(async |(name, base)| {
        let default = server.catalog.default_model(base).unwrap_or_default();
        (name.clone(), json!({"default": default, "models": model_list(&server, name, default, |_| true).await}))
    });
    let backends: Map<_, _> = join_all(backends.collect::<Vec<_>>()).await.into_iter().collect();
    Json(json!({"backends": backends}))
}

async fn model_list(server: &Server, backend: &str, default: &str, can_run: impl Fn(&str) -> bool) -> Vec<Value> {
    let mut entries = Vec::new();
    for id in server.catalog.models() {
        let base = server.config.bases.get(backend).filter(|_| can_run(id));
        entries.push(async move {
            let available = match base {
                Some(base) => server.catalog.is_available(base, id).await,
                None => false,
            };
            json!({"id": id, "label": id, "backend": backend, "available": available, "default": id == default})
        });
    }
    join_all(entries).await
}

fn find(tenant: &Tenant, id: &str) -> Result<Harness, Refusal> {
    tenant.harness(id).and_then(|found| found.0.clone().ok()).ok_or_else(|| Refusal::not_found("harness", id))
}

fn view(server: &Server, harness: &Harness) -> Value {
    let spec = &harness.spec;
    json!({
        "id": harness.uhp_id(),
        "object": "harness",
        "name": spec.display_name.clone().unwrap_or_else(|| harness.name_any()),
        "base": spec.base,
        "baseLabel": server.config.bases.get(&spec.base).map_or(&spec.base, |base| &base.label),
        "defaultModel": server.controller.default_model(harness).unwrap_or_default(),
        "systemPrompt": spec.system_prompt.as_deref().unwrap_or_default(),
        "mcpServers": [],
        "skills": [],
        "disabledTools": [],
        "maxStep": spec.max_step,
        "timeoutSeconds": spec.timeout_seconds,
        "createdAt": harness.creation_timestamp().map_or(0, |time| time.0.as_millisecond()),
    })
}
