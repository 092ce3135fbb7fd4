//! The provider APIs: what is sent to them, and how their responses end.

use serde_json::{Value, json};
use uhp_operator::engine::*;

use crate::support::*;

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
        let fixture = Fixture::new().await;
        let cache = CacheControl { prompt_cache_key: Some("k".into()), ..CacheControl::default() };
        let builder = fixture.builder().model(Model::new(api, "big").url(&fixture.url)).user_agent("tester/1");
        let engine = builder.cache_control(cache).build().unwrap();
        fixture.script([events(&first), second]);
        let (sender, mut told) = tokio::sync::mpsc::channel(32);
        let images = vec![Image { media_type: "image/png".into(), base64: "UElD".into() }];
        let outcome =
            engine.run("s", Input { text: "go".into(), images, model: None, events: Some(sender) }).await.unwrap();
        assert_eq!(outcome.ending, Ending::Answered("done".into()));
        assert_eq!(told.recv().await.unwrap().kind, EventKind::Reasoning("hm".into()));
        let request = fixture.last().to_string();
        ["SIGNED", "UElD", "(UTC"].iter().for_each(|part| has(&request, part));
        assert_eq!(request.matches("cache_control").count() + request.matches("prompt_cache_key").count(), cache_marks);
        assert_eq!(fixture.server.lock().headers["user-agent"], "tester/1");
    }
}

#[tokio::test]
async fn only_a_passing_failure_before_any_output_is_retried() {
    let fixture = Fixture::new().await;
    let broken = events(&[json!({"choices": [{"delta": {"content": "half"}}]})]);
    for (attempts, steps, requests, works) in [
        (4, vec![failure(500, "a"), failure(429, "b"), say("")], 4, true),
        (2, vec![failure(500, "a"); 2], 2, false),
        (3, vec![failure(401, "a")], 1, false),
        (3, vec![broken], 1, false),
        (1, vec![say(""); 3], 3, false),
    ] {
        fixture.script(steps);
        let result = fixture.builder().model_retries(attempts).build().unwrap().prompt("s", "go").await;
        assert_eq!((fixture.requests().len(), result.is_ok()), (requests, works), "{result:?}");
    }
}

#[tokio::test]
async fn a_cut_response_is_tried_again_on_request() {
    let fixture = Fixture::new().await;
    fixture.script([events(&[json!({"choices": [{"delta": {"content": "half"}}]})])]);
    let (engine, (sender, mut told)) =
        (fixture.builder().retry_cut_responses(true).build().unwrap(), tokio::sync::mpsc::channel(32));
    let outcome = engine.run("s", Input { text: "go".into(), events: Some(sender), ..Input::default() }).await.unwrap();
    assert_eq!(outcome.ending, Ending::Answered("done".into()));
    for expected in [EventKind::Text("half".into()), EventKind::Cut, EventKind::Text("done".into())] {
        assert_eq!(told.recv().await.unwrap().kind, expected);
    }
}

/// A response of text that stops for `reason`, or else as usual.
fn stopping(api: Api, text: &str, reason: Option<&str>) -> Step {
    events(&match api {
        Api::AnthropicMessages => vec![
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": text}}),
            json!({"type": "message_delta", "delta": {"stop_reason": reason.unwrap_or("end_turn")}}),
        ],
        Api::OpenaiResponses => vec![
            json!({"type": "response.output_text.delta", "delta": text}),
            match reason {
                Some(reason) => {
                    json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}})
                }
                None => json!({"type": "response.completed"}),
            },
        ],
        Api::OpenaiChat => {
            vec![json!({"choices": [{"delta": {"content": text}, "finish_reason": reason.unwrap_or("stop")}]})]
        }
        Api::Gemini => vec![
            json!({"candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": reason.unwrap_or("STOP")}]}),
        ],
    })
}

