//! The custom resources. Doc comments on their fields are what `kubectl explain` prints.

mod budget;
mod bundle;
mod commands;
mod egress;
mod engine;
// Clippy takes the printer columns of one type for a repeated attribute.
#[allow(clippy::duplicated_attributes)]
mod harness;
mod pool;
#[allow(clippy::duplicated_attributes)]
mod task;

pub use budget::{BudgetSpec, UserBudget};
pub use bundle::{BUNDLE_PREFIX, Bundle, ConfigMapFolder, MAX_BUNDLES, MAX_INLINE_FILES};
pub use commands::{
    CheckFile, CheckSpec, CommandStatus, MAX_CHECK_FILES, MAX_CHECK_RETRIES, MAX_COMMAND_BYTES, SetupSpec,
};
pub use egress::EgressSpec;
pub use engine::EngineSpec;
pub use harness::{BlockedTool, Enforcement, Harness, HarnessSpec, HarnessStatus, StorageStatus};
pub use pool::{PoolSpec, PoolStatus};
pub use task::{
    HarnessTask, HarnessTaskSpec, HarnessTaskStatus, Mode, Phase, TaskArtifact, TaskFiles, TaskQuestion, TaskRefusal,
    TaskUsage,
};

pub use crate::spec::*;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{CustomResourceDefinition, ValidationRule};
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
pub const MANAGED_BY_LABEL: &str = "app.kubernetes.io/managed-by";
pub const OPERATOR_NAME: &str = "uhp-operator";

pub fn definitions() -> [CustomResourceDefinition; 2] {
    let mut task = HarnessTask::crd();
    freeze_spec_except(&mut task, "cancel");
    [Harness::crd(), task]
}

/// A rule on the field itself would not notice it being added or removed.
fn freeze_spec_except(definition: &mut CustomResourceDefinition, mutable: &str) {
    let schemas =
        definition.spec.versions.iter_mut().filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut());
    for spec in schemas.filter_map(|schema| schema.properties.as_mut()?.get_mut("spec")) {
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
