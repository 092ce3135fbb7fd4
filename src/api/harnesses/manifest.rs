//! A `Harness` as the YAML that a repository would hold.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

use crate::api::auth::Caller;
use crate::cluster::is_sealed;
use crate::crd::{DEFAULT_ANNOTATION, Harness};
use crate::redact::hide_credentials;
use crate::uhp::ApiError;

/// Read a harness as a Kubernetes manifest
#[utoipa::path(
    get,
    path = "/v1/harnesses/{id}/manifest",
    operation_id = "getHarnessManifest",
    params(("id" = String, Path, description = "A harness's id or resource name.")),
    responses((
        status = 200,
        description = "Headers and variables whose names suggest a credential are redacted.",
        content(("application/yaml")),
    )),
)]
pub async fn read(Caller(tenant): Caller, Path(id): Path<String>) -> Result<Response, ApiError> {
    let yaml = serde_saphyr::to_string(&manifest(&super::find(&tenant, &id)?)).map_err(|error| {
        ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "uhpop_internal", format!("The harness has no YAML: {error}"))
    })?;
    Ok(([(header::CONTENT_TYPE, "application/yaml"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")], yaml)
        .into_response())
}

fn manifest(harness: &Harness) -> Value {
    let mut metadata = json!({"name": harness.name_any(), "namespace": harness.namespace()});
    if let Some(mark) = harness.annotations().get(DEFAULT_ANNOTATION) {
        metadata["annotations"][DEFAULT_ANNOTATION] = json!(mark);
    }
    let mut spec = json!(harness.spec);
    hide_credentials(&mut spec, is_sealed);
    json!({"apiVersion": Harness::api_version(&()), "kind": Harness::kind(&()), "metadata": metadata, "spec": spec})
}
