//! Each transcript is the pinned CLI's output against the scripted model, trimmed of unread
//! fields: one turn with a shell command, then one whose stream is cut and retried.

use serde_json::json;

use super::*;
use crate::link::{Fact, Fold, Head};

fn launched(kind: AdapterKind) -> Box<dyn Adapter> {
    let mut adapter = new(kind);
    adapter.launch(
        &Place {
            workspace: "/w".into(),
            home: "/h".into(),
            relay_url: "http://relay".into(),
            plugins: "/p".into(),
            runner: "/r".into(),
        },
        &Start::default(),
    );
    adapter
}

fn hear(adapter: &mut Box<dyn Adapter>, message: Value) -> Reaction {
    adapter.receive(&message, &Wire::default())
}

fn said(text: &str) -> Message {
    Message { text: text.into(), ..Message::default() }
}

/// For each turn, a line per output item.
fn replay(kind: AdapterKind, transcript: &str) -> Vec<Vec<String>> {
    let mut adapter = launched(kind);
    let mut messages = transcript.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).peekable();
    let mut turns = Vec::new();
    while messages.peek().is_some() {
        adapter.prompt("m", said("prompt"));
        let mut fold = Fold::new(Head::default());
        fold.apply(&Fact::Saved(Vec::new()));
        while fold.outcome().is_none() {
            for frame in hear(&mut adapter, messages.next().unwrap()).frames {
                fold.apply(&Fact::Frame { frame, cursor: 0 });
            }
        }
        assert_eq!(fold.outcome(), Some(&Outcome::Completed));
        let describe = |item| {
            let item = serde_json::to_value(item).unwrap();
            let texts = [&item["content"][0]["text"], &item["summary"][0]["text"], &item["name"], &item["output"]];
            format!("{} {}", string(&item["status"]), texts.into_iter().find_map(Value::as_str).unwrap().trim())
        };
        turns.push(fold.response().output.iter().map(describe).collect());
    }
    turns
}

const THOUGHT: &str = "completed Thinking it over.";
const ANSWER: &str = "completed Hello from the mock.";

#[test]
fn claude_code_transcript() {
    let turns = replay(AdapterKind::ClaudeCode, include_str!("transcripts/claude-code.jsonl"));
    assert_eq!(turns[0], [THOUGHT, "completed Bash", "completed wrote", THOUGHT, ANSWER]);
    assert_eq!(turns[1], [THOUGHT, "incomplete Hello from the mock.", THOUGHT, ANSWER]);
}

#[test]
fn codex_is_not_killed_before_it_has_answered_its_greeting() {
    let mut adapter = launched(AdapterKind::Codex);
    assert!(!adapter.may_be_killed());
    hear(&mut adapter, json!({"id": "initialize", "result": {}}));
    assert!(adapter.may_be_killed());
}

#[test]
fn codex_transcript() {
    let turns = replay(AdapterKind::Codex, include_str!("transcripts/codex.jsonl"));
    assert_eq!(turns[0], [THOUGHT, "completed exec_command", "completed wrote", THOUGHT, ANSWER]);
    assert_eq!(turns[1], [THOUGHT, "incomplete Hello", THOUGHT, ANSWER]);
}

#[test]
fn claude_codes_report_of_a_provider_failure_is_no_answer() {
    let mut adapter = launched(AdapterKind::ClaudeCode);
    let report = json!({"type": "assistant", "is_api_error_message": true, "message": {"content": [{"type": "text", "text": "500"}]}});
    assert_eq!(hear(&mut adapter, report).frames, []);
    let result = json!({"type": "result", "subtype": "success", "is_error": true, "result": "500"});
    assert!(matches!(&hear(&mut adapter, result).frames[..], [Frame::End { outcome: Outcome::Failed(_) }]));
}

#[test]
fn codex_is_interrupted_as_soon_as_its_turn_has_an_id() {
    let mut adapter = launched(AdapterKind::Codex);
    adapter.prompt("m", said("never sent"));
    assert_eq!(adapter.interrupt(), None);

    adapter.prompt("m", said("sent"));
    hear(&mut adapter, json!({"id": "initialize", "result": {}}));
    let start = hear(&mut adapter, json!({"id": "thread/start", "result": {"thread": {"id": "t"}}})).replies;
    assert_eq!(start[0]["params"]["input"][0]["text"], "sent");
    assert_eq!(adapter.interrupt(), Some(Vec::new()));
    let started =
        hear(&mut adapter, json!({"method": "turn/started", "params": {"threadId": "t", "turn": {"id": "u"}}}));
    assert_eq!(started.replies[0]["params"], json!({"threadId": "t", "turnId": "u"}));
}

