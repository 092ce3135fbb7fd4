//! Finds out whether the cluster enforces NetworkPolicy, which it accepts either way.

use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::ResourceExt;

use super::report::{Progress, Standing};
use crate::cluster::Tenant;
use crate::link::IsolationProbe;
use crate::pod::Runner;
use crate::telemetry::{METRICS, METRICS_PORT};

const CONDITION: &str = "NetworkIsolated";
const FRESH_FOR: Duration = Duration::from_secs(600);
/// Some network plugins take a moment to apply policies to a new Pod.
const SETTLING: Duration = Duration::from_secs(2);

/// Has a new Pod's runner try the operator's metrics port, which no session Pod is allowed.
pub fn probe(tenant: Arc<Tenant>, runner: Runner, broker_url: &str) {
    if tenant.isolation.lock().is_some_and(|(at, _)| at.elapsed() < FRESH_FOR) {
        return;
    }
    let probe = IsolationProbe { broker_url: broker_url.to_owned(), closed_port: METRICS_PORT };
    tokio::spawn(async move {
        tokio::time::sleep(SETTLING).await;
        let Ok(is_isolated) = runner.is_isolated(&probe).await else { return };
        METRICS.network_isolated.of([&tenant.namespace]).set(is_isolated.into());
        if tenant.isolation.lock().replace((Instant::now(), is_isolated)).is_none_or(|(_, was)| was != is_isolated) {
            if !is_isolated {
                tracing::warn!(tenant = tenant.namespace, "no NetworkPolicy is enforced for session Pods");
            }
            tenant.harnesses.store.state().iter().for_each(|harness| tenant.harnesses.touch(&harness.name_any()));
        }
    });
}

/// Until this operator has probed, what an earlier one found stands.
pub fn condition(tenant: &Tenant, generation: Option<i64>, old: &[Condition]) -> Option<Condition> {
    let earlier = old.iter().find(|old| old.type_ == CONDITION).map(|old| old.status == "True");
    let standing = match tenant.isolation.lock().map(|(_, is_isolated)| is_isolated).or(earlier)? {
        true => Standing::new(
            Progress::Good,
            "Enforced",
            "A session Pod could not reach a port that its NetworkPolicy closes.",
        ),
        false => Standing::new(
            Progress::Withdrawn,
            "NotEnforced",
            "Session Pods can reach the network directly, whatever spec.egress says. Their NetworkPolicy is off, or the cluster does not enforce it.",
        ),
    };
    standing.conditions(CONDITION, "Unknown", generation, old).pop()
}
