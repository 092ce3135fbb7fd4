//! The response object.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{ErrorBody, Question, Text, id, text};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    InProgress,
    Completed,
    Incomplete,
    Failed,
    Cancelled,
}

/// A task as it is now.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[serde(tag = "object", rename = "response")]
pub struct Response {
    pub id: String,
    pub created_at: i64,
    pub status: Status,
    #[cfg_attr(feature = "operator", schema(required))]
    pub error: Option<ErrorBody>,
    #[cfg_attr(feature = "operator", schema(required))]
    pub incomplete_details: Option<IncompleteDetails>,
    #[cfg_attr(feature = "operator", schema(required))]
    pub previous_response_id: Option<String>,
    pub model: String,
    pub output: Vec<Item>,
    pub store: bool,
    pub background: bool,
    #[cfg_attr(feature = "operator", schema(required))]
    pub usage: Option<Usage>,
    #[cfg_attr(feature = "operator", schema(value_type = super::schema::ResponseMetadata))]
    pub metadata: Map<String, Value>,
    /// The time from the task's acceptance to its end.
    // Not in `metadata`, where the OpenAI Python SDK warns of anything but a string.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "operator", schema(nullable = false))]
    pub uhpop_duration_ms: Option<i64>,
}

impl Response {
    /// It may refer to pieces.
    pub fn to_json(&self) -> String {
        text::to_json(self)
    }

    /// The text of the last message that has any. Of one that is in pieces, it is only the start.
    pub fn answer(&self) -> Option<&str> {
        self.output.iter().rev().find_map(|item| match &item.body {
            ItemBody::Message { content, .. } => {
                content.first().map(|part| part.text().opening()).filter(|text| !text.is_empty())
            }
            _ => None,
        })
    }
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
pub struct IncompleteDetails {
    #[cfg_attr(feature = "operator", schema(value_type = super::schema::IncompleteReason))]
    pub reason: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ItemStatus {
    InProgress,
    Completed,
    Incomplete,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "operator", schema(as = OutputItem))]
pub struct Item {
    pub id: String,
    pub status: ItemStatus,
    #[serde(flatten)]
    #[cfg_attr(feature = "operator", schema(inline))]
    pub body: ItemBody,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ItemBody {
    Message {
        role: &'static str,
        content: Vec<Part>,
    },
    Reasoning {
        summary: Vec<Part>,
    },
    FunctionCall {
        call_id: String,
        name: String,
        #[cfg_attr(feature = "operator", schema(value_type = String))]
        arguments: Text,
    },
    FunctionCallOutput {
        call_id: String,
        #[cfg_attr(feature = "operator", schema(value_type = String))]
        output: Text,
    },
    InputRequest(Question),
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    OutputText {
        #[cfg_attr(feature = "operator", schema(value_type = String))]
        text: Text,
        annotations: Vec<Annotation>,
    },
    SummaryText {
        #[cfg_attr(feature = "operator", schema(value_type = String))]
        text: Text,
    },
}

/// Where to get an artifact.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
pub struct Citation {
    pub container_id: String,
    pub file_id: String,
    pub filename: String,
    pub download_url: String,
}

impl Citation {
    pub fn new(public_url: &str, session_id: &str, file_id: &str, filename: &str) -> Self {
        let container_id = id::container(session_id);
        let download_url =
            format!("{}/v1/containers/{container_id}/files/{file_id}/content", public_url.trim_end_matches('/'));
        Self { container_id, file_id: file_id.to_owned(), filename: filename.to_owned(), download_url }
    }
}

/// A file that the turn wrote.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[serde(tag = "type", rename = "container_file_citation")]
#[cfg_attr(feature = "operator", schema(as = Citation))]
pub struct Annotation {
    #[serde(flatten)]
    #[cfg_attr(feature = "operator", schema(inline))]
    pub citation: Citation,
    /// Where in the text the citation starts, in Unicode code points.
    pub start_index: usize,
    pub end_index: usize,
}

impl ItemBody {
    /// Its text, its arguments or its output.
    pub fn text_mut(&mut self) -> Option<&mut Text> {
        match self {
            Self::Message { content: parts, .. } | Self::Reasoning { summary: parts } => {
                let (Part::OutputText { text, .. } | Part::SummaryText { text }) = parts.first_mut()?;
                Some(text)
            }
            Self::FunctionCall { arguments: text, .. } | Self::FunctionCallOutput { output: text, .. } => Some(text),
            Self::InputRequest(_) => None,
        }
    }
}

impl Part {
    pub fn text(&self) -> &Text {
        let (Self::OutputText { text, .. } | Self::SummaryText { text }) = self;
        text
    }
}

/// Token counts. Input includes what was read from and written to the cache.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub total_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    /// The cache figures, where the OpenAI SDKs look for them.
    #[cfg_attr(feature = "operator", schema(value_type = super::schema::InputTokensDetails))]
    pub input_tokens_details: Value,
    #[cfg_attr(feature = "operator", schema(value_type = super::schema::OutputTokensDetails))]
    pub output_tokens_details: Value,
    /// The cost in US dollars. It is null unless the platform has a price for the model.
    pub uhpop_cost_usd: Option<f64>,
}
