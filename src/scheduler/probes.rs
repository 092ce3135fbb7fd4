//! Asks a new Pod what only a running Pod can tell. The answers become conditions of the tenant's harnesses.

use std::sync::Arc;
use std::time::{Duration, Instant};

use kube::ResourceExt;

use crate::cluster::Tenant;
use crate::link::IsolationProbe;
use crate::pod::Runner;
use crate::telemetry::{METRICS, METRICS_PORT};

const FRESH_FOR: Duration = Duration::from_secs(600);
/// Some network plugins take a moment to apply policies to a new Pod.
const SETTLING: Duration = Duration::from_secs(2);

/// Finds out whether the cluster enforces NetworkPolicy, which it accepts either way. The runner tries the
/// operator's metrics port, which no session Pod is allowed.
pub fn probe_isolation(tenant: Arc<Tenant>, runner: Runner, broker_url: String) {
    if tenant.isolation.lock().is_some_and(|(at, _)| at.elapsed() < FRESH_FOR) {
        return;
    }
    let probe = IsolationProbe { broker_url, closed_port: METRICS_PORT };
    tokio::spawn(async move {
        tokio::time::sleep(SETTLING).await;
        let Ok(is_isolated) = runner.is_isolated(&probe).await else { return };
        METRICS.network_isolated.of([&tenant.namespace]).set(is_isolated.into());
        if tenant.isolation.lock().replace((Instant::now(), is_isolated)).is_none_or(|(_, was)| was != is_isolated) {
            if !is_isolated {
                tracing::warn!(tenant = tenant.namespace, "no NetworkPolicy is enforced for session Pods");
            }
            for harness in tenant.harnesses.store.state() {
                tenant.harnesses.touch(&harness.name_any());
            }
        }
    });
}

/// Finds out whether base `builtin` can confine its commands. Each new Pod is asked, since the answer depends on
/// its node and its runtime class.
pub fn probe_landlock(tenant: Arc<Tenant>, runner: Runner, harness: String) {
    tokio::spawn(async move {
        let Ok(has_landlock) = runner.has_landlock().await else { return };
        let mut known = tenant.has_landlock.lock();
        known.retain(|name, _| tenant.harnesses.get(name).is_some());
        if known.insert(harness.clone(), has_landlock) != Some(has_landlock) {
            tenant.harnesses.touch(&harness);
        }
    });
}
