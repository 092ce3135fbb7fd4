//! Creating, replacing and deleting `Harness` resources for UHP clients.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use kube::api::{DeleteParams, PostParams, Preconditions};
use kube::{Api, ResourceExt};
use serde_json::json;
use uuid::Uuid;

use super::draft::Drafter;
use super::request::{HarnessDraft, NewHarness};
use super::view::HarnessView;
use super::{entity_tag, find, respond, workspace};
use crate::api::auth::Caller;
use crate::api::deleted::{Deleted, Kind};
use crate::api::managers::other_manager;
use crate::api::openapi::headers::{IdempotencyKey, IfMatch};
use crate::api::{Server, Shared, body, repeats};
use crate::checkpoint::Digest;
use crate::cluster::{Guarded, Tenant, call, call_confirmed, is_too_large, lasting_refusal, status_code};
use crate::crd::{Harness, HarnessSpec, MANAGED_BY_LABEL, OPERATOR_NAME};
use crate::redact::REDACTED;
use crate::uhp::ApiError;

/// How often a write is tried. A status write can come between a read and its write.
const ATTEMPTS: usize = 8;

/// Create a harness
#[utoipa::path(
    post,
    path = "/v1/harnesses",
    operation_id = "createHarness",
    params(IdempotencyKey),
    request_body = NewHarness,
    responses((
        status = 200,
        description = "The new harness, or the one that the same Idempotency-Key created.",
        body = HarnessView,
        headers(("ETag" = String, description = "The version of its settings, for If-Match.")),
    )),
)]
pub async fn create(
    State(server): Shared,
    Caller(tenant): Caller,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let (body, _memory) = body::read_large(body, server.config.api.max_body_bytes, &tenant).await?;
    let spec = Drafter { server: &server, tenant: &tenant, old: None }.draft(&body).await?;
    let harness = match repeats::idempotency_key(&headers) {
        Some(key) => create_once(&server, &tenant, &key, spec).await?,
        None => create_named(&server, &tenant, &new_name(&spec), spec).await?,
    };
    respond(&server, &tenant, &with_status(&tenant, harness).await).await
}

/// Creates the harness of an idempotency key. The ledger picks the name, so requests that race or follow a crash all
/// create the same resource.
async fn create_once(server: &Server, tenant: &Tenant, key: &str, spec: HarnessSpec) -> Result<Harness, ApiError> {
    let ledger = &server.ledger;
    let namespace = &tenant.namespace;
    let fingerprint = Digest::of(json!(spec).to_string().as_bytes()).to_string();
    loop {
        let first = ledger.first_harness_request(namespace, key, &fingerprint, &new_name(&spec)).await?;
        let api = resources(server, tenant);
        let existing = call_confirmed(&server.client, || api.get_opt(&first.name)).await?;
        if first.created && existing.is_none() {
            ledger.forget_harness_request(namespace, &first.name).await?;
            continue;
        }
        if first.fingerprint != fingerprint {
            let message = "The Idempotency-Key was used for a different harness.";
            return Err(ApiError::new(StatusCode::CONFLICT, "idempotency_key_reused", message));
        }
        let created = match existing {
            Some(harness) => Ok(harness),
            None => create_named(server, tenant, &first.name, spec).await,
        };
        match &created {
            Ok(_) => ledger.note_harness_created(namespace, &first.name).await?,
            Err(error) if error.status.is_client_error() => {
                ledger.forget_harness_request(namespace, &first.name).await?
            }
            Err(_) => {}
        }
        return created;
    }
}

async fn create_named(server: &Server, tenant: &Tenant, name: &str, spec: HarnessSpec) -> Result<Harness, ApiError> {
    let mut harness = Harness::new(name, spec);
    harness.labels_mut().insert(MANAGED_BY_LABEL.into(), OPERATOR_NAME.into());
    let api = resources(server, tenant);
    let options = write_options();
    match call_confirmed(&server.client, || api.create(&options, &harness)).await {
        Err(error) if status_code(&error) == Some(409) => Ok(call(api.get(name)).await?),
        created => Ok(created?),
    }
}

