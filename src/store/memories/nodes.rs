//! The tree of memories. It knows nothing of who may see what.

use sqlx::FromRow;

use crate::store::sql::{Lock, Target, Value};
use crate::store::{Ledger, Result, now, sql};

/// The most levels that a tree has.
pub const MAX_MEMORY_DEPTH: usize = 32;

/// A memory, without its records.
#[derive(Clone, Debug, Default, FromRow)]
pub struct StoredMemory {
    pub id: String,
    pub parent_id: Option<String>,
    pub name: String,
    pub description: String,
    pub restricted: bool,
    /// The principal that made it.
    pub creator: String,
    /// The end user that it belongs to.
    #[sqlx(rename = "end_user")]
    pub user: Option<String>,
    /// The session that it belongs to, and is deleted with.
    pub session_id: Option<String>,
    pub record_count: i64,
    pub created_at: i64,
    pub updated_at: i64,
}

/// What became of a memory that was to be made or moved.
#[derive(Debug, PartialEq)]
pub enum Placed {
    /// With its id, which for a repeated key is the first one's.
    Done(String),
    /// It, or its parent, has just been deleted.
    Gone,
    UnderItself,
    TooDeep,
}

impl Ledger {
    /// Those of the memories that the tenant has, and all of their ancestors.
    pub async fn memories_with_ancestors(&self, tenant: &str, ids: &[String]) -> Result<Vec<StoredMemory>> {
        with_ancestors(&self.readers, tenant, ids).await
    }

