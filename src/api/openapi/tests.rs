use std::collections::{BTreeSet, HashMap};

use super::*;
use crate::link::{Budget, Cause, Dispatch, Fact, Fold, Frame, Head, Outcome};
use crate::provider::{Tokens, ToolCall};
use crate::uhp::{ApiError, Citation, Input, Question, QuestionKind, TaskRequest};

/// What is wrong with `value` by the document's schema `name`.
fn misfit(name: &str, value: &Value) -> Option<String> {
    let mut compiler = boon::Compiler::new();
    let mut schemas = boon::Schemas::new();
    compiler.add_resource("urn:uhp:openapi", document().clone()).unwrap();
    let schema = compiler.compile(&format!("urn:uhp:openapi#/components/schemas/{name}"), &mut schemas).unwrap();
    schemas.validate(value, schema).err().map(|error| format!("{error:#}"))
}

pub fn assert_fits(name: &str, value: &Value) {
    assert_eq!(misfit(name, value), None, "{value}");
}

/// The values of all fields called `key`, at any depth.
fn find<'a>(key: &str, node: &'a Value) -> Vec<&'a Value> {
    match node {
        Value::Object(fields) => {
            fields.get(key).into_iter().chain(fields.values().flat_map(|child| find(key, child))).collect()
        }
        Value::Array(items) => items.iter().flat_map(|child| find(key, child)).collect(),
        _ => Vec::new(),
    }
}

/// Each operation with its path.
fn all_operations() -> Vec<(&'static str, &'static Value)> {
    let paths = document()["paths"].as_object().unwrap();
    paths
        .iter()
        .flat_map(|(path, item)| item.as_object().unwrap().values().map(|operation| (path.as_str(), operation)))
        .collect()
}

fn path_parameters(path: &str) -> BTreeSet<&str> {
    path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}')).collect()
}

#[test]
fn every_reference_resolves() {
    let references = find("$ref", document());
    assert!(!references.is_empty());
    for reference in references {
        let pointer = reference.as_str().unwrap().strip_prefix('#').unwrap();
        assert!(document().pointer(pointer).is_some(), "{reference}");
    }
}

#[test]
fn no_two_types_share_the_name_of_a_schema() {
    let mut seen = HashMap::new();
    let of_routes = routes::all().flat_map(|route| route.handler.0);
    for (name, schema) in of_routes.chain(SharedSchemas::openapi().components.unwrap().schemas) {
        let schema = json!(schema);
        assert_eq!(*seen.entry(name.clone()).or_insert(schema.clone()), schema, "{name}");
    }
}

#[test]
fn every_operation_declares_each_path_parameter_once() {
    for (path, operation) in all_operations() {
        let parameters = operation["parameters"].as_array().unwrap().iter().filter(|each| each["in"] == "path");
        let mut names: Vec<_> = parameters.map(|each| each["name"].as_str().unwrap()).collect();
        names.sort();
        assert_eq!(names, Vec::from_iter(path_parameters(path)), "{path}");
    }
}

#[test]
fn every_link_fills_the_path_of_one_operation() {
    let operations = all_operations();
    let paths: HashMap<_, _> = operations.iter().map(|(path, operation)| (&operation["operationId"], *path)).collect();
    assert_eq!(paths.len(), operations.len(), "an operationId is used twice");
    let groups = find("links", document());
    assert_eq!(groups.len(), 7);
    for link in groups.into_iter().flat_map(|group| group.as_object().unwrap().values()) {
        let filled: BTreeSet<_> = link["parameters"].as_object().unwrap().keys().map(String::as_str).collect();
        assert_eq!(filled, path_parameters(paths[&link["operationId"]]), "{link}");
    }
}

#[test]
fn the_events_of_a_turn_fit_their_schema() {
    let frame = |frame| Fact::Frame { frame, cursor: 1 };
    let question = Question {
        kind: QuestionKind::Confirm,
        prompt: "?".into(),
        options: Vec::new(),
        call: Some(ToolCall::default()),
        function: None,
    };
    let work = [
        Fact::Dispatched(Dispatch::default()),
        frame(Frame::Reasoning { item: "0".into(), delta: "a".into() }),
        frame(Frame::ToolCall { item: "1".into(), call_id: "c".into(), name: "n".into() }),
        frame(Frame::Arguments { item: "1".into(), delta: "{}".into() }),
        frame(Frame::ToolResult { call_id: "c".into(), output: "o".into() }),
        frame(Frame::Text { item: "2".into(), delta: "b".into() }),
        frame(Frame::ServerDown { name: "s".into(), why: "w".into() }),
        frame(Frame::Ask { question }),
        Fact::Usage(Tokens::default()),
        Fact::Saved(vec![Citation::default()]),
        Fact::Elapsed(1),
    ];
    let mut kinds = BTreeSet::new();
    for outcome in
        [Outcome::Completed, Outcome::Incomplete(Budget::InputRequired), Outcome::failed(Cause::HarnessError, "e")]
    {
        let metadata = [("session_id".to_owned(), json!("s"))].into_iter().collect();
        let mut fold = Fold::new(Head { metadata, ..Head::default() });
        for fact in work.iter().chain([&Fact::End(outcome)]) {
            fold.apply(fact);
        }
        for event in fold.take_events() {
            assert_fits("Event", &serde_json::from_str(&event.json).unwrap());
            kinds.insert(event.kind);
        }
    }
    let documented = keywords::EVENT_TYPES.into_iter().flat_map(|(types, _)| types);
    assert_eq!(kinds, documented.map(|kind| (*kind).to_owned()).collect());
}

#[test]
fn input_fits_its_schema_as_it_is_sent_and_as_it_is_stored() {
    let parts = json!([
        {"type": "input_text", "text": "a"},
        {"type": "input_file", "file_id": "f"},
        {"type": "input_image", "image_url": {"url": "data:,a"}},
    ]);
    for input in [json!("a"), json!([{"role": "user", "content": parts}]), json!([{"type": "resume"}])] {
        let body = json!({"input": input, "previous_response_id": "r", "stream": null});
        TaskRequest::parse(body.to_string().as_bytes()).unwrap();
        assert_fits("TaskRequest", &body);
        for mut item in Input::parse(&input, false).unwrap().items {
            item["id"] = json!("in_1");
            assert_fits("StoredItem", &item);
        }
    }
    for input in [json!(""), json!([]), json!([{"type": "input_file"}])] {
        assert!(misfit("TaskRequest", &json!({"input": input})).is_some(), "{input}");
    }
}

#[test]
fn an_error_fits_its_schema() {
    for error in [ApiError::invalid_field("a", "is wrong"), ApiError::too_large("It", 1)] {
        assert_fits("ErrorEnvelope", &json!(ErrorEnvelope { error: *error.error }));
    }
}
