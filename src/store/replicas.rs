//! Which replicas there are, and which of them owns each turn.

use sqlx::FromRow;

use super::sql::{Batch, Value};
use super::{Ledger, Result, Signal, Term, sql};

/// Where a turn stands that is not settled.
#[derive(Clone, Debug, Default, FromRow)]
pub struct Ownership {
    pub turn_id: String,
    pub owner: Option<String>,
    pub started_at: Option<i64>,
    pub has_ended: bool,
}

impl Ledger {
    /// This process's id among the replicas.
    pub fn replica(&self) -> &str {
        &self.replica
    }

    /// Shows that this replica is alive.
    pub async fn beat(&self) -> Result<()> {
        // SQLite has one replica, and an idle one need not write.
        if self.readers.is_postgres() {
            let query = sql::query(
                "INSERT INTO replicas VALUES ($1, 0) ON CONFLICT (id) DO UPDATE SET beats = replicas.beats + 1",
            );
            query.bind(self.replica()).execute(&self.writer.express()).await?;
        }
        Ok(())
    }

    /// The id of each other replica, and how often it has shown that it is alive.
    pub async fn other_replicas(&self) -> Result<Vec<(String, i64)>> {
        let query = sql::query_as("SELECT id, beats FROM replicas WHERE id <> $1");
        query.bind(self.replica()).fetch_all(&self.readers).await
    }

    /// Strikes a replica off, so that the leader moves its turns.
    pub async fn remove_replica(&self, id: &str) -> Result<()> {
        let mut batch = Batch::default();
        batch.add(sql::query("DELETE FROM replicas WHERE id = $1").bind(id));
        batch.signal(Signal::Unowned);
        batch.commit(&self.writer).await
    }

    /// The id and the epoch of each unsettled turn that this replica owns.
    pub async fn owned_turns(&self) -> Result<Vec<(String, i64)>> {
        let query = sql::query_as("SELECT id, epoch FROM turns WHERE NOT settled AND owner = $1 ORDER BY id");
        query.bind(self.replica()).fetch_all(&self.readers).await
    }

    /// Oldest first.
    pub async fn ownerships(&self) -> Result<Vec<Ownership>> {
        let query = sql::query_as(
            "SELECT id AS turn_id, owner, started_at, outcome IS NOT NULL AS has_ended FROM turns WHERE NOT settled ORDER BY id",
        );
        query.fetch_all(&self.readers).await
    }
}

impl Term {
    /// Gives the turns to `owner`, and fences those who had them.
    pub async fn move_turns(&self, turn_ids: &[String], owner: &str) -> Result<()> {
        // Locked in order, as a group of appends locks them.
        let query = sql::query(
            "UPDATE turns SET owner = $2, epoch = epoch + 1
             WHERE id IN (SELECT id FROM turns WHERE id = ANY($1) AND NOT settled ORDER BY id FOR NO KEY UPDATE)",
        );
        let mut batch = Batch::default();
        batch.add(query.bind(Value::list(turn_ids)).bind(owner));
        batch.signal(Signal::Moved);
        batch.commit(&self.ledger.writer).await
    }
}
