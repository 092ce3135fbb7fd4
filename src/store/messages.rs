//! What users add to running tasks. Each message is taken once, under its session's lock: by the turn that is
//! running, or by the admission of a turn of its own.

use serde::{Deserialize, Serialize};
use serde_json::Map;
use sqlx::FromRow;
use sqlx::types::Json;

use super::runs::stored_by_name;
use super::sql::{Batch, Lock, Value};
use super::{Connection, Ledger, Result, Signal, Turn, UserScope, now, search, sql};
use crate::uhp::id;

/// How many messages of a session may be queued, or have failed.
pub const MAX_QUEUED_MESSAGES: i64 = 32;
/// How many one turn takes. The others stay queued.
const MAX_DELIVERED: i64 = 100;
/// How many of a session's latest are listed.
const MAX_LISTED: i64 = 100;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MessageStatus {
    Queued,
    Delivered,
    Started,
    Failed,
}

stored_by_name!(MessageStatus);

/// The caller for whom a message may become a task.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Sender {
    pub principal: String,
    pub scope: Option<UserScope>,
    /// What its user token lays over the metadata of its requests.
    pub metadata: Map<String, serde_json::Value>,
}

#[derive(Debug, FromRow)]
pub struct Message {
    pub id: String,
    #[sqlx(rename = "state", try_from = "String")]
    pub status: MessageStatus,
    pub response_id: Option<String>,
    pub error: Option<String>,
    pub created_at: i64,
    #[sqlx(json)]
    pub sender: Sender,
    #[sqlx(json)]
    pub text: String,
}

#[derive(Debug)]
pub enum Queued {
    Message(Box<Message>),
    /// An earlier request with the same key has queued it.
    Repeat(Box<Message>),
    QueueFull,
    /// The session has just been deleted.
    Gone,
}

/// The first queued message of a session.
#[derive(Debug, FromRow)]
pub struct FirstMessage {
    pub id: String,
    pub tenant: String,
    pub session_id: String,
    /// Its session is idle, and waits for no answer.
    pub is_due: bool,
}

macro_rules! messages_where {
    ($condition:literal) => {
        sql::query_as(concat!(
            "SELECT id, state, response_id, error, created_at, sender, text FROM messages WHERE ",
            $condition
        ))
    };
}

impl Ledger {
    pub async fn queue_message(
        &self,
        session_id: &str,
        key: Option<&str>,
        sender: &Sender,
        text: &str,
    ) -> Result<Queued> {
        let mut tx = self.writer.begin(&[Lock::Session(session_id)]).await?;
        let repeated = messages_where!("session_id = $1 AND key = $2").bind(session_id).bind(key);
        if let Some(message) = repeated.fetch_optional(&mut *tx).await? {
            return Ok(Queued::Repeat(Box::new(message)));
        }
        let query = sql::query_as::<(i64, i64)>(
            "SELECT (SELECT COUNT(*) FROM messages WHERE session_id = $1 AND response_id IS NULL),
                    (SELECT COALESCE(MAX(number), 0) FROM messages WHERE session_id = $1)
             FROM sessions WHERE id = $1 AND NOT deleted",
        );
        let last_number = match query.bind(session_id).fetch_optional(&mut *tx).await? {
            None => return Ok(Queued::Gone),
            Some((MAX_QUEUED_MESSAGES.., _)) => return Ok(Queued::QueueFull),
            Some((_, last_number)) => last_number,
        };
        let query = sql::query_as(
            "INSERT INTO messages (id, session_id, number, key, state, created_at, sender, text)
             VALUES ($1, $2, $3, $4, 'queued', $5, $6, $7)
             RETURNING id, state, response_id, error, created_at, sender, text",
        );
        let query = query.bind(id::random("umsg")).bind(session_id).bind(last_number + 1).bind(key);
        let message = query.bind(now()).bind(Json(sender)).bind(Json(text)).fetch_one(&mut *tx).await?;
        tx.signal(Signal::MessageQueued);
        tx.commit().await?;
        Ok(Queued::Message(Box::new(message)))
    }

    pub async fn message(&self, session_id: &str, id: &str) -> Result<Option<Message>> {
        messages_where!("session_id = $1 AND id = $2").bind(session_id).bind(id).fetch_optional(&self.readers).await
    }

    /// The bytes that [`Self::messages`] reads.
    pub async fn size_of_messages(&self, session_id: &str) -> Result<usize> {
        let query = sql::query_scalar::<i64>(
            "SELECT CAST(COALESCE(SUM(octet_length(CAST(text AS TEXT))), 0) AS BIGINT)
             FROM (SELECT text FROM messages WHERE session_id = $1 ORDER BY number DESC LIMIT $2) AS latest",
        );
        Ok(query.bind(session_id).bind(MAX_LISTED).fetch_one(&self.readers).await? as usize)
    }

