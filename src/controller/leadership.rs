//! Runs the reconcilers and the turns' drivers for as long as this replica leads.
//!
//! The Lease picks the leader and the ledger fences the others. So a leader that cannot reach the API server
//! carries on with its turns until another has really replaced it.

use std::sync::Arc;

use anyhow::bail;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{Controller, turn};
use crate::cluster::Election;
use crate::net::insist;
use crate::store::Ledger;
use crate::telemetry::METRICS;

impl Controller {
    /// Returns once it is `stopping` and has handed over. Without an election, this is the only replica.
    pub async fn take_turns_leading(
        &self,
        election: Option<&Election>,
        stopping: &CancellationToken,
    ) -> anyhow::Result<()> {
        while !stopping.is_cancelled() {
            let elected = async {
                if let Some(election) = election {
                    // One that cannot reach the ledger would hold the Lease in vain.
                    insist("reach the ledger", || self.ledger.is_superseded()).await;
                    election.win().await;
                }
                self.ledger.begin_term().await
            };
            match stopping.run_until_cancelled(elected).await {
                Some(Ok(ledger)) => {
                    self.lead(ledger.clone(), stopping.run_until_cancelled(deposed(election, &ledger))).await?
                }
                Some(Err(error)) => {
                    tracing::warn!(%error, "cannot begin to lead");
                    stopping.run_until_cancelled(sleep(Election::RENEWAL)).await;
                }
                None => {}
            }
            if let Some(election) = election {
                election.resign().await;
            }
        }
        Ok(())
    }

    async fn lead(&self, ledger: Ledger, end: impl Future) -> anyhow::Result<()> {
        tracing::info!("leading");
        METRICS.leader.set(1);
        let (mut turns, mut drivers) = (self.hub.lead(ledger.clone()), JoinSet::new());
        let leader = Arc::new(self.for_term(ledger));
        let drive_turns = async {
            while let Some(live) = turns.recv().await {
                drivers.spawn(turn::drive(leader.clone(), live));
                while drivers.try_join_next().is_some() {}
            }
        };
        tokio::select! {
            _ = end => {}
            () = drive_turns => {}
            () = leader.clone().run() => bail!("a reconciler stopped"),
        }
        drivers.shutdown().await;
        self.hub.stop_leading();
        METRICS.stop_leading();
        tracing::info!("no longer leading");
        Ok(())
    }

    /// It knows nothing of an earlier term's pools and queues.
    fn for_term(&self, ledger: Ledger) -> Self {
        Self {
            admission: Arc::new(crate::admission::Admission {
                config: self.config.clone(),
                client: self.client.clone(),
                ledger: ledger.clone(),
                blobs: self.blobs.with_ledger(ledger.clone()),
                hub: self.hub.clone(),
                catalog: self.catalog.clone(),
                keyring: self.keyring.clone(),
            }),
            config: self.config.clone(),
            client: self.client.clone(),
            blobs: self.blobs.with_ledger(ledger.clone()),
            ledger,
            hub: self.hub.clone(),
            catalog: self.catalog.clone(),
            keyring: self.keyring.clone(),
            tenants: self.tenants.clone(),
            broker_address: self.broker_address.clone(),
            fleets: Default::default(),
            sweep_wanted: Default::default(),
            room_wanted: Default::default(),
        }
    }
}

/// Renews the Lease until another replica has it or the ledger, or the ledger has been out of reach for a while.
async fn deposed(election: Option<&Election>, ledger: &Ledger) {
    let Some(election) = election else { return std::future::pending().await };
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
            match timeout(Election::RENEWAL, ledger.is_superseded()).await {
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
