//! Who holds which blob. Holds are taken and dropped under their tenant's lock, which is what makes collection safe.

use std::collections::HashSet;

use super::sql::{Lock, Value};
use super::{Connection, Ledger, Result, now, sql};
use crate::checkpoint::Digest;

/// An object whose writer has not reported back for this long is garbage.
const WRITE_TIMEOUT_MS: i64 = 3_600_000;
const DELETION_RETRY_MS: i64 = 15_000;

/// Blobs that a new turn's session takes a share in.
#[derive(Debug)]
pub struct Grant {
    pub from: String,
    pub digests: Vec<Digest>,
}

impl Ledger {
    /// The blob's key, if `owner` holds it.
    pub(super) async fn held(&self, owner: &str, digest: Digest) -> Result<Option<String>> {
        let query = sql::query_scalar("SELECT key FROM holds WHERE owner = $1 AND digest = $2");
        query.bind(owner).bind(digest.to_string()).fetch_optional(&self.readers).await
    }

    /// One of the blobs that `owner` does not hold, if there is any.
    pub(super) async fn first_unheld(&self, owner: &str, digests: &[Digest]) -> Result<Option<Digest>> {
        let query = sql::query_scalar::<String>("SELECT digest FROM holds WHERE owner = $1 AND digest = ANY($2)");
        let held: HashSet<_> =
            query.bind(owner).bind(list(digests)).fetch_all(&self.readers).await?.into_iter().collect();
        Ok(digests.iter().copied().find(|digest| !held.contains(&digest.to_string())))
    }

    pub async fn held_bytes(&self, owner: &str) -> Result<u64> {
        let query = sql::query_scalar("SELECT bytes FROM owners WHERE id = $1");
        Ok(query.bind(owner).fetch_optional(&self.readers).await?.map_or(0, |bytes: i64| bytes as u64))
    }

    /// Takes a hold on the blob if the tenant has it. If not, announces an object at `key`.
    pub(super) async fn hold_or_announce(&self, tenant: &str, owner: &str, digest: Digest, key: &str) -> Result<bool> {
        let mut tx = self.writer.begin(&[Lock::Holding(tenant)]).await?;
        let is_held = hold(&mut tx, tenant, owner, digest).await?;
        if !is_held {
            let query = sql::query("INSERT INTO garbage VALUES ($1, $2)");
            query.bind(key).bind(now() + WRITE_TIMEOUT_MS).execute(&mut *tx).await?;
        }
        tx.commit().await?;
        Ok(is_held)
    }

    /// Records the written object, unless another writer of the same bytes was quicker.
    pub(super) async fn hold_written(
        &self,
        tenant: &str,
        owner: &str,
        digest: Digest,
        key: &str,
        bytes: usize,
    ) -> Result<()> {
        let mut tx = self.writer.begin(&[Lock::Holding(tenant)]).await?;
        let inserted = sql::query("INSERT INTO blobs VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
            .bind(key)
            .bind(tenant)
            .bind(digest.to_string())
            .bind(bytes as i64)
            .execute(&mut *tx)
            .await?;
        let settle = match inserted {
            0 => "UPDATE garbage SET not_before = 0 WHERE key = $1",
            _ => "DELETE FROM garbage WHERE key = $1",
        };
        sql::query(settle).bind(key).execute(&mut *tx).await?;
        hold(&mut tx, tenant, owner, digest).await?;
        tx.commit().await
    }

    /// The next keys that are due for deletion, in order.
    pub(super) async fn garbage(&self, after: &str, limit: i64) -> Result<Vec<String>> {
        let query = sql::query_scalar(
            "SELECT key FROM garbage, leadership WHERE not_before <= $1 AND exporting_until < $1 AND key > $2
             ORDER BY key LIMIT $3",
        );
        query.bind(now()).bind(after).bind(limit).fetch_all(&self.readers).await
    }

    /// Forgets the keys whose objects are `deleted`, and puts off those that `failed`.
    pub(super) async fn settle_garbage(&self, deleted: &[String], failed: &[String]) -> Result<()> {
        let mut batch = sql::Batch::default();
        batch.add(sql::query("DELETE FROM garbage WHERE key = ANY($1)").bind(Value::list(deleted)));
        let query = sql::query("UPDATE garbage SET not_before = $2 WHERE key = ANY($1)");
        batch.add(query.bind(Value::list(failed)).bind(now() + DELETION_RETRY_MS));
        batch.commit(&self.writer).await
    }

    /// Deletes a session or an upload, and makes garbage of the blobs that it alone held.
    pub async fn delete_owner(&self, id: &str) -> Result<()> {
        let query = sql::query_scalar::<String>("SELECT tenant FROM owners WHERE id = $1");
        let Some(tenant) = query.bind(id).fetch_optional(&self.readers).await? else { return Ok(()) };
        let mut tx = self.writer.begin(&[Lock::Session(id), Lock::Releasing(&tenant)]).await?;
        remove_owner(&mut tx, id).await?;
        tx.commit().await
    }
}

/// It needs [`Lock::Releasing`].
pub(super) async fn remove_owner(tx: &mut Connection, id: &str) -> Result<()> {
    let query = sql::query_scalar("DELETE FROM holds WHERE owner = $1 RETURNING key");
    let keys = query.bind(id).fetch_all(&mut *tx).await?;
    discard_unheld(tx, keys).await?;
    sql::query("DELETE FROM owners WHERE id = $1").bind(id).execute(tx).await.map(drop)
}

pub(super) fn list<'a>(digests: impl IntoIterator<Item = &'a Digest>) -> Value {
    Value::list(digests.into_iter().map(ToString::to_string))
}

