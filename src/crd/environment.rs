//! A harness's environment.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ConfigMapFolder, MAX_INLINE_FILES};
use crate::link::{BundleFile, PackageLists};

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct EnvironmentSpec {
    /// The slug or the id of an environment of this namespace. With `definition` it is the slug.
    #[schemars(length(max = 64), regex(pattern = "^[a-z0-9]([a-z0-9._-]*[a-z0-9_])?$"))]
    pub name: String,
    /// Has the operator create the environment, and build it again whenever this, its ConfigMap, or the harness's image, `env`, `egress` or `git` changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<EnvironmentDefinition>,
}

#[derive(Clone, Debug, Deserialize, KubeSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("!has(self.git) || !(has(self.files) || has(self.configMap))").message("git cannot go with files or configMap"))]
pub struct EnvironmentDefinition {
    /// What it is for.
    #[schemars(length(max = 4096))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// How the project is run. The agent is told this as it is written.
    #[schemars(length(max = 4096))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
    /// The project's files.
    #[schemars(length(max = MAX_INLINE_FILES))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<BundleFile>,
    /// More of its files, from a ConfigMap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_map: Option<ConfigMapFolder>,
    /// In place of those, a repository that each build clones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git: Option<EnvironmentRepository>,
    /// Packages to install, besides those of the project's own manifests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packages: Option<PackageLists>,
    /// The minor version of Python, such as `3.11`, if the image has it. Defaults to the image's `python3`.
    #[schemars(regex(pattern = r"^[0-9]\.[0-9]{1,2}$"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub python: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize, utoipa::ToSchema)]
pub struct EnvironmentRepository {
    /// The repository, over HTTP(S). It gets the harness's credential if the harness's `git` names it.
    #[schemars(length(min = 1, max = 2048))]
    pub url: String,
    /// A branch, a tag or a commit. Defaults to the repository's default branch.
    #[schemars(length(min = 1, max = 255))]
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub start: Option<String>,
}
