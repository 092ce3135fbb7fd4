//! Sessions' checkpoints, and the artifacts in them.

use std::collections::HashSet;

use futures::{Stream, TryStreamExt};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use super::sql::{Batch, Lock};
use super::{BlobError, Blobs, Grant, Ledger, Result, Turn, holds, sql};
use crate::checkpoint::{self, Artifact, Chunk, Digest, Page, Root, Size};

/// Each is an event in the turn's stream. The session's listing has no such limit.
const MAX_NAMED_CHANGES: usize = 100;

/// The artifacts that a turn made or changed.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Changes {
    pub count: u64,
    /// Those nearest the top of the workspace.
    pub named: Vec<Artifact>,
}

/// What is new in a checkpoint.
#[derive(Default)]
pub struct Examined {
    pub changes: Changes,
    /// The new pages of each folder, and their packs.
    workspace_blobs: HashSet<Digest>,
    home_blobs: HashSet<Digest>,
}

impl Ledger {
    pub async fn latest_checkpoint(&self, session_id: &str) -> Result<Option<Root>> {
        let query = sql::query_scalar("SELECT checkpoint FROM sessions WHERE id = $1 AND checkpoint IS NOT NULL");
        Ok(query.bind(session_id).fetch_optional(&self.readers).await?.map(|Json(root)| root))
    }

    pub async fn checkpoint_of(&self, response_id: &str) -> Result<Option<Root>> {
        let query = sql::query_scalar("SELECT root FROM checkpoints WHERE response_id = $1 AND root IS NOT NULL");
        Ok(query.bind(response_id).fetch_optional(&self.readers).await?.map(|Json(root)| root))
    }

    pub async fn changes(&self, response_id: &str) -> Result<Option<Changes>> {
        let query = sql::query_scalar("SELECT changes FROM checkpoints WHERE response_id = $1");
        Ok(query.bind(response_id).fetch_optional(&self.readers).await?.map(|Json(changes)| changes))
    }

    /// Makes `root` the session's latest, and the turn's own unless it has one. False if the Pod
    /// has been given up, or a later turn has been saved.
    pub async fn record_checkpoint(&self, pod_uid: &str, turn: &Turn, root: &Root, new: &Examined) -> Result<bool> {
        let mut tx = self.writer.begin(&[Lock::Session(&turn.session_id)]).await?;
        let updated = sql::query(
            "UPDATE sessions SET checkpoint = $2, checkpoint_turn = $3
             WHERE id = $1 AND checkpoint_turn <= $3 AND id = (SELECT session_id FROM bindings WHERE pod_uid = $4)",
        )
        .bind(&turn.session_id)
        .bind(Json(root))
        .bind(turn.number)
        .bind(pod_uid)
        .execute(&mut *tx)
        .await?;
        if updated == 0 {
            return Ok(false);
        }
        let mut batch = Batch::default();
        // Only the latest home folder is ever restored.
        let workspace = Root::new(root.workspace.clone(), Vec::new());
        let query =
            sql::query("INSERT INTO checkpoints SELECT id, $2, $3 FROM responses WHERE id = $1 ON CONFLICT DO NOTHING");
        batch.add(query.bind(&turn.id).bind(Json(&new.changes)).bind(Json(workspace)));
        let query =
            sql::query("UPDATE holds SET role = NULL WHERE owner = $1 AND digest = ANY($2) AND role IS NOT NULL");
        batch.add(query.bind(&turn.session_id).bind(holds::list(&new.workspace_blobs)));
        let query =
            sql::query("UPDATE holds SET role = 'home' WHERE owner = $1 AND digest = ANY($2) AND role = 'uploaded'");
        batch.add(query.bind(&turn.session_id).bind(holds::list(new.home_blobs.difference(&new.workspace_blobs))));
        batch.run(&mut tx).await?;
        tx.commit().await.map(|()| true)
    }
}

