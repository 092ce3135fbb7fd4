//! Who is calling, and whether they may.

pub mod code_flow;
mod cookies;
pub mod keys;
mod oidc;
mod principal;
mod service_accounts;
pub mod sign_in;
pub mod user_tokens;

pub use principal::Principal;

use std::sync::Arc;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::oidc::{Issuer, Person};
use self::service_accounts::Reviewer;
use self::sign_in::Ticket;
use super::audit::CallerSlot;
use super::errors::cluster_unavailable;
use super::{Server, open_requests};
use crate::cluster::{Tenant, Tenants};
use crate::config::{Auth, Role};
use crate::net::bearer_token;
use crate::uhp::{ApiError, TENANT_HEADER};

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Credential {
    /// An API key, a user token, or the token of a ServiceAccount or the OIDC issuer.
    Token(String),
    /// Someone who has signed in at the issuer.
    #[serde(rename = "member")]
    Person(Person),
}

pub struct Authenticator {
    tenants: Arc<Tenants>,
    reviewer: Option<Reviewer>,
    issuer: Option<Issuer>,
}

impl Authenticator {
    pub fn new(config: &Auth, tenants: Arc<Tenants>, client: kube::Client, http: reqwest::Client) -> Self {
        let reviewer = config.service_account_audience.clone().map(|audience| Reviewer::new(client, audience));
        Self { tenants, reviewer, issuer: config.oidc.clone().map(|oidc| Issuer::new(oidc, http)) }
    }

    async fn identify(&self, token: &str, named: Option<&str>) -> Result<Option<Principal>, ApiError> {
        if let Some(principal) = keys::identify(&self.tenants, token) {
            return Ok(Some(principal));
        }
        // They are not verified yet, and only choose who verifies them.
        let Ok(claims) = jsonwebtoken::dangerous::insecure_decode_claims::<Value>(token) else {
            return self.identify_key_once_loaded(token).await;
        };
        if let Some(issuer) = self.issuer.as_ref().filter(|issuer| issuer.is_named_in(&claims)) {
            let Some(claims) = issuer.verify(token).await? else { return Ok(None) };
            return issuer.person(&self.tenants, &claims).principal(&self.tenants, named);
        }
        match &self.reviewer {
            Some(reviewer) => reviewer.identify(&self.tenants, token, &claims, named).await,
            None => Ok(None),
        }
    }

    /// Looks for a key among the tenants that are still loading. A key is unknown only once every tenant's keys have
    /// been read.
    async fn identify_key_once_loaded(&self, token: &str) -> Result<Option<Principal>, ApiError> {
        let mut loading = self.tenants.all();
        loading.retain(|tenant| !tenant.is_loaded());
        let loaded = futures::future::join_all(loading.iter().map(|tenant| tenant.loads_soon())).await;
        match keys::identify(&self.tenants, token) {
            None if loaded.contains(&false) => Err(cluster_unavailable()),
            principal => Ok(principal),
        }
    }
}

/// Identifies the caller by the bearer token, or without one by the cookie.
pub async fn authenticate(
    server: &Server,
    headers: &HeaderMap,
    is_write: bool,
) -> Result<(Principal, Credential), ApiError> {
    let (credential, home) = match bearer_token(headers) {
        Some(token) => (Credential::Token(token.to_owned()), None),
        None => {
            let missing = "Send a key or a token as 'Authorization: Bearer <key>'.";
            let (ticket, until) = Ticket::from_request(server, headers, is_write)?
                .ok_or_else(|| ApiError::new(StatusCode::UNAUTHORIZED, "missing_credential", missing))?;
            if server.ledger.is_signed_out(&ticket.key(until)).await? {
                return Err(ApiError::new(
                    StatusCode::UNAUTHORIZED,
                    "invalid_credential",
                    "The cookie has been signed out.",
                ));
            }
            (ticket.credential, Some(ticket.tenant))
        }
    };
    let named = named_tenant(headers).or(home.as_deref());
    let principal = match &credential {
        Credential::Token(token) if user_tokens::is_one(token) => user_tokens::identify(server, token, headers)?,
        Credential::Token(token) => server.authenticator.identify(token, named).await?,
        Credential::Person(_) if server.authenticator.issuer.is_none() => None,
        Credential::Person(person) => person.principal(&server.tenants, named)?,
    };
    // One answer for all causes, so that it tells nothing about a token.
    let unknown = "The credential is unknown, expired or revoked, or has no role in the tenant.";
    let principal = principal.filter(|principal| named.is_none_or(|name| name == principal.tenant.namespace));
    let principal = principal.ok_or_else(|| ApiError::new(StatusCode::UNAUTHORIZED, "invalid_credential", unknown))?;
    // Or its harnesses would seem not to exist.
    if !principal.tenant.loads_soon().await {
        return Err(cluster_unavailable());
    }
    Ok((principal, credential))
}

