//! The wire APIs, each in a module of its own behind [`Dialect`].
//!
//! A new API is a module here, and its variant in [`Api`], `Api::ALL` and `Api::dialect`.

mod anthropic;
mod chat;
mod chat_delta;
mod gemini;
mod responses;

pub use chat_delta::normalize_chat_chunk;
pub use gemini::UNSIGNED;

use axum::http::StatusCode;
use reqwest::RequestBuilder;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::{Calls, Effort, Reading, Request, Stop, Stub, Tool};

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "operator", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    AnthropicMessages,
    OpenaiResponses,
    OpenaiChat,
    Gemini,
}

impl Api {
    pub(super) const ALL: [Self; 4] = [Self::AnthropicMessages, Self::OpenaiResponses, Self::OpenaiChat, Self::Gemini];

    pub(super) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::AnthropicMessages => &anthropic::Messages,
            Self::OpenaiResponses => &responses::Responses,
            Self::OpenaiChat => &chat::ChatCompletions,
            Self::Gemini => &gemini::Gemini,
        }
    }

    /// The address of `endpoint` at a provider. A base URL means what it does to the vendor's SDK,
    /// and may also have or lack the version segment where that is unambiguous.
    pub fn url(self, base: Option<&Url>, endpoint: &str) -> String {
        let dialect = self.dialect();
        let has_version = dialect.has_version(base.map_or("", |base| base.path().trim_end_matches('/')));
        let base = base.map_or(dialect.vendor_url(), |base| base.as_str().trim_end_matches('/'));
        if has_version { format!("{base}/{endpoint}") } else { format!("{base}/{}/{endpoint}", dialect.version()) }
    }

    /// Adds the key, if there is one, in the header that the API reads it from.
    pub fn authorize(self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        match key {
            Some(key) => self.dialect().authorize(request, key),
            None => request,
        }
    }

    /// Bytes that keep a silent stream open, and that the API's clients pass over.
    pub fn keep_alive(self) -> &'static str {
        self.dialect().keep_alive()
    }

    /// Whether an error answer says that the key itself is wrong.
    pub fn rejects_key(self, status: StatusCode, body: &str) -> bool {
        status == StatusCode::UNAUTHORIZED || self.dialect().blames_key(body)
    }
}

/// All that differs between the wire APIs: addresses, then requests, conversations and answers.
/// A method with a default is one that most APIs have no need of, or do alike.
pub(super) trait Dialect {
    /// The vendor's own address, without the version.
    fn vendor_url(&self) -> &'static str;

