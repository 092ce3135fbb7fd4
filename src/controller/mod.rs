//! Makes what the resources ask for happen, and reports back what the ledger says.
//!
//! The reconcilers (`harness`, `task`) are level-triggered and quick. The long work of a turn
//! belongs to its driver (`turn`), which `admission` starts without waiting for a watch.

mod admission;
mod engine;
mod equipment;
mod fleet;
mod harness;
mod housekeeping;
mod pod;
mod recap;
mod reconciler;
mod report;
mod suspension;
mod task;
mod tools;
mod turn;

pub use admission::{Denial, Source};
pub use fleet::Fleet;

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::select_all;
use tokio::sync::Notify;

use crate::bridge::Hub;
use crate::catalog::Catalog;
use crate::cluster::{Keyring, Tenant, Tenants};
use crate::config::Config;
use crate::store::{Blobs, Ledger};

pub struct Controller {
    pub config: Arc<Config>,
    pub client: kube::Client,
    pub ledger: Ledger,
    pub blobs: Blobs,
    pub hub: Arc<Hub>,
    pub catalog: Arc<Catalog>,
    pub keyring: Arc<Keyring>,
    pub tenants: Arc<Tenants>,
    /// By tenant.
    pub fleets: HashMap<String, Fleet>,
    /// Brings the next sweep forward.
    pub sweep_wanted: Notify,
    /// A task waits for an idle session to yield its Pod.
    pub room_wanted: Notify,
}

impl Controller {
    fn fleet(&self, tenant: &Tenant) -> &Fleet {
        &self.fleets[&tenant.namespace]
    }

    /// Returns only if one of its loops has died.
    pub async fn run(self: Arc<Self>) {
        let mut loops =
            vec![tokio::spawn(housekeeping::run(self.clone())), tokio::spawn(suspension::run(self.clone()))];
        for tenant in self.tenants.iter() {
            loops.push(tokio::spawn(harness::run(self.clone(), tenant.clone())));
            loops.push(tokio::spawn(fleet::keeper::run(self.clone(), tenant.clone())));
            loops.push(tokio::spawn(task::run(self.clone(), tenant.clone())));
        }
        let _ = select_all(loops).await;
    }
}
