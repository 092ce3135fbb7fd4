//! Decides which Pods each tenant has: who gets the next, which wait warm, and which sessions give theirs up.
//!
//! Each tenant has one loop ([`apply`]), which takes a snapshot, has a pure function [`plan`] what to do, and does
//! that. None of its state is stored. A Pod becomes a session's by a unique row in the ledger, and its runner
//! takes one session, so nothing that is known or forgotten here can give one Pod to two.

mod apply;
mod broker_address;
mod concurrency;
mod demand;
mod fleet;
mod placement;
mod plan;
mod pools;
mod probes;
mod refill;
mod start;
mod suspension;
mod template;

pub use fleet::Fleet;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use self::broker_address::BrokerAddress;
use crate::admission::Admission;
use crate::cluster::{Keyring, Tenant, Tenants};
use crate::config::Config;
use crate::store::Term;

/// Lasts for one term, and knows nothing of an earlier one's pools and queues.
pub struct Scheduler {
    config: Arc<Config>,
    client: kube::Client,
    keyring: Arc<Keyring>,
    /// Makes the settings for which a pool's Pods are started.
    admission: Arc<Admission>,
    tenants: Arc<Tenants>,
    term: Term,
    broker_address: BrokerAddress,
    /// By namespace.
    fleets: Mutex<HashMap<String, Arc<Fleet>>>,
}

impl Scheduler {
    pub fn new(admission: Arc<Admission>, tenants: Arc<Tenants>, term: Term) -> Self {
        Self {
            config: admission.config.clone(),
            client: admission.client.clone(),
            keyring: admission.keyring.clone(),
            broker_address: BrokerAddress::new(&admission.config.broker_url),
            admission,
            tenants,
            term,
            fleets: Mutex::default(),
        }
    }

    /// Schedules a tenant's Pods until the future is dropped.
    pub async fn run(self: Arc<Self>, tenant: Arc<Tenant>) {
        tenant.synced().await;
        let (publish, templates) = watch::channel(Arc::default());
        tokio::join!(template::follow(&self, &tenant, publish), apply::run(&self, &tenant, templates));
    }

    /// The tenant's fleet. A namespace that is removed and listed again gets a new one.
    pub fn fleet(&self, tenant: &Tenant) -> Arc<Fleet> {
        let new = || Arc::new(Fleet::new(tenant.removed.clone()));
        if tenant.removed.is_cancelled() {
            return new();
        }
        let mut fleets = self.fleets.lock();
        if let Some(fleet) = fleets.get(&tenant.namespace).filter(|fleet| !fleet.is_removed()) {
            return fleet.clone();
        }
        fleets.retain(|_, fleet| !fleet.is_removed());
        fleets.entry(tenant.namespace.clone()).or_insert_with(new).clone()
    }
}
