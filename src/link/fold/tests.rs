use proptest::prelude::*;

use super::*;
use crate::link::Failure;
use crate::uhp::{Segment, has_pieces, segments, whole_length};

fn head() -> Head {
    Head { id: "resp_1".into(), model: "m".into(), ..Head::default() }
}

fn frame(frame: Frame) -> Fact {
    Fact::Frame { frame, cursor: 1 }
}

fn text(delta: &str) -> Fact {
    frame(Frame::Text { item: "0".into(), delta: delta.into() })
}

fn folded(facts: &[Fact]) -> Value {
    serde_json::to_value(Fold::replay(head(), facts).response()).unwrap()
}

#[test]
fn a_cut_message_is_closed_and_its_retry_is_a_new_item() {
    let done = frame(Frame::Done { item: "0".into() });
    let response = folded(&[text("Hel"), frame(Frame::Cut), text("Hello"), done, Fact::End(Outcome::Completed)]);
    let items: Vec<_> =
        (0..2).map(|n| (&response["output"][n]["status"], &response["output"][n]["content"][0]["text"])).collect();
    assert_eq!(items, [(&json!("incomplete"), &json!("Hel")), (&json!("completed"), &json!("Hello"))]);
}

#[test]
fn the_first_terminal_fact_wins() {
    let response =
        folded(&[Fact::End(Outcome::Cancelled), text("late"), frame(Frame::End { outcome: Outcome::Completed })]);
    assert_eq!((&response["status"], &response["output"]), (&json!("cancelled"), &json!([])));
}

#[test]
fn usage_is_null_until_the_broker_has_seen_some() {
    assert_eq!(folded(&[])["usage"], Value::Null);
    let tokens = Fact::Usage(Tokens { input: 100, output: 10, ..Tokens::default() });
    assert_eq!(folded(&[tokens.clone(), tokens])["usage"]["total_tokens"], 220);
}

#[test]
fn only_an_unrecovered_provider_failure_takes_the_blame() {
    let failed = Fact::ModelFailed { message: "HTTP 500".into() };
    let gave_up = frame(Frame::End { outcome: Outcome::failed(Cause::HarnessError, "oops") });
    assert_eq!(folded(&[failed.clone(), gave_up.clone()])["error"]["code"], "provider_error");
    let recovered = Fact::ModelAnswered { called_tool: false };
    assert_eq!(folded(&[failed, recovered, gave_up])["error"]["code"], "harness_error");
}

#[test]
fn failed_model_calls_are_bounded() {
    let facts = vec![Fact::ModelFailed { message: "HTTP 404".into() }; MAX_FAILED_CALLS as usize];
    assert_eq!((&folded(&facts[1..])["status"], &folded(&facts)["status"]), (&json!("in_progress"), &json!("failed")));
}

fn saved(filenames: &[&str]) -> Fact {
    Fact::Saved(filenames.iter().map(|name| Citation { filename: (*name).into(), ..Citation::default() }).collect())
}

#[test]
fn a_turn_is_complete_only_with_its_checkpoint() {
    let end = frame(Frame::End { outcome: Outcome::Completed });
    assert_eq!(folded(std::slice::from_ref(&end))["error"]["code"], "uhpop_checkpoint_failed");
    assert_eq!(folded(&[saved(&[]), end])["status"], "completed");
}

#[test]
fn citations_go_on_the_closing_message() {
    let done = frame(Frame::Done { item: "0".into() });
    let response = folded(&[saved(&["a.md", "b.md"]), text("é a.md!"), done, Fact::End(Outcome::Completed)]);
    let annotations = response["output"][0]["content"][0]["annotations"].as_array().unwrap();
    let spans: Vec<_> = annotations.iter().map(|each| json!([each["start_index"], each["end_index"]])).collect();
    assert_eq!(spans, [json!([2, 6]), json!([7, 7])]);

    let wordless = folded(&[saved(&["a.md"]), Fact::End(Outcome::Completed)]);
    assert_eq!(wordless["output"][0]["content"][0]["annotations"][0]["type"], "container_file_citation");
}

#[test]
fn an_interruption_says_what_is_left_of_the_workspace() {
    let dispatched = |restorable| Fact::Dispatched(Dispatch { restorable, ..Dispatch::default() });
    for (fact, left) in [(dispatched(false), "lost"), (dispatched(true), "checkpoint"), (saved(&[]), "kept")] {
        let response = folded(&[fact, Fact::PodLost(Failure::new(Cause::Interrupted, "gone"))]);
        assert_eq!(response["error"]["detail"]["workspace"], left);
    }
}

fn any_fact() -> impl Strategy<Value = Fact> {
    let named = || ("[01]", "[ab]{0,2}");
    let dispatch = Dispatch::default();
    prop_oneof![
        9 => named().prop_map(|(item, delta)| frame(Frame::Text { item, delta })),
        9 => named().prop_map(|(item, delta)| frame(Frame::Reasoning { item, delta })),
        9 => named().prop_map(|(item, name)| frame(Frame::ToolCall { item, call_id: "c".into(), name })),
        9 => named().prop_map(|(item, delta)| frame(Frame::Arguments { item, delta })),
        9 => named().prop_map(|(item, _)| frame(Frame::Done { item })),
        3 => named().prop_map(|(call_id, output)| frame(Frame::ToolResult { call_id, output })),
        3 => Just(frame(Frame::Cut)),
        3 => Just(frame(Frame::Ask { question: Question::asked("") })),
        1 => Just(frame(Frame::End { outcome: Outcome::Incomplete(Budget::InputRequired) })),
        2 => Just(saved(&["a"])),
        3 => Just(Fact::Dispatched(dispatch)),
        1 => Just(frame(Frame::End { outcome: Outcome::Incomplete(Budget::Timeout) })),
        1 => Just(Fact::PodLost(Failure::new(Cause::Interrupted, "gone"))),
    ]
}

