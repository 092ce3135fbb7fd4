//! The built-in engine's settings that are plain data, which a `Harness` has under `spec.engine`.
#![warn(missing_docs)]

pub mod memory;
mod parts;
mod validate;

pub use parts::{ApiServer, Behavior, CacheControl, Hook, LspServer, PermissionRule, Point, SecretRef, StopLoop};
pub(crate) use validate::is_name;

use serde::{Deserialize, Serialize};

/// Settings of the built-in engine.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Options {
    /// The folder for the engine's own state: relative to the workspace, or starting with `~/`.
    /// In a Pod the default is `~/.uhp/engine`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness_home: Option<String>,
    /// The root for relative paths and commands. In a Pod, a subfolder of the session's workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// The User-Agent header of model requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_agent: Option<String>,
    /// How many model responses an agent gets for one prompt. Default 20.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_turns: Option<u32>,
    /// Near `maxTurns`, asks the model to reassess its approach and extends the limit. Default true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_rethink: Option<bool>,
    /// The limit that `autoRethink` never goes past. Default 500.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hard_max_turns: Option<u32>,
    /// How many earlier prompts and answers a new prompt is sent with. Default 8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_window_size: Option<u32>,
    /// Older tool traffic is summarised once a run has more messages. Default 40, at least 10.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compression_max_messages: Option<u32>,
    /// Older tool traffic is summarised once a request has more tokens. Default 60000.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compression_max_tokens: Option<u32>,
    /// In place of `compressionMaxTokens`: a share of the context length, above 0 and at most 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compression_ratio: Option<f64>,
    /// The model that writes summaries. Default: the one that the agent runs on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compression_model: Option<String>,
    /// The model's context length in tokens, for `compressionRatio`. Default: in a Pod the model's own if that is known, and otherwise 128000.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_length: Option<u32>,
    /// The provider's prompt caching. It is on by default in a Pod, and off by default in the library.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_control: Option<CacheControl>,
    /// Keeps tools to the workspace, the mounts and the home folder. False also turns off the other
    /// two sandbox settings. Default true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox_enabled: Option<bool>,
    /// Lets tools use the home folder. Default true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox_allow_user_home: Option<bool>,
    /// Confines commands' writes with Landlock. Without Landlock, a session runs commands and says so in its
    /// status, and the library refuses them. Default true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox_system_restrict: Option<bool>,
    /// False hides the tools `task`, `multitask` and `generate`. Default true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent_enabled: Option<bool>,
    /// Offers `bash_start`, `bash_wait`, `bash_stdin` and `bash_stop`. Default false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bash_async_enabled: Option<bool>,
    /// False hides the memory tools, and keeps memories out of prompts. Default true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_enabled: Option<bool>,
    /// Lets requests without a `user` share one memory. Otherwise theirs lasts for a session. Default false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_shared: Option<bool>,
    /// Attempts in all for an idempotent `call_api` and for `webfetch`. Default 3.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_retries: Option<u32>,
    /// Attempts in all for an MCP call and for a search. Default 3.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mcp_retries: Option<u32>,
    /// Attempts in all for a model call. Default 3.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_retries: Option<u32>,
    /// When a model that repeats an error is told to change course.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_loop: Option<StopLoop>,
    /// Which calls need no review, and which always do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub permission_rules: Vec<PermissionRule>,
    /// Hosts that `webfetch` may reach although their addresses are not public. A name that starts
    /// with `*.` opens private networks, but not loopback or link-local addresses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub webfetch_private_hosts: Vec<String>,
    /// HTTP APIs that the model may call, each described by an OpenAPI document.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub api_servers: Vec<ApiServer>,
    /// Language servers for the tool `lsp`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lsp_servers: Vec<LspServer>,
    /// Commands and webhooks that are called at points of a run, in this order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<Hook>,
}

macro_rules! defaults {
    ($($name:ident: $kind:ty = $default:expr,)*) => {
        impl Options {
            $(
                #[doc = concat!("The setting, or else `", stringify!($default), "`.")]
                pub fn $name(&self) -> $kind {
                    self.$name.unwrap_or($default)
                }
            )*
        }
    };
}

defaults! {
    max_turns: u32 = 20,
    auto_rethink: bool = true,
    hard_max_turns: u32 = 500,
    session_window_size: u32 = 8,
    compression_max_messages: u32 = 40,
    compression_max_tokens: u32 = 60_000,
    context_length: u32 = 128_000,
    sandbox_enabled: bool = true,
    sandbox_allow_user_home: bool = true,
    sandbox_system_restrict: bool = true,
    subagent_enabled: bool = true,
    bash_async_enabled: bool = false,
    memory_enabled: bool = true,
    memory_shared: bool = false,
    api_retries: u32 = 3,
    mcp_retries: u32 = 3,
    model_retries: u32 = 3,
}
