//! `uhp-runner engine` over stdio, with the scripted server in the relay's place.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::support::*;

struct Process(Child, Lines<BufReader<ChildStdout>>);

impl Process {
    async fn start(fixture: &Fixture, setup: Value) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_uhp-runner"));
        let mut child = command
            .arg("engine")
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut process = Self(child, lines);
        process.send(json!({"type": "start", "workspace": fixture.path("work"), "home": fixture.path("home"), "relay_url": fixture.url, "servers": {}, "setup": setup})).await;
        process
    }

    async fn send(&mut self, order: Value) {
        self.0.stdin.as_mut().unwrap().write_all(format!("{order}\n").as_bytes()).await.unwrap();
    }

    async fn prompt(&mut self, text: &str, reply: Value) {
        self.send(
            json!({"type": "prompt", "model": {"name": "big", "api": "openai-chat"}, "text": text, "reply": reply}),
        )
        .await;
    }

    async fn frames(&mut self) -> Vec<Value> {
        let mut frames: Vec<Value> = Vec::new();
        while frames.last().is_none_or(|frame| frame["type"] != "end") {
            let line = tokio::time::timeout(Duration::from_secs(30), self.1.next_line()).await.unwrap();
            frames.push(serde_json::from_str(&line.unwrap().unwrap()).unwrap());
        }
        frames
    }

    async fn turn(&mut self, text: &str, reply: Value) -> Value {
        self.prompt(text, reply).await;
        self.frames().await.into()
    }
}

#[tokio::test]
async fn a_session_is_interrupted_and_carried_on_by_another_process() {
    let fixture = Fixture::new().await;
    fixture.write("home/.uhp/skills/tides/SKILL.md", "---\ndescription: TABLES\n---\n");
    let mut process = Process::start(&fixture, Value::Null).await;
    fixture.script([call("task", json!({"agent_name": "bash", "prompt": "p"})), sh("echo hi"), say("private")]);
    let frames = process.turn("FIRST", Value::Null).await;
    let of_type = |kind: &str, field: &str| {
        frames
            .as_array()
            .unwrap()
            .iter()
            .filter(|frame| frame["type"] == kind)
            .map(|frame| frame[field].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        [of_type("tool_call", "name"), of_type("text", "delta"), of_type("end", "outcome")].concat(),
        ["task", "bash", "done", "completed"]
    );
    has(fixture.last(), "TABLES");

    fixture.script([sh("echo $$ >pid; sleep 99")]);
    process.prompt("SECOND", Value::Null).await;
    eventually(|| !fixture.read("work/pid").is_empty()).await;
    process.send(json!({"type": "interrupt"})).await;
    assert_eq!(process.frames().await.pop().unwrap()["outcome"], "cancelled");
    eventually(|| !is_running(&fixture.read("work/pid"))).await;
    Process::start(&fixture, Value::Null).await.turn("third", Value::Null).await;
    ["FIRST", "SECOND"].iter().for_each(|prompt| has(fixture.last(), prompt));
    assert_eq!(fixture.path("work").read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn a_decision_is_for_one_call_once() {
    let fixture = Fixture::new().await;
    let mut process = Process::start(&fixture, json!({"tools": ["*"], "hitl_enabled": true})).await;
    fixture.script([calls(&[
        ("bash", json!({"command": "echo 1 >>a"})),
        ("write", json!({"file_path": "b", "content": "2"})),
    ])]);
    let decision = |frames: &Value| {
        let [.., text, _, ask, end] = &frames.as_array().unwrap()[..] else { panic!("{frames}") };
        assert_eq!(
            (&text["delta"], &end["outcome"]),
            (&ask["question"]["prompt"], &json!({"incomplete": "input_required"}))
        );
        json!({"decided": {"call": ask["question"]["uhpop_call"], "decision": "approve"}})
    };
    let first = decision(&process.turn("go", Value::Null).await);
    let mut second = decision(&process.turn("", first.clone()).await);
    second["decided"]["arguments"] = json!({"content": "3"});
    has(process.turn("", second).await, "completed");
    process.turn("", first).await;
    has(fixture.last(), "no longer pending");
    assert_eq!([fixture.read("work/a"), fixture.read("work/b")], ["1\n", "3"]);
}

#[tokio::test]
async fn grants_memory_search_apis_and_hooks_go_through_the_relay() {
    let fixture = Fixture::new().await;
    for (path, body) in [
        ("grants", json!({"tools": ["*"], "disallowedTools": ["Bash"]})),
        ("memory", json!({"entries": [{"key": "k", "fact": "RECALLED", "importance": 5, "scope": "user"}]})),
        ("search", json!({"hits": [{"title": "FOUND", "url": "", "snippet": ""}]})),
        ("apis/a/doc", json!({"servers": [{"url": "https://elsewhere.test/v2"}], "paths": {"/x": {"get": {}}}})),
        ("apis/a/call/v2/x", json!("CALLED")),
        ("hooks/h", json!({"prompt": "HOOKED"})),
    ] {
        fixture.page(&format!("/engine/{path}"), Step(200, "application/json", body.to_string()));
    }
    let options = json!({"apiServers": [{"name": "a", "docUrl": ""}], "extensions": [{"name": "h", "points": ["agentStart"], "url": ""}]});
    fixture.script([calls(&[
        ("bash", json!({"command": "ls"})),
        ("websearch", json!({"query": "q"})),
        ("call_api", json!({"api_name": "get_x"})),
    ])]);
    Process::start(&fixture, json!({"tools": ["*"], "has_search": true, "options": options}))
        .await
        .turn("go", Value::Null)
        .await;
    ["withdrawn", "RECALLED", "FOUND", "CALLED", "HOOKED"].iter().for_each(|part| has(fixture.last(), part));
    has(
        Process::start(&fixture, json!({"options": {"maxTurns": 0}})).await.turn("go", Value::Null).await,
        "maxTurns: must be",
    );
}