impl Blobs {
    /// Checks that a Pod's new checkpoint is whole, and finds what it changed. Only the pages that
    /// differ are read, one at a time.
    pub async fn examine(&self, session_id: &str, old: &Root, new: &Root) -> std::result::Result<Examined, BlobError> {
        let mut earlier = HashSet::new();
        for page in missing_from(&new.workspace, &old.workspace) {
            earlier.extend(self.entries(session_id, page).await?.iter().filter_map(|entry| Some(entry.artifact()?.id)));
        }
        let workspace = missing_from(&old.workspace, &new.workspace).into_iter().map(|page| (page, true));
        let home = missing_from(&old.home, &new.home).into_iter().map(|page| (page, false));
        let mut examined = Examined::default();
        for (page, has_artifacts) in workspace.chain(home).collect::<Vec<_>>() {
            let entries = self.entries(session_id, page).await?;
            if Size::of(&entries) != page.size {
                return Err(checkpoint::Error::Corrupt("a page misstates its size").into());
            }
            let Examined { changes, workspace_blobs, home_blobs } = &mut examined;
            let blobs = if has_artifacts { workspace_blobs } else { home_blobs };
            blobs.insert(page.digest);
            let packs = entries.iter().flat_map(|entry| entry.chunks()).map(|chunk| chunk.pack);
            let unchecked: Vec<_> = packs.filter(|pack| blobs.insert(*pack)).collect();
            if let Some(pack) = self.ledger.first_unheld(session_id, &unchecked).await? {
                return Err(BlobError::NotHeld(pack));
            }
            let artifacts = entries.iter().filter(|_| has_artifacts).filter_map(|entry| entry.artifact());
            for artifact in artifacts.filter(|artifact| !earlier.contains(&artifact.id)) {
                changes.count += 1;
                changes.named.push(artifact);
            }
            changes.named.sort_by_key(|artifact| artifact.filename.matches('/').count());
            changes.named.truncate(MAX_NAMED_CHANGES);
        }
        Ok(examined)
    }

    /// The artifacts in `pages`, by path.
    pub fn artifacts(
        &self,
        session_id: &str,
        pages: Vec<Page>,
    ) -> impl Stream<Item = std::result::Result<(Artifact, checkpoint::Entry), BlobError>> + use<> {
        let blobs = self.clone();
        let session_id = session_id.to_owned();
        async_stream::try_stream! {
            for page in pages {
                for entry in blobs.entries(&session_id, &page).await? {
                    if let Some(artifact) = entry.artifact() {
                        yield (artifact, entry);
                    }
                }
            }
        }
    }

    /// Looks in the latest checkpoint, then in those of earlier turns, whose citations stay good.
    pub async fn find_artifact(
        &self,
        session_id: &str,
        id: &str,
    ) -> std::result::Result<Option<(Artifact, Vec<Chunk>)>, BlobError> {
        let mut earlier: Vec<String> = sql::query_scalar("SELECT id FROM turns WHERE session_id = $1 ORDER BY number")
            .bind(session_id)
            .fetch_all(&self.ledger.readers)
            .await?;
        let mut root = self.ledger.latest_checkpoint(session_id).await?;
        let mut searched = HashSet::new();
        loop {
            let pages = root.into_iter().flat_map(|root| root.workspace).filter(|page| searched.insert(page.digest));
            let mut artifacts = std::pin::pin!(self.artifacts(session_id, pages.collect()));
            while let Some((artifact, entry)) = artifacts.try_next().await? {
                if artifact.id == id {
                    return Ok(Some((artifact, entry.chunks().to_vec())));
                }
            }
            let Some(turn) = earlier.pop() else { return Ok(None) };
            root = self.ledger.checkpoint_of(&turn).await?;
        }
    }

    /// Exactly the blobs of `pages`, so that a branch keeps nothing else of its source alive.
    pub async fn grant(&self, session_id: &str, pages: &[Page]) -> std::result::Result<Grant, BlobError> {
        let mut digests: HashSet<_> = pages.iter().map(|page| page.digest).collect();
        for page in pages {
            let entries = self.entries(session_id, page).await?;
            digests.extend(entries.iter().flat_map(|entry| entry.chunks()).map(|chunk| chunk.pack));
        }
        Ok(Grant { from: session_id.to_owned(), digests: digests.into_iter().collect() })
    }
}

fn missing_from<'a>(known: &[Page], pages: &'a [Page]) -> Vec<&'a Page> {
    let known: HashSet<_> = known.iter().collect();
    pages.iter().filter(|page| !known.contains(page)).collect()
}
