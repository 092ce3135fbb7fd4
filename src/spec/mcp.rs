//! A harness's remote MCP servers.

use std::collections::BTreeMap;

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SecretKeyRef;

pub const MAX_MCP_SERVERS: usize = 64;

#[derive(Clone, Debug, Deserialize, KubeSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[x_kube(
    validation = Rule::new("!has(self.auth) || !has(self.authSecretRef)").message("set auth or authSecretRef, not both"),
    validation = Rule::new("!has(self.oauth) || !(has(self.auth) || has(self.authSecretRef))").message("oauth cannot go with auth or authSecretRef")
)]
pub struct McpServer {
    /// The name by which the agent knows the server.
    #[schemars(length(min = 1, max = 64))]
    pub name: String,
    /// Its endpoint.
    #[schemars(length(max = 2048), regex(pattern = "^https?://"))]
    pub url: String,
    /// `http`, the default, or `sse`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transport: Option<McpTransport>,
    /// Set to false and it is never contacted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// Headers for every request. Whoever can read the Harness can read them, so use `authSecretRef` for a credential.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// A bearer token, from a Secret that has the label `uhp-operator.dev/use: harness`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth_secret_ref: Option<SecretKeyRef>,
    /// A bearer token that was sent to the UHP server, which encrypted it for this URL.
    #[schemars(regex(pattern = "^uhpop_sealed_"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth: Option<String>,
    /// Gets the bearer token from an OAuth server, and a new one before that runs out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oauth: Option<OAuthClient>,
}

#[derive(Clone, Debug, Deserialize, KubeSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("has(self.clientSecretRef) || has(self.refreshTokenSecretRef)").message("set clientSecretRef, refreshTokenSecretRef or both"))]
pub struct OAuthClient {
    /// The OAuth server's token endpoint.
    #[schemars(length(max = 2048), regex(pattern = "^https?://"))]
    pub token_url: String,
    /// The client's id there.
    #[schemars(length(min = 1, max = 512))]
    pub client_id: String,
    /// The client's secret, from a Secret that has the label `uhp-operator.dev/use: harness`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_secret_ref: Option<SecretKeyRef>,
    /// A refresh token that a person has granted, from such a Secret. Without one, the client acts in its own name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh_token_secret_ref: Option<SecretKeyRef>,
    /// The scopes to ask for.
    #[schemars(length(max = 64))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
}

impl McpServer {
    pub fn secrets(&self) -> impl Iterator<Item = &SecretKeyRef> {
        let of_oauth = self.oauth.iter().flat_map(|oauth| [&oauth.client_secret_ref, &oauth.refresh_token_secret_ref]);
        of_oauth.chain([&self.auth_secret_ref]).flatten()
    }

    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum McpTransport {
    #[default]
    Http,
    Sse,
}
