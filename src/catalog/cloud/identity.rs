//! Short-lived credentials for the operator's own workload identity. Each cloud's library finds them through the
//! variables and files that the cloud gives a Pod.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use aws_credential_types::Credentials;
use azure_core::credentials::TokenCredential;
use azure_core::http::{ClientOptions, Transport};
use azure_core::time::OffsetDateTime;
use azure_identity::{ClientAssertionCredentialOptions, WorkloadIdentityCredential, WorkloadIdentityCredentialOptions};
use google_cloud_auth::credentials::{AccessTokenCredentials, mds};
use parking_lot::Mutex;
use reqwest::Client;
use tokio::time::timeout;

use super::aws;
use crate::config::Cloud;
use crate::net::Renewed;

const TIMEOUT: Duration = Duration::from_secs(15);
const AZURE_SCOPE: &str = "https://cognitiveservices.azure.com/.default";

#[derive(Clone)]
pub enum Credential {
    Bearer(String),
    /// For signing requests.
    Aws(Credentials),
}

#[derive(Default)]
pub struct WorkloadIdentity {
    held: Renewed<Credential>,
    /// Google's library does not tell when a token expires, and renews it by itself.
    google: Mutex<Option<AccessTokenCredentials>>,
}

impl WorkloadIdentity {
    pub async fn credential(&self, cloud: &Cloud, http: &Client) -> Result<Credential, String> {
        let found = match cloud {
            Cloud::Bedrock { region } => self.held.get(in_time(amazon(http, region))).await,
            Cloud::Azure {} => self.held.get(in_time(azure(http))).await,
            Cloud::Vertex { .. } => in_time(self.google()).await,
        };
        found.map_err(|error| {
            tracing::warn!(error = format!("{error:#}"), "cannot get a credential for the workload identity");
            "the operator's workload identity gave no credential".to_owned()
        })
    }

    /// Drops a credential that the cloud has refused.
    pub async fn forget(&self) {
        self.google.lock().take();
        self.held.forget().await;
    }

    async fn google(&self) -> anyhow::Result<Credential> {
        let known = self.google.lock().clone();
        let source = match known {
            Some(source) => source,
            None => self.google.lock().insert(mds::Builder::default().build_access_token_credentials()?).clone(),
        };
        // After some errors the library never tries again.
        let token = source.access_token().await.inspect_err(|_| drop(self.google.lock().take()))?;
        Ok(Credential::Bearer(token.token))
    }
}

async fn in_time<T>(fetch: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    timeout(TIMEOUT, fetch).await.context("the cloud did not answer")?
}

/// A credential and its life.
async fn amazon(http: &Client, region: &str) -> anyhow::Result<(Credential, Duration)> {
    let credentials = aws::credentials(http, region).await?;
    let expiry = credentials.expiry().context("the credential has no expiry")?;
    let life = expiry.duration_since(std::time::SystemTime::now()).context("the credential has expired")?;
    Ok((Credential::Aws(credentials), life))
}

/// A credential and its life.
async fn azure(http: &Client) -> anyhow::Result<(Credential, Duration)> {
    // Through the operator's client, which knows the corporate proxy and CA.
    let transport = Some(Transport::new(Arc::new(http.clone())));
    let client_options = ClientOptions { transport, ..ClientOptions::default() };
    let source = WorkloadIdentityCredential::new(Some(WorkloadIdentityCredentialOptions {
        credential_options: ClientAssertionCredentialOptions { client_options },
        ..WorkloadIdentityCredentialOptions::default()
    }))?;
    let token = source.get_token(&[AZURE_SCOPE], None).await?;
    let life = (token.expires_on - OffsetDateTime::now_utc()).try_into().context("the token has expired")?;
    Ok((Credential::Bearer(token.token.secret().to_owned()), life))
}