#[tokio::test]
async fn a_truncated_answer_is_continued_and_a_filtered_one_is_an_error() {
    for (api, truncated, filtered) in [
        (Api::AnthropicMessages, "max_tokens", "refusal"),
        (Api::OpenaiResponses, "max_output_tokens", "content_filter"),
        (Api::OpenaiChat, "length", "content_filter"),
        (Api::Gemini, "MAX_TOKENS", "SAFETY"),
    ] {
        let fixture = Fixture::new().await;
        let engine = fixture.builder().model(Model::new(api, "big").url(&fixture.url)).build().unwrap();
        let start = stopping(api, "FIRST", Some(truncated));
        assert_eq!(
            fixture.play(&engine, [start.clone(), stopping(api, " half", None)]).await,
            Ending::Answered("FIRST half".into())
        );
        ["FIRST", "was cut off"].iter().for_each(|part| has(fixture.last(), part));
        fixture.script(vec![start; 9]);
        assert!(matches!(engine.prompt("s", "go").await, Err(Error::Truncated)), "{api:?}");
        assert_eq!(fixture.requests().len(), 4);
        fixture.script([stopping(api, "so", Some(filtered))]);
        has(engine.prompt("s", "go").await.unwrap_err(), &format!("refused: the response was stopped: {filtered}"));
    }
}

#[tokio::test]
async fn a_refusal_in_words_or_of_the_prompt_is_an_error() {
    let fixture = Fixture::new().await;
    for (api, first) in [
        (Api::OpenaiChat, json!({"choices": [{"delta": {"refusal": "No."}}]})),
        (Api::OpenaiResponses, json!({"type": "response.refusal.delta", "delta": "No."})),
        (Api::Gemini, json!({"promptFeedback": {"blockReason": "OTHER"}})),
    ] {
        let Step(status, kind, start) = events(&[first]);
        fixture.script([Step(status, kind, start + &stopping(api, "", None).2)]);
        let result =
            fixture.builder().model(Model::new(api, "big").url(&fixture.url)).build().unwrap().prompt("s", "go").await;
        assert!(matches!(result, Err(Error::Model(ModelError::Refused(_)))), "{result:?}");
    }
}

#[tokio::test]
async fn a_call_that_is_cut_before_its_arguments_does_not_run() {
    let fixture = Fixture::new().await;
    let delta = json!({"tool_calls": [{"id": "a", "function": {"name": "ls"}}]});
    fixture
        .play(&fixture.engine(), [events(&[json!({"choices": [{"delta": delta, "finish_reason": "length"}]})])])
        .await;
    has(&fixture.results()[0], "may have been cut off");
}

#[tokio::test]
async fn notes_join_the_chat_message_before_them() {
    let fixture = Fixture::new().await;
    let image = Image { media_type: "image/png".into(), base64: "UElD".into() };
    let engine = fixture.builder().max_turns(4).session_window_size(0).model_retries(1).build().unwrap();
    for images in [vec![], vec![image]] {
        fixture.script([say(""), call("now", json!({}))]);
        engine.run("s", Input { text: "MARK".into(), images: images.clone(), ..Input::default() }).await.unwrap();
        let messages = fixture.last()["messages"].as_array().unwrap().clone();
        assert_eq!(
            messages.iter().map(|message| &message["role"]).collect::<Vec<_>>(),
            ["system", "user", "assistant", "tool"]
        );
        ["MARK", "was empty"].iter().for_each(|part| has(&messages[1], part));
        assert_eq!(messages[1].to_string().matches("UElD").count(), images.len());
        ["(UTC", "take stock"].iter().for_each(|part| has(&messages[3], part));
    }
}