/// Replace a harness
///
/// Fields that are left out are cleared. A harness that another tool manages is refused with 409.
#[utoipa::path(
    put,
    path = "/v1/harnesses/{id}",
    operation_id = "replaceHarness",
    params(("id" = String, Path, description = "A harness's id or resource name."), IfMatch),
    request_body = HarnessDraft,
    responses((
        status = 200,
        description = "The harness.",
        body = HarnessView,
        headers(("ETag" = String, description = "The version of its settings, for If-Match.")),
    )),
)]
pub async fn replace(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let body = body::read_large(body, server.config.api.max_body_bytes, &tenant).await;
    let mut harness = writable(&server, &tenant, &id, &headers).await?;
    let (body, _memory) = body?;
    let draft = Drafter { server: &server, tenant: &tenant, old: Some(&harness.spec) }.draft(&body).await?;
    for _ in 0..ATTEMPTS {
        harness.spec = merge(&server, &tenant, &harness, draft.clone());
        let api = resources(&server, &tenant);
        let name = harness.name_any();
        let options = write_options();
        match call_confirmed(&server.client, || api.replace(&name, &options, &harness)).await {
            Err(error) if matches!(status_code(&error), Some(404 | 409)) => {
                harness = writable(&server, &tenant, &id, &headers).await?
            }
            replaced => return respond(&server, &tenant, &with_status(&tenant, replaced?).await).await,
        }
    }
    Err(contended())
}

/// The draft's fields, and of the old ones those that UHP cannot express.
fn merge(server: &Server, tenant: &Tenant, old: &Harness, mut draft: HarnessSpec) -> HarnessSpec {
    // Sending back a default that was read does not pin it.
    draft.display_name.take_if(|name| old.spec.display_name.is_none() && *name == old.name_any());
    draft.default_model.take_if(|model| {
        old.spec.default_model.is_none() && Some(model.as_str()) == server.admission.default_model(tenant, old)
    });
    for server in draft.mcp_servers.iter_mut() {
        let unchanged = old.spec.mcp_servers.iter().find(|old| old.name == server.name && old.url == server.url);
        if let Some(old) = unchanged.filter(|_| server.auth.is_none()) {
            server.auth_secret_ref.clone_from(&old.auth_secret_ref);
            server.oauth.clone_from(&old.oauth);
        }
        let kept = |(name, value): (String, String)| match value.as_str() {
            REDACTED => Some((name.clone(), unchanged?.headers.get(&name)?.clone())),
            _ => Some((name, value)),
        };
        server.headers = std::mem::take(&mut server.headers).into_iter().filter_map(kept).collect();
    }
    for skill in draft.skills.iter_mut().filter(|skill| skill.blob.is_none()) {
        skill.config_map =
            old.spec.skills.iter().find(|old| old.name == skill.name).and_then(|old| old.config_map.clone());
    }
    let mut kept = old.spec.clone();
    workspace::set_services(&mut kept, workspace::services_of(&draft).to_vec());
    HarnessSpec {
        environment: draft.environment,
        setup: draft.setup,
        check: draft.check,
        display_name: draft.display_name,
        default_model: draft.default_model,
        system_prompt: draft.system_prompt,
        max_step: draft.max_step,
        timeout_seconds: draft.timeout_seconds,
        disabled_tools: draft.disabled_tools,
        mcp_servers: draft.mcp_servers,
        skills: draft.skills,
        plugins: draft.plugins,
        ..kept
    }
}

