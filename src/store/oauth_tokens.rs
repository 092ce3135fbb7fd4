//! The tokens that OAuth servers have issued, sealed. They are kept here because a refresh token may work only once,
//! whichever replica uses it.

use super::{Ledger, Result, now, sql};

/// Longer than a request for tokens can take.
const CLAIM_MS: i64 = 30_000;
/// How long a failure is given to all who ask, before the OAuth server is tried again.
const FAILURE_MS: i64 = 2000;
const UNUSED_LIFE_MS: i64 = 400 * 24 * 3_600_000;

impl Ledger {
    /// The tokens, which are empty if there are none, and why no new ones are to be had just now.
    pub async fn oauth_tokens(&self, key: &str) -> Result<(String, Option<String>)> {
        let query = sql::query_as(
            "SELECT sealed, CASE WHEN claimed_until > $2 THEN failure END FROM oauth_tokens WHERE key = $1",
        );
        Ok(query.bind(key).bind(now()).fetch_optional(&self.readers).await?.unwrap_or_default())
    }

    /// Takes the right to replace the tokens. False if another has it, or if they are no longer `seen`.
    pub async fn claim_oauth_tokens(&self, key: &str, seen: &str) -> Result<bool> {
        let query = sql::query(
            "INSERT INTO oauth_tokens AS old VALUES ($1, $2, $3 + $4, $3, NULL)
             ON CONFLICT (key) DO UPDATE SET claimed_until = $3 + $4, failure = NULL
             WHERE old.sealed = $2 AND old.claimed_until < $3",
        );
        Ok(query.bind(key).bind(seen).bind(now()).bind(CLAIM_MS).execute(&self.writer).await? == 1)
    }

    /// Stores the tokens, and gives up the claim.
    pub async fn replace_oauth_tokens(&self, key: &str, sealed: &str) -> Result<()> {
        let query =
            sql::query("UPDATE oauth_tokens SET sealed = $2, claimed_until = 0, updated_at = $3 WHERE key = $1");
        query.bind(key).bind(sealed).bind(now()).execute(&self.writer).await.map(drop)
    }

    /// Gives up the claim shortly. The tokens stay, since another replica's newer ones may be on their way.
    pub async fn note_oauth_failure(&self, key: &str, failure: &str) -> Result<()> {
        let query = sql::query("UPDATE oauth_tokens SET failure = $2, claimed_until = $3 WHERE key = $1");
        query.bind(key).bind(failure).bind(now() + FAILURE_MS).execute(&self.writer).await.map(drop)
    }

    pub async fn expire_oauth_tokens(&self) -> Result<()> {
        let query = sql::query("DELETE FROM oauth_tokens WHERE updated_at < $1");
        query.bind(now() - UNUSED_LIFE_MS).execute(&self.writer).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use crate::store::testing::on_each_database;

    #[tokio::test]
    async fn only_one_who_has_seen_the_latest_tokens_may_replace_them() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let claims = async |seen| ledger.claim_oauth_tokens("k", seen).await.unwrap();
            assert_eq!([claims("").await, claims("").await], [true, false]);
            ledger.replace_oauth_tokens("k", "new").await.unwrap();
            assert_eq!([claims("").await, claims("new").await], [false, true]);
            ledger.note_oauth_failure("k", "down").await.unwrap();
            assert_eq!(ledger.oauth_tokens("k").await.unwrap(), ("new".into(), Some("down".into())));
        })
        .await;
    }
}
