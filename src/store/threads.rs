//! Threads: the issues and pull requests on which a trigger has started work. Only the leader writes them.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::types::Json;

use super::{Ledger, Result, now, sql};

/// How long after its last firing a comment still continues a thread.
const KEPT_MS: i64 = 90 * 24 * 3_600_000;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Thread {
    pub key: String,
    /// The repository's path on its forge, such as `acme/shop`.
    pub project: String,
    pub number: i64,
    pub is_pull_request: bool,
    /// The event that began its session. A follow-up takes its settings from the template, filled with this.
    pub event: Value,
    pub session_id: Option<String>,
    /// The key and the link of the pull request that its session opened.
    pub pull_request: Option<(String, String)>,
    /// The reviews that have been passed on, by their ids.
    pub seen_reviews: Vec<i64>,
    pub comment_id: Option<i64>,
    /// What its comment is to say, until it does.
    pub unposted: Option<String>,
}

impl Thread {
    pub(super) fn upsert(&self, trigger_id: &str) -> sql::Query<(), ()> {
        let query = sql::query(
            "INSERT INTO threads VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (trigger_id, key) DO UPDATE
             SET pull_request = $3, details = $4, unposted = $5, updated_at = $6",
        );
        let query = query.bind(trigger_id).bind(&self.key).bind(self.pull_request.as_ref().map(|(key, _)| key));
        query.bind(Json(self)).bind(self.unposted.is_some()).bind(now())
    }
}

impl Ledger {
    /// The thread with this key, or else the one whose session opened the pull request with this key.
    pub async fn thread(&self, trigger_id: &str, key: &str) -> Result<Option<Thread>> {
        let query = sql::query_scalar(
            "SELECT details FROM (SELECT details, 1 AS rank FROM threads WHERE trigger_id = $1 AND key = $2 UNION ALL
                                  SELECT details, 2 FROM threads WHERE trigger_id = $1 AND pull_request = $2) AS found
             ORDER BY rank LIMIT 1",
        );
        Ok(query.bind(trigger_id).bind(key).fetch_optional(&self.readers).await?.map(|Json(thread)| thread))
    }

    /// The keys of the threads whose comment is out of date.
    pub async fn unposted_threads(&self, trigger_id: &str) -> Result<Vec<String>> {
        let query = sql::query_scalar("SELECT key FROM threads WHERE trigger_id = $1 AND unposted");
        query.bind(trigger_id).fetch_all(&self.readers).await
    }

    pub async fn save_thread(&self, trigger_id: &str, thread: &Thread) -> Result<()> {
        thread.upsert(trigger_id).execute(&self.writer).await.map(drop)
    }

    pub async fn expire_threads(&self) -> Result<()> {
        let query = sql::query(
            "DELETE FROM threads WHERE updated_at < $1 AND NOT EXISTS
                 (SELECT 1 FROM firings WHERE trigger_id = threads.trigger_id AND thread = threads.key AND ending IS NULL)",
        );
        query.bind(now() - KEPT_MS).execute(&self.writer).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::testing::on_each_database;
    use crate::store::{TriggerCursor, TriggerRef};

    #[tokio::test]
    async fn a_thread_is_found_by_its_issue_and_by_its_pull_request() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let trigger = TriggerRef { id: "t".into(), tenant: "a".into(), name: "name".into() };
            ledger.save_trigger_cursor(&trigger, &TriggerCursor::default()).await.unwrap();
            let pull_request = Some(("r#2".into(), "link".into()));
            let thread = Thread { key: "r#1".into(), pull_request, unposted: Some("text".into()), ..Thread::default() };
            ledger.save_thread("t", &thread).await.unwrap();
            ledger.expire_threads().await.unwrap();
            for (key, expected) in [("r#1", Some(&thread)), ("r#2", Some(&thread)), ("r#3", None)] {
                assert_eq!(ledger.thread("t", key).await.unwrap().as_ref(), expected);
            }
            assert_eq!(ledger.unposted_threads("t").await.unwrap(), ["r#1"]);
        })
        .await;
    }
}
