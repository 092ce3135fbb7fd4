//! Finds the response that a request follows, by its `previous_response_id` or by the history that it sends again.

use futures::TryStreamExt;
use serde_json::{Value, json};

use super::history::{Entry, History, Reply};
use super::view::View;
use crate::api::Server;
use crate::api::auth::Principal;
use crate::memory_budget::{MEMORY, Purpose};
use crate::store::{self, Transcript, Turn};
use crate::uhp::{ApiError, Question, id};

/// How many of a history's last replies may be the one that it goes on from.
const MAX_REPLIES: usize = 256;
/// How many of those are compared with what was really said, when one after the other turns out to be edited.
const MAX_COMPARED: usize = 4;

/// The response that a request follows.
pub struct Previous {
    pub turn: Turn,
    /// Its session has gone on since, so the request begins another.
    pub needs_branch: bool,
    /// What it ended on. With a branch, it can no longer be answered.
    pub question: Option<Question>,
    /// How many of the request's entries its session has had.
    pub known_entries: usize,
}

impl Previous {
    pub async fn of(server: &Server, turn: Turn, known_entries: usize) -> store::Result<Self> {
        let latest = server.ledger.latest_turn(&turn.tenant, &turn.session_id).await?;
        let needs_branch = latest.is_some_and(|latest| latest.id != turn.id);
        let question = server.admission.question(&turn).await?;
        Ok(Self { turn, needs_branch, question, known_entries })
    }
}

/// A search among the responses that one caller has had for one user from one harness.
pub struct Search<'a> {
    server: &'a Server,
    principal: &'a Principal,
    user: Option<String>,
    harness: &'a str,
    history: &'a History,
    /// Of the first so many entries. They are keyed, since a history can hold a secret answer.
    hashes: Vec<String>,
    instructions: String,
}

impl<'a> Search<'a> {
    pub fn new(
        server: &'a Server,
        principal: &'a Principal,
        user: Option<String>,
        harness: &'a str,
        history: &'a History,
    ) -> Self {
        let caller = json!([principal.tenant.namespace, principal.name, user, harness]);
        let hashes = history.hashes(&caller).iter().map(|hash| server.keyring.fingerprint(hash)).collect();
        let instructions = server.keyring.fingerprint(&json!(history.instructions).to_string());
        Self { server, principal, user, harness, history, hashes, instructions }
    }

    /// What a request with the first `count` entries is known by.
    pub fn transcript(&self, count: usize) -> Transcript {
        Transcript { messages: self.hashes[count].clone(), instructions: self.instructions.clone() }
    }

    /// The latest response up to which the history is as it really went.
    pub async fn previous(&self) -> Result<Option<Previous>, ApiError> {
        if let Some(previous) = self.by_call_id().await? {
            return Ok(Some(previous));
        }
        let replies: Vec<_> = self.replies().take(MAX_REPLIES).collect();
        if replies.is_empty() {
            return Ok(None);
        }
        let hashes: Vec<_> = replies.iter().map(|(index, _)| self.hashes[*index].clone()).collect();
        let answered = self.server.ledger.answered_transcripts(&hashes).await?;
        let known: Vec<_> = replies.into_iter().filter(|(index, _)| answered.contains(&self.hashes[*index])).collect();
        for (index, reply) in known.into_iter().take(MAX_COMPARED) {
            if let Some(turn) = self.source_of(reply, &self.transcript(index)).await? {
                return Ok(self.go_on_from(turn, index + 1).await?);
            }
        }
        Ok(None)
    }

    /// The last first, each with its index.
    fn replies(&self) -> impl Iterator<Item = (usize, &'a Reply)> + use<'a> {
        self.history.entries.iter().enumerate().rev().filter_map(|(index, entry)| match entry {
            Entry::Assistant(reply) => Some((index, reply)),
            _ => None,
        })
    }

    /// The response that waits for the output which the history ends on. A framework may have shortened the rest.
    async fn by_call_id(&self) -> Result<Option<Previous>, ApiError> {
        let known_entries = self.replies().next().map_or(0, |(index, _)| index + 1);
        let [Entry::Output { call_id, .. }] = &self.history.entries[known_entries..] else { return Ok(None) };
        let Some(id) = id::response_of_item(call_id) else { return Ok(None) };
        let tenant = &self.principal.tenant.namespace;
        let ledger = &self.server.ledger;
        let (Some(turn), Some(session)) =
            tokio::try_join!(ledger.turn(tenant, &id), ledger.session_of_turn(tenant, &id))?
        else {
            return Ok(None);
        };
        let is_theirs = session.principal.as_ref() == Some(&self.principal.name)
            && self.principal.reaches(&session)
            && turn.plan.user == self.user
            && turn.plan.harness == self.harness;
        if !is_theirs || !turn.stored || turn.deleted {
            return Ok(None);
        }
        Ok(Some(Previous::of(self.server, turn, known_entries).await?)
            .filter(|previous| previous.question.is_some() && !previous.needs_branch))
    }

    /// The response to `transcript` that said `reply`.
    async fn source_of(&self, reply: &Reply, transcript: &Transcript) -> store::Result<Option<Turn>> {
        let ledger = &self.server.ledger;
        let candidates = if let Some(id) = &reply.response_id
            && ledger.is_response_to(id, transcript).await?
        {
            vec![id.clone()]
        } else if reply.text.is_empty() && (reply.response_id.is_some() || !reply.calls.is_empty()) {
            // Its ids are all that it has, and they point elsewhere.
            Vec::new()
        } else {
            ledger.responses_to(transcript, &reply.text).await?
        };
        for id in candidates {
            if let Some(turn) = ledger.turn(&self.principal.tenant.namespace, &id).await?
                && turn.stored
                && !turn.deleted
                && (reply.text.is_empty() || self.has_said(&turn, reply).await?)
            {
                return Ok(Some(turn));
            }
        }
        Ok(None)
    }

    async fn has_said(&self, turn: &Turn, reply: &Reply) -> store::Result<bool> {
        let ledger = &self.server.ledger;
        let share = MEMORY.share(&turn.tenant, Purpose::Task);
        let sizes = ledger.sizes(&turn.id).await?;
        let _memory = share.reserve(4 * (sizes.body + sizes.pieces)).await;
        let Some(json) = ledger.response(&turn.id).await? else { return Ok(false) };
        let json: String = ledger.expand(&turn.id, json, &share).try_collect().await?;
        let response = View::of(turn).response(serde_json::from_str(&json).unwrap_or(Value::Null));
        Ok(response["output"].as_array().is_some_and(|output| reply.is_copy_of(output)))
    }

    /// `None` if a branch is needed and the turn's files are gone.
    async fn go_on_from(&self, turn: Turn, known_entries: usize) -> store::Result<Option<Previous>> {
        let Server { hub, ledger, .. } = self.server;
        // The client stopped reading it, and its user has said something else.
        if turn.outcome.is_none() && known_entries < self.history.entries.len() {
            hub.cancel(turn.clone()).await;
        }
        let previous = Previous::of(self.server, turn, known_entries).await?;
        let is_usable = !previous.needs_branch || ledger.checkpoint_of(&previous.turn.id).await?.is_some();
        Ok(is_usable.then_some(previous))
    }
}
