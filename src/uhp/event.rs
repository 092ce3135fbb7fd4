//! Stream events.

use serde::Serialize;

use super::{Annotation, Item, Part, Response, Text, text};

/// An event as it is stored. It is sent like this too, with any pieces that its JSON refers to put back.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub sequence_number: u64,
    pub kind: String,
    pub json: String,
}

impl Event {
    pub fn new(sequence_number: u64, kind: &str, body: EventBody<'_>) -> Self {
        let data = EventData { r#type: kind, sequence_number, body };
        Self { sequence_number, kind: kind.to_owned(), json: text::to_json(&data) }
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self.kind.as_str(), "response.completed" | "response.incomplete" | "response.failed")
    }
}

/// An event. A stream ends with `response.completed`, `response.incomplete` or `response.failed`.
/// A cancelled task ends with `response.failed`.
#[derive(Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "operator", schema(as = Event))]
pub struct EventData<'a> {
    r#type: &'a str,
    sequence_number: u64,
    #[serde(flatten)]
    body: EventBody<'a>,
}

/// Where in the output an event applies.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
pub struct Position<'a> {
    pub item_id: &'a str,
    pub output_index: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    /// The part of a message, in an event that is about one.
    #[cfg_attr(feature = "operator", schema(nullable = false))]
    pub content_index: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    /// The part of a reasoning summary, in an event that is about one.
    #[cfg_attr(feature = "operator", schema(nullable = false))]
    pub summary_index: Option<usize>,
}

/// The fields of an event that depend on its type.
#[derive(Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[serde(untagged)]
pub enum EventBody<'a> {
    /// For `response.created`, `response.in_progress` and the three that end a stream.
    Response { response: &'a Response },
    /// For `response.output_item.*`.
    Item { output_index: usize, item: &'a Item },
    /// For `response.content_part.*` and `response.reasoning_summary_part.*`.
    Part {
        #[serde(flatten)]
        at: Position<'a>,
        part: &'a Part,
    },
    /// For each type that ends in `.delta`.
    Delta {
        #[serde(flatten)]
        at: Position<'a>,
        #[cfg_attr(feature = "operator", schema(value_type = String))]
        delta: &'a Text,
    },
    /// For `response.output_text.done`.
    Text {
        #[serde(flatten)]
        at: Position<'a>,
        #[cfg_attr(feature = "operator", schema(value_type = String))]
        text: &'a Text,
    },
    /// For `response.output_text.annotation.added`.
    Annotation {
        #[serde(flatten)]
        at: Position<'a>,
        annotation_index: usize,
        annotation: &'a Annotation,
    },
    /// For `response.function_call_arguments.done`.
    Arguments {
        #[serde(flatten)]
        at: Position<'a>,
        name: &'a str,
        #[cfg_attr(feature = "operator", schema(value_type = String))]
        arguments: &'a Text,
    },
}
