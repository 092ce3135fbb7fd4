//! Keeps from the CLI the tool calls that it must not run.
//!
//! An answer flows through until such a call begins. The rest is held back, and replaced by an
//! ending that the CLI takes for the model's own, so that its conversation stays in order.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt};
use serde_json::Value;
use tokio::time::timeout;

use crate::link::{Budget, Outcome, Verdict};
use crate::net::sse;
use crate::provider::{self, Api, Calls, Reading, Said, Stub, ToolCall};
use crate::runner::turn::Turn;
use crate::uhp::Question;

/// How long an answer past the step budget may run on, so that the broker sees its usage.
const METERING_TIMEOUT: Duration = Duration::from_secs(2);
/// No CLI has it, or one like it, so each tells the model that the call failed.
const BLOCKED_TOOL: &str = "that_tool_is_disabled_by_policy";
const BROKEN_CALL: &str = "the_arguments_of_that_call_were_cut_off";

/// What to answer without asking the model: an approved call, or, to a parent agent that carries
/// on after its subagent's question, that question.
pub fn in_place_of_model(turn: &Turn, offered: &[String]) -> Option<Said> {
    if let Some(question) = turn.question() {
        return Some(asking(question.prompt));
    }
    let call = turn.take_approved(|call| {
        (call.namespace.is_some() || offered.contains(&call.name))
            && turn.order.prompt.policy.judge(&call.full_name()) != Verdict::Block
    })?;
    turn.take_step();
    turn.wire.replay(&call);
    Some(Said::Call(call))
}

/// Some CLIs run markup in an answer as a call. The fold shows a question that is not in the answer.
fn asking(prompt: String) -> Said {
    Said::Text(if prompt.contains('<') { "I need an answer before I can go on.".into() } else { prompt })
}

pub fn gated(
    turn: Arc<Turn>,
    api: Api,
    offered: Option<Vec<String>>,
    answer: reqwest::Response,
) -> impl Stream<Item = io::Result<Bytes>> {
    async_stream::try_stream! {
        let mut gate = Gate::new(&turn, api, sse::is_event_stream(&answer));
        gate.offered = offered;
        let mut chunks = pin!(provider::metered(api, answer));
        while let Some(chunk) = chunks.next().await {
            turn.touch();
            if chunk.is_err() && gate.is_step {
                turn.return_step();
            }
            let (bytes, reading) = chunk?;
            turn.spend_output(reading.tokens.output - gate.reading.tokens.output);
            if gate.offered.is_some() && reading.stop != gate.reading.stop {
                turn.note_stop(reading.stop.clone());
            }
            gate.reading = reading;
            let Some(passed) = gate.feed(&bytes) else {
                let _ = timeout(METERING_TIMEOUT, chunks.as_mut().count()).await;
                turn.stop(Outcome::Incomplete(Budget::MaxSteps));
                // Closing now would make the CLI ask again before the interrupt reaches it.
                turn.journal.ended().await;
                return;
            };
            if !passed.is_empty() {
                yield Bytes::from(passed);
            }
        }
        yield Bytes::from(gate.finish()?);
    }
}

/// A Chat Completions event as OpenAI would send it, if that differs.
fn in_openai_shape(event: &sse::Event) -> Option<Bytes> {
    let mut chunk = serde_json::from_slice(&event.data).ok().filter(|_| event.name.is_empty())?;
    provider::normalize_chat_chunk(&mut chunk).then(|| format!("data: {chunk}\n\n").into())
}

struct Gate<'a> {
    turn: &'a Turn,
    api: Api,
    is_streamed: bool,
    offered: Option<Vec<String>>,
    calls: Calls,
    reading: Reading,
    is_step: bool,
    parser: sse::Parser,
    /// How many calls have been passed on.
    passed_calls: usize,
    held: Option<Vec<u8>>,
    last_event: Value,
}

