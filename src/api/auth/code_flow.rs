//! Signs a browser in at the OIDC issuer: the authorization code flow, with PKCE.
//!
//! The server redeems the code, so that no token reaches the page.

use std::time::Duration;

use anyhow::Context;
use aws_lc_rs::digest::{SHA256, digest};
use axum::Extension;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Url, form_urlencoded};
use utoipa::IntoParams;

use super::Credential;
use super::cookies::{Cookie, SetCookie};
use super::oidc::Issuer;
use super::sign_in::{self, Ticket};
use crate::api::audit::CallerSlot;
use crate::api::{Server, Shared, console};
use crate::net::random_token;

/// The cookie that holds an [`Attempt`]. It is Lax, or the browser would not send it on its way back from the issuer.
const COOKIE: Cookie = Cookie { name: "uhpop_sign_in", path: "/v1/auth/oidc", same_site: "Lax" };
const ATTEMPT_SECONDS: i64 = 600;
const TIMEOUT: Duration = Duration::from_secs(10);
const SECRET_VARIABLE: &str = "UHP_OIDC_CLIENT_SECRET";

#[derive(Deserialize, Serialize)]
struct Attempt {
    state: String,
    nonce: String,
    verifier: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Callback {
    code: Option<String>,
    state: Option<String>,
}

/// Why a sign-in failed. The console has the words for each, so that a link cannot put its own there.
enum SignInError {
    Denied,
    Expired,
    NoRole,
    Unavailable(anyhow::Error),
}

impl From<anyhow::Error> for SignInError {
    fn from(error: anyhow::Error) -> Self {
        Self::Unavailable(error)
    }
}

impl IntoResponse for SignInError {
    fn into_response(self) -> Response {
        let code = match self {
            Self::Denied => "denied",
            Self::Expired => "expired",
            Self::NoRole => "no_role",
            Self::Unavailable(error) => {
                tracing::warn!(error = format!("{error:#}"), "cannot sign a browser in with OIDC");
                "unavailable"
            }
        };
        Redirect::to(&format!("{}#/sign-in?error={code}", console::HOME)).into_response()
    }
}

/// Send a browser to the OIDC issuer
#[utoipa::path(
    get,
    path = "/v1/auth/oidc",
    operation_id = "startOidcSignIn",
    responses((status = 303, description = "To the issuer, or to the console with an error.")),
)]
pub async fn start(State(server): Shared, headers: HeaderMap) -> Response {
    match authorization_request(&server, &headers).await {
        Ok((cookie, url)) => ([cookie], Redirect::to(url.as_str())).into_response(),
        Err(error) => SignInError::Unavailable(error).into_response(),
    }
}

async fn authorization_request(server: &Server, headers: &HeaderMap) -> anyhow::Result<(SetCookie, Url)> {
    let issuer = issuer(server)?;
    let attempt = Attempt { state: random_token(), nonce: random_token(), verifier: random_token() };
    let mut url = endpoint(&issuer.discover().await?, "authorization_endpoint")?;
    url.query_pairs_mut().extend_pairs([
        ("response_type", "code"),
        ("client_id", &issuer.config.audience),
        ("redirect_uri", &return_url(server)),
        ("scope", &issuer.config.console.scopes.join(" ")),
        ("state", &attempt.state),
        ("nonce", &attempt.nonce),
        ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, attempt.verifier.as_bytes()))),
        ("code_challenge_method", "S256"),
    ]);
    let until = Timestamp::now().as_second() + ATTEMPT_SECONDS;
    let cookie = COOKIE.set(&server.keyring, &attempt, until, sign_in::is_secure(server, headers));
    Ok((cookie.context("the cookie is too long")?, url))
}

/// Where the issuer sends the browser back to
#[utoipa::path(
    get,
    path = "/v1/auth/oidc/callback",
    operation_id = "finishOidcSignIn",
    params(Callback),
    responses((status = 303, description = "To the console, with the cookie or with an error.")),
)]
pub async fn finish(
    State(server): Shared,
    Extension(caller_slot): Extension<CallerSlot>,
    Query(callback): Query<Callback>,
    headers: HeaderMap,
) -> Response {
    match complete_sign_in(&server, &caller_slot, callback, &headers).await {
        Ok(cookie) => (AppendHeaders([COOKIE.clear(), cookie]), Redirect::to(console::HOME)).into_response(),
        Err(error) => error.into_response(),
    }
}

async fn complete_sign_in(
    server: &Server,
    caller_slot: &CallerSlot,
    callback: Callback,
    headers: &HeaderMap,
) -> Result<SetCookie, SignInError> {
    let attempt = COOKIE.read::<Attempt>(&server.keyring, headers).map(|(attempt, _)| attempt);
    let attempt =
        attempt.filter(|attempt| callback.state.as_ref() == Some(&attempt.state)).ok_or(SignInError::Expired)?;
    let issuer = issuer(server)?;
    let token = redeem(server, issuer, &callback.code.ok_or(SignInError::Denied)?, &attempt.verifier).await?;
    let claims = issuer.verify(&token).await.ok().flatten().filter(|claims| claims["nonce"] == attempt.nonce);
    let member = issuer.member(&server.tenants, &claims.context("its ID token is not valid")?);
    let principal = member.principals(&server.tenants).into_iter().next().ok_or(SignInError::NoRole)?;
    let ticket = Ticket { credential: Credential::Member(member), tenant: principal.tenant.namespace.clone() };
    caller_slot.set(principal);
    Ok(ticket.cookie(server, headers, None).ok().context("the user matches too many rules for a cookie")?)
}

/// The ID token that `code` stands for.
async fn redeem(server: &Server, issuer: &Issuer, code: &str, verifier: &str) -> anyhow::Result<String> {
    let client_id = issuer.config.audience.as_str();
    let secret = std::env::var(SECRET_VARIABLE).ok();
    let form = form_urlencoded::Serializer::new(String::new())
        .extend_pairs([
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", verifier),
            ("redirect_uri", &return_url(server)),
        ])
        // Okta takes it beside Basic authentication for a second credential, and refuses both.
        .extend_pairs(secret.is_none().then_some(("client_id", client_id)))
        .finish();
    let mut request = issuer.http.post(endpoint(&issuer.discover().await?, "token_endpoint")?).timeout(TIMEOUT);
    if let Some(secret) = secret {
        // OAuth encodes both before HTTP does.
        let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        request = request.basic_auth(encoded(client_id), Some(encoded(secret.trim())));
    }
    let request = request.header(header::CONTENT_TYPE, "application/x-www-form-urlencoded").body(form);
    let answer: Value = request.send().await?.json().await?;
    let token = answer["id_token"].as_str().map(str::to_owned);
    token.with_context(|| {
        format!("it gave no ID token, and the error {}: {}", answer["error"], answer["error_description"])
    })
}

fn issuer(server: &Server) -> anyhow::Result<&Issuer> {
    let issuer = server.authenticator.issuer.as_ref().filter(|issuer| issuer.config.console.enabled);
    issuer.context("auth.oidc.console is not enabled")
}

fn endpoint(discovery: &Value, name: &str) -> anyhow::Result<Url> {
    discovery[name].as_str().and_then(|url| url.parse().ok()).with_context(|| format!("the issuer names no {name}"))
}

fn return_url(server: &Server) -> String {
    format!("{}/v1/auth/oidc/callback", server.config.api.public_url.trim_end_matches('/'))
}