pub(super) fn insert_owner(tenant: &str, id: &str) -> sql::Query<(), ()> {
    sql::query("INSERT INTO owners (id, tenant) VALUES ($1, $2) ON CONFLICT DO NOTHING").bind(id).bind(tenant)
}

/// False if the grant's owner has gone since it was read. It needs [`Lock::Holding`].
pub(super) async fn grant(tx: &mut Connection, tenant: &str, to: &str, grant: &Grant) -> Result<bool> {
    let digests: HashSet<_> = grant.digests.iter().collect();
    let query = sql::query(
        "UPDATE owners SET bytes = bytes + (
             SELECT COALESCE(SUM(bytes), 0) FROM blobs WHERE tenant = $1 AND digest = ANY($3)
               AND NOT EXISTS (SELECT 1 FROM holds WHERE owner = $2 AND holds.digest = blobs.digest))
         WHERE id = $2 AND EXISTS (SELECT 1 FROM owners WHERE id = $4 AND tenant = $1)",
    );
    let query = query.bind(tenant).bind(to).bind(list(digests.iter().copied())).bind(&grant.from);
    if query.execute(&mut *tx).await? == 0 {
        return Ok(false);
    }
    let query = sql::query(
        "INSERT INTO holds (owner, digest, key) SELECT $2, digest, key FROM blobs WHERE tenant = $1 AND digest = ANY($3)
         ON CONFLICT (owner, digest) DO UPDATE SET role = NULL",
    );
    Ok(query.bind(tenant).bind(to).bind(list(digests.iter().copied())).execute(tx).await? == digests.len() as u64)
}

/// Gives up an owner's holds on these blobs. It needs [`Lock::Releasing`].
pub(super) async fn release(tx: &mut Connection, owner: &str, digests: Vec<String>) -> Result<()> {
    let query = sql::query_scalar("DELETE FROM holds WHERE owner = $1 AND digest = ANY($2) RETURNING key");
    let keys: Vec<String> = query.bind(owner).bind(Value::list(digests)).fetch_all(&mut *tx).await?;
    let query = sql::query(
        "UPDATE owners SET bytes = bytes - (SELECT COALESCE(SUM(bytes), 0) FROM blobs WHERE key = ANY($2)) WHERE id = $1",
    );
    query.bind(owner).bind(Value::list(&keys)).execute(&mut *tx).await?;
    discard_unheld(tx, keys).await
}

/// Makes garbage of those of the blobs that nobody holds.
async fn discard_unheld(tx: &mut Connection, keys: Vec<String>) -> Result<()> {
    let query = sql::query_scalar::<String>(
        "DELETE FROM blobs WHERE key = ANY($1) AND NOT EXISTS (SELECT 1 FROM holds WHERE holds.key = blobs.key) RETURNING key",
    );
    let unheld = query.bind(Value::list(keys)).fetch_all(&mut *tx).await?;
    let mut batch = sql::Batch::default();
    batch.insert("garbage", unheld.into_iter().map(|key| [key.into(), 0_i64.into()]));
    batch.run(tx).await
}

/// False if the tenant has no such blob.
async fn hold(tx: &mut Connection, tenant: &str, owner: &str, digest: Digest) -> Result<bool> {
    let digest = digest.to_string();
    let query = sql::query_as("SELECT key, bytes FROM blobs WHERE tenant = $1 AND digest = $2");
    let blob: Option<(String, i64)> = query.bind(tenant).bind(&digest).fetch_optional(&mut *tx).await?;
    let Some((key, bytes)) = blob else { return Ok(false) };
    let query = sql::query("INSERT INTO holds VALUES ($1, $2, $3, 'uploaded') ON CONFLICT DO NOTHING");
    if query.bind(owner).bind(&digest).bind(key).execute(&mut *tx).await? > 0 {
        sql::query("UPDATE owners SET bytes = bytes + $2 WHERE id = $1").bind(owner).bind(bytes).execute(tx).await?;
    }
    Ok(true)
}
