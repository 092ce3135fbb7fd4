//! One turn, as the control server, the relay and the supervisor see it.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::journal::Journal;
use super::strays::ProcessSnapshot;
use super::wire::Wire;
use crate::link::{ActivityKind, Budget, Cause, Frame, FrameKey, Outcome, Reply, TurnRequest};
use crate::provider::{Change, Stop, ToolCall};
use crate::uhp::Question;

pub struct Turn {
    pub id: String,
    pub order: TurnRequest,
    pub journal: Journal,
    /// The first request to end the turn early.
    stop: watch::Sender<Option<Outcome>>,
    released: watch::Sender<bool>,
    steps: AtomicU32,
    heard: AtomicBool,
    has_failed_call: AtomicBool,
    /// Why the model's latest answer stopped.
    last_stop: Mutex<Option<Stop>>,
    reported_changes: Mutex<BTreeSet<Change>>,
    output_tokens: AtomicU64,
    question: OnceLock<Question>,
    approved: Mutex<Option<ToolCall>>,
    instructions: Mutex<Vec<String>>,
    /// The processes from before the model's first word, which include all that the CLI needs.
    pub processes: OnceLock<ProcessSnapshot>,
    pub wire: Wire,
    last_activity: Mutex<Instant>,
}

impl Turn {
    pub fn new(id: String, order: TurnRequest, key: FrameKey) -> Self {
        Self {
            journal: Journal::new(key, &id, order.options.max_output_bytes),
            has_failed_call: AtomicBool::new(false),
            last_stop: Mutex::default(),
            reported_changes: Mutex::default(),
            output_tokens: AtomicU64::new(0),
            question: OnceLock::new(),
            approved: Mutex::new(match &order.prompt.reply {
                Some(Reply::Approved(call)) => Some(call.clone()),
                _ => None,
            }),
            instructions: Mutex::new([&order.prompt.standing[..], &order.prompt.instructions].concat()),
            processes: OnceLock::new(),
            wire: Wire::default(),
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

    /// Resolves when the turn is asked to end early.
    pub async fn stopped(&self) {
        let _ = self.stop.subscribe().wait_for(Option::is_some).await;
    }

    /// Resolves when the turn must end early: on request, out of time, or stalled.
    pub async fn cut_short(&self) -> Outcome {
        let options = &self.order.options;
        let mut stop = self.stop.subscribe();
        let outcome = tokio::select! {
            Some(outcome) = async { stop.wait_for(Option::is_some).await.ok()?.clone() } => outcome,
            () = sleep(Duration::from_secs(options.timeout_seconds.into())) => Outcome::Incomplete(Budget::Timeout),
            () = self.silent_for(Duration::from_secs(options.stall_seconds.into())) => Outcome::failed(
                Cause::Stalled,
                format!("Neither the harness nor the model did anything for {} seconds.", options.stall_seconds),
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

    pub fn begin_work(&self) {
        self.processes.get_or_init(ProcessSnapshot::take);
    }

    /// Tells the turn's timeline what the runner turns to. A journal that is full fails the turn at its next output.
    pub fn enter_stage(&self, kind: ActivityKind) {
        let _ = self.journal.append(&Frame::Stage { kind });
    }

    pub fn instruct(&self, text: String) {
        self.instructions.lock().push(text);
    }

    pub fn instructions(&self) -> String {
        self.instructions.lock().join("\n\n")
    }

    /// The turn ends on its first question, whose prompt this returns.
    pub fn ask(&self, question: Question) -> String {
        self.question.get_or_init(|| question).prompt.clone()
    }

    pub fn question(&self) -> Option<Question> {
        self.question.get().cloned()
    }

    pub fn take_approved(&self, is_possible: impl Fn(&ToolCall) -> bool) -> Option<ToolCall> {
        self.approved.lock().take_if(|call| is_possible(call))
    }

    /// `None` if the turn was given no approval.
    pub fn has_made_approved_call(&self) -> Option<bool> {
        matches!(self.order.prompt.reply, Some(Reply::Approved(_))).then(|| self.approved.lock().is_none())
    }

    pub fn spend_output(&self, tokens: u64) {
        self.output_tokens.fetch_add(tokens, Ordering::Relaxed);
    }

    pub fn output_tokens_left(&self) -> Option<u64> {
        Some(
            u64::from(self.order.options.max_output_tokens?).saturating_sub(self.output_tokens.load(Ordering::Relaxed)),
        )
    }

    pub fn note_answer(&self, is_success: bool) {
        self.heard.fetch_or(is_success, Ordering::Relaxed);
        self.has_failed_call.store(!is_success, Ordering::Relaxed);
        self.note_stop(None);
    }

    pub fn note_stop(&self, stop: Option<Stop>) {
        *self.last_stop.lock() = stop;
    }

    /// How the turn ends if the model's latest answer was cut short. Many CLIs take such an answer for a whole one.
    pub fn unfinished_answer(&self) -> Option<Outcome> {
        match self.last_stop.lock().as_ref()? {
            Stop::Complete => None,
            Stop::Truncated => Some(Outcome::Incomplete(Budget::MaxOutputTokens)),
            Stop::Refused(reason) | Stop::Failed(reason) => {
                Some(Outcome::failed(Cause::ProviderError, format!("The provider stopped the answer: {reason}")))
            }
        }
    }

    /// Tells the response, once, of a change that was made to a request.
    pub fn report(&self, change: Change) {
        let frame = match &change {
            Change::IgnoredEffort => Frame::Ignored { field: "reasoning.effort".into() },
            change => Frame::Repaired { what: change.to_string() },
        };
        if self.reported_changes.lock().insert(change) {
            let _ = self.journal.append(&frame);
        }
    }

    /// Whether the provider refused the latest call.
    pub fn has_failed_call(&self) -> bool {
        self.has_failed_call.load(Ordering::Relaxed)
    }

    /// Whether the model has got the prompt, which shows that the harness has taken it in.
    pub fn was_heard(&self) -> bool {
        self.heard.load(Ordering::Relaxed)
    }

    /// Claims one round of tool calls, unless `max_step` of them are spent.
    pub fn take_step(&self) -> bool {
        let max = self.order.options.max_step.unwrap_or(u32::MAX);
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
