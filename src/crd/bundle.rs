//! A harness's skills and plugins, each a folder of files.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::link::BundleFile;

/// Starts the handle of files that the operator stores outside the resource.
pub const BUNDLE_PREFIX: &str = "bndl_";
pub const MAX_BUNDLES: usize = 64;
pub const MAX_INLINE_FILES: usize = 64;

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
    /// A ConfigMap in this namespace. Each of its keys is a file, and a change to it is picked up without an edit.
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
