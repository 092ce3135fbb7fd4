//! Takes their Pods from idle sessions, once all that is in them has been saved.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::{MissedTickBehavior, interval, sleep};

use super::{Controller, pod};
use crate::cluster::Tenant;
use crate::store::{self, Claim};

const PERIOD: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_secs(30);
/// How much longer than others a session that cannot be saved keeps its Pod.
const UNSAVED_LIFE_MS: i64 = 24 * 3_600_000;

pub async fn run(controller: Arc<Controller>) {
    let mut ticks = interval(PERIOD);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut attempts: HashMap<String, JoinHandle<()>> = HashMap::new();
    loop {
        ticks.tick().await;
        attempts.retain(|_, attempt| !attempt.is_finished());
        let idle_since = store::now() - i64::from(controller.config.sessions.idle_seconds) * 1000;
        let claims = controller.ledger.idle_claims(idle_since).await;
        for claim in claims.inspect_err(|error| tracing::warn!(%error, "cannot find idle sessions")).unwrap_or_default()
        {
            let is_overdue = claim.updated_at < idle_since - UNSAVED_LIFE_MS;
            attempts
                .entry(claim.pod_name.clone())
                .or_insert_with(|| tokio::spawn(suspend(controller.clone(), claim, is_overdue)));
        }
    }
}

async fn suspend(controller: Arc<Controller>, claim: Claim, is_overdue: bool) {
    let tenant = controller.tenants.get(&claim.tenant);
    if let Some(tenant) = tenant
        && let Err(why) = save(&controller, tenant, &claim).await
    {
        tracing::warn!(
            session = claim.session_id,
            pod = claim.pod_name,
            why,
            keeps_pod = !is_overdue,
            "cannot save an idle session"
        );
        if !is_overdue {
            return sleep(RETRY).await;
        }
    }
    match (controller.ledger.release_idle_pod(&claim).await, tenant) {
        (Ok(true), Some(tenant)) => pod::delete(tenant, &claim.pod_name).await,
        (Ok(_), _) => {}
        (Err(error), _) => tracing::warn!(%error, "cannot give up an idle Pod"),
    }
}

/// A Pod that is gone has nothing left to save.
async fn save(controller: &Controller, tenant: &Tenant, claim: &Claim) -> Result<(), String> {
    tenant.synced().await;
    let Some(binding) = claim.binding().filter(|binding| pod::locate(tenant, binding).is_ok()) else { return Ok(()) };
    let runner = pod::connect(&controller.keyring, tenant, &binding).map_err(|failure| failure.message)?;
    runner.save().await
}
