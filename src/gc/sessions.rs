//! Removes the rows and resources of deleted sessions.

use std::collections::HashMap;

use futures::FutureExt;
use futures::future::join_all;
use kube::ResourceExt;
use kube::api::DeleteParams;
use tokio::sync::watch;
use tokio::time::timeout;

use super::{Collector, TENANT_TIME};
use crate::cluster::{Tenant, call, status_code};
use crate::crd::Phase;
use crate::store::{self, Turn};

impl Collector {
    /// Tells `purges` of each session, whose blobs are garbage from then on.
    pub(super) async fn purge_sessions(&self, purges: &watch::Sender<()>) -> store::Result<()> {
        let mut by_tenant: HashMap<String, Vec<String>> = HashMap::new();
        for (tenant, id) in self.term.ledger().purgeable_sessions().await? {
            by_tenant.entry(tenant).or_default().push(id);
        }
        let rounds: Vec<_> = by_tenant.values().map(|ids| timeout(TENANT_TIME, self.purge_all(ids, purges))).collect();
        join_all(rounds).await.into_iter().flatten().collect()
    }

    /// A session that cannot be purged holds up no other. The error is that of the last such one.
    async fn purge_all(&self, ids: &[String], purges: &watch::Sender<()>) -> store::Result<()> {
        let mut result = Ok(());
        for id in ids {
            match self.purge(id).await {
                Ok(true) => purges.send_replace(()),
                Ok(false) => {}
                Err(error) => result = Err(error),
            }
        }
        result
    }

    /// False if one of its tasks' resources still needs it.
    async fn purge(&self, id: &str) -> store::Result<bool> {
        let ledger = self.term.ledger();
        let mut is_clear = true;
        for turn in ledger.turns_of(id).await? {
            if let Some(tenant) = self.tenants.get(&turn.tenant) {
                is_clear &= clear_resource(&tenant, &turn).await;
            }
        }
        if is_clear {
            ledger.purge_session(id).await?;
        }
        Ok(is_clear)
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
