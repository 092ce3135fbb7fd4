//! The built-in engine's shelves, each of which is all that one turn can reach of its own facts.
//!
//! Before ledger format 8 they had a table of their own. Its rows do not say whose they are, so no migration can
//! move them. A shelf's facts become records when a turn next uses it.

use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::FromRow;
use sqlx::types::Json;

use super::RecordWriter;
use crate::checkpoint::Digest;
use crate::options::memory::{Entry, Scope};
use crate::store::{Ledger, Result, now, sql};

/// Whose memory a turn has, among those of its harness.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryOwner {
    /// By a hash of the request's `user`.
    User(String),
    Everyone,
    Session,
}

impl MemoryOwner {
    pub fn of_user(user: &str) -> Self {
        Self::User(Digest::of(user.as_bytes()).to_string())
    }
}

/// A shelf's name.
pub fn shelf(tenant: &str, harness: &str, whose: &MemoryOwner, session_id: Option<&str>) -> String {
    let hash = Digest::of(json!([tenant, harness, whose, session_id]).to_string().as_bytes());
    format!("{}0", &hash.to_string()[..40])
}

#[derive(FromRow)]
struct OldFact {
    id: i64,
    key: String,
    fact: String,
    #[sqlx(try_from = "i64")]
    importance: u8,
    scope: Json<Scope>,
    expires_at: Option<i64>,
}

impl Ledger {
    /// The id of the shelf's memory if it has one, and whether the old table still has facts of it.
    pub async fn find_shelf(&self, shelf: &str) -> Result<(Option<String>, bool)> {
        let query = sql::query_as(
            "SELECT (SELECT id FROM memory_nodes WHERE key = $1), EXISTS (SELECT 1 FROM memories WHERE shelf = $1)",
        );
        query.bind(shelf).fetch_one(&self.readers).await
    }

    pub async fn expire_old_facts(&self) -> Result<()> {
        sql::query("DELETE FROM memories WHERE expires_at < $1").bind(now()).execute(&self.writer).await.map(drop)
    }

    /// Stores a fact as a release of ledger format 7 did.
    #[cfg(test)]
    pub async fn add_old_fact(&self, shelf: &str, key: &str, fact: &str) {
        let query = sql::query(
            "INSERT INTO memories (id, shelf, key, fact, importance, scope)
             SELECT (SELECT COALESCE(MAX(id), 0) + 1 FROM memories), $1, $2, $3, 5, $4",
        );
        query.bind(shelf).bind(key).bind(fact).bind(Json(Scope::User)).execute(&self.writer).await.unwrap();
    }
}

impl RecordWriter {
    /// Removes some of a shelf's oldest facts from the old table, and returns them, oldest first.
    pub async fn take_old_facts(&mut self, shelf: &str) -> Result<Vec<Entry>> {
        let query = sql::query_as::<OldFact>(
            "DELETE FROM memories WHERE id IN (SELECT id FROM memories WHERE shelf = $1 ORDER BY id LIMIT 100)
             RETURNING id, key, fact, importance, scope, expires_at",
        );
        let mut facts = query.bind(shelf).fetch_all(&mut *self.tx).await?;
        facts.sort_by_key(|fact| fact.id);
        let entry = |OldFact { key, fact, importance, scope: Json(scope), expires_at, .. }| Entry {
            key,
            fact,
            importance,
            scope,
            expires_at: expires_at.map(|at| at / 1000),
        };
        Ok(facts.into_iter().map(entry).collect())
    }
}
