//! The part of a harness that only base `builtin` reads.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{HarnessSpec, SecretKeyRef};
#[cfg(target_os = "linux")]
use crate::engine::ToolLists;
use crate::link::EngineServer;
use crate::options::{ApiServer, Options, SecretRef};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EngineSpec {
    #[serde(flatten)]
    pub options: Options,
    /// MCP servers that run in the Pod, and settings for those of `spec.mcpServers`.
    #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mcp_servers: Vec<EngineServer>,
}

impl EngineSpec {
    pub fn apis(&self) -> impl Iterator<Item = &ApiServer> {
        self.options.api_servers.iter().filter(|server| server.enabled != Some(false))
    }

    pub fn secrets(&self) -> impl Iterator<Item = SecretKeyRef> {
        let of_hooks = self.options.extensions.iter().map(|hook| &hook.auth_secret_ref);
        self.apis().map(|server| &server.auth_secret_ref).chain(of_hooks).flatten().map(SecretKeyRef::from)
    }
}

impl From<&SecretRef> for SecretKeyRef {
    fn from(SecretRef { name, key }: &SecretRef) -> Self {
        Self { name: name.clone(), key: key.clone() }
    }
}

#[cfg(target_os = "linux")]
impl HarnessSpec {
    pub fn tool_lists(&self) -> ToolLists {
        ToolLists {
            tools: self.tools.clone().unwrap_or_else(|| vec!["*".into()]),
            disallowed_tools: self.disabled_tools.clone(),
        }
    }
}
