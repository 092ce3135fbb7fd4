//! Runs the leader's parts for as long as this replica leads.
//!
//! The Lease picks the leader and the ledger fences the others. So a leader that cannot reach the API server
//! carries on until another has really replaced it.

use std::sync::Arc;

use anyhow::anyhow;
use futures::FutureExt;
use futures::future::OptionFuture;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::admission::Admission;
use crate::cluster::{Election, Tenant, Tenants};
use crate::controller;
use crate::gc::Collector;
use crate::net::retry;
use crate::scheduler::Scheduler;
use crate::store::{self, Term};
use crate::telemetry::METRICS;
use crate::turn::{Leadership, Roster, balance};
use crate::webhooks;

/// A replica that can lead.
pub struct Candidate {
    pub admission: Arc<Admission>,
    pub tenants: Arc<Tenants>,
    pub roster: Arc<Roster>,
    /// Lets this replica's turns use its scheduler, while it has one.
    pub leadership: watch::Sender<Option<Leadership>>,
    /// `None` if this is the only replica.
    pub election: Option<Election>,
}

impl Candidate {
    /// Leads whenever it can. Returns once it is `stopping` and has handed over.
    pub async fn run(&self, stopping: &CancellationToken) -> anyhow::Result<()> {
        while let Some(term) = stopping.run_until_cancelled(self.win_term()).await {
            match term {
                Ok(term) => self.lead(term, stopping).await?,
                Err(error) => {
                    tracing::warn!(%error, "cannot begin to lead");
                    stopping.run_until_cancelled(sleep(Election::RENEWAL)).await;
                }
            }
            if !stopping.is_cancelled() {
                self.resign().await;
            }
        }
        self.resign().await;
        Ok(())
    }

    async fn win_term(&self) -> store::Result<Term> {
        let ledger = &self.admission.ledger;
        if let Some(election) = &self.election {
            // One that cannot reach the ledger would hold the Lease in vain.
            retry("reach the ledger", || ledger.current_term()).await?;
            election.win().await;
        }
        ledger.begin_term().await
    }

    async fn resign(&self) {
        if let Some(election) = &self.election {
            election.resign().await;
        }
    }

    async fn lead(&self, term: Term, stopping: &CancellationToken) -> anyhow::Result<()> {
        tracing::info!("leading");
        METRICS.leader.set(1);
        let mut parts = self.start_parts(&term);
        let election = self.election.as_ref().map(|election| deposed(election, &term));
        let result = tokio::select! {
            () = stopping.cancelled() => Ok(()),
            Some(()) = OptionFuture::from(election) => Ok(()),
            _ = parts.join_next() => Err(anyhow!("a part of the leader stopped")),
        };
        self.leadership.send_replace(None);
        parts.shutdown().await;
        METRICS.stop_leading();
        tracing::info!("no longer leading");
        result
    }

    /// Each part writes through the term's ledger, and runs until it is aborted.
    fn start_parts(&self, term: &Term) -> JoinSet<()> {
        let admission = Arc::new(self.admission.with_ledger(term.ledger().clone()));
        let scheduler = Arc::new(Scheduler::new(admission.clone(), self.tenants.clone(), term.clone()));
        self.leadership.send_replace(Some(Leadership { term: term.clone(), placer: scheduler.clone() }));
        let collector = Collector {
            config: admission.config.clone(),
            term: term.clone(),
            blobs: admission.blobs.clone(),
            hub: admission.hub.clone(),
            tenants: self.tenants.clone(),
            scheduler: scheduler.clone(),
        };
        let mut parts = JoinSet::new();
        parts.spawn({
            let term = term.clone();
            let hub = admission.hub.clone();
            let roster = self.roster.clone();
            async move { balance(term, &hub, &roster).await }
        });
        parts.spawn({
            let signals = term.ledger().signals();
            let tenants = self.tenants.clone();
            let scheduler = scheduler.clone();
            async move { controller::follow_progress(signals, &tenants, &scheduler).await }
        });
        parts.spawn({
            let admission = admission.clone();
            let tenants = self.tenants.clone();
            async move { controller::start_queued_messages(&admission, &tenants).await }
        });
        parts.spawn(collector.run());
        let catalog = admission.catalog.clone();
        parts.spawn(webhooks::Sender { ledger: term.ledger().clone(), tenants: self.tenants.clone(), catalog }.run());
        parts.spawn(serve_tenants(self.tenants.clone(), admission, scheduler));
        parts
    }
}

