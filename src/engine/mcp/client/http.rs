//! Makes the requests of `rmcp`'s Streamable HTTP transport.
//!
//! Its own backend for `reqwest` cannot read with [`decode`]. That one also holds a GET open for each
//! session, which would tie up one of the broker's connections for every idle server of every Pod.

use std::collections::HashMap;
use std::future::ready;
use std::io;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::BoxStream;
use reqwest::StatusCode;
use reqwest::header::{ACCEPT, HeaderName, HeaderValue};
use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
    StreamableHttpError, StreamableHttpPostResponse as PostResponse,
};
use sse_stream::Sse;

use super::{Remote, decode, network_error, status_error};
use crate::net;
use crate::provider::{self, MAX_BODY_BYTES};

const SESSION_HEADER: &str = "mcp-session-id";

type Error = StreamableHttpError<io::Error>;

/// It repeats a message only after a 404 for its session, which says that the server did not take it.
pub fn transport(remote: &Remote) -> StreamableHttpClientTransport<Remote> {
    let config = StreamableHttpClientTransportConfig::with_uri(remote.url.as_str()).reinit_on_expired_session(true);
    StreamableHttpClientTransport::with_client(remote.clone(), config)
}

impl StreamableHttpClient for Remote {
    type Error = io::Error;

    async fn post_message(
        &self,
        _uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _token: Option<String>,
        protocol_headers: HashMap<HeaderName, HeaderValue>,
    ) -> Result<PostResponse, Error> {
        let mut post = self
            .http
            .post(self.url.clone())
            .headers(self.headers.clone())
            .headers(protocol_headers.into_iter().collect())
            .header(ACCEPT, "application/json, text/event-stream")
            .json(&message);
        if let Some(session) = &session {
            post = post.header(SESSION_HEADER, &**session);
        }
        let answer = post.send().await.map_err(network_error)?;
        let status = answer.status();
        if status == StatusCode::NOT_FOUND && session.is_some() {
            return Err(Error::SessionExpired);
        }
        match (message, status.is_success()) {
            (JsonRpcMessage::Request(_), true) => reply(answer).await,
            (JsonRpcMessage::Request(request), false) => {
                let error = refusal(request.id, status, &provider::error_body(answer).await)?;
                Ok(PostResponse::Json(error, None))
            }
            // Nothing waits for the answer to any other message, and a server that refuses one may still serve.
            _ => Ok(PostResponse::Accepted),
        }
    }

    async fn get_stream(
        &self,
        _uri: Arc<str>,
        _session: Option<Arc<str>>,
        _last_event_id: Option<String>,
        _token: Option<String>,
        _protocol_headers: HashMap<HeaderName, HeaderValue>,
    ) -> Result<BoxStream<'static, Result<Sse, SseError>>, Error> {
        Err(Error::ServerDoesNotSupportSse)
    }

    /// The broker forwards no DELETE, so a session is left to expire.
    async fn delete_session(
        &self,
        _uri: Arc<str>,
        _session: Arc<str>,
        _token: Option<String>,
        _protocol_headers: HashMap<HeaderName, HeaderValue>,
    ) -> Result<(), Error> {
        Err(Error::ServerDoesNotSupportDeleteSession)
    }
}

/// The successful answer to a request: one message, or a stream of them.
async fn reply(answer: reqwest::Response) -> Result<PostResponse, Error> {
    let session = answer.headers().get(SESSION_HEADER).and_then(|id| id.to_str().ok()).map(str::to_owned);
    if net::is_event_stream(&answer) {
        // Without their ids, so that `rmcp` fails a call whose stream breaks and does not try to resume it.
        let events = net::events(answer, MAX_BODY_BYTES).filter_map(|(_, data)| {
            let json = decode::message(&data).and_then(|message| serde_json::to_string(&message).ok());
            ready(json.map(|json| Ok(Sse::default().data(json))))
        });
        return Ok(PostResponse::Sse(events.boxed(), session));
    }
    let body = crate::engine::http::body(answer, MAX_BODY_BYTES).await;
    let body = body.map_err(|error| io::Error::other(error.to_string()))?;
    let message = decode::message(&body).ok_or_else(|| io::Error::other("the server gave no answer"))?;
    Ok(PostResponse::Json(message, session))
}

/// The JSON-RPC error that an HTTP error stands for. It fails if the server did not judge the request itself.
fn refusal(id: RequestId, status: StatusCode, body: &str) -> io::Result<ServerJsonRpcMessage> {
    let is_about_access = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
    let error = match decode::message(body.as_bytes()) {
        Some(JsonRpcMessage::Error(reply)) if !is_about_access => reply.error,
        _ if status == StatusCode::BAD_REQUEST => {
            ErrorData::invalid_request(status_error(status, body).to_string(), None)
        }
        _ => return Err(status_error(status, body)),
    };
    Ok(JsonRpcMessage::error(error, Some(id)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_reply_that_is_too_large_fails() {
        let answer = axum::http::Response::new(vec![b' '; MAX_BODY_BYTES + 1]);
        let error = reply(answer.into()).await.unwrap_err().to_string();
        assert!(error.contains("larger than"), "{error}");
    }

    #[test]
    fn only_a_judgement_of_the_request_becomes_a_protocol_error() {
        let error = r#"{"jsonrpc": "2.0", "id": null, "error": {"code": -32601, "message": "no"}}"#;
        let is_protocol_error =
            |status, body| refusal(RequestId::Number(1), StatusCode::from_u16(status).unwrap(), body).is_ok();
        assert!(is_protocol_error(404, error) && is_protocol_error(400, "a page"));
        assert!(!is_protocol_error(401, error) && !is_protocol_error(404, "a page"));
    }
}
