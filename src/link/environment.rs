//! What a Pod is told of an environment: where it is, how to fetch it, and how to build it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::text::clip;

/// The folder in which a session finds its environment, under its slug.
pub const ENVIRONMENTS_DIR: &str = "/env";
/// Where the init container has the volume that it fills.
pub const ENVIRONMENT_VOLUME_DIR: &str = "/environment";
/// The script in that volume that gives a login shell the environment's programs.
pub const LOGIN_SCRIPT: &str = "login.sh";
/// The variable in the init container's spec that holds its [`EnvironmentFetch`].
pub const FETCH_VARIABLE: &str = "UHP_RUNNER_FETCH";

/// What package managers and tools make. A build makes its own, since another machine's would not run in a session.
const DEPENDENCY_FOLDERS: [&str; 6] = [".venv", "venv", "node_modules", "__pycache__", ".pnpm-store", ".cache"];

pub fn is_in_dependency_folder(path: &str) -> bool {
    path.split('/').any(|name| DEPENDENCY_FOLDERS.contains(&name))
}

/// A Pod's environment, in its profile.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct EnvironmentMount {
    pub path: String,
    /// The Pod builds it, and so has it as its workspace.
    pub is_build: bool,
}

#[derive(Deserialize, Serialize)]
pub struct EnvironmentFetch {
    pub operator_key: String,
    pub broker_url: String,
    /// It opens one version of one environment, for as long as this Pod exists.
    pub token: String,
    pub path: String,
}

/// What a turn does in the place of running an agent.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EnvironmentOrder {
    /// Unpacks the turn's attachment into the workspace, if it has one. Otherwise the clone is all there is to do.
    Import,
    Build(Box<BuildOrder>),
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct BuildOrder {
    pub packages: PackageLists,
    /// A minor version, or nothing for the image's default.
    pub python: String,
    /// Lines for apt's sources.list, in the place of the image's.
    pub apt_sources: Vec<String>,
    /// They lead to the platform's registries, unless the harness sets them.
    pub variables: BTreeMap<String, String>,
}

/// Packages to install, besides those of the project's own manifests.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema, utoipa::ToSchema))]
pub struct PackageLists {
    /// Python packages, such as `pandas==2.2.3`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pip: Vec<String>,
    /// Node.js packages, such as `sharp@0.33.5`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub npm: Vec<String>,
    /// Debian packages, such as `jq`. They are unpacked, and their scripts do not run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub apt: Vec<String>,
}

/// What an order has come to.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct EnvironmentReport {
    pub packages: Vec<InstalledPackage>,
    /// The members of an archive that were left out.
    pub skipped: u64,
}

/// A package that a build has installed.
#[derive(Clone, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
pub struct InstalledPackage {
    /// `pip`, `npm` or `apt`.
    pub manager: String,
    pub name: String,
    pub version: String,
}

impl EnvironmentReport {
    /// The key of a response's metadata that has it.
    pub const KEY: &str = "uhpop_environment_report";
    const MAX_PACKAGES: usize = 3000;

    /// A Pod may send any.
    pub fn bounded(&self) -> Self {
        let short = |InstalledPackage { manager, name, version }: &InstalledPackage| InstalledPackage {
            manager: clip(manager, 8),
            name: clip(name, 214),
            version: clip(version, 64),
        };
        Self { packages: self.packages.iter().take(Self::MAX_PACKAGES).map(short).collect(), skipped: self.skipped }
    }
}
