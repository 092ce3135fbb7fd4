//! Reads usage, tool calls and failures out of a model's answer as it passes through.

use std::io;

use bytes::Bytes;
use futures::Stream;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Api, MAX_BODY_BYTES, Stop};
use crate::net::sse;

/// Token counts. `input` includes both cache figures, and `output` includes `reasoning`.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub reasoning: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    pub fn minus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_sub)
    }

    fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            input: operation(self.input, other.input),
            output: operation(self.output, other.output),
            cache_read: operation(self.cache_read, other.cache_read),
            cache_write: operation(self.cache_write, other.cache_write),
            reasoning: operation(self.reasoning, other.reasoning),
        }
    }
}

/// What an answer has shown so far. Its figures only grow.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    pub tokens: Tokens,
    /// The part of `tokens.cache_write` that is kept for an hour, which costs more.
    pub cache_write_1h: u64,
    pub stop: Option<Stop>,
    pub calls_tool: bool,
    pub finished: bool,
    pub error: Option<String>,
}

/// The body of a successful answer, each chunk with the reading that includes it.
/// An answer that is not an event stream comes as one chunk.
pub fn metered(api: Api, mut answer: reqwest::Response) -> impl Stream<Item = io::Result<(Bytes, Reading)>> {
    let too_large = || io::Error::other("the answer is too large");
    async_stream::try_stream! {
        let mut meter = Meter::new(api);
        if sse::is_event_stream(&answer) {
            while let Some(chunk) = answer.chunk().await.map_err(io::Error::other)? {
                meter.read_stream(&chunk).map_err(|_| too_large())?;
                yield (chunk, meter.reading.clone());
            }
            if let Some(event) = meter.parser.finish() {
                meter.read_event(&event);
                yield (Bytes::new(), meter.reading);
            }
        } else {
            let mut body = Vec::new();
            while let Some(chunk) = answer.chunk().await.map_err(io::Error::other)? {
                body.extend_from_slice(&chunk);
                if body.len() > MAX_BODY_BYTES {
                    Err(too_large())?;
                }
            }
            meter.read_whole(&body);
            yield (Bytes::from(body), meter.reading);
        }
    }
}

struct Meter {
    api: Api,
    reading: Reading,
    parser: sse::Parser,
}

impl Meter {
    fn new(api: Api) -> Self {
        Self { api, reading: Reading::default(), parser: sse::Parser::new(MAX_BODY_BYTES) }
    }

    fn read_stream(&mut self, chunk: &[u8]) -> Result<(), sse::TooLarge> {
        for event in self.parser.feed(chunk) {
            self.read_event(&event?);
        }
        Ok(())
    }

    fn read_event(&mut self, event: &sse::Event) {
        for json in event.json() {
            self.read(&json);
        }
        self.reading.finished |= event.data_lines().any(|line| line.trim_ascii() == b"[DONE]");
    }

    fn read_whole(&mut self, body: &[u8]) {
        match serde_json::from_slice(body).unwrap_or_default() {
            Value::Array(events) => events.iter().for_each(|event| self.read(event)),
            body => self.read(&body),
        }
        self.reading.finished = true;
    }

