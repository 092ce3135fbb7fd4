//! The session's two folders, and their way to and from checkpoints.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::mpsc;

use super::attachments::{self, Placed};
use super::uplink::Uplink;
use crate::checkpoint::{self, Blob, Root, Size, Tree};
use crate::link::{Attachment, Cause, Commit, Failure};
use crate::provider::{Api, Repairs};
use crate::text::clip;

const PARALLEL_UPLOADS: usize = 4;
const MAX_TRANSCRIPT_BYTES: usize = 200_000;
/// In the home folder, so that it travels with the harness's state. The name gives its version.
const NOTES_FILE: &str = ".uhp-runner-v1.json";

/// What a runner leaves for the one that restores its checkpoint.
#[derive(Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Notes {
    /// The harness's id for the conversation.
    pub conversation: Option<String>,
    /// That of the latest turn's model.
    pub api: Option<Api>,
    /// What the harness has yet to be told of the conversation.
    pub recap: String,
    /// The messages that a turn took and its agent never saw. The next prompt tells them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unheard: Vec<String>,
    /// What it has been told and has answered, for when its own record cannot be resumed.
    pub transcript: Vec<[String; 2]>,
    /// The skill folders that the runner has installed.
    pub skills: Vec<String>,
    /// The workspace has been started from its repository.
    pub is_cloned: bool,
    /// The harness's setup command has succeeded.
    pub is_set_up: bool,
    /// What each model's provider has refused.
    pub repairs: BTreeMap<String, Repairs>,
}

impl Notes {
    /// Forgets the oldest turns but the first, which tends to state the goal.
    pub fn remember(&mut self, said: &str, answer: &str) {
        self.transcript.push([said, answer].map(|text| clip(text, MAX_TRANSCRIPT_BYTES / 4)));
        while self.transcript.iter().flatten().map(String::len).sum::<usize>() > MAX_TRANSCRIPT_BYTES {
            self.transcript.remove(1);
        }
    }

    pub fn earlier(&self) -> String {
        let lines = self
            .transcript
            .iter()
            .map(|[user, assistant]| format!("{}\n", json!({"user": user, "assistant": assistant})));
        let lines: String = lines.collect();
        if lines.is_empty() {
            lines
        } else {
            format!("The conversation so far follows, one turn per line.\n{lines}That ends the record.\n\n")
        }
    }
}

pub struct Volume {
    pub workspace: PathBuf,
    pub home: PathBuf,
    /// Of the workspace and of the home folder. Shared only while a save reads them.
    trees: Arc<[Tree; 2]>,
    /// The turn and the root that the broker has last confirmed.
    committed: Option<(String, Root)>,
}

impl Volume {
    pub fn new(session_dir: &Path) -> Self {
        let workspace = session_dir.join("workspace");
        let home = session_dir.join("home");
        Self { workspace, home, trees: Arc::default(), committed: None }
    }

    /// Replaces whatever a CLI that was started early has written.
    pub async fn restore(&mut self, root: &Root, uplink: &Uplink) -> Result<Notes, checkpoint::Error> {
        for folder in [&self.workspace, &self.home] {
            unlock(folder)?;
            fs::remove_dir_all(folder)?;
            fs::create_dir(folder)?;
        }
        let fetch = |digest| uplink.fetch(digest);
        let trees = tokio::try_join!(
            checkpoint::restore(&self.workspace, &root.workspace, fetch),
            checkpoint::restore(&self.home, &root.home, fetch)
        )?;
        self.trees = Arc::new(trees.into());
        Ok(self.read_notes().unwrap_or_default())
    }

    fn read_notes(&self) -> Option<Notes> {
        // The agent may have put a pipe in its place.
        let file = Some(self.home.join(NOTES_FILE)).filter(|file| file.is_file())?;
        serde_json::from_slice(&fs::read(file).ok()?).ok()
    }

    fn write_notes(&self, notes: &Notes) -> io::Result<()> {
        if self.read_notes().as_ref() == Some(notes) {
            return Ok(());
        }
        fs::create_dir_all(&self.home)?;
        let _ = fs::remove_file(self.home.join(NOTES_FILE));
        fs::write(self.home.join(NOTES_FILE), serde_json::to_vec(notes)?)
    }

