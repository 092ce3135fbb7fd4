//! Joins a repeated request to the task of the first one.
//!
//! An `Idempotency-Key` says outright that a request is a repeat. The OpenAI SDKs send none, but
//! mark their retries, and a retry joins an identical request whose caller left unanswered.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use axum::http::{HeaderMap, header};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};

use super::Server;
use super::auth::Principal;
use crate::checkpoint::Digest;
use crate::store::{self, Receipt};

pub fn idempotency_key(headers: &HeaderMap) -> Option<String> {
    headers.get("idempotency-key").filter(|key| !key.is_empty()).map(|key| Digest::of(key.as_bytes()).to_string())
}

/// What identifies a request: its key, or else its fingerprint. `target` tells one route's request from another's with
/// the same body. A caller with a scope has keys of its own, so that it can never be given another's response.
pub fn receipt(principal: &Principal, headers: &HeaderMap, target: &str, body: &[u8]) -> Receipt {
    let scoped = |hash: String| match &principal.scope {
        Some(scope) => Digest::of(json!([scope.user, scope.harness, hash]).to_string().as_bytes()).to_string(),
        None => hash,
    };
    idempotency_key(headers).map(|key| Receipt::Key(scoped(key))).unwrap_or_else(|| {
        let caller = headers.get(header::AUTHORIZATION).map(|value| value.as_bytes()).unwrap_or_default();
        let parts = [caller, target.as_bytes(), body].map(|part| Digest::of(part).0);
        Receipt::Fingerprint(scoped(Digest::of(parts.as_flattened()).to_string()))
    })
}

fn is_retry(headers: &HeaderMap) -> bool {
    headers.get("x-stainless-retry-count").and_then(|count| count.to_str().ok()?.parse::<u32>().ok()) > Some(0)
}

/// The requests for tasks that this replica is serving.
#[derive(Default)]
pub struct Callers {
    /// The ids of the responses that a connected caller is waiting for.
    awaited: Arc<Mutex<HashSet<String>>>,
    /// The locks of the admissions under way, by key or fingerprint.
    admissions: Mutex<HashMap<String, Weak<RwLock<()>>>>,
}

/// A caller's wait for a response, which ends when its connection does.
pub struct Wait {
    pub id: String,
    /// The set to take the id out of at the end. Only the first caller to wait has it.
    awaited: Option<Arc<Mutex<HashSet<String>>>>,
}

impl Drop for Wait {
    fn drop(&mut self) {
        if let Some(awaited) = &self.awaited {
            awaited.lock().remove(&self.id);
        }
    }
}

impl Callers {
    /// Takes the lock that is held through an admission. A retry first waits for those of identical requests, which the
    /// ledger does not show yet.
    pub async fn enter(&self, headers: &HeaderMap, receipt: &Receipt) -> OwnedRwLockReadGuard<()> {
        let (Receipt::Key(hash) | Receipt::Fingerprint(hash)) = receipt;
        let lock = {
            let mut locks = self.admissions.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(hash).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(hash.clone(), Arc::downgrade(&lock));
            lock
        };
        if is_retry(headers) { lock.write_owned().await.downgrade() } else { lock.read_owned().await }
    }

    /// Notes that a caller waits for a response, whether or not another caller does.
    pub fn wait_for(&self, id: String) -> Wait {
        let is_first = self.awaited.lock().insert(id.clone());
        Wait { id, awaited: is_first.then(|| self.awaited.clone()) }
    }
}

impl Wait {
    /// Keeps a later retry from joining, without making the caller wait for the ledger.
    pub fn answered(self, server: &Server) {
        let ledger = server.ledger.clone();
        tokio::spawn(async move {
            let _ = ledger.note_answered(&self.id).await;
            drop(self);
        });
    }
}

/// The response to the request that this one repeats.
pub async fn first(
    server: &Server,
    tenant: &str,
    headers: &HeaderMap,
    receipt: &Receipt,
) -> store::Result<Option<Wait>> {
    let wait_for = |id| server.callers.wait_for(id);
    Ok(match receipt {
        Receipt::Key(key) => server.ledger.response_for_key(tenant, key).await?.map(wait_for),
        Receipt::Fingerprint(fingerprint) if is_retry(headers) => server
            .ledger
            .unanswered(tenant, fingerprint)
            .await?
            .into_iter()
            .map(wait_for)
            .find(|wait| wait.awaited.is_some()),
        Receipt::Fingerprint(_) => None,
    })
}
