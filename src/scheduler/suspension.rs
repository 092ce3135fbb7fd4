//! Takes an idle session's Pod, once all that is in it has been saved.

use std::time::Duration;

use tokio::time::sleep;

use super::Scheduler;
use crate::cluster::Tenant;
use crate::net::retry;
use crate::pod;
use crate::store::{self, BoundPod};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);
/// How much longer than others a session that cannot be saved keeps its Pod.
const UNSAVED_LIFE: Duration = Duration::from_hours(24);
/// How long the cache gets to catch up, after it took a healthy Pod for lost.
const PAUSE_AFTER_FALSE_ALARM: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    MakeRoom,
    /// The cache has lost sight of the Pod. If it is there after all, the session keeps it.
    ForgetLostPod,
}

pub fn idle_time(pod: &BoundPod) -> Duration {
    Duration::from_millis(u64::try_from(store::now() - pod.updated_at).unwrap_or(0))
}

/// Returns when the Pod is given up, or when it is time for another try.
pub async fn suspend(scheduler: &Scheduler, tenant: &Tenant, idle: &BoundPod, reason: Reason) {
    // A Pod that is gone has nothing left to save.
    if let Some(binding) = idle.binding()
        && let Ok(presence) = pod::find(tenant, &binding).await
    {
        if reason == Reason::ForgetLostPod {
            return sleep(PAUSE_AFTER_FALSE_ALARM).await;
        }
        let saved = match presence.runner(&scheduler.keyring, &binding) {
            Ok(runner) => runner.save().await,
            Err(failure) => Err(failure.message),
        };
        if let Err(why) = saved {
            let idle_limit = Duration::from_secs(scheduler.config.sessions.idle_seconds.into());
            let keeps_pod = idle_time(idle) <= idle_limit + UNSAVED_LIFE;
            tracing::warn!(
                session = idle.session_id,
                pod = idle.pod_name,
                why,
                keeps_pod,
                "cannot save an idle session"
            );
            if keeps_pod {
                return sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }
    match retry("unbind an idle Pod", || scheduler.term.unbind_idle_pod(idle)).await {
        Ok(true) => pod::delete(tenant, &idle.pod_name).await,
        Ok(false) => {}
        Err(error) => {
            tracing::warn!(%error, "cannot unbind an idle Pod");
            sleep(PAUSE_AFTER_FAILURE).await;
        }
    }
}
