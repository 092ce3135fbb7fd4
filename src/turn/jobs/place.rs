//! The job that gets a turn its Pod. Any replica can keep the one that a session has, and the leader does the rest.

use std::time::Duration;

use tokio::time::timeout;

use super::{Jobs, Leadership};
use crate::link::{Binding, Failure};
use crate::net::retry;
use crate::pod::{self, Runner, Sighting};
use crate::telemetry::METRICS;
use crate::telemetry::trace::{self, OpenTelemetrySpanExt, SpanExt};
use crate::turn::state::{Input, Placement};

/// The leader decides what becomes of a Pod that takes longer to answer.
const IDLE_POD_TIMEOUT: Duration = Duration::from_secs(2);

/// A Pod that is ready, or `None` if only the leader can say.
type Found = Result<Option<(Binding, Runner)>, Failure>;

impl Jobs<'_> {
    pub(super) async fn place(&self) -> Input {
        let span = tracing::info_span!(target: trace::TARGET, parent: &self.lease.live.span, "find pod");
        let ledger = self.lease.stored.ledger();
        let read_checkpoint = || retry("read a checkpoint", || ledger.latest_checkpoint(&self.lease.turn().session_id));
        let (found, mut checkpoint) = tokio::join!(self.find_pod(), read_checkpoint());
        let (binding, runner) = match found {
            Ok(Some(found)) => found,
            Ok(None) => return Input::LeaderNeeded,
            Err(failure) => return Input::Failed(failure),
        };
        span.set_attribute("k8s.pod.name", binding.pod_name.clone());
        span.end();
        *self.runner.lock() = Some(runner);
        // The session's previous Pod may have saved its first checkpoint meanwhile.
        if matches!(checkpoint, Ok(None)) && self.lease.turn().number > 1 {
            checkpoint = read_checkpoint().await;
        }
        match checkpoint {
            Ok(checkpoint) => Input::Placed(Placement { binding, restorable: checkpoint.is_some() }),
            Err(error) => Input::Failed(error.into()),
        }
    }

    async fn find_pod(&self) -> Found {
        let mut changes = self.supervisor.leadership.clone();
        let Some(leadership) = changes.borrow_and_update().clone() else { return self.keep_pod().await };
        tokio::select! {
            biased;
            _ = changes.changed() => Ok(None),
            found = self.ask_scheduler(&leadership) => found,
        }
    }

    async fn ask_scheduler(&self, Leadership { term, placer }: &Leadership) -> Found {
        let failure = match placer.place(self.tenant, &self.lease.live).await {
            Ok(found) => return Ok(Some(found)),
            Err(failure) => failure,
        };
        // A leader that has been replaced fails for that alone, which says nothing about the turn.
        if retry("read the term", || term.is_superseded()).await? { Ok(None) } else { Err(failure) }
    }

    async fn keep_pod(&self) -> Found {
        let turn = self.lease.turn();
        let bound =
            retry("read a session's Pod", || self.lease.stored.ledger().pod_of_session(&turn.session_id)).await?;
        let is_limited = self.tenant.concurrency_limit(&turn.plan.harness).is_some();
        let Some(binding) = bound.and_then(|pod| pod.binding()).filter(|_| !is_limited) else { return Ok(None) };
        let Sighting::Present(presence) = pod::locate(self.tenant, &binding) else { return Ok(None) };
        if presence.leaving_in.is_some() || !pod::fits(self.tenant, &binding, &turn.plan) {
            return Ok(None);
        }
        let Ok(runner) = presence.runner(&self.supervisor.keyring, &binding) else { return Ok(None) };
        if !matches!(timeout(IDLE_POD_TIMEOUT, runner.is_ready()).await, Ok(Ok(true))) {
            return Ok(None);
        }
        METRICS.pod_sources.of([&turn.tenant, "kept"]).inc();
        Ok(Some((binding, runner)))
    }
}
