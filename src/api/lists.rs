//! JSON answers whose arrays are too long to hold in memory.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde_json::Value;

use crate::store::BlobError;

const FLUSH_BYTES: usize = 64 * 1024;

type Items = BoxStream<'static, Result<Value, BlobError>>;

/// `head` is an object with at least one field, and `arrays` are added to it. A failure breaks the
/// connection, so that a part is never taken for the whole.
pub fn streamed<const N: usize>(head: Value, arrays: [(&'static str, Items); N]) -> Response {
    let body = async_stream::try_stream! {
        let mut text = head.to_string();
        text.pop();
        for (name, mut items) in arrays {
            text += &format!(",\"{name}\":[");
            let mut separator = "";
            while let Some(item) = items.try_next().await? {
                text += &format!("{}{item}", std::mem::replace(&mut separator, ","));
                if text.len() > FLUSH_BYTES {
                    yield std::mem::take(&mut text);
                }
            }
            text.push(']');
        }
        yield text + "}";
    };
    let body = body.inspect(|chunk: &Result<String, BlobError>| {
        _ = chunk.as_ref().inspect_err(|error| tracing::error!(%error, "a listing broke off"))
    });
    ([(header::CONTENT_TYPE, "application/json")], Body::from_stream(body)).into_response()
}
