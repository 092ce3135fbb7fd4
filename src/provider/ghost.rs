//! Writes an answer, or the rest of one, in the model's place.

use serde_json::{Value, json};
use uuid::Uuid;

use super::calls::Form;
use super::{Api, Tokens, ToolCall, UNSIGNED};

pub enum Said {
    Text(String),
    Call(ToolCall),
    /// Nothing beyond the calls that the answer has made already.
    NoMore,
}

pub struct Ghost<'a> {
    pub api: Api,
    pub model: &'a str,
    pub said: Said,
    pub tokens: Tokens,
    /// The index of its block, item or call in the answer.
    pub position: u64,
    /// The provider's own last word, whose ids and earlier items are kept.
    pub original: Value,
}

impl Ghost<'_> {
    /// An answer that is not streamed.
    pub fn whole(&self) -> Value {
        let part: Vec<_> = self.part().into_iter().collect();
        match self.api {
            Api::AnthropicMessages => self.message(part),
            Api::OpenaiResponses => self.response(part),
            Api::OpenaiChat => self.completion("chat.completion", "message", part.into_iter().next()),
            Api::Gemini => self.candidates(part),
        }
    }

    /// The events that open a stream.
    pub fn head(&self) -> String {
        match self.api {
            Api::AnthropicMessages => {
                let mut message = self.message(Vec::new());
                message["stop_reason"] = Value::Null;
                sse([json!({"type": "message_start", "message": message})])
            }
            Api::OpenaiResponses => {
                let mut response = self.response(Vec::new());
                response["status"] = json!("in_progress");
                sse([json!({"type": "response.created", "sequence_number": 0, "response": response})])
            }
            Api::OpenaiChat | Api::Gemini => String::new(),
        }
    }

    /// The events from its position to the end of the stream.
    pub fn tail(&self) -> String {
        match (self.api, self.part()) {
            (Api::AnthropicMessages, block) => {
                let message = self.message(Vec::new());
                let delta = json!({"stop_reason": message["stop_reason"], "stop_sequence": null});
                let end = [
                    json!({"type": "message_delta", "delta": delta, "usage": message["usage"]}),
                    json!({"type": "message_stop"}),
                ];
                sse(block.into_iter().flat_map(|block| self.block_events(block)).chain(end))
            }
            (Api::OpenaiResponses, item) => {
                let mut events = item.as_ref().map(|item| self.item_events(item)).unwrap_or_default();
                events
                    .push(json!({"type": "response.completed", "response": self.response(item.into_iter().collect())}));
                let first = self.original["sequence_number"].as_u64().unwrap_or(0) + 1;
                (first..).zip(&mut events).for_each(|(number, event)| event["sequence_number"] = json!(number));
                sse(events)
            }
            (Api::OpenaiChat, delta) => {
                let mut said = self.completion("chat.completion.chunk", "delta", delta);
                (said["choices"][0]["finish_reason"], said["usage"]) = (Value::Null, Value::Null);
                sse([said, self.completion("chat.completion.chunk", "delta", None)]) + "data: [DONE]\n\n"
            }
            (Api::Gemini, part) => sse([self.candidates(vec![part.unwrap_or(json!({"text": ""}))])]),
        }
    }

    fn ends_in_calls(&self) -> bool {
        !matches!(self.said, Said::Text(_))
    }

    /// What is said, as the API's block, item, message or part.
    fn part(&self) -> Option<Value> {
        let parsed = |call: &ToolCall| serde_json::from_str(&call.arguments).unwrap_or(json!({}));
        let arguments =
            |call: &ToolCall| if call.arguments.is_empty() { "{}".to_owned() } else { call.arguments.clone() };
        Some(match (self.api, &self.said) {
            (_, Said::NoMore) => return None,
            (Api::AnthropicMessages, Said::Text(text)) => json!({"type": "text", "text": text}),
            (Api::AnthropicMessages, Said::Call(call)) => {
                json!({"type": "tool_use", "id": id("toolu"), "name": call.name, "input": parsed(call)})
            }
            (Api::OpenaiResponses, Said::Text(text)) => {
                let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
                json!({"type": "message", "id": id("msg"), "role": "assistant", "status": "completed", "content": content})
            }
            (Api::OpenaiResponses, Said::Call(call)) => {
                let mut item = match call.form {
                    Form::Function => {
                        json!({"type": "function_call", "id": id("fc"), "name": call.name, "arguments": arguments(call)})
                    }
                    Form::Custom => {
                        json!({"type": "custom_tool_call", "id": id("ctc"), "name": call.name, "input": call.arguments})
                    }
                    Form::Item => Some(parsed(call)).filter(Value::is_object).unwrap_or(json!({})),
                };
                (item["call_id"], item["status"]) = (json!(id("call")), json!("completed"));
                if let Some(namespace) = &call.namespace {
                    item["namespace"] = json!(namespace);
                }
                item
            }
            (Api::OpenaiChat, Said::Text(text)) => json!({"role": "assistant", "content": text}),
            (Api::OpenaiChat, Said::Call(call)) => {
                let function = json!({"name": call.name, "arguments": arguments(call)});
                json!({"role": "assistant", "tool_calls": [{"index": self.position, "id": id("call"), "type": "function", "function": function}]})
            }
            (Api::Gemini, Said::Text(text)) => json!({"text": text}),
            (Api::Gemini, Said::Call(call)) => {
                json!({"functionCall": {"name": call.name, "args": parsed(call)}, "thoughtSignature": UNSIGNED})
            }
        })
    }

    fn message(&self, content: Vec<Value>) -> Value {
        let Tokens { input, output, cache_read, cache_write, .. } = self.tokens;
        json!({
            "id": id("msg"), "type": "message", "role": "assistant", "model": self.model, "content": content,
            "stop_reason": if self.ends_in_calls() { "tool_use" } else { "end_turn" }, "stop_sequence": null,
            "usage": {
                "input_tokens": input.saturating_sub(cache_read).saturating_sub(cache_write), "output_tokens": output,
                "cache_read_input_tokens": cache_read, "cache_creation_input_tokens": cache_write,
            },
        })
    }

    fn block_events(&self, mut block: Value) -> [Value; 3] {
        let delta = match block["type"].as_str() {
            Some("text") => json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))}),
            _ => {
                json!({"type": "input_json_delta", "partial_json": std::mem::replace(&mut block["input"], json!({})).to_string()})
            }
        };
        let index = self.position;
        [
            json!({"type": "content_block_start", "index": index, "content_block": block}),
            json!({"type": "content_block_delta", "index": index, "delta": delta}),
            json!({"type": "content_block_stop", "index": index}),
        ]
    }

    fn response(&self, items: Vec<Value>) -> Value {
        let original = self.original.get("response").unwrap_or(&self.original);
        let earlier = original["output"].as_array().into_iter().flatten().take(self.position as usize).cloned();
        let Tokens { input, output, cache_read, reasoning, .. } = self.tokens;
        json!({
            "id": original["id"].as_str().map_or_else(|| id("resp"), str::to_owned), "object": "response", "status": "completed",
            "created_at": original["created_at"].as_u64().unwrap_or(1), "model": self.model, "output": earlier.chain(items).collect::<Vec<_>>(),
            "usage": {
                "input_tokens": input, "output_tokens": output, "total_tokens": self.tokens.total(),
                "input_tokens_details": {"cached_tokens": cache_read}, "output_tokens_details": {"reasoning_tokens": reasoning},
            },
        })
    }

    fn item_events(&self, item: &Value) -> Vec<Value> {
        let event = |kind: &str, field: &str, value: &Value| json!({"type": format!("response.{kind}"), "output_index": self.position, "item_id": item["id"], "content_index": 0, field: value});
        let mut opened = item.clone();
        opened["status"] = json!("in_progress");
        let middle = match item["type"].as_str() {
            Some("message") => {
                let part = &item["content"][0];
                opened["content"] = json!([]);
                vec![
                    event("content_part.added", "part", &json!({"type": "output_text", "text": "", "annotations": []})),
                    event("output_text.delta", "delta", &part["text"]),
                    event("output_text.done", "text", &part["text"]),
                    event("content_part.done", "part", part),
                ]
            }
            Some("function_call") => {
                opened["arguments"] = json!("");
                let arguments = &item["arguments"];
                vec![
                    event("function_call_arguments.delta", "delta", arguments),
                    event("function_call_arguments.done", "arguments", arguments),
                ]
            }
            _ => Vec::new(),
        };
        [vec![event("output_item.added", "item", &opened)], middle, vec![event("output_item.done", "item", item)]]
            .concat()
    }

    fn completion(&self, object: &str, field: &str, said: Option<Value>) -> Value {
        let finish_reason = if self.ends_in_calls() { "tool_calls" } else { "stop" };
        json!({
            "id": self.original["id"].as_str().unwrap_or("chatcmpl-uhp"), "object": object, "created": 1, "model": self.model,
            "choices": [{"index": 0, field: said.unwrap_or(json!({})), "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": self.tokens.input, "completion_tokens": self.tokens.output, "total_tokens": self.tokens.total()},
        })
    }

    fn candidates(&self, parts: Vec<Value>) -> Value {
        json!({
            "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": self.tokens.input, "candidatesTokenCount": self.tokens.output, "totalTokenCount": self.tokens.total()},
            "modelVersion": self.model,
        })
    }
}

fn id(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::new_v4().simple())
}

fn sse(events: impl IntoIterator<Item = Value>) -> String {
    let line = |event: Value| {
        format!(
            "{}data: {event}\n\n",
            event["type"].as_str().map(|kind| format!("event: {kind}\n")).unwrap_or_default()
        )
    };
    events.into_iter().map(line).collect()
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
            let ghost = Ghost {
                api,
                model: "m",
                said: Said::Call(call.clone()),
                tokens: Tokens::default(),
                position: 0,
                original: Value::Null,
            };
            let stream = ghost.head() + &ghost.tail();
            let streamed =
                stream.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).collect();
            for events in [streamed, vec![ghost.whole()]] {
                let mut calls = Calls::new(api);
                events.iter().for_each(|event| calls.read(event));
                assert_eq!(calls.seen.iter().map(|seen| &seen.call).collect::<Vec<_>>(), [&call], "{api:?}");
            }
        }
    }
}
