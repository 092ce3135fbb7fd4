//! Deletes the items and firings of batches and triggers whose resources are gone.

use futures::FutureExt;
use kube::ResourceExt;

use super::Collector;
use crate::cluster::{Cache, Cached, call};
use crate::store::Parent;

impl Collector {
    pub(super) async fn forget_deleted_parents(&self) -> anyhow::Result<()> {
        let ledger = self.term.ledger();
        for parent in ledger.parents().await? {
            // Those of a former tenant stay, as its sessions do, since it may come back.
            let Some(tenant) = self.tenants.get(&parent.tenant) else { continue };
            let is_gone = match parent.is_batch {
                true => is_gone(&tenant.batches, &parent).await?,
                false => is_gone(&tenant.triggers, &parent).await?,
            };
            if is_gone {
                ledger.delete_parent(&parent).await?;
            }
        }
        Ok(())
    }
}

/// A cache may be behind, so what it lacks is asked of the API server.
async fn is_gone<K: Cached>(cache: &Cache<K>, parent: &Parent) -> kube::Result<bool> {
    let id = Some(parent.id.clone());
    if cache.synced().now_or_never().is_none() || cache.get(&parent.name).is_some_and(|found| found.uid() == id) {
        return Ok(false);
    }
    Ok(call(cache.api.get_metadata_opt(&parent.name)).await?.is_none_or(|found| found.uid() != id))
}
