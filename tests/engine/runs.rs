//! The loop, the provider APIs and the options of a run.

use serde_json::json;
use uhp_operator::engine::*;

use crate::support::*;

fn busy(turns: usize) -> Vec<Step> {
    vec![call("now", json!({})); turns]
}

#[tokio::test]
async fn each_api_streams_and_gets_back_what_it_signed() {
    let block = |index: u32, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let item = |index: u32, item| json!({"type": "response.output_item.done", "output_index": index, "item": item});
    let parts = |parts| json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]});
    let [stop, completed] = [json!({"type": "message_delta"}), json!({"type": "response.completed"})];
    let chat = json!({"reasoning_content": "hm", "tool_calls": [{"id": "a", "function": {"name": "now"}, "extra_content": {"s": "SIGNED"}}]});
    let anthropic = vec![
        block(0, json!({"type": "thinking"})),
        json!({"index": 0, "delta": {"type": "thinking_delta", "thinking": "hm"}}),
        json!({"index": 0, "delta": {"type": "signature_delta", "signature": "SIGNED"}}),
        block(1, json!({"type": "tool_use", "id": "a", "name": "now"})),
        stop.clone(),
    ];
    let responses = vec![
        json!({"type": "response.reasoning_summary_text.delta", "delta": "hm"}),
        item(0, json!({"type": "reasoning", "encrypted_content": "SIGNED"})),
        item(1, json!({"type": "function_call", "call_id": "a", "name": "now", "arguments": "{}"})),
        completed.clone(),
    ];
    let gemini = parts(
        json!([{"thought": true, "text": "hm"}, {"functionCall": {"name": "now"}, "thoughtSignature": "SIGNED"}]),
    );
    for (api, first, second, cache_marks) in [
        (Api::AnthropicMessages, anthropic, events(&[block(0, json!({"type": "text", "text": "done"})), stop]), 4),
        (
            Api::OpenaiResponses,
            responses,
            events(&[json!({"type": "response.output_text.delta", "delta": "done"}), completed]),
            1,
        ),
        (Api::OpenaiChat, vec![json!({"choices": [{"delta": chat, "finish_reason": "tool_calls"}]})], say("done"), 1),
        (Api::Gemini, vec![gemini], events(&[parts(json!([{"text": "done"}]))]), 0),
    ] {
        let rig = Rig::new().await;
        let cache = CacheControl { prompt_cache_key: Some("k".into()), ..CacheControl::default() };
        let builder = rig.builder().model(Model::new(api, "big").url(&rig.url)).user_agent("tester/1");
        let engine = builder.cache_control(cache).build().unwrap();
        rig.script([events(&first), second]);
        let (sender, mut told) = tokio::sync::mpsc::channel(32);
        let images = vec![Image { media_type: "image/png".into(), base64: "UElD".into() }];
        let outcome =
            engine.run("s", Input { text: "go".into(), images, model: None, events: Some(sender) }).await.unwrap();
        assert_eq!(outcome.ending, Ending::Answered("done".into()));
        assert_eq!(told.recv().await.unwrap().kind, EventKind::Reasoning("hm".into()));
        let request = rig.last().to_string();
        ["SIGNED", "UElD", "(UTC"].iter().for_each(|part| has(&request, part));
        assert_eq!(request.matches("cache_control").count() + request.matches("prompt_cache_key").count(), cache_marks);
        assert_eq!(rig.server.lock().headers["user-agent"], "tester/1");
    }
}

#[tokio::test]
async fn only_a_passing_failure_before_any_output_is_retried() {
    let rig = Rig::new().await;
    let broken = events(&[json!({"choices": [{"delta": {"content": "half"}}]})]);
    for (attempts, steps, requests, works) in [
        (4, vec![failure(500, "a"), failure(429, "b"), say("")], 4, true),
        (2, vec![failure(500, "a"); 2], 2, false),
        (3, vec![failure(401, "a")], 1, false),
        (3, vec![broken], 1, false),
        (1, vec![say(""); 3], 3, false),
    ] {
        rig.script(steps);
        let result = rig.builder().model_retries(attempts).build().unwrap().prompt("s", "go").await;
        assert_eq!((rig.requests().len(), result.is_ok()), (requests, works), "{result:?}");
    }
}