    /// The first segment of the API's paths.
    fn version(&self) -> &'static str {
        "v1"
    }

    /// Whether the path of a base URL includes the version.
    fn has_version(&self, base_path: &str) -> bool {
        base_path.ends_with("/v1") || base_path.ends_with("/v1beta")
    }

    /// The model call that a path below the version stands for.
    fn route(&self, path: &str) -> Option<Route>;

    fn authorize(&self, request: RequestBuilder, key: &str) -> RequestBuilder;

    /// Whether an error's body says that the key is wrong, whatever its status.
    fn blames_key(&self, _body: &str) -> bool {
        false
    }

    fn set_model(&self, request: &mut Request, model: &str) {
        request.set("model", &model);
    }

    /// Adds `text` to the end of the system prompt.
    fn add_instructions(&self, request: &mut Request, text: &str) -> Option<()>;

    fn output_limit(&self, request: &Request) -> Option<u64>;

    /// Sets the limit, or the least one that the API takes.
    fn set_output_limit(&self, request: &mut Request, limit: u64);

    /// Gives the output limit its newer name. Returns whether it had the older one.
    fn rename_output_limit(&self, _request: &mut Request) -> bool {
        false
    }

    /// Sets the effort, or the nearest that the model has.
    fn set_effort(&self, request: &mut Request, effort: Effort);

    /// Asks for thinking in the form that the model takes, for a CLI that is older than the model.
    fn fit_thinking(&self, _request: &mut Request) {}

    /// Makes a request acceptable in which a call has no thoughts before it.
    fn excuse_unreasoned_call(&self, _request: &mut Request) -> Option<()> {
        Some(())
    }

    /// Asks for reasoning in a form that the CLI can send back.
    fn ask_for_portable_reasoning(&self, _request: &mut Request) {}

    /// Whether some models take tools on this API only with their reasoning turned off.
    fn may_refuse_reasoning_with_tools(&self) -> bool {
        false
    }

    fn add_tool(&self, tools: &mut Vec<Value>, tool: &Tool);

    /// Edits each list of tools that is offered elsewhere than in `tools`. `None` if one cannot be read.
    fn edit_tools_in_input(&self, _request: &mut Request, _edit: &mut EditTools<'_>) -> Option<()> {
        Some(())
    }

    /// The provider-hosted tools in one entry of `tools`, if the API names tools by key and not by `type`.
    fn hosted_tools_by_key<'a>(&self, _tool: &'a Value) -> Option<Vec<&'a str>> {
        None
    }

    /// The field of a request that has the conversation.
    fn messages_field(&self) -> &'static str {
        "messages"
    }

    /// A part of a message that is only `text`.
    fn text_part(&self, text: &str) -> Value {
        json!({"type": "text", "text": text})
    }

    /// Removes the reasoning for which `is_dropped` holds, if the API has it beside the messages
    /// and not within them. Returns whether it is such an API.
    fn drop_reasoning_items(&self, _items: &mut Vec<Value>, _is_dropped: &mut dyn FnMut(&Value) -> bool) -> bool {
        false
    }

    /// Where a call keeps Gemini's signature, if the API can carry one.
    fn signature_place(&self) -> Option<SignaturePlace> {
        None
    }

    /// What a stream's event, or a whole answer, shows of usage, calls and the answer's end.
    fn read_usage(&self, event: &Value) -> Reading;

    /// The stop that a stream's event, or a whole answer, reports.
    fn read_stop(&self, event: &Value) -> Option<Stop>;

    /// Adds to `calls` what a stream's event, or a whole answer, has of them.
    fn read_calls(&self, calls: &mut Calls, event: &Value);

    /// Whether an event only opens the stream, so that an error may still come before any content.
    fn is_preamble(&self, event: &Value) -> bool;

    /// Bytes that keep a silent stream open.
    fn keep_alive(&self) -> &'static str {
        ": keep-alive\n\n"
    }

    /// An error as the API sends one inside a stream.
    fn error_event(&self, error: Value) -> String {
        to_stream([json!({"error": error})])
    }

    /// A stub as an answer that is not streamed.
    fn stub_whole(&self, stub: &Stub<'_>) -> Value;

    /// The events that open a stub's stream.
    fn stub_head(&self, _stub: &Stub<'_>) -> String {
        String::new()
    }

    /// The events from a stub's position to the end of the stream.
    fn stub_tail(&self, stub: &Stub<'_>) -> String;
}

/// Takes a list of tools, and returns the one to offer in its place.
pub(super) type EditTools<'a> = dyn FnMut(Vec<Value>) -> Vec<Value> + 'a;

/// What the path of a model call says.
pub(super) struct Route {
    /// False for a token count.
    pub generates: bool,
    pub model_in_path: Option<String>,
}

impl Route {
    const GENERATE: Self = Self { generates: true, model_in_path: None };
    const COUNT_TOKENS: Self = Self { generates: false, model_in_path: None };
}

/// Where the calls of a message keep their signatures.
pub(super) struct SignaturePlace {
    /// The field of a message that lists its calls.
    pub list: &'static str,
    /// The JSON pointer to a call's signature.
    pub pointer: &'static str,
    /// Gives a call the stand-in signature.
    pub sign: fn(&mut Value),
}

/// Server-sent events, each named after its `type` if it has one.
fn to_stream(events: impl IntoIterator<Item = Value>) -> String {
    let write = |event: Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    events.into_iter().map(write).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base_urls_work_with_and_without_the_version() {
        for (api, base, expected) in [
            (Api::AnthropicMessages, None, "https://api.anthropic.com/v1/x"),
            (Api::AnthropicMessages, Some("http://g/anthropic/"), "http://g/anthropic/v1/x"),
            (Api::AnthropicMessages, Some("http://g/v1"), "http://g/v1/x"),
            (Api::OpenaiResponses, None, "https://api.openai.com/v1/x"),
            (Api::OpenaiChat, Some("http://ollama:11434"), "http://ollama:11434/v1/x"),
            (Api::OpenaiChat, Some("http://g/v1beta/openai/"), "http://g/v1beta/openai/x"),
            (Api::Gemini, Some("http://g"), "http://g/v1beta/x"),
        ] {
            assert_eq!(api.url(base.map(|base| base.parse().unwrap()).as_ref(), "x"), expected);
        }
    }
}
