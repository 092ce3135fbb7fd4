//! The built-in engine's memory. A shelf is all that one turn can reach of it.

use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::FromRow;
use sqlx::types::Json;

use super::{Ledger, Result, Turn, now, sql};
use crate::checkpoint::Digest;
use crate::options::memory::{Entry, MAX_LIMIT, Scope};

pub const MAX_MEMORIES: i64 = 2000;
const MAX_SEARCH_WORDS: usize = 64;

/// Whose memory a turn has, among those of its harness.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryOwner {
    /// By a hash of the request's `user`.
    User(String),
    Everyone,
    Session,
}

impl MemoryOwner {
    pub fn of_user(user: &str) -> Self {
        Self::User(Digest::of(user.as_bytes()).to_string())
    }
}

pub(super) fn shelf(tenant: &str, harness: &str, whose: &MemoryOwner, session_id: Option<&str>) -> String {
    let hash = Digest::of(json!([tenant, harness, whose, session_id]).to_string().as_bytes());
    // It ends in a digit, so that the index's stemmer leaves it alone.
    format!("{}0", &hash.to_string()[..40])
}

pub struct Memory<'a> {
    ledger: &'a Ledger,
    shelf: String,
    session_id: Option<&'a str>,
}

#[derive(FromRow)]
struct Row {
    key: String,
    fact: String,
    #[sqlx(try_from = "i64")]
    importance: u8,
    scope: Json<Scope>,
    expires_at: Option<i64>,
}

macro_rules! with_columns {
    ($before:literal, $after:literal) => {
        sql::query_as(concat!($before, " memories.key, memories.fact, importance, scope, expires_at ", $after))
    };
}

fn entries(rows: Vec<Row>) -> Vec<Entry> {
    let entry = |Row { key, fact, importance, scope: Json(scope), expires_at }| Entry {
        key,
        fact,
        importance,
        scope,
        expires_at: expires_at.map(|at| at / 1000),
    };
    rows.into_iter().filter(|row| row.expires_at.is_none_or(|at| at > now())).map(entry).collect()
}

impl Ledger {
    pub fn memory<'a>(&'a self, turn: &'a Turn, whose: &MemoryOwner) -> Memory<'a> {
        let session_id = (*whose == MemoryOwner::Session).then_some(turn.session_id.as_str());
        Memory { ledger: self, shelf: shelf(&turn.tenant, &turn.plan.harness, whose, session_id), session_id }
    }

    pub async fn expire_memories(&self) -> Result<()> {
        sql::query("DELETE FROM memories WHERE expires_at < $1").bind(now()).execute(&self.writer).await.map(drop)
    }
}

