//! Reading a request's body within limits.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::http::StatusCode;
use futures::StreamExt;
use tokio::time::timeout;

use crate::uhp::Refusal;

const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// Closing on a client that is still sending resets the connection before it reads the refusal.
const LINGER: Duration = Duration::from_secs(5);

pub async fn read(body: Body, max_bytes: usize) -> Result<Vec<u8>, Refusal> {
    let mut length = body.size_hint().lower();
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    let fits = |length: u64| length <= max_bytes as u64;
    let reading = async {
        while fits(length)
            && let Some(chunk) = chunks.next().await
        {
            bytes.extend_from_slice(&chunk.map_err(|_| Refusal::invalid_input("The body did not arrive whole."))?);
            length = length.max(bytes.len() as u64);
        }
        Ok::<_, Refusal>(())
    };
    let too_slow =
        |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "uhpop_request_timeout", "The body took too long to arrive.");
    timeout(READ_TIMEOUT, reading).await.map_err(too_slow)??;
    if fits(length) {
        return Ok(bytes);
    }
    linger(chunks);
    Err(Refusal::too_large("The body", max_bytes as u64))
}

/// Discards the rest of a body that was refused.
pub fn linger(mut chunks: BodyDataStream) {
    tokio::spawn(timeout(LINGER, async move { while let Some(Ok(_)) = chunks.next().await {} }));
}
