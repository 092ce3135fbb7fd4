//! Listing, making and revoking a tenant's API keys.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::api::{DeleteParams, ObjectMeta, PostParams, Preconditions};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::auth::{Caller, keys};
use super::deleted::{Deleted, Kind};
use super::managers::other_manager;
use super::{Shared, body};
use crate::cluster::{Tenant, call_confirmed, is_for, lasting_refusal, secret_text, status_code};
use crate::config::Role;
use crate::crd::{MANAGED_BY_LABEL, OPERATOR_NAME, USE_LABEL};
use crate::net::{random_token, token_hash};
use crate::uhp::ApiError;

const MAX_BODY_BYTES: usize = 4096;
const MAX_NAME_BYTES: usize = 63;
/// The most keys that a tenant can have. Each is a Secret that every replica holds in memory.
const MAX_KEYS: usize = 1000;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewKey {
    #[schema(pattern = "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$")]
    name: String,
    role: Role,
    /// When it stops working, as a date or an RFC 3339 time.
    expires: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct KeyList {
    keys: Vec<Key>,
}

/// An API key.
#[derive(Serialize, ToSchema)]
pub struct Key {
    name: String,
    /// The role as the key's Secret spells it.
    role: String,
    /// When it stops working, as an RFC 3339 time.
    #[schema(required)]
    expires: Option<String>,
    created_at: i64,
    /// Whether it can be revoked here. It cannot if another tool would bring it back.
    revocable: bool,
    /// Why it does not work.
    #[schema(required)]
    problem: Option<&'static str>,
    /// The key's value, which is shown only when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    key: Option<String>,
}

/// List the tenant's API keys
#[utoipa::path(
    get,
    path = "/v1/keys",
    operation_id = "listKeys",
    responses((status = 200, description = "All of them, by name.", body = KeyList)),
)]
pub async fn list(State(server): Shared, Caller(tenant): Caller) -> Json<KeyList> {
    let taken = keys::hashes_of_others(&server.tenants, &tenant.namespace);
    let mut secrets = stored(&tenant);
    secrets.sort_by_key(|secret| secret.name_any());
    let listed = secrets.iter().map(|secret| {
        let key = view(secret);
        let is_shared = keys::hash(secret).is_some_and(|hash| taken.contains(&hash.to_ascii_lowercase()));
        Key { problem: key.problem.or(is_shared.then_some("another tenant has the same key")), ..key }
    });
    Json(KeyList { keys: listed.collect() })
}

/// Make an API key
#[utoipa::path(
    post,
    path = "/v1/keys",
    operation_id = "createKey",
    request_body = NewKey,
    responses((status = 200, description = "The new key, with its value.", body = Key)),
)]
pub async fn create(State(server): Shared, Caller(tenant): Caller, body: Body) -> Result<Json<Key>, ApiError> {
    let wanted = body::parse(&body::read(body, MAX_BODY_BYTES).await?, ApiError::invalid_input)?;
    if stored(&tenant).len() >= MAX_KEYS {
        let message = format!("The tenant has {MAX_KEYS} keys. Revoke some first.");
        return Err(ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_input", message));
    }
    let key = format!("uhp_{}", random_token());
    let secret = secret_for(wanted, &key)?;
    let options = PostParams::default();
    let created = call_confirmed(&server.client, || tenant.secrets.api.create(&options, &secret)).await;
    let created = created.map_err(write_error)?;
    tenant.secrets.catch_up(&created.name_any(), |cached| cached.is_some()).await;
    Ok(Json(Key { key: Some(key), ..view(&created) }))
}

/// Revoke an API key
#[utoipa::path(
    delete,
    path = "/v1/keys/{name}",
    operation_id = "revokeKey",
    params(("name" = String, Path, description = "A key's name.")),
    responses((status = 200, description = "It is gone.", body = Deleted)),
)]
pub async fn revoke(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(name): Path<String>,
) -> Result<Json<Deleted>, ApiError> {
    let missing = || ApiError::new(StatusCode::NOT_FOUND, "uhpop_key_not_found", format!("No key is called '{name}'."));
    let secret = tenant.secrets.get(&name).filter(|secret| is_for(&**secret, keys::PURPOSE)).ok_or_else(missing)?;
    if let Some(owner) = owner(&secret) {
        let message = format!("Key '{name}' is managed with {owner}, which would bring it back. Remove it there.");
        return Err(ApiError::new(StatusCode::CONFLICT, "uhpop_key_read_only", message));
    }
    let options = DeleteParams::default().preconditions(Preconditions { uid: secret.uid(), resource_version: None });
    match call_confirmed(&server.client, || tenant.secrets.api.delete(&name, &options)).await {
        Err(error) if matches!(status_code(&error), Some(404 | 409)) => return Err(missing()),
        deleted => deleted.map_err(write_error)?,
    };
    tenant.secrets.catch_up(&name, |cached| cached.is_none()).await;
    Ok(Deleted::new(Kind::UhpopKey, name))
}

