//! How many tasks a tenant may have and start. They are counted here so that all replicas share one count.

use std::time::Duration;

use super::{Connection, Ledger, Result, now, sql};

const WINDOW_MS: i64 = 60_000;

#[derive(Clone, Copy)]
pub struct Limits {
    pub unfinished: i64,
    /// Zero is no limit.
    pub per_minute: u32,
}

#[derive(Debug, PartialEq)]
pub enum LimitExceeded {
    Unfinished,
    /// With the time until there is room.
    Rate(Duration),
}

impl Ledger {
    /// What would keep the tenant's next task out.
    pub async fn excess(&self, tenant: &str, limits: Limits) -> Result<Option<LimitExceeded>> {
        excess(&mut *self.readers.snapshot().await?, tenant, limits, now()).await
    }
}

async fn excess(tx: &mut Connection, tenant: &str, limits: Limits, at: i64) -> Result<Option<LimitExceeded>> {
    if limits.per_minute > 0 {
        let query = sql::query_scalar::<i64>(
            "SELECT admitted_at FROM admissions WHERE tenant = $1 AND admitted_at > $2
             ORDER BY admitted_at DESC LIMIT 1 OFFSET $3",
        );
        let query = query.bind(tenant).bind(at - WINDOW_MS).bind(limits.per_minute - 1);
        if let Some(blocker) = query.fetch_optional(&mut *tx).await? {
            return Ok(Some(LimitExceeded::Rate(Duration::from_millis((blocker + WINDOW_MS).abs_diff(at)))));
        }
    }
    let query = sql::query_scalar::<i64>("SELECT COUNT(*) FROM turns WHERE tenant = $1 AND outcome IS NULL");
    Ok((query.bind(tenant).fetch_one(tx).await? >= limits.unfinished).then_some(LimitExceeded::Unfinished))
}

/// Counts a task, unless it is one too many.
pub(super) async fn enter(tx: &mut Connection, tenant: &str, limits: Limits, at: i64) -> Result<Option<LimitExceeded>> {
    let excess = excess(tx, tenant, limits, at).await?;
    if excess.is_none() && limits.per_minute > 0 {
        let query = sql::query("DELETE FROM admissions WHERE tenant = $1 AND admitted_at <= $2");
        query.bind(tenant).bind(at - WINDOW_MS).execute(&mut *tx).await?;
        sql::query("INSERT INTO admissions VALUES ($1, $2)").bind(tenant).bind(at).execute(tx).await?;
    }
    Ok(excess)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::testing::{admitted, on_each_database};

    #[tokio::test]
    async fn no_minute_has_more_than_the_limit() {
        on_each_database(async |store| {
            let mut tx = store.ledger.writer.begin().await.unwrap();
            for (per_minute, seconds, wait) in
                [(2, 0, 0), (2, 10, 0), (2, 20, 40), (2, 60, 0), (2, 61, 9), (1, 61, 59), (0, 61, 0)]
            {
                let found = enter(&mut tx, "a", Limits { unfinished: 1, per_minute }, seconds * 1000).await.unwrap();
                assert_eq!(found, (wait > 0).then_some(LimitExceeded::Rate(Duration::from_secs(wait))), "at {seconds}");
            }
        })
        .await;
    }

    #[tokio::test]
    async fn unfinished_tasks_count_against_their_own_tenant() {
        on_each_database(async |store| {
            admitted(&store.ledger, "s").await;
            let excess =
                async |tenant| store.ledger.excess(tenant, Limits { unfinished: 1, per_minute: 0 }).await.unwrap();
            assert_eq!((excess("a").await, excess("b").await), (Some(LimitExceeded::Unfinished), None));
        })
        .await;
    }
}
