use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::HarnessTaskSpec;
use crate::provider::Allowance;

pub const MAX_ITEMS: usize = 10_000;
pub const MAX_PARALLELISM: u32 = 1000;
const DEFAULT_PARALLELISM: u32 = 5;

/// The values for one task of a batch.
pub type Item = BTreeMap<String, String>;

/// One task for each of a list of items.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, KubeSchema, Serialize)]
#[kube(
    group = "uhp-operator.dev",
    version = "v1alpha1",
    kind = "HarnessBatch",
    shortname = "uhpb",
    category = "uhp",
    namespaced,
    status = "HarnessBatchStatus",
    doc = "One HarnessTask for each of a list of items, a few at a time.",
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.conditions[?(@.type==\"Succeeded\")].reason"),
    printcolumn(name = "Total", type_ = "integer", json_path = ".status.total"),
    printcolumn(name = "Active", type_ = "integer", json_path = ".status.active"),
    printcolumn(name = "Completed", type_ = "integer", json_path = ".status.completed"),
    printcolumn(name = "Failed", type_ = "integer", json_path = ".status.failed"),
    printcolumn(name = "USD", type_ = "number", json_path = ".status.costUSD"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    validation = Rule::new("size(self.metadata.name) <= 63")
        .message("the name can have at most 63 characters, since it is the value of a label")
)]
#[x_kube(
    validation = Rule::new("has(self.items) != has(self.itemsFrom)").message("set either items or itemsFrom"),
    validation = Rule::new("has(self.items) ? has(oldSelf.items) && self.items == oldSelf.items : has(oldSelf.itemsFrom) && has(self.itemsFrom) && self.itemsFrom == oldSelf.itemsFrom")
        .message("the items are immutable; create a new batch instead"),
    validation = Rule::new("!has(oldSelf.cancel) || !oldSelf.cancel || (has(self.cancel) && self.cancel)")
        .message("a cancel cannot be taken back")
)]
#[serde(rename_all = "camelCase")]
pub struct HarnessBatchSpec {
    /// The spec of each task. Its strings can read `{{ item.NAME }}`. An edit applies to the tasks that are created after it.
    pub template: HarnessTaskSpec,
    #[serde(flatten)]
    pub settings: BatchSettings,
    /// Starts no more tasks while it is true. Those that are running go on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspend: Option<bool>,
    /// Set to true to cancel the running tasks, and start no more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancel: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BatchSettings {
    /// The items, each a map of strings.
    // Shared, since each reconcile copies the batch.
    #[schemars(length(min = 1, max = MAX_ITEMS))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<Arc<Vec<Item>>>,
    /// Where the items are instead, as a list in YAML or JSON. They are read once, and the batch waits for them to exist.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items_from: Option<ItemsFrom>,
    /// How many tasks may be unfinished at once. Defaults to 5.
    #[schemars(range(min = 1, max = MAX_PARALLELISM))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parallelism: Option<u32>,
    /// The most that all tasks may use together. Once it is spent, running tasks end as Incomplete, and no more start until it is raised.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Allowance>,
    /// Starts no more tasks while this many items have failed. Defaults to no limit.
    #[schemars(range(min = 1, max = MAX_ITEMS))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_failures: Option<u32>,
    /// How often an item is run again after it has failed. Raise it to run the failed items again, even after the batch has ended. Defaults to 0.
    #[schemars(range(max = 1000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retries: Option<u32>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ItemsFrom {
    /// A ConfigMap in this namespace.
    #[schemars(length(min = 1, max = 253), regex(pattern = "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"))]
    pub config_map: String,
    /// Its key that holds the list.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize, utoipa::ToSchema)]
pub enum BatchPhase {
    Pending,
    Running,
    Suspended,
    Completed,
    Failed,
    Cancelled,
}

/// How far the batch has come.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HarnessBatchStatus {
    /// The generation of the spec that this status describes.
    pub observed_generation: Option<i64>,
    /// Pending, Running, Suspended, Completed, Failed or Cancelled. An edit can make a failed batch go on.
    pub phase: Option<BatchPhase>,
    /// `Succeeded`, which is Unknown while the batch is pending or running. `Reconciling` and `Stalled` follow kstatus.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// How many items there are, once they have been read.
    pub total: i64,
    /// The items that have no task yet, or are to get another.
    pub waiting: i64,
    /// The items whose task has not ended.
    pub active: i64,
    /// The items whose task completed.
    pub completed: i64,
    /// The items whose last task failed or was incomplete.
    pub failed: i64,
    /// The items that were cancelled, or whose task was deleted before it ended.
    pub cancelled: i64,
    /// The tokens of all its tasks.
    pub total_tokens: i64,
    /// What they cost in US dollars, as far as the platform has prices.
    #[serde(rename = "costUSD")]
    pub cost_usd: f64,
    /// When this status was written. The counts of a large batch are written about once for each hundredth of it.
    pub update_time: Option<Time>,
}

impl BatchSettings {
    pub fn parallelism(&self) -> u32 {
        self.parallelism.unwrap_or(DEFAULT_PARALLELISM)
    }
}

impl BatchPhase {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled)
    }
}

/// The name of an item's task. Both numbers count from 1.
pub fn item_task_name(batch: &str, number: i64, attempt: i64) -> String {
    if attempt == 1 { format!("{batch}-{number}") } else { format!("{batch}-{number}-try{attempt}") }
}

/// The batch that would have made a task of this name.
pub fn batch_of_task_name(task: &str) -> Option<&str> {
    let (start, last) = task.rsplit_once('-')?;
    if last.starts_with("try") { start.rsplit_once('-').map(|(batch, _)| batch) } else { Some(start) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tasks_name_leads_back_to_its_batch() {
        for (batch, attempt) in [("a", 1), ("a-1", 2), ("a-try2", 1), ("a-try2", 3)] {
            assert_eq!(batch_of_task_name(&item_task_name(batch, 7, attempt)), Some(batch));
        }
    }
}