fn stored(tenant: &Tenant) -> Vec<Arc<Secret>> {
    tenant.secrets.store.state().into_iter().filter(|secret| is_for(&**secret, keys::PURPOSE)).collect()
}

fn view(secret: &Secret) -> Key {
    let expires = secret_text(secret, "expires").and_then(keys::expiry);
    Key {
        name: secret.name_any(),
        role: secret_text(secret, "role").unwrap_or(Role::Admin.name()).to_owned(),
        expires: expires.map(|moment| moment.to_string()),
        created_at: secret.creation_timestamp().map_or(0, |time| time.0.as_second()),
        revocable: owner(secret).is_none(),
        problem: keys::role(secret, Timestamp::now()).err(),
        key: None,
    }
}

/// The tool or controller that would bring a revoked key back. Neither kubectl nor uhpctl comes back by itself.
fn owner(secret: &Secret) -> Option<&str> {
    let controller = secret.owner_references().first().map(|owner| owner.kind.as_str());
    controller.or(other_manager(secret).filter(|manager| !matches!(*manager, "kubectl" | "uhpctl")))
}

fn secret_for(NewKey { name, role, expires }: NewKey, key: &str) -> Result<Secret, ApiError> {
    let is_word = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    if !(1..=MAX_NAME_BYTES).contains(&name.len()) || name.trim_matches('-') != name || !name.split('-').all(is_word) {
        return Err(ApiError::invalid_field("name", "must be up to 63 lower-case letters, digits and inner hyphens"));
    }
    let mut data = vec![("sha256".to_owned(), token_hash(key)), ("role".to_owned(), role.name().to_owned())];
    if let Some(text) = expires {
        let moment = keys::expiry(&text).filter(|moment| *moment > Timestamp::now());
        let moment = moment
            .ok_or_else(|| ApiError::invalid_field("expires", "must be a date or an RFC 3339 time in the future"))?;
        data.push(("expires".to_owned(), moment.to_string()));
    }
    let labels = [(USE_LABEL, keys::PURPOSE), (MANAGED_BY_LABEL, OPERATOR_NAME)];
    let labels = labels.map(|(label, value)| (label.to_owned(), value.to_owned()));
    Ok(Secret {
        metadata: ObjectMeta { name: Some(name), labels: Some(labels.into()), ..ObjectMeta::default() },
        string_data: Some(data.into_iter().collect()),
        ..Secret::default()
    })
}

fn write_error(error: kube::Error) -> ApiError {
    if status_code(&error) == Some(409) {
        return ApiError::new(StatusCode::CONFLICT, "uhpop_key_exists", "The name is taken.").param("name");
    }
    let Some(message) = lasting_refusal(&error) else { return error.into() };
    tracing::warn!(message, "the cluster refused a write to an API key");
    let message = "The cluster refused the change. The platform may have turned off managing keys through the API.";
    ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "uhpop_admission_refused", message)
}
