//! A Pod's way to the blobs and the checkpoints of its own session, for as long as it is bound.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use futures::{StreamExt, stream};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use super::{Broker, BrokerError};
use crate::checkpoint::{Blob, Digest, MAX_BLOB_BYTES};
use crate::link::{Commit, Fact};
use crate::memory_budget::{MEMORY, Purpose};
use crate::store::PodSession;
use crate::uhp::Citation;

const CONCURRENT_REQUESTS: u32 = 4;
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(60);
/// Enough for the pages of ten million files.
const MAX_COMMIT_BYTES: usize = 2 * 1024 * 1024;

impl Broker {
    async fn admit_pod(
        &self,
        headers: &HeaderMap,
        permits: u32,
    ) -> Result<(PodSession, OwnedSemaphorePermit), BrokerError> {
        let pod_uid = self.pod_uid(headers)?;
        let permit = self.semaphores.acquire(pod_uid, CONCURRENT_REQUESTS, permits).await;
        Ok((self.ledger.session_of_pod(pod_uid).await?.ok_or_else(given_up)?, permit))
    }
}

pub(super) fn given_up() -> BrokerError {
    BrokerError::new(StatusCode::FORBIDDEN, "The session has given up this Pod.".into())
}

pub async fn get_blob(
    State(broker): State<Arc<Broker>>,
    Path(digest): Path<Digest>,
    headers: HeaderMap,
) -> Result<Body, BrokerError> {
    let (pod, permit) = broker.admit_pod(&headers, 1).await?;
    let mut memory = MEMORY.share(&pod.tenant, Purpose::Task).reserve(MAX_BLOB_BYTES).await;
    let bytes = broker.blobs.get(&pod.session_id, digest).await?;
    memory.shrink_to(bytes.len());
    let bytes = Arc::new(memory).attach(bytes);
    // The body keeps the permit until the Pod has taken it.
    let taken = stream::once(async move { drop(permit) }).map(|()| Bytes::new());
    Ok(Body::from_stream(stream::iter([bytes]).chain(taken).map(Ok::<_, std::convert::Infallible>)))
}

pub async fn put_blob(
    State(broker): State<Arc<Broker>>,
    Path(digest): Path<Digest>,
    headers: HeaderMap,
    body: Body,
) -> Result<StatusCode, BrokerError> {
    let (pod, _permit) = broker.admit_pod(&headers, 1).await?;
    let length = body.size_hint().exact().map_or(MAX_BLOB_BYTES, |length| length.min(MAX_BLOB_BYTES as u64) as usize);
    let _memory = MEMORY.share(&pod.tenant, Purpose::Task).reserve(2 * length).await;
    let bytes = receive(body, MAX_BLOB_BYTES).await?;
    if Digest::of(&bytes) != digest {
        return Err(BrokerError::new(StatusCode::BAD_REQUEST, "The blob does not match its hash.".into()));
    }
    let limit = broker.config.sessions.max_history_bytes;
    if broker.ledger.held_bytes(&pod.session_id).await? + bytes.len() as u64 > limit {
        let message = format!(
            "The session's files were not saved, as its checkpoints would exceed {limit} bytes together. Its next task can delete some."
        );
        return Err(BrokerError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    broker.blobs.put(&pod.tenant, &pod.session_id, Blob { digest, bytes }).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn commit(
    State(broker): State<Arc<Broker>>,
    headers: HeaderMap,
    body: Body,
) -> Result<StatusCode, BrokerError> {
    // With every permit, so that the checkpoint it is compared with stays the latest.
    let (PodSession { tenant, session_id }, _permit) = broker.admit_pod(&headers, CONCURRENT_REQUESTS).await?;
    let Commit { turn, root } = serde_json::from_slice(&receive(body, MAX_COMMIT_BYTES).await?)
        .map_err(|error| BrokerError::new(StatusCode::BAD_REQUEST, format!("The checkpoint is invalid: {error}")))?;
    let turn = broker.ledger.turn(&tenant, &turn).await?;
    let turn = turn.filter(|turn| turn.session_id == session_id && turn.started_at.is_some()).ok_or_else(given_up)?;
    if root.size().exceeds(broker.config.sessions.size_limit()) {
        return Err(BrokerError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "The session's files were not saved, as they exceed its limits.".into(),
        ));
    }

    let latest = broker.ledger.latest_checkpoint(&session_id).await?.unwrap_or_default();
    let examined = broker.blobs.examine(&session_id, &latest, &root).await?;
    if !broker.ledger.record_checkpoint(broker.pod_uid(&headers)?, &turn, &root, &examined).await? {
        return Err(given_up());
    }
    if root != latest {
        broker.blobs.drop_old_homes(&turn, &root, &latest).await?;
    }
    // Half of the limit stays free for the next save.
    let limit = broker.config.sessions.max_history_bytes;
    if broker.ledger.held_bytes(&session_id).await? > limit / 2 {
        broker.blobs.prune(&turn, root, limit / 3).await?;
    }
    if let Some(live) = broker.hub.find(&turn.id).await? {
        // A repeat of this call finds no changes, so the first one's are read back.
        let named = broker.ledger.changes(&turn.id).await?.unwrap_or_default().named;
        let url = &broker.config.api.public_url;
        live.post_and_wait(Fact::Saved(
            named.iter().map(|file| Citation::new(url, &session_id, &file.id, &file.filename)).collect(),
        ))
        .await;
    }
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn receive(body: Body, max_bytes: usize) -> Result<Bytes, BrokerError> {
    match timeout(UPLOAD_TIMEOUT, to_bytes(body, max_bytes)).await {
        Ok(Ok(bytes)) => Ok(bytes),
        _ => {
            Err(BrokerError::new(StatusCode::BAD_REQUEST, "The request is too large, or did not arrive whole.".into()))
        }
    }
}
