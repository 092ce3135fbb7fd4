//! Serves bytes whose name and content an agent chose, so that a browser runs none of it.

use axum::body::{Body, Bytes};
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::memory_budget::{MEMORY, Purpose, Share};
use crate::store::{BlobError, PACK_FETCH_BYTES};
use crate::uhp::ApiError;

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// The memory for a tenant's downloads, once it has room for another. A download that has begun waits for more.
pub async fn share(tenant: &str) -> Result<Share, ApiError> {
    let share = MEMORY.share(tenant, Purpose::Download);
    share.reserve_soon(PACK_FETCH_BYTES).await?;
    Ok(share)
}

/// Answers with a file as an attachment. The first chunk is read before the headers go, so that a failing store gets a
/// proper refusal.
pub async fn respond(
    path: &str,
    length: Option<u64>,
    chunks: impl Stream<Item = Result<Bytes, BlobError>> + Send + 'static,
) -> Result<Response, ApiError> {
    let mut chunks = chunks.boxed();
    let first = chunks.try_next().await?;
    let rest = chunks.inspect_err(|error| tracing::error!(%error, "a download broke off"));
    let headers = [
        (header::CONTENT_TYPE, mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream")),
        (header::CONTENT_DISPOSITION, &disposition(path)),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'; sandbox"),
        (header::CACHE_CONTROL, "private, no-store"),
    ];
    let mut response = (headers, Body::from_stream(stream::iter(first.map(Ok)).chain(rest))).into_response();
    if let Some(length) = length {
        response.headers_mut().insert(header::CONTENT_LENGTH, HeaderValue::from(length));
    }
    Ok(response)
}

/// The `Content-Disposition` of RFC 6266: the exact name, and a plain one for clients that cannot read it.
fn disposition(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or(path);
    let plain = name.replace(|letter: char| !(letter.is_ascii_alphanumeric() || " .-_()".contains(letter)), "_");
    format!("attachment; filename=\"{plain}\"; filename*=UTF-8''{}", utf8_percent_encode(name, ENCODED))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_break_out_of_its_header() {
        assert_eq!(
            super::disposition("a/é\";\r\n.txt"),
            "attachment; filename=\"_____.txt\"; filename*=UTF-8''%C3%A9%22%3B%0D%0A.txt"
        );
    }
}