#[tokio::test]
async fn a_models_key_parameters_and_cache_settings_are_sent() {
    let fixture = Fixture::new().await;
    let cache = |settings: Value| serde_json::from_value::<CacheControl>(settings).unwrap();
    for (api, header, value) in [
        (Api::OpenaiChat, "authorization", "Bearer k"),
        (Api::OpenaiResponses, "authorization", "Bearer k"),
        (Api::Gemini, "x-goog-api-key", "k"),
        (Api::AnthropicMessages, "x-api-key", "k"),
    ] {
        let mut model = Model::new(api, "big").url(&fixture.url).key("k");
        model.parameters.insert("max_tokens".into(), 7.into());
        fixture.play(&fixture.builder().model(model).build().unwrap(), [stopping(api, "done", None)]).await;
        assert_eq!(fixture.last()["max_tokens"], 7);
        assert_eq!(fixture.server.lock().headers[header], value);
    }
    let api = Api::AnthropicMessages;
    let engine = fixture.builder().model(Model::new(api, "big").url(&fixture.url)).build().unwrap();
    for (settings, ttl) in [(json!({}), "5m"), (json!({"type": "ephemeral", "ttl": "1h"}), "1h")] {
        engine.set_cache_control(Some(cache(settings))).unwrap();
        fixture.play(&engine, [stopping(api, "done", None)]).await;
        assert_eq!(fixture.last()["system"][0]["cache_control"], json!({"type": "ephemeral", "ttl": ttl}));
    }
    engine.set_cache_control(Some(cache(json!({"type": "none"})))).unwrap();
    fixture.play(&engine, [stopping(api, "done", None)]).await;
    lacks(fixture.last(), "cache_control");
    has(engine.set_cache_control(Some(cache(json!({"type": "lasting"})))).unwrap_err(), "cacheControl.type");
}

/// Claude's answer with a signed thought and a call.
fn thinking_step(index: usize) -> Step {
    let block = |index: u32, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    events(&[
        block(0, json!({"type": "thinking", "thinking": "", "signature": format!("SIGNED-{index}.")})),
        block(1, json!({"type": "tool_use", "id": format!("call{index}"), "name": "now"})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
    ])
}

#[tokio::test]
async fn thinking_from_before_a_compression_is_not_sent_after_it() {
    let fixture = Fixture::new().await;
    let api = Api::AnthropicMessages;
    let builder = fixture.builder().model(Model::new(api, "big").url(&fixture.url)).model(fixture.model("small"));
    let engine = builder.compression_model("small").compression_threshold(10, Threshold::Ratio(1.0)).build().unwrap();
    fixture.play(&engine, (0..7).map(thinking_step).chain([stopping(api, "done", None)])).await;
    let last = fixture.last().to_string();
    ["the gist", "call5", "SIGNED-6."].iter().for_each(|part| has(&last, part));
    assert_eq!(last.matches("SIGNED").count(), 1);
}

#[tokio::test]
async fn a_refused_signature_costs_the_thinking_and_not_the_run() {
    let fixture = Fixture::new().await;
    let api = Api::AnthropicMessages;
    let engine = fixture.builder().model(Model::new(api, "big").url(&fixture.url)).build().unwrap();
    let refusal =
        failure(400, "Invalid `signature` in `thinking` block. The block is bound to a different conversation.");
    let ending = fixture.play(&engine, [thinking_step(0), refusal, stopping(api, "done", None)]).await;
    assert_eq!(ending, Ending::Answered("done".into()));
    lacks(fixture.last(), "SIGNED");
}

#[tokio::test]
async fn an_answer_that_is_all_thinking_is_asked_for_twice_at_most() {
    let fixture = Fixture::new().await;
    fixture.script(vec![stopping(Api::OpenaiChat, "", Some("length")); 9]);
    assert!(matches!(fixture.engine().prompt("s", "go").await, Err(Error::Truncated)));
    assert_eq!(fixture.requests().len(), 2);
}

#[tokio::test]
async fn content_that_is_streamed_as_a_list_is_read() {
    let fixture = Fixture::new().await;
    let content =
        json!([{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}, {"type": "text", "text": "so"}]);
    let step = events(&[json!({"choices": [{"delta": {"content": content}, "finish_reason": "stop"}]})]);
    assert_eq!(fixture.play(&fixture.engine(), [step]).await, Ending::Answered("so".into()));
}
