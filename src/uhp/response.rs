//! The response object.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::ErrorBody;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    InProgress,
    Completed,
    Incomplete,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "object", rename = "response")]
pub struct Response {
    pub id: String,
    pub created_at: i64,
    pub status: Status,
    pub error: Option<ErrorBody>,
    pub incomplete_details: Option<IncompleteDetails>,
    pub previous_response_id: Option<String>,
    pub model: String,
    pub output: Vec<Item>,
    pub store: bool,
    pub background: bool,
    pub usage: Option<Usage>,
    pub metadata: Map<String, Value>,
}

impl Response {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a response has only string keys")
    }

    /// The text of the last message.
    pub fn answer(&self) -> Option<&str> {
        self.output.iter().rev().find_map(|item| match &item.body {
            ItemBody::Message { content, .. } => content.first().map(Part::text),
            _ => None,
        })
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct IncompleteDetails {
    pub reason: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemStatus {
    InProgress,
    Completed,
    Incomplete,
}

#[derive(Clone, Debug, Serialize)]
pub struct Item {
    pub id: String,
    pub status: ItemStatus,
    #[serde(flatten)]
    pub body: ItemBody,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ItemBody {
    Message { role: &'static str, content: Vec<Part> },
    Reasoning { summary: Vec<Part> },
    FunctionCall { call_id: String, name: String, arguments: String },
    FunctionCallOutput { call_id: String, output: String },
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    OutputText { text: String, annotations: Vec<Value> },
    SummaryText { text: String },
}

impl Part {
    pub fn text(&self) -> &str {
        let (Self::OutputText { text, .. } | Self::SummaryText { text }) = self;
        text
    }

    pub fn push_str(&mut self, delta: &str) {
        let (Self::OutputText { text, .. } | Self::SummaryText { text }) = self;
        text.push_str(delta);
    }
}

/// Token counts. Input includes what was read from and written to the cache.
#[derive(Clone, Debug, Serialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub total_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    /// Where the OpenAI SDKs look for the cache figures.
    pub input_tokens_details: Value,
    pub output_tokens_details: Value,
}
