//! Writes the engine's events to stdout as frames.

use std::collections::HashSet;

use serde_json::json;

use crate::engine::{Event, EventKind, Pending};
use crate::link::{Frame, Outcome};
use crate::provider::ToolCall;
use crate::uhp::Question;

#[derive(Default)]
pub struct Translator {
    /// The item that deltas are going to.
    open: Option<&'static str>,
    /// The calls that have no result yet.
    running: HashSet<String>,
}

fn write(frame: &Frame) {
    println!("{}", json!(frame));
}

impl Translator {
    /// A subagent's calls are shown. What it says is for its parent alone.
    pub fn tell(&mut self, Event { subagent, kind }: Event) {
        match kind {
            EventKind::Text(_) | EventKind::Reasoning(_) | EventKind::ResponseEnd(_) | EventKind::Cut
                if subagent.is_some() => {}
            EventKind::Text(delta) => write(&Frame::Text { item: self.enter("text"), delta }),
            EventKind::Reasoning(delta) => write(&Frame::Reasoning { item: self.enter("reasoning"), delta }),
            EventKind::ResponseEnd(_) => self.close(),
            EventKind::Cut => {
                if self.open.take().is_some() {
                    write(&Frame::Cut);
                }
            }
            EventKind::ToolCall { id, name, arguments } => {
                write(&Frame::ToolCall { item: id.clone(), call_id: id.clone(), name });
                write(&Frame::Arguments { item: id.clone(), delta: arguments.to_string() });
                write(&Frame::Done { item: id.clone() });
                self.running.insert(id);
            }
            EventKind::ToolResult { id, output, .. } => {
                self.running.remove(&id);
                write(&Frame::ToolResult { call_id: id, output });
            }
            EventKind::ServerDown { name, why } => write(&Frame::ServerDown { name, why }),
        }
    }

    /// Ends the turn's output with a message that is not the model's. No call is left without a result.
    pub fn say(&mut self, message: String) {
        self.close();
        for call_id in self.running.drain() {
            write(&Frame::ToolResult { call_id, output: "The turn ended before this call did.".to_owned() });
        }
        write(&Frame::Text { item: self.enter("text"), delta: message });
        self.close();
    }

    pub fn ask(&mut self, Pending { tool, arguments, reason, .. }: Pending) {
        let mut question =
            Question::review(ToolCall { name: tool, arguments: arguments.to_string(), ..ToolCall::default() });
        question.prompt += &format!("\nReason for the review: {reason}");
        self.say(question.prompt.clone());
        write(&Frame::Ask { question });
    }

    pub fn not_enforced(&self, what: &str) {
        write(&Frame::NotEnforced { what: what.to_owned() });
    }

    pub fn end(self, outcome: Outcome) {
        write(&Frame::End { outcome });
    }

    fn enter(&mut self, item: &'static str) -> String {
        if self.open != Some(item) {
            self.close();
        }
        (*self.open.insert(item)).to_owned()
    }

    fn close(&mut self) {
        if let Some(item) = self.open.take() {
            write(&Frame::Done { item: item.to_owned() });
        }
    }
}
