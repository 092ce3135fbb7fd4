//! Codex, over the JSON-RPC of `codex app-server`.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Adapter, Launch, Message, Place, Reaction, Start, result_text, string};
use crate::link::{Cause, Frame, Outcome};
use crate::runner::wire::Wire;

const SETTINGS: [&str; 15] = [
    "check_for_update_on_startup=false",
    "web_search=\"disabled\"",
    "analytics.enabled=false",
    "feedback.enabled=false",
    "features.plugins=false",
    "features.apps=false",
    "features.unbounded_connection_retries=false",
    "features.omit_skill_descriptions=false",
    "model_provider=\"uhp\"",
    "model_providers.uhp.name=\"uhp\"",
    "model_providers.uhp.wire_api=\"responses\"",
    "model_providers.uhp.request_max_retries=1",
    // These carry a turn over an operator restart in the middle of an answer.
    "model_providers.uhp.stream_max_retries=4",
    // The runner keeps the deadlines.
    "model_providers.uhp.stream_idle_timeout_ms=3600000",
    // Wait for each MCP server's own timeout. By default a turn starts after a second, without a slower one's tools.
    "mcp_optional_startup_grace_ms=0",
];

/// What Codex assumes of a model that it does not know. For those that it knows, it picks its own window.
const USUAL_CONTEXT_TOKENS: u32 = 272_000;

/// In code mode, tools are called from a script, where the relay cannot stop them. These have switches.
const FEATURES: [(&str, &str); 3] =
    [("exec_command", "shell_tool"), ("view_image", "view_image"), ("spawn_agent", "multi_agent")];

/// Apart from steering, only one request of each method is open at a time, so the method serves as its id.
fn request(method: &str, params: Value) -> Value {
    json!({"id": method, "method": method, "params": params})
}

#[derive(Default)]
pub struct Codex {
    workspace: String,
    /// The thread to resume. Codex saves one when its first turn starts.
    saved_thread: Option<String>,
    link: Link,
    /// The model of a thread to open before any prompt.
    early: Option<String>,
    turn: Turn,
    /// Items whose content has been reported since they started.
    reported: HashSet<String>,
    /// The number and the text of each steering message that it has not taken up yet. It drops them as the turn ends.
    queued: Vec<(usize, String)>,
}

#[derive(Default, PartialEq)]
enum Link {
    #[default]
    Greeting,
    NoThread,
    Opening,
    Thread(String),
}

#[derive(Default)]
enum Turn {
    #[default]
    None,
    /// Waiting for the thread.
    Queued {
        model: String,
        input: Vec<Value>,
        earlier: String,
    },
    Starting {
        interrupted: bool,
    },
    Running(String),
}

impl Codex {
    /// The next request that a queued prompt needs, if the link is ready for one.
    fn advance(&mut self) -> Vec<Value> {
        let (model, prompt) = match (&self.turn, &self.early) {
            (Turn::Queued { model, input, earlier }, _) => (model, Some((input, earlier))),
            (Turn::None, Some(model)) => (model, None),
            _ => return Vec::new(),
        };
        match (&self.link, prompt) {
            (Link::Greeting | Link::Opening, _) | (Link::Thread(_), None) => Vec::new(),
            (Link::NoThread, _) => {
                self.link = Link::Opening;
                // The Pod is the sandbox.
                let mut params = json!({"cwd": self.workspace, "model": model, "approvalPolicy": "never", "sandbox": "danger-full-access"});
                let Some(thread) = &self.saved_thread else { return vec![request("thread/start", params)] };
                params["threadId"] = json!(thread);
                params["excludeTurns"] = json!(true);
                vec![request("thread/resume", params)]
            }
            (Link::Thread(thread), Some((input, earlier))) => {
                let is_blank = self.saved_thread.is_none() && !earlier.is_empty();
                let input: Vec<_> = is_blank
                    .then(|| json!({"type": "text", "text": earlier}))
                    .into_iter()
                    .chain(input.clone())
                    .collect();
                let params = json!({"threadId": thread, "model": model, "input": input});
                self.turn = Turn::Starting { interrupted: false };
                vec![request("turn/start", params)]
            }
        }
    }

    fn reply(&mut self, method: &str, result: &Value, reaction: &mut Reaction) {
        match method {
            "initialize" => {
                self.link = Link::NoThread;
                reaction.replies.push(json!({"method": "initialized"}));
            }
            "thread/start" | "thread/resume" => self.link = Link::Thread(string(&result["thread"]["id"])),
            _ => {}
        }
        reaction.replies.extend(self.advance());
    }

    fn refusal(&mut self, method: &str, error: &Value, reaction: &mut Reaction) {
        // Both are refused when the turn has just ended by itself.
        if method == "turn/interrupt" || method.starts_with("turn/steer/") {
            return;
        }
        if self.link == Link::Opening {
            (self.link, self.early) = (Link::NoThread, None);
        }
        // Its file is gone or damaged, so a new one is told the conversation.
        if method == "thread/resume" {
            self.saved_thread = None;
            return reaction.replies.extend(self.advance());
        }
        self.end(
            Outcome::failed(Cause::HarnessError, format!("Codex refused {method}: {}", string(&error["message"]))),
            reaction,
        );
    }

