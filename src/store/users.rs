//! End users: what is theirs, and erasing it.

use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use super::sql::Batch;
use super::{Ledger, MemoryOwner, Plan, Result, Session, Turn, Upload, shelf, sql};
use crate::checkpoint::Digest;

/// PostgreSQL cannot index a text of any length.
const MAX_USER_BYTES: usize = 1024;

/// A user's name as the ledger keeps it. One that it cannot hold is replaced by its hash.
pub fn stored_user(name: &str) -> String {
    let fits = name.len() <= MAX_USER_BYTES && !name.contains('\0');
    if fits { name.to_owned() } else { format!("hash:{}", Digest::of(name.as_bytes())) }
}

/// The label of the sessions in which a user has had a turn after the first.
pub(super) fn label(tenant: &str, user: &str) -> String {
    Digest::of(serde_json::json!([tenant, user]).to_string().as_bytes()).to_string()[..32].to_owned()
}

/// The part of a tenant that a member or a user token reaches.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct UserScope {
    /// As [`stored_user`] spells it.
    pub user: String,
    /// The name of the only harness that it may use.
    pub harness: Option<String>,
}

impl UserScope {
    pub fn has_harness(&self, name: &str) -> bool {
        self.harness.as_ref().is_none_or(|only| only == name)
    }

    pub fn has_session(&self, session: &Session) -> bool {
        session.user.as_ref() == Some(&self.user) && self.has_harness(&session.harness)
    }

    pub fn has_upload(&self, upload: &Upload) -> bool {
        upload.user.as_ref() == Some(&self.user)
    }
}

impl Ledger {
    /// The ids of the user's sessions, stored or not.
    pub async fn sessions_of_user(&self, tenant: &str, user: &str) -> Result<Vec<String>> {
        let query = sql::query_scalar("SELECT id FROM sessions WHERE tenant = $1 AND end_user = $2 AND NOT deleted");
        query.bind(tenant).bind(user).fetch_all(&self.readers).await
    }

    /// The user's turns in sessions that are another's, or nobody's.
    pub async fn turns_of_user_elsewhere(&self, tenant: &str, user: &str) -> Result<Vec<Turn>> {
        let query = sql::query_scalar::<String>(
            "SELECT id FROM session_labels JOIN sessions ON id = session_id
             WHERE label = $1 AND NOT deleted AND COALESCE(end_user, '') <> $2",
        );
        let mut found = Vec::new();
        for session_id in query.bind(label(tenant, user)).bind(user).fetch_all(&self.readers).await? {
            let turns = self.turns_of(&session_id).await?;
            found.extend(turns.into_iter().filter(|turn| turn.plan.user.as_deref() == Some(user)));
        }
        Ok(found)
    }

    pub async fn uploads_of_user(&self, tenant: &str, user: &str) -> Result<Vec<String>> {
        let query = sql::query_scalar("SELECT id FROM uploads WHERE tenant = $1 AND end_user = $2");
        query.bind(tenant).bind(user).fetch_all(&self.readers).await
    }

    /// Deletes a turn's response, and takes its user's name off the turn.
    pub async fn erase_turn(&self, turn: &Turn) -> Result<()> {
        self.delete_response(turn).await?;
        self.anonymize_turn(turn).await
    }

    /// Takes its user's name off a turn, and so off any of its model calls that is still to be counted.
    pub async fn anonymize_turn(&self, turn: &Turn) -> Result<()> {
        let query = sql::query("UPDATE turns SET plan = $2 WHERE id = $1").bind(&turn.id);
        query.bind(Json(Plan { user: None, ..turn.plan.clone() })).execute(&self.writer).await.map(drop)
    }

