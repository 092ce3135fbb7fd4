//! A conversation, in a form that fits all four provider APIs.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Api;

/// One entry of a conversation.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// A prompt, or a note of the engine's.
    User {
        /// What is said.
        text: String,
        /// What is shown.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
    /// A response of the model.
    Assistant(Reply),
    /// The results of all calls of the response before.
    Results(Vec<CallResult>),
}

/// A picture in a prompt.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// Its bytes.
    pub base64: String,
}

/// What a model said in one response.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Reply {
    /// The text for the user.
    pub text: String,
    /// Its reasoning, as far as the provider shows it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// The tools that it calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// The response as the provider wants it back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<Native>,
    /// Whether it stopped at the limit of its output.
    #[serde(skip)]
    pub is_truncated: bool,
}

/// A response's blocks, items or parts, with their signatures. Only the model that wrote them takes them.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Native {
    /// The API that they belong to.
    pub api: Api,
    /// The model's id.
    pub model: String,
    /// In their order.
    pub parts: Vec<Value>,
}

/// A call of a tool.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Call {
    /// The provider's id for it.
    pub id: String,
    /// The tool.
    pub name: String,
    /// An object, or else the text that the model wrote in place of one.
    pub arguments: Value,
}

/// What a call gave.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct CallResult {
    /// The call's id.
    pub id: String,
    /// The tool.
    pub name: String,
    /// What the model reads.
    pub output: String,
    /// Whether the call failed.
    pub is_error: bool,
}

impl Message {
    /// A message of text alone.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), images: Vec::new() }
    }

    /// A response of text alone.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant(Reply { text: text.into(), ..Reply::default() })
    }

    /// The engine's own words, marked so that the model does not take them for the user's.
    pub(super) fn note(text: &str) -> Self {
        Self::user(format!("<system-reminder>\n{}\n</system-reminder>", text.replace("</system-reminder>", "")))
    }
}

impl Call {
    /// Providers refuse a conversation in which a call's arguments are anything else.
    pub(super) fn object(&self) -> Value {
        if self.arguments.is_object() { self.arguments.clone() } else { json!({}) }
    }
}

impl Image {
    pub(super) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}
