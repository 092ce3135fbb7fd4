use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::provider::Api;
use crate::provider::image::tests::picture;

const PROMPT: &str = "Go on.";

/// How a call ended: the accepted body with its changes, and the number of attempts.
struct Sent {
    accepted: Option<(String, Vec<Change>)>,
    attempts: usize,
}

/// Sends `body` to a provider that complains as `judge` says, and keeps the repairs as the relay does.
fn send(api: Api, known: &mut Repairs, body: &Value, judge: impl Fn(&str) -> Option<Complaint>) -> Sent {
    send_task(api, known, body, (None, PROMPT), judge)
}

fn send_task(
    api: Api,
    known: &mut Repairs,
    body: &Value,
    (effort, prompt): (Option<Effort>, &str),
    judge: impl Fn(&str) -> Option<Complaint>,
) -> Sent {
    let request = Request::parse(api, body.to_string().as_bytes()).unwrap();
    let mut attempts = Attempts::new(request, known.clone(), effort, Some(prompt.into()));
    let mut complaint = None;
    let mut count = 0;
    while let Some(Attempt { body, changes }) = attempts.next(complaint) {
        let body = String::from_utf8(body.into()).unwrap();
        (complaint, count) = (judge(&body), count + 1);
        if complaint.is_none() {
            // As they come back from a checkpoint.
            *known = serde_json::from_value(json!(attempts.into_repairs())).unwrap();
            return Sent { accepted: Some((body, changes.into_iter().collect())), attempts: count };
        }
    }
    Sent { accepted: None, attempts: count }
}

fn refusing(word: &str, complaint: Complaint) -> impl Fn(&str) -> Option<Complaint> {
    move |body| body.contains(word).then_some(complaint)
}

fn user(content: Value) -> Value {
    json!({"role": "user", "content": content})
}

fn image(data: &str) -> Value {
    user(json!([{"type": "image", "source": {"type": "base64", "data": data}}]))
}

fn thought(signature: &str) -> Value {
    json!({"role": "assistant", "content": [{"type": "thinking", "signature": signature}, {"type": "text", "text": "a"}]})
}

#[test]
fn a_refused_image_is_dropped_once_and_for_all_and_an_accepted_one_stays() {
    for complaint in [Complaint::Image, Complaint::Other] {
        let mut known = Repairs::default();
        let judge = refusing("BAD", complaint);
        let mut messages = vec![image("GOOD"), thought("s"), image("BAD")];
        let first = send(Api::AnthropicMessages, &mut known, &json!({"messages": messages}), &judge);
        assert_eq!((first.accepted.unwrap().1, first.attempts), (vec![Change::DroppedImage], 2));

        messages.extend([thought("t"), user(json!(PROMPT))]);
        let second = send(Api::AnthropicMessages, &mut known, &json!({"messages": messages}), &judge);
        assert!(second.attempts == 1 && second.accepted.unwrap().0.contains("GOOD"));
    }
}

#[test]
fn an_oversized_image_is_scaled_rather_than_dropped() {
    let wide = BASE64_STANDARD.encode(picture(9000, 9, image::ImageFormat::Png));
    let body = json!({"messages": [image(&wide)]});
    let sent = send(Api::AnthropicMessages, &mut Repairs::default(), &body, refusing(&wide, Complaint::Image));
    assert_eq!(sent.accepted.unwrap().1, [Change::ScaledImage]);
}

#[test]
fn reasoning_that_is_bound_to_other_instructions_goes_and_later_reasoning_stays() {
    let mut known = Repairs::default();
    let judge = refusing("OLD", Complaint::Signature);
    let mut messages = vec![user(json!("a")), thought("OLD"), user(json!("b"))];
    assert_eq!(send(Api::AnthropicMessages, &mut known, &json!({"messages": messages}), &judge).attempts, 2);
    messages.extend([thought("NEW"), user(json!("c"))]);
    let later = send(Api::AnthropicMessages, &mut known, &json!({"messages": messages}), &judge);
    assert!(later.attempts == 1 && later.accepted.unwrap().0.contains("NEW"));
}

