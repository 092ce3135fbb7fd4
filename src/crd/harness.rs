//! The `Harness` kind.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{CustomResource, KubeSchema, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    BudgetSpec, BudgetUse, Bundle, CheckSpec, EgressSpec, EngineSpec, EnvVar, EnvironmentSpec, GitSpec, MAX_BUNDLES,
    MAX_MCP_SERVERS, MAX_WEBHOOKS, McpServer, ModelSpec, Mount, PodOptions, PoolSpec, PoolStatus, SetupSpec, Webhook,
};
use crate::uhp::{MAX_TIMEOUT_SECONDS, id};

/// What the agent is and how it runs. An edit applies from each session's next turn. One to `env`, `environment`, `mounts` or `pod` moves the session to a new Pod.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, KubeSchema, Serialize)]
#[kube(
    group = "uhp-operator.dev",
    version = "v1alpha1",
    kind = "Harness",
    plural = "harnesses",
    shortname = "uhph",
    category = "uhp",
    namespaced,
    status = "HarnessStatus",
    doc = "A configured agent, which HarnessTasks and UHP clients give work to.",
    printcolumn(name = "Base", type_ = "string", json_path = ".spec.base"),
    printcolumn(name = "Model", type_ = "string", json_path = ".status.model"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Warm", type_ = "integer", json_path = ".status.pool.warm"),
    printcolumn(name = "ID", type_ = "string", json_path = ".status.id", priority = 1),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Warning", type_ = "string", json_path = ".status.warning")
)]
#[serde(rename_all = "camelCase")]
pub struct HarnessSpec {
    /// The agent program, one of the bases that the platform installed, such as `builtin`, `claude-code` or `codex`. Immutable.
    #[schemars(length(min = 1, max = 63))]
    #[x_kube(validation = Rule::new("self == oldSelf").message("base is immutable; create another Harness instead"))]
    pub base: String,
    /// The name that UHP clients see. Defaults to the resource's name.
    #[schemars(length(min = 1, max = 256))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    /// The model of tasks that name none. Defaults to the first of `models`, and then to the base's default.
    #[schemars(length(min = 1, max = 256))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_model: Option<String>,
    /// Standing instructions, added to the base's own system prompt. On base builtin they replace it, apart from its guidance on tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_prompt: Option<String>,
    /// How many rounds of tool calls a task may make, unless it sets its own number. Unlimited by default.
    #[schemars(range(min = 1, max = i32::MAX))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_step: Option<u32>,
    /// How long a task may run, unless it sets its own time. Defaults to the platform's setting.
    #[schemars(range(min = 1, max = MAX_TIMEOUT_SECONDS))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u32>,
    /// How long both the agent and the model may be silent before the task fails as Stalled. Keep it above the longest command that the agent runs. Defaults to the platform's setting.
    #[schemars(range(min = 1, max = MAX_TIMEOUT_SECONDS))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stall_seconds: Option<u32>,
    /// The only models that its tasks may use, each with its own key if need be. Defaults to all of the platform's.
    #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<ModelSpec>,
    /// The only tools that the agent has, besides those of its MCP servers. Each is a common name such as `bash`, one of the base's own, or a pattern with `*`. Defaults to all.
    #[schemars(length(max = 256))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    /// Makes every tool call that could change something wait for a person's approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hitl_enabled: Option<bool>,
    /// ConfigMaps and volume claims that the agent can reach.
    #[schemars(length(max = 32), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["alias"]))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<Mount>,
    /// Tools to withhold, named as in `tools`, over which this wins.
    #[schemars(length(max = 256))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disabled_tools: Vec<String>,
    /// Remote MCP servers.
    #[schemars(length(max = MAX_MCP_SERVERS), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mcp_servers: Vec<McpServer>,
    /// Skills, each a folder with a SKILL.md.
    #[schemars(length(max = MAX_BUNDLES), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<Bundle>,
    /// Agent Plugins packages, each of skills and MCP servers.
    #[schemars(length(max = MAX_BUNDLES), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plugins: Vec<Bundle>,
    /// Environment variables for the agent and its commands. The agent can read and print them.
    #[schemars(length(max = 256), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<EnvVar>,
    /// Limits on the tokens and the cost of its tasks. The tenant's apply as well.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<BudgetSpec>,
    /// The hosts that the agent and its commands may reach, through the broker's proxy. By default there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub egress: Option<EgressSpec>,
    /// A project with its dependencies installed, which each session finds read-only at `/env/<slug>`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<EnvironmentSpec>,
    /// The repository that each session's workspace starts from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git: Option<GitSpec>,
    /// Makes a new session's workspace fit for work. It runs once, after the clone and before the agent, and not again when the session wakes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<SetupSpec>,
    /// Judges the work of each task that has no check of its own, before anything is pushed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckSpec>,
    /// Webhooks that hear of the end of each of its tasks.
    #[schemars(length(max = MAX_WEBHOOKS))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notify: Vec<Webhook>,
    /// Keeps its tasks' model requests and answers, without known secrets, for the tenant's admins to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep_model_calls: Option<KeepModelCalls>,
    /// Changes to the session Pod, within the limits that the platform sets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<PodOptions>,
    /// The settings of base builtin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engine: Option<EngineSpec>,
    /// Pods that wait for new, woken and branched sessions, so that those start at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool: Option<PoolSpec>,
    /// How many of its tasks may run at once. The others wait, in order. Unlimited by default.
    #[schemars(range(min = 1, max = 1_000_000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_concurrent_tasks: Option<u32>,
    /// Takes no new tasks and keeps no warm Pods. Applied tasks wait, and those that were accepted run on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend: Option<bool>,
    /// While it is suspended, cancels the tasks that were accepted too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancel_on_suspend: Option<bool>,
}

