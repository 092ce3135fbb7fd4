//! Stream events.

use serde::Serialize;

use super::{Annotation, Item, Part, Response};

/// An event as it is stored and sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub sequence_number: u64,
    pub kind: String,
    pub json: String,
}

impl Event {
    pub fn new(sequence_number: u64, kind: &str, body: EventBody<'_>) -> Self {
        #[derive(Serialize)]
        struct Wire<'a> {
            r#type: &'a str,
            sequence_number: u64,
            #[serde(flatten)]
            body: EventBody<'a>,
        }
        let json = serde_json::to_string(&Wire { r#type: kind, sequence_number, body })
            .expect("an event has only string keys");
        Self { sequence_number, kind: kind.to_owned(), json }
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self.kind.as_str(), "response.completed" | "response.incomplete" | "response.failed")
    }
}

/// Where in the output an event applies.
#[derive(Clone, Copy, Serialize)]
pub struct Position<'a> {
    pub item_id: &'a str,
    pub output_index: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_index: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary_index: Option<usize>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum EventBody<'a> {
    Response {
        response: &'a Response,
    },
    Item {
        output_index: usize,
        item: &'a Item,
    },
    Part {
        #[serde(flatten)]
        at: Position<'a>,
        part: &'a Part,
    },
    Delta {
        #[serde(flatten)]
        at: Position<'a>,
        delta: &'a str,
    },
    Text {
        #[serde(flatten)]
        at: Position<'a>,
        text: &'a str,
    },
    Annotation {
        #[serde(flatten)]
        at: Position<'a>,
        annotation_index: usize,
        annotation: &'a Annotation,
    },
    Arguments {
        #[serde(flatten)]
        at: Position<'a>,
        name: &'a str,
        arguments: &'a str,
    },
}
