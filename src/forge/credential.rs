//! A repository's token: a Secret's own, or one that a GitHub App is given for an hour.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use parking_lot::Mutex;
use reqwest::Method;
use serde_json::json;
use url::Url;

use super::Forges;
use super::api::{ForgeApi, ForgeError, project};
use crate::checkpoint::Digest;
use crate::cluster::Tenant;
use crate::crd::{Forge, GitHubApp, GitSpec};
use crate::net::Renewed;

const KEPT_FOR: Duration = Duration::from_hours(1);

type AppToken = (Instant, Arc<Renewed<String>>);

/// By a hash of all that each was asked for with, the private key included.
#[derive(Default)]
pub struct AppTokens(Mutex<HashMap<Digest, AppToken>>);

/// The token for a repository, which has one only at the origin of the workspace's, or if it fits a pattern.
pub async fn token(forges: &Forges, tenant: &Tenant, spec: &GitSpec, url: &Url) -> Result<Option<String>, ForgeError> {
    let mut urls: Vec<Url> = spec.urls().filter_map(|url| url.parse().ok()).collect();
    let is_listed = |listed: &Url| listed.origin() == url.origin() && project(listed) == project(url);
    // An App's token names its repositories, so each that a pattern allows has a token of its own.
    if spec.has_pattern_for(url.as_str()) && !urls.first().is_some_and(is_listed) {
        urls = vec![url.clone()];
    }
    let (Some(reference), Some(home)) = (spec.secret(), urls.first().filter(|home| home.origin() == url.origin()))
    else {
        return Ok(None);
    };
    let secret = tenant.secret(reference).ok_or("its credential is missing")?;
    let Some(app) = &spec.github_app else { return Ok(Some(secret)) };
    let source = App { forges, tenant, app, private_key: &secret };
    // An installation has one owner.
    let owner = |url: &Url| project(url).split('/').next().map(str::to_lowercase);
    if !is_listed(home) && urls.iter().any(is_listed) && owner(url) == owner(home)
        // GitHub refuses a token for a repository outside the installation, which may yet be public.
        && let Ok(token) = app_token(&source, url).await
    {
        return Ok(Some(token));
    }
    app_token(&source, home).await.map(Some)
}

struct App<'a> {
    forges: &'a Forges,
    tenant: &'a Tenant,
    app: &'a GitHubApp,
    private_key: &'a str,
}

/// For that repository alone.
async fn app_token(
    &App { forges, tenant, app, private_key }: &App<'_>,
    repository: &Url,
) -> Result<String, ForgeError> {
    let held = {
        let key = Digest::of(json!([tenant.namespace, repository, app, private_key]).to_string().as_bytes());
        let mut tokens = forges.app_tokens.0.lock();
        tokens.retain(|_, (made, _)| made.elapsed() < KEPT_FOR);
        tokens.entry(key).or_insert_with(|| (Instant::now(), Arc::default())).1.clone()
    };
    let fetch = async {
        let token = app_jwt(app, private_key)?;
        let names = [project(repository).rsplit('/').next()];
        let api = ForgeApi { catalog: &forges.catalog, tenant, forge: Forge::GitHub, repository, token, prefix: "" };
        let path = format!("app/installations/{}/access_tokens", app.installation_id);
        let answer = api.call(Method::POST, &path, &[], Some(json!({"repositories": names}))).await?;
        let expiry = answer["expires_at"].as_str().and_then(|time| time.parse().ok());
        let life = expiry.and_then(|expiry| Timestamp::now().duration_until(expiry).try_into().ok());
        answer["token"].as_str().map(str::to_owned).zip(life).ok_or_else(|| "GitHub gave the App no token".into())
    };
    held.get(fetch).await
}

fn app_jwt(app: &GitHubApp, private_key: &str) -> Result<String, String> {
    // GitHub asks for a minute's allowance for clocks, and takes no life above ten.
    let now = Timestamp::now().as_second();
    let claims = json!({"iss": app.app_id.to_string(), "iat": now - 60, "exp": now + 480});
    let signed = EncodingKey::from_rsa_pem(private_key.as_bytes())
        .and_then(|key| jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key));
    signed.map_err(|_| "the App's private key is not an RSA key in PEM".to_owned())
}