/// Runs a scheduling loop and the reconcilers for each tenant. Returns only if one of them has stopped by itself.
async fn serve_tenants(tenants: Arc<Tenants>, admission: Arc<Admission>, scheduler: Arc<Scheduler>) {
    let mut changes = tenants.changes();
    let mut loops = JoinSet::new();
    let mut served: Vec<Arc<Tenant>> = Vec::new();
    loop {
        let current = tenants.all();
        for tenant in current.iter().filter(|tenant| !served.iter().any(|old| Arc::ptr_eq(old, tenant))) {
            let reconciling = controller::run(admission.clone(), tenant.clone(), scheduler.fleet(tenant));
            for work in [scheduler.clone().run(tenant.clone()).boxed(), reconciling.boxed()] {
                loops.spawn(tenant.removed.clone().run_until_cancelled_owned(work));
            }
        }
        served = current;
        tokio::select! {
            _ = changes.changed() => {}
            Some(ended) = loops.join_next() => {
                let was_removed = matches!(ended, Ok(None));
                if !was_removed {
                    return;
                }
            }
        }
    }
}

/// Renews the Lease until another replica has it or the ledger, or the ledger has been out of reach for a while.
async fn deposed(election: &Election, term: &Term) {
    let lost_lease = async {
        loop {
            sleep(Election::RENEWAL).await;
            match timeout(Election::DURATION / 3, election.renew()).await {
                Ok(Ok(true)) => {}
                Ok(Ok(false)) => return,
                failed => tracing::warn!(?failed, "cannot renew the Lease"),
            }
        }
    };
    let lost_ledger = async {
        let mut reached = Instant::now();
        while reached.elapsed() < Election::DURATION {
            sleep(Election::RENEWAL).await;
            match timeout(Election::RENEWAL, term.is_superseded()).await {
                Ok(Ok(true)) => return,
                Ok(Ok(false)) => reached = Instant::now(),
                _ => {}
            }
        }
    };
    tokio::select! {
        () = lost_lease => {}
        () = lost_ledger => {}
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Weak;
    use std::time::Duration;

    use serde_json::json;

    use super::*;
    use crate::catalog::Catalog;
    use crate::cluster::{Keyring, testing};
    use crate::config::Config;
    use crate::config::tests::SAMPLE;
    use crate::store::testing::TestStore;
    use crate::turn::Hub;

    /// The only replica, with the tenant `a`, whose namespace is empty.
    async fn candidate(store: &TestStore) -> Candidate {
        let client = testing::client(|path| {
            if path != "/api/v1/namespaces/system/configmaps" {
                return testing::empty_list();
            }
            let tenant = "{namespace: a, maxPods: 1, maxQueuedTasks: 0, tasksPerMinute: 0, models: [], \
                          allowedHosts: [], podLimits: {}}";
            let data = json!({"tenants.yaml": format!("{{version: 1, tenants: [{tenant}]}}")});
            let map = json!({"metadata": {"name": "tenants", "namespace": "system"}, "data": data});
            Some((200, json!({"metadata": {"resourceVersion": "1"}, "items": [map]})))
        });
        let config = Arc::new(Config::parse(SAMPLE).unwrap());
        Candidate {
            tenants: Arc::new(Tenants::load(&client, "system", "tenants").await.unwrap()),
            admission: Arc::new(Admission {
                catalog: Arc::new(Catalog::start(config.clone(), &client, "system").unwrap()),
                config,
                client,
                ledger: store.ledger.clone(),
                blobs: store.blobs.clone(),
                hub: Hub::start(store.ledger.clone()).0,
                keyring: Arc::new(Keyring::from_seed(&[0; 32])),
            }),
            roster: Arc::new(Roster::new(store.ledger.clone())),
            leadership: watch::Sender::new(None),
            election: None,
        }
    }

    /// An aborted task lets go of what it holds when it is next polled.
    async fn assert_freed<T: ?Sized>(part: Weak<T>) {
        let freed = async {
            while part.strong_count() > 0 {
                sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(Duration::from_secs(10), freed).await.expect("it is still held");
    }

    #[tokio::test]
    async fn a_term_that_ends_frees_its_scheduler() {
        let store = TestStore::on_sqlite().await;
        let candidate = candidate(&store).await;
        let stopping = CancellationToken::new();
        let end_term_once_begun = async {
            let mut leadership = candidate.leadership.subscribe();
            let leading = leadership.wait_for(Option::is_some).await.unwrap();
            stopping.cancel();
            Arc::downgrade(&leading.as_ref().unwrap().placer)
        };
        let (led, scheduler) = tokio::join!(candidate.run(&stopping), end_term_once_begun);
        led.unwrap();
        assert_freed(scheduler).await;
    }

    #[tokio::test]
    async fn a_scheduler_that_is_stopped_frees_its_fleets() {
        let store = TestStore::on_sqlite().await;
        let Candidate { admission, tenants, .. } = candidate(&store).await;
        let term = store.ledger.begin_term().await.unwrap();
        let scheduler = Arc::new(Scheduler::new(admission.clone(), tenants.clone(), term));
        let fleet = Arc::downgrade(&scheduler.fleet(&tenants.get("a").unwrap()));
        let serving = tokio::spawn(serve_tenants(tenants.clone(), admission, scheduler));
        while fleet.upgrade().unwrap().warm_pods().is_none() {
            sleep(Duration::from_millis(5)).await;
        }
        serving.abort();
        assert_freed(fleet).await;
    }
}
