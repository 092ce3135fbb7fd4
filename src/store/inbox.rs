//! Facts that a replica has for a turn which another one records.

use sqlx::types::Json;

use super::log::StoredFact;
use super::sql::Batch;
use super::{Ledger, Result, Signal, sql};
use crate::link::Fact;

/// Some facts in a turn's inbox.
pub struct Post {
    pub id: String,
    pub facts: Vec<Fact>,
}

impl Ledger {
    /// Adds to the inbox of a turn that has not ended. `id` orders a replica's posts, and makes a repeat harmless.
    pub async fn post(&self, turn_id: &str, id: &str, facts: &[Fact]) -> Result<()> {
        post(turn_id, id, facts).commit(&self.writer).await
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

pub(super) fn post(turn_id: &str, id: &str, facts: &[Fact]) -> Batch {
    let query = sql::query(
        "INSERT INTO inbox SELECT id, $2, $3 FROM turns WHERE id = $1 AND outcome IS NULL ON CONFLICT DO NOTHING",
    );
    let mut batch = Batch::default();
    batch.add(query.bind(turn_id).bind(id).bind(Json(facts)));
    batch.signal(Signal::Posted(turn_id.to_owned()));
    batch
}
