//! How a base's CLI is started. It is data, so that adding an ACP agent takes no code.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::EnvironmentMount;
use crate::provider::{Api, Capabilities};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum AdapterKind {
    ClaudeCode,
    Codex,
    Pi,
    Acp,
    Builtin,
}

/// `command`, `env`, `files` and `model_id` may hold `${UHP_…}` placeholders.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LaunchProfile {
    pub adapter: AdapterKind,
    pub command: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Written under the home folder before each launch.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// The CLI's own word for each API.
    #[serde(default)]
    pub api_names: BTreeMap<Api, String>,
    /// For a CLI that goes back to a conversation's last model when it loads it.
    pub model_id: Option<String>,
    #[serde(default)]
    pub restart_after_interrupt: bool,
    /// For a CLI that cannot carry a conversation over to another API. It starts one with a summary.
    #[serde(default)]
    pub conversation_keeps_api: bool,
    /// Offers an ACP agent the terminal methods, with which the runner starts its commands.
    #[serde(default)]
    pub terminals: bool,
    /// Where under the home folder the CLI finds skills.
    pub skills_dir: Option<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Model {
    pub name: String,
    pub api: Api,
    #[serde(default)]
    pub capabilities: Capabilities,
}

/// What a runner is born with. Nothing in it names a session or is secret.
#[derive(Debug, Deserialize, Serialize)]
pub struct Profile {
    pub operator_key: String,
    pub launch: LaunchProfile,
    /// The model that the CLI starts with, before the first turn names one.
    pub model: Model,
    /// The names of the variables whose values come from Secrets.
    #[serde(default)]
    pub secret_variables: Vec<String>,
    /// Programs are pointed at the broker's proxy.
    #[serde(default)]
    pub is_proxied: bool,
    /// Certificates in PEM, to trust besides the image's.
    #[serde(default)]
    pub trusted_ca: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<EnvironmentMount>,
}
