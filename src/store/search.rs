//! Finding sessions by what their users have said.

use std::collections::HashSet;

use super::sql::{Batch, Value};
use super::{Connection, Error, Ledger, Result, Session, sql};
use crate::uhp::said;

/// How much of each request is searched.
const MAX_TEXT_BYTES: usize = 32 * 1024;
/// How many earlier requests are read in one go.
const BACKFILL_ROWS: i64 = 1000;

fn searchable(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_TEXT_BYTES)].to_lowercase()
}

pub(super) fn insert(batch: &mut Batch, response_id: &str, text: &str) {
    batch.insert("request_texts", [[response_id.into(), searchable(text).into()]]);
}

pub(super) fn extend(batch: &mut Batch, response_id: &str, text: &str) {
    let query = sql::query("UPDATE request_texts SET text = text || ' ' || $2 WHERE response_id = $1");
    batch.add(query.bind(response_id).bind(searchable(text)));
}

/// Has [`Ledger::backfill_request_texts`] read every request. An archive does not carry their texts.
pub(super) async fn mark_all_unread(tx: &mut Connection) -> Result<()> {
    sql::query("INSERT INTO request_texts SELECT id, NULL FROM responses WHERE TRUE ON CONFLICT DO NOTHING")
        .execute(tx)
        .await
        .map(drop)
}

impl Ledger {
    /// Keeps the sessions that have each of the lower-case `words` in their id, their title or one of their requests.
    pub async fn retain_matching(&self, sessions: &mut Vec<Session>, words: &[&str]) -> Result<()> {
        for word in words {
            if sessions.is_empty() {
                break;
            }
            let query = sql::query_scalar::<String>(
                r"SELECT id FROM sessions WHERE id = ANY($1) AND EXISTS (
                      SELECT 1 FROM turns JOIN request_texts ON response_id = turns.id
                      WHERE session_id = sessions.id AND stored AND NOT deleted AND text LIKE $2 ESCAPE '\')",
            );
            let pattern = format!("%{}%", word.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_"));
            let query = query.bind(Value::list(sessions.iter().map(|session| &session.id))).bind(pattern);
            let found: HashSet<_> = query.fetch_all(&self.readers).await?.into_iter().collect();
            sessions.retain(|session| {
                // Only a whole id, or its start, since any short word may be among its digits.
                let is_id = word.len() > "hsess".len() && session.id.starts_with(word);
                is_id
                    || found.contains(&session.id)
                    || session.title.as_ref().is_some_and(|title| title.to_lowercase().contains(word))
            });
        }
        Ok(())
    }

    /// Makes some of the requests from before ledger format 9, or from an archive, searchable.
    pub async fn backfill_request_texts(&self) -> Result<()> {
        let query = sql::query_scalar::<String>(
            "SELECT response_id FROM request_texts WHERE text IS NULL ORDER BY response_id DESC LIMIT $1",
        );
        for id in query.bind(BACKFILL_ROWS).fetch_all(&self.readers).await? {
            let mut texts = self.delivered_messages(&id).await?;
            match self.input_items(&id).await {
                // Or every round would stop at it.
                Err(Error::Invalid(_)) => {}
                items => texts.push(said(&items?.unwrap_or_default())),
            }
            let text = texts.iter().map(|text| searchable(text)).collect::<Vec<_>>().join(" ");
            let query = sql::query("UPDATE request_texts SET text = $2 WHERE response_id = $1");
            query.bind(id).bind(text).execute(&self.writer).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::{Fact, Outcome};
    use crate::store::testing::{ROOMY, append, new_turn, on_each_database};
    use crate::store::{Admitted, NewTurn, SessionFilter, Turn};
    use crate::uhp::Input;

    async fn say(ledger: &Ledger, session: &str, text: &str) -> Turn {
        let new = NewTurn { input_items: Input::from_text(text).items, ..new_turn(ledger, session).await };
        let Admitted::Turn(turn) = ledger.admit(new, ROOMY).await.unwrap() else { panic!("it was refused") };
        append(ledger, &turn, vec![Fact::End(Outcome::Completed)]).await;
        *turn
    }

    #[tokio::test]
    async fn a_search_needs_every_word_from_any_request_and_takes_each_as_text() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            say(ledger, "hsess1", "Title\nGRÖSSE of 100%").await;
            let second = say(ledger, "hsess1", r"then a_b and c\d").await;
            say(ledger, "hsess2", "Title\n1000 axb").await;
            let found = async |words: &[&str]| {
                let mut sessions = ledger.sessions("a", &SessionFilter::default(), 9).await.unwrap();
                ledger.retain_matching(&mut sessions, words).await.unwrap();
                sessions.into_iter().map(|session| session.id).collect::<Vec<_>>().join(" ")
            };
            for words in [&["then", "grösse"][..], &["100%"], &["a_b"], &[r"c\d"], &["hsess1"]] {
                assert_eq!(found(words).await, "hsess1", "{words:?}");
            }
            assert_eq!(found(&["title"]).await, "hsess2 hsess1");
            assert_eq!(found(&["then", "axb"]).await, "");

            sql::query("UPDATE request_texts SET text = NULL").execute(&ledger.writer).await.unwrap();
            assert_eq!(found(&["then"]).await, "");
            ledger.backfill_request_texts().await.unwrap();
            assert_eq!(found(&["then"]).await, "hsess1");
            ledger.delete_response(&second).await.unwrap();
            assert_eq!(found(&["then"]).await, "");
        })
        .await;
    }
}
