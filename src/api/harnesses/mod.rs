//! Harnesses and their models.

mod draft;
pub mod manage;
pub mod manifest;
pub mod packages;
mod strict;
mod view;
mod workspace;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use futures::future::join_all;
use kube::ResourceExt;
use serde_json::{Map, Value, json};

use self::view::view;
use super::auth::Caller;
use super::{Server, Shared, streaming};
use crate::catalog::Route;
use crate::checkpoint::Digest;
use crate::cluster::Tenant;
use crate::crd::Harness;
use crate::uhp::ApiError;

pub async fn list(State(server): Shared, Caller(tenant): Caller) -> Result<Json<Value>, ApiError> {
    let mut harnesses = Vec::new();
    for harness in tenant.list_harnesses() {
        harnesses.push(view(&server, &tenant, &harness).await?);
    }
    Ok(Json(json!({"harnesses": harnesses})))
}

pub async fn read(State(server): Shared, Caller(tenant): Caller, Path(id): Path<String>) -> Result<Response, ApiError> {
    respond(&server, &tenant, &find(&tenant, &id)?).await
}

async fn respond(server: &Server, tenant: &Tenant, harness: &Harness) -> Result<Response, ApiError> {
    let view = view(server, tenant, harness).await?;
    Ok(([(header::ETAG, entity_tag(harness))], Json(view)).into_response())
}

/// It changes with the spec, and not with the status.
fn entity_tag(harness: &Harness) -> String {
    let version = format!("{}/{}", harness.uid().unwrap_or_default(), harness.metadata.generation.unwrap_or_default());
    format!("\"{}\"", &Digest::of(version.as_bytes()).to_string()[..24])
}

pub async fn events(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    Ok(streaming::harness_feed(&server, headers, tenant.namespace.clone(), find(&tenant, &id)?.name_any()))
}

pub async fn models(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    let harness = find(&tenant, &id)?;
    let default = server.admission.default_model(&tenant, &harness).unwrap_or_default();
    let own: Vec<_> = harness.spec.models.iter().map(|model| model.name.as_str()).collect();
    let route =
        |model: &str| server.admission.check_harness(&tenant, &harness, Some(model)).ok().map(|(_, route)| route);
    let ids = if own.is_empty() { server.catalog.models() } else { own };
    let models = model_list(&server, &harness.spec.base, default, ids, route).await;
    Ok(Json(
        json!({"harness_id": harness.uhp_id(), "backend": harness.spec.base, "default": default, "fallback": default, "models": models}),
    ))
}

/// Each base is one of UHP's backends.
pub async fn catalog(State(server): Shared, Caller(tenant): Caller) -> Json<Value> {
    let backends = server.config.bases.iter().map(async |(name, base)| {
        let default = server.catalog.default_model(&tenant, base).unwrap_or_default();
        let route = |id: &str| server.catalog.route_for(&tenant, &base.apis, id, None).ok();
        let models = model_list(&server, name, default, server.catalog.models(), route).await;
        (name.clone(), json!({"default": default, "models": models}))
    });
    let backends: Map<_, _> = join_all(backends.collect::<Vec<_>>()).await.into_iter().collect();
    Json(json!({"backends": backends}))
}

async fn model_list(
    server: &Server,
    backend: &str,
    default: &str,
    ids: Vec<&str>,
    route: impl Fn(&str) -> Option<Route>,
) -> Vec<Value> {
    let mut entries = Vec::new();
    for id in ids {
        let route = route(id);
        entries.push(async move {
            let available = match route {
                Some(route) => server.catalog.is_available(route, id).await,
                None => false,
            };
            json!({
                "id": id,
                "label": id,
                "backend": backend,
                "available": available,
                "default": id == default,
                "uhpop_facts": server.catalog.facts(id).to_json(),
            })
        });
    }
    join_all(entries).await
}

fn find(tenant: &Tenant, id: &str) -> Result<Harness, ApiError> {
    tenant.harness(id).and_then(|found| found.0.clone().ok()).ok_or_else(|| ApiError::not_found("harness", id))
}
