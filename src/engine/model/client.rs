//! Calls a model over HTTP, as a stream.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use reqwest::{Method, RequestBuilder, StatusCode, header};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::decoder::Decoder;
use super::{Delta, ModelClient, ModelError, ModelRequest, anthropic, chat, gemini, responses};
use crate::engine::http::Http;
use crate::engine::{Api, Reply, Tokens};
use crate::provider::{self, Complaint, Reading, Stop};
use crate::text::{clip, root_cause};

/// A reasoning model may think this long without sending a byte.
const SILENCE: Duration = Duration::from_secs(600);

pub struct HttpClient(pub Arc<Http>);

#[async_trait]
impl ModelClient for HttpClient {
    async fn respond(
        &self,
        request: ModelRequest<'_>,
        deltas: mpsc::Sender<Delta>,
    ) -> Result<(Reply, Tokens), ModelError> {
        let silent = |_| ModelError::Transient(format!("the provider sent nothing for {} seconds", SILENCE.as_secs()));
        let call = self.prepare(&request).map_err(|error| ModelError::Refused(format!("{error:#}")))?;
        let answer = timeout(SILENCE, call.send()).await.map_err(silent)?;
        let answer = answer.map_err(|error| ModelError::Transient(root_cause(&error)))?;
        let status = answer.status();
        if !status.is_success() {
            return Err(refusal(status, &timeout(SILENCE, provider::error_body(answer)).await.map_err(silent)?));
        }
        if !crate::net::is_event_stream(&answer) {
            return Err(ModelError::Refused("the answer is not an event stream: check the URL and the API".into()));
        }

        let mut decoder = Decoder::new(request.model.api);
        let mut reading = Reading::default();
        let mut chunks = pin!(provider::metered(request.model.api, answer));
        let mut received = 0;
        while let Some(chunk) = timeout(SILENCE, chunks.next()).await.map_err(silent)? {
            let (bytes, now) = chunk.map_err(|error| ModelError::Transient(root_cause(&error)))?;
            reading = now;
            received += bytes.len();
            if received > 8 * provider::MAX_BODY_BYTES {
                return Err(ModelError::Refused("the answer does not end".into()));
            }
            for delta in decoder.feed(&bytes) {
                let _ = deltas.send(delta).await;
            }
        }
        for delta in decoder.flush() {
            let _ = deltas.send(delta).await;
        }
        match (reading.error, reading.stop) {
            (Some(why), _) if is_overflow(&why) => Err(ModelError::Overflow(why)),
            (Some(why), _) => Err(ModelError::Transient(why)),
            (None, Some(Stop::Refused(why))) => Err(ModelError::Refused(format!("the response was stopped: {why}"))),
            (None, Some(Stop::Failed(why))) => Err(ModelError::Transient(format!("the response was stopped: {why}"))),
            // Some Chat Completions servers end with a stop reason, and without `[DONE]`.
            (None, None) if !reading.finished => Err(ModelError::Transient("the answer broke off".into())),
            (None, stop) => Ok((decoder.finish(&request.model.id, stop == Some(Stop::Truncated)), reading.tokens)),
        }
    }
}

impl HttpClient {
    fn prepare(&self, request: &ModelRequest<'_>) -> anyhow::Result<RequestBuilder> {
        let model = request.model;
        let (endpoint, mut body) = match model.api {
            Api::AnthropicMessages => ("messages".to_owned(), anthropic::encode(request)),
            Api::OpenaiResponses => ("responses".to_owned(), responses::encode(request)),
            Api::OpenaiChat => ("chat/completions".to_owned(), chat::encode(request)),
            Api::Gemini => (format!("models/{}:streamGenerateContent?alt=sse", model.id), gemini::encode(request)),
        };
        if let Some(fields) = body.as_object_mut() {
            // Providers refuse an empty list of tools.
            fields.retain(|name, value| !value.is_null() && (name != "tools" || !request.tools.is_empty()));
            fields.extend(model.parameters.clone());
        }
        let base = model.url.as_deref().map(url::Url::parse).transpose()?;
        let mut call = self.0.request(Method::POST, &model.api.url(base.as_ref(), &endpoint))?.json(&body);
        if model.api == Api::AnthropicMessages {
            call = call.header("anthropic-version", "2023-06-01");
        }
        if let Some(agent) = request.user_agent {
            call = call.header(header::USER_AGENT, agent);
        }
        Ok(model.api.authorize(call, model.key.as_deref()))
    }
}

fn refusal(status: StatusCode, body: &str) -> ModelError {
    let why = format!("HTTP {}: {}", status.as_u16(), clip(&provider::error_message(body).unwrap_or(body.into()), 600));
    match status.as_u16() {
        408 | 429 | 500.. => ModelError::Transient(why),
        413 => ModelError::Overflow(why),
        400 if is_overflow(body) => ModelError::Overflow(why),
        _ => ModelError::Refused(why),
    }
}

/// An output limit that does not fit beside the input counts too, since a shorter input makes room for it.
fn is_overflow(message: &str) -> bool {
    match Complaint::in_text(message) {
        Complaint::Overflow => true,
        Complaint::OutputLimit => message.contains("context length"),
        _ => false,
    }
}
