//! Signs a browser in at the OIDC issuer: the authorization code flow, with PKCE.
//!
//! The server redeems the code, so that no token reaches the page. The flow is that of `oauth2`, the layer beneath
//! `openidconnect`. That crate has no key cache and cannot verify a bearer token, so it would be a second verifier, on
//! a second set of ciphers. A release build of its flow measures 0.6 MiB more code, all of which an idle operator maps.
//! It would also refuse issuers that work here, such as one whose ID tokens have no `iat`.

use anyhow::Context;
use axum::Extension;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use jiff::Timestamp;
use oauth2::basic::{
    BasicErrorResponse, BasicErrorResponseType, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
    BasicTokenType,
};
use oauth2::{
    AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet, EndpointSet, ExtraTokenFields,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RequestTokenError, Scope, StandardRevocableToken,
    StandardTokenResponse, TokenUrl,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use utoipa::IntoParams;

use super::Credential;
use super::cookies::{Cookie, SetCookie};
use super::oidc::Issuer;
use super::sign_in::{self, Ticket};
use crate::api::audit::CallerSlot;
use crate::api::{Server, Shared, console};
use crate::checkpoint::Digest;
use crate::net::{OAuthHttp, random_token};

const ATTEMPT_SECONDS: i64 = 600;
const SECRET_VARIABLE: &str = "UHP_OIDC_CLIENT_SECRET";

/// An OAuth client whose answers have an ID token. `E` says whether it knows the issuer's two endpoints.
type Client<E> = oauth2::Client<
    BasicErrorResponse,
    StandardTokenResponse<IdToken, BasicTokenType>,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    E,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    E,
>;

#[derive(Debug, Deserialize, Serialize)]
struct IdToken {
    id_token: String,
}

impl ExtraTokenFields for IdToken {}

#[derive(Deserialize, Serialize)]
struct Attempt {
    state: String,
    nonce: String,
    verifier: String,
}

/// Each attempt has a cookie of its own, so that two tabs can sign in at once.
fn cookie_name(state: &str) -> String {
    format!("uhpop_sign_in_{}", &Digest::of(state.as_bytes()).to_string()[..12])
}

/// The cookie that holds an [`Attempt`]. It is Lax, or the browser would not send it on its way back from the issuer.
fn attempt_cookie(name: &str) -> Cookie<'_> {
    Cookie { name, path: "/v1/auth/oidc", same_site: "Lax" }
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
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let nonce = random_token();
    let (url, state) = client(server, issuer)
        .await?
        .authorize_url(CsrfToken::new_random)
        .add_scopes(issuer.config.console.scopes.iter().cloned().map(Scope::new))
        .add_extra_param("nonce", &nonce)
        .set_pkce_challenge(challenge)
        .url();
    let attempt = Attempt { state: state.into_secret(), nonce, verifier: verifier.into_secret() };
    let until = Timestamp::now().as_second() + ATTEMPT_SECONDS;
    let name = cookie_name(&attempt.state);
    let cookie = attempt_cookie(&name).set(&server.keyring, &attempt, until, sign_in::is_secure(server, headers));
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
    let name = cookie_name(callback.state.as_deref().unwrap_or_default());
    let attempt = attempt_cookie(&name).read(&server.keyring, &headers).map(|(attempt, _)| attempt);
    match complete_sign_in(&server, &caller_slot, attempt, callback, &headers).await {
        Ok(cookie) => {
            (AppendHeaders([attempt_cookie(&name).clear(), cookie]), Redirect::to(console::HOME)).into_response()
        }
        Err(error) => error.into_response(),
    }
}

async fn complete_sign_in(
    server: &Server,
    caller_slot: &CallerSlot,
    attempt: Option<Attempt>,
    callback: Callback,
    headers: &HeaderMap,
) -> Result<SetCookie, SignInError> {
    let attempt =
        attempt.filter(|attempt| callback.state.as_ref() == Some(&attempt.state)).ok_or(SignInError::Expired)?;
    let issuer = issuer(server)?;
    let token = redeem(server, issuer, callback.code.ok_or(SignInError::Denied)?, attempt.verifier).await?;
    let claims = issuer.verify(&token).await.ok().flatten().filter(|claims| claims["nonce"] == attempt.nonce);
    let person = issuer.person(&server.tenants, &claims.context("its ID token is not valid")?);
    let principal = person.principals(&server.tenants).into_iter().next().ok_or(SignInError::NoRole)?;
    let ticket = Ticket::new(Credential::Person(person), principal.tenant.namespace.clone());
    caller_slot.set(principal);
    Ok(ticket.cookie(server, headers, None).ok().context("the user matches too many rules for a cookie")?)
}

/// The ID token that `code` stands for.
async fn redeem(server: &Server, issuer: &Issuer, code: String, verifier: String) -> Result<String, SignInError> {
    let client = client(server, issuer).await?;
    let request = client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(PkceCodeVerifier::new(verifier));
    match request.request_async(&OAuthHttp(issuer.http.clone())).await {
        Err(RequestTokenError::ServerResponse(refusal)) if *refusal.error() == BasicErrorResponseType::InvalidGrant => {
            tracing::warn!(%refusal, "the OIDC issuer refused a sign-in's code");
            Err(SignInError::Denied)
        }
        answer => Ok(answer.context("it gave no ID token")?.extra_fields().id_token.clone()),
    }
}

async fn client(server: &Server, issuer: &Issuer) -> anyhow::Result<Client<EndpointSet>> {
    let discovery = issuer.discover().await?;
    let client = Client::<EndpointNotSet>::new(ClientId::new(issuer.config.audience.clone()))
        .set_auth_uri(AuthUrl::from_url(endpoint(&discovery, "authorization_endpoint")?))
        .set_token_uri(TokenUrl::from_url(endpoint(&discovery, "token_endpoint")?))
        .set_redirect_uri(RedirectUrl::new(return_url(server)).context("api.publicUrl is no URL")?);
    Ok(match std::env::var(SECRET_VARIABLE) {
        Ok(secret) => client.set_client_secret(ClientSecret::new(secret.trim().to_owned())),
        Err(_) => client,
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
