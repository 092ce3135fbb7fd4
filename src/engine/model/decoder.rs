//! Turns an event stream, cut anywhere, into a reply.

use serde_json::{Value, json};

use super::{Delta, anthropic, chat, gemini, responses};
use crate::engine::{Api, Call, Native, Reply};
use crate::net::sse;
use crate::provider::{Calls, MAX_BODY_BYTES, normalize_chat_chunk};

pub struct Decoder {
    api: Api,
    parser: sse::Parser,
    calls: Calls,
    reply: Reply,
    parts: Vec<Value>,
}

impl Decoder {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            parser: sse::Parser::new(MAX_BODY_BYTES),
            calls: Calls::new(api),
            reply: Reply::default(),
            parts: Vec::new(),
        }
    }

    /// The deltas that `bytes` complete. An event that is too large has failed the call in the meter already.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Delta> {
        let events = self.parser.feed(bytes);
        events.iter().flatten().flat_map(sse::Event::json).flat_map(|event| self.read(event)).collect()
    }

    /// The deltas of a last event that lacks its blank line.
    pub fn flush(&mut self) -> Vec<Delta> {
        let last = self.parser.finish();
        last.iter().flat_map(sse::Event::json).flat_map(|event| self.read(event)).collect()
    }

    fn read(&mut self, mut event: Value) -> Vec<Delta> {
        if self.api == Api::OpenaiChat {
            normalize_chat_chunk(&mut event);
        }
        let event = &event;
        self.calls.read(event);
        let mut deltas = match self.api {
            Api::AnthropicMessages => anthropic::decode(event, &mut self.parts),
            Api::OpenaiResponses => responses::decode(event, &mut self.parts),
            Api::OpenaiChat => chat::decode(event, &mut self.parts),
            Api::Gemini => gemini::decode(event, &mut self.parts),
        };
        deltas.retain(|(Delta::Text(piece) | Delta::Reasoning(piece))| !piece.is_empty());
        for delta in &deltas {
            match delta {
                Delta::Text(piece) => self.reply.text += piece,
                Delta::Reasoning(piece) => self.reply.reasoning += piece,
            }
        }
        deltas
    }

    pub fn finish(self, model: &str, is_truncated: bool) -> Reply {
        let call = |seen: crate::provider::Seen| Call {
            id: if seen.id.is_empty() {
                format!("{}{}", gemini::MADE_UP_ID, uuid::Uuid::new_v4().simple())
            } else {
                seen.id
            },
            name: seen.call.name,
            arguments: match seen.call.arguments.trim() {
                // A call that was cut off before its arguments must not run without them.
                "" if !is_truncated => json!({}),
                text => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
            },
        };
        let calls = self.calls.seen.into_iter().map(call).collect();
        let native = (!self.parts.is_empty()).then(|| Native { api: self.api, model: model.into(), parts: self.parts });
        Reply { calls, native, is_truncated, ..self.reply }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::provider::{Said, Stub, Tokens, ToolCall};

    fn decoded(api: Api, said: Said, chunk: usize) -> Reply {
        let stub = Stub { api, model: "m", said, tokens: Tokens::default(), position: 0, original: Value::Null };
        let stream = (stub.head() + &stub.tail()).replace('\n', if chunk.is_multiple_of(2) { "\r\n" } else { "\n" });
        let mut decoder = Decoder::new(api);
        stream.as_bytes().chunks(chunk).for_each(|bytes| drop(decoder.feed(bytes)));
        decoder.finish("m", false)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, ..crate::testing::seeded() })]

        #[test]
        fn a_reply_is_the_same_wherever_the_stream_is_cut(text in "[a é😀\n\"]{1,20}", chunk in 1usize..200) {
            for api in [Api::AnthropicMessages, Api::OpenaiResponses, Api::OpenaiChat, Api::Gemini] {
                prop_assert_eq!(&decoded(api, Said::Text(text.clone()), chunk).text, &text);
                let arguments = json!({"command": text});
                let call = ToolCall { name: "bash".into(), arguments: arguments.to_string(), ..ToolCall::default() };
                let calls = decoded(api, Said::Call(call), chunk).calls;
                prop_assert_eq!(calls.iter().map(|call| (&*call.name, &call.arguments)).collect::<Vec<_>>(), [("bash", &arguments)]);
            }
        }
    }
}