#[tokio::test]
async fn the_turn_limit_is_extended_up_to_its_cap() {
    let rig = Rig::new().await;
    let engine = rig.builder().auto_rethink(false).build().unwrap();
    engine.set_max_turns(3).unwrap();
    rig.script(busy(30));
    assert!(matches!(engine.prompt("s", "go").await, Err(Error::TurnLimit(3))));
    rig.script(busy(30));
    assert!(matches!(
        rig.builder().max_turns(4).hard_max_turns(16).build().unwrap().prompt("s", "go").await,
        Err(Error::TurnLimit(16))
    ));
    let reminders: Vec<_> =
        rig.requests().iter().map(|request| request.to_string().matches("take stock").count()).collect();
    assert_eq!(reminders, [0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2]);
}

#[tokio::test]
async fn the_window_has_whole_exchanges_without_tool_traffic() {
    let rig = Rig::new().await;
    let engine = rig.builder().session_window_size(3).build().unwrap();
    for prompt in ["one", "two", "three", "four"] {
        rig.script(busy(1));
        engine.prompt("s", prompt).await.unwrap();
    }
    let said = || {
        rig.requests()[0]["messages"].as_array().unwrap()[1..]
            .iter()
            .map(|message| message["content"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(said(), ["two", "done", "three", "done", "four"]);
    engine.set_session_window_size(0);
    rig.play(&engine, []).await;
    assert_eq!(said(), ["go"]);
    rig.write("sessions/s/session.json", r#"{"version": 2, "history": []}"#);
    has(engine.prompt("s", "go").await.unwrap_err(), "format 2");
    has(engine.prompt("../s", "go").await.unwrap_err(), "session:");
}

#[tokio::test]
async fn compression_starts_by_messages_tokens_ratio_or_overflow() {
    let rig = Rig::new().await;
    rig.write("work/long", "word ".repeat(800));
    let engine =
        rig.builder().model(rig.model("small")).compression_model("small").context_length(16_000).build().unwrap();
    let reads = vec![call("read", json!({"file_path": "long"})); 8];
    let overflowing = [&reads[..], &[failure(400, "prompt is too long")]].concat();
    for (messages, threshold, steps, compresses) in [
        (40, Threshold::Tokens(60_000), &reads, false),
        (10, Threshold::Tokens(60_000), &reads, true),
        (40, Threshold::Tokens(8000), &reads, true),
        (40, Threshold::Ratio(1.0), &reads, false),
        (40, Threshold::Ratio(0.5), &reads, true),
        (40, Threshold::Tokens(60_000), &overflowing, true),
    ] {
        engine.set_compression_threshold(messages, threshold).unwrap();
        rig.play(&engine, steps.clone()).await;
        assert_eq!(
            (rig.last().to_string().contains("the gist"), rig.results().len() < 8),
            (compresses, compresses),
            "{threshold:?}"
        );
    }
}

#[tokio::test]
async fn identical_errors_in_a_row_bring_a_warning() {
    let rig = Rig::new().await;
    let [a, b] = ["a", "b"].map(|name| call("read", json!({"file_path": name})));
    rig.play(&rig.engine(), [&a, &a, &b, &a].map(Step::clone)).await;
    lacks(rig.last(), "times in a row");
    rig.play(&rig.engine(), [&a, &a, &a].map(Step::clone)).await;
    has(rig.last(), "failed 3 times in a row");
    let engine = rig.builder().stop_loop(StopLoop { max_repeats: Some(2), window: None }).build().unwrap();
    rig.play(&engine, [a.clone(), a]).await;
    has(rig.last(), "failed 2 times in a row");
}

#[tokio::test]
async fn changes_show_in_the_next_run() {
    let rig = Rig::new().await;
    let engine = rig.engine();
    engine.add_model(rig.model("other")).unwrap();
    engine.set_default_model("other").unwrap();
    ["Be terse.", ""].iter().for_each(|prompt| engine.set_system_prompt(prompt));
    engine.tool_permission_reset(&["pi", "task"], &["ls"]);
    engine.allow_tool("list");
    engine.disallow_tool("bash");
    engine.set_subagent_enabled(false);
    has(rig.sh(&engine, "touch a").await, "not available");
    assert_eq!(["ls", "read", "grep", "bash", "task"].map(|tool| rig.offers(tool)), [true, true, false, false, false]);
    has(&rig.last()["messages"][0], "\"Be terse.\\n\\n# Environment");
    assert_eq!(rig.last()["model"], "other");
    engine.remove_model("other");
    engine.allow_tool_reset(&[]);
    rig.play(&engine, []).await;
    assert_eq!((&rig.last()["model"], rig.last().get("tools")), (&json!("big"), None));
    assert!(engine.set_max_turns(0).is_err() && engine.set_default_model("other").is_err());
}

#[tokio::test]
async fn a_cancelled_run_kills_its_commands_and_is_remembered() {
    let rig = Rig::new().await;
    let engine = rig.builder().bash_async_enabled(true).build().unwrap();
    let start = json!({"command": "echo $$ >first; sleep 99", "yield_time_ms": 0});
    rig.script([call("bash_start", start), sh("setsid sleep 99 & echo $! >second; wait")]);
    let meanwhile = async {
        eventually(|| !rig.read("work/first").is_empty() && !rig.read("work/second").is_empty()).await;
        assert!(matches!(engine.prompt("s", "too").await, Err(Error::Busy)));
    };
    tokio::select! { ended = engine.prompt("s", "MARK") => panic!("{ended:?}"), () = meanwhile => {} }
    eventually(|| !is_running(&rig.read("work/first")) && !is_running(&rig.read("work/second"))).await;
    rig.play(&engine, []).await;
    has(rig.last(), "MARK");
}

#[tokio::test]
async fn a_subagent_has_its_own_context_and_no_more_than_its_parent() {
    let rig = Rig::new().await;
    rig.write(
        "outside/critic.md",
        "---\ndescription: Finds fault\nmodel: other\ntools: read, bash, todo\n---\nBe harsh.",
    );
    let builder = rig.builder().model(rig.model("other")).disallowed_tools(["bash"]);
    let engine = builder.mount(Mount::new("@team", rig.path("outside"), MountKind::Agents)).build().unwrap();
    let task = |agent: &str| json!({"agent_name": agent, "prompt": "look", "description": "d"});
    let planning = calls(&[
        ("create_plan", json!({"steps": ["a", "b"]})),
        ("update_plan_progress", json!({"completed_steps": 1})),
        ("revise_plan", json!({"steps": ["c"]})),
    ]);
    rig.script([call("task", task("critic")), planning, say("awful")]);
    assert_eq!(engine.prompt("s", "MARK").await.unwrap().usage.input, 40);
    let child = &rig.requests()[2];
    assert_eq!(
        (["read", "bash", "write"].map(|tool| offers(child, tool)), &child["model"]),
        ([true, false, false], &json!("other"))
    );
    ["Be harsh.", "- [x] a\\n- [ ] c"].iter().for_each(|part| has(child, part));
    lacks(child, "MARK");
    ["critic succeeded:\\nawful", "critic: Finds fault"].iter().for_each(|part| has(rig.last(), part));

    rig.play(&engine, [call("task", task("general")), call("task", task("general"))]).await;
    assert_eq!([1, 2].map(|index| offers(&rig.requests()[index], "task")), [true, false]);
    let definition = json!({"name": "poet", "description": "a: b", "systemPrompt": "Rhyme.", "saveToFile": true});
    has(rig.call(&engine, "generate", definition.clone()).await, "ready");
    has(rig.call(&engine, "generate", definition).await, "exists already");
    let reports = rig.call(&rig.engine(), "multitask", json!({"tasks": [task("poet"), task("nobody")]})).await;
    ["poet succeeded", "nobody failed"].iter().for_each(|part| has(&reports, part));
}
