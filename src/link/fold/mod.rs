//! The one pure function from a turn's log to its UHP events and its response.
//!
//! Frames come from an untrusted Pod, so any sequence of facts must give a well-formed stream.

mod items;
#[cfg(test)]
mod tests;
mod timeline;

pub use timeline::{Activity, ActivityKind, Progress, Span, Timeline, Total};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use self::items::OpenItems;
use self::timeline::Tracker;
use super::{Budget, Cause, Dispatch, EnvironmentReport, Fact, Findings, Frame, Outcome};
use crate::provider::{Cost, Spend, Tokens};
use crate::text::clip;
use crate::uhp::{Citation, Event, EventBody, IncompleteDetails, Piece, Question, Response, Status, Text, Usage};

/// Each is a fact, and costs a Pod nothing, so they need a bound of their own.
const MAX_FAILED_CALLS: u32 = 1000;
const MAX_GIT_NOTE_BYTES: usize = 2048;
const SERVERS_DOWN: &str = "uhpop_mcp_unavailable";
pub const SETUP_KEY: &str = "uhpop_setup";
pub const CHECK_KEY: &str = "uhpop_check";
pub const STDERR_KEY: &str = "uhpop_stderr";
const MAX_NOT_ENFORCED_BYTES: usize = 1024;
const MAX_REPAIRS_BYTES: usize = 2048;
pub const MAX_STDERR_BYTES: usize = 4096;
const SHORT_OUTPUT_BYTES: usize = 64 * 1024;

/// The parts of a response that are fixed when its task is accepted.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Head {
    pub id: String,
    /// Unix seconds.
    pub created_at: i64,
    pub model: String,
    pub previous_response_id: Option<String>,
    pub store: bool,
    pub background: bool,
    pub metadata: Map<String, Value>,
    /// Whether its long texts go into pieces, and its old events and facts into blocks.
    #[serde(default)]
    pub may_compact: bool,
}

pub struct Fold {
    response: Response,
    stream: Stream,
    open: OpenItems,
    dispatch: Option<Dispatch>,
    cursor: u64,
    tracker: Tracker,
    failed_calls: u32,
    tokens: Option<Tokens>,
    estimated: Spend,
    findings: Findings,
    /// Why the latest model call failed, if it did.
    provider_failure: Option<String>,
    /// The artifacts of the turn's checkpoint, once it has one.
    saved: Option<Vec<Citation>>,
    question: Option<Question>,
    outcome: Option<Outcome>,
    lost_pod: bool,
}

/// Numbers events and pieces, and holds them until they are taken.
#[derive(Default)]
struct Stream {
    count: u64,
    fresh: Vec<Event>,
    may_spill: bool,
    /// Of all texts so far.
    text_bytes: usize,
    piece_count: u32,
    fresh_pieces: Vec<Piece>,
}

impl Stream {
    fn emit(&mut self, kind: &str, body: EventBody<'_>) {
        self.fresh.push(Event::new(self.count, kind, body));
        self.count += 1;
    }

    /// Moves a text's tail into pieces if it has at least this many bytes. A short output never has any.
    fn spill(&mut self, text: &mut Text, min_bytes: usize) {
        if self.may_spill && self.text_bytes > SHORT_OUTPUT_BYTES && text.tail().0.len() >= min_bytes {
            text.spill(|json| {
                self.piece_count += 1;
                self.fresh_pieces.push(Piece { number: self.piece_count, json });
                self.piece_count
            });
        }
    }
}

impl Fold {
    pub fn new(head: Head) -> Self {
        let response = Response {
            id: head.id,
            created_at: head.created_at,
            status: Status::InProgress,
            error: None,
            incomplete_details: None,
            previous_response_id: head.previous_response_id,
            model: head.model,
            output: Vec::new(),
            store: head.store,
            background: head.background,
            usage: None,
            metadata: head.metadata,
            uhpop_duration_ms: None,
        };
        let mut stream = Stream { may_spill: head.may_compact, ..Stream::default() };
        stream.emit("response.created", EventBody::Response { response: &response });
        Self {
            response,
            stream,
            open: OpenItems::default(),
            dispatch: None,
            cursor: 0,
            tracker: Tracker::new(),
            failed_calls: 0,
            tokens: None,
            estimated: Spend::default(),
            findings: Findings::default(),
            provider_failure: None,
            saved: None,
            question: None,
            outcome: None,
            lost_pod: false,
        }
    }

    /// The state after `facts`, whose events and pieces were stored along with them.
    pub fn replay(head: Head, facts: &[Fact]) -> Self {
        let mut fold = Self::new(head);
        fold.replay_more(facts);
        fold
    }

