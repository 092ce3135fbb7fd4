//! Gives every turn that this replica owns a driver, and sees to it that each is settled whatever its driver does.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::driver::drive;
use super::jobs::Jobs;
use super::lease::Lease;
use super::{Hub, Leadership};
use crate::cluster::{Keyring, Tenants};
use crate::config::Config;
use crate::link::{Cause, Fact, Failure};
use crate::telemetry::METRICS;

/// How often the ledger is searched for a turn that no signal announced.
const RECOVERY_PERIOD: Duration = Duration::from_secs(5);

pub struct Supervisor {
    pub config: Arc<Config>,
    pub client: kube::Client,
    pub hub: Arc<Hub>,
    pub keyring: Arc<Keyring>,
    pub tenants: Arc<Tenants>,
    /// `None` while this replica does not lead.
    pub leadership: watch::Receiver<Option<Leadership>>,
}

impl Supervisor {
    /// Drives the turn of each lease that arrives. Dropping the future stops all drivers.
    pub async fn run(self: Arc<Self>, mut leases: mpsc::UnboundedReceiver<Lease>) {
        let mut drivers = JoinSet::new();
        drivers.spawn(follow_moves(self.hub.clone()));
        drivers.spawn(self.clone().start_failure_counters());
        while let Some(lease) = leases.recv().await {
            drivers.spawn(self.clone().own(lease));
            while drivers.try_join_next().is_some() {}
        }
    }

    /// Starts these series at zero, since an alert on a counter's increase misses the count that a series begins with.
    async fn start_failure_counters(self: Arc<Self>) {
        let mut changes = self.tenants.changes();
        loop {
            for tenant in self.tenants.all() {
                for base in self.config.bases.keys() {
                    for cause in [Cause::CheckpointFailed, Cause::RestoreFailed] {
                        METRICS.tasks.of([&tenant.namespace, base, "failed", cause.condition_reason()]);
                    }
                }
            }
            let _ = changes.changed().await;
        }
    }

    #[tracing::instrument(
        name = "turn",
        skip_all,
        fields(response = lease.turn().id, tenant = lease.turn().tenant, task = lease.turn().task_name)
    )]
    async fn own(self: Arc<Self>, lease: Lease) {
        let counted = async {
            let active = METRICS.active_tasks.of([&lease.turn().tenant]);
            active.inc();
            lease.while_held(lease.live.ended()).await;
            active.dec();
        };
        tokio::join!(lease.while_held(self.see_through(&lease)), counted);
    }

    async fn see_through(&self, lease: &Lease) {
        if self.tenants.get(&lease.turn().tenant).is_none() {
            self.tenants.confirm().await;
        }
        if let Some(tenant) = self.tenants.get(&lease.turn().tenant) {
            let jobs = Jobs::new(self, &tenant, lease);
            let supervised = supervise(lease, || drive(&jobs, jobs.settings()));
            if tenant.removed.run_until_cancelled(supervised).await.is_some() {
                return;
            }
        }
        interrupt(lease, "The namespace is no longer a tenant.").await;
        lease.settle().await;
    }
}

/// Runs a driver. If it panics, the turn fails, and a second driver tidies up after it.
pub(super) async fn supervise<F: Future<Output = ()>>(lease: &Lease, driver: impl Fn() -> F) {
    for _ in 0..2 {
        if AssertUnwindSafe(driver()).catch_unwind().await.is_ok() {
            return;
        }
        tracing::error!("the turn's driver panicked");
        interrupt(lease, "The operator failed while it ran the task. Its log says how.").await;
    }
    lease.settle().await;
}

async fn interrupt(lease: &Lease, why: &str) {
    lease.end(Fact::PodLost(Failure::new(Cause::Interrupted, why))).await;
}

/// Takes on and lets go of turns as the leader moves them.
pub(super) async fn follow_moves(hub: Arc<Hub>) {
    let mut moves = hub.moves();
    loop {
        if let Err(error) = hub.sync_ownership().await {
            tracing::warn!(%error, "cannot look for this replica's turns");
        }
        let _ = timeout(RECOVERY_PERIOD, moves.changed()).await;
    }
}
