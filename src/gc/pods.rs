//! Deletes the Pods that neither a session nor a pool has, and mends the labels of the others.

use std::collections::HashSet;
use std::sync::Arc;

use futures::future::join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use tokio::time::timeout;

use super::{Collector, TENANT_TIME};
use crate::cluster::Tenant;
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
        // The Pods in a successor's pools would look unwanted.
        if self.term.is_superseded().await? {
            return Ok(());
        }
        let collect = async |(tenant, pods, warm): &(Arc<Tenant>, Vec<Arc<Pod>>, HashSet<String>)| {
            for pod in pods.iter().filter(|pod| pod.metadata.deletion_timestamp.is_none()) {
                let name = pod.name_any();
                match sessions.get(&name) {
                    Some((session_id, is_busy)) => pod::mark(tenant, &name, session_id, *is_busy).await,
                    None if warm.contains(&name) => {}
                    None => pod::delete(tenant, &name).await,
                }
            }
        };
        let rounds: Vec<_> = views.iter().map(|view| timeout(TENANT_TIME, collect(view))).collect();
        join_all(rounds).await;
        Ok(())
    }
}
