//! Claude Code, over `stream-json`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Adapter, Launch, Message, Place, Reaction, Start, StdioServer, has_transcript, result_text, string};
use crate::link::{Cause, Frame, Outcome};
use crate::runner::wire::Wire;

/// Blocks are streamed one at a time, so one name serves for all.
const BLOCK: &str = "block";

/// The aliases that Claude Code uses for chores and subagents. Each is set to the turn's model,
/// since the provider may offer no other.
const MODEL_ALIASES: [&str; 4] = [
    "ANTHROPIC_DEFAULT_FABLE_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
];

const DEFAULTS: [(&str, &str); 7] = [
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    // Both would start work between turns, when there is no task to report it to.
    ("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1"),
    ("CLAUDE_CODE_DISABLE_CRON", "1"),
    // By default a failing provider is tried for three minutes.
    ("CLAUDE_CODE_MAX_RETRIES", "4"),
    ("ENABLE_TOOL_SEARCH", "false"),
    // The relay holds a call while the operator is away, and the runner keeps the deadlines.
    ("API_TIMEOUT_MS", "3600000"),
    // The Pod is the sandbox.
    ("IS_SANDBOX", "1"),
];

pub struct ClaudeCode {
    conversation: String,
    is_blank: bool,
    has_spoken: bool,
    /// The id of the model's answer that is being streamed.
    streaming: Value,
    /// The UUID and the number of each steering message that it has not taken up yet.
    queued: Vec<(String, usize)>,
    /// The turn is to end without waiting for those.
    is_interrupted: bool,
}

impl ClaudeCode {
    pub fn new() -> Self {
        Self {
            conversation: Uuid::new_v4().to_string(),
            is_blank: true,
            has_spoken: false,
            streaming: Value::Null,
            queued: Vec::new(),
            is_interrupted: false,
        }
    }

    fn stream_event(&mut self, event: &Value, reaction: &mut Reaction) {
        let item = BLOCK.to_owned();
        let block = &event["content_block"];
        let delta = &event["delta"];
        let frame = match (event["type"].as_str(), delta["type"].as_str()) {
            (Some("message_start"), _) => {
                self.streaming = event["message"]["id"].clone();
                Frame::Cut
            }
            (Some("content_block_start"), _) if block["type"] == "tool_use" => {
                Frame::ToolCall { item, call_id: string(&block["id"]), name: string(&block["name"]) }
            }
            (_, Some("text_delta")) => Frame::Text { item, delta: string(&delta["text"]) },
            (_, Some("thinking_delta")) => Frame::Reasoning { item, delta: string(&delta["thinking"]) },
            (_, Some("input_json_delta")) => Frame::Arguments { item, delta: string(&delta["partial_json"]) },
            // A whole block has been repeated as an `assistant` message by now. One that is still
            // open broke off, and Claude Code made up its stop event.
            (Some("content_block_stop"), _) => Frame::Cut,
            _ => return,
        };
        reaction.frames.push(frame);
    }

    fn assistant(&self, message: &Value, reaction: &mut Reaction) {
        let item = || BLOCK.to_owned();
        if message["id"] == self.streaming {
            return reaction.frames.push(Frame::Done { item: item() });
        }
        // After a stream fails, Claude Code may ask again without streaming.
        reaction.frames.push(Frame::Cut);
        for block in message["content"].as_array().into_iter().flatten() {
            match block["type"].as_str() {
                Some("text") => reaction.frames.push(Frame::Text { item: item(), delta: string(&block["text"]) }),
                Some("thinking") => {
                    reaction.frames.push(Frame::Reasoning { item: item(), delta: string(&block["thinking"]) })
                }
                Some("tool_use") => reaction.tool_call(&string(&block["id"]), &string(&block["name"]), &block["input"]),
                _ => {}
            }
            reaction.frames.push(Frame::Done { item: item() });
        }
    }
}

