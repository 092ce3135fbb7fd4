//! The commands that run before and after the agent, and how they ended.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::link::MAX_PATH_BYTES;

pub const MAX_COMMAND_BYTES: usize = 65_536;
pub const MAX_CHECK_FILES: usize = 32;
pub const MAX_CHECK_RETRIES: u32 = 10;

#[derive(Clone, Debug, Deserialize, KubeSchema, PartialEq, Serialize)]
pub struct SetupSpec {
    /// A script for `sh -e`, which runs in the workspace with the harness's `env` and `egress`. It has as long as the task has. If it fails, so does the task, and the session's next task runs it again.
    #[schemars(length(max = MAX_COMMAND_BYTES))]
    #[x_kube(validation = Rule::new("self.trim() != ''").message("command must not be blank"))]
    pub command: String,
}

#[derive(Clone, Debug, Default, Deserialize, KubeSchema, PartialEq, Serialize)]
pub struct CheckSpec {
    /// A script for `sh`, which runs in the workspace once the agent has finished, and passes with exit code 0. It has as long as the task has. A failure fails the task only with `git.requireCheck`.
    #[schemars(length(max = MAX_COMMAND_BYTES))]
    #[x_kube(validation = Rule::new("self.trim() != ''").message("command must not be blank"))]
    pub command: String,
    /// Files that are in the workspace only while the command runs, so that the agent can neither read nor alter them. Together they can have 4 MiB.
    #[schemars(length(max = MAX_CHECK_FILES))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<CheckFile>,
    /// How often the output of a failed check goes back to the agent, for another try within the task's time, steps and budget. Default 0.
    #[schemars(range(max = MAX_CHECK_RETRIES))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retries: Option<u32>,
}

#[derive(Clone, Debug, Deserialize, KubeSchema, PartialEq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(
    validation = Rule::new("has(self.content) != has(self.configMap)").message("set either content or configMap"),
    validation = Rule::new("!has(self.content) || (has(self.path) && !has(self.key))").message("content needs path, and takes no key")
)]
pub struct CheckFile {
    /// Where in the workspace to put the file, or for a whole ConfigMap the folder. Defaults to the keys' own names.
    #[schemars(length(min = 1, max = MAX_PATH_BYTES))]
    #[x_kube(validation = Rule::new("!self.startsWith('/') && !('/' + self + '/').contains('/../')").message("path must stay inside the workspace"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The file's text.
    #[schemars(length(max = 262_144))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// A ConfigMap in this namespace, in place of `content`. It is read when the task is accepted.
    #[schemars(length(min = 1, max = 253), regex(pattern = "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_map: Option<String>,
    /// The one key to take. Without it, every key becomes a file.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CommandStatus {
    /// Whether it ended with exit code 0.
    pub passed: bool,
    /// Absent if it did not start, or was killed.
    // The alias is its name in a response's metadata.
    #[serde(alias = "exit_code")]
    pub exit_code: Option<i32>,
    /// The last 4 KiB that it printed, without known secrets.
    pub output: String,
    /// For a check, how many failures went back to the agent before this run.
    pub retries: Option<i32>,
}
