//! The jobs about a turn's Pod and its runner.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::Jobs;
use crate::link::{Assembler, Binding, Cause, Dispatch, Fact, Failure, FrameKey, Reply, Transport, TurnRequest};
use crate::memory_budget::{MEMORY, Purpose};
use crate::net::{Backoff, retry};
use crate::pod::{self, Runner, TRANSFER_ALLOWANCE};
use crate::store;
use crate::text::root_cause;
use crate::turn::ingest::ingest;
use crate::turn::state::{Input, Placement};

const HANDOVER_TIMEOUT: Duration = Duration::from_secs(90);
/// A runner that cannot be told to stop for this long loses its Pod.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// The runner's output limit leaves room for its last frame.
const OUTPUT_SLACK_BYTES: usize = 64 * 1024;
/// A prompt of at most this size is read while the dispatch is being committed, without a reservation.
const READ_AHEAD_BYTES: usize = 32 * 1024;

impl Jobs<'_> {
    pub(super) async fn dispatch(&self, Placement { binding, restorable }: Placement) -> Input {
        self.lease.append(Fact::Dispatched(Dispatch { binding, restorable, at: store::now() })).await;
        let read_ahead = async {
            if self.lease.turn().input_bytes <= READ_AHEAD_BYTES {
                let order = self.read_order().await;
                *self.order.lock() = order.ok();
            }
        };
        let (begun, ()) = tokio::join!(self.lease.live.begun(), read_ahead);
        begun.outcome.map_or(Input::Dispatched, Input::Ended)
    }

    pub(super) async fn hand_over(&self, binding: Binding) -> Input {
        let runner = match self.runner(&binding).await {
            Ok(runner) => runner,
            Err(failure) => return Input::PodLost(failure),
        };
        let turn = self.lease.turn();
        let _memory = MEMORY.share(&turn.tenant, Purpose::Task).reserve(2 * turn.input_bytes).await;
        let order = match self.take_order().await {
            Ok(order) => order,
            Err(error) => return Input::Failed(error.into()),
        };
        let mut why = String::new();
        let accepted = async {
            let mut backoff = Backoff::up_to(LONGEST_PAUSE);
            while let Err(error) = runner.start(&turn.id, &order).await {
                why = root_cause(&error);
                backoff.pause().await;
            }
        };
        if timeout(HANDOVER_TIMEOUT, accepted).await.is_ok() {
            return Input::HandedOver;
        }
        let message = format!("The runner in Pod '{}' stopped answering. {why}", binding.pod_name);
        Input::Failed(Failure::new(Cause::Interrupted, message))
    }

    async fn take_order(&self) -> store::Result<TurnRequest> {
        let read_ahead = self.order.lock().take();
        match read_ahead {
            Some(order) => Ok(order),
            None => retry("read a prompt", || self.read_order()).await,
        }
    }

    async fn read_order(&self) -> store::Result<TurnRequest> {
        let turn = self.lease.turn();
        let ledger = self.lease.stored.ledger();
        let mut prompt = ledger.prompt(&turn.id).await?;
        if let Some(Reply::Secret { value, .. }) = &mut prompt.reply {
            let sealed = ledger.secret(&turn.id).await?;
            let unseal = |sealed: String| self.supervisor.keyring.unseal(&turn.tenant, &turn.id, &sealed);
            *value = sealed.and_then(unseal).unwrap_or_default();
        }
        Ok(TurnRequest { options: turn.plan.options.clone(), prompt })
    }

    pub(super) async fn ingest(&self, binding: Binding, cursor: u64) -> Input {
        let runner = match self.runner(&binding).await {
            Ok(runner) => runner,
            Err(failure) => return Input::PodLost(failure),
        };
        let turn = self.lease.turn();
        let options = &turn.plan.options;
        let key = FrameKey::new(&self.supervisor.keyring.frame_key(&binding.pod_uid));
        let assembler = Assembler::new(key, &turn.id, cursor, options.max_output_bytes + OUTPUT_SLACK_BYTES);
        let log = match options.transport {
            Transport::Log => Some(pod::follow_log(self.tenant.pods.api.clone(), binding.pod_name)),
            Transport::Direct => None,
        };
        Input::Ingested(ingest(self.lease, assembler, log, |from| runner.journal(&turn.id, from)).await)
    }

    pub(super) async fn mark_pod_busy(&self, binding: Binding) -> Input {
        pod::mark(self.tenant, &binding.pod_name, &self.lease.turn().session_id, true).await;
        Input::PodMarked
    }

    pub(super) async fn watch_pod(&self, binding: Binding, lag: Duration) -> Input {
        sleep(lag).await;
        pod::watch_for_loss(self.tenant, &binding).await.map_or(Input::PodNotCached, Input::PodLost)
    }

    pub(super) async fn look_up_pod(&self, binding: Binding) -> Input {
        pod::look_up(self.tenant, &binding).await.map_or_else(Input::PodLost, |_| Input::PodFound)
    }

    pub(super) async fn release_pod(&self) -> Input {
        let (name, binding) = match retry("read a turn's Pod", || self.read_pod()).await {
            Ok(Some(pod)) => pod,
            Ok(None) => return Input::Released,
            Err(error) => {
                tracing::warn!(%error, "cannot read a turn's Pod");
                return Input::Released;
            }
        };
        let Some(binding) = binding else { return Input::PodUnusable { name } };
        let has_stopped = tokio::select! {
            stopped = timeout(TRANSFER_ALLOWANCE, self.stop_turn(&binding)) => stopped.unwrap_or(false),
            _ = pod::lost(self.tenant, &binding) => false,
        };
        if !has_stopped {
            return Input::PodUnusable { name };
        }
        pod::mark(self.tenant, &name, &self.lease.turn().session_id, false).await;
        Input::Released
    }

    /// The name of the Pod that the turn was given, and its binding if the session still has it.
    async fn read_pod(&self) -> store::Result<Option<(String, Option<Binding>)>> {
        let ledger = self.lease.stored.ledger();
        let turn = ledger.any_turn(&self.lease.turn().id).await?;
        let Some(turn) = turn.filter(|turn| !turn.pod_name.is_empty()) else { return Ok(None) };
        let bound = ledger.pod_of_session(&turn.session_id).await?;
        let binding = bound.filter(|pod| pod.pod_name == turn.pod_name).and_then(|pod| pod.binding());
        Ok(Some((turn.pod_name, binding)))
    }

    /// Has the runner stop whatever the turn is still doing, and waits for its checkpoint. False if it falls silent.
    async fn stop_turn(&self, binding: &Binding) -> bool {
        let Ok(runner) = self.runner(binding).await else { return false };
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        let mut answered = Instant::now();
        while answered.elapsed() < RELEASE_TIMEOUT {
            match runner.release(&self.lease.turn().id).await {
                Ok(true) => return true,
                Ok(false) => answered = Instant::now(),
                Err(_) => {}
            }
            backoff.pause().await;
        }
        false
    }

    pub(super) async fn delete_pod(&self, name: String) -> Input {
        // The ledger first: a replica that has lost the lease is refused there, and must leave the Pod alone.
        match retry("unbind a Pod", || self.lease.stored.unbind_pod(&name)).await {
            Ok(()) => pod::delete(self.tenant, &name).await,
            Err(error) => tracing::warn!(pod = name, %error, "cannot unbind a Pod"),
        }
        Input::Released
    }

    async fn runner(&self, binding: &Binding) -> Result<Runner, Failure> {
        if let Some(runner) = self.runner.lock().clone() {
            return Ok(runner);
        }
        let runner = pod::connect(&self.supervisor.keyring, self.tenant, binding).await?;
        *self.runner.lock() = Some(runner.clone());
        Ok(runner)
    }
}
