//! Recognising a request that has been made before.

use sqlx::FromRow;

use super::sql::Batch;
use super::{Ledger, Result, now, sql};

/// A retry that comes later than this after a task's end is taken for a new request.
const RETRY_WINDOW_MS: i64 = 600_000;

/// By what a repeat of a task's request will be known. Both are hashes.
#[derive(Clone, Debug)]
pub enum Receipt {
    Key(String),
    Fingerprint(String),
}

impl Receipt {
    pub(super) fn key(&self) -> Option<&String> {
        if let Self::Key(key) = self { Some(key) } else { None }
    }
}

#[derive(FromRow)]
pub struct HarnessRequest {
    pub fingerprint: String,
    pub name: String,
    /// Whether the `Harness` is known to have been created.
    pub created: bool,
}

impl Ledger {
    pub async fn response_for_key(&self, tenant: &str, key: &str) -> Result<Option<String>> {
        let query = sql::query_scalar("SELECT response_id FROM task_requests WHERE tenant = $1 AND key = $2");
        query.bind(tenant).bind(key).fetch_optional(&self.readers).await
    }

    /// The responses to identical requests whose callers never got an answer, newest first.
    pub async fn unanswered(&self, tenant: &str, fingerprint: &str) -> Result<Vec<String>> {
        sql::query_scalar(
            "SELECT id FROM task_requests JOIN turns ON id = response_id
             WHERE fingerprint = $2 AND turns.tenant = $1 AND NOT deleted AND COALESCE(finished_at, $3) >= $3 ORDER BY id DESC",
        )
        .bind(tenant)
        .bind(fingerprint)
        .bind(now() - RETRY_WINDOW_MS)
        .fetch_all(&self.readers)
        .await
    }

    pub async fn note_answered(&self, response_id: &str) -> Result<()> {
        let query = sql::query("DELETE FROM task_requests WHERE response_id = $1 AND key IS NULL");
        query.bind(response_id).execute(&self.writer).await.map(drop)
    }

    /// The first request with this key, which is this one if there was none.
    pub async fn first_harness_request(
        &self,
        tenant: &str,
        key: &str,
        fingerprint: &str,
        name: &str,
    ) -> Result<HarnessRequest> {
        sql::query_as(
            "INSERT INTO harness_requests (tenant, key, fingerprint, name, created_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (tenant, key) DO UPDATE SET key = $2 RETURNING fingerprint, name, created",
        )
        .bind(tenant)
        .bind(key)
        .bind(fingerprint)
        .bind(name)
        .bind(now())
        .fetch_one(&self.writer)
        .await
    }

    pub async fn note_harness_created(&self, tenant: &str, name: &str) -> Result<()> {
        let query = sql::query("UPDATE harness_requests SET created = TRUE WHERE tenant = $1 AND name = $2");
        query.bind(tenant).bind(name).execute(&self.writer).await.map(drop)
    }

    pub async fn forget_harness_request(&self, tenant: &str, name: &str) -> Result<()> {
        let query = sql::query("DELETE FROM harness_requests WHERE tenant = $1 AND name = $2");
        query.bind(tenant).bind(name).execute(&self.writer).await.map(drop)
    }
}

pub(super) fn insert(batch: &mut Batch, tenant: &str, response_id: &str, receipt: &Receipt) {
    let (key, fingerprint) = match receipt {
        Receipt::Key(key) => (Some(key), None),
        Receipt::Fingerprint(fingerprint) => (None, Some(fingerprint)),
    };
    let query = sql::query("INSERT INTO task_requests VALUES ($1, $2, $3, $4, $5)");
    batch.add(query.bind(response_id).bind(tenant).bind(key).bind(fingerprint).bind(now()));
}
