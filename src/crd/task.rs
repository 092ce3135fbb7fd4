use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CheckSpec, CommandStatus, GitSpec, GitStatus, MAX_WEBHOOKS, Webhook};
use crate::link::ActivityKind;
use crate::provider::Allowance;
use crate::uhp::MAX_TIMEOUT_SECONDS;

/// The work to do. Immutable, except `cancel`.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, KubeSchema, Serialize)]
#[kube(
    group = "uhp-operator.dev",
    version = "v1alpha1",
    kind = "HarnessTask",
    shortname = "uhpt",
    shortname = "htask",
    category = "uhp",
    namespaced,
    status = "HarnessTaskStatus",
    doc = "One turn of an agent: a prompt in, an answer out. It runs at most once.",
    selectable = ".spec.harness",
    selectable = ".status.harness",
    selectable = ".status.phase",
    printcolumn(name = "Harness", type_ = "string", json_path = ".status.harness"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Succeeded\")].reason"),
    printcolumn(name = "Tokens", type_ = "integer", json_path = ".status.usage.totalTokens"),
    printcolumn(name = "USD", type_ = "number", json_path = ".status.usage.costUSD"),
    printcolumn(name = "Activity", type_ = "string", json_path = ".status.activity.kind", priority = 1),
    printcolumn(name = "Since", type_ = "date", json_path = ".status.activity.since", priority = 1),
    printcolumn(name = "Model", type_ = "string", json_path = ".status.model", priority = 1),
    printcolumn(name = "Pod", type_ = "string", json_path = ".status.podName", priority = 1),
    printcolumn(name = "Response", type_ = "string", json_path = ".status.responseId", priority = 1),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Pull request", type_ = "string", json_path = ".status.git.pullRequestUrl"),
    validation = Rule::new("!has(self.spec.continues) || self.spec.continues != self.metadata.name")
        .message("a task cannot continue itself"),
    validation = Rule::new("!has(self.spec.handoffFrom) || self.spec.handoffFrom != self.metadata.name")
        .message("a task cannot take over from itself"),
    validation = Rule::new("!has(self.spec.needs) || !(self.metadata.name in self.spec.needs)")
        .message("a task cannot need itself")
)]
#[x_kube(
    validation = Rule::new("(has(self.input) || has(self.answer) || has(self.answerSecretRef) || (has(self.mode) && self.mode == 'Resume')) != has(self.responseId)")
        .message("input is required, except on the tasks that the UHP server creates"),
    validation = Rule::new("!has(self.handoffFrom) || (has(self.harness) && !has(self.continues))")
        .message("handoffFrom needs harness, and cannot go with continues"),
    validation = Rule::new("!(has(self.answer) || has(self.answerSecretRef)) || (has(self.continues) && !has(self.mode) && has(self.answer) != has(self.answerSecretRef))")
        .message("one of answer and answerSecretRef goes with continues, and without mode"),
    validation = Rule::new("has(self.answer) || !(has(self.answerArguments) || has(self.answerAlways))")
        .message("answerArguments and answerAlways need answer"),
    validation = Rule::new("has(self.continues) || !has(self.mode)").message("mode needs continues"),
    validation = Rule::new("!has(self.onlyIf) || has(self.needs) || has(self.continues) || has(self.handoffFrom)")
        .message("onlyIf goes with needs, continues or handoffFrom"),
    validation = Rule::new("!(has(self.answer) || has(self.answerSecretRef)) || !has(self.needs) || !has(self.continues) || !(self.continues in self.needs)")
        .message("an answer cannot need the task that it answers, since it would wait for itself"),
    validation = Rule::new("!has(oldSelf.cancel) || !oldSelf.cancel || (has(self.cancel) && self.cancel)")
        .message("a cancel cannot be taken back")
)]
#[serde(rename_all = "camelCase")]
pub struct HarnessTaskSpec {
    /// The name of a Harness in this namespace. The task waits for it to exist. Defaults to the harness of the continued session, or else to the namespace's default.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness: Option<String>,
    /// The prompt. With `needs` it can quote those tasks, as in `{{ tasks.NAME.output }}`.
    #[schemars(length(max = 1_048_576))]
    #[x_kube(validation = Rule::new("self.trim() != ''").message("input must not be blank"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// The name of a task, or the id of a response, whose session this task carries on. It waits until the session is free, and fails if the task it waited for failed.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<String>,
    /// Answers the question in the `status.inputRequest` of the task that this one continues: an option's id, or any text. `input` is then optional.
    #[schemars(length(min = 1, max = 65_536))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// With the answer `approve`: a JSON object that is merged over the call's arguments, in which null removes one.
    #[schemars(length(max = 262_144))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_arguments: Option<String>,
    /// With the answer `approve`, on base builtin: also allows such calls for the rest of the session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_always: Option<bool>,
    /// The end user that the task is for. A new session belongs to them, and on base builtin each has a memory of their own. Defaults to the user of the task that it follows.
    #[schemars(length(min = 1, max = 256))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// Answers a question of kind secret, from a Secret that has the label `uhp-operator.dev/use: harness`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_secret_ref: Option<super::SecretKeyRef>,
    /// How to follow on from `continues`. Continue, the default, runs in the same session. Branch runs in a new one, with the files and conversation as they were then. Resume finishes an interrupted task, with any `input` as a note.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// The name of a task, or the id of a response, to take over from once it has ended, however it ended. This task starts a new session on `harness`, with those files and a summary of the work.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handoff_from: Option<String>,
    /// The names of tasks, in any session, that must end before this one starts. One that ends on a question counts as running until the task that answers it has ended.
    #[schemars(length(min = 1, max = 64), inner(length(min = 1, max = 253)))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs: Option<Vec<String>>,
    /// How the tasks in `needs` must have ended for this one to run: Completed, the default, for all of them; Failed for at least one that failed or was incomplete; or Ended for anyhow. If it is set, it also applies to `continues` and `handoffFrom`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_if: Option<OnlyIf>,
    /// Fails the task where it would wait for someone to create or mend something, such as its harness or a Secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fail_if_blocked: Option<bool>,
    /// Files to put in the workspace first. They are read when the task starts, and it waits for them to exist.
    #[schemars(length(max = 32))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<TaskFiles>>,
    /// More files for the workspace, which were uploaded through the API.
    #[schemars(length(max = 256))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uploads: Option<Vec<TaskUpload>>,
    /// A JSON schema that the final answer must fit.
    #[schemars(extend("x-kubernetes-preserve-unknown-fields" = true, "additionalProperties" = null))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<serde_json::Map<String, serde_json::Value>>,
    /// Texts of your own for the response's `metadata`, by which sessions can be found and usage counted.
    #[schemars(extend("maxProperties" = 32))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<BTreeMap<String, String>>,
    /// The model. Defaults to the harness's.
    #[schemars(length(min = 1, max = 256))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The slug or the id of the environment for this task, in place of its harness's. The task waits for it to be built.
    #[schemars(length(min = 1, max = 64))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    /// The id of the session's default memory, in place of its harness's. The harness's agent must have been granted it.
    #[schemars(length(min = 1, max = 64))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<String>,
    /// Guidance that is added to the system prompt for this task only.
    #[schemars(length(max = 262_144))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// How many rounds of tool calls the task may make. Defaults to the harness's number.
    #[schemars(range(min = 1, max = i32::MAX))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_step: Option<u32>,
    /// How long the task may run once it has a Pod. Defaults to the harness's time.
    #[schemars(range(min = 1, max = MAX_TIMEOUT_SECONDS))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u32>,
    /// The most that the task may use. The limits of its harness and tenant apply as well.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Allowance>,
    /// The repository of a new session, and what to do with the task's changes. It is laid over the harness's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git: Option<GitSpec>,
    /// Judges the task's work, in place of the harness's check. A harness refuses it if it withholds or reviews the shell, or requires its own check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckSpec>,
    /// Webhooks that hear of its end, besides those of its harness.
    #[schemars(length(max = MAX_WEBHOOKS))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notify: Option<Vec<Webhook>>,
    /// Deletes this resource that long after the task ends. Leave it unset under GitOps, which would create the task again and so rerun it.
    #[schemars(range(max = i32::MAX))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_seconds_after_finished: Option<u32>,
    /// Set to true to stop the task and the commands that it started. Its output is kept, and its session can be continued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancel: Option<bool>,
    /// Set by the UHP server, in place of `input`, on the tasks that it creates. Their input and output stay in the ledger.
    #[schemars(length(max = 64))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_id: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum Mode {
    Continue,
    Branch,
    Resume,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum OnlyIf {
    #[default]
    Completed,
    Failed,
    Ended,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize, utoipa::ToSchema)]
