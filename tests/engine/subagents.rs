//! Subagents: built in, mounted and generated.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use uhp_operator::engine::*;

use crate::support::*;

#[tokio::test]
async fn a_subagent_has_its_own_context_and_no_more_than_its_parent() {
    let fixture = Fixture::new().await;
    fixture.write(
        "outside/critic.md",
        "---\ndescription: Finds fault\nmodel: other\ntools: read, bash, todo\n---\nBe harsh.",
    );
    let builder = fixture.builder().model(fixture.model("other")).disallowed_tools(["bash"]);
    let engine = builder.mount(Mount::new("@team", fixture.path("outside"), MountKind::Agents)).build().unwrap();
    let planning = calls(&[
        ("create_plan", json!({"steps": ["a", "b"]})),
        ("update_plan_progress", json!({"completed_steps": 1})),
        ("revise_plan", json!({"steps": ["c"]})),
    ]);
    fixture.script([call("task", task("critic")), planning, say("awful")]);
    assert_eq!(engine.prompt("s", "MARK").await.unwrap().usage.input, 40);
    let child = &fixture.requests()[2];
    assert_eq!(
        (["read", "bash", "write"].map(|tool| offers(child, tool)), &child["model"]),
        ([true, false, false], &json!("other"))
    );
    ["Be harsh.", "- [x] a\\n- [ ] c"].iter().for_each(|part| has(child, part));
    lacks(child, "MARK");
    ["critic succeeded:\\nawful", "critic: Finds fault"].iter().for_each(|part| has(fixture.last(), part));

    fixture.play(&engine, [call("task", task("general")), call("task", task("general"))]).await;
    assert_eq!([1, 2].map(|index| offers(&fixture.requests()[index], "task")), [true, false]);
    let definition = json!({"name": "poet", "description": "a: b", "systemPrompt": "Rhyme.", "saveToFile": true});
    has(fixture.call(&engine, "generate", definition.clone()).await, "ready");
    has(fixture.call(&engine, "generate", definition).await, "exists already");
    let reports = fixture.call(&fixture.engine(), "multitask", json!({"tasks": [task("poet"), task("nobody")]})).await;
    ["poet succeeded", "nobody failed"].iter().for_each(|part| has(&reports, part));
}

#[tokio::test]
async fn each_definition_decides_a_subagents_prompt_and_tools() {
    let fixture = Fixture::new().await;
    fixture.write("work/go.mod", "");
    fixture.write(
        "work/.solon/agents/shy.md",
        "---\nhidden: true\ntools: pi\ndisallowedTools: [bash, write]\n---\nBe shy.",
    );
    let engine = fixture.engine();
    let definition = json!({"name": "made", "description": "d", "systemPrompt": "Be made.", "tools": ["ls", "clock"]});
    fixture.call(&engine, "generate", definition).await;
    for (name, prompt, tools, is_listed) in [
        ("explore", "You find things", "read ls grep glob webfetch", true),
        ("plan", "You design a change", "read ls grep glob webfetch", true),
        ("git-summary", "Write the subject line", "", false),
        ("shy", "Be shy.", "read edit", false),
        ("made", "Be made.", "ls now wait", true),
    ] {
        has(fixture.call(&engine, "task", task(name)).await, "succeeded");
        let child = &fixture.requests()[1];
        let system = child["messages"][0]["content"].as_str().unwrap();
        assert!(system.starts_with(prompt), "{system}");
        assert_eq!((offered(child).join(" "), system.contains("CODE.md")), (tools.to_owned(), name == "explore"));
        assert_eq!(fixture.system_prompt().contains(&format!("\n- {name}:")), is_listed, "{name}");
    }
}

#[tokio::test]
async fn a_subagents_rules_add_reviews_and_remove_none() {
    let fixture = Fixture::new().await;
    let rules = "[{toolName: bash, behavior: allow}, {toolName: bash, behavior: ask, pattern: 'cat *'}]";
    fixture.write("work/.solon/agents/strict.md", format!("---\npermissionRules: {rules}\n---\n"));
    let engine = fixture.builder().hitl_enabled(true).build().unwrap();
    for (command, pauses) in [("ls", 0), ("cat a", 1), ("ls; cat a", 1), ("touch a", 1)] {
        assert_eq!(
            waiting(fixture.play(&engine, [call("task", task("strict")), sh(command)]).await),
            pauses,
            "{command}"
        );
    }
}

/// A model that hands out ten tasks, and counts how many of them are under way at once.
#[derive(Default)]
struct Crowd {
    active: AtomicUsize,
    peak: Arc<AtomicUsize>,
}

#[async_trait::async_trait]
impl ModelClient for Crowd {
    async fn respond(
        &self,
        request: ModelRequest<'_>,
        _: tokio::sync::mpsc::Sender<Delta>,
    ) -> Result<(Reply, Tokens), ModelError> {
        let mut reply = Reply::default();
        match request.messages.last().unwrap() {
            Message::Results(results) => reply.text = results[0].output.matches("succeeded").count().to_string(),
            Message::User { text, .. } if text == "go" => {
                let arguments = json!({"tasks": vec![task("bash"); 10]});
                reply.calls.push(Call { id: "a".into(), name: "multitask".into(), arguments });
            }
            _ => {
                self.peak.fetch_max(self.active.fetch_add(1, Ordering::Relaxed) + 1, Ordering::Relaxed);
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
                self.active.fetch_sub(1, Ordering::Relaxed);
                reply.text = "report".into();
            }
        }
        Ok((reply, Tokens::default()))
    }
}

#[tokio::test]
async fn eight_tasks_run_at_once() {
    let fixture = Fixture::new().await;
    let crowd = Crowd::default();
    let peak = crowd.peak.clone();
    let engine = fixture.builder().model_client(crowd).build().unwrap();
    assert_eq!((fixture.play(&engine, []).await, peak.load(Ordering::Relaxed)), (Ending::Answered("10".into()), 8));
}