    /// Carries a replay on.
    pub fn replay_more(&mut self, facts: &[Fact]) {
        self.take_events();
        for fact in facts {
            self.apply(fact);
            self.take_events();
            self.take_pieces();
        }
    }

    /// The first terminal fact wins: nothing after it has an effect.
    pub fn apply(&mut self, fact: &Fact) {
        if self.outcome.is_some() {
            return;
        }
        self.tracker.apply(fact);
        match fact {
            Fact::Dispatched(dispatch) if self.dispatch.is_none() => {
                self.dispatch = Some(dispatch.clone());
                self.stream.emit("response.in_progress", EventBody::Response { response: &self.response });
            }
            Fact::Dispatched(_) | Fact::Clock(_) | Fact::Unknown => {}
            Fact::Frame { frame, cursor } => {
                self.cursor = *cursor;
                match frame {
                    Frame::End { outcome } => self.end(self.attribute(outcome)),
                    Frame::Ask { question } => self.question = Some(question.clone()),
                    Frame::ServerDown { name, why } => self.list(SERVERS_DOWN, json!({"name": name, "reason": why})),
                    Frame::Ignored { field } => self.list("ignored_fields", json!(field)),
                    Frame::Repaired { what } => self.note_repair(what),
                    Frame::NotEnforced { what } => {
                        let what = self.findings.not_enforced.insert(clip(what, MAX_NOT_ENFORCED_BYTES));
                        self.response.metadata.insert("uhpop_not_enforced".into(), json!(what));
                    }
                    Frame::Stderr { tail } => {
                        self.response.metadata.insert(STDERR_KEY.into(), json!(clip(tail, MAX_STDERR_BYTES)));
                    }
                    Frame::SetUp { result } => {
                        self.response.metadata.insert(SETUP_KEY.into(), result.to_metadata());
                    }
                    Frame::Checked { check } => {
                        self.response.metadata.insert(CHECK_KEY.into(), check.to_metadata());
                    }
                    Frame::Environment { report } => {
                        self.response.metadata.insert(EnvironmentReport::KEY.into(), json!(report.bounded()));
                    }
                    Frame::GitNote { text } => {
                        let note = format!("{} {text}", self.findings.git_note.as_deref().unwrap_or_default());
                        let note = self.findings.git_note.insert(clip(note.trim(), MAX_GIT_NOTE_BYTES));
                        self.response.metadata.insert("uhpop_git_note".into(), json!(note));
                    }
                    frame => self.open.apply(frame, &mut self.response, &mut self.stream),
                }
            }
            Fact::Usage(more) => {
                let tokens = self.tokens.unwrap_or_default().plus(*more);
                self.tokens = Some(tokens);
                self.response.usage = Some(usage(tokens, self.findings.cost));
            }
            Fact::Cost(more) => {
                self.findings.cost = Some(self.findings.cost.unwrap_or_default().plus(*more));
                self.response.usage = self.tokens.map(|tokens| usage(tokens, self.findings.cost));
            }
            Fact::Estimate(more) => self.estimated = self.estimated.plus(*more),
            Fact::Refused(refusal) if self.findings.would_note(refusal) => {
                self.findings.refusals.push(refusal.clone());
                self.list("uhpop_refusals", json!(refusal));
            }
            Fact::Refused(_) => {}
            Fact::Published(publication) => {
                self.findings.git = Some(publication.clone());
                self.response.metadata.insert("uhpop_git".into(), json!(publication));
            }
            Fact::OverBudget(which) => {
                self.findings.spent_budget = Some(which.clone());
                self.response.metadata.insert("uhpop_budget".into(), json!(which));
                self.end(Outcome::Incomplete(Budget::BudgetExhausted));
            }
            Fact::ModelAnswered { called_tool } => {
                self.findings.steps += u32::from(*called_tool);
                self.provider_failure = None;
            }
            Fact::ModelFailed { message } => {
                self.provider_failure = Some(message.clone());
                self.failed_calls += 1;
                if self.failed_calls == MAX_FAILED_CALLS {
                    self.end(Outcome::failed(Cause::ProviderError, message));
                }
            }
            Fact::Saved(citations) => self.saved = Some(citations.clone()),
            Fact::Elapsed(milliseconds) => self.response.uhpop_duration_ms = Some(*milliseconds),
            Fact::End(outcome) => self.end(outcome.clone()),
            Fact::PodLost(failure) => {
                self.lost_pod = true;
                self.end(Outcome::Failed(failure.clone()));
            }
        }
    }

