//! Writes the part of a history that a session has not had as UHP's `input`.

use serde_json::{Value, json};

use super::history::{Entry, text_of};
use crate::uhp::{Question, QuestionKind, id};

/// The question of the response that a request follows.
pub struct Asked<'a> {
    pub response_id: &'a str,
    pub question: &'a Question,
    /// False if its session has gone on since.
    pub is_open: bool,
}

pub fn items(entries: Vec<Entry>, mut asked: Option<Asked<'_>>) -> Vec<Value> {
    let mut items = Vec::new();
    for entry in entries {
        match (asked.take().and_then(|asked| asked.item_for(&entry)), entry) {
            (Some(answer), Entry::User(parts) | Entry::Output { parts, .. }) => {
                items.push(answer);
                let files = files_in(parts);
                items.extend((!files.is_empty()).then(|| json!({"role": "user", "content": files})));
            }
            (_, Entry::User(parts)) => items.push(json!({"role": "user", "content": parts})),
            (_, Entry::Output { call_id, parts }) => {
                let text = format!("Your call {call_id} has this output:\n{}", json!(text_of(&parts)));
                let content = [vec![json!({"type": "input_text", "text": text})], files_in(parts)].concat();
                items.push(json!({"role": "user", "content": content}));
            }
            (_, Entry::Assistant(reply)) => {
                let describe = |call: &Value| {
                    let [id, name, arguments] =
                        ["call_id", "name", "arguments"].map(|field| call[field].as_str().unwrap_or_default());
                    format!("\n\n(My call {id} was of {name}, with the arguments {arguments}.)")
                };
                let text = reply.text + &reply.calls.iter().map(describe).collect::<String>();
                items.push(json!({"role": "assistant", "content": text.trim()}));
            }
        }
    }
    items
}

impl Asked<'_> {
    /// The item that stands for an entry, if that answers the question.
    fn item_for(&self, entry: &Entry) -> Option<Value> {
        let answer = answer_in(entry, self.response_id, self.question)?;
        if self.is_open {
            let question_id = id::input_request(self.response_id);
            return Some(json!({"type": "input_response", "input_request_id": question_id, "answer": answer}));
        }
        let text = match &self.question.function {
            Some(call) => Question::output_of(call, &answer),
            // Only an answer is kept from the ledger and the model, and this would be a message.
            None if self.question.kind == QuestionKind::Secret => {
                "The secret was withheld. Ask for it again.".to_owned()
            }
            None => answer,
        };
        Some(json!({"role": "user", "content": text}))
    }
}

fn files_in(mut parts: Vec<Value>) -> Vec<Value> {
    parts.retain(|part| !part["text"].is_string());
    parts
}

/// The answer that an entry gives. A message that is none of a question's options passes it over, and approves nothing.
fn answer_in(entry: &Entry, response_id: &str, question: &Question) -> Option<String> {
    match entry {
        Entry::Output { call_id, parts } if *call_id == id::function_call(response_id) => {
            let text = text_of(parts);
            Some(option_named(question, &text).unwrap_or(text))
        }
        Entry::User(parts) if question.function.is_none() => {
            let text = Some(text_of(parts)).filter(|text| !text.trim().is_empty())?;
            if question.answers().is_empty() { Some(text) } else { option_named(question, &text) }
        }
        _ => None,
    }
}

/// The id of the option whose id or label a person has typed.
fn option_named(question: &Question, text: &str) -> Option<String> {
    let plain = |text: &str| text.trim().trim_matches(['"', '.', '!']).to_lowercase();
    let by_id = question.answers().into_iter().find(|id| plain(id) == plain(text));
    let by_label = || question.options.iter().find(|option| plain(&option.label) == plain(text));
    by_id.map(str::to_owned).or_else(|| by_label().map(|option| option.id.clone()))
}