    fn end(&mut self, outcome: Outcome, reaction: &mut Reaction) {
        self.turn = Turn::None;
        self.reported.clear();
        self.queued.clear();
        reaction.end(outcome);
    }

    fn notification(&mut self, method: &str, params: &Value, reaction: &mut Reaction) {
        if let (Turn::Starting { interrupted }, Link::Thread(thread)) = (&self.turn, &self.link)
            && method == "turn/started"
            && params["threadId"] == **thread
        {
            let interrupted = *interrupted;
            self.saved_thread = Some(thread.clone());
            self.turn = Turn::Running(string(&params["turn"]["id"]));
            if interrupted {
                reaction.replies.extend(self.interrupt().unwrap_or_default());
            }
        }
        // Subagents, and commands that outlive their turn, report under other turn ids.
        if !matches!(&self.turn, Turn::Running(turn) if params["turnId"] == **turn || params["turn"]["id"] == **turn) {
            return;
        }
        let item = string(&params["itemId"]);
        let delta = string(&params["delta"]);
        match method {
            "item/agentMessage/delta" => {
                self.reported.insert(item.clone());
                reaction.frames.push(Frame::Text { item, delta });
            }
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                self.reported.insert(item.clone());
                reaction.frames.push(Frame::Reasoning { item, delta });
            }
            "item/reasoning/summaryPartAdded" if self.reported.contains(&item) => {
                reaction.frames.push(Frame::Reasoning { item, delta: "\n\n".into() });
            }
            "item/started" => self.report_call(&params["item"], reaction),
            "item/completed" => self.item_completed(&params["item"], reaction),
            "error" => reaction.frames.push(Frame::Cut),
            "turn/completed" if params["turn"]["status"] == "completed" => self.end(Outcome::Completed, reaction),
            "turn/completed" => {
                let reason = params["turn"]["error"]["message"].as_str().unwrap_or("the turn was interrupted");
                self.end(Outcome::failed(Cause::HarnessError, format!("Codex failed: {reason}")), reaction);
            }
            _ => {}
        }
    }

    fn report_call(&mut self, item: &Value, reaction: &mut Reaction) {
        let id = string(&item["id"]);
        if let Some((name, arguments)) = call(item)
            && self.reported.insert(id.clone())
        {
            reaction.tool_call(&id, &name, &arguments);
        }
    }

    fn item_completed(&mut self, item: &Value, reaction: &mut Reaction) {
        self.report_call(item, reaction);
        if item["type"] == "userMessage"
            && let Some(place) = self.queued.iter().position(|(_, text)| item["content"][0]["text"] == *text)
        {
            reaction.heard.push(self.queued.remove(place).0);
            // For it, Codex abandons an answer that is still streaming.
            reaction.frames.push(Frame::Cut);
        }
        let id = string(&item["id"]);
        let reported = self.reported.remove(&id);
        let frame = match item["type"].as_str() {
            Some("agentMessage") if !reported => Frame::Text { item: id.clone(), delta: string(&item["text"]) },
            Some("reasoning") if !reported => {
                let parts: Vec<_> = item["summary"].as_array().into_iter().flatten().map(string).collect();
                Frame::Reasoning { item: id.clone(), delta: parts.join("\n\n") }
            }
            Some("agentMessage" | "reasoning") => return reaction.frames.push(Frame::Done { item: id }),
            _ if reported => return reaction.frames.push(Frame::ToolResult { call_id: id, output: call_result(item) }),
            _ => return,
        };
        reaction.frames.extend([frame, Frame::Done { item: id }]);
    }
}

/// The tool's name and arguments, if `item` is a tool call.
fn call(item: &Value) -> Option<(String, Value)> {
    let named = |name: &str, arguments| Some((name.to_owned(), arguments));
    match item["type"].as_str()? {
        "commandExecution" => named("exec_command", json!({"cmd": item["command"], "workdir": item["cwd"]})),
        "fileChange" => named("apply_patch", json!({"changes": item["changes"]})),
        "imageView" => named("view_image", json!({"path": item["path"]})),
        "webSearch" => named("web_search", json!({"query": item["query"]})),
        "mcpToolCall" => {
            named(&format!("mcp__{}__{}", string(&item["server"]), string(&item["tool"])), item["arguments"].clone())
        }
        "collabAgentToolCall" => named(&string(&item["tool"]), json!({"prompt": item["prompt"]})),
        _ => None,
    }
}

fn call_result(item: &Value) -> String {
    match item["type"].as_str() {
        Some("commandExecution") => match (string(&item["aggregatedOutput"]), item["exitCode"].as_i64()) {
            (output, None | Some(0)) => output,
            (output, Some(code)) => format!("Exit code {code}\n{output}"),
        },
        Some("mcpToolCall") if item["error"].is_object() => string(&item["error"]["message"]),
        Some("mcpToolCall") => result_text(&item["result"]["content"]),
        _ => item["status"].as_str().unwrap_or("completed").to_owned(),
    }
}