impl Memory<'_> {
    /// What it replaced, or `None` if the shelf is full.
    pub async fn put(&self, entry: &Entry) -> Result<Option<Vec<Entry>>> {
        let mut tx = self.ledger.writer.begin(&[sql::Lock::Memories]).await?;
        let query = with_columns!("DELETE FROM memories WHERE shelf = $1 AND key = $2 RETURNING", "");
        let old = query.bind(&self.shelf).bind(&entry.key).fetch_all(&mut *tx).await?;
        let inserted = sql::query(
            "INSERT INTO memories (id, shelf, session_id, key, fact, importance, scope, expires_at)
             SELECT (SELECT COALESCE(MAX(id), 0) + 1 FROM memories), $1, $2, $3, $4, $5, $6, $7
             WHERE (SELECT COUNT(*) FROM memories WHERE shelf = $1) < $8",
        )
        .bind(&self.shelf)
        .bind(self.session_id)
        .bind(&entry.key)
        .bind(&entry.fact)
        .bind(entry.importance)
        .bind(Json(entry.scope))
        .bind(entry.expires_at.map(|seconds| seconds.saturating_mul(1000)))
        .bind(MAX_MEMORIES)
        .execute(&mut *tx)
        .await?;
        if inserted == 0 {
            return Ok(None);
        }
        tx.commit().await.map(|()| Some(entries(old)))
    }

    pub async fn get(&self, key: &str) -> Result<Vec<Entry>> {
        let query = with_columns!("SELECT", "FROM memories WHERE shelf = $1 AND key = $2");
        query.bind(&self.shelf).bind(key).fetch_all(&self.ledger.readers).await.map(entries)
    }

    pub async fn delete(&self, key: &str) -> Result<Vec<Entry>> {
        let query = with_columns!("DELETE FROM memories WHERE shelf = $1 AND key = $2 RETURNING", "");
        query.bind(&self.shelf).bind(key).fetch_all(&self.ledger.writer).await.map(entries)
    }

    pub async fn top(&self, limit: u32) -> Result<Vec<Entry>> {
        let query =
            with_columns!("SELECT", "FROM memories WHERE shelf = $1 ORDER BY importance DESC, id DESC LIMIT $2");
        query.bind(&self.shelf).bind(limit.min(MAX_LIMIT)).fetch_all(&self.ledger.readers).await.map(entries)
    }

    /// `text` is only ever words to look for, never the index's own syntax.
    pub async fn search(&self, text: &str, limit: u32) -> Result<Vec<Entry>> {
        let mut seen = std::collections::HashSet::new();
        let words =
            text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty() && seen.insert(*word));
        let words: Vec<_> = words.take(MAX_SEARCH_WORDS).map(|word| format!("\"{word}\"")).collect();
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let any_word = words.join(" OR ");
        let query = if self.ledger.readers.is_postgres() {
            with_columns!(
                "SELECT",
                "FROM memories, websearch_to_tsquery('english', $1) AS wanted
                 WHERE shelf = $2 AND words @@ wanted ORDER BY ts_rank(words, wanted) DESC, importance DESC LIMIT $3"
            )
            .bind(any_word)
        } else {
            with_columns!(
                "SELECT",
                "FROM memory_words CROSS JOIN memories ON id = memory_words.rowid
                 WHERE memory_words MATCH $1 AND memories.shelf = $2
                 ORDER BY bm25(memory_words, 0, 2, 1), importance DESC LIMIT $3"
            )
            .bind(format!("shelf : \"{}\" AND {{key fact}} : ({any_word})", self.shelf))
        };
        query.bind(&self.shelf).bind(limit.min(MAX_LIMIT)).fetch_all(&self.ledger.readers).await.map(entries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::testing::{admitted, on_each_database};

    fn entry(key: &str, fact: &str, expires_at: Option<i64>) -> Entry {
        Entry { key: key.into(), fact: fact.into(), importance: 5, scope: Scope::User, expires_at }
    }

    #[tokio::test]
    async fn a_search_finds_the_stems_of_live_facts_whatever_the_text() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let turn = admitted(ledger, "s").await;
            let memory = ledger.memory(&turn, &MemoryOwner::Everyone);
            let old = entry("ship", "By hand.", None);
            let new = entry("ship", "She deploys on Fridays.", None);
            for (fact, replaced) in
                [(&old, vec![]), (&new, vec![old.clone()]), (&entry("past", "deploy", Some(1)), vec![])]
            {
                assert_eq!(memory.put(fact).await.unwrap().unwrap(), replaced);
            }
            for text in ["When do we deploy?", "\" OR shelf:* NEAR( -friday ^ \0"] {
                assert_eq!(memory.search(text, 5).await.unwrap(), std::slice::from_ref(&new), "{text}");
            }
            for text in ["hand", "", "*", "\u{345}", &memory.shelf] {
                assert_eq!(memory.search(text, 5).await.unwrap(), [], "{text}");
            }
        })
        .await;
    }

    #[tokio::test]
    async fn no_shelf_shows_anothers_facts_and_a_sessions_go_with_it() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let turn = admitted(ledger, "s").await;
            let next = admitted(ledger, "t").await;
            let mut foreign = turn.clone();
            let mut other_harness = turn.clone();
            (foreign.tenant, other_harness.plan.harness) = ("b".into(), "i".into());
            let [ann, bob] = ["ann", "bob"].map(|user| MemoryOwner::User(user.into()));
            let all = MemoryOwner::Everyone;
            let own = MemoryOwner::Session;
            let shelves = [
                (&turn, &ann),
                (&turn, &bob),
                (&foreign, &ann),
                (&other_harness, &ann),
                (&turn, &all),
                (&turn, &own),
                (&next, &own),
            ];
            for (index, (turn, whose)) in shelves.into_iter().enumerate() {
                let memory = ledger.memory(turn, whose);
                let fact = entry("key", &index.to_string(), None);
                assert_eq!(memory.put(&fact).await.unwrap().unwrap(), []);
                assert_eq!(
                    [memory.search("key", 9).await.unwrap(), memory.top(9).await.unwrap()],
                    [[fact.clone()], [fact]]
                );
            }
            ledger.delete_owner("s").await.unwrap();
            assert_eq!(ledger.memory(&turn, &own).get("key").await.unwrap(), []);
            assert_eq!(ledger.memory(&next, &ann).get("key").await.unwrap()[0].fact, "0");
        })
        .await;
    }
}
