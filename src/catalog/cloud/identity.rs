//! Short-lived credentials for the operator's own workload identity, from the variables and files
//! that each cloud gives a Pod.

use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder};
use serde_json::Value;

use crate::config::Cloud;
use crate::net::{self, Renewed};
use crate::provider::error_body;
use crate::text::clip;

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Credential {
    pub token: String,
    pub signing_key: Option<SigningKey>,
}

#[derive(Clone)]
pub struct SigningKey {
    pub id: String,
    pub secret: String,
}

type Fetched = anyhow::Result<(Credential, Duration)>;

#[derive(Default)]
pub struct WorkloadIdentity(Renewed<Credential>);

impl WorkloadIdentity {
    pub async fn credential(&self, cloud: &Cloud, http: &Client) -> Result<Credential, String> {
        let fetch = async {
            match cloud {
                Cloud::Bedrock { region } => amazon(http, region).await,
                Cloud::Vertex { .. } => google().await,
                Cloud::Azure {} => azure(http).await,
            }
        };
        self.0.get(fetch).await.map_err(|error| {
            tracing::warn!(error = format!("{error:#}"), "cannot get a credential for the workload identity");
            "the operator's workload identity gave no credential".to_owned()
        })
    }

    pub async fn forget(&self) {
        self.0.forget().await;
    }
}

/// EKS Pod Identity, or else IAM roles for service accounts.
async fn amazon(http: &Client, region: &str) -> Fetched {
    let fields: [Option<String>; 4] = if let Ok(agent) = variable("AWS_CONTAINER_CREDENTIALS_FULL_URI") {
        let request =
            on_node()?.get(agent).header("authorization", token_file("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")?);
        let answer: Value = serde_json::from_str(&ask(request).await?)?;
        ["AccessKeyId", "SecretAccessKey", "Token", "Expiration"].map(|name| answer[name].as_str().map(str::to_owned))
    } else {
        let sts = variable("AWS_ENDPOINT_URL_STS").unwrap_or_else(|_| format!("https://sts.{region}.amazonaws.com"));
        let role = variable("AWS_ROLE_ARN")?;
        let token = token_file("AWS_WEB_IDENTITY_TOKEN_FILE")?;
        let fields = [
            ("Action", "AssumeRoleWithWebIdentity"),
            ("Version", "2011-06-15"),
            ("RoleSessionName", "uhp-operator"),
            ("RoleArn", &role),
            ("WebIdentityToken", &token),
        ];
        let xml = ask(with_form(http.post(sts), &fields)).await?;
        let element = |name| Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0.trim().to_owned());
        ["AccessKeyId", "SecretAccessKey", "SessionToken", "Expiration"].map(element)
    };
    let [Some(id), Some(secret), Some(token), Some(expiry)] = fields else {
        anyhow::bail!("the answer has no credential")
    };
    let life = Timestamp::now().duration_until(expiry.parse()?).try_into().context("the credential has expired")?;
    Ok((Credential { token, signing_key: Some(SigningKey { id, secret }) }, life))
}

async fn google() -> Fetched {
    let host = variable("GCE_METADATA_HOST").unwrap_or_else(|_| "metadata.google.internal".into());
    let url = format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/token");
    oauth(on_node()?.get(url).header("metadata-flavor", "Google")).await
}

async fn azure(http: &Client) -> Fetched {
    let authority = variable("AZURE_AUTHORITY_HOST").unwrap_or_else(|_| "https://login.microsoftonline.com".into());
    let url = format!("{}/{}/oauth2/v2.0/token", authority.trim_end_matches('/'), variable("AZURE_TENANT_ID")?);
    let client = variable("AZURE_CLIENT_ID")?;
    let token = token_file("AZURE_FEDERATED_TOKEN_FILE")?;
    let fields = [
        ("grant_type", "client_credentials"),
        ("scope", "https://cognitiveservices.azure.com/.default"),
        ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
        ("client_id", &client),
        ("client_assertion", &token),
    ];
    oauth(with_form(http.post(url), &fields)).await
}

async fn oauth(request: RequestBuilder) -> Fetched {
    let answer: Value = serde_json::from_str(&ask(request).await?)?;
    let (token, seconds) =
        answer["access_token"].as_str().zip(answer["expires_in"].as_u64()).context("the answer has no token")?;
    Ok((Credential { token: token.to_owned(), signing_key: None }, Duration::from_secs(seconds)))
}

async fn ask(request: RequestBuilder) -> anyhow::Result<String> {
    let answer = request.timeout(TIMEOUT).send().await?;
    let status = answer.status();
    let text = error_body(answer).await;
    ensure!(status.is_success(), "HTTP {status}: {}", clip(&text, 400));
    Ok(text)
}

fn with_form(request: RequestBuilder, fields: &[(&str, &str)]) -> RequestBuilder {
    let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
}

/// A proxy would reach its own node's agent.
fn on_node() -> reqwest::Result<Client> {
    net::client().no_proxy().tls_certs_only([]).build()
}

fn variable(name: &str) -> anyhow::Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set"))
}

/// It is read each time, since the kubelet replaces it.
fn token_file(name: &str) -> anyhow::Result<String> {
    Ok(std::fs::read_to_string(variable(name)?).with_context(|| format!("cannot read {name}"))?.trim().to_owned())
}
