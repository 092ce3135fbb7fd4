//! Frees what a session no longer needs: its earlier home folders, and its oldest checkpoints once they near their
//! limit. The session's Pod must have no upload under way.

use std::collections::{HashMap, HashSet};

use super::sql::Lock;
use super::{BlobError, Blobs, Turn, holds, sql};
use crate::checkpoint::Root;

/// Reading a home folder's pages is not worth less than this.
const MIN_HOME_SURPLUS: u64 = 256 * 1024;

impl Blobs {
    /// Drops the blobs of all home folders but these, once they take more room than the latest's files. A CLI
    /// rewrites its transcript at every turn, so keeping them all would cost the square of a session's length.
    ///
    /// `previous` stays for a runner that never hears that `latest` was recorded.
    pub async fn drop_old_homes(&self, turn: &Turn, latest: &Root, previous: &Root) -> Result<(), BlobError> {
        let session_id = &turn.session_id;
        let query = sql::query_as::<(String, i64)>(
            "SELECT holds.digest, bytes FROM holds JOIN blobs USING (key) WHERE owner = $1 AND role = 'home'",
        );
        let mut unused: HashMap<_, _> =
            query.bind(session_id).fetch_all(&self.ledger.readers).await?.into_iter().collect();
        let latest_bytes: u64 = latest.home.iter().map(|page| page.size.bytes).sum();
        if unused.values().sum::<i64>() as u64 <= latest_bytes + MIN_HOME_SURPLUS {
            return Ok(());
        }
        let pages: HashSet<_> = latest.home.iter().chain(&previous.home).copied().collect();
        for digest in self.grant(session_id, &Vec::from_iter(pages)).await?.digests {
            unused.remove(&digest.to_string());
        }
        let mut tx = self.ledger.writer.begin(&[Lock::Session(session_id), Lock::Releasing(&turn.tenant)]).await?;
        // A new turn may have been given the same bytes as an input file since they were listed.
        let query =
            sql::query_scalar("SELECT digest FROM holds WHERE owner = $1 AND role = 'home' AND digest = ANY($2)");
        let digests = query.bind(session_id).bind(sql::Value::list(unused.keys())).fetch_all(&mut *tx).await?;
        holds::release(&mut tx, session_id, digests).await?;
        Ok(tx.commit().await?)
    }

    /// Keeps `latest`, which `turn` has just saved, and the checkpoints before it that fit in
    /// `budget` with it.
    pub async fn prune(&self, turn: &Turn, latest: Root, budget: u64) -> Result<(), BlobError> {
        let ledger = &self.ledger;
        let session_id = &turn.session_id;
        let query = sql::query_as("SELECT holds.digest, bytes FROM holds JOIN blobs USING (key) WHERE owner = $1");
        let mut unused: HashMap<String, i64> =
            query.bind(session_id).fetch_all(&ledger.readers).await?.into_iter().collect();
        let mut earlier = ledger.turns_of(session_id).await?;
        earlier.sort_by_key(|turn| turn.number);

        let mut root = Some(latest);
        let mut oldest_kept = i64::MAX;
        let mut kept_bytes = 0;
        let mut number = i64::MAX;
        let mut read = HashSet::new();
        loop {
            let pages: Vec<_> =
                root.iter().flat_map(Root::pages).filter(|page| read.insert(page.digest)).copied().collect();
            let digests: Vec<_> =
                self.grant(session_id, &pages).await?.digests.iter().map(ToString::to_string).collect();
            kept_bytes += digests.iter().filter_map(|digest| unused.get(digest)).sum::<i64>() as u64;
            if kept_bytes > budget && number != i64::MAX {
                break;
            }
            digests.iter().for_each(|digest| _ = unused.remove(digest));
            oldest_kept = number;
            let Some(next) = earlier.pop() else { break };
            (root, number) = (ledger.checkpoint_of(&next.id).await?, next.number);
        }

        let mut tx = ledger.writer.begin(&[Lock::Session(session_id), Lock::Releasing(&turn.tenant)]).await?;
        // A later turn holds its input files, which no checkpoint has yet.
        let query = sql::query_scalar("SELECT EXISTS (SELECT 1 FROM turns WHERE session_id = $1 AND number > $2)");
        if query.bind(session_id).bind(turn.number).fetch_one(&mut *tx).await? {
            return Ok(());
        }
        sql::query("UPDATE checkpoints SET root = NULL WHERE response_id IN (SELECT id FROM turns WHERE session_id = $1 AND number < $2)")
            .bind(session_id)
            .bind(oldest_kept)
            .execute(&mut *tx)
            .await?;
        holds::release(&mut tx, session_id, unused.into_keys().collect()).await?;
        Ok(tx.commit().await?)
    }
}