impl<'a> Gate<'a> {
    fn new(turn: &'a Turn, api: Api, is_streamed: bool) -> Self {
        Self {
            turn,
            api,
            is_streamed,
            offered: None,
            calls: Calls::new(api),
            reading: Reading::default(),
            is_step: false,
            parser: sse::Parser::new(provider::MAX_BODY_BYTES),
            passed_calls: 0,
            held: None,
            last_event: Value::Null,
        }
    }

    /// The bytes that may go on, or `None` if the answer is one step too many.
    fn feed(&mut self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut passed = Vec::new();
        if self.is_streamed {
            // An event that is too large has ended the answer in the meter already.
            for event in self.parser.feed(bytes).into_iter().flatten() {
                self.route(event, &mut passed)?;
            }
        } else {
            // An answer that is not streamed comes whole.
            if self.reading.calls_tool {
                self.inspect(serde_json::from_slice(bytes).ok())?;
            }
            self.held.as_mut().unwrap_or(&mut passed).extend_from_slice(bytes);
        }
        Some(passed)
    }

    /// Adds an event to `passed`, or holds it back.
    fn route(&mut self, event: sse::Event, passed: &mut Vec<u8>) -> Option<()> {
        if self.reading.calls_tool {
            self.inspect(event.json())?;
        }
        let reshaped = if self.api == Api::OpenaiChat { in_openai_shape(&event) } else { None };
        self.held.as_mut().unwrap_or(passed).extend_from_slice(&reshaped.unwrap_or(event.raw));
        Some(())
    }

    /// Notes the calls in one event's JSON, and begins to hold back at one that must not run.
    fn inspect(&mut self, documents: impl IntoIterator<Item = Value>) -> Option<()> {
        for json in documents {
            for event in json.as_array().map_or(std::slice::from_ref(&json), Vec::as_slice) {
                self.calls.read(event);
            }
            self.last_event = json;
        }
        if self.held.is_some() || self.calls.seen.is_empty() {
            return Some(());
        }
        let stopped = self.first_stopped();
        if !self.is_step && !matches!(stopped, Some((0, Verdict::Ask | Verdict::Return))) {
            self.is_step = self.turn.take_step().then_some(true)?;
        }
        if stopped.is_some() {
            self.held = Some(Vec::new());
        } else {
            self.turn.wire.update(&self.calls.seen, self.passed_calls);
            self.passed_calls = self.calls.seen.len();
        }
        Some(())
    }

    fn first_stopped(&self) -> Option<(usize, Verdict)> {
        let verdicts = self
            .calls
            .seen
            .iter()
            .map(|seen| self.turn.order.prompt.policy.judge_call(&seen.call, self.offered.as_deref()));
        verdicts.enumerate().find(|(_, verdict)| *verdict != Verdict::Run)
    }

