//! Makes what the resources ask for happen, and reports back what the ledger says.
//!
//! The reconcilers (`harness`, `task`) are level-triggered and quick. The long work of a turn
//! belongs to its driver (`turn`), which starts as `admission` opens the turn, without waiting for a watch.
//! Every replica admits tasks, and the rest runs on one (`leadership`).

mod broker_address;
mod confinement;
mod fleet;
mod harness;
mod housekeeping;
mod isolation;
mod leadership;
mod reconciler;
mod report;
mod start;
mod suspension;
mod task;
mod turn;

pub use broker_address::BrokerAddress;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use self::fleet::Fleet;
use crate::admission::{Admission, Denial};
use crate::catalog::Catalog;
use crate::cluster::{Keyring, Tenant, Tenants};
use crate::config::Config;
use crate::pod;
use crate::store::{Blobs, Ledger};
use crate::turn::Hub;

pub struct Controller {
    pub config: Arc<Config>,
    pub admission: Arc<Admission>,
    pub client: kube::Client,
    pub ledger: Ledger,
    pub blobs: Blobs,
    pub hub: Arc<Hub>,
    pub catalog: Arc<Catalog>,
    pub keyring: Arc<Keyring>,
    pub tenants: Arc<Tenants>,
    pub broker_address: Arc<BrokerAddress>,
    /// By namespace. One is small, and is kept after its tenant has gone, so that all may borrow it.
    pub fleets: Mutex<HashMap<String, &'static Fleet>>,
    /// Brings the next sweep forward.
    pub sweep_wanted: Notify,
    /// A task waits for an idle session to yield its Pod.
    pub room_wanted: Notify,
}

impl Controller {
    fn fleet(&self, tenant: &Tenant) -> &'static Fleet {
        self.fleets.lock().entry(tenant.namespace.clone()).or_insert_with(|| Box::leak(Box::default()))
    }

    /// Returns only if one of its loops has died.
    async fn run(self: Arc<Self>) {
        let mut loops = JoinSet::new();
        loops.spawn(housekeeping::run(self.clone()));
        loops.spawn(suspension::run(self.clone()));
        let (mut changes, mut serving) = (self.tenants.changes(), JoinSet::new());
        let mut served: Vec<Arc<Tenant>> = Vec::new();
        loop {
            let tenants = self.tenants.all();
            for tenant in &tenants {
                self.fleet(tenant).stir();
                if !served.iter().any(|old| Arc::ptr_eq(old, tenant)) {
                    serving.spawn(self.clone().serve(tenant.clone()));
                }
            }
            served = tenants;
            tokio::select! {
                _ = changes.changed() => {}
                _ = loops.join_next() => return,
                Some(was_removed) = serving.join_next() => if !matches!(was_removed, Ok(true)) { return },
            }
        }
    }

    /// True once the tenant has been removed, and false if one of its loops has died.
    async fn serve(self: Arc<Self>, tenant: Arc<Tenant>) -> bool {
        let mut loops = JoinSet::new();
        loops.spawn(harness::run(self.clone(), tenant.clone()));
        loops.spawn(fleet::keeper::run(self.clone(), tenant.clone()));
        loops.spawn(task::run(self.clone(), tenant.clone()));
        tokio::select! {
            _ = loops.join_next() => false,
            () = tenant.removed.cancelled() => true,
        }
    }
}
