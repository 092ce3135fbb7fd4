//! Hands a turn to its runner and follows it to its end.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Driver;
use crate::controller::pod;
use crate::controller::start;
use crate::link::{
    Assembler, Binding, Budget, Cause, Dispatch, Fact, Failure, FrameKey, Outcome, Reply, Transport, TurnOrder,
};
use crate::net::{Backoff, insist};
use crate::pod::{Runner, TRANSFER_ALLOWANCE, follow_log};
use crate::store;
use crate::telemetry::METRICS;
use crate::telemetry::trace::SpanKind;
use crate::text::root_cause;
use crate::turn::{Ingested, ingest};

/// After a restart, time to collect a turn that ended while nobody was watching.
const CATCH_UP: Duration = Duration::from_secs(30);
/// Time for the last frames of a dying Pod to arrive.
const LAST_FRAMES: Duration = Duration::from_secs(1);
/// An idle Pod that does not answer for this long is replaced.
const WAKE_PATIENCE: Duration = Duration::from_secs(20);
/// A warm Pod that takes longer to answer is slower than a new one.
const WARM_PATIENCE: Duration = Duration::from_secs(3);
/// Keeps the work that a Pod's new label causes away from the first output.
const LABEL_DELAY: Duration = Duration::from_millis(200);
const HANDOVER_PATIENCE: Duration = Duration::from_secs(90);
/// The runner's output limit leaves room for its last frame.
const OUTPUT_SLACK_BYTES: usize = 64 * 1024;

