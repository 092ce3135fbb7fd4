//! Finding the response that answered a conversation, for a client that sends all of it again.

use super::sql::Value;
use super::{Ledger, Result, sql};

const MAX_CANDIDATES: i64 = 8;
/// A longer answer is not searched for in SQL, once for each candidate.
const MAX_ANSWER_BYTES: usize = 256 * 1024;

/// Keyed hashes of what a request held.
#[derive(Clone, Debug, PartialEq)]
pub struct Transcript {
    /// Of its caller, its user, its harness, and all that the user and the assistant had said.
    pub messages: String,
    pub instructions: String,
}

impl Transcript {
    pub(super) fn row(self, response_id: &str) -> [Value; 3] {
        [response_id.into(), self.messages.into(), self.instructions.into()]
    }
}

impl Ledger {
    /// Those of the hashes of messages that some response has answered.
    pub async fn answered_transcripts(&self, hashes: &[String]) -> Result<Vec<String>> {
        let query = sql::query_scalar("SELECT DISTINCT messages FROM transcripts WHERE messages = ANY($1)");
        query.bind(Value::list(hashes)).fetch_all(&self.readers).await
    }

    /// The ids of a few responses to these messages, with the likeliest to have said `answer` first. Among equals, one
    /// that nothing has followed comes first, so that two conversations which began alike each keep a session.
    pub async fn responses_to(&self, transcript: &Transcript, answer: &str) -> Result<Vec<String>> {
        let query = sql::query_scalar(
            "SELECT id FROM transcripts JOIN turns ON id = response_id JOIN responses USING (id)
             WHERE messages = $1 AND stored AND NOT deleted
             ORDER BY COALESCE(replace($3, trim(substr(answer, 1, 256)), '') <> $3, FALSE) DESC,
                      instructions = $2 DESC,
                      EXISTS (SELECT 1 FROM turns AS later
                              WHERE later.session_id = turns.session_id AND later.number > turns.number),
                      id DESC
             LIMIT $4",
        );
        let answer = if answer.len() <= MAX_ANSWER_BYTES { answer } else { "" };
        let query = query.bind(&transcript.messages).bind(&transcript.instructions).bind(answer);
        query.bind(MAX_CANDIDATES).fetch_all(&self.readers).await
    }

    /// Whether this response is one to these messages.
    pub async fn is_response_to(&self, id: &str, transcript: &Transcript) -> Result<bool> {
        let query =
            sql::query_scalar("SELECT EXISTS (SELECT 1 FROM transcripts WHERE response_id = $1 AND messages = $2)");
        query.bind(id).bind(&transcript.messages).fetch_one(&self.readers).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::{Fact, Outcome};
    use crate::store::Admitted;
    use crate::store::testing::{ROOMY, admitted, append, new_turn, on_each_database, says};

    #[tokio::test]
    async fn the_answer_and_then_the_instructions_and_then_a_free_session_come_first() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let transcript =
                |instructions: &str| Transcript { messages: "m".into(), instructions: instructions.into() };
            let mut ids = Vec::new();
            for (session, instructions, answer) in
                [("1", "i", "Hi."), ("2", "i", "Hi."), ("3", "j", "Hi."), ("4", "i", "No.")]
            {
                let mut new = new_turn(ledger, session).await;
                new.transcript = Some(transcript(instructions));
                let Admitted::Turn(turn) = ledger.admit(new, ROOMY).await.unwrap() else { panic!("it was refused") };
                append(ledger, &turn, vec![says(answer), Fact::End(Outcome::Completed)]).await;
                ids.push(turn.id);
            }
            admitted(ledger, "2").await;
            assert_eq!(ledger.responses_to(&transcript("i"), "Well. Hi.").await.unwrap(), ids);
            assert_eq!(ledger.answered_transcripts(&["m".into(), "n".into()]).await.unwrap(), ["m"]);
        })
        .await;
    }
}