    /// The bytes that [`Self::delivered_messages`] reads.
    pub async fn size_of_delivered_messages(&self, turn_id: &str) -> Result<usize> {
        let query = sql::query_scalar::<i64>(
            "SELECT CAST(COALESCE(SUM(octet_length(CAST(text AS TEXT))), 0) AS BIGINT) FROM messages
             WHERE response_id = $1 AND state = 'delivered'",
        );
        Ok(query.bind(turn_id).fetch_one(&self.readers).await? as usize)
    }

    /// The session's latest, oldest first.
    pub async fn messages(&self, session_id: &str) -> Result<Vec<Message>> {
        let query = messages_where!("session_id = $1 ORDER BY number DESC LIMIT $2");
        let mut messages: Vec<Message> = query.bind(session_id).bind(MAX_LISTED).fetch_all(&self.readers).await?;
        messages.reverse();
        Ok(messages)
    }

    /// The texts of the messages that a turn has taken while it ran.
    pub async fn delivered_messages(&self, turn_id: &str) -> Result<Vec<String>> {
        let texts = delivered_to(turn_id).fetch_all(&self.readers).await?;
        Ok(texts.into_iter().map(|Json(text)| text).collect())
    }

    /// Gives the session's queued messages to a turn, unless that has ended. Returns all that it has been given, so
    /// that a repeat after a lost answer loses none.
    pub async fn deliver_messages(&self, turn: &Turn) -> Result<Vec<String>> {
        let mut tx = self.writer.begin(&[Lock::Session(&turn.session_id)]).await?;
        let query =
            sql::query_scalar::<i64>("SELECT COUNT(*) FROM messages WHERE response_id = $1 AND state = 'delivered'");
        let earlier = query.bind(&turn.id).fetch_one(&mut *tx).await? as usize;
        let query = sql::query(
            "UPDATE messages SET state = 'delivered', response_id = $2
             WHERE id IN (SELECT id FROM messages WHERE session_id = $1 AND state = 'queued' ORDER BY number LIMIT $3)
               AND EXISTS (SELECT 1 FROM turns WHERE id = $2 AND outcome IS NULL AND stored AND NOT deleted)",
        );
        query.bind(&turn.session_id).bind(&turn.id).bind(MAX_DELIVERED - earlier as i64).execute(&mut *tx).await?;
        let texts = delivered_to(&turn.id).fetch_all(&mut *tx).await?;
        let texts: Vec<String> = texts.into_iter().map(|Json(text)| text).collect();
        if texts.len() > earlier {
            let added = texts[earlier..].join("\n");
            let mut batch = Batch::default();
            search::extend(&mut batch, &turn.id, &added);
            let query = sql::query("UPDATE responses SET stored_bytes = stored_bytes + $2 WHERE id = $1");
            batch.add(query.bind(&turn.id).bind(added.len() as i64));
            batch.run(&mut tx).await?;
        }
        tx.commit().await?;
        Ok(texts)
    }

    /// False if a task has taken it.
    pub async fn withdraw_message(&self, session_id: &str, id: &str) -> Result<bool> {
        let mut tx = self.writer.begin(&[Lock::Session(session_id)]).await?;
        let query = sql::query("DELETE FROM messages WHERE session_id = $1 AND id = $2 AND response_id IS NULL");
        let is_withdrawn = query.bind(session_id).bind(id).execute(&mut *tx).await? == 1;
        // The next one may be due.
        tx.signal(Signal::MessageQueued);
        tx.commit().await.map(|()| is_withdrawn)
    }

    /// One for each session that has any queued.
    pub async fn first_messages(&self) -> Result<Vec<FirstMessage>> {
        let query = sql::query_as(
            "SELECT messages.id, tenant, session_id,
                    NOT awaits_input
                        AND NOT EXISTS (SELECT 1 FROM turns WHERE session_id = sessions.id AND outcome IS NULL) AS is_due
             FROM messages JOIN sessions ON sessions.id = session_id
             WHERE state = 'queued' AND NOT deleted AND NOT EXISTS (
                 SELECT 1 FROM messages AS earlier
                 WHERE earlier.session_id = sessions.id AND earlier.state = 'queued' AND earlier.number < messages.number)",
        );
        query.fetch_all(&self.readers).await
    }

    /// Records why a queued message cannot become a task.
    pub async fn fail_message(&self, session_id: &str, id: &str, error: &str) -> Result<()> {
        let mut tx = self.writer.begin(&[Lock::Session(session_id)]).await?;
        let query = sql::query("UPDATE messages SET state = 'failed', error = $2 WHERE id = $1 AND state = 'queued'");
        query.bind(id).bind(error).execute(&mut *tx).await?;
        tx.signal(Signal::MessageQueued);
        tx.commit().await
    }
}

