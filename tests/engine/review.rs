//! Human review.

use serde_json::{Value, json};
use uhp_operator::engine::*;

use crate::support::*;

const ALWAYS: Decision = Decision::Approve { arguments: None, always: true, comment: None };

fn ruled(fixture: &Fixture, rules: Value) -> Builder {
    let rules: Vec<PermissionRule> = serde_json::from_value(rules).unwrap();
    rules.into_iter().fold(fixture.builder().hitl_enabled(true).review_all_changes(true), Builder::permission_rule)
}

async fn decide(engine: &Engine, decision: Decision) -> Ending {
    engine.decide("s", &engine.pending("s").await.unwrap()[0].id, decision).await.unwrap();
    engine.prompt("s", "").await.unwrap().ending
}

#[tokio::test]
async fn a_batch_waits_whole_and_outlasts_its_engine() {
    let fixture = Fixture::new().await;
    let open = || fixture.builder().hitl_enabled(true).build().unwrap();
    let bash = |command: &str| ("bash", json!({"command": command}));
    let batch = calls(&[("write", json!({"file_path": "free", "content": "x"})), bash("echo 1 >a"), bash("echo 2 >b")]);
    assert_eq!(waiting(fixture.play(&open(), [batch]).await), 2);
    let modified = Decision::Approve {
        arguments: Some(json!({"command": "echo 3 >a"})),
        always: false,
        comment: Some("NOTE".into()),
    };
    assert_eq!(
        (waiting(decide(&open(), modified).await), fixture.read("work/free"), fixture.requests().len()),
        (1, String::new(), 1)
    );
    assert_eq!(decide(&open(), Decision::Reject(Some("NO".into()))).await, Ending::Answered("done".into()));
    assert_eq!(["free", "a", "b"].map(|name| fixture.read(&format!("work/{name}"))), ["x", "3\n", ""]);
    assert!(fixture.results()[1].contains("NOTE") && fixture.results()[2].contains("NO"));
    assert!(matches!(open().prompt("s", "").await, Err(Error::NothingPending)));
}

#[tokio::test]
async fn each_decision_counts_once_unless_it_is_for_always() {
    let fixture = Fixture::new().await;
    let engine = fixture.engine();
    engine.set_hitl_enabled(true);
    let add = || sh("echo [*] >>a");
    fixture.play(&engine, [add()]).await;
    assert_eq!(decide(&engine, Decision::Reject(Some("stop".into()))).await, Ending::Stopped("stop".into()));
    fixture.play(&engine, [add()]).await;
    fixture.play(&engine, []).await;
    assert!(engine.pending("s").await.unwrap().is_empty());
    fixture.play(&engine, [add(), add(), add(), add(), sh("echo [a] >>a")]).await;
    for decision in [Decision::Skip(None), Decision::APPROVE, ALWAYS] {
        assert_eq!(waiting(decide(&engine, decision).await), 1);
    }
    assert_eq!(fixture.read("work/a").lines().count(), 3);
    engine.disallow_tool("hitl");
    assert_eq!(waiting(fixture.play(&engine, [sh("touch b")]).await), 0);
}

#[tokio::test]
async fn rules_strategies_and_subagents() {
    let fixture = Fixture::new().await;
    let rule = PermissionRule {
        tool_name: "write".into(),
        behavior: Behavior::Allow,
        pattern: Some("docs/*".into()),
        priority: None,
    };
    let builder =
        fixture.builder().hitl_enabled(true).review_all_changes(true).bash_async_enabled(true).permission_rule(rule);
    let engine = builder.review_strategy("now", |_: &Call| Some("why".to_owned())).build().unwrap();
    let write = |path: &str| call("write", json!({"file_path": path, "content": "x"}));
    let start = call("bash_start", json!({"command": "touch a"}));
    for (step, pauses) in [
        (write("docs/a"), 0),
        (write("docs/../a"), 1),
        (write("a"), 1),
        (sh("ls"), 0),
        (start, 1),
        (call("now", json!({})), 1),
    ] {
        assert_eq!(waiting(fixture.play(&engine, [step]).await), pauses);
    }
    let task = call("task", json!({"agent_name": "bash", "prompt": "p"}));
    assert_eq!(waiting(fixture.play(&engine, [task, sh("echo 1 >>child"), say("report")]).await), 1);
    decide(&engine, Decision::APPROVE).await;
    assert_eq!((fixture.read("work/child"), fixture.requests().len()), ("1\n".to_owned(), 4));
    has(&fixture.results()[0], "report");
}

