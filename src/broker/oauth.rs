//! Gets and renews the access tokens of MCP servers that use OAuth.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use oauth2::basic::{BasicClient, BasicTokenResponse};
use oauth2::{ClientId, ClientSecret, RefreshToken, RequestTokenError, Scope, TokenResponse, TokenUrl};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::sleep;
use url::Url;

use super::{Broker, BrokerError};
use crate::cluster::Tenant;
use crate::crd::{McpServer, OAuthClient, SecretKeyRef};
use crate::net::{OAuthHttp, retry};
use crate::store;
use crate::text::{clip, root_cause};

/// The scope that tokens are sealed in. No tenant has this name.
const SCOPE: &str = "oauth/v1";
/// What is assumed of a token whose life the server does not state, and the most that is believed.
const LONGEST_LIFE: Duration = Duration::from_hours(1);
/// How often a replica looks whether another has finished renewing.
const CLAIM_PAUSE: Duration = Duration::from_millis(100);

/// All that one credential has been exchanged for.
#[derive(Default, Deserialize, Serialize)]
struct Tokens {
    /// The latest, if the server has replaced the one in the Secret.
    refresh: Option<String>,
    /// By the MCP server's URL and the scopes.
    access: BTreeMap<String, AccessToken>,
}

#[derive(Deserialize, Serialize)]
struct AccessToken {
    value: String,
    /// Both are Unix milliseconds. Between them, it serves only while no new one is to be had.
    renew_at: i64,
    expires_at: i64,
}

/// What to ask an OAuth server for, with the Secrets' values.
#[derive(Clone)]
struct TokenRequest {
    client: OAuthClient,
    client_secret: Option<String>,
    refresh_token: Option<String>,
    /// The MCP server's URL.
    resource: String,
}

fn failed(why: impl std::fmt::Display) -> BrokerError {
    BrokerError::new(StatusCode::BAD_GATEWAY, format!("its OAuth server gave no token: {why}"))
}

impl Broker {
    /// An access token other than `refused`, or `None` if the server does not use OAuth.
    pub(super) async fn access_token(
        self: &Arc<Self>,
        tenant: &Arc<Tenant>,
        server: &McpServer,
        refused: Option<&str>,
    ) -> Result<Option<String>, BrokerError> {
        let Some(client) = &server.oauth else { return Ok(None) };
        let request = TokenRequest::new(tenant, client, &server.url)?;
        let credential = request.refresh_token.as_ref().or(request.client_secret.as_ref());
        let key = json!([tenant.namespace, client.token_url, client.client_id, credential]).to_string();
        let key = self.keyring.fingerprint(&key);
        loop {
            let (sealed, failure) = self.ledger.oauth_tokens(&key).await?;
            let opened = self.keyring.unseal(SCOPE, &key, &sealed);
            let tokens: Tokens = opened.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
            let held = tokens.access.get(&request.purpose()).filter(|token| Some(token.value.as_str()) != refused);
            match (held, failure) {
                (Some(token), None) if store::now() < token.renew_at => return Ok(Some(token.value.clone())),
                (Some(token), Some(_)) if store::now() < token.expires_at => return Ok(Some(token.value.clone())),
                (_, Some(failure)) => return Err(failed(failure)),
                (_, None) => {}
            }
            if self.ledger.claim_oauth_tokens(&key, &sealed).await? {
                // In a task of its own, so that a Pod which hangs up cannot make the new refresh token get lost.
                let renewal = tokio::spawn(self.clone().renew(tenant.clone(), key.clone(), tokens, request.clone()));
                if let Some(token) = renewal.await.map_err(|_| BrokerError::unavailable())?? {
                    return Ok(Some(token));
                }
            } else {
                sleep(CLAIM_PAUSE).await;
            }
        }
    }

    /// Asks for new tokens, and stores them or else the failure. Returns the new access token.
    async fn renew(
        self: Arc<Self>,
        tenant: Arc<Tenant>,
        key: String,
        mut tokens: Tokens,
        request: TokenRequest,
    ) -> store::Result<Option<String>> {
        let issued = match request.send(&self, &tenant, tokens.refresh.as_ref()).await {
            Ok(issued) => issued,
            Err(failure) => return self.ledger.note_oauth_failure(&key, &failure).await.map(|()| None),
        };
        let now = store::now();
        let life = issued.expires_in().unwrap_or(LONGEST_LIFE).min(LONGEST_LIFE).as_millis() as i64;
        let value = issued.access_token().secret();
        let token = AccessToken { value: value.clone(), renew_at: now + life * 3 / 4, expires_at: now + life };
        tokens.access.retain(|_, token| now < token.expires_at);
        tokens.access.insert(request.purpose(), token);
        tokens.refresh = issued.refresh_token().map(|token| token.secret().clone()).or(tokens.refresh);
        let sealed = self.keyring.seal(SCOPE, &key, &json!(tokens).to_string());
        retry("store OAuth tokens", || self.ledger.replace_oauth_tokens(&key, &sealed)).await?;
        Ok(Some(value.clone()))
    }
}

impl TokenRequest {
    fn new(tenant: &Tenant, client: &OAuthClient, resource: &str) -> Result<Self, BrokerError> {
        let read = |reference: &Option<SecretKeyRef>| {
            let value = |reference| tenant.secret(reference).ok_or_else(|| failed("the client's Secret is missing"));
            reference.as_ref().map(value).transpose()
        };
        Ok(Self {
            client: client.clone(),
            client_secret: read(&client.client_secret_ref)?,
            refresh_token: read(&client.refresh_token_secret_ref)?,
            resource: resource.to_owned(),
        })
    }

    fn purpose(&self) -> String {
        json!([self.resource, self.client.scopes]).to_string()
    }

    async fn send(
        &self,
        broker: &Broker,
        tenant: &Tenant,
        latest: Option<&String>,
    ) -> Result<BasicTokenResponse, String> {
        let url = Url::parse(&self.client.token_url).map_err(|error| error.to_string())?;
        let http = OAuthHttp(broker.catalog.reach(tenant, &url)?.client().await?.clone());
        let mut client =
            BasicClient::new(ClientId::new(self.client.client_id.clone())).set_token_uri(TokenUrl::from_url(url));
        if let Some(secret) = &self.client_secret {
            client = client.set_client_secret(ClientSecret::new(secret.clone()));
        }
        let scopes = self.client.scopes.iter().cloned().map(Scope::new);
        // MCP asks for the `resource` of RFC 8707, which binds the token to its server.
        let issued = match &self.refresh_token {
            Some(first) => {
                let token = RefreshToken::new(latest.unwrap_or(first).clone());
                let request = client.exchange_refresh_token(&token).add_scopes(scopes);
                request.add_extra_param("resource", &self.resource).request_async(&http).await
            }
            None => {
                let request = client.exchange_client_credentials().add_scopes(scopes);
                request.add_extra_param("resource", &self.resource).request_async(&http).await
            }
        };
        // Only the error's code is quoted, since the rest of an answer may repeat a credential.
        issued.map_err(|error| match error {
            RequestTokenError::ServerResponse(answer) => clip(answer.error().as_ref(), 32),
            RequestTokenError::Request(error) => root_cause(&error),
            RequestTokenError::Parse(..) | RequestTokenError::Other(_) => "its answer is not one of OAuth's".into(),
        })
    }
}
