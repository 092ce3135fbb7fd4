//! Reading a request's body within limits.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::cluster::Tenant;
use crate::memory_budget::{MEMORY, Purpose, Reservation};
use crate::uhp::{ApiError, parse_object};

const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a refused body is still read. Closing on a client that is still sending resets the connection before it
/// reads the refusal.
const LINGER: Duration = Duration::from_secs(5);

/// A body of at most this size is read before anything else is done, and needs no reservation.
pub const SMALL_BYTES: u64 = 64 * 1024;
/// A request is held as text, as JSON, as a prompt and as the ledger's row.
const COPIES: usize = 5;

/// Reads a body once its tenant has memory for working on it. The reservation must last until that is done.
pub async fn read_large(body: Body, max_bytes: usize, tenant: &Tenant) -> Result<(Vec<u8>, Reservation), ApiError> {
    let length = match body.size_hint().exact() {
        // One that is too large is refused unread.
        Some(length) if length <= SMALL_BYTES || length > max_bytes as u64 => 0,
        Some(length) => length as usize,
        None => max_bytes,
    };
    let (body, mut memory) = reserve(body, COPIES * length, tenant).await?;
    let bytes = read(body, max_bytes).await?;
    memory.shrink_to(COPIES * bytes.len());
    Ok((bytes, memory))
}

/// Runs `work` on a body, and frees it. For a large one, another thread takes over this one's other tasks meanwhile.
pub fn process<T>(body: Vec<u8>, work: impl FnOnce(&[u8]) -> T) -> T {
    if body.len() as u64 <= SMALL_BYTES { work(&body) } else { tokio::task::block_in_place(|| work(&body)) }
}

/// A JSON object as a `T`. An empty body counts as an empty object. `refuse` is told which field does not fit.
pub fn parse<T: DeserializeOwned>(body: &[u8], refuse: impl FnOnce(String) -> ApiError) -> Result<T, ApiError> {
    let fields = parse_object(if body.is_empty() { b"{}" } else { body })?;
    serde_path_to_error::deserialize(fields).map_err(|error| refuse(format!("The body is invalid: {error}.")))
}

/// Reserves memory for a body that has yet to be read, or else discards it.
pub async fn reserve(body: Body, bytes: usize, tenant: &Tenant) -> Result<(Body, Reservation), ApiError> {
    match MEMORY.share(&tenant.namespace, Purpose::Request).reserve_soon(bytes).await {
        Ok(memory) => Ok((body, memory)),
        Err(overloaded) => {
            linger(body.into_data_stream());
            Err(overloaded.into())
        }
    }
}

pub async fn read(body: Body, max_bytes: usize) -> Result<Vec<u8>, ApiError> {
    read_within(body, max_bytes, READ_TIMEOUT).await
}

pub async fn read_within(body: Body, max_bytes: usize, time: Duration) -> Result<Vec<u8>, ApiError> {
    let mut length = body.size_hint().lower();
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    let fits = |length: u64| length <= max_bytes as u64;
    let reading = async {
        while fits(length)
            && let Some(chunk) = chunks.next().await
        {
            bytes.extend_from_slice(&chunk.map_err(|_| ApiError::invalid_input("The body did not arrive whole."))?);
            length = length.max(bytes.len() as u64);
        }
        Ok::<_, ApiError>(())
    };
    let too_slow =
        |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "uhpop_request_timeout", "The body took too long to arrive.");
    timeout(time, reading).await.map_err(too_slow)??;
    if fits(length) {
        return Ok(bytes);
    }
    linger(chunks);
    Err(ApiError::too_large("The body", max_bytes as u64))
}

/// Discards the rest of a body that was refused.
pub fn linger(mut chunks: BodyDataStream) {
    tokio::spawn(timeout(LINGER, async move { while let Some(Ok(_)) = chunks.next().await {} }));
}

/// Middleware that keeps a connection usable after a refusal. The server hangs up after an answer that leaves a body
/// unread, and a client that is not told so sends its next request into that. So a small body is read first, and after
/// a large one a refusal says so.
pub async fn keep_connection_usable(request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let (body, is_read) = match body.size_hint().exact() {
        Some(0) => (body, true),
        Some(..=SMALL_BYTES) => match read(body, SMALL_BYTES as usize).await {
            Ok(bytes) => (bytes.into(), true),
            Err(error) => return error.into_response(),
        },
        _ => (body, false),
    };
    let mut response = next.run(Request::from_parts(head, body)).await;
    if !is_read && !response.status().is_success() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}
