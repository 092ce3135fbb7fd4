//! The part of a harness's configuration that a CLI reads when it starts.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use serde::{Deserialize, Serialize};

use crate::checkpoint::Chunk;

pub const MAX_PATH_BYTES: usize = 255;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Setup {
    pub skills: Vec<Kit>,
    pub plugins: Vec<Kit>,
    pub servers: Vec<ToolServer>,
    /// Changes with what the servers' names stand for, so that the CLI connects again.
    pub revision: String,
    /// For a CLI that must itself be told: the base's own names of its disabled tools.
    pub disabled_tools: Vec<String>,
}

/// A skill or a plugin.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Kit {
    pub name: String,
    pub files: KitFiles,
    /// The folders under a plugin's `skills/` that are valid skills.
    pub skills: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum KitFiles {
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
