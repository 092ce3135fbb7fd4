//! Gets one turn its Pod: that of its session if it can, or else the next that the scheduling loop gives out.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::{Instant, timeout};

use super::{Scheduler, concurrency, start, template};
use crate::cluster::Tenant;
use crate::link::{Binding, Failure};
use crate::net::{Backoff, retry};
use crate::pod::{self, Runner, Sighting};
use crate::store;
use crate::telemetry::METRICS;
use crate::turn::{LiveTurn, Placer};

/// An idle Pod that does not answer for this long is replaced.
const IDLE_POD_TIMEOUT: Duration = Duration::from_secs(20);
/// A warm Pod that takes longer to answer is slower than a new one.
const WARM_POD_TIMEOUT: Duration = Duration::from_secs(3);

#[async_trait]
impl Placer for Scheduler {
    async fn place(&self, tenant: &Arc<Tenant>, live: &Arc<LiveTurn>) -> Result<(Binding, Runner), Failure> {
        Placing { scheduler: self, tenant, live }.run().await
    }
}

/// What becomes of the Pod that a session has from an earlier turn.
enum Verdict {
    Keep(Runner),
    /// A new Pod takes its place.
    Swap,
    /// The session has given up its place, and queues like a new one.
    Yielded,
}

struct Placing<'a> {
    scheduler: &'a Scheduler,
    tenant: &'a Arc<Tenant>,
    live: &'a Arc<LiveTurn>,
}

impl Placing<'_> {
    async fn run(&self) -> Result<(Binding, Runner), Failure> {
        concurrency::await_place(self.scheduler, self.tenant, self.live).await?;
        let ledger = self.scheduler.term.ledger();
        let Some(bound) = retry("read a session's Pod", || ledger.pod_of_session(&self.live.turn.session_id)).await?
        else {
            return self.get_new_pod(None).await;
        };
        let Some(binding) = bound.binding() else {
            // An earlier owner was starting it.
            return start::for_turn(self.scheduler, self.tenant, self.live, &bound.pod_name).await;
        };
        match self.judge(&binding).await? {
            Verdict::Keep(runner) => {
                METRICS.pod_sources.of([&self.tenant.namespace, "kept"]).inc();
                Ok((binding, runner))
            }
            Verdict::Swap => self.get_new_pod(Some(binding.pod_name)).await,
            Verdict::Yielded => self.get_new_pod(None).await,
        }
    }

    async fn judge(&self, binding: &Binding) -> store::Result<Verdict> {
        let turn = &self.live.turn;
        let term = &self.scheduler.term;
        let Some(runner) = self.probe(binding).await else {
            // It may hold the only copy of a turn's files, and can save them only while it is bound.
            let (_, last_saved) = retry("read a session", || term.ledger().opening(&turn.session_id)).await?;
            if last_saved < turn.number - 1 {
                pod::delete(self.tenant, &binding.pod_name).await;
                self.await_exit(binding).await;
            }
            return Ok(Verdict::Swap);
        };
        // Or sessions that never pause would keep the queue waiting for ever.
        let must_yield = self.scheduler.fleet(self.tenant).has_prior_waiter(turn);
        if !must_yield && pod::fits(self.tenant, binding, &turn.plan) {
            return Ok(Verdict::Keep(runner));
        }
        // It leaves its Pod only if that loses nothing.
        if runner.save().await.is_err() {
            return Ok(Verdict::Keep(runner));
        }
        if !must_yield {
            return Ok(Verdict::Swap);
        }
        retry("unbind a Pod", || term.unbind_pod(&turn.session_id, &binding.pod_name)).await?;
        pod::delete(self.tenant, &binding.pod_name).await;
        Ok(Verdict::Yielded)
    }

    /// The runner of the session's idle Pod, if it can take a turn. One that is stopping is waited out, since it
    /// may still be saving.
    async fn probe(&self, binding: &Binding) -> Option<Runner> {
        let runner = pod::connect(&self.scheduler.keyring, self.tenant, binding).await.ok()?;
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
            answer = timeout(IDLE_POD_TIMEOUT, asked) => answer.ok()?,
            _ = pod::lost(self.tenant, binding) => return None,
        };
        let is_leaving =
            matches!(pod::locate(self.tenant, binding), Sighting::Present(pod) if pod.leaving_in.is_some());
        if is_ready && !is_leaving {
            return Some(runner);
        }
        self.await_exit(binding).await;
        None
    }

    async fn await_exit(&self, binding: &Binding) {
        let grace = self.scheduler.config.sessions.pod.termination_grace_period_seconds;
        let _ = timeout(Duration::from_secs(grace.into()), pod::lost(self.tenant, binding)).await;
    }

    /// Gets the session a warm or a new Pod, in the place of the one called `replaced` if it has any.
    async fn get_new_pod(&self, mut replaced: Option<String>) -> Result<(Binding, Runner), Failure> {
        let turn = &self.live.turn;
        let fleet = self.scheduler.fleet(self.tenant);
        loop {
            let asked = Instant::now();
            let assigned = fleet.request(self.live, template::fit(self.tenant, &turn.plan), replaced.is_some()).await?;
            METRICS.stage(&turn.plan.base, "queue", asked.elapsed());
            if let Some(old_name) = replaced.replace(assigned.name.clone()) {
                pod::delete_in_background(self.tenant, old_name);
            }
            let Some((binding, runner)) = assigned.ready else {
                return start::for_turn(self.scheduler, self.tenant, self.live, &assigned.name).await;
            };
            match timeout(WARM_POD_TIMEOUT, start::bind(self.scheduler, turn, &binding.pod_uid, &runner)).await {
                Ok(Ok(())) => return Ok((binding, runner)),
                failed => tracing::warn!(pod = binding.pod_name, ?failed, "a warm Pod did not take its session"),
            }
        }
    }
}
