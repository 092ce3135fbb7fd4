//! Human review.

use serde_json::json;
use uhp_operator::engine::*;

use crate::support::*;

async fn decide(engine: &Engine, decision: Decision) -> Ending {
    engine.decide("s", &engine.pending("s").await.unwrap()[0].id, decision).await.unwrap();
    engine.prompt("s", "").await.unwrap().ending
}

fn waiting(ending: Ending) -> usize {
    if let Ending::Suspended(pending) = ending { pending.len() } else { 0 }
}

#[tokio::test]
async fn a_batch_waits_whole_and_outlasts_its_engine() {
    let rig = Rig::new().await;
    let open = || rig.builder().hitl_enabled(true).build().unwrap();
    let bash = |command: &str| ("bash", json!({"command": command}));
    let batch = calls(&[("write", json!({"file_path": "free", "content": "x"})), bash("echo 1 >a"), bash("echo 2 >b")]);
    assert_eq!(waiting(rig.play(&open(), [batch]).await), 2);
    let modified = Decision::Approve {
        arguments: Some(json!({"command": "echo 3 >a"})),
        always: false,
        comment: Some("NOTE".into()),
    };
    assert_eq!(
        (waiting(decide(&open(), modified).await), rig.read("work/free"), rig.requests().len()),
        (1, String::new(), 1)
    );
    assert_eq!(decide(&open(), Decision::Reject(Some("NO".into()))).await, Ending::Answered("done".into()));
    assert_eq!(["free", "a", "b"].map(|name| rig.read(&format!("work/{name}"))), ["x", "3\n", ""]);
    assert!(rig.results()[1].contains("NOTE") && rig.results()[2].contains("NO"));
    assert!(matches!(open().prompt("s", "").await, Err(Error::NothingPending)));
}

#[tokio::test]
async fn each_decision_counts_once_unless_it_is_for_always() {
    let rig = Rig::new().await;
    let engine = rig.engine();
    engine.set_hitl_enabled(true);
    let add = || sh("echo [*] >>a");
    rig.play(&engine, [add()]).await;
    assert_eq!(decide(&engine, Decision::Reject(Some("stop".into()))).await, Ending::Stopped("stop".into()));
    rig.play(&engine, [add()]).await;
    rig.play(&engine, []).await;
    assert!(engine.pending("s").await.unwrap().is_empty());
    rig.play(&engine, [add(), add(), add(), add(), sh("echo [a] >>a")]).await;
    for decision in
        [Decision::Skip(None), Decision::APPROVE, Decision::Approve { arguments: None, always: true, comment: None }]
    {
        assert_eq!(waiting(decide(&engine, decision).await), 1);
    }
    assert_eq!(rig.read("work/a").lines().count(), 3);
    engine.disallow_tool("hitl");
    assert_eq!(waiting(rig.play(&engine, [sh("touch b")]).await), 0);
}

#[tokio::test]
async fn rules_strategies_and_subagents() {
    let rig = Rig::new().await;
    let rule = PermissionRule {
        tool_name: "write".into(),
        behavior: Behavior::Allow,
        pattern: Some("docs/*".into()),
        priority: None,
    };
    let builder =
        rig.builder().hitl_enabled(true).review_all_changes(true).bash_async_enabled(true).permission_rule(rule);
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
        assert_eq!(waiting(rig.play(&engine, [step]).await), pauses);
    }
    let task = call("task", json!({"agent_name": "bash", "prompt": "p"}));
    assert_eq!(waiting(rig.play(&engine, [task, sh("echo 1 >>child"), say("report")]).await), 1);
    decide(&engine, Decision::APPROVE).await;
    assert_eq!((rig.read("work/child"), rig.requests().len()), ("1\n".to_owned(), 4));
    has(&rig.results()[0], "report");
}