    fn read(&mut self, event: &Value) {
        let dialect = self.api.dialect();
        let seen = dialect.read_usage(event);
        let reading = &mut self.reading;
        // Providers report running totals, and leave out the figures that have not changed.
        reading.tokens = reading.tokens.combine(seen.tokens, u64::max);
        reading.cache_write_1h = reading.cache_write_1h.max(seen.cache_write_1h);
        // A refusal's text is followed by an ordinary stop.
        if !matches!(reading.stop, Some(Stop::Refused(_))) {
            reading.stop = dialect.read_stop(event).or(reading.stop.take());
        }
        reading.calls_tool |= seen.calls_tool;
        reading.finished |= seen.finished;
        if let Some(error) = seen.error.or_else(|| event["error"]["message"].as_str().map(str::to_owned)) {
            reading.error = Some(error);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    /// For each API, a stream that calls a tool and uses 100 tokens in (20 cached) and 10 out.
    fn streams() -> Vec<(Api, String)> {
        let sse = |events: &[Value]| {
            events.iter().map(|event| format!("event: x\r\ndata: {event}\r\n\r\n")).collect::<String>()
        };
        let anthropic = sse(&[
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 80, "cache_read_input_tokens": 20, "output_tokens": 1}}}),
            json!({"type": "content_block_start", "content_block": {"type": "tool_use"}}),
            json!({"type": "message_delta", "usage": {"output_tokens": 10}}),
        ]);
        let responses = sse(&[
            json!({"type": "response.output_item.added", "item": {"type": "custom_tool_call"}}),
            json!({"type": "response.completed", "response": {"error": null, "usage": {"input_tokens": 100, "output_tokens": 10, "input_tokens_details": {"cached_tokens": 20}}}}),
        ]);
        let chat = sse(&[
            json!({"choices": [{"delta": {"tool_calls": [{}]}}], "usage": null}),
            json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 20}}}),
        ]) + "data: [DONE]\n\n";
        let gemini = sse(&[
            json!({"candidates": [{"content": {"parts": [{"functionCall": {}}]}}], "usageMetadata": {"promptTokenCount": 100}}),
            json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 100, "cachedContentTokenCount": 20, "candidatesTokenCount": 10}}),
        ]);
        vec![
            (Api::AnthropicMessages, anthropic),
            (Api::OpenaiResponses, responses),
            (Api::OpenaiChat, chat),
            (Api::Gemini, gemini),
        ]
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn the_reading_does_not_depend_on_chunking(size in 1usize..400) {
            let tokens = Tokens { input: 100, output: 10, cache_read: 20, ..Tokens::default() };
            for (api, stream) in streams() {
                let mut meter = Meter::new(api);
                stream.as_bytes().chunks(size).for_each(|chunk| meter.read_stream(chunk).unwrap());
                let stop = (api == Api::Gemini).then_some(Stop::Complete);
                prop_assert_eq!(meter.reading, Reading { tokens, stop, calls_tool: true, finished: true, ..Reading::default() }, "{:?}", api);
            }
        }
    }

    #[tokio::test]
    async fn usage_counts_in_a_last_event_that_lacks_its_blank_line() {
        use futures::TryStreamExt;
        let body = "data: {\"usage\":\ndata: {\"prompt_tokens\": 7}}\n";
        let answer = axum::http::Response::builder().header("content-type", "text/event-stream").body(body).unwrap();
        let chunks: Vec<_> = metered(Api::OpenaiChat, answer.into()).try_collect().await.unwrap();
        assert_eq!(chunks.last().unwrap().1.tokens.input, 7);
        assert_eq!(chunks.into_iter().flat_map(|(bytes, _)| bytes).collect::<Vec<_>>(), body.as_bytes());
    }

    #[test]
    fn a_failure_inside_a_stream_is_seen() {
        for (api, event) in [
            (Api::AnthropicMessages, json!({"type": "error", "error": {"message": "busy"}})),
            (Api::OpenaiResponses, json!({"type": "error", "message": "busy"})),
            (Api::OpenaiResponses, json!({"type": "response.failed", "response": {"error": {"message": "busy"}}})),
            (Api::OpenaiChat, json!({"error": {"message": "busy"}})),
        ] {
            let mut meter = Meter::new(api);
            meter.read_stream(format!("data: {event}\n\n").as_bytes()).unwrap();
            assert_eq!(meter.reading.error.as_deref(), Some("busy"));
        }
    }

    #[test]
    fn cache_writes_and_reasoning_that_is_counted_apart_are_seen() {
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 150, "prompt_tokens_details": {"cache_write_tokens": 80}});
        assert_eq!(
            Api::OpenaiChat.dialect().read_usage(&json!({"usage": usage})).tokens,
            Tokens { input: 100, output: 50, cache_write: 80, ..Tokens::default() }
        );
        let usage = json!({"cache_creation_input_tokens": 9, "cache_creation": {"ephemeral_1h_input_tokens": 7}});
        assert_eq!(Api::AnthropicMessages.dialect().read_usage(&json!({"usage": usage})).cache_write_1h, 7);
    }

    #[test]
    fn a_whole_answer_without_tools_is_no_step() {
        let mut meter = Meter::new(Api::AnthropicMessages);
        let body = json!({"content": [{"type": "text", "text": "tool_use"}], "usage": {"input_tokens": 3}});
        meter.read_whole(body.to_string().as_bytes());
        assert_eq!((meter.reading.calls_tool, meter.reading.finished, meter.reading.tokens.input), (false, true, 3));
    }
}
