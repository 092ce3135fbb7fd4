//! The jobs of the state machine, carried out on the real ledger, cluster and runner.

mod place;
mod pod;
mod task;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::time::sleep;

use super::driver::Executor;
use super::lease::Lease;
use super::state::{Input, Job, Milestone, Settings};
use super::{LiveTurn, Supervisor};
use crate::cluster::Tenant;
use crate::link::{Binding, Failure, Outcome, TurnRequest};
use crate::pod::{Runner, TRANSFER_ALLOWANCE};
use crate::store::Term;
use crate::telemetry::METRICS;
use crate::telemetry::trace::{OpenTelemetrySpanExt, SpanExt};

/// What a turn needs of the scheduler.
#[async_trait]
pub trait Placer: Send + Sync {
    /// Finds or starts a Pod for the turn, and binds it to the turn's session.
    async fn place(&self, tenant: &Arc<Tenant>, live: &Arc<LiveTurn>) -> Result<(Binding, Runner), Failure>;
}

/// What only the leader can do for its turns.
#[derive(Clone)]
pub struct Leadership {
    pub term: Term,
    pub placer: Arc<dyn Placer>,
}

/// The executor of one turn.
pub(super) struct Jobs<'a> {
    supervisor: &'a Supervisor,
    tenant: &'a Arc<Tenant>,
    lease: &'a Lease,
    /// Kept from job to job, so that they share a connection.
    runner: Mutex<Option<Runner>>,
    /// What the runner is to be handed, if it has been read ahead.
    order: Mutex<Option<TurnRequest>>,
}

impl Executor for Jobs<'_> {
    fn run(&self, job: Job) -> BoxFuture<'_, Input> {
        match job {
            Job::Load => self.load().boxed(),
            Job::Wait(timer, duration) => sleep(duration).map(move |()| Input::Elapsed(timer)).boxed(),
            Job::AwaitEnd => self.lease.live.outcome().map(Input::Ended).boxed(),
            Job::End(fact) => self.lease.end(fact).map(Input::Ended).boxed(),
            Job::CreateTask => self.create_task().boxed(),
            Job::RecordTask { uid } => self.record_task(uid).boxed(),
            Job::WatchTask { uid, lag } => self.watch_task(uid, lag).boxed(),
            Job::LookUpTask { uid } => self.look_up_task(uid).boxed(),
            Job::WatchSuspension => self.watch_suspension().boxed(),
            Job::Place => self.place().boxed(),
            Job::GiveUp => self.lease.give_up().map(|()| Input::Settled).boxed(),
            Job::Dispatch(placement) => self.dispatch(placement).boxed(),
            Job::HandOver(binding) => self.hand_over(binding).boxed(),
            Job::Ingest { binding, cursor } => self.ingest(binding, cursor).boxed(),
            Job::MarkPodBusy(binding) => self.mark_pod_busy(binding).boxed(),
            Job::WatchPod { binding, lag } => self.watch_pod(binding, lag).boxed(),
            Job::LookUpPod(binding) => self.look_up_pod(binding).boxed(),
            Job::ReleasePod => self.release_pod().boxed(),
            Job::DeletePod { name } => self.delete_pod(name).boxed(),
            Job::Settle => self.lease.settle().map(|()| Input::Settled).boxed(),
        }
    }

    fn announce(&self, milestone: Milestone) {
        let live = &self.lease.live;
        match milestone {
            Milestone::Dispatched => METRICS.stage(&live.turn.plan.base, "dispatch", live.admitted.elapsed()),
            Milestone::Ended(outcome) => report_end(live, &outcome),
        }
    }
}

impl<'a> Jobs<'a> {
    pub fn new(supervisor: &'a Supervisor, tenant: &'a Arc<Tenant>, lease: &'a Lease) -> Self {
        Self { supervisor, tenant, lease, runner: Mutex::default(), order: Mutex::default() }
    }

    pub fn settings(&self) -> Settings {
        let config = &self.supervisor.config;
        Settings {
            create_task_timeout: Duration::from_secs(config.sessions.start_seconds.into()),
            time_limit: self.lease.turn().plan.time_limit() + TRANSFER_ALLOWANCE,
            broker_url: config.broker_url.clone(),
        }
    }

    async fn load(&self) -> Input {
        self.tenant.synced().await;
        Input::Loaded(self.lease.load().await)
    }
}

fn report_end(live: &LiveTurn, outcome: &Outcome) {
    let LiveTurn { turn, span, admitted, .. } = live;
    let (status, reason) = match outcome {
        Outcome::Completed => ("completed", ""),
        Outcome::Cancelled => ("cancelled", ""),
        Outcome::Incomplete(budget) => ("incomplete", budget.condition_reason()),
        Outcome::Failed(failure) => ("failed", failure.cause.condition_reason()),
    };
    tracing::info!(outcome = status, reason, "the turn ended");
    // A turn that had ended before this replica opened it was counted by an earlier owner.
    if turn.outcome.is_none() {
        METRICS.tasks.of([&turn.tenant, &turn.plan.base, status, reason]).inc();
        METRICS.stage(&turn.plan.base, "end", admitted.elapsed());
    }
    if matches!(outcome, Outcome::Failed(_)) {
        span.fail(reason);
    }
    span.set_attribute("uhp.outcome", status);
    span.end();
}