impl Adapter for ClaudeCode {
    /// `set_model` costs a model call and leaves the aliases behind, so a switch is a relaunch.
    fn launch(&mut self, place: &Place, Start { model, servers, .. }: &Start<'_>) -> Launch {
        self.has_spoken = false;
        self.queued.clear();
        // `--resume` is fatal for a conversation that was never saved, and `--session-id` for one that was.
        self.is_blank = !has_transcript(&place.home.join(".claude/projects"), &format!("{}.jsonl", self.conversation));
        let servers = json!({"mcpServers": StdioServer::by_name(servers)});
        let arguments = [
            "--print",
            "--input-format=stream-json",
            "--output-format=stream-json",
            "--verbose",
            "--include-partial-messages",
            // It repeats each user message as it takes that up.
            "--replay-user-messages",
            "--dangerously-skip-permissions",
            &format!("--model={model}"),
            "--strict-mcp-config",
            &format!("--mcp-config={servers}"),
            // By default it deletes a conversation after 30 days, and asks Anthropic before it fetches a page.
            r#"--settings={"cleanupPeriodDays":36500,"skipWebFetchPreflight":true}"#,
            if self.is_blank { "--session-id" } else { "--resume" },
            &self.conversation,
        ];
        let aliases = MODEL_ALIASES.map(|name| (name, *model));
        Launch {
            arguments: arguments.map(str::to_owned).into(),
            environment: vec![
                ("ANTHROPIC_BASE_URL", place.relay_url.clone()),
                ("ANTHROPIC_API_KEY", "not-a-key".into()),
            ],
            defaults: DEFAULTS.into_iter().chain(aliases).map(|(name, value)| (name, value.to_owned())).collect(),
            files: Vec::new(),
            greeting: vec![control("initialize")],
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

    fn is_starting(&self) -> bool {
        !self.has_spoken
    }

    fn prompt(&mut self, _model: &str, Message { text, images, earlier, .. }: Message) -> Vec<Value> {
        self.is_interrupted = false;
        let text = if std::mem::take(&mut self.is_blank) { earlier + &text } else { text };
        // Without the mark, `/clear` or `/cost` would be run as a command instead of read as text.
        let verbatim = text.trim_start().starts_with('/');
        let images = images.iter().map(|image| {
            let source =
                json!({"type": "base64", "media_type": image.media_type, "data": BASE64_STANDARD.encode(&image.bytes)});
            json!({"type": "image", "source": source})
        });
        let content: Vec<_> = images.chain([json!({"type": "text", "text": text})]).collect();
        vec![json!({"type": "user", "message": {"role": "user", "content": content}, "client_composed": verbatim})]
    }

    fn can_steer(&self) -> bool {
        true
    }

    fn steer(&mut self, number: usize, text: &str) -> Vec<Value> {
        let uuid = Uuid::new_v4().to_string();
        let content = json!([{"type": "text", "text": super::never_a_command(text)}]);
        let message = json!({"type": "user", "message": {"role": "user", "content": content}, "uuid": uuid});
        self.queued.push((uuid, number));
        vec![message]
    }

    fn interrupt(&mut self) -> Option<Vec<Value>> {
        self.is_interrupted = true;
        Some(vec![control("interrupt")])
    }

    fn receive(&mut self, message: &Value, _wire: &Wire) -> Reaction {
        let mut reaction = Reaction::default();
        self.has_spoken = true;
        // A subagent's work reaches the output as the result of the call that started it.
        if message["parent_tool_use_id"].is_string() {
            return reaction;
        }
        let consumed = message["user_message_uuids"].as_array().into_iter().flatten();
        let taken_up: Vec<_> = consumed.chain((message["type"] == "user").then(|| &message["uuid"])).collect();
        reaction.heard.extend(
            self.queued
                .extract_if(.., |(uuid, _)| taken_up.iter().any(|taken| *taken == uuid))
                .map(|(_, number)| number),
        );
        match message["type"].as_str() {
            // It answers a message that came too late in another round, with a result of its own.
            Some("result") if !self.queued.is_empty() && !self.is_interrupted => {}
            Some("stream_event") => self.stream_event(&message["event"], &mut reaction),
            Some("assistant") if message["is_api_error_message"] != true => self.assistant(&message["message"], &mut reaction),
            Some("user") => {
                let blocks = message["message"]["content"].as_array().into_iter().flatten();
                reaction.frames.extend(blocks.filter(|block| block["type"] == "tool_result").map(|block| Frame::ToolResult {
                    call_id: string(&block["tool_use_id"]),
                    output: result_text(&block["content"]),
                }));
            }
            // A provider failure has the subtype `success` too.
            Some("result") if message["is_error"] == false => reaction.end(Outcome::Completed),
            Some("result") => {
                let reasons = [&message["result"], &message["errors"][0], &message["terminal_reason"]];
                let reason = reasons.into_iter().find_map(Value::as_str).unwrap_or("it gave no reason");
                reaction.end(Outcome::failed(Cause::HarnessError, format!("Claude Code failed: {reason}")));
            }
            Some("control_request") => reaction.replies.push(json!({
                "type": "control_response",
                "response": {"subtype": "error", "request_id": message["request_id"], "error": "Nobody is here to answer."},
            })),
            _ => {}
        }
        reaction
    }
}

fn control(subtype: &str) -> Value {
    json!({"type": "control_request", "request_id": Uuid::new_v4().to_string(), "request": {"subtype": subtype}})
}
