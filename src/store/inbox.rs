//! Facts that a replica has for a turn which another one records.

use sqlx::types::Json;

use super::{Connection, Ledger, Result, Signal, sql};
use crate::link::Fact;

impl Ledger {
    /// `id` orders a replica's posts, and makes a repeat harmless. Nothing is kept for a turn that has ended.
    pub async fn post(&self, turn_id: &str, id: &str, facts: &[Fact]) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        post(&mut tx, turn_id, id, facts).await?;
        tx.commit().await
    }

    /// The posts that are not in the turn's log yet, by their ids.
    pub async fn inbox(&self, turn_id: &str) -> Result<Vec<(String, Json<Vec<Fact>>)>> {
        let query =
            sql::query_as("SELECT id, facts FROM inbox WHERE response_id = $1 AND facts IS NOT NULL ORDER BY id");
        query.bind(turn_id).fetch_all(&self.readers).await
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
