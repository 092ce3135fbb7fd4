//! Removes the rows and resources of deleted sessions.

use futures::FutureExt;
use kube::ResourceExt;
use kube::api::DeleteParams;
use tokio::sync::watch;

use super::Collector;
use crate::cluster::{Tenant, call, status_code};
use crate::crd::Phase;
use crate::store::{self, Turn};

impl Collector {
    /// Tells `purges` of each session, whose blobs are garbage from then on.
    pub(super) async fn purge_sessions(&self, purges: &watch::Sender<()>) -> store::Result<()> {
        let ledger = self.term.ledger();
        for id in ledger.purgeable_sessions().await? {
            let mut is_clear = true;
            for turn in ledger.turns_of(&id).await? {
                if let Some(tenant) = self.tenants.get(&turn.tenant) {
                    is_clear &= clear_resource(&tenant, &turn).await;
                }
            }
            if is_clear {
                ledger.purge_session(&id).await?;
                purges.send_replace(());
            }
        }
        Ok(())
    }
}

/// Deletes the resource of an API task. Returns whether the turn's resource can now do without the turn: an applied
/// task that does not show its end yet could run again.
async fn clear_resource(tenant: &Tenant, turn: &Turn) -> bool {
    if tenant.tasks.synced().now_or_never().is_none() {
        return false;
    }
    let Some(task) = tenant.tasks.get(&turn.task_name).filter(|task| task.uid() == turn.task_uid) else { return true };
    if turn.applied {
        return task.0.as_ref().map_or(true, |task| task.phase().is_some_and(Phase::is_terminal));
    }
    let deleted = call(tenant.tasks.api.delete(&turn.task_name, &DeleteParams::default())).await;
    deleted.err().is_none_or(|error| status_code(&error) == Some(404))
}
