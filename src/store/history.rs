//! A session's turns in brief, for transcripts and recaps.

use futures::TryStreamExt;
use serde_json::{Value, json};
use sqlx::FromRow;

use super::{Changes, Ledger, Result, sql};
use crate::memory_budget::{Reservation, Share};
use crate::uhp::{Exchange, said};

/// Which turns a session has. Their text is read one at a time, since each may be large.
#[derive(FromRow)]
pub struct Marker {
    pub id: String,
    pub number: i64,
    pub imported: bool,
    pub created_at: i64,
    pub started_at: Option<i64>,
    pub finished_at: Option<i64>,
}

pub struct Record {
    pub exchange: Exchange,
    /// Each call's `name` and `arguments`.
    pub tools: Vec<Value>,
    pub changes: Changes,
    /// What the user added while it ran.
    pub messages: Vec<String>,
    /// The names of the files that came with the request.
    pub attachments: Vec<String>,
    /// The item of its input that answers a question, and the item of its output that asks one.
    pub input_response: Option<Value>,
    pub input_request: Option<Value>,
    /// The UHP response, without its output.
    pub response: Value,
    /// For all of the above, and a copy.
    pub memory: Reservation,
}

impl Ledger {
    /// Oldest first, without those that were deleted or not to be stored.
    pub async fn history(&self, session_id: &str) -> Result<Vec<Marker>> {
        sql::query_as(
            "SELECT id, number, imported, created_at, started_at, finished_at FROM turns
             WHERE session_id = $1 AND stored AND NOT deleted ORDER BY number",
        )
        .bind(session_id)
        .fetch_all(&self.readers)
        .await
    }

    /// `None` if it has been deleted since its marker was read.
    pub async fn record(&self, id: &str, share: &Share) -> Result<Option<Record>> {
        let (sizes, message_bytes) = tokio::try_join!(self.sizes(id), self.size_of_delivered_messages(id))?;
        let memory = share.reserve(4 * (sizes.input + sizes.body + sizes.pieces + message_bytes)).await;
        let (Some(response), Some(input)) = (self.response(id).await?, self.input_items(id).await?) else {
            return Ok(None);
        };
        let json: String = self.expand(id, response, share).try_collect().await?;
        let mut response: Value = serde_json::from_str(&json).map_err(super::Error::invalid)?;
        drop(json);
        let output = response["output"].take();
        let items = || output.as_array().into_iter().flatten();
        let assistant = items().filter_map(|item| item["content"][0]["text"].as_str()).rfind(|text| !text.is_empty());
        let calls = items().filter(|item| item["type"] == "function_call");
        let request = input.iter().rfind(|item| item["role"] == "user");
        let parts = request.and_then(|request| request["content"].as_array()).into_iter().flatten();
        Ok(Some(Record {
            attachments: parts.filter_map(|part| part["filename"].as_str().map(str::to_owned)).collect(),
            input_response: input.iter().find(|item| item["type"] == "input_response").cloned(),
            input_request: items().find(|item| item["type"] == "input_request").cloned(),
            exchange: Exchange { user: said(&input), assistant: assistant.unwrap_or_default().to_owned() },
            tools: calls.map(|call| json!({"name": call["name"], "arguments": call["arguments"]})).collect(),
            changes: self.changes(id).await?.unwrap_or_default(),
            messages: if message_bytes > 0 { self.delivered_messages(id).await? } else { Vec::new() },
            response,
            memory,
        }))
    }

    /// What the session began with, and the number of the last turn that its checkpoint covers.
    pub async fn opening(&self, session_id: &str) -> Result<(Option<String>, i64)> {
        let query = sql::query_as(
            "SELECT text, checkpoint_turn FROM sessions LEFT JOIN recaps ON session_id = id WHERE id = $1",
        );
        Ok(query.bind(session_id).fetch_optional(&self.readers).await?.unwrap_or_default())
    }
}
