//! Serves a version of an environment to the init container of a Pod that was made for it.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use tokio::sync::OwnedSemaphorePermit;

use super::{Broker, BrokerError};
use crate::checkpoint::{Digest, MAX_BLOB_BYTES, Root};
use crate::cluster::EnvironmentReader;
use crate::memory_budget::{MEMORY, Purpose};
use crate::net;
use crate::store::version_owner;

const CONCURRENT_REQUESTS: u32 = 4;

impl Broker {
    async fn admit_reader<'a>(
        &self,
        headers: &'a HeaderMap,
    ) -> Result<(EnvironmentReader<'a>, OwnedSemaphorePermit), BrokerError> {
        let reader = net::bearer_token(headers).and_then(|token| self.keyring.verify_environment(token));
        let reader =
            reader.ok_or_else(|| BrokerError::new(StatusCode::UNAUTHORIZED, "The token is not valid.".into()))?;
        // This replica's cache may lack a new Pod, and after a 503 that asks again.
        if self.tenants.get(reader.tenant).and_then(|tenant| tenant.pods.get(reader.pod)).is_none() {
            return Err(BrokerError::new(StatusCode::SERVICE_UNAVAILABLE, "The token's Pod is not known.".into()));
        }
        let permit = self.semaphores.acquire(&format!("environment {}", reader.pod), CONCURRENT_REQUESTS, 1).await;
        Ok((reader, permit))
    }
}

pub async fn root(State(broker): State<Arc<Broker>>, headers: HeaderMap) -> Result<Json<Root>, BrokerError> {
    let (reader, _permit) = broker.admit_reader(&headers).await?;
    let root = broker.ledger.version_root(reader.environment_id, reader.version).await?;
    root.map(Json).ok_or_else(|| BrokerError::new(StatusCode::NOT_FOUND, "That version has been deleted.".into()))
}

pub async fn blob(
    State(broker): State<Arc<Broker>>,
    Path(digest): Path<Digest>,
    headers: HeaderMap,
) -> Result<Bytes, BrokerError> {
    let (reader, _permit) = broker.admit_reader(&headers).await?;
    let mut memory = MEMORY.share(reader.tenant, Purpose::Task).reserve(MAX_BLOB_BYTES).await;
    let bytes = broker.blobs.get(&version_owner(reader.environment_id, reader.version), digest).await?;
    memory.shrink_to(bytes.len());
    Ok(Arc::new(memory).attach(bytes))
}
