//! Meters one answer on its way to the Pod, for its turn's log and for the budgets.

use std::io;
use std::pin::pin;
use std::sync::Arc;

use axum::body::Bytes;
use futures::{Stream, StreamExt};
use tokio::sync::mpsc;
use tracing::Span;

use super::kept_call::KeptCall;
use super::model_call::{MAX_QUOTED_BYTES, after_turn};
use crate::link::Fact;
use crate::provider::{Cost, Price, Reading, Spend, Tokens};
use crate::redact::Redactor;
use crate::store::Ledger;
use crate::telemetry::METRICS;
use crate::telemetry::trace::{OpenTelemetrySpanExt, SpanExt};
use crate::text::{clip, root_cause};
use crate::turn::LiveTurn;

const BYTES_PER_TOKEN: usize = 4;

pub struct UsageRecorder {
    pub turn: Arc<LiveTurn>,
    pub ledger: Ledger,
    pub provider: String,
    pub label: String,
    pub model: String,
    pub price: Option<Price>,
    pub request_bytes: usize,
    pub span: Span,
    pub redactor: Redactor,
    pub tally: Tally,
    pub kept: Option<KeptCall>,
}

#[derive(Default)]
pub struct Tally {
    /// What the turn's log has been told.
    recorded: Tokens,
    recorded_cost: Cost,
    /// What the usage table has been told.
    booked: Tokens,
    booked_cost: Cost,
    cache_write_1h: u64,
    chunks: u64,
    is_closed: bool,
    is_finished: bool,
}

impl UsageRecorder {
    /// Reads on after the Pod has hung up, since most providers give the usage last.
    pub async fn carry(
        mut self,
        chunks: impl Stream<Item = io::Result<(Bytes, Reading)>>,
        pod: mpsc::Sender<io::Result<Bytes>>,
    ) {
        let turn = self.turn.clone();
        let mut cut_off = pin!(async {
            tokio::select! {
                _ = async { tokio::join!(turn.ended(), pod.closed()) } => {}
                () = after_turn(&turn) => {}
            }
        });
        let mut chunks = pin!(chunks);
        let is_whole = loop {
            let chunk = tokio::select! {
                chunk = chunks.next() => chunk,
                () = &mut cut_off => break false,
            };
            let Some(chunk) = chunk else { break true };
            let passed = self.note(chunk).await;
            tokio::select! {
                biased;
                _ = pod.send(passed) => {}
                () = &mut cut_off => break false,
            }
        };
        if is_whole {
            self.fail("the answer ended early").await;
        }
        self.close().await;
    }

    /// Books what has not been, and estimates what the provider never said.
    pub async fn close(mut self) {
        self.book(self.total()).await;
        self.span.end();
        if let Some(kept) = self.kept {
            kept.end(&self.redactor).await;
        }
    }

    async fn note(&mut self, chunk: io::Result<(Bytes, Reading)>) -> io::Result<Bytes> {
        if let Err(error) = &chunk {
            self.fail(&root_cause(error)).await;
        }
        let (bytes, reading) = chunk?;
        if let Some(kept) = &mut self.kept {
            kept.add(&bytes);
        }
        self.tally.chunks += 1;
        self.tally.cache_write_1h = reading.cache_write_1h;
        if reading.tokens != self.tally.recorded {
            let before = std::mem::replace(&mut self.tally.recorded, reading.tokens);
            self.turn.post(Fact::Usage(reading.tokens.minus(before))).await;
            if self.price.is_some() {
                let cost = self.cost(reading.tokens);
                let before = std::mem::replace(&mut self.tally.recorded_cost, cost);
                self.turn.post(Fact::Cost(cost.minus(before))).await;
            }
        }
        if let Some(error) = &reading.error {
            self.fail(error).await;
            return Ok(self.redactor.redact(&String::from_utf8_lossy(&bytes)).into());
        }
        if reading.finished && !std::mem::replace(&mut self.tally.is_closed, true) {
            self.tally.is_finished = true;
            self.span.set_attribute("gen_ai.usage.input_tokens", reading.tokens.input as i64);
            self.span.set_attribute("gen_ai.usage.output_tokens", reading.tokens.output as i64);
            self.span.end();
            // The CLI gets the end of an answer only once its usage is durable.
            let turn = self.turn.clone();
            tokio::join!(
                turn.post_and_wait(Fact::ModelAnswered { called_tool: reading.calls_tool }),
                self.book(self.total())
            );
        }
        Ok(bytes)
    }

    async fn fail(&mut self, why: &str) {
        if !std::mem::replace(&mut self.tally.is_closed, true) {
            self.span.fail("broken_off");
            let why = clip(&self.redactor.redact(why), MAX_QUOTED_BYTES);
            self.turn
                .post_and_wait(Fact::ModelFailed {
                    message: format!("Provider '{}' failed mid-answer: {why}", self.provider),
                })
                .await;
        }
    }

    /// An answer that is cut short, or has no usage, is estimated. Or it would be free.
    fn total(&self) -> Tokens {
        let Tally { recorded, chunks, is_finished, .. } = self.tally;
        if is_finished && recorded.total() > 0 {
            return recorded;
        }
        let input = if recorded.input == 0 { (self.request_bytes / BYTES_PER_TOKEN) as u64 } else { recorded.input };
        Tokens { input, output: recorded.output.max(chunks), ..recorded }
    }

    /// The price of a token depends on the size of its call, so only a call's total has a cost.
    fn cost(&self, total: Tokens) -> Cost {
        self.price.as_ref().map_or(Cost::default(), |price| price.of(total, self.tally.cache_write_1h))
    }

    async fn book(&mut self, total: Tokens) {
        let before = std::mem::replace(&mut self.tally.booked, total);
        if total == before {
            return;
        }
        let total_cost = self.cost(total);
        let cost_before = std::mem::replace(&mut self.tally.booked_cost, total_cost);
        let turn = &self.turn.turn;
        let more = total.minus(before);
        let cost = total_cost.minus(cost_before);
        let Tokens { input, output, cache_read, cache_write, .. } = more;
        for (kind, count) in
            [("input", input), ("output", output), ("cache_read", cache_read), ("cache_write", cache_write)]
        {
            METRICS.tokens.of([&turn.tenant, &self.label, kind]).inc_by(count);
        }
        METRICS.cost.of([&turn.tenant, &self.label]).inc_by(cost.usd());
        let post_estimate = async {
            let Tally { recorded, recorded_cost, .. } = self.tally;
            let unreported = total.minus(recorded).minus(before.minus(recorded));
            if unreported.total() > 0 {
                let cost = total_cost.minus(recorded_cost).minus(cost_before.minus(recorded_cost));
                self.turn.post_and_wait(Fact::Estimate(Spend { tokens: unreported.total(), cost })).await;
            }
        };
        // Side by side, since a turn that has ended may keep a post waiting until its session can be purged.
        let ((), added) = tokio::join!(post_estimate, self.ledger.add_usage(turn, &self.model, more, cost));
        if let Err(error) = added {
            tracing::error!(response = turn.id, %error, "cannot record usage");
        }
    }
}
