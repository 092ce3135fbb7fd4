//! The model requests and answers of harnesses that keep them.

use sqlx::FromRow;

use super::blocks::{compress, decompress};
use super::{Ledger, Result, Turn, now, sql};
use crate::uhp::id;

/// The most that is kept of a request, and of an answer.
pub const MAX_KEPT_TEXT_BYTES: usize = 1024 * 1024;
/// How many of a turn's calls are kept. One that the provider refuses costs a Pod nothing.
const MAX_CALLS: i64 = 1000;
const HOUR_MS: i64 = 3_600_000;

#[derive(Debug, FromRow)]
pub struct ModelCall {
    pub id: String,
    pub model: String,
    /// The provider's HTTP status, if it has answered.
    pub status: Option<i64>,
    pub created_at: i64,
    pub ended_at: Option<i64>,
    pub expires_at: i64,
}

#[derive(FromRow)]
struct WithTexts {
    #[sqlx(flatten)]
    call: ModelCall,
    request: Vec<u8>,
    answer: Vec<u8>,
}

impl Ledger {
    /// Keeps a call's request, and returns the call's id. Nothing is kept for a response that has been deleted.
    pub async fn keep_model_request(&self, turn: &Turn, model: &str, hours: u32, request: &str) -> Result<String> {
        let id = id::ordered("mcall");
        let request = compress(request);
        let query = sql::query(
            "INSERT INTO model_calls (id, response_id, tenant, model, created_at, expires_at, stored_bytes, request, answer)
             SELECT $1, id, $3, $4, $5, $6, $7, $8, $9 FROM responses
             WHERE id = $2 AND NOT hidden AND (SELECT COUNT(*) FROM model_calls WHERE response_id = $2) < $10",
        );
        let query = query.bind(&id).bind(&turn.id).bind(&turn.tenant).bind(model);
        let query = query.bind(now()).bind(now() + i64::from(hours) * HOUR_MS).bind(request.len() as i64);
        query.bind(request).bind(compress("")).bind(MAX_CALLS).execute(&self.writer).await.map(|_| id)
    }

    pub async fn keep_model_answer(&self, id: &str, status: Option<u16>, answer: &str) -> Result<()> {
        let answer = compress(answer);
        let query = sql::query(
            "UPDATE model_calls SET status = $2, ended_at = $3, stored_bytes = stored_bytes + $4, answer = $5 WHERE id = $1",
        );
        let query = query.bind(id).bind(status.map(i64::from)).bind(now());
        query.bind(answer.len() as i64).bind(answer).execute(&self.writer).await.map(drop)
    }

    /// Oldest first.
    pub async fn model_calls(&self, response_id: &str) -> Result<Vec<ModelCall>> {
        let query = sql::query_as(
            "SELECT id, model, status, created_at, ended_at, expires_at FROM model_calls
             WHERE response_id = $1 AND expires_at > $2 ORDER BY id",
        );
        query.bind(response_id).bind(now()).fetch_all(&self.readers).await
    }

    /// A call, with its request and its answer.
    pub async fn model_call(&self, response_id: &str, id: &str) -> Result<Option<(ModelCall, String, String)>> {
        let query = sql::query_as::<WithTexts>(
            "SELECT id, model, status, created_at, ended_at, expires_at, request, answer FROM model_calls
             WHERE response_id = $1 AND id = $2 AND expires_at > $3",
        );
        let found = query.bind(response_id).bind(id).bind(now()).fetch_optional(&self.readers).await?;
        found.map(|row| Ok((row.call, decompress(&row.request)?, decompress(&row.answer)?))).transpose()
    }

    /// Deletes some of those that have expired.
    pub async fn expire_model_calls(&self) -> Result<()> {
        let query = sql::query(
            "DELETE FROM model_calls WHERE id IN (SELECT id FROM model_calls WHERE expires_at <= $1 LIMIT 1000)",
        );
        query.bind(now()).execute(&self.writer).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use crate::store::testing::{finished, on_each_database};

    #[tokio::test]
    async fn a_call_counts_as_storage_until_it_expires_or_its_response_is_deleted() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let turn = finished(ledger, "s").await;
            let stored = async || ledger.stored_bytes("a").await.unwrap();
            let before = stored().await;
            let expired = ledger.keep_model_request(&turn, "m", 0, "old").await.unwrap();
            assert!(stored().await > before);
            assert!(ledger.model_call(&turn.id, &expired).await.unwrap().is_none());
            ledger.expire_model_calls().await.unwrap();
            assert_eq!(stored().await, before);

            let id = ledger.keep_model_request(&turn, "m", 1, "asked\0").await.unwrap();
            ledger.keep_model_answer(&id, Some(200), "answered").await.unwrap();
            let (call, request, answer) = ledger.model_call(&turn.id, &id).await.unwrap().unwrap();
            assert_eq!((call.status, &*request, &*answer), (Some(200), "asked\0", "answered"));
            ledger.delete_response(&turn).await.unwrap();
            ledger.keep_model_request(&turn, "m", 1, "late").await.unwrap();
            assert!(ledger.model_calls(&turn.id).await.unwrap().is_empty());
            assert_eq!(stored().await, 0);
        })
        .await;
    }
}