    /// The ids of a memory and of those up to `depth` levels below it, the highest first.
    /// With `only_user`, it leaves out those of other users.
    pub async fn memory_subtree(
        &self,
        id: &str,
        only_user: Option<&str>,
        depth: u32,
        limit: u32,
    ) -> Result<Vec<String>> {
        let query = sql::query_scalar(
            "WITH RECURSIVE below (id, depth) AS (
                 SELECT id, 0 FROM memory_nodes WHERE id = $1
                 UNION ALL SELECT child.id, depth + 1 FROM below CROSS JOIN memory_nodes child
                           WHERE child.parent_id = below.id AND depth < $2 AND NOT deleted
                             AND COALESCE(end_user = $4, TRUE))
             SELECT id FROM below LIMIT $3",
        );
        query.bind(id).bind(depth).bind(limit).bind(only_user).fetch_all(&self.readers).await
    }

    /// A page of the ids of a memory's descendants, in their order.
    pub async fn memory_descendants(&self, id: &str, after: &str, limit: u32) -> Result<Vec<String>> {
        let query = sql::query_scalar(
            "WITH RECURSIVE below (id) AS (
                 SELECT id FROM memory_nodes WHERE parent_id = $1 AND NOT deleted
                 UNION ALL SELECT child.id FROM below CROSS JOIN memory_nodes child
                           WHERE child.parent_id = below.id AND NOT deleted)
             SELECT id FROM below WHERE id > $2 ORDER BY id LIMIT $3",
        );
        query.bind(id).bind(after).bind(limit).fetch_all(&self.readers).await
    }

    /// A page of the ids of a memory's children, in their order. With `only_user`, it leaves out those of other users.
    pub async fn memory_children(
        &self,
        id: &str,
        only_user: Option<&str>,
        after: &str,
        limit: u32,
    ) -> Result<Vec<String>> {
        let query = sql::query_scalar(
            "SELECT id FROM memory_nodes WHERE parent_id = $1 AND id > $2 AND COALESCE(end_user = $4, TRUE) AND NOT deleted
             ORDER BY id LIMIT $3",
        );
        query.bind(id).bind(after).bind(limit).bind(only_user).fetch_all(&self.readers).await
    }

    /// A memory with a `key` is made only once.
    pub async fn create_memory(&self, tenant: &str, node: &StoredMemory, key: Option<&str>) -> Result<Placed> {
        let mut tx = self.writer.begin(&[Lock::MemoryTree(tenant)]).await?;
        let query = sql::query_scalar("SELECT id FROM memory_nodes WHERE key = $1");
        if let Some(first) = query.bind(key).fetch_optional(&mut *tx).await? {
            return Ok(Placed::Done(first));
        }
        if let Some(parent) = &node.parent_id {
            match with_ancestors(&mut *tx, tenant, std::slice::from_ref(parent)).await?.len() {
                0 => return Ok(Placed::Gone),
                MAX_MEMORY_DEPTH.. => return Ok(Placed::TooDeep),
                _ => {}
            }
        }
        let query = sql::query(
            "INSERT INTO memory_nodes (id, tenant, parent_id, key, name, description, restricted, creator, end_user,
                                       session_id, created_at, updated_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $11)",
        );
        let query = query.bind(&node.id).bind(tenant).bind(&node.parent_id).bind(key);
        let query = query.bind(&node.name).bind(&node.description).bind(node.restricted).bind(&node.creator);
        query.bind(&node.user).bind(&node.session_id).bind(now()).execute(&mut *tx).await?;
        tx.commit().await.map(|()| Placed::Done(node.id.clone()))
    }

    /// Writes the fields in which `new` differs from `old`, so that it undoes no other write.
    pub async fn update_memory(&self, tenant: &str, old: &StoredMemory, new: &StoredMemory) -> Result<Placed> {
        let mut tx = self.writer.begin(&[Lock::MemoryTree(tenant)]).await?;
        let is_moved = new.parent_id != old.parent_id;
        if let Some(parent) = new.parent_id.as_ref().filter(|_| is_moved) {
            let above = with_ancestors(&mut *tx, tenant, std::slice::from_ref(parent)).await?;
            if above.is_empty() {
                return Ok(Placed::Gone);
            }
            if above.iter().any(|ancestor| ancestor.id == new.id) {
                return Ok(Placed::UnderItself);
            }
            let query = sql::query_scalar::<i64>(
                "WITH RECURSIVE below (id, depth) AS (
                     SELECT id, 1 FROM memory_nodes WHERE id = $1
                     UNION ALL SELECT child.id, depth + 1 FROM below CROSS JOIN memory_nodes child
                               WHERE child.parent_id = below.id AND NOT deleted)
                 SELECT CAST(COALESCE(MAX(depth), 0) AS BIGINT) FROM below",
            );
            if above.len() + query.bind(&new.id).fetch_one(&mut *tx).await? as usize > MAX_MEMORY_DEPTH {
                return Ok(Placed::TooDeep);
            }
        }
        let query = sql::query(
            "UPDATE memory_nodes SET name = COALESCE($2, name), description = COALESCE($3, description),
                 restricted = CASE WHEN $4 THEN $5 ELSE restricted END,
                 parent_id = CASE WHEN $6 THEN $7 ELSE parent_id END, updated_at = $8
             WHERE id = $1 AND NOT deleted",
        );
        let query = query.bind(&new.id).bind((new.name != old.name).then_some(&new.name));
        let query = query.bind((new.description != old.description).then_some(&new.description));
        let query = query.bind(new.restricted != old.restricted).bind(new.restricted);
        let changed = query.bind(is_moved).bind(&new.parent_id).bind(now()).execute(&mut *tx).await?;
        tx.commit().await.map(|()| if changed == 0 { Placed::Gone } else { Placed::Done(new.id.clone()) })
    }

    /// Makes the memories and their descendants unreadable at once. Their records are purged afterwards.
    pub async fn delete_memories(&self, tenant: &str, ids: &[String]) -> Result<()> {
        let mut tx = self.writer.begin(&[Lock::MemoryTree(tenant)]).await?;
        let query = sql::query(
            "WITH RECURSIVE below (id) AS (
                 SELECT id FROM memory_nodes WHERE id = ANY($1) AND tenant = $2
                 UNION SELECT child.id FROM below CROSS JOIN memory_nodes child WHERE child.parent_id = below.id)
             UPDATE memory_nodes SET deleted = TRUE, key = NULL WHERE id IN (SELECT id FROM below)",
        );
        query.bind(Value::list(ids)).bind(tenant).execute(&mut *tx).await?;
        tx.commit().await
    }
}

/// The `|| ''` keeps SQLite from reading all of the tenant's memories through another index.
async fn with_ancestors<'a>(target: impl Into<Target<'a>>, tenant: &str, ids: &[String]) -> Result<Vec<StoredMemory>> {
    let query = sql::query_as(
        "WITH RECURSIVE above (id, parent_id) AS (
             SELECT id, parent_id FROM memory_nodes WHERE id = ANY($1) AND tenant || '' = $2 AND NOT deleted
             UNION SELECT parent.id, parent.parent_id FROM above CROSS JOIN memory_nodes parent
                   WHERE parent.id = above.parent_id)
         SELECT id, parent_id, name, description, restricted, creator, end_user, session_id, record_count,
                created_at, updated_at
         FROM memory_nodes WHERE id IN (SELECT id FROM above)",
    );
    query.bind(Value::list(ids)).bind(tenant).fetch_all(target).await
}
