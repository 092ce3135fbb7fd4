//! Reading and deleting what was said.

use serde_json::Value;
use sqlx::types::Json;

use super::{Ledger, Log, Result, sql};
use crate::link::Fold;
use crate::uhp::Event;

/// With the size of one event, these bound the memory of a reader that is catching up.
const PAGE_EVENTS: i64 = 256;
const PAGE_BYTES: usize = 256 * 1024;

impl Ledger {
    /// Whether the response exists for `tenant`.
    pub async fn is_readable(&self, tenant: &str, id: &str) -> Result<bool> {
        sql::query_scalar(
            "SELECT EXISTS (SELECT 1 FROM turns WHERE id = $1 AND tenant = $2 AND stored AND NOT deleted)",
        )
        .bind(id)
        .bind(tenant)
        .fetch_one(&self.readers)
        .await
    }

    /// The response as JSON, finished or not, hidden or not.
    pub async fn response(&self, id: &str) -> Result<Option<String>> {
        loop {
            let body: Option<Option<String>> = sql::query_scalar("SELECT body FROM responses WHERE id = $1")
                .bind(id)
                .fetch_optional(&self.readers)
                .await?;
            if body != Some(None) {
                return Ok(body.flatten());
            }
            if let Log::Running { head, facts } = self.log(id, 0).await? {
                return Ok(Some(Fold::replay(head, &facts).response().to_json()));
            }
        }
    }

    pub async fn answer(&self, id: &str) -> Result<Option<String>> {
        let query = sql::query_scalar("SELECT answer FROM responses WHERE id = $1 AND NOT hidden");
        query.bind(id).fetch_optional(&self.readers).await.map(Option::flatten)
    }

    pub async fn input_items(&self, id: &str) -> Result<Option<Vec<Value>>> {
        let query = sql::query_scalar("SELECT items FROM inputs WHERE response_id = $1");
        Ok(query.bind(id).fetch_optional(&self.readers).await?.map(|Json(items)| items))
    }

    /// A page of events, starting at number `from`.
    pub async fn events(&self, id: &str, from: u64) -> Result<Vec<Event>> {
        let query = sql::query_as::<(i64, String, String)>(
            "SELECT sequence_number, kind, json FROM events WHERE response_id = $1 AND sequence_number >= $2
             ORDER BY sequence_number LIMIT $3",
        );
        let query = query.bind(id).bind(i64::try_from(from).unwrap_or(i64::MAX)).bind(PAGE_EVENTS);
        let mut bytes = 0;
        let has_room = |(.., json): &(i64, String, String)| {
            bytes += json.len();
            bytes < PAGE_BYTES
        };
        let rows = query.fetch_while(&self.readers, has_room).await?;
        Ok(rows.into_iter().map(|(number, kind, json)| Event { sequence_number: number as u64, kind, json }).collect())
    }

    pub async fn count_events(&self, id: &str) -> Result<u64> {
        let query =
            sql::query_scalar("SELECT COALESCE(MAX(sequence_number) + 1, 0) FROM events WHERE response_id = $1");
        query.bind(id).fetch_one(&self.readers).await.map(i64::unsigned_abs)
    }

    /// Erases a response that has ended. One that is running is hidden now and purged later.
    pub async fn delete_response(&self, id: &str) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        sql::query("DELETE FROM responses WHERE id = $1 AND body IS NOT NULL").bind(id).execute(&mut *tx).await?;
        sql::query("UPDATE turns SET deleted = TRUE WHERE id = $1").bind(id).execute(&mut *tx).await?;
        sql::query("UPDATE responses SET hidden = TRUE WHERE id = $1").bind(id).execute(&mut *tx).await?;
        tx.commit().await
    }

    /// Erases the hidden responses that ended before `before`.
    pub async fn purge_hidden(&self, before: i64) -> Result<()> {
        sql::query(
            "DELETE FROM responses WHERE hidden AND (SELECT finished_at FROM turns WHERE id = responses.id) < $1",
        )
        .bind(before)
        .execute(&self.writer)
        .await?;
        Ok(())
    }
}