#[test]
fn an_acp_agent_that_cannot_load_its_session_is_told_the_conversation() {
    let mut adapter = launched(AdapterKind::Acp);
    adapter.adopt("old".into());
    adapter.prompt("m", Message { earlier: "Earlier. ".into(), ..said("Now.") });
    let greeting = json!({"protocolVersion": 1, "agentCapabilities": {"loadSession": true}});
    assert_eq!(hear(&mut adapter, json!({"id": 1, "result": greeting})).replies[0]["method"], "session/load");
    let replayed = json!({"sessionId": "old", "update": {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "x"}}});
    assert_eq!(hear(&mut adapter, json!({"method": "session/update", "params": replayed})).frames, []);
    assert_eq!(hear(&mut adapter, json!({"id": 2, "error": {"code": -32002}})).replies[0]["method"], "session/new");
    let prompt = hear(&mut adapter, json!({"id": 3, "result": {"sessionId": "new"}})).replies.remove(0);
    assert_eq!(prompt["params"], json!({"sessionId": "new", "prompt": [{"type": "text", "text": "Earlier. Now."}]}));
}

#[test]
fn an_acp_agent_that_can_only_resume_keeps_its_own_conversation() {
    let mut adapter = launched(AdapterKind::Acp);
    adapter.adopt("old".into());
    adapter.prompt("m", Message { earlier: "Earlier. ".into(), ..said("Now.") });
    let greeting = json!({"protocolVersion": 1, "agentCapabilities": {"sessionCapabilities": {"resume": {}}}});
    let resume = hear(&mut adapter, json!({"id": 1, "result": greeting})).replies.remove(0);
    assert_eq!((&resume["method"], &resume["params"]["sessionId"]), (&json!("session/resume"), &json!("old")));
    let prompt = hear(&mut adapter, json!({"id": 2, "result": {}})).replies.remove(0);
    assert_eq!(prompt["params"], json!({"sessionId": "old", "prompt": [{"type": "text", "text": "Now."}]}));
}

#[test]
fn an_acp_agent_that_was_offered_no_terminals_is_refused_one() {
    let mut adapter = launched(AdapterKind::Acp);
    let request = json!({"id": 7, "method": "terminal/create", "params": {"sessionId": "s", "command": "true"}});
    assert_eq!(hear(&mut adapter, request).replies[0]["error"]["code"], -32601);
}

fn has_ended(reaction: &Reaction) -> bool {
    reaction.frames.iter().any(|frame| matches!(frame, Frame::End { .. }))
}

#[test]
fn a_cli_that_answers_a_late_message_in_a_second_round_ends_its_turn_once() {
    let claude_took: fn(&Value) -> Value = |sent| json!({"type": "user", "uuid": sent["uuid"]});
    let pi_took: fn(&Value) -> Value = |_| json!({"type": "message_end", "message": {"role": "user"}});
    for (kind, took, end) in [
        (AdapterKind::ClaudeCode, claude_took, json!({"type": "result", "is_error": false})),
        (AdapterKind::Pi, pi_took, json!({"type": "agent_settled"})),
    ] {
        let mut adapter = launched(kind);
        adapter.prompt("m", said("prompt"));
        let sent = adapter.steer(7, "/clear").remove(0);
        assert!(sent.to_string().contains(r"The user says:\n/clear"));
        assert!(!has_ended(&hear(&mut adapter, end.clone())));
        assert_eq!(hear(&mut adapter, took(&sent)).heard, [7]);
        assert!(has_ended(&hear(&mut adapter, end)));
    }
}

#[test]
fn codex_has_heard_a_message_only_once_it_reports_it() {
    let mut adapter = launched(AdapterKind::Codex);
    adapter.prompt("m", said("prompt"));
    hear(&mut adapter, json!({"id": "initialize", "result": {}}));
    hear(&mut adapter, json!({"id": "thread/start", "result": {"thread": {"id": "t"}}}));
    hear(&mut adapter, json!({"method": "turn/started", "params": {"threadId": "t", "turn": {"id": "1"}}}));
    let [refused, accepted] = [0, 1].map(|number| adapter.steer(number, &number.to_string()).remove(0));
    for answer in [json!({"id": refused["id"], "error": {}}), json!({"id": accepted["id"], "result": {}})] {
        let reaction = hear(&mut adapter, answer);
        assert!(reaction.heard.is_empty() && !has_ended(&reaction));
    }
    let item = json!({"type": "userMessage", "content": [{"type": "text", "text": "1"}]});
    let reaction = hear(&mut adapter, json!({"method": "item/completed", "params": {"turnId": "1", "item": item}}));
    assert_eq!(reaction.heard, [1]);
    assert!(matches!(reaction.frames[..], [Frame::Cut]));
}
