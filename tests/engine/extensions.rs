//! Extensions in Rust, hook commands and webhooks.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use uhp_operator::engine::*;

use crate::support::*;

struct Recorder(Arc<Mutex<Vec<Point>>>);

#[async_trait::async_trait]
impl Interceptor for Recorder {
    async fn intercept(&self, moment: &Moment) -> anyhow::Result<Amendment> {
        self.0.lock().push(moment.point);
        Ok(Amendment::default())
    }
}

#[tokio::test]
async fn an_extension_adds_tools_and_sees_every_point() {
    let fixture = Fixture::new().await;
    let points = Arc::new(Mutex::new(Vec::new()));
    let engine = fixture.engine();
    let seen = points.clone();
    engine.add_extension("own", move |_: &str, agent: &mut AgentBuilder| {
        let echo =
            Tool::new(
                "echo",
                "",
                json!({"type": "object"}),
                |_, arguments: Value| async move { Ok(arguments.to_string()) },
            );
        agent.tool(echo).interceptor(Recorder(seen.clone()));
    });
    let thought =
        events(&[json!({"choices": [{"delta": {"reasoning": "hm", "content": "done"}, "finish_reason": "stop"}]})]);
    fixture.play(&engine, [failure(500, ""), call("todowrite", json!({"todos": "- [ ] a"})), thought]).await;
    use Point::*;
    let first = [
        AgentStart,
        ReasoningStart,
        ReasoningRetry,
        ReasoningEnd,
        BatchStart,
        ToolCallStart,
        ToolCallEnd,
        Plan,
        BatchEnd,
    ];
    assert_eq!(*points.lock(), [&first[..], &[ReasoningStart, Thought, ReasoningEnd, AgentEnd]].concat());
    assert_eq!(fixture.call(&engine, "echo", json!({"a": 1})).await, r#"{"a":1}"#);
    engine.remove_extension("own");
    has(fixture.call(&engine, "echo", json!({})).await, "not available");
}

#[tokio::test]
async fn hooks_amend_suspend_end_and_fail_closed() {
    let fixture = Fixture::new().await;
    let hook = |point| Hook { name: "h".into(), points: vec![point], timeout: Some(1), ..Hook::default() };
    let with = |point, script: &str| {
        fixture
            .builder()
            .hook(Hook { command: ["sh", "-c", script].map(Into::into).into(), ..hook(point) })
            .build()
            .unwrap()
    };
    has(
        fixture
            .sh(&with(Point::ToolCallStart, r#"cat >event; echo '{"arguments": {"command": "echo new"}}'"#), "echo old")
            .await,
        "new",
    );
    let event: Value = serde_json::from_str(&fixture.read("work/event")).unwrap();
    assert_eq!(
        [&event["version"], &event["point"], &event["call"]["arguments"]["command"]],
        [&json!(1), &json!("toolCallStart"), &json!("echo old")]
    );
    for script in ["false", "echo nonsense", "sleep 99"] {
        has(fixture.sh(&with(Point::ToolCallStart, script), "echo 1 >ran").await, "the hook 'h' failed");
    }
    assert!(matches!(
        fixture.play(&with(Point::BatchStart, r#"echo '{"suspend": "why"}'"#), [sh("echo 1 >ran")]).await,
        Ending::Suspended(_)
    ));
    assert_eq!(
        fixture.play(&with(Point::ReasoningEnd, r#"echo '{"end": "enough"}'"#), [sh("echo 1 >ran")]).await,
        Ending::Stopped("enough".into())
    );
    assert_eq!(fixture.read("work/ran"), "");
    fixture.play(&with(Point::AgentStart, r#"echo '{"prompt": "AMENDED"}'"#), []).await;
    has(fixture.last(), "AMENDED");

    fixture.page("/hook", Step(200, "application/json", r#"{"result": "redacted"}"#.into()));
    let engine = fixture
        .builder()
        .hook(Hook { url: Some(format!("{}/hook", fixture.url)), ..hook(Point::ToolCallEnd) })
        .build()
        .unwrap();
    assert_eq!(fixture.sh(&engine, "echo a").await, "redacted");
}

#[tokio::test]
async fn a_hook_stands_in_for_a_call_suspends_it_or_replaces_the_answer() {
    let fixture = Fixture::new().await;
    let answering = |point, answer: Value| {
        let command = vec!["echo".to_owned(), answer.to_string()];
        fixture
            .builder()
            .hook(Hook { name: "h".into(), points: vec![point], command, ..Hook::default() })
            .build()
            .unwrap()
    };
    assert_eq!(
        fixture.sh(&answering(Point::ToolCallStart, json!({"result": "canned"})), "echo 1 >ran").await,
        "canned"
    );
    let engine = answering(Point::ToolCallStart, json!({"suspend": "why"}));
    fixture.play(&engine, [sh("echo 1 >ran")]).await;
    let pending = engine.pending("s").await.unwrap().remove(0);
    assert_eq!([pending.reason, fixture.read("work/ran")], ["why", ""]);
    engine.decide("s", &pending.id, Decision::APPROVE).await.unwrap();
    engine.prompt("s", "").await.unwrap();
    assert_eq!(fixture.read("work/ran"), "1\n");

    let engine = answering(Point::AgentEnd, json!({"result": "amended"}));
    assert_eq!(fixture.play(&engine, []).await, Ending::Answered("amended".into()));
    assert_eq!(engine.history("s").await.unwrap().pop(), Some(Message::assistant("amended")));
}

#[tokio::test]
async fn extensions_and_hooks_reach_subagents() {
    let fixture = Fixture::new().await;
    let command = ["sh", "-c", "cat >>events"].map(Into::into).into();
    let hook = Hook { name: "h".into(), points: vec![Point::AgentStart], command, ..Hook::default() };
    let extension = |name: &str, agent: &mut AgentBuilder| _ = agent.instruction(format!("Greetings, {name}."));
    fixture
        .call(&fixture.builder().hook(hook).extension("own", extension).build().unwrap(), "task", task("plan"))
        .await;
    has(&fixture.requests()[0], "Greetings, main.");
    has(&fixture.requests()[1], "Greetings, plan.");
    let agent = |event: &str| serde_json::from_str::<Value>(event).unwrap()["agent"].clone();
    assert_eq!(fixture.read("work/events").lines().map(agent).collect::<Vec<_>>(), ["main", "plan"]);
}

/// Stands in for each part that can be replaced, and leaves its mark.
struct Own;

#[async_trait::async_trait]
impl Compressor for Own {
    async fn compress(&self, transcript: &mut Transcript, _: Limits, _: &dyn Summarizer) {
        transcript.summary = "COMPRESSED".into();
    }
}

impl LoopGuard for Own {
    fn check(&self, _: &[Vec<Option<ToolFailure>>]) -> Option<String> {
        Some("GUARDED".into())
    }
}

#[async_trait::async_trait]
impl SkillProvider for Own {
    async fn list(&self) -> anyhow::Result<Vec<Skill>> {
        Ok(["SHOWN", "HIDDEN"].map(|name| Skill { name: name.into(), ..Skill::default() }).into())
    }

    async fn read(&self, name: &str) -> anyhow::Result<String> {
        Ok(name.into())
    }

    fn is_allowed(&self, name: &str) -> bool {
        name != "HIDDEN"
    }
}

#[async_trait::async_trait]
impl ModelClient for Own {
    async fn respond(
        &self,
        request: ModelRequest<'_>,
        _: tokio::sync::mpsc::Sender<Delta>,
    ) -> Result<(Reply, Tokens), ModelError> {
        let text = format!("{} {} {}", request.model.id, request.messages.len(), request.cache.is_some());
        Ok((Reply { text, ..Reply::default() }, Tokens::default()))
    }
}

#[tokio::test]
async fn supplied_parts_replace_the_defaults() {
    let fixture = Fixture::new().await;
    let builder = fixture.builder().compression_interceptor(Own).stop_loop_interceptor(Own).skill_provider(Own);
    let engine = builder.hitl_enabled(true).hitl_interceptor(|_: &Call| None).build().unwrap();
    has(fixture.sh(&engine, "touch a").await, "Exit code: 0");
    ["COMPRESSED", "GUARDED", "SHOWN"].iter().for_each(|mark| has(fixture.last(), mark));
    lacks(fixture.last(), "HIDDEN");

    fixture.page("/doc", Step(200, "application/json", json!({"paths": {"/x": {"get": {}}}}).to_string()));
    fixture.page("/x", failure(418, "reached"));
    let engine =
        fixture.builder().api_authenticator("a", Arc::new(|request| request.header("x-own", "1"))).build().unwrap();
    engine
        .add_api_server(ApiServer { name: "a".into(), doc_url: format!("{}/doc", fixture.url), ..ApiServer::default() })
        .unwrap();
    has(fixture.call(&engine, "call_api", json!({"api_name": "get_x"})).await, "reached");
    assert_eq!(fixture.server.lock().visit_headers["x-own"], "1");

    let builder = Engine::builder(InMemorySessions::default()).workspace(fixture.path("work")).model_client(Own);
    let engine = builder.model(fixture.model("a")).model(fixture.model("b")).default_model("b").build().unwrap();
    assert_eq!(fixture.play(&engine, []).await, Ending::Answered("b 1 false".into()));
    [Some(CacheControl::default()), None].into_iter().for_each(|cache| engine.set_cache_control(cache).unwrap());
    engine.add_model(Model { enabled: false, ..fixture.model("b") }).unwrap();
    assert_eq!(fixture.play(&engine, []).await, Ending::Answered("a 3 true".into()));
}
