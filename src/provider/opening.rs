//! Finds the errors that providers send at the start of a stream, after the status 200.
//!
//! Turned back into a status, such an error is retried and moved to a fallback like any other.

use std::time::Duration;

use axum::http::{self, HeaderValue, StatusCode, header};
use bytes::Bytes;
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Api, Complaint, MAX_BODY_BYTES};
use crate::net::sse;

/// A model may think for minutes before its first word, and a CLI must get its headers sooner.
const LONGEST_HOLD: Duration = Duration::from_secs(10);

enum Opening {
    Content,
    Error(Value),
}

/// Waits for the first content of a streamed answer, and returns the answer unchanged. If an error
/// comes first, returns an answer with that error and the status that belongs to it.
pub async fn surface_early_error(api: Api, mut answer: reqwest::Response) -> reqwest::Result<reqwest::Response> {
    if !answer.status().is_success() || !sse::is_event_stream(&answer) {
        return Ok(answer);
    }
    let mut start = Vec::new();
    let read = async {
        let mut parser = sse::Parser::new(MAX_BODY_BYTES);
        while start.len() < MAX_BODY_BYTES
            && let Some(chunk) = answer.chunk().await?
        {
            start.extend_from_slice(&chunk);
            if let Some(opening) = parser.feed(&chunk).iter().flatten().find_map(|event| opening(api, event)) {
                return Ok(opening);
            }
        }
        Ok(parser.finish().and_then(|event| opening(api, &event)).unwrap_or(Opening::Content))
    };
    let opening: reqwest::Result<Opening> = timeout(LONGEST_HOLD, read).await.unwrap_or(Ok(Opening::Content));
    let mut status = answer.status();
    let mut headers = answer.headers().clone();
    let body = match opening? {
        Opening::Content => {
            reqwest::Body::wrap_stream(stream::iter([Ok(Bytes::from(start))]).chain(answer.bytes_stream()))
        }
        Opening::Error(error) => {
            status = status_of(&error);
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
            json!({"type": "error", "error": error}).to_string().into()
        }
    };
    let mut rebuilt = http::Response::new(body);
    *rebuilt.status_mut() = status;
    *rebuilt.headers_mut() = headers;
    Ok(rebuilt.into())
}

/// What one event of the stream shows, if it is more than a preamble.
fn opening(api: Api, event: &sse::Event) -> Option<Opening> {
    let documents = event.json();
    if documents.is_empty() && !event.data.is_empty() {
        return Some(Opening::Content);
    }
    documents.iter().find_map(|document| opening_in_json(api, document))
}

fn opening_in_json(api: Api, event: &Value) -> Option<Opening> {
    let as_event = (event["type"] == "error").then_some(event);
    if let Some(error) =
        [&event["error"], &event["response"]["error"]].into_iter().find(|error| error.is_object()).or(as_event)
    {
        return Some(Opening::Error(error.clone()));
    }
    (!api.dialect().is_preamble(event)).then_some(Opening::Content)
}

fn status_of(error: &Value) -> StatusCode {
    let numeric = error["code"].as_u64().and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
    if let Some(status) = numeric.filter(|status| status.is_client_error() || status.is_server_error()) {
        return status;
    }
    let kind = format!("{} {}", error["type"], error["code"]);
    let is = |words: &[&str]| words.iter().any(|word| kind.contains(word));
    if is(&["rate_limit", "too_many_requests", "quota"]) {
        StatusCode::TOO_MANY_REQUESTS
    } else if is(&["invalid", "image", "policy"]) || Complaint::in_text(&kind) == Complaint::Overflow {
        StatusCode::BAD_REQUEST
    } else {
        StatusCode::SERVICE_UNAVAILABLE
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The status and the body of the answer to a stream of `events`, which arrives in pieces of `size`.
    fn surfaced(api: Api, events: &[Value], size: usize) -> (u16, String, String) {
        let sent: String = events.iter().map(|event| format!(": comment\r\n\r\ndata: {event}\r\n\r\n")).collect();
        let pieces: Vec<_> = sent.as_bytes().chunks(size).map(|piece| std::io::Result::Ok(piece.to_vec())).collect();
        let body = reqwest::Body::wrap_stream(stream::iter(pieces));
        let answer = http::Response::builder().header("content-type", "text/event-stream").body(body).unwrap();
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
            let answer = surface_early_error(api, answer.into()).await.unwrap();
            (answer.status().as_u16(), answer.text().await.unwrap(), sent)
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20, ..crate::testing::seeded() })]

        #[test]
        fn an_error_before_any_content_becomes_a_status_and_a_later_one_stays_in_the_stream(size in 1usize..200) {
            let failed = |code| json!({"type": "response.failed", "response": {"error": {"code": code, "message": "why"}}});
            let created = json!({"type": "response.created", "response": {"error": null}});
            let item = json!({"type": "response.output_item.added"});
            let delta = |delta| json!({"choices": [{"delta": delta}]});
            for (api, preamble, content, error, status) in [
                (
                    Api::AnthropicMessages,
                    json!({"type": "message_start"}),
                    json!({"type": "content_block_start"}),
                    json!({"type": "error", "error": {"type": "overloaded_error", "message": "why"}}),
                    503,
                ),
                (Api::OpenaiResponses, created.clone(), item.clone(), failed("rate_limit_exceeded"), 429),
                (Api::OpenaiResponses, created.clone(), item.clone(), failed("context_length_exceeded"), 400),
                (Api::OpenaiResponses, created, item, json!({"type": "error", "code": "server_error", "message": "why"}), 503),
                (
                    Api::OpenaiChat,
                    delta(json!({"role": "assistant", "content": ""})),
                    delta(json!({"content": "a"})),
                    json!({"error": {"code": 429, "message": "why"}}),
                    429,
                ),
            ] {
                let (early, body, _) = surfaced(api, &[preamble.clone(), error.clone()], size);
                prop_assert_eq!((early, crate::provider::error_message(&body)), (status, Some("why".to_owned())));
                let (late, body, sent) = surfaced(api, &[preamble, content, error], size);
                prop_assert_eq!((late, body), (200, sent));
            }
        }
    }
}
