//! Facts that outlast a session.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub use crate::options::memory::{Entry, MAX_FACT_BYTES, MAX_KEY_BYTES, MAX_LIMIT, Scope};

/// A request to a store.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(tag = "op", rename_all = "lowercase")]
#[allow(missing_docs, reason = "the fields say what they are")]
pub enum Operation {
    /// Upserts, and answers with the entry that it replaced, if any.
    Put { entry: Entry },
    /// Answers with the entry, if any.
    Get { key: String },
    /// Answers with the entry that it removed, if any.
    Delete { key: String },
    /// Answers with entries whose key or fact has any word of the text, the best first.
    Search { query: String, limit: u32 },
    /// Answers with the most important entries, the newest first among equals.
    Top { limit: u32 },
}

/// What an [`Operation`] gives.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Answer {
    /// Never an expired one.
    pub entries: Vec<Entry>,
}

/// Keeps and searches facts.
#[async_trait]
pub trait MemoryStore: Send + Sync {
    /// Carries out one operation.
    async fn apply(&self, operation: Operation) -> anyhow::Result<Answer>;
}

/// A store in this process. Clones share it.
#[derive(Clone, Default)]
pub struct LocalMemory {
    /// The newest first.
    entries: Arc<Mutex<Vec<Entry>>>,
    file: Option<PathBuf>,
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "version")]
enum Stored {
    #[serde(rename = "1")]
    V1 { entries: Vec<Entry> },
}

impl LocalMemory {
    /// A store that lasts in a file, such as `<harnessHome>/memory/facts.json`, for one process at a time.
    pub fn open(file: impl Into<PathBuf>) -> anyhow::Result<Self> {
        let file = file.into();
        let Stored::V1 { entries } = match std::fs::read(&file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Stored::V1 { entries: Vec::new() },
            json => serde_json::from_slice(&json?).with_context(|| format!("cannot read {}", file.display()))?,
        };
        Ok(Self { entries: Arc::new(Mutex::new(entries)), file: Some(file) })
    }
}

#[async_trait]
impl MemoryStore for LocalMemory {
    async fn apply(&self, operation: Operation) -> anyhow::Result<Answer> {
        let mut entries = self.entries.lock();
        let now = jiff::Timestamp::now().as_second();
        entries.retain(|entry| entry.expires_at.is_none_or(|end| end > now));
        let (key, new) = match operation {
            Operation::Get { key } => return Ok(best(&entries, 1, |entry| usize::from(entry.key == key))),
            Operation::Top { limit } => return Ok(best(&entries, limit, |_| 1)),
            Operation::Search { query, limit } => {
                let wanted = words(&query);
                let score =
                    |entry: &Entry| words(&format!("{} {}", entry.key, entry.fact)).intersection(&wanted).count();
                return Ok(best(&entries, limit, score));
            }
            Operation::Put { entry } => (entry.key.clone(), Some(entry)),
            Operation::Delete { key } => (key, None),
        };
        let old = entries.extract_if(.., |entry| entry.key == key).collect();
        entries.splice(..0, new);
        if let Some(file) = &self.file {
            super::session::replace_file(file, &serde_json::to_vec(&Stored::V1 { entries: entries.clone() })?)?;
        }
        Ok(Answer { entries: old })
    }
}

fn best(entries: &[Entry], limit: u32, score: impl Fn(&Entry) -> usize) -> Answer {
    let mut scored: Vec<_> =
        entries.iter().map(|entry| (score(entry), entry)).filter(|(score, _)| *score > 0).collect();
    scored.sort_by_key(|(score, entry)| Reverse((*score, entry.importance)));
    Answer { entries: scored.into_iter().take(limit as usize).map(|(_, entry)| entry.clone()).collect() }
}

fn words(text: &str) -> std::collections::HashSet<String> {
    text.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}
