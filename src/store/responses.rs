//! Reading and deleting what was said.

use serde_json::Value;
use sqlx::FromRow;
use sqlx::types::Json;

use super::sql::Lock;
use super::{Ledger, Replay, Result, Turn, sql};
use crate::memory_budget::{MEMORY, Purpose};
use crate::uhp::{has_pieces, without_pieces};

/// A response of at most this size is read without a reservation.
const SHORT_BODY_BYTES: i64 = 32 * 1024;
/// What a running response is taken to need, since only its replay can tell.
const RUNNING_BODY_BYTES: i64 = 2 << 20;

/// What a tenant finds under a response's id.
#[derive(Clone, Debug, PartialEq)]
pub enum Lookup {
    Missing,
    /// All of its JSON.
    Short(String),
    /// It is long, or still running.
    Unread,
}

/// How much there is to read of a response, in bytes.
#[derive(Default, FromRow)]
pub struct Sizes {
    #[sqlx(try_from = "i64")]
    pub input: usize,
    /// Of what [`Ledger::response`] returns.
    #[sqlx(try_from = "i64")]
    pub body: usize,
    #[sqlx(try_from = "i64")]
    pub pieces: usize,
}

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

    /// The commonest request, in a query that it shares with others.
    pub async fn look_up_response(&self, tenant: &str, id: &str) -> Result<Lookup> {
        // PostgreSQL would fail the whole group for it.
        if id.contains('\0') {
            return Ok(Lookup::Missing);
        }
        self.lookups.get([id.to_owned(), tenant.to_owned()]).await
    }

    pub async fn sizes(&self, id: &str) -> Result<Sizes> {
        let query = sql::query_as(
            "SELECT input_bytes AS input, COALESCE(octet_length(body), $2) AS body,
                    (SELECT CAST(COALESCE(SUM(length), 0) AS BIGINT) FROM pieces WHERE response_id = $1) AS pieces
             FROM turns JOIN responses USING (id) WHERE id = $1",
        );
        Ok(query.bind(id).bind(RUNNING_BODY_BYTES).fetch_optional(&self.readers).await?.unwrap_or_default())
    }

    /// The response as JSON, finished or not, hidden or not. It may refer to pieces.
    pub async fn response(&self, id: &str) -> Result<Option<String>> {
        loop {
            let body: Option<Option<String>> = sql::query_scalar("SELECT body FROM responses WHERE id = $1")
                .bind(id)
                .fetch_optional(&self.readers)
                .await?;
            if body != Some(None) {
                return Ok(body.flatten());
            }
            let mut replay = Replay::default();
            if let Ok(fold) = self.catch_up(id, &mut replay).await? {
                return Ok(Some(fold.response().to_json()));
            }
        }
    }

    /// The parts of a response that `T` names. Of a long text it gets only the end.
    pub async fn response_outline<T: serde::de::DeserializeOwned>(&self, turn: &Turn) -> Result<Option<T>> {
        let sizes = self.sizes(&turn.id).await?;
        let _memory = MEMORY.share(&turn.tenant, Purpose::Task).reserve(3 * sizes.body).await;
        Ok(self.response(&turn.id).await?.and_then(|json| serde_json::from_str(&without_pieces(&json)).ok()))
    }

    pub async fn answer(&self, id: &str) -> Result<Option<String>> {
        let query = sql::query_scalar("SELECT answer FROM responses WHERE id = $1 AND NOT hidden");
        query.bind(id).fetch_optional(&self.readers).await.map(Option::flatten)
    }

    pub async fn input_items(&self, id: &str) -> Result<Option<Vec<Value>>> {
        let query = sql::query_scalar("SELECT items FROM inputs WHERE response_id = $1");
        Ok(query.bind(id).fetch_optional(&self.readers).await?.map(|Json(items)| items))
    }

    /// Erases a response that has ended. One that is running is hidden now and purged later.
    pub async fn delete_response(&self, turn: &Turn) -> Result<()> {
        let mut tx = self.writer.begin(&[Lock::Session(&turn.session_id)]).await?;
        for statement in [
            "UPDATE turns SET deleted = TRUE WHERE id = $1",
            "DELETE FROM responses WHERE id = $1 AND body IS NOT NULL",
            "UPDATE responses SET hidden = TRUE WHERE id = $1",
        ] {
            sql::query(statement).bind(&turn.id).execute(&mut *tx).await?;
        }
        tx.commit().await
    }

    /// Erases the hidden responses that ended before `before`.
    pub async fn purge_hidden(&self, before: i64) -> Result<()> {
        let query = sql::query_scalar::<String>(
            "SELECT id FROM responses WHERE hidden AND (SELECT finished_at FROM turns WHERE id = responses.id) < $1",
        );
        for id in query.bind(before).fetch_all(&self.readers).await? {
            sql::query("DELETE FROM responses WHERE id = $1").bind(id).execute(&self.writer).await?;
        }
        Ok(())
    }
}

/// `keys` are pairs of a response's id and a tenant.
pub(super) async fn look_up(readers: sql::Pool, keys: Vec<[String; 2]>) -> Result<Vec<Lookup>> {
    macro_rules! lookup_in {
        ($place:literal, $asked:literal) => {
            concat!(
                "SELECT ",
                $place,
                ", CASE WHEN octet_length(body) <= $2 THEN body END FROM ",
                $asked,
                " CROSS JOIN turns CROSS JOIN responses
                 WHERE turns.id = asked.value ->> 0 AND tenant = asked.value ->> 1 AND stored AND NOT deleted
                   AND responses.id = turns.id"
            )
        };
    }
    let query = sql::query_as(if readers.is_postgres() {
        lookup_in!("asked.place - 1", "json_array_elements($1) WITH ORDINALITY AS asked (value, place)")
    } else {
        lookup_in!("asked.key", "json_each($1) AS asked")
    });
    let rows: Vec<(i64, Option<String>)> = query.bind(Json(&keys)).bind(SHORT_BODY_BYTES).fetch_all(&readers).await?;
    let mut found = vec![Lookup::Missing; keys.len()];
    for (index, body) in rows {
        found[index as usize] = body.filter(|body| !has_pieces(body)).map_or(Lookup::Unread, Lookup::Short);
    }
    Ok(found)
}