/// Delete a harness and keep its sessions
#[utoipa::path(
    delete,
    path = "/v1/harnesses/{id}",
    operation_id = "deleteHarness",
    params(("id" = String, Path, description = "A harness's id or resource name."), IfMatch),
    responses((status = 200, description = "It is gone.", body = Deleted)),
)]
pub async fn delete(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Deleted>, ApiError> {
    for _ in 0..ATTEMPTS {
        let harness = writable(&server, &tenant, &id, &headers).await?;
        let this_one = Preconditions { uid: harness.uid(), resource_version: harness.resource_version() };
        let api = resources(&server, &tenant);
        let name = harness.name_any();
        let options = DeleteParams::default().preconditions(this_one);
        match call_confirmed(&server.client, || api.delete(&name, &options)).await {
            Err(error) if matches!(status_code(&error), Some(404 | 409)) => continue,
            deleted => deleted?,
        };
        tenant.harnesses.catch_up(&name, |cached| cached.is_none_or(|cached| cached.uid() != harness.uid())).await;
        return Ok(Deleted::new(Kind::Harness, harness.uhp_id()));
    }
    Err(contended())
}

/// The harness as the API server has it now, if this request may change it.
async fn writable(server: &Server, tenant: &Tenant, id: &str, headers: &HeaderMap) -> Result<Harness, ApiError> {
    let name = find(tenant, id)?.name_any();
    let api = resources(server, tenant);
    let found = call_confirmed(&server.client, || api.get_opt(&name)).await?;
    let harness = found.ok_or_else(|| ApiError::not_found("harness", id))?;
    let wanted: Vec<_> =
        headers.get_all(header::IF_MATCH).iter().map(|tags| String::from_utf8_lossy(tags.as_bytes())).collect();
    let matches = |tag: &str| tag.trim() == "*" || tag.trim().trim_start_matches("W/") == entity_tag(&harness);
    if !wanted.is_empty() && !wanted.join(",").split(',').any(matches) {
        return Err(ApiError::new(
            StatusCode::PRECONDITION_FAILED,
            "precondition_failed",
            "The harness has changed since it was read.",
        ));
    }
    match other_manager(&harness) {
        None => Ok(harness),
        Some(manager) => Err(ApiError::new(
            StatusCode::CONFLICT,
            "uhpop_harness_read_only",
            format!(
                "Harness '{name}' is managed with {manager}, which would undo a change made here. Change its manifest instead."
            ),
        )),
    }
}

/// The harness with the status that the controller gives it, so that the answer says what a read would.
async fn with_status(tenant: &Tenant, written: Harness) -> Harness {
    let status_in = |cached: Option<&Guarded<Harness>>| {
        let cached = cached?.0.as_ref().ok().filter(|cached| cached.uid() == written.uid())?;
        cached.status.clone().filter(|status| status.observed_generation >= written.metadata.generation)
    };
    let name = written.name_any();
    tenant.harnesses.catch_up(&name, |cached| status_in(cached).is_some()).await;
    Harness { status: status_in(tenant.harnesses.get(&name).as_deref()), ..written }
}

fn new_name(spec: &HarnessSpec) -> String {
    let name = spec.display_name.as_ref().unwrap_or(&spec.base).to_lowercase();
    let words: Vec<_> =
        name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut stem = if words.is_empty() { "harness".to_owned() } else { words.join("-") };
    stem.truncate(32);
    format!("{}-{}", stem.trim_end_matches('-'), &Uuid::new_v4().simple().to_string()[22..])
}

fn resources(server: &Server, tenant: &Tenant) -> Api<Harness> {
    Api::namespaced(server.client.clone(), &tenant.namespace)
}

fn write_options() -> PostParams {
    PostParams { field_manager: Some(OPERATOR_NAME.into()), ..PostParams::default() }
}

fn contended() -> ApiError {
    ApiError::new(
        StatusCode::CONFLICT,
        "uhpop_harness_contended",
        "Other writes to the harness kept coming first. Try again.",
    )
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match (lasting_refusal(&error), status_code(&error)) {
            _ if is_too_large(&error) => Self::too_large("The harness, apart from its skills and plugins,", 1 << 20),
            (Some(message), Some(400 | 422)) => Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_input", message),
            (Some(message), _) => {
                tracing::warn!(message, "the cluster refused a write to a Harness");
                Self::new(
                    StatusCode::UNPROCESSABLE_ENTITY,
                    "uhpop_admission_refused",
                    "A cluster policy or quota refused the harness.",
                )
            }
            (None, _) => {
                tracing::error!(%error, "the API server failed a request");
                Self::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "uhpop_cluster_unavailable",
                    "The server cannot reach its cluster.",
                )
            }
        }
    }
}
