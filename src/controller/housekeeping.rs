//! The periodic sweep. No task waits on it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use tokio::time::{MissedTickBehavior, interval};

use super::{Controller, pod};
use crate::store;

const PERIOD: Duration = Duration::from_secs(5);
/// Time for the readers of a hidden response to reach the end of its stream.
const HIDDEN_GRACE_MS: i64 = 60_000;

pub async fn run(controller: Arc<Controller>) {
    let mut ticks = interval(PERIOD);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        if let Err(error) = sweep(&controller).await {
            tracing::warn!(%error, "cannot sweep the ledger");
        }
    }
}

async fn sweep(controller: &Arc<Controller>) -> store::Result<()> {
    let (ledger, now) = (&controller.ledger, store::now());
    controller.resume_turns().await?;
    ledger.purge_hidden(now - HIDDEN_GRACE_MS).await?;
    ledger.release_idle_pods(now - i64::from(controller.config.sessions.idle_seconds) * 1000).await?;

    // A binding is committed before its Pod is created, so the Pods must be listed first.
    let pods: Vec<_> = controller.tenants.iter().map(|tenant| (tenant, tenant.pods.store.state())).collect();
    let bound: HashSet<_> = ledger.bound_pods().await?.into_iter().collect();
    for (tenant, pods) in pods {
        for pod in
            pods.iter().filter(|pod| pod.metadata.deletion_timestamp.is_none() && !bound.contains(&pod.name_any()))
        {
            pod::delete(tenant, &pod.name_any()).await;
        }
    }
    Ok(())
}