    pub async fn attach(&mut self, files: &[Attachment], uplink: &Uplink) -> Result<Vec<Placed>, checkpoint::Error> {
        let placed = attachments::place(&self.workspace, files, |digest| uplink.fetch(digest)).await?;
        if let Some([workspace, _]) = Arc::get_mut(&mut self.trees) {
            placed
                .iter()
                .zip(files)
                .for_each(|(placed, file)| workspace.note_input(placed.path.clone().into(), &file.chunks));
        }
        Ok(placed)
    }

    /// Keeps files out of the artifacts for as long as they stay as they are.
    pub async fn note_inputs(&mut self, paths: Vec<PathBuf>) -> io::Result<()> {
        let mut trees = std::mem::take(&mut self.trees);
        let root = self.workspace.clone();
        let hashing = tokio::task::spawn_blocking(move || {
            let noted =
                Arc::get_mut(&mut trees).map_or(Ok(()), |[workspace, _]| workspace.note_present_inputs(&root, paths));
            (trees, noted)
        });
        let noted;
        (self.trees, noted) = hashing.await?;
        noted
    }

    pub fn hide(&mut self, secrets: &[Vec<u8>]) {
        Arc::get_mut(&mut self.trees).into_iter().flatten().for_each(|tree| tree.hidden = secrets.to_vec());
    }

    /// Returns once the broker has made the checkpoint durable. Other processes must be paused.
    pub async fn save(&mut self, notes: &Notes, uplink: &Uplink) -> Result<(), Failure> {
        self.try_save(notes, uplink).await.map_err(|error| match error {
            checkpoint::Error::TooLarge(_) => {
                let Size { bytes, entries } = uplink.assignment.size_limit;
                let message = format!(
                    "The session's files were not saved, as they exceed {bytes} bytes or {entries} files. Its next task can delete some."
                );
                Failure::new(Cause::WorkspaceTooLarge, message)
            }
            checkpoint::Error::Io(error) if error.kind() == io::ErrorKind::QuotaExceeded => {
                Failure::new(Cause::WorkspaceTooLarge, error.to_string())
            }
            error => Failure::new(Cause::CheckpointFailed, format!("The session's files were not saved: {error}")),
        })
    }

    async fn try_save(&mut self, notes: &Notes, uplink: &Uplink) -> Result<(), checkpoint::Error> {
        self.write_notes(notes)?;
        let (sender, mut blobs) = mpsc::channel::<Blob>(1);
        let trees = self.trees.clone();
        let limit = uplink.assignment.size_limit;
        let workspace = self.workspace.clone();
        let home = self.home.clone();
        let reading = tokio::task::spawn_blocking(move || {
            let mut store = |blob| sender.blocking_send(blob).map_err(|_| io::Error::other("the upload failed"));
            let home = trees[1].save(&home, limit, &mut store)?;
            let used = home.pages.iter().fold(Size::default(), |sum, page| sum + page.size);
            let left = Size { entries: limit.entries - used.entries, bytes: limit.bytes - used.bytes };
            Ok::<_, checkpoint::Error>((trees[0].save(&workspace, left, &mut store)?, home))
        });
        let blobs = stream::poll_fn(move |context| blobs.poll_recv(context));
        let uploaded = blobs.map(Ok).try_for_each_concurrent(PARALLEL_UPLOADS, |blob| uplink.store(blob)).await;
        let read = reading.await.map_err(io::Error::other)?;
        uploaded?;
        let (workspace, home) = read?;

        let commit = Commit { turn: uplink.turn.id.clone(), root: Root::new(workspace.pages, home.pages) };
        if !self.committed.as_ref().is_some_and(|(turn, root)| *turn == commit.turn && *root == commit.root) {
            self.committed = None;
            uplink.commit(&commit).await?;
        }
        self.trees = Arc::new([workspace.tree, home.tree]);
        self.committed = Some((commit.turn, commit.root));
        Ok(())
    }
}

/// A restore that failed halfway may have left read-only folders.
fn unlock(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            unlock(&entry.path())?;
        }
    }
    Ok(())
}
