//! The items of batches. No call costs more for a larger batch, but for those that open, list or cancel one.

use std::collections::BTreeMap;

use sqlx::FromRow;
use sqlx::types::Json;

use super::sql::{Batch, Value};
use super::{Ledger, Result, RunDetails, RunState, sql};
use crate::provider::{Cost, Spend};

/// A batch's items by their state, and what its tasks have used.
#[derive(Clone, Copy, Debug, Default, FromRow, PartialEq)]
pub struct BatchCounts {
    pub total: i64,
    pub active: i64,
    pub completed: i64,
    pub failed: i64,
    pub cancelled: i64,
    pub tokens: i64,
    pub cost: i64,
}

#[derive(Debug, FromRow)]
pub struct BatchItem {
    /// From 1, as `attempt` is.
    pub number: i64,
    pub attempt: i64,
    #[sqlx(try_from = "String")]
    pub state: RunState,
    #[sqlx(json)]
    pub item: BTreeMap<String, String>,
    #[sqlx(json(nullable))]
    pub ending: Option<RunDetails>,
}

impl BatchCounts {
    pub fn ended(self) -> i64 {
        self.completed + self.failed + self.cancelled
    }

    pub fn waiting(self) -> i64 {
        self.total - self.active - self.ended()
    }

    pub fn spend(self) -> Spend {
        Spend { tokens: self.tokens as u64, cost: Cost(self.cost as u64) }
    }
}

macro_rules! items_where {
    ($condition:literal) => {
        sql::query_as(concat!(
            "SELECT number, attempt, state, item, ending FROM batch_items WHERE batch_id = $1 AND ",
            $condition
        ))
    };
}

impl Ledger {
    /// Records a batch with all of its items waiting. It is harmless to repeat.
    pub async fn open_batch(&self, [id, tenant, name]: [&str; 3], items: &[BTreeMap<String, String>]) -> Result<()> {
        let mut tx = self.writer.begin(&[]).await?;
        let query =
            sql::query("INSERT INTO batches (id, tenant, name, total) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING");
        if query.bind(id).bind(tenant).bind(name).bind(items.len() as i64).execute(&mut *tx).await? == 1 {
            let row = |(number, item): (i64, &BTreeMap<String, String>)| {
                let ending: Option<Json<RunDetails>> = None;
                [id.into(), number.into(), 1_i64.into(), RunState::Waiting.into(), Json(item).into(), ending.into()]
            };
            let mut rows = Batch::default();
            rows.insert("batch_items", (1..).zip(items).map(row));
            rows.run(&mut tx).await?;
        }
        tx.commit().await
    }

    /// `None` if the batch has not been opened.
    pub async fn batch_counts(&self, id: &str) -> Result<Option<BatchCounts>> {
        let query = sql::query_as(
            "SELECT total, completed, failed, cancelled, tokens, cost,
                    (SELECT COUNT(*) FROM batch_items WHERE batch_id = $1 AND state IN ('starting', 'running')) AS active
             FROM batches WHERE id = $1",
        );
        query.bind(id).fetch_optional(&self.readers).await
    }

    pub async fn active_items(&self, id: &str) -> Result<Vec<BatchItem>> {
        items_where!("state IN ('starting', 'running')").bind(id).fetch_all(&self.readers).await
    }

    /// The items after the one with the number `after`, in order.
    pub async fn items(&self, id: &str, state: Option<RunState>, after: i64, limit: u32) -> Result<Vec<BatchItem>> {
        let query = match state {
            Some(_) => items_where!("state = $2 AND number > $3 ORDER BY number LIMIT $4"),
            None => items_where!("$2 IS NULL AND number > $3 ORDER BY number LIMIT $4"),
        };
        let state = state.map_or(Value::Text(None), Value::from);
        query.bind(id).bind(state).bind(after).bind(limit).fetch_all(&self.readers).await
    }

    /// Counts the next waiting items as running before their tasks are created, and returns them.
    pub async fn start_items(&self, id: &str, count: u32) -> Result<Vec<BatchItem>> {
        let query = sql::query_as::<BatchItem>(
            "UPDATE batch_items SET state = 'starting', ending = NULL WHERE batch_id = $1 AND number IN
                 (SELECT number FROM batch_items WHERE batch_id = $1 AND state = 'waiting' ORDER BY number LIMIT $2)
             RETURNING number, attempt, state, item, ending",
        );
        let mut items = query.bind(id).bind(count).fetch_all(&self.writer).await?;
        items.sort_by_key(|item| item.number);
        Ok(items)
    }

