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
            let controller = controller.clone();
            attempts.entry(claim.pod_name.clone()).or_insert_with(|| {
                tokio::spawn(async move {
                    if !suspend(&controller, &claim, is_overdue).await {
                        sleep(RETRY).await;
                    }
                })
            });
        }
    }
}

/// Whether the session has given up its Pod.
pub async fn suspend(controller: &Controller, claim: &Claim, is_overdue: bool) -> bool {
    let tenant = controller.tenants.get(&claim.tenant);
    if let Some(tenant) = tenant
        && let Err(why) = save(controller, tenant, claim).await
    {
        tracing::warn!(
            session = claim.session_id,
            pod = claim.pod_name,
            why,
            keeps_pod = !is_overdue,
            "cannot save an idle session"
        );
        if !is_overdue {
            return false;
        }
    }
    let released = controller.ledger.release_idle_pod(claim).await;
    let is_released =
        released.inspect_err(|error| tracing::warn!(%error, "cannot give up an idle Pod")).unwrap_or(false);
    if let Some(tenant) = tenant.filter(|_| is_released) {
        pod::delete(tenant, &claim.pod_name).await;
        controller.fleet(tenant).stir();
    }
    is_released
}

/// A Pod that is gone has nothing left to save.
async fn save(controller: &Controller, tenant: &Tenant, claim: &Claim) -> Result<(), String> {
    tenant.synced().await;
    let Some(binding) = claim.binding().filter(|binding| pod::locate(tenant, binding).is_ok()) else { return Ok(()) };
    let runner = pod::connect(&controller.keyring, tenant, &binding).map_err(|failure| failure.message)?;
    runner.save().await
}
