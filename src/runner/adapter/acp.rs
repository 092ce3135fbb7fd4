//! Any agent that speaks the Agent Client Protocol.

use std::collections::HashMap;
use std::path::PathBuf;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AgentCapabilities, CancelNotification, ClientCapabilities, ContentBlock, ImageContent, InitializeRequest,
    InitializeResponse, LoadSessionRequest, McpServer, McpServerStdio, NewSessionRequest, PermissionOptionKind,
    PromptRequest, PromptResponse, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    ResumeSessionRequest, SelectedPermissionOutcome, SessionNotification, SessionUpdate, StopReason, TextContent,
    ToolCallContent, ToolCallStatus, ToolCallUpdate,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::FutureExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Adapter, Launch, Message, Place, Reaction, Start, string};
use crate::link::{Budget, Cause, Frame, Outcome};
use crate::runner::terminals::Terminals;
use crate::runner::wire::Wire;

/// ACP does not say where a message ends, so one item is open at a time.
const ITEM: &str = "chunk";
const METHOD_NOT_FOUND: i32 = -32601;
const INTERNAL_ERROR: i32 = -32603;

#[derive(Default)]
pub struct Acp {
    session: Option<String>,
    workspace: PathBuf,
    servers: Vec<McpServer>,
    model_id: Option<String>,
    abilities: AgentCapabilities,
    /// The one request that is open, and the count that gives it its id.
    awaited: Option<Step>,
    requests: u64,
    is_open: bool,
    /// A session is to be opened before any prompt.
    is_early: bool,
    /// The open session has had no prompt. Some agents cannot load such a one.
    is_blank: bool,
    /// The agent takes no images, so it has the prompt's only as files.
    has_unseen_image: bool,
    queued: Option<Message>,
    is_thinking: Option<bool>,
    calls: HashMap<String, Progress>,
    terminals: Option<Terminals>,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Initialize,
    New,
    Load,
    SetModel,
    SetOption,
    Prompt,
}

#[derive(Default)]
struct Progress {
    title: String,
    input: Option<Value>,
    output: String,
    /// The terminal that the call embeds, whose output is the call's.
    terminal: Option<String>,
    is_reported: bool,
    is_over: bool,
}

fn parse<T: DeserializeOwned>(value: &Value) -> Option<T> {
    T::deserialize(value).ok()
}

