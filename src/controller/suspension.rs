//! Takes their Pods from sessions that are long idle or in the way of others, once all that is in them has been saved.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use super::{Controller, pod};
use crate::cluster::Tenant;
use crate::store::{self, Claim};

const PERIOD: Duration = Duration::from_secs(2);
/// A session that has just had a turn is likelier to need its Pod than a pool is.
const YIELD_TO_POOL_MS: i64 = 30_000;
const RETRY: Duration = Duration::from_secs(30);
/// How much longer than others a session that cannot be saved keeps its Pod.
const UNSAVED_LIFE_MS: i64 = 24 * 3_600_000;

pub async fn run(controller: Arc<Controller>) {
    let mut attempts: HashMap<String, (JoinHandle<()>, Instant)> = HashMap::new();
    loop {
        let _ = timeout(PERIOD, controller.room_wanted.notified()).await;
        attempts.retain(|_, (attempt, _)| !attempt.is_finished());
        let mut shortages = HashMap::new();
        for tenant in controller.tenants.all() {
            shortages.extend(controller.shortage(&tenant).await.map(|shortage| (tenant.namespace.clone(), shortage)));
        }
        let now = store::now();
        let idle_since = now - i64::from(controller.config.sessions.idle_seconds) * 1000;
        let claims = controller.ledger.idle_claims().await;
        for claim in claims.inspect_err(|error| tracing::warn!(%error, "cannot find idle sessions")).unwrap_or_default()
        {
            let attempt = attempts.get(&claim.pod_name).map(|(_, began)| began.elapsed());
            // One that is slow to save, or has failed to, is not counted on.
            let shortage =
                shortages.get_mut(claim.tenant.as_str()).filter(|_| attempt.is_none_or(|took| took < PERIOD));
            let is_needed = shortage.is_some_and(|shortage| shortage.cover(now - claim.updated_at > YIELD_TO_POOL_MS));
            if attempt.is_none() && (is_needed || claim.updated_at < idle_since || has_lost_pod(&controller, &claim)) {
                let (controller, name) = (controller.clone(), claim.pod_name.clone());
                let attempt = async move {
                    if !suspend(&controller, &claim, claim.updated_at < idle_since - UNSAVED_LIFE_MS).await {
                        sleep(RETRY).await;
                    }
                };
                attempts.insert(name, (tokio::spawn(attempt), Instant::now()));
            }
        }
    }
}

/// Its claim would otherwise take up room until it expires.
fn has_lost_pod(controller: &Controller, claim: &Claim) -> bool {
    let tenant = controller.tenants.get(&claim.tenant).filter(|tenant| tenant.pods.synced().now_or_never().is_some());
    tenant.zip(claim.binding()).is_some_and(|(tenant, binding)| pod::locate(&tenant, &binding).is_err())
}

/// False if the session cannot be saved.
async fn suspend(controller: &Controller, claim: &Claim, is_overdue: bool) -> bool {
    let tenant = controller.tenants.get(&claim.tenant);
    if let Some(tenant) = &tenant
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
    if let Some(tenant) = tenant.as_ref().filter(|_| is_released) {
        pod::delete(tenant, &claim.pod_name).await;
        controller.fleet(tenant).stir();
    }
    true
}

/// A Pod that is gone has nothing left to save.
async fn save(controller: &Controller, tenant: &Tenant, claim: &Claim) -> Result<(), String> {
    tenant.synced().await;
    let Some(binding) = claim.binding().filter(|binding| pod::locate(tenant, binding).is_ok()) else { return Ok(()) };
    let runner = pod::connect(&controller.keyring, tenant, &binding).map_err(|failure| failure.message)?;
    runner.save().await
}
