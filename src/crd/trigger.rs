use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BatchSettings, Forge, HarnessTaskSpec, MAX_PARALLELISM, SecretKeyRef};

const DEFAULT_MAX_CONCURRENT: u32 = 5;
const DEFAULT_HISTORY_LIMIT: u32 = 20;
const DEFAULT_PAUSE_AFTER_FAILURES: u32 = 5;

/// When to start work, and which.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, KubeSchema, Serialize)]
#[kube(
    group = "uhp-operator.dev",
    version = "v1alpha1",
    kind = "HarnessTrigger",
    shortname = "uhptr",
    category = "uhp",
    namespaced,
    status = "HarnessTriggerStatus",
    doc = "Makes a HarnessTask or a HarnessBatch on a schedule, or when a webhook arrives.",
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].reason"),
    printcolumn(name = "Schedule", type_ = "string", json_path = ".spec.schedule.cron"),
    printcolumn(name = "Webhook", type_ = "string", json_path = ".spec.webhook.kind"),
    printcolumn(name = "Active", type_ = "integer", json_path = ".status.active"),
    printcolumn(name = "Next", type_ = "string", json_path = ".status.nextScheduleTime", priority = 1),
    printcolumn(name = "URL", type_ = "string", json_path = ".status.url", priority = 1),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    validation = Rule::new("size(self.metadata.name) <= 52")
        .message("the name can have at most 52 characters, since it begins the names of what the trigger makes")
)]
#[x_kube(
    validation = Rule::new("has(self.schedule) != has(self.webhook)").message("set either schedule or webhook"),
    validation = Rule::new("!has(self.batch) || has(self.batch.items) != has(self.batch.itemsFrom)")
        .message("batch needs either items or itemsFrom")
)]
#[serde(rename_all = "camelCase")]
pub struct HarnessTriggerSpec {
    /// The spec of the task to make. `input`, `instructions`, `user`, `metadata` and the texts under `git` can read `{{ event.PATH }}`.
    pub template: HarnessTaskSpec,
    /// Makes a HarnessBatch with these settings and the template, in place of one task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<BatchSettings>,
    /// Fires at set times. The event has `time` and `date`, in the schedule's time zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
    /// Fires for signed requests to `status.url`. The event is the request's JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook: Option<WebhookSource>,
    /// How many of its tasks or batches may be unfinished at once. Later firings wait. Defaults to 5.
    #[schemars(range(min = 1, max = MAX_PARALLELISM))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_concurrent: Option<u32>,
    /// How many of its ended tasks or batches are kept as resources. Their sessions stay either way. Defaults to 20.
    #[schemars(range(max = 10_000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history_limit: Option<u32>,
    /// Pauses the trigger once so many firings in a row have failed, until it is resumed or edited. 0 never pauses it. Defaults to 5.
    #[schemars(range(max = 10_000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pause_after_failures: Option<u32>,
    /// While it is true, scheduled times pass without firing, and webhooks are stored and wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend: Option<bool>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    /// Minute, hour, day of the month, month and day of the week, or a name such as `@daily`. A sixth field in front gives the second.
    #[schemars(length(min = 1, max = 256))]
    pub cron: String,
    /// A name such as `Europe/Berlin`. Defaults to UTC.
    #[schemars(length(min = 1, max = 64))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
    /// What to do when a time comes while earlier work is unfinished. Skip, the default, passes over the time. Queue waits for that work, Replace cancels it, and Allow runs beside it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap: Option<Overlap>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum Overlap {
    #[default]
    Skip,
    Queue,
    Replace,
    Allow,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookSource {
    /// Who sends it, which decides how it is signed. Gitea also serves Forgejo.
    pub kind: WebhookKind,
    /// The key that it is signed with, from a Secret that has the label `uhp-operator.dev/use: harness`.
    pub secret_ref: SecretKeyRef,
    /// A CEL expression over `event` and `eventType`. An event fires the trigger only if it is true. Defaults to every event.
    #[schemars(length(min = 1, max = 4096))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    /// For a forge: who may start work, in place of everyone with write access. `*` is anyone.
    #[schemars(length(min = 1, max = 256), inner(length(min = 1, max = 256)))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_users: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize, utoipa::ToSchema)]
pub enum WebhookKind {
    GitHub,
    GitLab,
    Gitea,
    Generic,
}

/// Whether the trigger can fire, and what it is doing.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HarnessTriggerStatus {
    /// The generation of the spec that this status describes.
    pub observed_generation: Option<i64>,
    /// `Ready`, whose reason says what keeps it from firing. `Reconciling` and `Stalled` follow kstatus.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// Where to send webhooks.
    pub url: Option<String>,
    /// When the schedule fires next.
    pub next_schedule_time: Option<Time>,
    /// The firings that have not started.
    pub waiting: i64,
    /// The firings whose task or batch has not ended.
    pub active: i64,
    /// How many firings in a row have failed.
    pub consecutive_failures: i64,
}

impl HarnessTriggerSpec {
    pub fn max_concurrent(&self) -> u32 {
        self.max_concurrent.unwrap_or(DEFAULT_MAX_CONCURRENT)
    }

    pub fn history_limit(&self) -> u32 {
        self.history_limit.unwrap_or(DEFAULT_HISTORY_LIMIT)
    }

    pub fn is_paused_by(&self, consecutive_failures: i64) -> bool {
        let limit = self.pause_after_failures.unwrap_or(DEFAULT_PAUSE_AFTER_FAILURES);
        limit > 0 && consecutive_failures >= limit.into()
    }

    /// The forge that sends its webhooks, if one does.
    pub fn forge(&self) -> Option<Forge> {
        match self.webhook.as_ref()?.kind {
            WebhookKind::GitHub => Some(Forge::GitHub),
            WebhookKind::GitLab => Some(Forge::GitLab),
            WebhookKind::Gitea => Some(Forge::Gitea),
            WebhookKind::Generic => None,
        }
    }
}

/// The name of the task or batch that a firing makes. `key` is the firing's.
pub fn firing_resource_name(trigger: &str, key: &str) -> String {
    format!("{trigger}-{}", &key[..key.floor_char_boundary(10)])
}

/// The trigger that would have made a resource of this name.
pub fn trigger_of_resource_name(name: &str) -> Option<&str> {
    name.rsplit_once('-').map(|(trigger, _)| trigger)
}