    /// Records that the item's task exists, after which it is never created again.
    pub async fn note_item_running(&self, id: &str, number: i64) -> Result<()> {
        let query = sql::query(
            "UPDATE batch_items SET state = 'running' WHERE batch_id = $1 AND number = $2 AND state = 'starting'",
        );
        query.bind(id).bind(number).execute(&self.writer).await.map(drop)
    }

    /// Has the items wait again whose tasks were not created.
    pub async fn return_starting_items(&self, id: &str) -> Result<()> {
        let query = sql::query("UPDATE batch_items SET state = 'waiting' WHERE batch_id = $1 AND state = 'starting'");
        query.bind(id).execute(&self.writer).await.map(drop)
    }

    pub async fn end_item(&self, id: &str, number: i64, state: RunState, ending: &RunDetails) -> Result<()> {
        let query = sql::query(
            "UPDATE batch_items SET state = $3, ending = $4
             WHERE batch_id = $1 AND number = $2 AND state IN ('starting', 'running')",
        );
        self.change_items(id, query.bind(id).bind(number).bind(state).bind(Json(ending)), state, 1).await
    }

    /// The most attempts that a failed item has had. `None` if none has failed.
    pub async fn attempts_of_failed_items(&self, id: &str) -> Result<Option<i64>> {
        let query = sql::query_scalar("SELECT MAX(attempt) FROM batch_items WHERE batch_id = $1 AND state = 'failed'");
        query.bind(id).fetch_one(&self.readers).await
    }

    /// Has the failed items wait again, unless they have been retried this often.
    pub async fn retry_items(&self, id: &str, retries: u32) -> Result<()> {
        let query = sql::query(
            "UPDATE batch_items SET state = 'waiting', attempt = attempt + 1
             WHERE batch_id = $1 AND state = 'failed' AND attempt <= $2",
        );
        self.change_items(id, query.bind(id).bind(retries), RunState::Failed, -1).await
    }

    pub async fn cancel_waiting_items(&self, id: &str, ending: &RunDetails) -> Result<()> {
        let query = sql::query(
            "UPDATE batch_items SET state = 'cancelled', ending = $2 WHERE batch_id = $1 AND state = 'waiting'",
        );
        self.change_items(id, query.bind(id).bind(Json(ending)), RunState::Cancelled, 1).await
    }

    /// Runs an update of items, and adds `step` to the count of `state` for each that it changed.
    async fn change_items(&self, id: &str, update: sql::Query<(), ()>, state: RunState, step: i64) -> Result<()> {
        let mut tx = self.writer.begin(&[]).await?;
        let changed = update.execute(&mut *tx).await? as i64;
        if changed > 0 {
            let query = sql::query(
                "UPDATE batches SET completed = completed + $2, failed = failed + $3, cancelled = cancelled + $4 WHERE id = $1",
            );
            let counted = [RunState::Completed, RunState::Failed, RunState::Cancelled];
            let steps = counted.map(|counted| if counted == state { step * changed } else { 0 });
            steps.into_iter().fold(query.bind(id), sql::Query::bind).execute(&mut *tx).await?;
        }
        tx.commit().await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::testing::on_each_database;

    #[tokio::test]
    async fn an_item_is_counted_once_however_often_its_end_is_recorded() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let ending = RunDetails::new("Why", "with \0");
            let counts = async || ledger.batch_counts("b").await.unwrap().unwrap();
            let start = async |count| -> Vec<_> {
                ledger.start_items("b", count).await.unwrap().iter().map(|item| (item.number, item.attempt)).collect()
            };
            for _ in 0..2 {
                ledger.open_batch(["b", "a", "name"], &vec![BTreeMap::new(); 4]).await.unwrap();
            }
            assert_eq!(start(2).await, [(1, 1), (2, 1)]);
            for _ in 0..2 {
                ledger.end_item("b", 1, RunState::Failed, &ending).await.unwrap();
            }
            assert_eq!(counts().await, BatchCounts { total: 4, active: 1, failed: 1, ..BatchCounts::default() });
            assert_eq!(ledger.items("b", Some(RunState::Failed), 0, 9).await.unwrap()[0].ending, Some(ending.clone()));

            ledger.retry_items("b", 1).await.unwrap();
            assert_eq!(start(1).await, [(1, 2)]);
            ledger.end_item("b", 1, RunState::Failed, &ending).await.unwrap();
            ledger.retry_items("b", 1).await.unwrap();
            ledger.cancel_waiting_items("b", &ending).await.unwrap();
            let expected = BatchCounts { total: 4, active: 1, failed: 1, cancelled: 2, ..BatchCounts::default() };
            assert_eq!(counts().await, expected);

            ledger.delete_parent(&ledger.parents().await.unwrap()[0]).await.unwrap();
            assert!(ledger.items("b", None, 0, 9).await.unwrap().is_empty());
        })
        .await;
    }
}
