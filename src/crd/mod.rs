//! The custom resources. Doc comments on their fields are what `kubectl explain` prints.

// Clippy takes the printer columns of one type for a repeated attribute.
#[allow(clippy::duplicated_attributes)]
mod batch;
mod budget;
mod bundle;
mod commands;
mod egress;
mod engine;
mod environment;
#[allow(clippy::duplicated_attributes)]
mod harness;
mod pool;
#[allow(clippy::duplicated_attributes)]
mod task;
#[allow(clippy::duplicated_attributes)]
mod trigger;

pub use batch::{
    BatchPhase, BatchSettings, HarnessBatch, HarnessBatchSpec, HarnessBatchStatus, Item, ItemsFrom, MAX_ITEMS,
    MAX_PARALLELISM, batch_of_task_name, item_task_name,
};
pub use budget::{BudgetPeriod, BudgetSpec, BudgetUnit, BudgetUse, UserBudget};
pub use bundle::{BUNDLE_PREFIX, Bundle, ConfigMapFolder, MAX_BUNDLES, MAX_INLINE_FILES};
pub use commands::{
    CheckFile, CheckSpec, CommandStatus, MAX_CHECK_FILES, MAX_CHECK_RETRIES, MAX_COMMAND_BYTES, SetupSpec,
};
pub use egress::EgressSpec;
pub use engine::EngineSpec;
pub use environment::{EnvironmentDefinition, EnvironmentRepository, EnvironmentSpec};
pub use harness::{BlockedTool, Enforcement, Harness, HarnessSpec, HarnessStatus, KeepModelCalls, StorageStatus};
pub use pool::{PoolSpec, PoolStatus};
pub use task::{
    HarnessTask, HarnessTaskSpec, HarnessTaskStatus, Mode, OnlyIf, Phase, TaskActivity, TaskArtifact, TaskFiles,
    TaskQuestion, TaskRefusal, TaskUpload, TaskUsage,
};
pub use trigger::{
    HarnessTrigger, HarnessTriggerSpec, HarnessTriggerStatus, Overlap, Schedule, WebhookKind, WebhookSource,
    firing_resource_name, trigger_of_resource_name,
};

pub use crate::spec::*;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps, JSONSchemaPropsOrArray, ValidationRule,
};
use kube::CustomResourceExt;

/// With the value `true`, marks the harness for tasks that name none.
pub const DEFAULT_ANNOTATION: &str = "uhp-operator.dev/default";
/// On a Pod, the id of its session.
pub const SESSION_LABEL: &str = "uhp-operator.dev/session";
/// On a Pod that has no session yet, a hash of what it was prepared for.
pub const POOL_LABEL: &str = "uhp-operator.dev/pool";
/// On a Pod, the name of its harness.
pub const HARNESS_LABEL: &str = "uhp-operator.dev/harness";
/// On a tenant's Secret, what the operator may use it for: `api-key` or `harness`.
pub const USE_LABEL: &str = "uhp-operator.dev/use";
/// On a task, the name of the batch that made it.
pub const BATCH_LABEL: &str = "uhp-operator.dev/batch";
/// On a task or a batch, the name of the trigger that made it.
pub const TRIGGER_LABEL: &str = "uhp-operator.dev/trigger";
/// With the value `true`, marks a batch that compares harnesses.
pub const ARENA_LABEL: &str = "uhp-operator.dev/arena";
/// On a trigger, any text. It fires once for each new one.
pub const RUN_NOW_ANNOTATION: &str = "uhp-operator.dev/run-now";
pub const MANAGED_BY_LABEL: &str = "app.kubernetes.io/managed-by";
pub const OPERATOR_NAME: &str = "uhp-operator";

/// The definitions of `Harness` and `HarnessTask`.
pub fn definitions() -> [CustomResourceDefinition; 2] {
    let mut task = HarnessTask::crd();
    freeze_spec_except(&mut task, "cancel");
    [Harness::crd(), task]
}

/// The definitions of every kind.
pub fn all_definitions() -> Vec<CustomResourceDefinition> {
    let with_templates = [HarnessBatch::crd(), HarnessTrigger::crd()].map(|mut definition| {
        let templates = specs(&mut definition).filter_map(|spec| spec.properties.as_mut()?.get_mut("template"));
        for template in templates {
            template.properties.iter_mut().for_each(|fields| {
                fields.retain(|name, _| !["cancel", "responseId"].contains(&name.as_str()));
            });
            allow_placeholders(template);
        }
        definition
    });
    definitions().into_iter().chain(with_templates).collect()
}

fn specs(definition: &mut CustomResourceDefinition) -> impl Iterator<Item = &mut JSONSchemaProps> {
    let schemas =
        definition.spec.versions.iter_mut().filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut());
    schemas.filter_map(|schema| schema.properties.as_mut()?.get_mut("spec"))
}

/// Drops the rules on what a string may be. They apply to each task that is made from the template.
fn allow_placeholders(schema: &mut JSONSchemaProps) {
    schema.pattern = None;
    schema.x_kubernetes_validations = None;
    schema.properties.iter_mut().flat_map(|fields| fields.values_mut()).for_each(allow_placeholders);
    if let Some(JSONSchemaPropsOrArray::Schema(item)) = &mut schema.items {
        allow_placeholders(item);
    }
}

/// A rule on the field itself would not notice it being added or removed.
fn freeze_spec_except(definition: &mut CustomResourceDefinition, mutable: &str) {
    for spec in specs(definition) {
        let fields = spec.properties.iter().flat_map(|fields| fields.keys()).filter(|field| *field != mutable);
        spec.x_kubernetes_validations.get_or_insert_default().extend(fields.map(|field| ValidationRule {
            rule: format!(
                "has(self.{field}) ? has(oldSelf.{field}) && self.{field} == oldSelf.{field} : !has(oldSelf.{field})"
            ),
            message: Some(format!("{field} is immutable; create a new task instead")),
            ..ValidationRule::default()
        }));
    }
}
