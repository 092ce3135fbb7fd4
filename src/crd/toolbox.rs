//! What a harness's agent is given beyond its base: skills, plugins and MCP servers.

use std::collections::BTreeMap;

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SecretKeyRef;
use crate::link::BundleFile;

/// Starts the handle of files that the operator stores outside the resource.
pub const BUNDLE_PREFIX: &str = "bndl_";
pub const MAX_BUNDLES: usize = 64;
pub const MAX_INLINE_FILES: usize = 64;
pub const MAX_MCP_SERVERS: usize = 64;

/// A folder of files: a skill, or a plugin.
#[derive(Clone, Debug, Default, Deserialize, KubeSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("!has(self.blob) || !(has(self.files) || has(self.configMap))").message("blob cannot go with files or configMap"))]
pub struct Bundle {
    /// Its name, which for a plugin must be the one in its plugin.json.
    #[schemars(length(max = 64), regex(pattern = "^[A-Za-z0-9][A-Za-z0-9._-]*$"))]
    pub name: String,
    /// Set to false to keep it from the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// The whole folder. A skill needs a SKILL.md, and a plugin a plugin.json.
    #[schemars(length(max = MAX_INLINE_FILES))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<BundleFile>,
    /// More of the folder, from a ConfigMap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_map: Option<ConfigMapFolder>,
    /// In place of `files`, the handle that the UHP server gave to a folder that was too large to keep here.
    #[schemars(length(max = 64), regex(pattern = "^bndl_[0-9a-f]+$"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blob: Option<String>,
}

impl Bundle {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct ConfigMapFolder {
    /// A ConfigMap in this namespace. Each of its keys is a file, and it is read for every task.
    #[schemars(length(min = 1, max = 253), regex(pattern = "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"))]
    pub name: String,
    /// Other paths for some keys, since a key cannot have a folder in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<KeyPath>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct KeyPath {
    /// The key.
    pub key: String,
    /// Its path in the folder.
    pub path: String,
}

#[derive(Clone, Debug, Deserialize, KubeSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("!has(self.auth) || !has(self.authSecretRef)").message("set auth or authSecretRef, not both"))]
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
}

impl McpServer {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum McpTransport {
    #[default]
    Http,
    Sse,
}