#[test]
fn a_prompt_that_is_too_long_fails_its_own_task_and_no_later_one() {
    let mut known = Repairs::default();
    let huge = "word ".repeat(4000);
    let judge = |body: &str| (body.len() > 5000).then_some(Complaint::Overflow);
    let own = send_task(Api::OpenaiChat, &mut known, &json!({"messages": [user(json!(huge))]}), (None, &huge), judge);
    assert!(own.accepted.is_none() && own.attempts == 1);
    let later =
        send(Api::OpenaiChat, &mut known, &json!({"messages": [user(json!(huge)), user(json!(PROMPT))]}), judge);
    assert_eq!(later.accepted.unwrap().1, [Change::ShortenedText]);
}

#[test]
fn an_output_limit_is_halved_until_the_model_takes_it() {
    let limit = |body: &str| serde_json::from_str::<Value>(body).unwrap()["max_tokens"].as_u64().unwrap();
    let judge = |body: &str| (limit(body) > 8192).then_some(Complaint::OutputLimit);
    let mut known = Repairs::default();
    let body = json!({"max_tokens": 32_000});
    assert_eq!(send(Api::OpenaiChat, &mut known, &body, judge).accepted.unwrap().1, [Change::LoweredOutputLimit(8000)]);
    assert_eq!(send(Api::OpenaiChat, &mut known, &body, judge).attempts, 1);
}

#[test]
fn a_model_that_cannot_reason_beside_tools_on_chat_completions_is_told_not_to() {
    let judge = |body: &str| (!body.contains(r#""reasoning_effort":"none""#)).then_some(Complaint::Effort);
    for body in [json!({}), json!({"reasoning_effort": "high"})] {
        let sent = send(Api::OpenaiChat, &mut Repairs::default(), &body, judge);
        assert_eq!(sent.accepted.unwrap().1, [Change::DisabledReasoning]);
    }
}

#[test]
fn only_the_effort_that_was_refused_is_left_out() {
    let mut known = Repairs::default();
    let mut changes = |effort| {
        let task = (Some(effort), PROMPT);
        send_task(Api::OpenaiResponses, &mut known, &json!({}), task, refusing("minimal", Complaint::Other))
            .accepted
            .unwrap()
            .1
    };
    assert_eq!([changes(Effort::Minimal), changes(Effort::High)], [vec![Change::IgnoredEffort], Vec::new()]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, ..crate::testing::seeded() })]

    /// Each turn adds to the history something that the provider may refuse.
    #[test]
    fn no_history_wedges_a_session_and_a_repair_is_needed_only_once(kinds in prop::collection::vec(0u8..5, 1..10)) {
        let judge = |body: &str| {
            let named = [("BAD-IMAGE", Complaint::Image), ("BAD-SIGNATURE", Complaint::Signature), ("VAGUE", Complaint::Other)];
            let named = named.into_iter().find(|(word, _)| body.contains(word)).map(|(_, complaint)| complaint);
            named.or((body.len() > 15_000).then_some(Complaint::Overflow))
        };
        let mut known = Repairs::default();
        let mut messages = Vec::new();
        for (turn, kind) in kinds.into_iter().enumerate() {
            messages.push(match kind {
                0 => image(&format!("BAD-IMAGE-{turn}")),
                1 => image(&format!("VAGUE-{turn}")),
                2 => thought(&format!("BAD-SIGNATURE-{turn}")),
                3 => user(json!(format!("{turn} long ").repeat(1500))),
                _ => thought(&format!("good-{turn}")),
            });
            messages.push(user(json!(PROMPT)));
            let body = json!({"messages": messages});
            let first = send(Api::AnthropicMessages, &mut known, &body, judge);
            let again = send(Api::AnthropicMessages, &mut known, &body, judge);
            prop_assert!(first.accepted.is_some());
            prop_assert_eq!((again.accepted, again.attempts), (first.accepted, 1));
        }
    }

    #[test]
    fn a_provider_that_refuses_everything_gets_few_attempts_and_teaches_nothing(
        complaint in prop::sample::select(vec![Complaint::Image, Complaint::Signature, Complaint::CallSignature, Complaint::Overflow,
            Complaint::RequestSize, Complaint::OutputLimit, Complaint::Effort, Complaint::Field("top_k"), Complaint::Other]),
    ) {
        let messages = [image("a"), thought("s"), user(json!("long ".repeat(900))), image("b")];
        let mut known = Repairs::default();
        let body = json!({"max_tokens": 1 << 30, "top_k": 1, "messages": messages});
        let sent = send(Api::AnthropicMessages, &mut known, &body, |_| Some(complaint));
        prop_assert!(sent.accepted.is_none() && sent.attempts <= MAX_ATTEMPTS && known == Repairs::default());
    }
}
