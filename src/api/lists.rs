//! JSON answers whose arrays are too long to hold in memory.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use serde::Serialize;
use serde_json::{Value, json};

use crate::store::BlobError;

const FLUSH_BYTES: usize = 64 * 1024;

/// The items of one array, each as JSON.
type Items = BoxStream<'static, Result<String, BlobError>>;

/// Prepares a stream to be one of the arrays of [`streamed`].
pub fn items(stream: impl Stream<Item = Result<impl Serialize, BlobError>> + Send + 'static) -> Items {
    stream.map_ok(|item| serde_json::to_string(&item).expect("a view has only string keys")).boxed()
}

/// Answers with `object`, whose fields that `arrays` names are filled from those streams. It needs at least one
/// other field. A failure breaks the connection, so that a part is never taken for the whole.
pub fn streamed<const N: usize>(object: impl Serialize, arrays: [(&'static str, Items); N]) -> Response {
    let Value::Object(mut head) = json!(object) else { unreachable!("a listing is an object") };
    for (name, _) in &arrays {
        head.shift_remove(*name);
    }
    let body = async_stream::try_stream! {
        let mut text = Value::Object(head).to_string();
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
    let body = body.inspect_err(|error: &BlobError| tracing::error!(%error, "a listing broke off"));
    ([(header::CONTENT_TYPE, "application/json")], Body::from_stream(body)).into_response()
}

#[cfg(test)]
mod tests {
    use futures::stream::iter;

    use super::*;

    #[tokio::test]
    async fn the_streams_take_the_place_of_the_empty_arrays() {
        let object = json!({"id": "a", "numbers": [], "none": []});
        let response =
            streamed(object, [("numbers", items(iter([Ok(1), Ok(2)]))), ("none", items(iter([0; 0].map(Ok))))]);
        let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
        assert_eq!(body, r#"{"id":"a","numbers":[1,2],"none":[]}"#);
    }
}