/// Whether the harness can take tasks.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HarnessStatus {
    /// The generation of the spec that this status describes.
    pub observed_generation: Option<i64>,
    /// `Ready`, and while that is false `Reconciling` (waiting for a Secret) or `Stalled` (needs an edit). `NetworkIsolated` says whether the cluster enforces the NetworkPolicy of its Pods, and `EnvironmentBuilt` how the latest build of its environment went. `WithinBudget` is false while a daily or monthly budget is spent, and `Honoured` while a setting has no effect.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    #[serde(default)]
    pub conditions: Vec<Condition>,
    /// The harness's id in UHP.
    pub id: Option<String>,
    /// The model of tasks that name none.
    pub model: Option<String>,
    /// The tools that `tools` and `disabledTools` withhold on this base.
    #[serde(default)]
    pub blocked_tools: Vec<BlockedTool>,
    /// Settings that have no effect on this base, and why.
    #[serde(default)]
    pub not_honoured: Vec<String>,
    /// What is unknown about its default model and those of `models`, and what is assumed instead.
    #[serde(default)]
    pub unknown_model_facts: Vec<String>,
    /// The state of its warm Pods.
    pub pool: Option<PoolStatus>,
    /// The storage of its namespace, if that has a quota.
    pub storage: Option<StorageStatus>,
    /// Its own daily and monthly budgets and its tenant's, to within a percent of each.
    #[serde(default)]
    pub budgets: Vec<BudgetUse>,
    /// The reasons of `WithinBudget` and `Honoured`, while they warn.
    pub warning: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct KeepModelCalls {
    /// For how long each call is kept. They count towards the tenant's storage.
    #[schemars(range(min = 1, max = 720))]
    pub hours: u32,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StorageStatus {
    /// The bytes of the namespace's sessions, responses, files, environments and memories, to within a percent of the quota.
    pub used_bytes: i64,
    /// The quota. Once it is reached, new tasks and uploads are refused.
    pub max_bytes: i64,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct BlockedTool {
    /// The base's own name for it.
    pub name: String,
    /// Hard if a call cannot run, and Instruction if the model is only told not to make one.
    pub enforcement: Enforcement,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum Enforcement {
    Hard,
    Instruction,
}

impl HarnessSpec {
    pub fn needs_approval(&self) -> bool {
        self.hitl_enabled == Some(true)
    }

    pub fn enabled_mounts(&self) -> impl Iterator<Item = &Mount> {
        self.mounts.iter().filter(|mount| mount.enabled != Some(false))
    }

    /// The handles of the folders that are stored outside the resource.
    pub fn bundles(&self) -> impl Iterator<Item = &str> {
        self.skills.iter().chain(&self.plugins).filter_map(|bundle| bundle.blob.as_deref())
    }
}

impl Harness {
    pub fn uhp_name(&self) -> String {
        self.spec.display_name.clone().unwrap_or_else(|| self.name_any())
    }

    pub fn uhp_id(&self) -> String {
        id::harness(self.metadata.namespace.as_deref().unwrap_or_default(), &self.name_any())
    }
}
