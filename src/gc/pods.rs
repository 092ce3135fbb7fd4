//! Deletes the Pods that neither a session nor a pool has, and mends the labels of the others.

use kube::ResourceExt;

use super::Collector;
use crate::{pod, store};

impl Collector {
    pub(super) async fn collect_pods(&self) -> store::Result<()> {
        // The order of these reads matters. A Pod is in a pool or in the ledger before it exists, and in the ledger
        // before it leaves a pool.
        let mut views = Vec::new();
        for tenant in self.tenants.all() {
            let pods = tenant.pods.store.state();
            if let Some(warm) = self.scheduler.fleet(&tenant).warm_pods() {
                views.push((tenant, pods, warm));
            }
        }
        let sessions = self.term.ledger().sessions_by_pod().await?;
        let busy = self.hub.busy_sessions();
        // The Pods in a successor's pools would look unwanted.
        if self.term.is_superseded().await? {
            return Ok(());
        }
        for (tenant, pods, warm) in views {
            for pod in pods.iter().filter(|pod| pod.metadata.deletion_timestamp.is_none()) {
                let name = pod.name_any();
                match sessions.get(&name) {
                    Some(session_id) => pod::mark(&tenant, &name, session_id, busy.contains(session_id)).await,
                    None if warm.contains(&name) => {}
                    None => pod::delete(&tenant, &name).await,
                }
            }
        }
        Ok(())
    }
}