    fn finish(mut self) -> io::Result<Vec<u8>> {
        let mut passed = Vec::new();
        if let Some(mut last) = self.parser.finish() {
            last.raw = [&last.raw[..], b"\n\n"].concat().into();
            self.route(last, &mut passed).ok_or_else(|| io::Error::other("the step budget is spent"))?;
        }
        let Some((index, verdict)) = self.first_stopped() else {
            return Ok([passed, self.held.unwrap_or_default()].concat());
        };
        if !self.reading.finished || self.reading.error.is_some() {
            return Err(io::Error::other("the answer broke off"));
        }
        let stopped = &self.calls.seen[index];
        let said = match verdict {
            // The model sees the results of the calls before it, and makes this one again.
            _ if self.passed_calls > 0 => Said::NoMore,
            Verdict::Ask | Verdict::Review | Verdict::Return if !stopped.call.is_whole() => {
                Said::Call(ToolCall { name: BROKEN_CALL.into(), ..ToolCall::default() })
            }
            Verdict::Ask => asking(self.turn.ask(Question::asked(&stopped.call.arguments))),
            Verdict::Review => asking(self.turn.ask(Question::review(stopped.call.clone()))),
            Verdict::Return => asking(self.turn.ask(Question::function_call(stopped.call.clone()))),
            Verdict::Block | Verdict::Run => Said::Call(ToolCall { name: BLOCKED_TOOL.into(), ..ToolCall::default() }),
        };
        if let Said::Call(call) = &said {
            self.turn.wire.replay(call);
        }
        let position = self.calls.seen.get(self.passed_calls).unwrap_or(stopped).position;
        let stub = Stub {
            api: self.api,
            model: &self.turn.order.options.model,
            said,
            tokens: self.reading.tokens,
            position,
            original: self.last_event,
        };
        passed.extend(if self.is_streamed { stub.tail() } else { stub.whole().to_string() }.into_bytes());
        Ok(passed)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::link::{FrameKey, Policy, Prompt, TurnOptions, TurnRequest};
    use crate::provider::Tokens;

    fn call(name: &str) -> ToolCall {
        ToolCall { name: name.into(), arguments: r#"{"command":"ls"}"#.into(), ..ToolCall::default() }
    }

    /// The names of the calls that reach the CLI, and the question that is left.
    fn outcome(api: Api, name: &str, chunk: usize) -> (Vec<String>, Option<Question>) {
        let policy = Policy { disabled: vec!["write".into()], ungated: Some(vec!["read".into()]), ..Policy::default() };
        let order = TurnRequest { options: TurnOptions::for_tests(), prompt: Prompt { policy, ..Prompt::default() } };
        let turn = Turn::new("t".into(), order, FrameKey::new("k"));
        let stub = Stub {
            api,
            model: "m",
            said: Said::Call(call(name)),
            tokens: Tokens::default(),
            position: 0,
            original: Value::Null,
        };
        let mut gate = Gate::new(&turn, api, true);
        gate.reading = Reading { calls_tool: true, finished: true, ..Reading::default() };
        let answer = (stub.head() + &stub.tail()).replace('\n', ["\n", "\r\n", "\r"][chunk % 3]);
        let mut passed: Vec<u8> = answer.as_bytes().chunks(chunk).flat_map(|bytes| gate.feed(bytes).unwrap()).collect();
        passed.extend(gate.finish().unwrap());

        let mut calls = Calls::new(api);
        let passed = String::from_utf8(passed).unwrap();
        passed
            .split(['\r', '\n'])
            .filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok())
            .for_each(|event| calls.read(&event));
        (calls.seen.into_iter().map(|seen| seen.call.name).collect(), turn.question())
    }

    #[test]
    fn a_last_event_without_its_blank_line_is_passed_on() {
        let turn = Turn::new(
            "t".into(),
            TurnRequest { options: TurnOptions::for_tests(), prompt: Prompt::default() },
            FrameKey::new("k"),
        );
        let mut gate = Gate::new(&turn, Api::OpenaiChat, true);
        assert_eq!(gate.feed(b"data: [DONE]").unwrap(), b"");
        assert_eq!(gate.finish().unwrap(), b"data: [DONE]\n\n");
    }

    #[tokio::test]
    async fn an_answer_that_was_cut_short_is_no_finished_one() {
        let order = TurnRequest { options: TurnOptions::for_tests(), prompt: Prompt::default() };
        let turn = Arc::new(Turn::new("t".into(), order, FrameKey::new("k")));
        let answer = axum::http::Response::new(r#"{"stop_reason": "pause_turn"}"#).into();
        gated(turn.clone(), Api::AnthropicMessages, Some(Vec::new()), answer).count().await;
        assert_eq!(turn.unfinished_answer(), Some(Outcome::Incomplete(Budget::MaxOutputTokens)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 30, ..crate::testing::seeded() })]

        #[test]
        fn only_a_free_call_gets_through_however_the_answer_is_cut(chunk in 1usize..300) {
            for api in [Api::AnthropicMessages, Api::OpenaiResponses, Api::OpenaiChat, Api::Gemini] {
                prop_assert_eq!(outcome(api, "read", chunk), (vec!["read".to_owned()], None));
                prop_assert_eq!(outcome(api, "write", chunk), (vec![BLOCKED_TOOL.to_owned()], None));
                prop_assert_eq!(outcome(api, "bash", chunk), (Vec::new(), Some(Question::review(call("bash")))));
            }
        }
    }
}
