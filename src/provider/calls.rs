//! Finds the tool calls in a model's answer, event by event or whole.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Api;
use super::json::text;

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

/// Merges a reviewer's changes over a call's arguments. A null removes its argument.
pub fn amend_arguments(arguments: &mut Map<String, Value>, changes: Map<String, Value>) {
    for (name, value) in changes {
        match value {
            Value::Null => arguments.retain(|kept, _| *kept != name),
            value => _ = arguments.insert(name, value),
        }
    }
}

/// The kind of a call. The Responses API has more than the others.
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

/// A call, as far as an answer has shown it.
#[derive(Clone, Debug)]
pub struct Seen {
    /// Empty in Gemini's API.
    pub id: String,
    /// Its index among the answer's blocks, items or calls.
    pub position: u64,
    pub call: ToolCall,
}

/// The calls of one answer.
pub struct Calls {
    api: Api,
    pub seen: Vec<Seen>,
}

impl Calls {
    pub fn new(api: Api) -> Self {
        Self { api, seen: Vec::new() }
    }

    pub fn read(&mut self, event: &Value) {
        self.api.dialect().read_calls(self, event);
    }

    /// The call at `position`, which is added if it is new.
    pub(super) fn at(&mut self, position: u64) -> &mut Seen {
        let index = self.seen.iter().rposition(|seen| seen.position == position).unwrap_or_else(|| {
            self.seen.push(Seen { id: String::new(), position, call: ToolCall::default() });
            self.seen.len() - 1
        });
        &mut self.seen[index]
    }

    /// Adds a piece to the arguments of the call at `position`, if there is one.
    pub(super) fn extend(&mut self, position: &Value, piece: &Value) {
        if let Some(seen) = self.seen.iter_mut().rfind(|seen| *position == seen.position) {
            seen.call.arguments += text(piece);
        }
    }
}
