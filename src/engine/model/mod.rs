//! Models, and how they are called.

mod anthropic;
mod chat;
mod client;
mod decoder;
mod gemini;
mod responses;

pub(super) use client::HttpClient;

use async_trait::async_trait;
use serde_json::{Map, Value};
use tokio::sync::mpsc;

use super::{Api, CacheControl, Message, Reply, Tokens, ToolSpec};

/// A model at a provider.
#[derive(Clone)]
pub struct Model {
    /// What runs and subagents select it by. Default: its id.
    pub name: String,
    /// The provider's id for it.
    pub id: String,
    /// The API that the provider speaks.
    pub api: Api,
    /// The base URL, with or without the API's version. Default: the vendor's own.
    pub url: Option<String>,
    /// The provider's key.
    pub key: Option<String>,
    /// In tokens. Default: the engine's `contextLength`.
    pub context_length: Option<u32>,
    /// More top-level fields for each request, such as `thinking` or `max_tokens`.
    pub parameters: Map<String, Value>,
    /// A run that names a disabled model gets the default one.
    pub enabled: bool,
}

impl Model {
    /// A model at the API's own vendor.
    pub fn new(api: Api, id: impl Into<String>) -> Self {
        let id = id.into();
        let parameters = Map::new();
        Self { name: id.clone(), id, api, url: None, key: None, context_length: None, parameters, enabled: true }
    }

    /// Sets the base URL.
    pub fn url(self, url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..self }
    }

    /// Sets the key.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }
}

/// One call of a model.
#[derive(Clone, Copy)]
pub struct ModelRequest<'a> {
    /// Whom to ask.
    pub model: &'a Model,
    /// The system prompt.
    pub system: &'a str,
    /// The conversation.
    pub messages: &'a [&'a Message],
    /// The tools on offer.
    pub tools: &'a [&'a ToolSpec],
    /// Prompt caching, if it is on.
    pub cache: Option<&'a CacheControl>,
    /// The User-Agent header, if one is set.
    pub user_agent: Option<&'a str>,
}

impl ModelRequest<'_> {
    fn native<'a>(&self, reply: &'a Reply) -> Option<&'a [Value]> {
        let native =
            reply.native.as_ref().filter(|native| native.api == self.model.api && native.model == self.model.id);
        native.map(|native| &native.parts[..])
    }
}

/// A piece of a response, as it arrives.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    /// Of the text for the user.
    Text(String),
    /// Of the reasoning.
    Reasoning(String),
}

/// Why a model call failed, by what should happen next.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    /// The same request may work later.
    #[error("the model call failed: {0}")]
    Transient(String),
    /// A shorter request may work.
    #[error("the conversation is too long for the model: {0}")]
    Overflow(String),
    /// Asking again is of no use.
    #[error("the model call was refused: {0}")]
    Refused(String),
}

/// Makes one attempt at a model call. The engine does the retrying.
#[async_trait]
pub trait ModelClient: Send + Sync {
    /// Sends the response's pieces to `deltas` as they come, and returns the whole with its cost.
    async fn respond(
        &self,
        request: ModelRequest<'_>,
        deltas: mpsc::Sender<Delta>,
    ) -> Result<(Reply, Tokens), ModelError>;
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn each(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn append(target: &mut Value, more: &Value) {
    match target {
        Value::String(start) => start.push_str(text(more)),
        other => *other = text(more).into(),
    }
}