pub struct TaskUpload {
    /// The file's id.
    #[schemars(length(min = 1, max = 128))]
    pub id: String,
    /// Also shows it to the model as a picture.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<bool>,
}

#[derive(Clone, Debug, Deserialize, KubeSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskFiles {
    /// A ConfigMap in this namespace.
    #[schemars(length(min = 1, max = 253), regex(pattern = "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"))]
    pub config_map: String,
    /// The one key to take. Without it, every key becomes a file.
    #[schemars(length(min = 1, max = 253))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Where in the workspace to put the file, or without `key` the folder for them all. Defaults to the keys' own names.
    #[schemars(length(min = 1, max = 512))]
    #[x_kube(validation = Rule::new("!self.startsWith('/') && !('/' + self + '/').contains('/../')").message("path must stay inside the workspace"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum Phase {
    Pending,
    Running,
    Completed,
    Incomplete,
    Failed,
    Cancelled,
}

impl Phase {
    pub fn is_terminal(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }
}

/// What has become of the task.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HarnessTaskStatus {
    /// The generation of the spec that this status describes.
    pub observed_generation: Option<i64>,
    /// Pending, Running, or for good one of Completed, Incomplete (a budget ran out, or it asked a question), Failed and Cancelled.
    pub phase: Option<Phase>,
    /// `Succeeded`, which is Unknown until the task ends and whose reason says what it waits for or why it ended. `Reconciling` and `Stalled` follow kstatus.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    #[serde(default)]
    pub conditions: Vec<Condition>,
    /// The harness that runs the task.
    pub harness: Option<String>,
    /// The task's id in UHP, where its whole output can be read and streamed.
    pub response_id: Option<String>,
    /// The id of its session.
    pub session_id: Option<String>,
    /// The session's Pod.
    pub pod_name: Option<String>,
    /// The model that runs the task.
    pub model: Option<String>,
    /// The final answer, cut to 4 KiB. Absent on the tasks that the UHP server creates.
    pub output: Option<String>,
    /// What it is doing, once it has run for 10 seconds. This, `steps` and `usage` are at most a minute old while it runs.
    pub activity: Option<TaskActivity>,
    /// How many of the model's answers have called tools.
    pub steps: Option<i64>,
    /// The tokens that the task has used, as the broker counted them.
    pub usage: Option<TaskUsage>,
    /// The question that the task ended on. A task that continues this one gives the `answer`. Absent on the tasks that the UHP server creates.
    pub input_request: Option<TaskQuestion>,
    /// The files that the task made or changed, up to 100 of them. Absent on the tasks that the UHP server creates.
    pub artifacts: Option<Vec<TaskArtifact>>,
    /// How many files it made or changed in all.
    pub artifact_count: Option<i64>,
    /// How the harness's setup command ended, if it ran in this task. Absent on the tasks that the UHP server creates.
    pub setup: Option<CommandStatus>,
    /// How the last run of its check ended. Absent on the tasks that the UHP server creates.
    pub check: Option<CommandStatus>,
    /// Where its changes were pushed.
    pub git: Option<GitStatus>,
    /// What else happened in its repository, such as that it changed nothing, or changed files and pushed nothing.
    pub git_note: Option<String>,
    /// The hosts and repositories that it was kept from, up to 32 of them.
    pub refusals: Option<Vec<TaskRefusal>>,
    /// How requests that the model's provider refused were changed, so that the task could go on.
    pub repairs: Option<String>,
    /// A restriction of the harness that its Pod could not enforce.
    pub not_enforced: Option<String>,
    /// If it failed, the last that its agent wrote to standard error, without known secrets.
    pub stderr: Option<String>,
    /// When the task was given to its Pod.
    pub start_time: Option<Time>,
    /// When it ended.
    pub completion_time: Option<Time>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct TaskActivity {
    /// Whether it sets up its workspace, waits for the model, runs a tool or its check, or is finishing with a push and a checkpoint.
    pub kind: ActivityKind,
    /// The tool's name.
    pub name: Option<String>,
    /// The start of the tool's arguments. Absent on the tasks that the UHP server creates.
    pub detail: Option<String>,
    /// When this began.
    pub since: Time,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskUsage {
    /// Tokens sent to the model, cached ones included.
    pub input_tokens: i64,
    /// Tokens that the model wrote, reasoning included.
    pub output_tokens: i64,
    /// Input and output together.
    pub total_tokens: i64,
    /// Input tokens that were read from the provider's cache.
    pub cache_read_tokens: i64,
    /// Input tokens that were written to the provider's cache.
    pub cache_write_tokens: i64,
    /// What they cost in US dollars, if the platform has a price for the model.
    #[serde(rename = "costUSD")]
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct TaskRefusal {
    /// A host and a port, or a repository.
    pub target: String,
    /// Why it was refused.
    pub reason: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct TaskArtifact {
    /// Its path in the workspace.
    pub path: String,
    /// Its size.
    pub bytes: i64,
    /// Where to download it, with one of the namespace's API keys.
    pub url: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct TaskQuestion {
    /// Its id in UHP.
    pub id: String,
    /// choice, confirm, free_text or secret.
    pub kind: String,
    /// The question. For an approval it shows the call, of which the response has all if it is cut here.
    pub prompt: String,
    /// The answers that it takes, unless it takes any text.
    #[serde(default)]
    pub options: Vec<String>,
}

impl HarnessTaskSpec {
    /// The task or response that this one follows on from.
    pub fn predecessor(&self) -> Option<&String> {
        self.continues.as_ref().or(self.handoff_from.as_ref())
    }

    /// All that it waits for: its predecessor, and the tasks that it needs.
    pub fn prerequisites(&self) -> impl Iterator<Item = &String> {
        self.predecessor().into_iter().chain(self.needs.iter().flatten())
    }
}

impl HarnessTask {
    /// The task or response that this one follows on from.
    pub fn predecessor(&self) -> Option<&String> {
        self.spec.predecessor()
    }

    pub fn phase(&self) -> Option<Phase> {
        self.status.as_ref()?.phase
    }

    pub fn response_id(&self) -> Option<&str> {
        self.status.as_ref()?.response_id.as_deref()
    }

    /// Whether its owner no longer wants it to run.
    pub fn is_withdrawn(&self) -> bool {
        self.spec.cancel == Some(true) || self.metadata.deletion_timestamp.is_some()
    }
}
