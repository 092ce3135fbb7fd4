//! One turn, as the control server, the relay and the supervisor see it.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::journal::Journal;
use crate::link::{Budget, Cause, Frame, FrameKey, Outcome, TurnOrder};

pub struct Turn {
    pub id: String,
    pub order: TurnOrder,
    pub journal: Journal,
    /// The first request to end the turn early.
    stop: watch::Sender<Option<Outcome>>,
    released: watch::Sender<bool>,
    steps: AtomicU32,
    heard: AtomicBool,
    last_activity: Mutex<Instant>,
}

impl Turn {
    pub fn new(id: String, order: TurnOrder, key: FrameKey) -> Self {
        Self {
            journal: Journal::new(key, &id, order.terms.max_output_bytes),
            id,
            order,
            stop: watch::Sender::default(),
            released: watch::Sender::default(),
            steps: AtomicU32::new(0),
            heard: AtomicBool::new(false),
            last_activity: Mutex::new(Instant::now()),
        }
    }

    pub fn stop(&self, outcome: Outcome) {
        self.stop.send_modify(|stop| _ = stop.get_or_insert(outcome));
    }

    pub fn stop_requested(&self) -> Option<Outcome> {
        self.stop.borrow().clone()
    }

    /// Resolves when the turn must end early: on request, out of time, or stalled.
    pub async fn cut_short(&self) -> Outcome {
        let terms = &self.order.terms;
        let mut stop = self.stop.subscribe();
        let outcome = tokio::select! {
            Some(outcome) = async { stop.wait_for(Option::is_some).await.ok()?.clone() } => outcome,
            () = sleep(Duration::from_secs(terms.timeout_seconds.into())) => Outcome::Incomplete(Budget::Timeout),
            () = self.silent_for(Duration::from_secs(terms.stall_seconds.into())) => Outcome::failed(
                Cause::Stalled,
                format!("Neither the harness nor the model did anything for {} seconds.", terms.stall_seconds),
            ),
        };
        self.stop(outcome.clone());
        outcome
    }

    async fn silent_for(&self, limit: Duration) {
        loop {
            let deadline = *self.last_activity.lock() + limit;
            if deadline <= Instant::now() {
                return;
            }
            sleep_until(deadline).await;
        }
    }

    /// Notes a sign of life, which puts off the stall deadline.
    pub fn touch(&self) {
        *self.last_activity.lock() = Instant::now();
    }

    /// Notes that the model has got the prompt, which shows that the harness has taken it in.
    pub fn note_heard(&self) {
        self.heard.store(true, Ordering::Relaxed);
    }

    pub fn was_heard(&self) -> bool {
        self.heard.load(Ordering::Relaxed)
    }

    /// Claims one round of tool calls, unless `max_step` of them are spent.
    pub fn take_step(&self) -> bool {
        let max = self.order.terms.max_step.unwrap_or(u32::MAX);
        self.steps.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |steps| (steps < max).then(|| steps + 1)).is_ok()
    }

    /// Gives back the step of an answer that broke off, since the CLI will ask again.
    pub fn return_step(&self) {
        self.steps.fetch_sub(1, Ordering::Relaxed);
    }

    pub fn finish(&self, outcome: Outcome) {
        self.journal.append(&Frame::End { outcome }).expect("there is always room for the end");
    }

    /// The operator has stored the turn's end and wants no more of it.
    pub fn release(&self) {
        self.stop(Outcome::Cancelled);
        self.released.send_replace(true);
    }

    pub fn is_released(&self) -> bool {
        *self.released.borrow()
    }

    pub async fn released(&self) {
        let _ = self.released.subscribe().wait_for(|released| *released).await;
    }
}