impl Adapter for Codex {
    fn launch(&mut self, place: &Place, start: &Start<'_>) -> Launch {
        *self = Self {
            workspace: place.workspace.display().to_string(),
            saved_thread: self.saved_thread.take(),
            ..Self::default()
        };
        let base_url = format!("model_providers.uhp.base_url=\"{}/v1\"", place.relay_url);
        let servers = start.servers.iter().map(|server| {
            format!(
                "mcp_servers.{}={{command={},args={},tool_timeout_sec=3600}}",
                server.name,
                json!(server.command),
                json!(server.args)
            )
        });
        let is_disabled = |tool: &str| start.disabled_tools.iter().any(|disabled| disabled == tool);
        let features = FEATURES
            .iter()
            .filter(|(tool, _)| is_disabled(tool))
            .map(|(_, feature)| format!("features.{feature}=false"));
        let small_context = Some(start.capabilities.context()).filter(|tokens| *tokens < USUAL_CONTEXT_TOKENS);
        let context = small_context.map(|tokens| format!("model_context_window={tokens}"));
        let own: Vec<_> = servers.chain(features).chain(context).chain([base_url]).collect();
        let settings = SETTINGS.into_iter().chain(own.iter().map(String::as_str)).flat_map(|setting| ["-c", setting]);
        let client = json!({"clientInfo": {"name": "uhp-runner", "version": env!("CARGO_PKG_VERSION")}});
        Launch {
            arguments: ["app-server"].into_iter().chain(settings).map(str::to_owned).collect(),
            greeting: vec![request("initialize", client)],
            ..Launch::default()
        }
    }

    fn switches_model(&self) -> bool {
        true
    }

    fn conversation(&self) -> Option<String> {
        self.saved_thread.clone()
    }

    fn adopt(&mut self, conversation: String) {
        self.saved_thread = Some(conversation);
    }

    fn warm_up(&mut self, model: &str) -> Vec<Value> {
        self.early = Some(model.to_owned());
        self.advance()
    }

    fn is_starting(&self) -> bool {
        matches!(self.link, Link::Greeting | Link::Opening)
    }

    /// Codex fills its state database before it answers the greeting. If it is killed meanwhile, the next Codex
    /// waits 30 seconds for that work to finish, and then exits.
    fn may_be_killed(&self) -> bool {
        !matches!(self.link, Link::Greeting)
    }

    fn prompt(&mut self, model: &str, Message { text, images, earlier, .. }: Message) -> Vec<Value> {
        let images = images.iter().map(|image| {
            json!({"type": "image", "url": format!("data:{};base64,{}", image.media_type, BASE64_STANDARD.encode(&image.bytes))})
        });
        let input = images.chain([json!({"type": "text", "text": text})]).collect();
        self.turn = Turn::Queued { model: model.to_owned(), input, earlier };
        self.advance()
    }

    fn can_steer(&self) -> bool {
        true
    }

    fn steer(&mut self, number: usize, text: &str) -> Vec<Value> {
        let (Turn::Running(turn), Link::Thread(thread)) = (&self.turn, &self.link) else { return Vec::new() };
        let params = json!({"threadId": thread, "expectedTurnId": turn, "input": [{"type": "text", "text": text}]});
        self.queued.push((number, text.to_owned()));
        vec![json!({"id": format!("turn/steer/{number}"), "method": "turn/steer", "params": params})]
    }

    fn interrupt(&mut self) -> Option<Vec<Value>> {
        match (&mut self.turn, &self.link) {
            (Turn::Running(turn), Link::Thread(thread)) => {
                Some(vec![request("turn/interrupt", json!({"threadId": thread, "turnId": turn}))])
            }
            (Turn::Starting { interrupted }, _) => {
                *interrupted = true;
                Some(Vec::new())
            }
            (turn, _) => {
                *turn = Turn::None;
                None
            }
        }
    }

    fn receive(&mut self, message: &Value, _wire: &Wire) -> Reaction {
        let mut reaction = Reaction::default();
        match (message["method"].as_str(), message.get("id")) {
            (Some(method), None) => self.notification(method, &message["params"], &mut reaction),
            (Some(_), Some(id)) => {
                reaction
                    .replies
                    .push(json!({"id": id, "error": {"code": -32601, "message": "Nobody is here to answer."}}));
            }
            (None, Some(id)) => match message.get("error") {
                Some(error) => self.refusal(&string(id), error, &mut reaction),
                None => self.reply(&string(id), &message["result"], &mut reaction),
            },
            (None, None) => {}
        }
        reaction
    }

    /// Killing the code-mode host fails the model's next tool call.
    fn helpers(&self) -> &'static [&'static str] {
        &["codex-code-mode"]
    }
}
