//! Exchanges a credential for a cookie, which a page's scripts cannot read.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::cookies::{Cookie, SetCookie};
use super::{Credential, Principal, named_tenant};
use crate::api::audit::CallerSlot;
use crate::api::{Server, Shared};
use crate::checkpoint::Digest;
use crate::config::Role;
use crate::net::{bearer_token, random_token};
use crate::uhp::ApiError;

const COOKIE: Cookie<'static> = Cookie { name: "uhpop_session", path: "/v1", same_site: "Strict" };
const LIFETIME_SECONDS: i64 = 12 * 3600;
/// The header that a write by cookie needs. Another origin cannot add a header without a preflight, and this server
/// allows none for requests with cookies.
const WRITE_HEADER: &str = "uhpop-console";

/// What the cookie holds. The credential is checked anew for every request, so that revoking it also ends its cookies.
#[derive(Deserialize, Serialize)]
pub struct Ticket {
    pub credential: Credential,
    pub tenant: String,
    /// Tells this sign-in from others with the same credential. The cookies of earlier releases have none.
    #[serde(default)]
    id: String,
}

impl Ticket {
    pub fn new(credential: Credential, tenant: String) -> Self {
        Self { credential, tenant, id: random_token() }
    }

    /// What the ledger knows a sign-in by once it has ended. It is the same in whichever tenant.
    pub fn key(&self, until: i64) -> String {
        Digest::of(serde_json::json!([self.id, self.credential, until]).to_string().as_bytes()).to_string()
    }

    /// The ticket in the request's cookie, with its expiry.
    pub fn from_request(server: &Server, headers: &HeaderMap, is_write: bool) -> Result<Option<(Self, i64)>, ApiError> {
        let ticket = COOKIE.read(&server.keyring, headers);
        if ticket.is_some() && is_write && !headers.contains_key(WRITE_HEADER) {
            let message = "A write that relies on the cookie needs the header 'Uhpop-Console: 1'.";
            return Err(ApiError::new(StatusCode::FORBIDDEN, "insufficient_scope", message));
        }
        Ok(ticket)
    }

    pub fn cookie(&self, server: &Server, headers: &HeaderMap, until: Option<i64>) -> Result<SetCookie, ApiError> {
        let until = until.unwrap_or(Timestamp::now().as_second() + LIFETIME_SECONDS);
        let too_long = || ApiError::invalid_input("The credential is too long to keep in a cookie.");
        COOKIE.set(&server.keyring, self, until, is_secure(server, headers)).ok_or_else(too_long)
    }
}

/// Whether the browser uses HTTPS. TLS may end at a proxy, so the connection does not tell.
pub fn is_secure(server: &Server, headers: &HeaderMap) -> bool {
    let origin = headers.get(header::ORIGIN).and_then(|origin| origin.to_str().ok());
    origin.unwrap_or(&server.config.api.public_url).starts_with("https://")
}

/// The ways to sign in, and who the caller is
#[utoipa::path(
    get,
    path = "/v1/auth",
    operation_id = "describeCaller",
    responses((status = 200, description = "The principal is null for a caller that is not signed in.", body = Auth)),
    security((), ("apiKey" = [])),
)]
pub async fn describe(State(server): Shared, headers: HeaderMap) -> Result<Response, ApiError> {
    let caller = match super::authenticate(&server, &headers, false).await {
        Err(error) if error.status == StatusCode::UNAUTHORIZED => None,
        caller => Some(caller?),
    };
    Ok(view(&server, caller.as_ref().map(|(principal, credential)| (principal, credential))))
}

/// Exchange a credential for a cookie
///
/// With the cookie and `Uhpop-Tenant` in place of a credential, it moves the cookie to that tenant, which does not make
/// it last longer.
#[utoipa::path(
    post,
    path = "/v1/auth/session",
    operation_id = "signIn",
    responses((status = 200, description = "The principal is null for a caller that is not signed in.", body = Auth)),
    security(("apiKey" = [])),
)]
pub async fn begin(
    State(server): Shared,
    Extension(caller_slot): Extension<CallerSlot>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let (principal, credential) = super::authenticate(&server, &headers, true).await?;
    caller_slot.set(principal.clone());
    let answer = view(&server, Some((&principal, &credential)));
    let tenant = named_tenant(&headers).unwrap_or(&principal.tenant.namespace).to_owned();
    let (ticket, until) = match bearer_token(&headers) {
        Some(_) => (Ticket::new(credential, tenant), None),
        None => {
            let earlier = Ticket::from_request(&server, &headers, true)?;
            let (id, until) = earlier.map(|(ticket, until)| (ticket.id, until)).unwrap_or_default();
            (Ticket { credential, tenant, id }, Some(until))
        }
    };
    Ok(([ticket.cookie(&server, &headers, until)?], answer).into_response())
}

/// Sign out
///
/// The cookie is cleared, and any copy of it stops working.
#[utoipa::path(
    delete,
    path = "/v1/auth/session",
    operation_id = "signOut",
    responses((status = 200, description = "The principal is null for a caller that is not signed in.", body = Auth)),
)]
pub async fn end(State(server): Shared, headers: HeaderMap) -> Result<Response, ApiError> {
    if let Some((ticket, until)) = Ticket::from_request(&server, &headers, false)? {
        server.ledger.sign_out(&ticket.key(until), until * 1000).await?;
    }
    Ok(([COOKIE.clear()], view(&server, None)).into_response())
}

/// The ways to sign in, and who the caller is.
#[derive(Serialize, ToSchema)]
struct Auth {
    #[schema(inline)]
    methods: Vec<SignInMethod>,
    /// The caller, or null for one that is not signed in.
    #[schema(required)]
    principal: Option<PrincipalView>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum SignInMethod {
    Key,
    Oidc,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Principal)]
struct PrincipalView {
    name: String,
    tenant: String,
    #[schema(value_type = Role)]
    role: &'static str,
    /// Every tenant in which the caller has a role.
    tenants: Vec<String>,
}

fn view(server: &Server, caller: Option<(&Principal, &Credential)>) -> Response {
    let mut methods = vec![SignInMethod::Key];
    if server.config.auth.oidc.as_ref().is_some_and(|oidc| oidc.console.enabled) {
        methods.push(SignInMethod::Oidc);
    }
    let principal = caller.map(|(principal, credential)| {
        let everywhere = match credential {
            Credential::Person(person) => person.principals(&server.tenants),
            Credential::Token(_) => vec![principal.clone()],
        };
        PrincipalView {
            name: principal.name.clone(),
            tenant: principal.tenant.namespace.clone(),
            role: principal.role.name(),
            tenants: everywhere.iter().map(|principal| principal.tenant.namespace.clone()).collect(),
        }
    });
    ([(header::CACHE_CONTROL, "no-store")], Json(Auth { methods, principal })).into_response()
}
