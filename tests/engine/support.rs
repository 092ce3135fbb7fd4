//! A scripted model on loopback, which can also serve fixed pages, and a folder to work in.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::{Value, json};
use uhp_operator::engine::{Api, Builder, Ending, Engine, FileSessions, Model};
use uhp_operator::provider;

#[derive(Clone)]
pub struct Step(pub u16, pub &'static str, pub String);

pub fn events(events: &[Value]) -> Step {
    Step(200, "text/event-stream", events.iter().map(|event| format!("data: {event}\n\n")).collect())
}

fn chunk(delta: Value) -> Step {
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 1});
    let Step(status, kind, body) =
        events(&[json!({"choices": [{"delta": delta, "finish_reason": "stop"}], "usage": usage})]);
    Step(status, kind, body + "data: [DONE]\n\n")
}

pub fn say(text: &str) -> Step {
    chunk(json!({"content": text}))
}

pub fn calls(calls: &[(&str, Value)]) -> Step {
    let call = |(index, (name, arguments)): (usize, &(&str, Value))| json!({"index": index, "id": format!("c{index}"), "function": {"name": name, "arguments": arguments.to_string()}});
    chunk(json!({"tool_calls": calls.iter().enumerate().map(call).collect::<Vec<_>>()}))
}

pub fn call(name: &str, arguments: Value) -> Step {
    calls(&[(name, arguments)])
}

pub fn sh(command: &str) -> Step {
    call("bash", json!({"command": command}))
}

pub fn failure(status: u16, message: &str) -> Step {
    Step(status, "application/json", json!({"error": {"message": message}}).to_string())
}

pub fn json_page(body: Value) -> Step {
    Step(200, "application/json", body.to_string())
}

/// What a Pod's broker answers for an API that it cannot reach.
pub fn unreachable_api() -> Step {
    Step(502, "1", String::new())
}

#[derive(Default)]
pub struct Server {
    script: VecDeque<Step>,
    pages: HashMap<String, Step>,
    pub requests: Vec<Value>,
    pub headers: HeaderMap,
    /// The other requests, each as its URI and its body.
    pub visits: Vec<String>,
    pub visit_headers: HeaderMap,
}

async fn serve(
    State(server): State<Arc<Mutex<Server>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let mut server = server.lock();
    let Step(status, kind, body) = if provider::Call::recognise(&method, &uri).is_some() {
        let request: Value = serde_json::from_str(&body).unwrap();
        let is_summary = request["model"] == "small";
        server.requests.push(request);
        server.headers = headers;
        if is_summary { say("the gist") } else { server.script.pop_front().unwrap_or_else(|| say("done")) }
    } else {
        server.visit_headers = headers;
        server.visits.push(format!("{uri} {body}"));
        server.pages.get(uri.path()).cloned().unwrap_or_else(|| failure(404, "no such page"))
    };
    let header = match (status, kind) {
        (302, _) => "location",
        (502, "1") => "uhp-unreachable",
        _ => "content-type",
    };
    (StatusCode::from_u16(status).unwrap(), [(header, kind)], body).into_response()
}

pub struct Fixture {
    pub url: String,
    pub server: Arc<Mutex<Server>>,
    folder: tempfile::TempDir,
}

impl Fixture {
    pub async fn new() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let fixture = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            server: Arc::default(),
            folder: tempfile::tempdir().unwrap(),
        };
        tokio::spawn(uhp_operator::net::serve(
            listener,
            None,
            axum::Router::new().fallback(serve).with_state(fixture.server.clone()),
        ));
        ["work", "home", "outside"].iter().for_each(|name| std::fs::create_dir(fixture.path(name)).unwrap());
        fixture
    }

    pub fn builder(&self) -> Builder {
        Engine::builder(FileSessions::new(self.path("sessions")))
            .workspace(self.path("work"))
            .user_home(self.path("home"))
            .scratch_folders(Vec::new())
            .retry_pause(Duration::from_millis(1))
            .model(self.model("big"))
            .tools(["**"])
    }

    pub fn engine(&self) -> Engine {
        self.builder().build().unwrap()
    }

    pub fn model(&self, id: &str) -> Model {
        Model::new(Api::OpenaiChat, id).url(&self.url)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn page(&self, path: &str, page: Step) {
        self.server.lock().pages.insert(path.to_owned(), page);
    }

    pub fn take_visits(&self) -> Vec<String> {
        std::mem::take(&mut self.server.lock().visits)
    }

    /// After these steps the model says "done". Earlier requests are forgotten.
    pub fn script(&self, steps: impl IntoIterator<Item = Step>) {
        let mut server = self.server.lock();
        (server.script, server.requests) = (steps.into_iter().collect(), Vec::new());
    }

    pub async fn play(&self, engine: &Engine, steps: impl IntoIterator<Item = Step>) -> Ending {
        self.script(steps);
        engine.prompt("s", "go").await.unwrap().ending
    }

    /// The result of one call.
    pub async fn call(&self, engine: &Engine, name: &str, arguments: Value) -> String {
        assert_eq!(self.play(engine, [call(name, arguments)]).await, Ending::Answered("done".into()));
        self.results().remove(0)
    }

    pub async fn sh(&self, engine: &Engine, command: &str) -> String {
        self.call(engine, "bash", json!({"command": command})).await
    }

    pub fn requests(&self) -> Vec<Value> {
        self.server.lock().requests.clone()
    }

    pub fn last(&self) -> Value {
        self.requests().pop().unwrap()
    }

    pub fn results(&self) -> Vec<String> {
        let request = self.last();
        let results = request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
        results.map(|result| result["content"].as_str().unwrap().to_owned()).collect()
    }

    pub fn system_prompt(&self) -> String {
        self.last()["messages"][0]["content"].as_str().unwrap().to_owned()
    }

    pub fn offers(&self, tool: &str) -> bool {
        offers(&self.last(), tool)
    }
}

pub fn offers(request: &Value, tool: &str) -> bool {
    offered(request).contains(&tool)
}

pub fn offered(request: &Value) -> Vec<&str> {
    request["tools"].as_array().into_iter().flatten().filter_map(|tool| tool["function"]["name"].as_str()).collect()
}

pub fn task(agent: &str) -> Value {
    json!({"agent_name": agent, "prompt": "look", "description": "d"})
}

/// How many calls wait for review.
pub fn waiting(ending: Ending) -> usize {
    if let Ending::Suspended(pending) = ending { pending.len() } else { 0 }
}

#[track_caller]
pub fn has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "no {part:?} in {text}");
}

#[track_caller]
pub fn lacks(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(!text.contains(part), "{part:?} in {text}");
}

pub async fn eventually(holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.expect("the condition holds in time");
}

pub fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|stat| !stat.contains(") Z "))
}