impl Driver<'_> {
    /// Returns the fact that ends the turn, if the operator has to end it. It does not return when
    /// the runner does so.
    pub(super) async fn run(&self, has_resource: &CancellationToken) -> Fact {
        let state = self.live.recorded_state().await;
        let (dispatch, runner) = match self.dispatch(state.dispatch.clone(), has_resource).await {
            Ok(dispatched) => dispatched,
            Err(failure) => return Fact::PodLost(failure),
        };
        // The runner keeps the deadline. This one is for a runner that does not.
        let budget = self.live.turn.plan.time_limit() + TRANSFER_ALLOWANCE;
        let spent = Duration::from_millis(u64::try_from(store::now() - dispatch.at).unwrap_or(0));
        let time_left = if state.dispatch.is_some() { budget.saturating_sub(spent).max(CATCH_UP) } else { budget };
        let label = async {
            sleep(LABEL_DELAY).await;
            pod::mark(self.tenant, &dispatch.binding.pod_name, &self.live.turn.session_id, true).await;
            std::future::pending().await
        };
        tokio::select! {
            biased;
            fact = self.follow(&dispatch, &runner, state.cursor) => fact,
            never = label => never,
            failure = self.pod_lost(&dispatch) => Fact::PodLost(failure),
            () = sleep(time_left) => Fact::End(Outcome::Incomplete(Budget::Timeout)),
        }
    }

    /// Finds or starts the session's runner, and commits that the turn has begun there.
    async fn dispatch(
        &self,
        earlier: Option<Dispatch>,
        has_resource: &CancellationToken,
    ) -> Result<(Dispatch, Runner), Failure> {
        if let Some(dispatch) = earlier {
            let runner = pod::connect(&self.controller.keyring, self.tenant, &dispatch.binding)?;
            return Ok((dispatch, runner));
        }
        let (turn, span) = (&self.live.turn, self.live.span.child("find pod".into(), SpanKind::Internal));
        let (binding, runner) = self.find_runner().await?;
        span.set("k8s.pod.name", binding.pod_name.clone()).end();
        let restorable =
            insist("read a checkpoint", || self.controller.ledger.latest_checkpoint(&turn.session_id)).await.is_some();
        has_resource.cancelled().await;
        let dispatch = Dispatch { binding, restorable, at: store::now() };
        self.live.decide(Fact::Dispatched(dispatch.clone())).await;
        if self.live.state().await.outcome.is_some() {
            // A cancel came first, so the runner must not get the turn.
            std::future::pending::<()>().await;
        }
        METRICS.stage(&turn.plan.base, "dispatch", self.live.opened.elapsed());
        self.tenant.tasks.touch(&turn.task_name);
        Ok((dispatch, runner))
    }

    async fn find_runner(&self) -> Result<(Binding, Runner), Failure> {
        let (ledger, turn) = (&self.controller.ledger, &self.live.turn);
        let mut claim = insist("read a binding", || ledger.claim_of_session(&turn.session_id)).await;
        if let Some((name, binding)) = claim.as_ref().map(|claim| (claim.pod_name.clone(), claim.binding())) {
            let Some(binding) = binding else {
                return start::start(self.controller, self.tenant, self.live, &name).await;
            };
            match self.rouse(&binding).await {
                // Or sessions that never pause would keep the queue waiting for ever.
                Some(runner)
                    if self.controller.fleet(self.tenant).has_older_waiter(&turn.id) && runner.save().await.is_ok() =>
                {
                    insist("give up a Pod", || ledger.release_pod(&name)).await;
                    pod::delete(self.tenant, &name).await;
                    claim = None;
                }
                // After an edit it moves to a new Pod, unless that would lose something.
                Some(runner) if pod::fits(self.tenant, &binding, &turn.plan) || runner.save().await.is_err() => {
                    METRICS.pod_sources.of([&turn.tenant, "kept"]).inc();
                    return Ok((binding, runner));
                }
                Some(_) => {}
                // It may hold the only copy of a turn's files, and can save them only while it is bound.
                None if insist("read a session", || ledger.opening(&turn.session_id)).await.1 < turn.number - 1 => {
                    pod::delete(self.tenant, &binding.pod_name).await;
                    self.await_farewell(&binding).await;
                }
                None => {}
            }
        }
        let mut given_up = claim.map(|claim| claim.pod_name);
        loop {
            let allotted = self.controller.allot_pod(self.tenant, self.live, given_up.is_some()).await;
            // The sweep deletes the Pod that was given up, and the turn need not wait for that.
            if given_up.replace(allotted.name.clone()).is_some() {
                self.controller.sweep_wanted.notify_one();
            }
            let Some((binding, runner)) = allotted.ready else {
                return start::start(self.controller, self.tenant, self.live, &allotted.name).await;
            };
            match timeout(WARM_PATIENCE, start::bind(self.controller, &turn.session_id, &binding.pod_uid, &runner))
                .await
            {
                Ok(Ok(())) => return Ok((binding, runner)),
                failed => tracing::warn!(pod = binding.pod_name, ?failed, "a warm Pod did not take its session"),
            }
        }
    }

    /// The runner of the session's idle Pod, if it can take a turn. One that is stopping is waited
    /// out, since it may still be saving.
    async fn rouse(&self, binding: &Binding) -> Option<Runner> {
        let runner = pod::connect(&self.controller.keyring, self.tenant, binding).ok()?;
        let is_leaving = || pod::locate(self.tenant, binding).is_ok_and(|presence| presence.leaving_in.is_some());
        let asked = async {
            let mut backoff = Backoff::up_to(Duration::from_secs(1));
            loop {
                match runner.is_ready().await {
                    Ok(is_ready) => return is_ready,
                    Err(_) => backoff.pause().await,
                }
            }
        };
        let is_ready = tokio::select! {
            answer = timeout(WAKE_PATIENCE, asked) => answer.ok()?,
            _ = pod::lost(self.tenant, binding) => return None,
        };
        if is_ready && !is_leaving() {
            return Some(runner);
        }
        self.await_farewell(binding).await;
        None
    }

    async fn await_farewell(&self, binding: &Binding) {
        let grace = self.controller.config.sessions.pod.termination_grace_period_seconds;
        let _ = timeout(Duration::from_secs(grace.into()), pod::lost(self.tenant, binding)).await;
    }

    async fn follow(&self, dispatch: &Dispatch, runner: &Runner, cursor: u64) -> Fact {
        let (turn, binding) = (&self.live.turn, &dispatch.binding);
        let terms = &turn.plan.terms;
        let unreachable = |why: &str| {
            Fact::PodLost(Failure::new(
                Cause::Interrupted,
                format!("The runner in Pod '{}' stopped answering. {why}", binding.pod_name),
            ))
        };
        // Without a frame there is no telling whether the runner got the turn before a restart.
        if cursor == 0
            && let Err(why) = self.hand_over(runner).await
        {
            return unreachable(&why);
        }
        let key = FrameKey::new(&self.controller.keyring.frame_key(&binding.pod_uid));
        let assembler = Assembler::new(key, &turn.id, cursor, terms.max_output_bytes + OUTPUT_SLACK_BYTES);
        let log = (terms.transport == Transport::Log)
            .then(|| follow_log(self.tenant.pods.api.clone(), binding.pod_name.clone()));
        match ingest(self.live, assembler, log, |from| runner.journal(&turn.id, from)).await {
            Ingested::Whole => std::future::pending().await,
            Ingested::TooMuch => Fact::End(Outcome::Incomplete(Budget::OutputLimit)),
            Ingested::Unreachable => unreachable(""),
            Ingested::CutOff(why) => {
                let url = &self.controller.config.broker_url;
                let message = format!("Pod '{}' cannot reach {url}: {why}", binding.pod_name);
                Fact::End(Outcome::failed(Cause::BrokerUnreachable, message))
            }
        }
    }

    async fn hand_over(&self, runner: &Runner) -> Result<(), String> {
        let turn = &self.live.turn;
        let mut prompt = insist("read a prompt", || self.controller.ledger.prompt(&turn.id)).await;
        if let Some(Reply::Secret { value, .. }) = &mut prompt.reply {
            let sealed = insist("read an answer", || self.controller.ledger.secret(&turn.id)).await;
            *value = sealed
                .and_then(|sealed| self.controller.keyring.unseal(&turn.tenant, &turn.id, &sealed))
                .unwrap_or_default();
        }
        let order = TurnOrder { terms: turn.plan.terms.clone(), prompt };
        let mut why = String::new();
        let accepted = async {
            let mut backoff = Backoff::up_to(Duration::from_secs(2));
            while let Err(error) = runner.start(&turn.id, &order).await {
                why = root_cause(&error);
                backoff.pause().await;
            }
        };
        timeout(HANDOVER_PATIENCE, accepted).await.map_err(|_| why)
    }

    async fn pod_lost(&self, dispatch: &Dispatch) -> Failure {
        let failure = pod::lost(self.tenant, &dispatch.binding).await;
        sleep(LAST_FRAMES).await;
        failure
    }
}
