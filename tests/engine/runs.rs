//! The loop, and the options of a run.

use serde_json::json;
use uhp_operator::engine::*;

use crate::support::*;

fn busy(turns: usize) -> Vec<Step> {
    vec![call("now", json!({})); turns]
}

#[tokio::test]
async fn the_turn_limit_is_extended_up_to_its_cap() {
    let fixture = Fixture::new().await;
    let engine = fixture.builder().auto_rethink(false).build().unwrap();
    engine.set_max_turns(3).unwrap();
    fixture.script(busy(30));
    assert!(matches!(engine.prompt("s", "go").await, Err(Error::TurnLimit(3))));
    fixture.script(busy(30));
    assert!(matches!(
        fixture.builder().max_turns(4).hard_max_turns(16).build().unwrap().prompt("s", "go").await,
        Err(Error::TurnLimit(16))
    ));
    let reminders: Vec<_> =
        fixture.requests().iter().map(|request| request.to_string().matches("take stock").count()).collect();
    assert_eq!(reminders, [0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2]);
}

#[tokio::test]
async fn the_window_has_whole_exchanges_without_tool_traffic() {
    let fixture = Fixture::new().await;
    let engine = fixture.builder().session_window_size(3).build().unwrap();
    for prompt in ["one", "two", "three", "four"] {
        fixture.script(busy(1));
        engine.prompt("s", prompt).await.unwrap();
    }
    let said = || {
        fixture.requests()[0]["messages"].as_array().unwrap()[1..]
            .iter()
            .map(|message| message["content"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(said(), ["two", "done", "three", "done", "four"]);
    engine.set_session_window_size(0);
    fixture.play(&engine, []).await;
    assert_eq!(said(), ["go"]);
    fixture.write("sessions/s/session.json", r#"{"version": 2, "history": []}"#);
    has(engine.prompt("s", "go").await.unwrap_err(), "format 2");
    has(engine.prompt("../s", "go").await.unwrap_err(), "session:");
}

#[tokio::test]
async fn compression_starts_by_messages_tokens_ratio_or_overflow() {
    let fixture = Fixture::new().await;
    fixture.write("work/long", "word ".repeat(800));
    let engine = fixture
        .builder()
        .model(fixture.model("small"))
        .compression_model("small")
        .context_length(16_000)
        .build()
        .unwrap();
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
        fixture.play(&engine, steps.clone()).await;
        assert_eq!(
            (fixture.last().to_string().contains("the gist"), fixture.results().len() < 8),
            (compresses, compresses),
            "{threshold:?}"
        );
    }
}

#[tokio::test]
async fn identical_errors_in_a_row_bring_a_warning() {
    let fixture = Fixture::new().await;
    let [a, b] = ["a", "b"].map(|name| call("read", json!({"file_path": name})));
    fixture.play(&fixture.engine(), [&a, &a, &b, &a].map(Step::clone)).await;
    lacks(fixture.last(), "times in a row");
    fixture.play(&fixture.engine(), [&a, &a, &a].map(Step::clone)).await;
    has(fixture.last(), "failed 3 times in a row");
    let engine = fixture.builder().stop_loop(StopLoop { max_repeats: Some(2), window: None }).build().unwrap();
    fixture.play(&engine, [a.clone(), a]).await;
    has(fixture.last(), "failed 2 times in a row");
}

#[tokio::test]
async fn errors_count_only_within_the_window() {
    let fixture = Fixture::new().await;
    for (window, warns) in [(4, false), (5, true)] {
        let engine =
            fixture.builder().stop_loop(StopLoop { max_repeats: Some(5), window: Some(window) }).build().unwrap();
        fixture.play(&engine, vec![call("read", json!({"file_path": "none"})); 5]).await;
        assert_eq!(fixture.last().to_string().contains("times in a row"), warns);
    }
}

#[tokio::test]
async fn a_models_own_context_length_comes_before_the_engines() {
    let fixture = Fixture::new().await;
    fixture.write("work/long", "word ".repeat(800));
    for (context_length, compresses) in [(None, false), (Some(16_000), true)] {
        let builder =
            fixture.builder().model(Model { context_length, ..fixture.model("big") }).model(fixture.model("small"));
        let engine =
            builder.compression_model("small").compression_threshold(40, Threshold::Ratio(0.5)).build().unwrap();
        fixture.play(&engine, vec![call("read", json!({"file_path": "long"})); 8]).await;
        assert_eq!(fixture.last().to_string().contains("the gist"), compresses);
    }
}

#[tokio::test]
async fn a_share_of_the_context_goes_by_the_providers_count() {
    let fixture = Fixture::new().await;
    fixture.write("work/long", "word ".repeat(800));
    let read =
        json!({"tool_calls": [{"id": "a", "function": {"name": "read", "arguments": r#"{"file_path": "long"}"#}}]});
    for (counted, compresses) in [(10_000, false), (120_000, true)] {
        let builder = fixture.builder().model(fixture.model("small")).compression_model("small");
        let engine = builder.compression_threshold(40, Threshold::Ratio(0.5)).build().unwrap();
        let step =
            json!({"choices": [{"delta": read, "finish_reason": "tool_calls"}], "usage": {"prompt_tokens": counted}});
        fixture.play(&engine, vec![events(&[step]); 6]).await;
        assert_eq!(fixture.last().to_string().contains("the gist"), compresses);
    }
}

#[tokio::test]
async fn a_prompt_that_the_model_will_not_take_is_clipped_in_the_history() {
    for (steps, is_clipped) in [
        (vec![failure(400, "prompt is too long"); 5], true),
        (vec![failure(400, "the image is not valid")], true),
        (vec![failure(500, "down"); 3], false),
        ([busy(1), vec![failure(400, "for a later reason")]].concat(), false),
    ] {
        let fixture = Fixture::new().await;
        let engine = fixture.engine();
        let images = vec![Image { media_type: "image/png".into(), base64: "UElD".into() }];
        fixture.script(steps);
        let text = format!("START{0}MIDDLE{0}", "x".repeat(9000));
        engine.run("s", Input { text, images, ..Input::default() }).await.unwrap_err();
        fixture.play(&engine, []).await;
        let is_sent = ["START", "MIDDLE", "UElD"].map(|part| fixture.last().to_string().contains(part));
        assert_eq!(is_sent, [true, !is_clipped, !is_clipped]);
    }
}

#[tokio::test]
async fn an_overflow_sheds_the_oldest_history_first() {
    for (overflows, expected) in [(0, [true, true]), (1, [false, true]), (4, [false, false])] {
        let fixture = Fixture::new().await;
        let engine = fixture.engine();
        for prompt in ["OLDEST ".repeat(20_000), "LATEST".to_owned()] {
            engine.prompt("s", &prompt).await.unwrap();
        }
        fixture.play(&engine, vec![failure(400, "prompt is too long"); overflows]).await;
        assert_eq!(["OLDEST", "LATEST"].map(|prompt| fixture.last().to_string().contains(prompt)), expected);
        assert_eq!(engine.history("s").await.unwrap().len(), 6);
    }
}

#[tokio::test]
async fn a_message_joins_a_run_at_its_next_step_and_stays_in_the_history() {
    let fixture = Fixture::new().await;
    let engine = fixture.engine();
    assert!(!engine.steer("s", "too early").await);
    fixture.script([sh("touch begun; until [ -e go ]; do sleep 0.02; done"), say("done")]);
    let steer = async {
        eventually(|| fixture.path("work/begun").exists()).await;
        tokio::join!(engine.steer("s", "use tabs"), async { fixture.write("work/go", "") }).0
    };
    let (outcome, is_taken) = tokio::join!(engine.prompt("s", "indent it"), steer);
    assert!(outcome.is_ok() && is_taken);
    has(fixture.last(), "use tabs");

    fixture.script([say("yes")]);
    engine.prompt("s", "remember?").await.unwrap();
    assert_eq!(fixture.last().to_string().matches("use tabs").count(), 1);
    lacks(fixture.last(), "too early");
}