fn delivered_to(turn_id: &str) -> sql::Query<(Json<String>,), Json<String>> {
    sql::query_scalar("SELECT text FROM messages WHERE response_id = $1 AND state = 'delivered' ORDER BY number")
        .bind(turn_id)
}

/// For an import. A message that was queued at the export may have run since.
pub(super) async fn fail_queued(tx: &mut Connection) -> Result<()> {
    let query = sql::query("UPDATE messages SET state = 'failed', error = $1 WHERE state = 'queued'");
    query
        .bind("The ledger was restored from an archive, and the message may have run since.")
        .execute(tx)
        .await
        .map(drop)
}

/// Records that a message has become the turn that `batch` admits.
pub(super) fn start(batch: &mut Batch, id: &str, turn_id: &str) {
    batch.add(
        sql::query("UPDATE messages SET state = 'started', response_id = $2 WHERE id = $1").bind(id).bind(turn_id),
    );
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::{Budget, Fact, Outcome};
    use crate::store::testing::{ROOMY, admitted, append, dispatched, finished, new_turn, on_each_database};
    use crate::store::{Admitted, NewTurn};

    async fn queue(ledger: &Ledger, key: Option<&str>, text: &str) -> Message {
        let (Queued::Message(message) | Queued::Repeat(message)) =
            ledger.queue_message("s", key, &Sender::default(), text).await.unwrap()
        else {
            panic!("it was refused")
        };
        *message
    }

    async fn admit_message(ledger: &Ledger, message: &Message) -> Admitted {
        let new = NewTurn { message_id: Some(message.id.clone()), ..new_turn(ledger, "s").await };
        ledger.admit(new, ROOMY).await.unwrap()
    }

    async fn due(ledger: &Ledger) -> Vec<String> {
        ledger.first_messages().await.unwrap().into_iter().filter(|first| first.is_due).map(|first| first.id).collect()
    }

    #[tokio::test]
    async fn a_running_turn_takes_each_message_once_and_in_order() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let turn = admitted(ledger, "s").await;
            let first = queue(ledger, Some("k"), "one\0").await;
            assert_eq!(queue(ledger, Some("k"), "again").await.id, first.id);
            queue(ledger, None, "two").await;
            assert!(due(ledger).await.is_empty());
            for _ in 0..2 {
                assert_eq!(ledger.deliver_messages(&turn).await.unwrap(), ["one\0", "two"]);
            }
            assert!(!ledger.withdraw_message("s", &first.id).await.unwrap());

            append(ledger, &turn, vec![dispatched(&turn), Fact::End(Outcome::Completed)]).await;
            assert!(due(ledger).await.is_empty());
            assert!(matches!(admit_message(ledger, &first).await, Admitted::SessionBusy));
            assert_eq!(ledger.delivered_messages(&turn.id).await.unwrap().len(), 2);
        })
        .await;
    }

    #[tokio::test]
    async fn a_message_that_comes_too_late_becomes_one_turn() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let ended = finished(ledger, "s").await;
            let first = queue(ledger, None, "one").await;
            let second = queue(ledger, None, "two").await;
            assert!(ledger.deliver_messages(&ended).await.unwrap().is_empty());
            assert_eq!(due(ledger).await, [first.id.as_str()]);

            let Admitted::Turn(turn) = admit_message(ledger, &first).await else { panic!("it was refused") };
            append(ledger, &turn, vec![Fact::End(Outcome::Cancelled)]).await;
            assert!(matches!(admit_message(ledger, &first).await, Admitted::SessionBusy));
            assert_eq!(due(ledger).await, [second.id.as_str()]);
            ledger.fail_message("s", &second.id, "why").await.unwrap();
            let listed = ledger.messages("s").await.unwrap();
            let states: Vec<_> = listed.iter().map(|message| (message.status, message.response_id.clone())).collect();
            assert_eq!(states, [(MessageStatus::Started, Some(turn.id)), (MessageStatus::Failed, None)]);
            assert!(ledger.withdraw_message("s", &second.id).await.unwrap());
        })
        .await;
    }

    #[tokio::test]
    async fn messages_wait_behind_a_question_and_only_so_many() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let turn = admitted(ledger, "s").await;
            let first = queue(ledger, None, "one").await;
            append(ledger, &turn, vec![Fact::End(Outcome::Incomplete(Budget::InputRequired))]).await;
            assert!(due(ledger).await.is_empty());
            assert!(matches!(admit_message(ledger, &first).await, Admitted::SessionBusy));
            for _ in 1..MAX_QUEUED_MESSAGES {
                queue(ledger, None, "more").await;
            }
            let refused = ledger.queue_message("s", None, &Sender::default(), "too many").await.unwrap();
            assert!(matches!(refused, Queued::QueueFull));

            finished(ledger, "s").await;
            assert_eq!(due(ledger).await, [first.id]);
        })
        .await;
    }
}
