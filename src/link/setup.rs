//! The part of a harness's configuration that a CLI reads when it starts.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use serde::{Deserialize, Serialize};

use super::Model;
use crate::checkpoint::Chunk;

pub const MAX_PATH_BYTES: usize = 255;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Toolset {
    pub skills: Vec<Package>,
    pub plugins: Vec<Package>,
    pub servers: Vec<ToolServer>,
    /// Changes with what the servers' names stand for, so that the CLI connects again.
    pub revision: String,
    /// For a CLI that must itself be told: the base's own names of its disabled tools.
    pub disabled_tools: Vec<String>,
    /// For the built-in engine, which without it has its defaults and the tools of `*`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub engine: Option<EngineSetup>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct EngineSetup {
    /// The JSON of `engine::Options`, without the addresses and credentials of API servers and webhooks.
    pub options: serde_json::Value,
    /// Replaces the engine's stock prompt.
    pub system_prompt: Option<String>,
    pub tools: Vec<String>,
    pub disallowed_tools: Vec<String>,
    pub hitl_enabled: bool,
    pub has_search: bool,
    /// An MCP server has the memory tools, so the engine leaves out its own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_memory_server: bool,
    /// Those that summaries and subagents may use besides the turn's own.
    pub models: Vec<Model>,
    pub mounts: Vec<EngineMount>,
    pub servers: Vec<EngineServer>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct EngineServer {
    /// A new name, or without `command` that of a server in `spec.mcpServers`.
    #[cfg_attr(feature = "operator", schemars(regex(pattern = "^[A-Za-z0-9_-]{1,64}$")))]
    pub name: String,
    /// A program that speaks MCP on stdio.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Its arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// More environment variables for it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// Seconds for one request. Default 120.
    #[cfg_attr(feature = "operator", schemars(range(min = 1)))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u32>,
    /// The tools to offer. Default: all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed_tools: Vec<String>,
    /// Tools to withhold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disallowed_tools: Vec<String>,
    /// Default true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct EngineMount {
    /// With or without its `@`.
    pub alias: String,
    pub path: String,
    pub kind: EngineMountKind,
    pub description: String,
    pub writeable: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EngineMountKind {
    #[default]
    Files,
    Skills,
    Agents,
}

/// A skill or a plugin.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Package {
    pub name: String,
    pub files: PackageFiles,
    /// The folders under a plugin's `skills/` that are valid skills.
    pub skills: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PackageFiles {
    Inline(Vec<BundleFile>),
    /// The JSON of a [`StoredFolder`].
    Stored(Vec<Chunk>),
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "version")]
pub enum StoredFolder {
    #[serde(rename = "1")]
    V1 { files: Vec<BundleFile> },
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct BundleFile {
    /// Relative to the folder.
    #[cfg_attr(feature = "operator", schemars(length(min = 1, max = MAX_PATH_BYTES)))]
    pub path: String,
    /// The file, if it is text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// The file in base64, if it is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_base64: Option<String>,
}

impl BundleFile {
    /// `None` if its base64 is malformed.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        match &self.content_base64 {
            Some(base64) => STANDARD_PAD_INDIFFERENT.decode(base64.replace(['\r', '\n'], "")).ok(),
            None => Some(self.content.clone().unwrap_or_default().into_bytes()),
        }
    }
}

/// An MCP server. A remote one's address and credentials stay in the operator.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct ToolServer {
    /// Only letters, digits, `_` and `-`.
    pub name: String,
    pub kind: ServerKind,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerKind {
    Http,
    Sse,
    Process { plugin: String, command: String, args: Vec<String>, env: BTreeMap<String, String>, cwd: Option<String> },
}
