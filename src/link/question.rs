//! The question that a turn can end on.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::ASK_TOOL;
use crate::provider::{Tool, ToolCall};
use crate::text::clip;
use crate::uhp::{Choice, Question, QuestionKind};

const MAX_PROMPT_BYTES: usize = 16 * 1024;
const MAX_OPTIONS: usize = 32;
const MAX_OPTION_BYTES: usize = 256;

/// What an answer gives a turn beyond its prompt.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// The runner makes this call, once, in the model's place.
    Approved(ToolCall),
    /// For the built-in engine, which holds the call itself. It counts once, and for this very call.
    Decided {
        call: ToolCall,
        decision: Ruling,
        /// An object that is merged over the call's arguments.
        #[serde(default)]
        arguments: Option<Value>,
        /// Also allows such calls for the rest of the session.
        #[serde(default)]
        always: bool,
        #[serde(default)]
        comment: Option<String>,
    },
    /// Sealed in the ledger, and plain in a turn's order.
    Secret { file: String, value: String },
}

/// The answers to [`Question::review`], under their ids.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Approve,
    Skip,
    Reject,
}

pub fn ask_tool() -> Tool {
    let option = json!({"type": "object", "properties": {"id": {"type": "string"}, "label": {"type": "string"}}, "required": ["id", "label"]});
    Tool {
        name: ASK_TOOL.into(),
        description: "Ask the user one question that you cannot go on without. This ends your turn, and the answer comes as the next message. Call it alone. Use kind secret for a password or token, which you will get as a file.".into(),
        parameters: json!({
            "type": "object",
            "properties": {
                "kind": {"type": "string", "enum": ["choice", "confirm", "free_text", "secret"]},
                "prompt": {"type": "string", "description": "The question, as the user will read it."},
                "options": {"type": "array", "items": option, "description": "For kind choice."},
            },
            "required": ["kind", "prompt"],
        }),
    }
}

impl Question {
    /// From the arguments of [`ASK_TOOL`]. Whatever a model sends gives a question that can be answered.
    pub fn asked(arguments: &str) -> Self {
        let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
        let choice = |option: &Value| {
            let [id, label] = [["id", "label"], ["label", "id"]].map(|keys| {
                keys.iter()
                    .find_map(|key| option[key].as_str())
                    .or(option.as_str())
                    .map(|text| clip(text, MAX_OPTION_BYTES))
            });
            Some(Choice { id: id.filter(|id| !id.is_empty())?, label: label? })
        };
        let mut options: Vec<_> =
            arguments["options"].as_array().into_iter().flatten().filter_map(choice).take(MAX_OPTIONS).collect();
        let kind = match serde_json::from_value(arguments["kind"].clone()) {
            Ok(QuestionKind::Choice) | Err(_) if options.is_empty() => QuestionKind::FreeText,
            kind => kind.unwrap_or(QuestionKind::Choice),
        };
        options.retain(|_| matches!(kind, QuestionKind::Choice | QuestionKind::Confirm));
        let prompt = arguments["prompt"].as_str().map(str::trim).filter(|prompt| !prompt.is_empty());
        let prompt = clip(prompt.unwrap_or("How should I go on?"), MAX_PROMPT_BYTES);
        Self { kind, prompt, options, call: None, function: None }
    }

    /// The prompt has the whole call, since a person must not approve what they were not shown.
    pub fn review(call: ToolCall) -> Self {
        let options = [("approve", "Approve"), ("skip", "Skip this call"), ("reject", "Reject and stop")];
        Self {
            kind: QuestionKind::Choice,
            prompt: format!("Approve this call of {}?\n{}", call.full_name(), call.arguments).trim().to_owned(),
            options: options.map(|(id, label)| Choice { id: id.into(), label: label.into() }).into(),
            call: Some(call),
            function: None,
        }
    }

    /// Asks the caller for the output of one of its own functions.
    pub fn function_call(call: ToolCall) -> Self {
        Self {
            kind: QuestionKind::FreeText,
            prompt: format!("(I have called {}, and its output comes next.)", call.name),
            options: Vec::new(),
            call: None,
            function: Some(Box::new(call)),
        }
    }

    /// What the model is told of the output of a [`Self::function_call`].
    pub fn output_of(ToolCall { name, arguments, .. }: &ToolCall, output: &str) -> String {
        format!("Your call of {name} with the arguments {arguments} has this output:\n{}", json!(output))
    }

    /// What a client needs to put it to a person: its kind, its prompt, and each answer that it takes with a label.
    pub fn outline(&self) -> Value {
        let label = |id| self.options.iter().find(|option| option.id == id).map_or(id, |option| option.label.as_str());
        let options: Vec<_> = self.answers().into_iter().map(|id| json!({"id": id, "label": label(id)})).collect();
        json!({"kind": self.kind, "prompt": self.prompt, "options": options})
    }

    /// The answers that it takes, or none if it takes any text.
    pub fn answers(&self) -> Vec<&str> {
        match self.kind {
            QuestionKind::Confirm if self.options.is_empty() => vec!["yes", "no"],
            _ => self.options.iter().map(|option| option.id.as_str()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_careless_call_still_gives_an_answerable_question() {
        let asked = |arguments: Value| Question::asked(&arguments.to_string());
        assert_eq!(asked(json!({"options": ["red", {"label": "Blue"}, 7]})).answers(), ["red", "Blue"]);
        assert_eq!(asked(json!({"kind": "choice", "prompt": "Which?"})).kind, QuestionKind::FreeText);
        assert_eq!(asked(json!({"kind": "confirm"})).answers(), ["yes", "no"]);
        assert!(asked(json!({"kind": "secret", "options": ["a"]})).answers().is_empty());
        assert!(!Question::asked("{").prompt.is_empty());
    }
}
