//! Garbage collection: deletes what has expired or is no longer wanted.
//!
//! Each kind of garbage has a loop of its own, so that a slow blob store delays no Pod's deletion. No task waits
//! on any of them.

mod budgets;
mod parents;
mod pods;
mod retention;
mod sessions;
mod storage;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::cluster::Tenants;
use crate::config::Config;
use crate::scheduler::Scheduler;
use crate::store::{Blobs, Term};
use crate::telemetry::METRICS;
use crate::turn::Hub;

const PERIOD: Duration = Duration::from_secs(5);
/// How long one round works for one tenant, so that a namespace whose calls hang delays the others no longer.
const TENANT_TIME: Duration = Duration::from_secs(10);

pub struct Collector {
    pub config: Arc<Config>,
    pub term: Term,
    pub blobs: Blobs,
    pub hub: Arc<Hub>,
    pub tenants: Arc<Tenants>,
    pub scheduler: Arc<Scheduler>,
}

impl Collector {
    /// Collects until the future is dropped.
    pub async fn run(self) {
        let (purges, purged) = watch::channel(());
        tokio::join!(
            repeat("apply retention", None, || self.apply_retention()),
            repeat("forget deleted batches and triggers", None, || self.forget_deleted_parents()),
            repeat("purge memories", None, || self.term.ledger().purge_memories()),
            repeat("collect Pods", Some(self.hub.deletions()), || self.collect_pods()),
            repeat("purge sessions", Some(self.hub.deletions()), || self.purge_sessions(&purges)),
            repeat("measure storage", Some(purged.clone()), || self.report_storage()),
            repeat("measure budgets", None, || self.report_budgets()),
            repeat("index earlier requests", None, || self.term.ledger().backfill_request_texts()),
            repeat("collect blobs", Some(purged), || self.blobs.collect_garbage()),
        );
    }
}

/// Runs `job` periodically, and at once when `wake` fires. `what` completes "cannot …" in the log.
async fn repeat<E: Display, F>(what: &str, mut wake: Option<watch::Receiver<()>>, job: impl Fn() -> F)
where
    F: Future<Output = Result<(), E>>,
{
    let errors = METRICS.gc_errors.of([what]);
    loop {
        if let Err(error) = job().await {
            errors.inc();
            tracing::warn!(%error, "cannot {what}");
        }
        match &mut wake {
            Some(wake) => _ = timeout(PERIOD, wake.changed()).await,
            None => sleep(PERIOD).await,
        }
    }
}
