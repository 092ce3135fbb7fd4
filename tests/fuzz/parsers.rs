//! The parsers of what a client or a Pod sends, each with what must hold for any input.

use std::path::{Component, Path};

use serde_json::{Value, json};
use uhp_operator::checkpoint::{Digest, decode_page, unpack};
use uhp_operator::link::{
    Accepted, Assembler, Commit, Fact, Fold, Frame, FrameKey, Head, Outcome, PushCommands, parse_hello,
};
use uhp_operator::net::Destination;
use uhp_operator::provider::{Api, Attempts, Call, Calls, Complaint, Effort, EventStream, Hosted, Repairs, Request};
use uhp_operator::uhp::{TaskRequest, workspace_path};
use uhp_operator::{Folder, Outline};

type Parser = fn(&[u8]);

/// An input's first byte picks its parser.
pub const ALL: [(u8, Parser); 11] = [
    (b'T', task),
    (b'N', file_name),
    (b'P', plugin),
    (b'F', frames),
    (b'L', log_line),
    (b'C', checkpoint),
    (b'U', call_path),
    (b'M', model_request),
    (b'G', push),
    (b'H', destination),
    (b'E', |bytes| _ = EventStream::default().read(bytes)),
];

pub fn exercise(input: &[u8]) {
    let Some((letter, bytes)) = input.split_first() else { return };
    ALL.iter().filter(|(own, _)| own == letter).for_each(|(_, parse)| parse(bytes));
}

fn stays_inside(path: &Path) -> bool {
    path.components().next().is_some() && path.components().all(|part| matches!(part, Component::Normal(_)))
}

fn task(body: &[u8]) {
    for parsed in [TaskRequest::parse(body), TaskRequest::parse_handoff(body, "resp_1")] {
        assert!(parsed.err().is_none_or(|refusal| refusal.status.is_client_error()));
    }
}

fn file_name(name: &[u8]) {
    let path = workspace_path(&String::from_utf8_lossy(name));
    assert!(stays_inside(Path::new(&path)) && !path.contains('\0'), "{path:?}");
}

/// Paths and contents in turn, with `|` between them.
fn plugin(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let mut folder = Folder(Vec::new());
    text.split('|').collect::<Vec<_>>().chunks_exact(2).for_each(|file| folder.add_text(file[0], file[1].to_owned()));
    if Outline::of(&folder).is_ok() {
        assert!(folder.0.iter().all(|file| stays_inside(Path::new(&file.path))));
    }
}

/// One on each line, as a runner that has its key can send them.
fn frames(bytes: &[u8]) {
    let key = FrameKey::new("key");
    let mut fold = Fold::new(Head::default());
    let mut assembler = Assembler::new(key.clone(), "turn", 0, usize::MAX);
    fold.apply(&Fact::Saved(vec![Default::default()]));
    for frame in bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Frame>(line).ok()) {
        let lines = key.encode("turn", assembler.cursor(), &frame);
        let accepted: Vec<_> = lines.iter().map(|line| assembler.accept(&line[..line.len() - 1])).collect();
        assert_eq!(accepted.last(), Some(&Accepted::Frame(frame.clone())));
        fold.apply(&Fact::Frame { frame, cursor: 0 });
    }
    fold.apply(&Fact::End(Outcome::Cancelled));
    let events = fold.take_events();
    assert_eq!(events.iter().position(|event| event.is_terminal()), Some(events.len() - 1));
    assert!(
        events.iter().all(|event| !event.json.contains('\n') && serde_json::from_str::<Value>(&event.json).is_ok())
    );
}

fn log_line(line: &[u8]) {
    parse_hello(&String::from_utf8_lossy(line));
    assert_eq!(Assembler::new(FrameKey::new("key"), "turn", 0, 9999).accept(line), Accepted::Foreign);
}

fn checkpoint(bytes: &[u8]) {
    let _ = unpack(Digest::of(bytes), bytes);
    let _ = serde_json::from_slice(bytes).map(|commit: Commit| commit.root.size());
    for entry in decode_page(bytes).unwrap_or_default() {
        assert!(stays_inside(entry.path()), "{:?}", entry.path());
        entry.artifact();
    }
}

fn call_path(bytes: &[u8]) {
    let call = bytes.try_into().ok().and_then(|uri| Call::recognise(&"POST".parse().unwrap(), &uri));
    let Some(call) = call else { return };
    // The broker goes on only if the model is the task's.
    let url: url::Url = call.api.url(None, &call.endpoint_for("m")).parse().unwrap();
    let known = ["/v1/messages", "/v1/responses", "/v1/chat/completions", "/v1beta/models/m:"];
    assert!(known.iter().any(|path| url.path().starts_with(path)), "{url}");
}

fn model_request(body: &[u8]) {
    for api in [Api::AnthropicMessages, Api::OpenaiResponses, Api::OpenaiChat, Api::Gemini] {
        let value = serde_json::from_slice(body).unwrap_or(json!({}));
        Hosted::default().refusal(api, &value);
        Calls::new(api).read(&value);
        let Some(mut request) = Request::parse(api, body) else { return };
        request.edit_tools(&|name| name != "bash", &Hosted::default(), &[uhp_operator::link::ask_tool()]);
        request.add_instructions("more");
        request.excuse_unreasoned_call();
        request.ask_for_portable_reasoning();
        request.set_effort(Effort::Low);
        request.limit_output(2000);
        let mut attempts = Attempts::new(request, Repairs::default(), None, Some(String::new()));
        let complaints = [Complaint::Image, Complaint::Signature, Complaint::CallSignature, Complaint::Overflow];
        for attempt in [None].into_iter().chain(complaints.map(Some)).filter_map(|complaint| attempts.next(complaint)) {
            assert!(Request::parse(api, &attempt.body).is_some());
        }
    }
}

fn push(body: &[u8]) {
    let Ok(Some(commands)) = PushCommands::parse(body) else { return };
    match commands.refusal("uhp/") {
        Some(why) => assert!(commands.report(&why).ends_with("0000")),
        None => assert!(
            commands.refs.iter().all(|name| name.starts_with("refs/heads/uhp/") && stays_inside(Path::new(name)))
        ),
    }
}

/// The host that is checked against the rules must be the one that is connected to.
fn destination(bytes: &[u8]) {
    let Ok(to) = String::from_utf8_lossy(bytes).parse::<Destination>() else { return };
    assert!(to.url().is_none_or(|url| Destination::of(&url).as_ref() == Some(&to)), "{to}");
}
