//! Joins a repeated request to the task of the first one.
//!
//! An `Idempotency-Key` says outright that a request is a repeat. The OpenAI SDKs send none, but
//! mark their retries, and a retry joins an identical request whose caller left unanswered.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use axum::http::{HeaderMap, header};
use parking_lot::Mutex;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};

use super::Server;
use crate::checkpoint::Digest;
use crate::store::{self, Receipt};

pub fn idempotency_key(headers: &HeaderMap) -> Option<String> {
    headers.get("idempotency-key").filter(|key| !key.is_empty()).map(|key| Digest::of(key.as_bytes()).to_string())
}

/// `target` tells one route's request from another's with the same body.
pub fn receipt(headers: &HeaderMap, target: &str, body: &[u8]) -> Receipt {
    idempotency_key(headers).map(Receipt::Key).unwrap_or_else(|| {
        let caller = headers.get(header::AUTHORIZATION).map(|value| value.as_bytes()).unwrap_or_default();
        let parts = [caller, target.as_bytes(), body].map(|part| Digest::of(part).0);
        Receipt::Fingerprint(Digest::of(parts.as_flattened()).to_string())
    })
}

fn is_retry(headers: &HeaderMap) -> bool {
    headers.get("x-stainless-retry-count").and_then(|count| count.to_str().ok()?.parse::<u32>().ok()) > Some(0)
}

/// The responses that a connected caller is waiting for, and the admissions under way by fingerprint.
#[derive(Default)]
pub struct Callers(Arc<Mutex<HashSet<String>>>, Mutex<HashMap<String, Weak<RwLock<()>>>>);

/// A caller's wait for a response, which ends when its connection does.
pub struct Attendance {
    pub id: String,
    of: Option<Arc<Mutex<HashSet<String>>>>,
}

impl Drop for Attendance {
    fn drop(&mut self) {
        self.of.as_ref().inspect(|callers| _ = callers.lock().remove(&self.id));
    }
}

impl Callers {
    /// To be held through an admission. A retry first waits for those of identical requests, which
    /// the ledger does not show yet.
    pub async fn enter(&self, headers: &HeaderMap, receipt: &Receipt) -> OwnedRwLockReadGuard<()> {
        let (Receipt::Key(hash) | Receipt::Fingerprint(hash)) = receipt;
        let lock = {
            let mut locks = self.1.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(hash).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(hash.clone(), Arc::downgrade(&lock));
            lock
        };
        if is_retry(headers) { lock.write_owned().await.downgrade() } else { lock.read_owned().await }
    }

    /// Whether or not another caller does.
    pub fn attend(&self, id: String) -> Attendance {
        Attendance { of: self.0.lock().insert(id.clone()).then(|| self.0.clone()), id }
    }
}

impl Attendance {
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
) -> store::Result<Option<Attendance>> {
    let attend = |id| server.callers.attend(id);
    Ok(match receipt {
        Receipt::Key(key) => server.ledger.response_for_key(tenant, key).await?.map(attend),
        Receipt::Fingerprint(fingerprint) if is_retry(headers) => server
            .ledger
            .unanswered(tenant, fingerprint)
            .await?
            .into_iter()
            .map(attend)
            .find(|attendance| attendance.of.is_some()),
        Receipt::Fingerprint(_) => None,
    })
}
