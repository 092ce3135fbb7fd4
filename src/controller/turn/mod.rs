//! The driver of a turn, from its admission until nothing is left to do for it.
//!
//! It keeps nothing that the ledger lacks, so after a restart a new driver carries on from there.

mod resource;
mod run;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::{Controller, pod};
use crate::cluster::Tenant;
use crate::link::{Binding, Cause, Fact, Failure, Outcome};
use crate::net::{Backoff, insist};
use crate::pod::TRANSFER_ALLOWANCE;
use crate::store;
use crate::telemetry::METRICS;
use crate::turn::LiveTurn;

/// A runner that cannot be told to stop for this long loses its Pod.
const RELEASE_PATIENCE: Duration = Duration::from_secs(30);

impl Controller {
    /// Gives a driver to every turn that needs one.
    pub(super) async fn resume_turns(&self) -> store::Result<()> {
        self.ledger.unsettled_turns().await?.into_iter().for_each(|turn| _ = self.hub.open(turn));
        Ok(())
    }
}

#[tracing::instrument(
    name = "turn",
    skip_all,
    fields(response = live.turn.id, tenant = live.turn.tenant, task = live.turn.task_name)
)]
pub(super) async fn drive(controller: Arc<Controller>, live: Arc<LiveTurn>) {
    let tenant = controller.tenants.get(&live.turn.tenant);
    let driven = async {
        let driver = Driver { controller: &controller, tenant: tenant.as_ref()?, live: &live };
        let active = METRICS.active_tasks.of([&live.turn.tenant]);
        active.inc();
        let ended = driver.tenant.removed.run_until_cancelled(driver.drive()).await;
        active.dec();
        ended?;
        driver.tenant.removed.run_until_cancelled(driver.wind_up()).await
    };
    if driven.await.is_none() {
        live.decide(Fact::PodLost(Failure::new(Cause::Interrupted, "The namespace is no longer a tenant."))).await;
    }
    insist("settle a turn", || controller.ledger.settle(&live.turn.id)).await;
    controller.hub.close(&live.turn.id);
    tenant.iter().for_each(|tenant| controller.fleet(tenant).stir());
    if let Some(tenant) = tenant.filter(|_| live.turn.applied) {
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
        // The Pod is found while the resource is made, but gets no turn that the cluster refuses.
        let has_resource = CancellationToken::new();
        let mind_resource = async {
            let Some(task_uid) = self.ensure_resource(&has_resource).await else { return };
            tokio::select! {
                biased;
                () = live.ended() => {}
                () = self.withdrawn(&task_uid) => live.decide(Fact::End(Outcome::Cancelled)).await,
                () = self.called_off() => live.decide(Fact::End(Outcome::Cancelled)).await,
            }
        };
        let work = async {
            tokio::select! {
                biased;
                () = live.ended() => {}
                fact = self.run(&has_resource) => live.decide(fact).await,
            }
        };
        tokio::join!(biased; mind_resource, work);
    }

    /// Resolves when its harness or its tenant is suspended together with its running tasks.
    async fn called_off(&self) {
        let harness = &self.live.turn.plan.harness;
        let (mut edits, mut policies) = (self.tenant.harnesses.watch(harness), self.controller.tenants.changes());
        while !self.tenant.cancels_tasks_of(harness) {
            tokio::select! {
                _ = edits.changed() => {}
                _ = policies.changed() => {}
            }
        }
    }

    async fn wind_up(&self) {
        self.live.state().await.outcome.inspect(|outcome| self.report(outcome));
        self.tenant.tasks.touch(&self.live.turn.task_name);
        self.tidy_pod().await;
    }

    fn report(&self, outcome: &Outcome) {
        let LiveTurn { turn, span, opened, .. } = self.live;
        let (status, reason) = match outcome {
            Outcome::Completed => ("completed", String::new()),
            Outcome::Cancelled => ("cancelled", String::new()),
            Outcome::Incomplete(budget) => ("incomplete", format!("{budget:?}")),
            Outcome::Failed(failure) => ("failed", format!("{:?}", failure.cause)),
        };
        tracing::info!(outcome = status, reason, "the turn ended");
        if turn.outcome.is_none() {
            METRICS.tasks.of([&turn.tenant, &turn.plan.base, status, &reason]).inc();
            METRICS.stage(&turn.plan.base, "end", opened.elapsed());
        }
        if status == "failed" {
            span.fail(&reason);
        }
        span.set("uhp.outcome", status).end();
    }

    /// Stops whatever the turn is still doing in its Pod and waits for its checkpoint. A Pod that
    /// does not comply, or that the session has given up, is deleted.
    async fn tidy_pod(&self) {
        let (ledger, turn) = (&self.controller.ledger, &self.live.turn);
        let ended = insist("read a turn", || ledger.turn(&turn.tenant, &turn.id)).await;
        let Some(pod_name) = ended.map(|turn| turn.pod_name).filter(|name| !name.is_empty()) else { return };
        let claim = insist("read a binding", || ledger.claim_of_session(&turn.session_id)).await;
        if let Some(binding) = claim.and_then(|claim| claim.binding()).filter(|binding| binding.pod_name == pod_name) {
            let is_released = tokio::select! {
                released = timeout(TRANSFER_ALLOWANCE, self.release(&binding)) => released.is_ok_and(|done| done.is_some()),
                _ = pod::lost(self.tenant, &binding) => false,
            };
            if is_released {
                pod::mark(self.tenant, &pod_name, &turn.session_id, false).await;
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
