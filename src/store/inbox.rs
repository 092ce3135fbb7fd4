//! Facts that a replica has for a turn which another one records.

use sqlx::types::Json;

use super::log::StoredFact;
use super::{Connection, Ledger, Result, Signal, sql};
use crate::link::Fact;

/// Some facts in a turn's inbox.
pub struct Post {
    pub id: String,
    pub facts: Vec<Fact>,
}

impl Ledger {
    /// Adds to the inbox of a turn that has not ended. `id` orders a replica's posts, and makes a repeat harmless.
    pub async fn post(&self, turn_id: &str, id: &str, facts: &[Fact]) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        post(&mut tx, turn_id, id, facts).await?;
        tx.commit().await
    }

    /// The posts that are not in the turn's log yet.
    pub async fn inbox(&self, turn_id: &str) -> Result<Vec<Post>> {
        let query =
            sql::query_as("SELECT id, facts FROM inbox WHERE response_id = $1 AND facts IS NOT NULL ORDER BY id");
        let rows: Vec<(String, Json<Vec<StoredFact>>)> = query.bind(turn_id).fetch_all(&self.readers).await?;
        let posts = rows
            .into_iter()
            .map(|(id, Json(facts))| Post { id, facts: facts.into_iter().map(|StoredFact(fact)| fact).collect() });
        Ok(posts.collect())
    }
}

pub(super) async fn post(tx: &mut Connection, turn_id: &str, id: &str, facts: &[Fact]) -> Result<()> {
    tx.signal(Signal::Posted(turn_id.to_owned()));
    let query = sql::query(
        "INSERT INTO inbox SELECT id, $2, $3 FROM turns WHERE id = $1 AND outcome IS NULL ON CONFLICT DO NOTHING",
    );
    query.bind(turn_id).bind(id).bind(Json(facts)).execute(tx).await.map(drop)
}

pub(super) async fn take(tx: &mut Connection, turn_id: &str, id: &str) -> Result<()> {
    let query = sql::query("UPDATE inbox SET facts = NULL WHERE response_id = $1 AND id = $2");
    query.bind(turn_id).bind(id).execute(tx).await.map(drop)
}
