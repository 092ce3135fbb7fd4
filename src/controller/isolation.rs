//! The condition that says whether the cluster enforces NetworkPolicy for a harness's Pods.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use super::report::{Progress, Summary};
use crate::cluster::Tenant;

const CONDITION: &str = "NetworkIsolated";

/// Until this operator has probed, what an earlier one found stands.
pub fn condition(tenant: &Tenant, generation: Option<i64>, old: &[Condition]) -> Option<Condition> {
    let earlier = old.iter().find(|old| old.type_ == CONDITION).map(|old| old.status == "True");
    let summary = match tenant.isolation.lock().map(|(_, is_isolated)| is_isolated).or(earlier)? {
        true => Summary::new(
            Progress::Good,
            "Enforced",
            "A session Pod could not reach a port that its NetworkPolicy closes.",
        ),
        false => Summary::new(
            Progress::Withdrawn,
            "NotEnforced",
            "Session Pods can reach the network directly, whatever spec.egress says. Their NetworkPolicy is off, or the cluster does not enforce it.",
        ),
    };
    summary.conditions(CONDITION, "Unknown", generation, old).pop()
}
