//! The settings that have fields of their own.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Prompt caching.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct CacheControl {
    /// `ephemeral`, or `none` to turn caching off. Default `ephemeral`.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// For Anthropic's API: `5m` or `1h`. Default `5m`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl: Option<String>,
    /// For OpenAI's APIs, which route requests with the same key to the same cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_cache_key: Option<String>,
}

impl CacheControl {
    pub(crate) fn is_on(&self) -> bool {
        self.kind.as_deref() != Some("none")
    }
}

/// When a model counts as stuck.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct StopLoop {
    /// How many identical errors in a row. Default 3, at least 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_repeats: Option<u32>,
    /// Within how many turns. Default 8, at least 4.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<u32>,
}

/// What a permission rule says of a call.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "comments on variants would turn the schema into a oneOf")]
pub enum Behavior {
    #[serde(alias = "ALLOW")]
    Allow,
    #[serde(alias = "DENY")]
    Deny,
    #[serde(alias = "ASK")]
    Ask,
}

/// A rule of human review.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct PermissionRule {
    /// The tool, in which `*` stands for anything. `bash` covers its asynchronous forms.
    pub tool_name: String,
    /// `allow` runs the call without review. `deny` and `ask` both pause for it.
    pub behavior: Behavior,
    /// A glob for the call's command, path, URL or API operation. Default: every call of the tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// The highest matching rule decides, and among equals one that pauses. Default 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
}

/// A key of a Secret in the harness's namespace. Only the operator reads it.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema), schemars(rename = "EngineSecretRef"))]
pub struct SecretRef {
    /// The Secret's name.
    pub name: String,
    /// The key whose value is sent as a bearer token.
    pub key: String,
}

/// An HTTP API with an OpenAPI 2 or 3 document.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ApiServer {
    /// Letters, digits, `_` and `-`.
    pub name: String,
    /// Where the document is, as JSON or YAML.
    pub doc_url: String,
    /// What operations' paths are appended to. Default: the origin of `docUrl`, with the document's base path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_base_url: Option<String>,
    /// Sent with every request, in place of any that the model sets.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// A bearer token for the API, which never enters the Pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth_secret_ref: Option<SecretRef>,
    /// Seconds for one request. Default 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u32>,
    /// The operations to offer, by `operationId`. Default: all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed_tools: Vec<String>,
    /// Operations to withhold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disallowed_tools: Vec<String>,
    /// Default true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// For a proxy: `api_base_url` stands for the API's origin, so the document's base path follows it.
    #[serde(skip)]
    pub keeps_base_path: bool,
}

/// A language server, which starts when a file with one of its extensions is first looked at.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct LspServer {
    /// Letters, digits, `_` and `-`.
    pub name: String,
    /// The program and its arguments. It must speak LSP on stdio.
    pub command: Vec<String>,
    /// File extensions, such as `.py`.
    pub extensions: Vec<String>,
    /// Its `initializationOptions`, as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initialization: Option<String>,
    /// More environment variables.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// Default true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
}

/// A point in a run at which interceptors are called.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "comments on variants would turn the schema into a oneOf")]
pub enum Point {
    #[default]
    AgentStart,
    AgentEnd,
    ReasoningStart,
    ReasoningRetry,
    ReasoningEnd,
    Thought,
    Plan,
    BatchStart,
    BatchEnd,
    ToolCallStart,
    ToolCallEnd,
}

/// A command or a webhook. It gets an event as JSON, and may answer with JSON that amends the run.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    /// Letters, digits, `_` and `-`.
    pub name: String,
    /// Where it is called.
    pub points: Vec<Point>,
    /// A program and its arguments. The event is its stdin, and its stdout the answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// In place of `command`: where the event is posted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// A bearer token for `url`, which never enters the Pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth_secret_ref: Option<SecretRef>,
    /// Seconds for one call. Default 30.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u32>,
}

impl ApiServer {
    /// How long one request may take.
    pub fn time_limit(&self) -> Duration {
        Duration::from_secs(self.timeout.unwrap_or(30).into())
    }

    /// The same as [`Self::time_limit`].
    #[deprecated = "use `time_limit`"]
    pub fn patience(&self) -> Duration {
        self.time_limit()
    }
}

impl Hook {
    /// How long one call may take.
    pub fn time_limit(&self) -> Duration {
        Duration::from_secs(self.timeout.unwrap_or(30).into())
    }

    /// The same as [`Self::time_limit`].
    #[deprecated = "use `time_limit`"]
    pub fn patience(&self) -> Duration {
        self.time_limit()
    }
}
