use proptest::prelude::*;
use serde_json::{Value, json};

use super::chat::answer::{Chunks, completion};
use super::chat::request::as_responses;
use super::events::Translator;
use super::functions::Functions;
use super::history::{Entry, History, Reply};
use super::input;
use super::view::{self, View};
use crate::link::{Budget, Cause, Fact, Fold, Frame, Head, Outcome};
use crate::provider::ToolCall;
use crate::store::OpenaiClient;
use crate::uhp::{Question, has_pieces, id, whole_length};

const ID: &str = "resp_0123456789abcdef0123456789abcdef";

fn view() -> View {
    View(OpenaiClient { model: "h".into(), takes_questions: false })
}

fn call() -> ToolCall {
    ToolCall { name: "weather".into(), arguments: "{}".into(), ..ToolCall::default() }
}

/// The stream of a turn with these frames.
fn events(frames: Vec<Frame>, outcome: Outcome) -> Vec<Value> {
    let mut fold = Fold::new(Head { id: ID.into(), may_compact: true, ..Head::default() });
    frames.into_iter().for_each(|frame| fold.apply(&Fact::Frame { frame, cursor: 0 }));
    fold.apply(&Fact::End(outcome));
    let mut translator = Translator::new(view());
    fold.take_events().iter().flat_map(|event| translator.translate(event)).collect()
}

fn last_response(events: &[Value]) -> &Value {
    &events[events.len() - 1]["response"]
}

fn frame() -> impl Strategy<Value = Frame> {
    let name = || "[ab]";
    prop_oneof![
        // One message at a time, since a chat's one text cannot keep two apart.
        ("a", "[x é]{1,3}").prop_map(|(item, delta)| Frame::Text { item, delta }),
        (name(), "x").prop_map(|(item, delta)| Frame::Reasoning { item, delta }),
        (name(), name()).prop_map(|(item, call_id)| Frame::ToolCall { item, call_id, name: "bash".into() }),
        (name(), "[{}]").prop_map(|(item, delta)| Frame::Arguments { item, delta }),
        name().prop_map(|item| Frame::Done { item }),
        name().prop_map(|call_id| Frame::ToolResult { call_id, output: "out".into() }),
        Just(Frame::Cut),
        Just(Frame::Ask { question: Question::review(call()) }),
        Just(Frame::Ask { question: Question::function_call(call()) }),
    ]
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn any_stream_adds_up_to_its_response(frames in prop::collection::vec(frame(), 0..20), asks: bool) {
        let events = events(frames, if asks { Outcome::Incomplete(Budget::InputRequired) } else { Outcome::Completed });
        let mut output = Vec::new();
        for (number, event) in events.iter().enumerate() {
            prop_assert_eq!(&event["sequence_number"], number);
            let index = event["output_index"].as_u64().map(|index| index as usize);
            if event["type"] == "response.output_item.added" {
                prop_assert_eq!(index, Some(output.len()));
                output.push(Value::Null);
            }
            prop_assert!(index.is_none_or(|index| output[index].is_null()), "{} is about a closed item", event);
            if event["type"] == "response.output_item.done" {
                output[index.unwrap()] = event["item"].clone();
            }
        }
        prop_assert_eq!(&last_response(&events)["output"], &json!(output));
        for arguments in output.iter().filter_map(|item| item["arguments"].as_str()) {
            prop_assert!(serde_json::from_str::<Value>(arguments).unwrap().is_object());
        }
    }

    #[test]
    fn a_chat_client_can_send_back_what_it_was_streamed_or_answered(frames in prop::collection::vec(frame(), 0..20)) {
        let events = events(frames, Outcome::Completed);
        let mut chunks = Chunks::new(false);
        let stream: String = events.iter().map(|event| chunks.encode(event.clone())).collect();
        let chunks = stream.lines().filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
        let streamed: String = chunks.filter_map(|chunk| Some(chunk["choices"][0]["delta"]["content"].as_str()?.to_owned())).collect();
        let response = last_response(&events);
        let answered = completion(response).unwrap()["choices"][0]["message"]["content"].as_str().unwrap().to_owned();
        for (text, is_copy) in [(streamed.clone(), true), (answered, true), (streamed + "!", false)] {
            let reply = Reply { text, ..Reply::default() };
            prop_assert_eq!(reply.is_copy_of(response["output"].as_array().unwrap()), is_copy, "{:?}", reply);
        }
    }
}

