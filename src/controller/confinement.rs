//! Finds out whether base `builtin` can confine its commands where a harness's Pods run.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::ResourceExt;

use super::Controller;
use super::report::{Progress, Standing};
use crate::cluster::Tenant;
use crate::crd::Harness;
use crate::link::NO_LANDLOCK;
use crate::pod::Runner;
use crate::store::Plan;

const CONDITION: &str = "LandlockAvailable";

/// Asks each new Pod, since the answer depends on its node and its runtime class.
pub fn probe(controller: &Controller, tenant: Arc<Tenant>, runner: Runner, plan: &Plan) {
    if !controller.config.bases.get(&plan.base).is_some_and(|base| base.is_builtin()) {
        return;
    }
    let harness = plan.harness.clone();
    tokio::spawn(async move {
        let Ok(has_landlock) = runner.has_landlock().await else { return };
        let mut known = tenant.has_landlock.lock();
        known.retain(|name, _| tenant.harnesses.get(name).is_some());
        if known.insert(harness.clone(), has_landlock) != Some(has_landlock) {
            tenant.harnesses.touch(&harness);
        }
    });
}

/// Present only while it is false, so that the usual case costs no write. Until this operator has
/// probed, what an earlier one found stands.
pub fn condition(tenant: &Tenant, harness: &Harness, old: &[Condition]) -> Option<Condition> {
    let found = tenant.has_landlock.lock().get(&harness.name_any()).copied();
    if found.unwrap_or_else(|| old.iter().all(|old| old.type_ != CONDITION)) {
        return None;
    }
    let standing = Standing::new(Progress::Withdrawn, "NoLandlock", NO_LANDLOCK);
    standing.conditions(CONDITION, "Unknown", harness.metadata.generation, old).pop()
}
