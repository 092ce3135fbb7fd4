//! A UHP stream as OpenAI's. The events differ in number, so a reader always translates from the first.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::view::{self, View, finish_step, step, with_logprobs};
use crate::uhp::Event;

pub struct Translator {
    view: View,
    next_number: u64,
    item_count: usize,
    /// OpenAI's index of each open item, by UHP's.
    indexes: HashMap<u64, usize>,
    /// The steps that have no output yet, by index.
    steps: BTreeMap<usize, Step>,
    /// The index of the latest of them with each call id.
    steps_by_call: HashMap<String, usize>,
    fresh: Vec<Value>,
}

/// A step is done once UHP has closed its call and given its output, which can come in either order.
struct Step {
    item: Option<Value>,
    output: Option<Value>,
}

impl Translator {
    pub fn new(view: View) -> Self {
        Self {
            view,
            next_number: 0,
            item_count: 0,
            indexes: HashMap::new(),
            steps: BTreeMap::new(),
            steps_by_call: HashMap::new(),
            fresh: Vec::new(),
        }
    }

    /// The events that this one becomes. Their texts are as [`view::parse`] leaves them.
    pub fn translate(&mut self, event: &Event) -> Vec<Value> {
        let mut data = view::parse(&event.json);
        let index = data["output_index"].as_u64().and_then(|index| self.indexes.get(&index).copied());
        match (event.kind.as_str(), index) {
            ("response.output_item.added", _) => self.item_added(data),
            ("response.output_item.done", _) => self.item_done(data),
            // A step's arguments are sent whole, once they are known to be JSON.
            ("response.function_call_arguments.delta" | "response.function_call_arguments.done", _) => {}
            (kind, Some(index)) => {
                data["output_index"] = json!(index);
                self.within_item(kind, data);
            }
            (kind, None) => {
                if event.is_terminal() {
                    self.close_steps();
                }
                let response = self.view.response(data["response"].take());
                let kind = if response["status"] == "completed" { "response.completed" } else { kind };
                self.emit(kind, json!({"response": response}));
            }
        }
        std::mem::take(&mut self.fresh)
    }

    fn emit(&mut self, kind: &str, mut data: Value) {
        data["type"] = json!(kind);
        data["sequence_number"] = json!(self.next_number);
        self.next_number += 1;
        self.fresh.push(data);
    }

    fn add(&mut self, item: Value) -> usize {
        self.emit("response.output_item.added", json!({"output_index": self.item_count, "item": item}));
        self.item_count += 1;
        self.item_count - 1
    }

    fn done(&mut self, index: usize, item: Value) {
        self.emit("response.output_item.done", json!({"output_index": index, "item": item}));
    }

    fn item_added(&mut self, mut data: Value) {
        let item = data["item"].take();
        let index = match item["type"].as_str() {
            Some("function_call_output" | "input_request") => return,
            Some("function_call") => {
                let mut opening = step(&item, "in_progress");
                opening["arguments"] = json!("");
                let index = self.add(opening);
                self.steps.insert(index, Step { item: None, output: None });
                self.steps_by_call.insert(item["call_id"].to_string(), index);
                index
            }
            _ => self.add(item),
        };
        self.indexes.insert(data["output_index"].as_u64().unwrap_or_default(), index);
    }

    fn within_item(&mut self, kind: &str, mut data: Value) {
        match kind {
            "response.output_text.delta" | "response.output_text.done" => data["logprobs"] = json!([]),
            "response.content_part.added" | "response.content_part.done" => data["part"]["logprobs"] = json!([]),
            "response.reasoning_summary_part.done" => {
                let [item_id, index, text] = [&data["item_id"], &data["output_index"], &data["part"]["text"]];
                let whole = json!({"item_id": item_id, "output_index": index, "summary_index": 0, "text": text});
                self.emit("response.reasoning_summary_text.done", whole);
            }
            _ => {}
        }
        self.emit(kind, data);
    }

    fn item_done(&mut self, mut data: Value) {
        let mut item = data["item"].take();
        let index = data["output_index"].as_u64().and_then(|index| self.indexes.remove(&index));
        match (item["type"].as_str(), index) {
            (Some("function_call"), Some(index)) => {
                let step = step(&item, "incomplete");
                let [item_id, arguments] = [&step["id"], &step["arguments"]];
                self.emit(
                    "response.mcp_call_arguments.delta",
                    json!({"item_id": item_id, "output_index": index, "delta": arguments}),
                );
                self.emit(
                    "response.mcp_call_arguments.done",
                    json!({"item_id": item_id, "output_index": index, "arguments": arguments}),
                );
                self.emit("response.mcp_call.in_progress", json!({"item_id": item_id, "output_index": index}));
                self.update_step(index, |open| open.item = Some(step));
            }
            (Some("function_call_output"), _) => {
                if let Some(index) = self.steps_by_call.remove(&item["call_id"].to_string()) {
                    self.update_step(index, |open| open.output = Some(item["output"].take()));
                }
            }
            (Some("input_request"), _) => self.view.question(&item).into_iter().for_each(|item| self.whole_item(item)),
            (_, Some(index)) => self.done(index, with_logprobs(item)),
            (_, None) => {}
        }
    }

    fn update_step(&mut self, index: usize, change: impl FnOnce(&mut Step)) {
        let Some(mut open) = self.steps.remove(&index) else { return };
        change(&mut open);
        match open {
            Step { item: Some(mut item), output: Some(output) } => {
                finish_step(&mut item, output);
                self.emit("response.mcp_call.completed", json!({"item_id": item["id"], "output_index": index}));
                self.done(index, item);
            }
            open => _ = self.steps.insert(index, open),
        }
    }

    fn close_steps(&mut self) {
        for (index, open) in std::mem::take(&mut self.steps) {
            open.item.into_iter().for_each(|item| self.done(index, item));
        }
    }

    /// All events of a message or a function's call that is known at once.
    fn whole_item(&mut self, item: Value) {
        let is_message = item["type"] == "message";
        let mut opening = item.clone();
        opening["status"] = json!("in_progress");
        opening[if is_message { "content" } else { "arguments" }] = if is_message { json!([]) } else { json!("") };
        let index = self.add(opening);
        let part = &item["content"][0];
        let empty = json!({"type": "output_text", "text": "", "annotations": [], "logprobs": []});
        let events = if is_message {
            vec![
                ("response.content_part.added", json!({"content_index": 0, "part": empty})),
                ("response.output_text.delta", json!({"content_index": 0, "delta": part["text"], "logprobs": []})),
                ("response.output_text.done", json!({"content_index": 0, "text": part["text"], "logprobs": []})),
                ("response.content_part.done", json!({"content_index": 0, "part": part})),
            ]
        } else {
            vec![
                ("response.function_call_arguments.delta", json!({"delta": item["arguments"]})),
                (
                    "response.function_call_arguments.done",
                    json!({"name": item["name"], "arguments": item["arguments"]}),
                ),
            ]
        };
        for (kind, mut data) in events {
            data["item_id"] = item["id"].clone();
            data["output_index"] = json!(index);
            self.emit(kind, data);
        }
        self.done(index, item);
    }
}
