//! Pi, over `--mode rpc`.

use std::collections::VecDeque;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::{Adapter, Launch, Message, Place, Reaction, Start, result_text, string};
use crate::link::{Cause, Frame, Outcome};
use crate::runner::wire::Wire;

const PROMPT: &str = "prompt";

pub struct Pi {
    conversation: String,
    is_blank: bool,
    has_spoken: bool,
    /// Why the latest answer failed. Pi may yet retry it.
    failure: Option<String>,
    /// The numbers of the steering messages that it has not taken up yet, in order.
    queued: VecDeque<usize>,
    /// The turn is to end without waiting for those.
    is_interrupted: bool,
}

impl Pi {
    pub fn new() -> Self {
        Self {
            conversation: Uuid::new_v4().to_string(),
            is_blank: true,
            has_spoken: false,
            failure: None,
            queued: VecDeque::new(),
            is_interrupted: false,
        }
    }
}

impl Adapter for Pi {
    fn launch(&mut self, place: &Place, start: &Start<'_>) -> Launch {
        self.is_blank =
            !super::has_transcript(&place.home.join(".pi/agent/sessions"), &format!("{}.jsonl", self.conversation));
        let server = |server: &super::StdioServer| {
            (server.name.clone(), json!({"command": server.command, "args": server.args, "exposure": "direct"}))
        };
        self.has_spoken = false;
        self.queued.clear();
        let servers: Map<_, _> = start.servers.iter().map(server).collect();
        Launch {
            arguments: vec!["--session-id".into(), self.conversation.clone()],
            files: vec![(".pi/agent/mcp.json", json!({"mcpServers": servers}).to_string())],
            ..Launch::default()
        }
    }

    fn conversation(&self) -> Option<String> {
        Some(self.conversation.clone())
    }

    fn adopt(&mut self, conversation: String) {
        if Uuid::try_parse(&conversation).is_ok() {
            self.conversation = conversation;
        }
    }

    fn warm_up(&mut self, _model: &str) -> Vec<Value> {
        vec![json!({"type": "get_state"})]
    }

    fn is_starting(&self) -> bool {
        !self.has_spoken
    }

    fn prompt(&mut self, _model: &str, message: Message) -> Vec<Value> {
        self.is_interrupted = false;
        self.failure = None;
        let earlier = if std::mem::take(&mut self.is_blank) { message.earlier.as_str() } else { "" };
        let images = message.images.iter().map(|image| json!({"type": "image", "mimeType": image.media_type, "data": BASE64_STANDARD.encode(&image.bytes)}));
        vec![
            json!({"type": PROMPT, "message": super::never_a_command(&format!("{earlier}{}", message.text)), "images": images.collect::<Vec<_>>()}),
        ]
    }

    fn can_steer(&self) -> bool {
        true
    }

    /// Not the command `steer`, whose message would wait for the next turn if it came too late. This one starts a run.
    fn steer(&mut self, number: usize, text: &str) -> Vec<Value> {
        self.queued.push_back(number);
        vec![json!({"type": PROMPT, "message": super::never_a_command(text), "streamingBehavior": "steer"})]
    }

    fn interrupt(&mut self) -> Option<Vec<Value>> {
        self.is_interrupted = true;
        Some(vec![json!({"type": "abort"})])
    }

    fn receive(&mut self, message: &Value, _wire: &Wire) -> Reaction {
        let mut reaction = Reaction::default();
        self.has_spoken = true;
        let event = &message["assistantMessageEvent"];
        let item = event["contentIndex"].to_string();
        let delta = string(&event["delta"]);
        match (message["type"].as_str().unwrap_or_default(), event["type"].as_str().unwrap_or_default()) {
            (_, "text_delta") => reaction.frames.push(Frame::Text { item, delta }),
            (_, "thinking_delta") => reaction.frames.push(Frame::Reasoning { item, delta }),
            (_, "text_end" | "thinking_end") => reaction.frames.push(Frame::Done { item }),
            ("tool_execution_start", _) => {
                reaction.tool_call(&string(&message["toolCallId"]), &string(&message["toolName"]), &message["args"])
            }
            ("tool_execution_end", _) => reaction.frames.push(Frame::ToolResult {
                call_id: string(&message["toolCallId"]),
                output: result_text(&message["result"]["content"]),
            }),
            ("message_end", _) if message["message"]["role"] == "assistant" => {
                let answer = &message["message"];
                self.failure = matches!(answer["stopReason"].as_str(), Some("error" | "aborted"))
                    .then(|| string(&answer["errorMessage"]));
                reaction.frames.push(Frame::Cut);
            }
            ("message_end", _) if message["message"]["role"] == "user" => {
                reaction.heard.extend(self.queued.pop_front())
            }
            ("response", _) if message["command"] == PROMPT && message["success"] == false => {
                self.queued.clear();
                reaction.end(Outcome::failed(
                    Cause::HarnessError,
                    format!("Pi refused the prompt: {}", string(&message["error"])),
                ));
            }
            ("agent_settled", _) if !self.queued.is_empty() && !self.is_interrupted => {}
            ("agent_settled", _) => reaction.end(match self.failure.take() {
                Some(why) => Outcome::failed(Cause::HarnessError, format!("Pi failed: {why}")),
                None => Outcome::Completed,
            }),
            ("extension_ui_request", _) => {
                reaction.replies.push(json!({"type": "extension_ui_response", "id": message["id"], "cancelled": true}))
            }
            _ => {}
        }
        reaction
    }
}
