//! What lasts between the runs of a session.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::run::Progress;
use super::{Message, PermissionRule, prompts};
use crate::text::without_middle;

const VERSION: u32 = 1;
/// The history that is kept, unless the window is wider.
const MAX_HISTORY: usize = 1000;
const MAX_REFUSED_PROMPT_CHARS: usize = 4000;

/// A session's state. A store may keep it as JSON, which names its format's version.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Session {
    version: u32,
    /// Prompts and final answers, without tool traffic.
    pub history: Vec<Message>,
    /// From approvals with `always`.
    #[serde(default)]
    pub(super) rules: Vec<PermissionRule>,
    /// The run that waits for review.
    #[serde(default)]
    pub(super) suspended: Option<Progress>,
}

impl Default for Session {
    fn default() -> Self {
        Self { version: VERSION, history: Vec::new(), rules: Vec::new(), suspended: None }
    }
}

impl Session {
    pub(super) fn check_version(&self) -> anyhow::Result<()> {
        ensure!(self.version == VERSION, "the session has format {}, and this engine reads {VERSION}", self.version);
        Ok(())
    }

    /// The last `size` messages, widened back to a prompt.
    pub(super) fn window(&self, size: usize) -> &[Message] {
        if size == 0 || self.history.is_empty() {
            return &[];
        }
        let start = self.history.len().saturating_sub(size);
        let prompt = self.history[..=start].iter().rposition(|message| matches!(message, Message::User { .. }));
        &self.history[prompt.unwrap_or(0)..]
    }

    /// Bounds the state, which is read and written whole by every run.
    pub(super) fn trim(&mut self, window: usize) {
        self.history.drain(..self.history.len() - self.window(window.max(MAX_HISTORY)).len());
        let unseen = self.history.len() - self.window(window).len();
        self.history[..unseen].iter_mut().for_each(drop_images);
    }

    /// Keeps a prompt that the model would not take from failing the prompts after it.
    pub(super) fn clip_refused_prompt(&mut self) {
        let latest = self.history.iter_mut().rfind(|message| matches!(message, Message::User { .. }));
        if let Some(Message::User { text, .. }) = latest {
            *text = without_middle(text, MAX_REFUSED_PROMPT_CHARS);
        }
        // An earlier image may be the cause, as after a change to a model that takes none.
        self.history.iter_mut().for_each(drop_images);
    }

    /// The history has no tool traffic, so what the user adds to a run joins its prompt.
    pub(super) fn add_to_prompt(&mut self, addition: &str) {
        let latest = self.history.iter_mut().rfind(|message| matches!(message, Message::User { .. }));
        if let Some(Message::User { text, .. }) = latest {
            text.extend(["\n\nAdded while you were working:\n", addition]);
        }
    }

    /// Replaces what stands in for the answer to the latest prompt.
    pub(super) fn conclude(&mut self, answer: &str) {
        self.history.pop_if(|last| matches!(last, Message::Assistant(_)));
        self.history.push(Message::assistant(if answer.trim().is_empty() { "[No answer.]" } else { answer }));
    }
}

/// Leaves a remark, also because providers refuse a message with nothing in it.
fn drop_images(message: &mut Message) {
    if let Message::User { text, images } = message
        && !std::mem::take(images).is_empty()
    {
        *text += prompts::IMAGES_DROPPED;
    }
}

/// Keeps sessions. An id has 1 to 64 letters, digits, `_` and `-`.
#[async_trait]
pub trait SessionStore: Send + Sync {
    /// `None` for a new session.
    async fn load(&self, id: &str) -> anyhow::Result<Option<Session>>;

    /// Replaces the session's state, wholly or not at all.
    async fn save(&self, id: &str, session: &Session) -> anyhow::Result<()>;
}

/// Sessions that last as long as the process.
#[derive(Default)]
pub struct InMemorySessions(Mutex<HashMap<String, Session>>);

#[async_trait]
impl SessionStore for InMemorySessions {
    async fn load(&self, id: &str) -> anyhow::Result<Option<Session>> {
        Ok(self.0.lock().get(id).cloned())
    }

    async fn save(&self, id: &str, session: &Session) -> anyhow::Result<()> {
        self.0.lock().insert(id.to_owned(), session.clone());
        Ok(())
    }
}

/// Sessions in `<folder>/<id>/session.json`.
#[derive(Clone)]
pub struct FileSessions(PathBuf);

impl FileSessions {
    /// The usual folder is `<harnessHome>/sessions`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    fn path(&self, id: &str) -> PathBuf {
        self.0.join(id).join("session.json")
    }
}

#[async_trait]
impl SessionStore for FileSessions {
    async fn load(&self, id: &str) -> anyhow::Result<Option<Session>> {
        let path = self.path(id);
        match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            json => serde_json::from_slice(&json?).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    async fn save(&self, id: &str, session: &Session) -> anyhow::Result<()> {
        replace_file(&self.path(id), &serde_json::to_vec(session)?)
    }
}

/// A process that is killed meanwhile leaves the old content or the new.
pub(super) fn replace_file(path: &std::path::Path, content: &[u8]) -> anyhow::Result<()> {
    let draft = path.with_extension("draft");
    path.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::write(&draft, content))
        .and_then(|()| std::fs::rename(&draft, path))
        .with_context(|| format!("cannot write {}", path.display()))
}
