//! The condition that says whether base `builtin` can confine its commands where a harness's Pods run.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::ResourceExt;

use super::report::{Progress, Summary};
use crate::cluster::Tenant;
use crate::crd::Harness;
use crate::link::NO_LANDLOCK;

const CONDITION: &str = "LandlockAvailable";

/// Present only while it is false, so that the usual case costs no write. Until this operator has
/// probed, what an earlier one found stands.
pub fn condition(tenant: &Tenant, harness: &Harness, old: &[Condition]) -> Option<Condition> {
    let found = tenant.has_landlock.lock().get(&harness.name_any()).copied();
    if found.unwrap_or_else(|| old.iter().all(|old| old.type_ != CONDITION)) {
        return None;
    }
    let summary = Summary::new(Progress::Withdrawn, "NoLandlock", NO_LANDLOCK);
    summary.conditions(CONDITION, "Unknown", harness.metadata.generation, old).pop()
}
