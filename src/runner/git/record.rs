//! What the runner remembers about the repository. It lies in `.git`, so a branch of the session has it too.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Git;

/// The name gives its version.
const RECORD_FILE: &str = ".git/uhp-v1.json";

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Record {
    /// The session's branch in its latest turn.
    pub branch: Option<String>,
    pub default_branch: Option<String>,
    /// The commits that reached `origin` from here, each with the session that may drop it. None may
    /// drop one that holds somebody else's changes, such as the rebased copy of a reviewer's commit.
    pub pushed: BTreeMap<String, Option<String>>,
    /// The commits that others have added to the session's branch, oldest first.
    pub added_by_others: Vec<String>,
    /// The tree of the workspace's files when the turn began.
    pub snapshot: Option<String>,
    /// Where the session's branch was at `origin` then.
    pub remote_tip: Option<String>,
    /// The latest tip whose commits the workspace took in as copies.
    pub copied_tip: Option<String>,
}

impl Record {
    pub fn may_drop(&self, commit: &str, session: &str) -> bool {
        self.pushed.get(commit).is_some_and(|owner| owner.as_deref() == Some(session))
    }
}

impl Git<'_> {
    /// Without a readable one, every commit counts as somebody else's.
    pub(super) fn record(&self) -> Record {
        // The agent may have put a pipe in its place.
        let bytes = Some(self.record_file()).filter(|file| file.is_file()).and_then(|file| fs::read(file).ok());
        bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub(super) fn update_record(&self, change: impl FnOnce(&mut Record)) -> anyhow::Result<()> {
        let mut record = self.record();
        change(&mut record);
        let mut file = tempfile::NamedTempFile::new_in(self.shell.workspace.join(".git"))?;
        file.write_all(&serde_json::to_vec(&record)?)?;
        file.persist(self.record_file())?;
        Ok(())
    }

    fn record_file(&self) -> PathBuf {
        self.shell.workspace.join(RECORD_FILE)
    }
}