impl Acp {
    fn request(&mut self, step: Step, method: &str, params: impl Serialize) -> Vec<Value> {
        (self.awaited, self.requests) = (Some(step), self.requests + 1);
        vec![json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params})]
    }

    /// The next request that a queued prompt needs.
    fn advance(&mut self) -> Vec<Value> {
        if self.awaited.is_some() || !(self.queued.is_some() || std::mem::take(&mut self.is_early) && !self.is_open) {
            return Vec::new();
        }
        let cwd = self.workspace.clone();
        let servers = self.servers.clone();
        match (self.session.clone(), self.is_open) {
            (Some(session), true) => {
                let Message { text, images, earlier, .. } = self.queued.take().unwrap_or_default();
                let text = if std::mem::take(&mut self.is_blank) { earlier + &text } else { text };
                self.has_unseen_image = !images.is_empty() && !self.abilities.prompt_capabilities.image;
                let images = images.iter().filter(|_| self.abilities.prompt_capabilities.image);
                let images = images.map(|image| {
                    ContentBlock::Image(ImageContent::new(BASE64_STANDARD.encode(&image.bytes), image.media_type))
                });
                let blocks = [ContentBlock::Text(TextContent::new(super::never_a_command(&text)))]
                    .into_iter()
                    .chain(images)
                    .collect();
                self.request(Step::Prompt, "session/prompt", PromptRequest::new(session, blocks))
            }
            (Some(session), false) if self.abilities.load_session => {
                self.request(Step::Load, "session/load", LoadSessionRequest::new(session, cwd).mcp_servers(servers))
            }
            // To us this is a load without the replay.
            (Some(session), false) if self.abilities.session_capabilities.resume.is_some() => {
                self.request(Step::Load, "session/resume", ResumeSessionRequest::new(session, cwd).mcp_servers(servers))
            }
            _ => {
                self.is_blank = true;
                self.request(Step::New, "session/new", NewSessionRequest::new(cwd).mcp_servers(servers))
            }
        }
    }

    fn reply(&mut self, step: Step, result: Result<&Value, String>, reaction: &mut Reaction) {
        match (step, result) {
            (Step::Initialize, Ok(result)) => {
                self.abilities =
                    parse::<InitializeResponse>(result).map(|result| result.agent_capabilities).unwrap_or_default()
            }
            (Step::New, Ok(result)) => (self.session, self.is_open) = (Some(string(&result["sessionId"])), true),
            (Step::Load, Ok(_)) => {
                self.is_open = true;
                if let Some(model) = self.model_id.clone() {
                    let params = json!({"sessionId": self.session, "modelId": model});
                    reaction.replies = self.request(Step::SetModel, "session/set_model", params);
                }
            }
            (Step::Load, Err(_)) => self.session = None,
            (Step::SetModel, Err(_)) => {
                let params = json!({"sessionId": self.session, "configId": "model", "value": self.model_id});
                reaction.replies = self.request(Step::SetOption, "session/set_config_option", params);
            }
            // The relay sets the model either way.
            (Step::SetModel | Step::SetOption, _) => {}
            (Step::Prompt, Ok(result)) => {
                self.close_item(reaction);
                self.calls.clear();
                self.terminals.iter_mut().for_each(Terminals::forget_released);
                reaction.frames.extend(self.has_unseen_image.then(|| Frame::Ignored { field: "input_image".into() }));
                reaction.end(match parse::<PromptResponse>(result).map(|result| result.stop_reason) {
                    Some(StopReason::MaxTokens) => Outcome::Incomplete(Budget::MaxOutputTokens),
                    Some(StopReason::MaxTurnRequests) => Outcome::Incomplete(Budget::MaxSteps),
                    Some(StopReason::Refusal) => Outcome::failed(Cause::HarnessError, "The agent refused the prompt."),
                    Some(StopReason::Cancelled) => Outcome::failed(Cause::HarnessError, "The agent gave up its turn."),
                    _ => Outcome::Completed,
                });
            }
            (_, Err(why)) => {
                (self.queued, self.is_thinking) = (None, None);
                reaction.end(Outcome::failed(Cause::HarnessError, format!("The agent failed: {why}")));
            }
        }
        reaction.replies.extend(self.advance());
    }

    fn update(&mut self, update: SessionUpdate, wire: &Wire, reaction: &mut Reaction) {
        let (is_thinking, chunk) = match update {
            SessionUpdate::AgentMessageChunk(chunk) => (false, chunk),
            SessionUpdate::AgentThoughtChunk(chunk) => (true, chunk),
            SessionUpdate::ToolCall(call) => return self.tool(call.into(), wire, reaction),
            SessionUpdate::ToolCallUpdate(update) => return self.tool(update, wire, reaction),
            _ => return,
        };
        let ContentBlock::Text(TextContent { text: delta, .. }) = chunk.content else { return };
        // An item does not begin with the blank lines that some agents put between messages.
        let delta =
            if self.is_thinking == Some(is_thinking) { delta } else { delta.trim_start_matches('\n').to_owned() };
        if delta.is_empty() {
            return;
        }
        if self.is_thinking != Some(is_thinking) {
            self.close_item(reaction);
        }
        self.is_thinking = Some(is_thinking);
        let item = ITEM.to_owned();
        reaction.frames.push(if is_thinking { Frame::Reasoning { item, delta } } else { Frame::Text { item, delta } });
    }

    /// A call is reported once it runs, when the relay has seen all of its arguments.
    fn tool(&mut self, update: ToolCallUpdate, wire: &Wire, reaction: &mut Reaction) {
        self.close_item(reaction);
        let id = update.tool_call_id.to_string();
        let fields = update.fields;
        let call = self.calls.entry(id.clone()).or_default();
        if call.title.is_empty() {
            call.title = fields.name.or(fields.title).unwrap_or_default();
        }
        call.input = fields.raw_input.or(call.input.take());
        let is_over = matches!(fields.status, Some(ToolCallStatus::Completed | ToolCallStatus::Failed));
        call.terminal = fields.content.iter().flatten().find_map(terminal_id).or(call.terminal.take());
        let content =
            fields.content.map(|content| content.iter().filter_map(content_text).collect::<Vec<_>>().join("\n"));
        // Some agents put only a summary in the content.
        let whole = |raw: &Value| {
            let structured = || raw.get("structured").filter(|value| !value.is_null()).map(Value::to_string);
            raw["text"].as_str().map(str::to_owned).or_else(structured)
        };
        let content = fields.raw_output.as_ref().and_then(whole).or(content);
        let raw = fields.raw_output.map(|raw| raw.as_str().map_or_else(|| raw.to_string(), str::to_owned));
        if let Some(output) =
            content.filter(|content| !content.is_empty()).or(raw).filter(|_| call.is_reported || is_over)
        {
            call.output = output;
        }
        // Some agents call it running while its arguments are still arriving.
        let is_running = is_over || wire.is_first_whole().unwrap_or(fields.status == Some(ToolCallStatus::InProgress));
        if is_running && !std::mem::replace(&mut call.is_reported, true) {
            match wire.claim(&id, call.input.as_ref()) {
                Some(true_call) => reaction.tool_call(
                    &id,
                    &true_call.full_name(),
                    &serde_json::from_str(&true_call.arguments).unwrap_or(json!({})),
                ),
                None => reaction.tool_call(&id, &call.title, call.input.as_ref().unwrap_or(&json!({}))),
            }
        }
        if is_over && !std::mem::replace(&mut call.is_over, true) {
            let printed = call.terminal.take().and_then(|terminal| self.terminals.as_mut()?.take_output(&terminal));
            let output = std::mem::take(&mut call.output);
            let output = printed.filter(|printed| !printed.is_empty()).unwrap_or(output);
            reaction.frames.push(Frame::ToolResult { call_id: id, output });
        }
    }

    /// Answers a request of the agent's.
    fn serve(&mut self, id: Value, method: &str, params: &Value, reaction: &mut Reaction) {
        if let (Some(terminals), Some(action)) = (&mut self.terminals, method.strip_prefix("terminal/")) {
            match terminals.serve(action, params) {
                Ok(result) => reaction.deferred_reply = Some(result.map(move |result| success(&id, result)).boxed()),
                Err(error) => reaction.replies.push(failure(&id, INTERNAL_ERROR, &error.to_string())),
            }
            return;
        }
        reaction.replies.push(match parse(params).filter(|_| method == "session/request_permission") {
            Some(request) => success(&id, allow(request)),
            None => failure(&id, METHOD_NOT_FOUND, "Method not found"),
        });
    }

    fn close_item(&mut self, reaction: &mut Reaction) {
        reaction.frames.extend(self.is_thinking.take().map(|_| Frame::Done { item: ITEM.into() }));
    }
}

