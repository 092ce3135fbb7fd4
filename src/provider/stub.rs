//! A stub response: an answer, or the rest of one, that is written in the model's place.

use serde_json::{Value, json};
use uuid::Uuid;

use super::{Api, Tokens, ToolCall};

/// What a stub says.
pub enum Said {
    Text(String),
    Call(ToolCall),
    /// Nothing beyond the calls that the answer has made already.
    NoMore,
}

/// An answer that a CLI takes for the model's own.
pub struct Stub<'a> {
    pub api: Api,
    pub model: &'a str,
    pub said: Said,
    pub tokens: Tokens,
    /// The index of its block, item or call in the answer.
    pub position: u64,
    /// The provider's own last event, whose ids and earlier items are kept.
    pub original: Value,
}

impl<'a> Stub<'a> {
    /// A stub for the whole of an answer.
    pub fn new(api: Api, model: &'a str, said: Said) -> Self {
        // Chosen once, since a client may check that a stream ends under the id that it began with.
        let original = if api == Api::OpenaiResponses { json!({"id": new_id("resp")}) } else { Value::Null };
        Self { api, model, said, tokens: Tokens::default(), position: 0, original }
    }

    /// An answer that is not streamed.
    pub fn whole(&self) -> Value {
        self.api.dialect().stub_whole(self)
    }

    /// The events that open a stream.
    pub fn head(&self) -> String {
        self.api.dialect().stub_head(self)
    }

    /// The events from its position to the end of the stream.
    pub fn tail(&self) -> String {
        self.api.dialect().stub_tail(self)
    }

    pub(super) fn ends_in_calls(&self) -> bool {
        !matches!(self.said, Said::Text(_))
    }
}

/// A call's arguments for an API that has them as JSON.
pub(super) fn parsed_arguments(call: &ToolCall) -> Value {
    serde_json::from_str(&call.arguments).unwrap_or(json!({}))
}

/// A call's arguments for an API that has them as text.
pub(super) fn arguments_text(call: &ToolCall) -> &str {
    if call.arguments.is_empty() { "{}" } else { &call.arguments }
}

pub(super) fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::new_v4().simple())
}

#[cfg(test)]
mod tests {
    use super::super::Calls;
    use super::*;

    #[test]
    fn a_written_call_reads_back_the_same_in_every_api() {
        let call =
            ToolCall { name: "bash".into(), arguments: r#"{"command":"ls \"é\""}"#.into(), ..ToolCall::default() };
        for api in [Api::AnthropicMessages, Api::OpenaiResponses, Api::OpenaiChat, Api::Gemini] {
            let stub = Stub::new(api, "m", Said::Call(call.clone()));
            let stream = stub.head() + &stub.tail();
            let streamed =
                stream.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).collect();
            for events in [streamed, vec![stub.whole()]] {
                let mut calls = Calls::new(api);
                events.iter().for_each(|event| calls.read(event));
                assert_eq!(calls.seen.iter().map(|seen| &seen.call).collect::<Vec<_>>(), [&call], "{api:?}");
            }
        }
    }

    #[test]
    fn a_response_keeps_its_id_through_its_stream() {
        let stub = Stub::new(Api::OpenaiResponses, "m", Said::Text("Hello.".into()));
        let stream = stub.head() + &stub.tail();
        let events = stream.lines().filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
        let ids: Vec<_> = events.filter_map(|event| Some(event["response"]["id"].as_str()?.to_owned())).collect();
        assert_eq!(ids, [ids[0].clone(), ids[0].clone()]);
    }
}
