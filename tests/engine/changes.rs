//! Changes to an engine that is in use.

use serde_json::{Value, json};
use uhp_operator::engine::*;

use crate::support::*;

#[tokio::test]
async fn changes_show_in_the_next_run() {
    let fixture = Fixture::new().await;
    let engine = fixture.engine();
    engine.add_model(fixture.model("other")).unwrap();
    engine.set_default_model("other").unwrap();
    ["Be terse.", ""].iter().for_each(|prompt| engine.set_system_prompt(prompt));
    engine.tool_permission_reset(&["pi", "task"], &["ls"]);
    engine.allow_tool("list");
    engine.disallow_tool("bash");
    engine.set_subagent_enabled(false);
    has(fixture.sh(&engine, "touch a").await, "not available");
    assert_eq!(
        ["ls", "read", "grep", "bash", "task"].map(|tool| fixture.offers(tool)),
        [true, true, false, false, false]
    );
    has(&fixture.last()["messages"][0], "\"Be terse.\\n\\n# Environment");
    assert_eq!(fixture.last()["model"], "other");
    engine.remove_model("other");
    engine.allow_tool_reset(&[]);
    fixture.play(&engine, []).await;
    assert_eq!((&fixture.last()["model"], fixture.last().get("tools")), (&json!("big"), None));
    assert!(engine.set_max_turns(0).is_err() && engine.set_default_model("other").is_err());
}

#[tokio::test]
async fn new_denials_replace_the_old_and_leave_the_grants() {
    let fixture = Fixture::new().await;
    let engine = fixture.engine();
    engine.tool_permission_reset(&["pi"], &["read"]);
    engine.disallow_tool_reset(&["bash"]);
    fixture.play(&engine, []).await;
    assert_eq!(offered(&fixture.last()), ["read", "write", "edit"]);
}

/// Plays `step` in one run, so many times before the change and once after it.
async fn play_across(fixture: &Fixture, step: Step, times: usize, change: fn(&Engine)) -> Ending {
    let engine = fixture.builder().model(fixture.model("small")).compression_model("small").build().unwrap();
    let changed = engine.clone();
    let switch = Tool::new("switch", "", json!({"type": "object"}), move |_, _: Value| {
        change(&changed);
        async { Ok("switched".to_owned()) }
    });
    engine.add_extension("switch", move |_: &str, agent: &mut AgentBuilder| _ = agent.tool(switch.clone()));
    fixture.play(&engine, [vec![step.clone(); times], vec![call("switch", json!({})), step]].concat()).await
}

#[tokio::test]
async fn the_sandbox_review_and_compression_change_in_an_active_run() {
    let fixture = Fixture::new().await;
    let write = call("write", json!({"file_path": "../outside/a", "content": "x"}));
    play_across(&fixture, write, 1, |engine| engine.set_sandbox_enabled(false)).await;
    has(&fixture.results()[0], "outside the sandbox");
    has(&fixture.results()[2], "Wrote");

    let ending = play_across(&fixture, sh("echo 1 >>a"), 1, |engine| engine.set_hitl_enabled(true)).await;
    assert_eq!((waiting(ending), fixture.read("work/a")), (1, "1\n".to_owned()));

    let tighten = |engine: &Engine| engine.set_compression_threshold(10, Threshold::Tokens(60_000)).unwrap();
    play_across(&fixture, call("now", json!({})), 8, tighten).await;
    assert_eq!(fixture.requests().iter().position(|request| request["model"] == "small"), Some(9));
}