    fn list(&mut self, key: &str, entry: serde_json::Value) {
        let list = self.response.metadata.entry(key).or_insert(json!([]));
        if let Some(list) = list.as_array_mut() {
            list.push(entry);
        }
    }

    fn note_repair(&mut self, what: &str) {
        let all = self.findings.repairs.take().map_or_else(|| what.to_owned(), |earlier| format!("{earlier} {what}"));
        let all = self.findings.repairs.insert(clip(&all, MAX_REPAIRS_BYTES));
        self.response.metadata.insert("uhpop_repairs".into(), json!(all));
    }

    /// A harness that gives up after a failed model call has failed because of the provider,
    /// whatever it says itself. And a turn is complete only if the broker has its checkpoint.
    fn attribute(&self, reported: &Outcome) -> Outcome {
        match (reported, &self.provider_failure) {
            (Outcome::Failed(failure), Some(message)) if failure.cause == Cause::HarnessError => {
                Outcome::failed(Cause::ProviderError, message)
            }
            (Outcome::Failed(failure), _) => Outcome::failed(failure.cause, &failure.message),
            (Outcome::Incomplete(Budget::InputRequired), _) if self.question.is_none() => {
                Outcome::failed(Cause::HarnessError, "The runner sent no question.")
            }
            (Outcome::Completed, _) if self.saved.is_none() => {
                Outcome::failed(Cause::CheckpointFailed, "The runner sent no checkpoint.")
            }
            (outcome, _) => outcome.clone(),
        }
    }

    fn end(&mut self, outcome: Outcome) {
        let question = self.question.take().filter(|_| outcome == Outcome::Incomplete(Budget::InputRequired));
        self.open.finish(self.saved.as_deref().unwrap_or_default(), question, &mut self.response, &mut self.stream);
        self.response.status = outcome.status();
        let kind = match &outcome {
            Outcome::Completed => "response.completed",
            Outcome::Incomplete(budget) => {
                self.response.incomplete_details = Some(IncompleteDetails { reason: budget.reason() });
                "response.incomplete"
            }
            Outcome::Failed(failure) => {
                self.response.error = Some(failure.to_error(match (&self.saved, &self.dispatch) {
                    (Some(_), _) => "kept",
                    (None, Some(Dispatch { restorable: true, .. })) => "checkpoint",
                    (None, _) => "lost",
                }));
                "response.failed"
            }
            Outcome::Cancelled => "response.failed",
        };
        self.stream.emit(kind, EventBody::Response { response: &self.response });
        self.outcome = Some(outcome);
    }

    /// The events since the last call.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.stream.fresh)
    }

    /// The pieces since the last call. They must be stored with the events.
    pub fn take_pieces(&mut self) -> Vec<Piece> {
        std::mem::take(&mut self.stream.fresh_pieces)
    }

    pub fn may_compact(&self) -> bool {
        self.stream.may_spill
    }

    pub fn response(&self) -> &Response {
        &self.response
    }

    pub fn dispatch(&self) -> Option<&Dispatch> {
        self.dispatch.as_ref()
    }

    /// The first journal line that is not in the log.
    pub fn cursor(&self) -> u64 {
        self.cursor
    }

    /// How many of the model's answers called tools.
    pub fn steps(&self) -> u32 {
        self.findings.steps
    }

    pub fn progress(&self) -> Progress {
        let Findings { steps, cost, .. } = self.findings;
        Progress { activity: self.tracker.activity.clone(), steps, tokens: self.tokens, cost }
    }

    pub fn timeline(&self) -> Timeline {
        self.tracker.timeline.clone()
    }

    pub fn tokens(&self) -> Option<Tokens> {
        self.tokens
    }

    pub fn spend(&self) -> Spend {
        let tokens = self.tokens.unwrap_or_default().total();
        let cost = self.findings.cost.unwrap_or_default();
        Spend { tokens, cost }.plus(self.estimated)
    }

    pub fn findings(&self) -> &Findings {
        &self.findings
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    pub fn lost_pod(&self) -> bool {
        self.lost_pod
    }
}

fn usage(tokens: Tokens, cost: Option<Cost>) -> Usage {
    Usage {
        uhpop_cost_usd: cost.map(Cost::usd),
        input_tokens: tokens.input,
        output_tokens: tokens.output,
        total_tokens: tokens.total(),
        cache_read_tokens: tokens.cache_read,
        cache_write_tokens: tokens.cache_write,
        input_tokens_details: json!({"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write}),
        output_tokens_details: json!({"reasoning_tokens": tokens.reasoning}),
    }
}
