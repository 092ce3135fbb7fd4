//! Makes room in a session whose checkpoints near their limit, by forgetting the oldest.

use std::collections::{HashMap, HashSet};

use super::{BlobError, Blobs, Turn, sql};
use crate::checkpoint::Root;

impl Blobs {
    /// Keeps `latest`, which `turn` has just saved, and the checkpoints before it that fit in
    /// `budget` with it. The session's Pod must have no upload under way.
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

        let mut tx = ledger.writer.begin().await?;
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
        for (digest, bytes) in unused {
            super::holds::release(&mut tx, session_id, &digest, bytes).await?;
        }
        Ok(tx.commit().await?)
    }
}
