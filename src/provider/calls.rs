//! Finds the tool calls in a model's answer, event by event or whole.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Api;
use super::meter::{CLIENT_CALLS, each};

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct ToolCall {
    pub name: String,
    /// JSON, unless the form says otherwise.
    pub arguments: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    #[serde(default)]
    pub form: Form,
}

/// The Responses API has more kinds of call than the others.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    #[default]
    Function,
    /// The arguments are free text.
    Custom,
    /// The arguments are the whole output item.
    Item,
}

impl ToolCall {
    pub fn full_name(&self) -> String {
        let namespace = self.namespace.as_ref().filter(|namespace| *namespace != "functions");
        namespace.map_or_else(|| self.name.clone(), |namespace| format!("{namespace}__{}", self.name))
    }

    /// False if the answer ran out of tokens in the middle of the arguments.
    pub fn is_whole(&self) -> bool {
        self.form != Form::Function
            || self.arguments.is_empty()
            || serde_json::from_str::<serde::de::IgnoredAny>(&self.arguments).is_ok()
    }
}

#[derive(Clone, Debug)]
pub struct Seen {
    /// Empty in Gemini's API.
    pub id: String,
    /// Its index among the answer's blocks, items or calls.
    pub position: u64,
    pub call: ToolCall,
}

pub struct Calls {
    api: Api,
    pub seen: Vec<Seen>,
}

impl Calls {
    pub fn new(api: Api) -> Self {
        Self { api, seen: Vec::new() }
    }

    pub fn read(&mut self, event: &Value) {
        match self.api {
            Api::AnthropicMessages => self.anthropic(event),
            Api::OpenaiResponses => self.responses(event),
            Api::OpenaiChat => self.chat(event),
            Api::Gemini => self.gemini(event),
        }
    }

    fn at(&mut self, position: u64) -> &mut Seen {
        let index = self.seen.iter().rposition(|seen| seen.position == position).unwrap_or_else(|| {
            self.seen.push(Seen { id: String::new(), position, call: ToolCall::default() });
            self.seen.len() - 1
        });
        &mut self.seen[index]
    }

    fn extend(&mut self, position: &Value, piece: &Value) {
        if let Some(seen) = self.seen.iter_mut().rfind(|seen| *position == seen.position) {
            seen.call.arguments += text(piece);
        }
    }

    fn anthropic(&mut self, event: &Value) {
        let started = event["index"].as_u64().zip(event.get("content_block"));
        for (position, block) in
            (0..).zip(each(&event["content"])).chain(started).filter(|(_, block)| block["type"] == "tool_use")
        {
            let seen = self.at(position);
            (seen.id, seen.call.name) = (text(&block["id"]).into(), text(&block["name"]).into());
            if block["input"].as_object().is_some_and(|input| !input.is_empty()) {
                seen.call.arguments = block["input"].to_string();
            }
        }
        self.extend(&event["index"], &event["delta"]["partial_json"]);
    }

    fn responses(&mut self, event: &Value) {
        let output = &event.get("response").unwrap_or(event)["output"];
        let single = event.get("item").map(|item| (event["output_index"].as_u64().unwrap_or_default(), item));
        for (position, item) in
            (0..).zip(each(output)).chain(single).filter(|(_, item)| CLIENT_CALLS.contains(&text(&item["type"])))
        {
            let (form, name, arguments) = match text(&item["type"]) {
                "function_call" => (Form::Function, text(&item["name"]), text(&item["arguments"]).to_owned()),
                "custom_tool_call" => (Form::Custom, text(&item["name"]), text(&item["input"]).to_owned()),
                kind => (Form::Item, kind.trim_end_matches("_call"), item.to_string()),
            };
            // The final list of items need not be in the order in which they were streamed.
            let id = text(&item["call_id"]);
            let known = self.seen.iter().find(|seen| seen.id == id).map(|seen| seen.position);
            let is_taken = self.seen.iter().any(|seen| seen.position == position);
            let seen =
                self.at(known.unwrap_or(if is_taken { position + 1000 * self.seen.len() as u64 } else { position }));
            seen.id = id.into();
            seen.call =
                ToolCall { name: name.into(), arguments, namespace: item["namespace"].as_str().map(Into::into), form };
        }
        if matches!(
            text(&event["type"]),
            "response.function_call_arguments.delta" | "response.custom_tool_call_input.delta"
        ) {
            self.extend(&event["output_index"], &event["delta"]);
        }
    }

    fn chat(&mut self, event: &Value) {
        for choice in each(&event["choices"]) {
            for call in each(&choice["delta"]["tool_calls"]).chain(each(&choice["message"]["tool_calls"])) {
                // Some servers give every call the index 0, or none.
                let (id, next) = (text(&call["id"]), self.seen.iter().map(|seen| seen.position + 1).max().unwrap_or(0));
                let position = match self.seen.iter().find(|seen| seen.id == id && !id.is_empty()) {
                    Some(known) => known.position,
                    None if !id.is_empty() => next,
                    None => call["index"].as_u64().filter(|index| *index > 0).unwrap_or(next.saturating_sub(1)),
                };
                let seen = self.at(position);
                if !id.is_empty() {
                    seen.id = id.into();
                }
                if seen.call.name != text(&call["function"]["name"]) {
                    seen.call.name += text(&call["function"]["name"]);
                }
                seen.call.arguments += text(&call["function"]["arguments"]);
            }
        }
    }

    fn gemini(&mut self, event: &Value) {
        let parts = each(&event["candidates"]).flat_map(|candidate| each(&candidate["content"]["parts"]));
        for call in parts.filter_map(|part| part.get("functionCall")) {
            let seen = self.at(self.seen.len() as u64);
            (seen.id, seen.call.name) = (text(&call["id"]).into(), text(&call["name"]).into());
            seen.call.arguments = call.get("args").map(Value::to_string).unwrap_or_default();
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