#[test]
fn a_long_text_keeps_its_pieces_and_a_real_control_character_stays_one() {
    let delta = "\u{1}".repeat(100_000);
    let events = events(vec![Frame::Text { item: "a".into(), delta }], Outcome::Completed);
    let json = view::write(&last_response(&events)["output"][0]["content"][0]["text"]);
    assert!(has_pieces(&json) && json.len() < 100);
    assert_eq!(whole_length(&json), 2 + 6 * 100_000);
    assert_eq!(view::write(&view::parse(r#""\u0001""#)), r#""\u0001""#);
}

#[test]
fn only_the_callers_own_function_is_a_function_call() {
    let step = Frame::ToolCall { item: "a".into(), call_id: "c".into(), name: "bash".into() };
    let frames = vec![step, Frame::Ask { question: Question::function_call(call()) }];
    let events = events(frames, Outcome::Incomplete(Budget::InputRequired));
    let response = last_response(&events);
    assert_eq!(events[events.len() - 1]["type"], "response.completed");
    assert_eq!(
        [&response["output"][0]["type"], &response["output"][1]["call_id"]],
        ["mcp_call", &id::function_call(ID)]
    );
    assert_eq!(completion(response).unwrap()["choices"][0]["finish_reason"], "tool_calls");
}

#[test]
fn a_failed_task_is_an_error_in_chat() {
    let events = events(Vec::new(), Outcome::failed(Cause::ProviderError, "No."));
    let error = completion(last_response(&events)).unwrap_err().error;
    assert_eq!((error.code.as_str(), error.message.as_str()), ("provider_error", "No."));
}

#[test]
fn a_history_has_one_hash_however_it_is_written() {
    let hash = |input: Value| History::parse(input).unwrap().hashes(&json!("ann")).pop().unwrap();
    let plain = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "One. Two."}]);
    let rich = json!([
        {"role": "system", "content": "It is noon."},
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi\n"}]},
        {"type": "reasoning", "id": "rs_1"},
        {"role": "assistant", "content": [{"type": "output_text", "text": "One."}]},
        {"type": "mcp_call", "id": "mcp_1"},
        {"role": "assistant", "content": "<think>\nWell.\n</think>"},
        {"role": "assistant", "content": "Two."},
    ]);
    assert_eq!(hash(plain.clone()), hash(rich));
    let with_file = |data| json!([{"role": "user", "content": [{"type": "input_file", "file_data": data}]}]);
    assert_ne!(hash(with_file("YQ==")), hash(with_file("Yg==")));
    assert_ne!(hash(plain.clone()), History::parse(plain).unwrap().hashes(&json!("bob")).pop().unwrap());
}

/// What a user's message becomes after a question.
fn item_for(text: &str, question: &Question, is_open: bool) -> Value {
    let entry = Entry::User(vec![json!({"type": "input_text", "text": text})]);
    input::items(vec![entry], Some(input::Asked { response_id: ID, question, is_open })).remove(0)
}

#[test]
fn a_secret_that_is_sent_a_second_time_does_not_become_a_message() {
    let question = Question::asked(r#"{"kind": "secret"}"#);
    assert_eq!(item_for("hunter2", &question, true)["answer"], "hunter2");
    assert!(!item_for("hunter2", &question, false).to_string().contains("hunter2"));
}

#[test]
fn only_an_options_own_words_approve_a_call() {
    let question = Question::review(call());
    let answer = |text| item_for(text, &question, true)["answer"].clone();
    assert_eq!([answer(" Approve. "), answer("skip this call")], ["approve", "skip"]);
    assert_eq!([answer("do not approve"), answer("approve?"), answer("")], [Value::Null, Value::Null, Value::Null]);
}

#[test]
fn a_refusal_names_the_field() {
    let function = |name: &str| json!({"type": "function", "function": {"name": name}});
    for (field, value, param) in [
        ("n", json!(2), "n"),
        ("messages", json!([7]), "messages[0].role"),
        ("messages", json!([{"role": "user"}]), "messages[0].content"),
        ("messages", json!([{"role": "tool", "content": "a"}]), "messages[0].tool_call_id"),
        ("tools", json!([function("a b")]), "tools[0].name"),
        ("tools", json!([function("a"), function("a")]), "tools[1].name"),
        ("tools", json!({}), "tools"),
        ("tool_choice", function("absent"), "tool_choice"),
    ] {
        let body = json!({"messages": [], field: value});
        let parsed = as_responses(serde_json::from_value(body).unwrap()).map(Value::from);
        let error = parsed.and_then(|fields| Functions::parse(&fields["tools"], &fields["tool_choice"])).unwrap_err();
        assert_eq!(error.error.param.as_deref(), Some(param));
    }
}