    /// Deletes the user's memories and the grants to their `principal`, and takes their name off what they have used.
    pub async fn forget_user(&self, tenant: &str, user: &str, principal: &str) -> Result<()> {
        // A shelf's name is a hash. Usage has the name of every harness that ever ran, deleted or not.
        let query = sql::query_scalar::<String>("SELECT DISTINCT harness FROM usage WHERE tenant = $1");
        let harnesses = query.bind(tenant).fetch_all(&self.readers).await?;
        let whose = MemoryOwner::of_user(user);
        let shelves: Vec<_> = harnesses.iter().map(|harness| shelf(tenant, harness, &whose, None)).collect();
        self.erase_memories_of(tenant, user, principal, &shelves).await?;
        let mut batch = Batch::default();
        let query =
            sql::query("UPDATE detailed_usage SET key = NULL, end_user = '' WHERE tenant = $1 AND end_user = $2");
        batch.add(query.bind(tenant).bind(user));
        batch.add(sql::query("DELETE FROM session_labels WHERE label = $1").bind(label(tenant, user)));
        batch.commit(&self.writer).await
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::Date;
    use serde_json::{Value, json};

    use super::*;
    use crate::provider::{Cost, Tokens};
    use crate::store::testing::{ROOMY, new_turn, on_each_database};
    use crate::store::{Admitted, Dimension, SessionFilter, UsageQuery};

    async fn admit(ledger: &Ledger, session: &str, user: Option<&str>, metadata: Value) -> Turn {
        let mut new = new_turn(ledger, session).await;
        new.plan.user = user.map(stored_user);
        new.plan.labels.extend(metadata["team"].as_str().map(|team| ("team".to_owned(), team.to_owned())));
        new.metadata = serde_json::from_value(metadata).unwrap();
        let Admitted::Turn(turn) = ledger.admit(new, ROOMY).await.unwrap() else { panic!("it was refused") };
        *turn
    }

    #[tokio::test]
    async fn sessions_are_found_by_user_and_metadata_whatever_the_text() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let odd = "'\0%".repeat(2000);
            admit(ledger, "s1", Some("ann"), json!({"team": "a", "ticket": 7})).await;
            admit(ledger, "s2", Some("bob"), json!({"team": "a", "long": odd})).await;
            admit(ledger, "s3", Some(&odd), json!({})).await;
            let found = async |user: Option<&str>, metadata: &[(&str, &str)]| {
                let metadata = metadata.iter().map(|(key, text)| ((*key).into(), (*text).into())).collect();
                let filter = SessionFilter { user: user.map(stored_user), metadata, ..SessionFilter::default() };
                let sessions = ledger.sessions("a", &filter, 9).await.unwrap();
                sessions.into_iter().map(|session| session.id).collect::<Vec<_>>().join(" ")
            };
            assert_eq!(found(None, &[]).await, "s3 s2 s1");
            assert_eq!(found(None, &[("team", "a")]).await, "s2 s1");
            assert_eq!(found(None, &[("team", "a"), ("ticket", "7")]).await, "s1");
            assert_eq!(found(None, &[("long", &odd)]).await, "s2");
            assert_eq!(found(Some("bob"), &[("ticket", "7")]).await, "");
            assert_eq!(found(Some(&odd), &[]).await, "s3");
            let session = ledger.session("a", "s2").await.unwrap().unwrap();
            assert_eq!(ledger.session_metadata(&session).await.unwrap()["long"], odd);
        })
        .await;
    }

    #[tokio::test]
    async fn a_forgotten_user_leaves_every_total_as_it_was() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let tokens = Tokens { input: 3, ..Tokens::default() };
            let shelf_of = |user| shelf("a", "h", &MemoryOwner::of_user(user), None);
            let mut turns = Vec::new();
            for (session, user, team) in
                [("1", Some("ann"), json!("a")), ("2", Some("bob"), json!("a")), ("3", None, json!(null))]
            {
                let turn = admit(ledger, session, user, json!({"team": team})).await;
                ledger.add_usage(&turn, "m", tokens, Cost::default()).await.unwrap();
                ledger.add_old_fact(&shelf_of(user.unwrap_or_default()), "k", "f").await;
                turns.push(turn);
            }
            let report = async |group_by: &[Dimension], labels: &[&str], field: &str| {
                let labels = labels.iter().map(|key| (*key).to_owned()).collect();
                let query =
                    UsageQuery { tenant: None, from: Date::ZERO, to: Date::MAX, group_by: group_by.into(), labels };
                let rows = ledger.usage(&query).await.unwrap().unwrap();
                rows.iter().map(|row| json!([json!(row)[field], json!(row)["input_tokens"]])).collect::<Value>()
            };
            let by_team = json!([[{"team": null}, 3], [{"team": "a"}, 6]]);
            assert_eq!(report(&[Dimension::User], &[], "user").await, json!([[null, 3], ["ann", 3], ["bob", 3]]));
            assert_eq!(report(&[], &["team"], "metadata").await, by_team);
            assert_eq!(ledger.spend_since("a", None, Some("ann"), Date::ZERO).await.unwrap().tokens, 3);

            ledger.forget_user("a", "ann", "member:user:ann").await.unwrap();
            assert_eq!(report(&[Dimension::User], &[], "user").await, json!([[null, 6], ["bob", 3]]));
            assert_eq!(report(&[], &["team"], "metadata").await, by_team);
            for (user, has_facts) in [("ann", false), ("bob", true)] {
                assert_eq!(ledger.find_shelf(&shelf_of(user)).await.unwrap(), (None, has_facts));
            }

            // A call of hers that is counted late.
            ledger.anonymize_turn(&turns[0]).await.unwrap();
            ledger.add_usage(&turns[0], "m", tokens, Cost::default()).await.unwrap();
            assert_eq!(report(&[Dimension::User], &[], "user").await, json!([[null, 9], ["bob", 3]]));

            // And one that is counted after her session has been purged.
            let purged = Turn { id: "resp_purged".into(), ..turns[0].clone() };
            ledger.add_usage(&purged, "m", tokens, Cost::default()).await.unwrap();
            assert_eq!(report(&[Dimension::User], &[], "user").await, json!([[null, 12], ["bob", 3]]));
        })
        .await;
    }
}
