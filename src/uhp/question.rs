//! A harness's question, and its user's answer.

use serde::{Deserialize, Serialize};

use crate::provider::ToolCall;

/// The question that a task ended on.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
pub struct Question {
    pub kind: QuestionKind,
    pub prompt: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<Choice>,
    /// The call that waits for approval.
    #[serde(rename = "uhpop_call", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "operator", schema(value_type = Option<super::schema::PendingCall>, nullable = false))]
    pub call: Option<ToolCall>,
    /// The call of one of the caller's own functions. The answer is its output.
    #[serde(rename = "uhpop_function", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "operator", schema(value_type = Option<super::schema::PendingCall>, nullable = false))]
    pub function: Option<Box<ToolCall>>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    Choice,
    Confirm,
    FreeText,
    Secret,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
pub struct Choice {
    pub id: String,
    pub label: String,
}

#[derive(Default)]
pub struct Answer {
    /// The question's id. A `HarnessTask` names only the task that asked.
    pub request_id: Option<String>,
    pub text: String,
    /// Whether it was read from a Secret.
    pub is_secret: bool,
    /// The arguments that an approval merges over the call's own.
    pub arguments: Option<serde_json::Map<String, serde_json::Value>>,
    /// Whether an approval covers such calls for the rest of the session.
    pub always: bool,
}

impl std::fmt::Debug for Answer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Answer").field("request_id", &self.request_id).finish_non_exhaustive()
    }
}
