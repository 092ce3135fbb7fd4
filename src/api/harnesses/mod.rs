//! Reading harnesses.

mod bundles;
mod draft;
pub mod manage;
pub mod manifest;
pub mod models;
pub mod packages;
mod request;
mod strict;
mod view;
mod workspace;

pub use request::STRICT_SCHEMAS;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use kube::ResourceExt;

use self::view::{HarnessList, HarnessView, view};
use super::auth::Caller;
use super::{Server, Shared, streaming};
use crate::checkpoint::Digest;
use crate::cluster::Tenant;
use crate::crd::Harness;
use crate::uhp::ApiError;
use crate::uhp::schema::ServerSentEvent;

/// List the tenant's harnesses
#[utoipa::path(
    get,
    path = "/v1/harnesses",
    operation_id = "listHarnesses",
    responses((status = 200, description = "All of them, in one page.", body = HarnessList)),
)]
pub async fn list(State(server): Shared, Caller(tenant): Caller) -> Result<Json<HarnessList>, ApiError> {
    let mut harnesses = Vec::new();
    for harness in tenant.list_harnesses() {
        harnesses.push(view(&server, &tenant, &harness).await?);
    }
    Ok(Json(HarnessList { harnesses }))
}

/// Read a harness
#[utoipa::path(
    get,
    path = "/v1/harnesses/{id}",
    operation_id = "getHarness",
    params(("id" = String, Path, description = "A harness's id or resource name.")),
    responses((
        status = 200,
        description = "The harness.",
        body = HarnessView,
        headers(("ETag" = String, description = "The version of its settings, for If-Match.")),
    )),
)]
pub async fn read(State(server): Shared, Caller(tenant): Caller, Path(id): Path<String>) -> Result<Response, ApiError> {
    respond(&server, &tenant, &find(&tenant, &id)?).await
}

async fn respond(server: &Server, tenant: &Tenant, harness: &Harness) -> Result<Response, ApiError> {
    let view = view(server, tenant, harness).await?;
    Ok(([(header::ETAG, entity_tag(harness))], Json(view)).into_response())
}

/// The harness's ETag. It changes with the spec, and not with the status.
fn entity_tag(harness: &Harness) -> String {
    let version = format!("{}/{}", harness.uid().unwrap_or_default(), harness.metadata.generation.unwrap_or_default());
    format!("\"{}\"", &Digest::of(version.as_bytes()).to_string()[..24])
}

/// Follow all of a harness's stored tasks
#[utoipa::path(
    get,
    path = "/v1/harnesses/{id}/events",
    operation_id = "followHarness",
    params(("id" = String, Path, description = "A harness's id or resource name.")),
    responses((
        status = 200,
        description = "A stream without end. Each event also has response_id and session_id, and no SSE id.",
        content((ServerSentEvent = "text/event-stream")),
    )),
)]
pub async fn events(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    Ok(streaming::harness_feed(&server, headers, tenant.namespace.clone(), find(&tenant, &id)?.name_any()))
}

pub fn find(tenant: &Tenant, id: &str) -> Result<Harness, ApiError> {
    tenant.harness(id).and_then(|found| found.0.clone().ok()).ok_or_else(|| ApiError::not_found("harness", id))
}
