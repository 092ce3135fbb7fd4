//! The driver of a turn, from its admission until nothing is left to do for it.
//!
//! It keeps nothing that the ledger lacks, so after a restart a new driver carries on from there.

mod resource;
mod run;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};
use tracing::Instrument;

use super::{Controller, pod};
use crate::bridge::{LiveTurn, TRANSFER_ALLOWANCE};
use crate::cluster::Tenant;
use crate::link::{Binding, Cause, Fact, Failure, Outcome};
use crate::net::{Backoff, insist};
use crate::store::{self, Turn};

/// A runner that cannot be told to stop for this long loses its Pod.
const RELEASE_PATIENCE: Duration = Duration::from_secs(30);

impl Controller {
    /// Gives a driver to every turn that needs one.
    pub async fn resume_turns(self: &Arc<Self>) -> store::Result<()> {
        for turn in self.ledger.unsettled_turns().await? {
            self.launch(turn);
        }
        Ok(())
    }

    /// Returns once the turn has ended, by this cancel or before it.
    pub async fn cancel(self: &Arc<Self>, turn: Turn) {
        if turn.outcome.is_none() {
            self.launch(turn).commit(Fact::End(Outcome::Cancelled)).await;
        }
    }

    /// Makes sure that a turn which has not ended is in the hub.
    pub fn follow(self: &Arc<Self>, turn: Turn) {
        if turn.outcome.is_none() {
            self.launch(turn);
        }
    }

    pub(super) fn launch(self: &Arc<Self>, turn: Turn) -> Arc<LiveTurn> {
        let (live, is_new) = self.hub.open(turn);
        if is_new {
            let span = tracing::info_span!(
                "turn",
                response = live.turn.id,
                tenant = live.turn.tenant,
                task = live.turn.task_name
            );
            tokio::spawn(drive(self.clone(), live.clone()).instrument(span));
        }
        live
    }
}

async fn drive(controller: Arc<Controller>, live: Arc<LiveTurn>) {
    match controller.tenants.get(&live.turn.tenant) {
        Some(tenant) => Driver { controller: &controller, tenant, live: &live }.drive().await,
        None => {
            live.commit(Fact::PodLost(Failure::new(Cause::Interrupted, "The namespace is no longer a tenant."))).await
        }
    }
    insist("settle a turn", || controller.ledger.settle(&live.turn.id)).await;
    controller.hub.close(&live.turn.id);
    if let Some(tenant) = controller.tenants.get(&live.turn.tenant).filter(|_| live.turn.applied) {
        // For the artifacts of a checkpoint that came after the turn's end.
        tenant.tasks.touch(&live.turn.task_name);
    }
}

struct Driver<'a> {
    controller: &'a Controller,
    tenant: &'a Tenant,
    live: &'a LiveTurn,
}

impl Driver<'_> {
    async fn drive(&self) {
        let live = self.live;
        self.tenant.synced().await;
        if let Some(task_uid) = self.ensure_resource().await {
            tokio::select! {
                biased;
                () = live.ended() => {}
                () = self.withdrawn(&task_uid) => live.commit(Fact::End(Outcome::Cancelled)).await,
                fact = self.run() => live.commit(fact).await,
            }
        }
        match live.state().await.outcome {
            Some(Outcome::Failed(failure)) => tracing::info!(cause = ?failure.cause, "the turn failed"),
            outcome => tracing::info!(?outcome, "the turn ended"),
        }
        self.tenant.tasks.touch(&live.turn.task_name);
        self.tidy_pod().await;
    }

    /// Stops whatever the turn is still doing in its Pod and waits for its checkpoint. A Pod that
    /// does not comply, or that the session has given up, is deleted.
    async fn tidy_pod(&self) {
        let (ledger, turn) = (&self.controller.ledger, &self.live.turn);
        let Some(Turn { pod_name, .. }) = insist("read a turn", || ledger.turn(&turn.tenant, &turn.id)).await else {
            return;
        };
        let claim = insist("read a binding", || ledger.claim_of_session(&turn.session_id)).await;
        if let Some(binding) = claim.and_then(|claim| claim.binding()).filter(|binding| binding.pod_name == pod_name) {
            let is_released = tokio::select! {
                released = timeout(TRANSFER_ALLOWANCE, self.release(&binding)) => released.is_ok_and(|done| done.is_some()),
                _ = pod::lost(self.tenant, &binding) => false,
            };
            if is_released {
                return;
            }
            insist("give up a Pod", || ledger.release_pod(&pod_name)).await;
        }
        pod::delete(self.tenant, &pod_name).await;
    }

    async fn release(&self, binding: &Binding) -> Option<()> {
        let runner = pod::connect(&self.controller.keyring, self.tenant, binding).ok()?;
        let mut backoff = Backoff::up_to(Duration::from_secs(2));
        let mut answered = Instant::now();
        while answered.elapsed() < RELEASE_PATIENCE {
            match runner.release(&self.live.turn.id).await {
                Ok(true) => return Some(()),
                Ok(false) => answered = Instant::now(),
                Err(_) => {}
            }
            backoff.pause().await;
        }
        None
    }
}