fn events(fold: &mut Fold, facts: &[Fact]) -> Vec<Event> {
    facts.iter().for_each(|fact| fold.apply(fact));
    fold.take_events()
}

/// The same fact with a text of about this many bytes, which has all that JSON escapes.
fn lengthened(mut fact: Fact, bytes: usize) -> Fact {
    use Frame::*;
    if let Fact::Frame {
        frame:
            Text { delta: text, .. }
            | Reasoning { delta: text, .. }
            | Arguments { delta: text, .. }
            | ToolResult { output: text, .. },
        ..
    } = &mut fact
    {
        *text = "x\u{1}1:1\u{1}\"\\\n潮".repeat(bytes / 12);
    }
    fact
}

#[test]
fn a_long_text_leaves_memory_and_its_events_stay_short() {
    let mut fold = Fold::new(Head { may_compact: true, ..head() });
    let mut facts = vec![text(&"x".repeat(1000)); 3000];
    facts.push(Fact::End(Outcome::Completed));
    let longest = events(&mut fold, &facts).iter().map(|event| event.json.len()).max().unwrap();
    assert!(longest < 2000, "{longest}");
    assert_eq!(fold.take_pieces().iter().map(|piece| piece.json.len()).sum::<usize>(), 3_000_000);
    assert!(fold.response().answer().unwrap().len() > 4096);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..crate::testing::seeded() })]

    #[test]
    fn putting_the_pieces_back_gives_the_events_of_a_fold_without_any(
        facts in prop::collection::vec((any_fact(), prop::sample::select(vec![20, 3000, 50_000, 140_000])), 0..24),
    ) {
        let mut facts: Vec<_> = facts.into_iter().map(|(fact, bytes)| lengthened(fact, bytes)).collect();
        facts.push(Fact::End(Outcome::Completed));
        let mut fold = Fold::new(Head { may_compact: true, ..head() });
        let short = events(&mut fold, &facts);
        let pieces = fold.take_pieces();
        let whole = events(&mut Fold::new(head()), &facts);
        prop_assert_eq!(short.len(), whole.len());
        for (short, whole) in short.iter().zip(&whole) {
            let put_back: String = segments(&short.json).map(|segment| match segment {
                Segment::Literal(run) => run,
                Segment::Piece { number, .. } => &pieces[number as usize - 1].json,
            }).collect();
            prop_assert!(put_back == whole.json && !has_pieces(&whole.json));
            prop_assert_eq!(whole_length(&short.json), whole.json.len());
        }
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn any_log_gives_a_stream_that_adds_up_to_its_response(mut facts in prop::collection::vec(any_fact(), 0..40)) {
        facts.push(Fact::End(Outcome::Completed));
        let events = events(&mut Fold::new(head()), &facts);
        prop_assert_eq!(&events[0].kind, "response.created");
        prop_assert_eq!(events.iter().position(Event::is_terminal), Some(events.len() - 1));

        // Each item's deltas, and its final form once it is done.
        let mut items: Vec<(String, Option<Value>)> = Vec::new();
        for (number, event) in events.iter().enumerate() {
            let json: Value = serde_json::from_str(&event.json).unwrap();
            prop_assert_eq!(&json["sequence_number"], number);
            let Some(index) = json["output_index"].as_u64().map(|index| index as usize) else { continue };
            if event.kind == "response.output_item.added" {
                prop_assert_eq!(index, items.len());
                items.push(Default::default());
            }
            let (deltas, done) = &mut items[index];
            prop_assert!(done.is_none());
            deltas.push_str(json["delta"].as_str().unwrap_or_default());
            if event.kind == "response.output_item.done" {
                let item = &json["item"];
                let whole = [&item["content"][0]["text"], &item["summary"][0]["text"], &item["arguments"]];
                prop_assert_eq!(whole.iter().find_map(|text| text.as_str()).unwrap_or_default(), deltas.as_str());
                *done = Some(item.clone());
            }
        }
        let last: Value = serde_json::from_str(&events[events.len() - 1].json).unwrap();
        prop_assert_eq!(&last["response"]["output"], &Value::Array(items.into_iter().map(|(_, done)| done.unwrap()).collect()));
    }

    #[test]
    fn a_restart_at_any_point_changes_no_event(
        facts in prop::collection::vec(any_fact(), 0..40),
        restart in any::<prop::sample::Index>(),
    ) {
        let (before, after) = facts.split_at(restart.index(facts.len() + 1));
        let stored: Vec<Fact> = serde_json::from_str(&serde_json::to_string(before).unwrap()).unwrap();
        let mut resumed = events(&mut Fold::new(head()), before);
        resumed.extend(events(&mut Fold::replay(head(), &stored), after));
        prop_assert_eq!(resumed, events(&mut Fold::new(head()), &facts));
    }
}