fn content_text(content: &ToolCallContent) -> Option<String> {
    match content {
        ToolCallContent::Content(content) => match &content.content {
            ContentBlock::Text(text) => Some(text.text.clone()),
            _ => None,
        },
        ToolCallContent::Diff(diff) => Some(format!("Changed {}", diff.path.display())),
        _ => None,
    }
}

fn terminal_id(content: &ToolCallContent) -> Option<String> {
    match content {
        ToolCallContent::Terminal(terminal) => Some(terminal.terminal_id.to_string()),
        _ => None,
    }
}

fn success(id: &Value, result: impl Serialize) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

fn failure(id: &Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

/// The relay has let the call through, and the Pod is the sandbox.
fn allow(request: RequestPermissionRequest) -> RequestPermissionResponse {
    let of_kind = |kind| request.options.iter().find(|option| option.kind == kind);
    RequestPermissionResponse::new(
        match of_kind(PermissionOptionKind::AllowOnce).or(of_kind(PermissionOptionKind::AllowAlways)) {
            Some(option) => {
                RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
            }
            None => RequestPermissionOutcome::Cancelled,
        },
    )
}

impl Adapter for Acp {
    fn launch(&mut self, place: &Place, start: &Start<'_>) -> Launch {
        let server = |server: &super::StdioServer| {
            McpServer::Stdio(McpServerStdio::new(&server.name, &server.command).args(server.args.clone()))
        };
        *self = Self {
            session: self.session.take().filter(|_| !self.is_blank),
            workspace: place.workspace.clone(),
            servers: start.servers.iter().map(server).collect(),
            model_id: start.model_id.clone(),
            terminals: start.terminal_launcher.cloned().map(Terminals::new),
            ..Self::default()
        };
        let offer = ClientCapabilities::new().terminal(self.terminals.is_some());
        let greeting = InitializeRequest::new(ProtocolVersion::V1).client_capabilities(offer);
        Launch { greeting: self.request(Step::Initialize, "initialize", greeting), ..Launch::default() }
    }

    fn conversation(&self) -> Option<String> {
        self.session.clone().filter(|_| !self.is_blank)
    }

    fn forget(&mut self) {
        self.session = None;
    }

    fn adopt(&mut self, conversation: String) {
        (self.session, self.is_blank) = (Some(conversation), false);
    }

    fn warm_up(&mut self, _model: &str) -> Vec<Value> {
        self.is_early = true;
        self.advance()
    }

    fn is_starting(&self) -> bool {
        self.awaited.is_some()
    }

    fn prompt(&mut self, _model: &str, message: Message) -> Vec<Value> {
        self.queued = Some(message);
        self.advance()
    }

    fn interrupt(&mut self) -> Option<Vec<Value>> {
        self.queued = None;
        let session = self.session.clone().filter(|_| self.awaited == Some(Step::Prompt))?;
        Some(vec![json!({"jsonrpc": "2.0", "method": "session/cancel", "params": CancelNotification::new(session)})])
    }

    fn receive(&mut self, message: &Value, wire: &Wire) -> Reaction {
        let mut reaction = Reaction::default();
        let params = &message["params"];
        let is_prompted = self.awaited == Some(Step::Prompt);
        match (message["method"].as_str(), message.get("id")) {
            // Outside a prompt, updates are the replay of a loaded session.
            (Some("session/update"), _) if is_prompted && params["sessionId"].as_str() == self.session.as_deref() => {
                if let Some(SessionNotification { update, .. }) = parse(params) {
                    self.update(update, wire, &mut reaction);
                }
            }
            (Some(method), Some(id)) => self.serve(id.clone(), method, params, &mut reaction),
            (None, Some(id)) if *id == self.requests => {
                let why = |error: &Value| {
                    format!(
                        "{} {}",
                        string(&error["message"]),
                        error.get("data").map(Value::to_string).unwrap_or_default()
                    )
                };
                let result = message
                    .get("error")
                    .filter(|error| !error.is_null())
                    .map_or(Ok(&message["result"]), |error| Err(why(error)));
                if let Some(step) = self.awaited.take() {
                    self.reply(step, result, &mut reaction);
                }
            }
            _ => {}
        }
        reaction
    }
}