fn named_tenant(headers: &HeaderMap) -> Option<&str> {
    headers.get(TENANT_HEADER).map(|name| name.to_str().unwrap_or_default())
}

fn cannot_verify(why: impl std::fmt::Display) -> ApiError {
    tracing::warn!(%why, "cannot verify a token");
    ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "uhpop_identity_unavailable", "The token cannot be verified now.")
}

/// Who may call a route.
#[derive(Clone, Copy)]
pub enum Access {
    /// Anyone. The handler has no caller.
    Open,
    /// A caller that has at least this role in its tenant.
    Needs(Role),
    /// Any role, but no user token. The route shows how the tenant is set up, and nobody's work.
    AnyRole,
    /// A caller with at least this role, and a member or a user token for what is their own. The handler takes a
    /// [`Principal`], and finds objects through that.
    NeedsOrOwns(Role),
}

impl Access {
    pub fn check(self, principal: &Principal) -> Result<(), ApiError> {
        let needed = match self {
            Self::Open => return Ok(()),
            Self::AnyRole if principal.is_user_token() => return Err(forbidden("A user token cannot do this.")),
            Self::AnyRole => return Ok(()),
            Self::NeedsOrOwns(_) if principal.scope.is_some() => return Ok(()),
            Self::Needs(role) | Self::NeedsOrOwns(role) => role,
        };
        if principal.role >= needed {
            return Ok(());
        }
        Err(forbidden(&format!(
            "This needs the role {}, and the credential has {}.",
            needed.name(),
            principal.role.name()
        )))
    }
}

fn forbidden(message: &str) -> ApiError {
    ApiError::new(StatusCode::FORBIDDEN, "insufficient_scope", message)
}

/// Middleware that lets a request through only if its caller has the `access`.
pub async fn authorize(
    State((server, access)): State<(Arc<Server>, Access)>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let (mut parts, body) = request.into_parts();
    let (principal, _) = authenticate(&server, &parts.headers, !parts.method.is_safe()).await?;
    if let Some(caller_slot) = parts.extensions.get::<CallerSlot>() {
        caller_slot.set(principal.clone());
    }
    access.check(&principal)?;
    let tenant = principal.tenant.clone();
    // So that a handler which would show a member all of the tenant fails instead.
    if !matches!(access, Access::NeedsOrOwns(_)) {
        parts.extensions.insert(Caller(tenant.clone()));
    }
    parts.extensions.insert(principal);
    open_requests::run_counted(&tenant, Request::from_parts(parts, body), next).await
}

/// The tenant in which the caller may make this request. Everything that a handler reads is scoped to it.
#[derive(Clone)]
pub struct Caller(pub Arc<Tenant>);

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    /// Fails on a route that was declared open, where nobody was authorized, and on one for owners.
    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parts.extensions.remove().ok_or_else(unguarded)
    }
}

impl<S: Sync> FromRequestParts<S> for Principal {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parts.extensions.remove().ok_or_else(unguarded)
    }
}

fn unguarded() -> ApiError {
    ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "uhpop_internal", "The route states no role.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_route_without_a_role_has_no_caller() {
        let (mut parts, ()) = Request::new(()).into_parts();
        let error = Caller::from_request_parts(&mut parts, &()).await.err().unwrap();
        assert_eq!(error.status, StatusCode::INTERNAL_SERVER_ERROR);
    }
}
