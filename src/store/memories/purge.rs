//! Deletes records in bulk: those of deleted memories, of erased users, and those that have expired.
//!
//! Each transaction takes only a few, so that it holds up no other writer.

use std::collections::HashMap;

use tokio::time::{Instant, sleep};

use crate::store::sql::{Query, Value};
use crate::store::{Ledger, Result, now, sql};

/// About 5,000 rows of the index.
const BYTES_AT_ONCE: i64 = 256 * 1024;
/// How much longer a purge rests than it works. Without a rest, each of a task's commits would wait for one of its own.
const REST_FACTOR: u32 = 4;

/// A tenant, one of its memories, and a record in that.
type Place = (String, String, String);

impl Ledger {
    pub async fn purge_memories(&self) -> Result<()> {
        let query = sql::query_scalar::<String>("SELECT id FROM memory_nodes WHERE deleted LIMIT 1000");
        for id in query.fetch_all(&self.readers).await? {
            let held = "SELECT tenant, memory_id, id FROM memory_records WHERE memory_id = $1 LIMIT 100";
            self.erase_in_background(|| sql::query_as(held).bind(&id)).await?;
            sql::query("DELETE FROM memory_nodes WHERE id = $1").bind(id).execute(&self.writer).await?;
        }
        let expired =
            "SELECT tenant, memory_id, id FROM memory_records WHERE expires_at < $1 AND NOT superseded LIMIT 50";
        self.erase_in_background(|| sql::query_as(expired).bind(now())).await?;
        let query = sql::query_scalar::<String>("SELECT owner FROM memory_files WHERE number IS NULL LIMIT 1000");
        for owner in query.fetch_all(&self.readers).await? {
            self.delete_owner(&owner).await?;
        }
        Ok(())
    }

    /// Deletes a user's memories and `shelves`, the records that they began in others, and their `principal`'s grants.
    pub(in crate::store) async fn erase_memories_of(
        &self,
        tenant: &str,
        user: &str,
        principal: &str,
        shelves: &[String],
    ) -> Result<()> {
        sql::query("DELETE FROM memories WHERE shelf = ANY($1)")
            .bind(Value::list(shelves))
            .execute(&self.writer)
            .await?;
        let query = sql::query_scalar::<String>(
            "SELECT id FROM memory_nodes WHERE tenant = $1 AND end_user = $2
             UNION SELECT id FROM memory_nodes WHERE key = ANY($3)",
        );
        let own = query.bind(tenant).bind(user).bind(Value::list(shelves)).fetch_all(&self.readers).await?;
        self.delete_memories(tenant, &own).await?;
        let written = "SELECT tenant, memory_id, id FROM memory_records WHERE tenant = $1 AND end_user = $2 LIMIT 50";
        while self.erase_found(sql::query_as(written).bind(tenant).bind(user)).await? {}
        let query = sql::query("DELETE FROM memory_grants WHERE tenant = $1 AND principal = $2");
        query.bind(tenant).bind(principal).execute(&self.writer).await.map(drop)
    }

    /// Erases the records that `some` finds until it finds none, and leaves the ledger free for most of the time.
    async fn erase_in_background(&self, some: impl Fn() -> Query<Place, Place>) -> Result<()> {
        loop {
            let started = Instant::now();
            if !self.erase_found(some()).await? {
                return Ok(());
            }
            sleep(started.elapsed() * REST_FACTOR).await;
        }
    }

    /// Erases the records that a query finds, and says whether there were any.
    async fn erase_found(&self, query: Query<Place, Place>) -> Result<bool> {
        let mut by_memory: HashMap<_, Vec<_>> = HashMap::new();
        for (tenant, memory_id, id) in query.fetch_all(&self.readers).await? {
            by_memory.entry((tenant, memory_id)).or_default().push(id);
        }
        for ((tenant, memory_id), ids) in &by_memory {
            self.erase_records(tenant, memory_id, ids).await?;
        }
        Ok(!by_memory.is_empty())
    }

    /// Deletes every version of some of a memory's records. The latest go last, so that a repeat still finds them.
    pub async fn erase_records(&self, tenant: &str, memory_id: &str, ids: &[String]) -> Result<()> {
        loop {
            let query = sql::query_as::<(i64, i64)>(
                "SELECT number, stored_bytes FROM memory_records WHERE id = ANY($1) ORDER BY version LIMIT 100",
            );
            let mut room = BYTES_AT_ONCE;
            let fits = |(_, bytes): &(i64, i64)| {
                let has_room = room > 0;
                room -= bytes;
                has_room
            };
            let versions = query.bind(Value::list(ids)).fetch_all(&self.readers).await?;
            let numbers: Vec<_> = versions.into_iter().take_while(fits).map(|(number, _)| number).collect();
            if numbers.is_empty() {
                return Ok(());
            }
            match self.write_records(tenant, memory_id).await? {
                Some(mut writer) => {
                    writer.delete_versions(&numbers).await?;
                    writer.commit().await?;
                }
                // A deleted memory has no count to keep.
                None => {
                    let query = sql::query("DELETE FROM memory_records WHERE number = ANY($1)");
                    query.bind(Value::list(numbers)).execute(&self.writer).await?;
                }
            }
        }
    }
}
