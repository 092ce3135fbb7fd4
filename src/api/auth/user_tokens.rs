//! Short-lived tokens for one end user and one harness, which a product's backend hands to a browser or an app.
//!
//! A token is its own sealed content, so the server stores nothing and any replica can read it.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use jiff::Timestamp;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::{Caller, Principal, forbidden};
use crate::api::literal::literal;
use crate::api::{Server, Shared, body};
use crate::config::Role;
use crate::store::{UserScope, stored_user};
use crate::uhp::{ApiError, TaskRequest, parse_object};

const PREFIX: &str = "uhp_user_";
/// The scope that they are sealed in. No tenant has this name.
const SCOPE: &str = "user-token/v1";
/// A token travels in a header.
const MAX_BODY_BYTES: usize = 4096;
const DEFAULT_SECONDS: u32 = 900;
const MAX_SECONDS: u32 = 3600;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewUserToken {
    /// The end user.
    #[schema(min_length = 1)]
    user: String,
    /// A harness's id or resource name. The default is the tenant's default.
    harness: Option<String>,
    /// How many seconds it lasts.
    #[schema(minimum = 1, maximum = 3600, default = 900)]
    expires_in: Option<u32>,
    /// It is laid over the metadata of each request.
    #[schema(value_type = Option<Object>)]
    metadata: Option<Map<String, Value>>,
}

literal!(TokenObject = "uhpop_user_token");

#[derive(Serialize, ToSchema)]
pub struct UserToken {
    #[schema(inline)]
    object: TokenObject,
    token: String,
    user: String,
    harness: String,
    expires_at: i64,
}

#[derive(Deserialize, Serialize)]
struct Content {
    tenant: String,
    user: String,
    harness: String,
    metadata: Map<String, Value>,
    expires_at: i64,
}

/// Make a short-lived token for one user and one harness
#[utoipa::path(
    post,
    path = "/v1/tokens",
    operation_id = "createUserToken",
    request_body = NewUserToken,
    responses((status = 200, description = "The token.", body = UserToken)),
)]
pub async fn create(State(server): Shared, Caller(tenant): Caller, body: Body) -> Result<Json<UserToken>, ApiError> {
    let fields = parse_object(&body::read(body, MAX_BODY_BYTES).await?)?;
    let NewUserToken { user, harness, expires_in, metadata } = serde_json::from_value(fields.into())
        .map_err(|error| ApiError::invalid_input(format!("The token is invalid: {error}.")))?;
    if user.is_empty() {
        return Err(ApiError::invalid_field("user", "must not be empty"));
    }
    let seconds = expires_in.unwrap_or(DEFAULT_SECONDS);
    if !(1..=MAX_SECONDS).contains(&seconds) {
        return Err(ApiError::invalid_field("expires_in", &format!("must be from 1 to {MAX_SECONDS}")));
    }
    let name = match &harness {
        Some(reference) => tenant.harness(reference).map(|found| found.name_any()),
        None => tenant.default_harness().map(|found| found.name_any()),
    };
    let harness = name.ok_or_else(|| ApiError::not_found("harness", &harness.unwrap_or_default()).param("harness"))?;
    let metadata = metadata.unwrap_or_default();
    if let Some(key) = metadata.keys().find(|key| TaskRequest::is_reserved_metadata(key)) {
        return Err(ApiError::invalid_field(&format!("metadata.{key}"), "is the server's to write"));
    }
    let expires_at = Timestamp::now().as_second() + i64::from(seconds);
    let content = Content { tenant: tenant.namespace.clone(), user: stored_user(&user), harness, metadata, expires_at };
    let token = format!("{PREFIX}{}", server.keyring.seal(SCOPE, "", &json!(content).to_string()));
    Ok(Json(UserToken { object: TokenObject, token, user, harness: content.harness, expires_at }))
}

pub fn is_one(token: &str) -> bool {
    token.strip_prefix(PREFIX).is_some_and(crate::cluster::is_sealed)
}

/// The holder of a token. A browser must be at one of the tenant's origins.
pub fn identify(server: &Server, token: &str, headers: &HeaderMap) -> Result<Option<Principal>, ApiError> {
    let opened = token.strip_prefix(PREFIX).and_then(|sealed| server.keyring.unseal(SCOPE, "", sealed));
    let content = opened.and_then(|json| serde_json::from_str::<Content>(&json).ok());
    let Some(Content { tenant, user, harness, metadata, expires_at }) = content else { return Ok(None) };
    let Some(tenant) = server.tenants.get(&tenant).filter(|_| Timestamp::now().as_second() < expires_at) else {
        return Ok(None);
    };
    if let Some(origin) = headers.get(header::ORIGIN).map(|origin| origin.to_str().unwrap_or_default())
        && !tenant.policy().allowed_origins.matches(origin)
    {
        return Err(forbidden(&format!("The origin '{origin}' is not among the tenant's allowedOrigins.")));
    }
    let name = format!("user:{user}");
    Ok(Some(Principal {
        tenant,
        role: Role::Member,
        name,
        scope: Some(UserScope { user, harness: Some(harness) }),
        metadata,
    }))
}
