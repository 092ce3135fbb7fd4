//! What a harness may reach: its own models, and mounted folders.

use kube::KubeSchema;
use serde::{Deserialize, Serialize};

use super::SecretKeyRef;
use crate::provider::Api;

#[derive(Clone, Debug, Deserialize, KubeSchema, Serialize)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("!has(self.baseUrl) || has(self.api)").message("baseUrl needs api"))]
pub struct ModelSpec {
    /// The model's id. Without `api`, one of the platform's providers must offer it.
    #[schemars(length(max = 256), regex(pattern = "^[A-Za-z0-9][A-Za-z0-9._:/@+-]*$"))]
    pub name: String,
    /// The API of a provider of the harness's own: anthropic-messages, openai-responses, openai-chat or gemini.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<Api>,
    /// That provider's address. Defaults to the vendor's. It never gets a key of the platform's.
    #[schemars(length(max = 2048), regex(pattern = "^https?://[^?#]+$"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// The key to use, from a Secret that has the label `uhp-operator.dev/use: harness`. It never enters a Pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretKeyRef>,
}

#[derive(Clone, Debug, Deserialize, KubeSchema, Serialize)]
#[serde(rename_all = "camelCase")]
#[x_kube(
    validation = Rule::new("has(self.configMap) != has(self.claim)").message("set either configMap or claim"),
    validation = Rule::new("has(self.claim) || !has(self.writeable) || !self.writeable").message("only a claim can be writeable")
)]
pub struct Mount {
    /// Such as `@my-data`, which is mounted at /mnt/my-data and named by the variable MY_DATA.
    #[schemars(length(max = 48), regex(pattern = "^@[a-z]([a-z0-9-]*[a-z0-9])?$"))]
    pub alias: String,
    /// A ConfigMap in this namespace.
    #[schemars(length(max = 253), regex(pattern = "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_map: Option<String>,
    /// A PersistentVolumeClaim that has the label `uhp-operator.dev/use: harness`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<String>,
    /// A folder in the volume to mount, in place of all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sub_path: Option<String>,
    /// Lets the agent write. All of the harness's sessions share the folder, and no checkpoint covers it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writeable: Option<bool>,
    /// Tells the agent what is in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// On base builtin: Files, the default, or Skills for folders with a SKILL.md, or Agents for subagents' definitions.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<MountType>,
    /// Set to false and it is not mounted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, schemars::JsonSchema, PartialEq, Serialize)]
pub enum MountType {
    #[default]
    Files,
    Skills,
    Agents,
}

impl Mount {
    pub fn name(&self) -> &str {
        self.alias.trim_start_matches('@')
    }

    pub fn path(&self) -> String {
        format!("/mnt/{}", self.name())
    }

    pub fn is_writeable(&self) -> bool {
        self.writeable == Some(true)
    }
}
