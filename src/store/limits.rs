//! How many tasks a tenant may have and start, and how much it may store. They are counted here so that all
//! replicas share one count.

use std::time::Duration;

use sqlx::FromRow;

use super::sql::{Batch, Query, Record};
use super::{Ledger, Result, now, sql};

const WINDOW_MS: i64 = 60_000;

#[derive(Clone, Default)]
pub struct Limits {
    pub unfinished: i64,
    /// Zero is no limit.
    pub per_minute: u32,
    /// Zero is no limit.
    pub stored_bytes: u64,
    /// How many applied tasks may be unfinished. `None` for a task of the API.
    pub applied: Option<i64>,
    /// A harness, and how many of its tasks may be unfinished.
    pub of_harness: Option<(String, u32)>,
}

#[derive(Debug, PartialEq)]
pub enum LimitExceeded {
    Unfinished,
    OfHarness(u32),
    /// With the time until there is room.
    Rate(Duration),
    Storage {
        used: u64,
        limit: u64,
    },
}

/// A query for [`Counts`], whose five values [`Limits::bind`] gives. A macro, so that another query can contain it.
macro_rules! counts_query {
    () => {
        "SELECT COUNT(*) AS unfinished, COUNT(*) FILTER (WHERE applied) AS applied,
                COUNT(*) FILTER (WHERE $2 <> '' AND $2 = (SELECT harness FROM sessions WHERE id = session_id)) AS of_harness,
                (SELECT CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM storage_changes WHERE tenant = $1 AND $3) AS stored_bytes,
                (SELECT admitted_at FROM admissions WHERE tenant = $1 AND admitted_at > $4
                 ORDER BY admitted_at DESC LIMIT 1 OFFSET $5) AS blocker
         FROM turns WHERE tenant = $1 AND outcome IS NULL"
    };
}
pub(super) use counts_query;

#[derive(FromRow)]
pub(super) struct Counts {
    unfinished: i64,
    applied: i64,
    of_harness: i64,
    stored_bytes: i64,
    /// When the task was admitted that has to leave the last minute before another may start.
    blocker: Option<i64>,
}

impl Ledger {
    /// What would keep the tenant's next task out.
    pub async fn excess(&self, tenant: &str, limits: &Limits) -> Result<Option<LimitExceeded>> {
        excess(&self.readers, tenant, limits, now()).await
    }
}

async fn excess(readers: &sql::Pool, tenant: &str, limits: &Limits, at: i64) -> Result<Option<LimitExceeded>> {
    let counts = limits.bind(sql::query_as(counts_query!()), tenant, at).fetch_one(readers).await?;
    Ok(limits.exceeded_by(&counts, at))
}

impl Limits {
    pub(super) fn bind<R: Record>(&self, query: Query<R, R>, tenant: &str, at: i64) -> Query<R, R> {
        let query = query.bind(tenant).bind(self.of_harness.as_ref().map_or("", |(harness, _)| harness));
        query.bind(self.stored_bytes > 0).bind(at - WINDOW_MS).bind(self.per_minute.saturating_sub(1))
    }

    pub(super) fn exceeded_by(&self, counts: &Counts, at: i64) -> Option<LimitExceeded> {
        let used = counts.stored_bytes.max(0) as u64;
        if self.stored_bytes > 0 && used >= self.stored_bytes {
            return Some(LimitExceeded::Storage { used, limit: self.stored_bytes });
        }
        if let Some(blocker) = counts.blocker.filter(|_| self.per_minute > 0) {
            return Some(LimitExceeded::Rate(Duration::from_millis((blocker + WINDOW_MS).abs_diff(at))));
        }
        if counts.unfinished >= self.unfinished || self.applied.is_some_and(|limit| counts.applied >= limit) {
            return Some(LimitExceeded::Unfinished);
        }
        let (_, limit) = self.of_harness.as_ref()?;
        (counts.of_harness >= i64::from(*limit)).then_some(LimitExceeded::OfHarness(*limit))
    }

    /// Counts a task towards the rate limit.
    pub(super) fn count(&self, batch: &mut Batch, tenant: &str, at: i64) {
        if self.per_minute > 0 {
            let query = sql::query("DELETE FROM admissions WHERE tenant = $1 AND admitted_at <= $2");
            batch.add(query.bind(tenant).bind(at - WINDOW_MS));
            batch.insert("admissions", [[tenant.into(), at.into()]]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checkpoint::Blob;
    use crate::store::testing::{ROOMY, admitted, finished, on_each_database};

    #[tokio::test]
    async fn no_minute_has_more_than_the_limit() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            for (per_minute, seconds, wait) in
                [(2, 0, 0), (2, 10, 0), (2, 20, 40), (2, 60, 0), (2, 61, 9), (1, 61, 59), (0, 61, 0)]
            {
                let limits = Limits { per_minute, ..ROOMY };
                let found = excess(&ledger.readers, "a", &limits, seconds * 1000).await.unwrap();
                assert_eq!(found, (wait > 0).then_some(LimitExceeded::Rate(Duration::from_secs(wait))), "at {seconds}");
                if found.is_none() {
                    let mut batch = Batch::default();
                    limits.count(&mut batch, "a", seconds * 1000);
                    batch.commit(&ledger.writer).await.unwrap();
                }
            }
        })
        .await;
    }

    #[tokio::test]
    async fn an_unfinished_task_counts_against_its_own_tenant_harness_and_kind() {
        on_each_database(async |store| {
            admitted(&store.ledger, "s").await;
            let of_harness = |name: &str| Limits { of_harness: Some((name.into(), 1)), ..ROOMY };
            for (tenant, limits, expected) in [
                ("a", Limits { unfinished: 1, ..ROOMY }, Some(LimitExceeded::Unfinished)),
                ("b", Limits { unfinished: 1, ..ROOMY }, None),
                ("a", Limits { applied: Some(1), ..ROOMY }, None),
                ("a", of_harness("h"), Some(LimitExceeded::OfHarness(1))),
                ("a", of_harness("other"), None),
            ] {
                assert_eq!(store.ledger.excess(tenant, &limits).await.unwrap(), expected);
            }
        })
        .await;
    }

    #[tokio::test]
    async fn deleting_a_session_gives_all_its_storage_back() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            finished(ledger, "s").await;
            let of_response = ledger.stored_bytes("a").await.unwrap();
            let blob = Blob::pack(b"content");
            let used = of_response + blob.bytes.len() as u64;
            store.blobs.put("a", "s", blob).await.unwrap();
            assert!(of_response > 0);
            assert_eq!(ledger.sum_up_storage().await.unwrap(), [("a".to_owned(), used)].into());

            let limits = Limits { stored_bytes: used, ..ROOMY };
            assert_eq!(ledger.excess("a", &limits).await.unwrap(), Some(LimitExceeded::Storage { used, limit: used }));
            ledger.purge_session("s").await.unwrap();
            assert_eq!(ledger.stored_bytes("a").await.unwrap(), 0);
        })
        .await;
    }
}