#[tokio::test]
async fn a_grant_of_a_whole_tool_yields_to_configured_rules() {
    let fixture = Fixture::new().await;
    let rules = json!([
        {"toolName": "write", "behavior": "ask", "pattern": "asked"},
        {"toolName": "write", "behavior": "deny", "pattern": "denied", "priority": -5},
    ]);
    let engine = ruled(&fixture, rules).build().unwrap();
    let write = |path: &str| call("write", json!({"file_path": path, "content": "x"}));
    fixture.play(&engine, [write("a")]).await;
    decide(&engine, ALWAYS).await;
    for (path, pauses) in [("b", 0), ("asked", 1), ("denied", 1)] {
        assert_eq!(waiting(fixture.play(&engine, [write(path)]).await), pauses, "{path}");
    }
}

#[tokio::test]
async fn a_rule_matches_what_a_call_reaches_however_it_is_spelled() {
    let fixture = Fixture::new().await;
    ["work/secrets/key", "work/docs/a", "outside/key"].iter().for_each(|name| fixture.write(name, ""));
    for (target, link) in [("../secrets/key", "work/docs/link"), ("../outside/key", "work/out")] {
        std::os::unix::fs::symlink(target, fixture.path(link)).unwrap();
    }
    fixture.page("/doc", json_page(json!({"paths": {"/x": {"get": {}}}})));
    let rules = json!([
        {"toolName": "read", "behavior": "deny", "pattern": "secrets/*"},
        {"toolName": "read", "behavior": "ask", "pattern": "@data/*"},
        {"toolName": "grep", "behavior": "ask", "pattern": "./secrets/*"},
        {"toolName": "write", "behavior": "allow", "pattern": "docs/*"},
        {"toolName": "call_api", "behavior": "ask", "pattern": "a.get_x"},
        {"toolName": "webfetch", "behavior": "ask", "pattern": format!("{}/private/*", fixture.url)},
    ]);
    let engine = ruled(&fixture, rules)
        .mount(Mount::new("@vault", "secrets", MountKind::Files))
        .mount(Mount::new("@data", fixture.path("outside"), MountKind::Files))
        .api_server(ApiServer { name: "a".into(), doc_url: format!("{}/doc", fixture.url), ..ApiServer::default() })
        .build()
        .unwrap();
    for (tool, field, value, pauses) in [
        ("read", "file_path", "docs/a", 0),
        ("read", "file_path", "docs/../secrets/key", 1),
        ("read", "file_path", "docs/link", 1),
        ("read", "file_path", "@vault/key", 1),
        ("read", "file_path", "out", 1),
        ("grep", "path", "docs", 0),
        ("grep", "path", "docs/../secrets", 1),
        ("write", "file_path", "./docs/b", 0),
        ("write", "file_path", "docs/link", 1),
        ("call_api", "api_name", "GET_X", 1),
        ("webfetch", "url", &format!("{}/a/../private/b", fixture.url), 1),
    ] {
        assert_eq!(waiting(fixture.play(&engine, [call(tool, json!({field: value}))]).await), pauses, "{tool} {value}");
    }
}

#[tokio::test]
async fn typed_input_is_reviewed_as_a_command() {
    let fixture = Fixture::new().await;
    let rules = json!([{"toolName": "bash", "behavior": "allow", "pattern": "cargo *"}]);
    let engine = ruled(&fixture, rules).bash_async_enabled(true).build().unwrap();
    for (chars, pauses) in [
        ("cargo test\n", 0),
        ("cargo test; touch a\n", 1),
        ("cargo test\ntouch a\n", 1),
        ("cargo test >a\n", 1),
        ("cargo run sudo\n", 1),
        ("ls\n", 1),
        ("\n", 1),
    ] {
        let typing = call("bash_stdin", json!({"session_id": "none", "chars": chars}));
        assert_eq!(waiting(fixture.play(&engine, [typing]).await), pauses, "{chars}");
    }
}
