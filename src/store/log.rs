//! Appending to turns' logs. Appends that wait at the same time share one transaction and one sync.

use std::sync::Arc;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use sqlx::types::Json;
use tokio::sync::{mpsc, oneshot};

use super::{Connection, Ledger, Result, Signal, Turn, bindings, inbox, now, sql};
use crate::link::{Dispatch, Fact, Findings, Fold, Head, Outcome};
use crate::provider::Tokens;
use crate::text::clip;
use crate::uhp::Event;

const MAX_GROUP: usize = 64;
/// The answer goes into a resource's status.
const MAX_ANSWER_BYTES: usize = 4096;

/// Some facts of one turn, and all that follows from them. Repeating one changes nothing.
pub struct Append {
    id: String,
    session_id: String,
    first_position: usize,
    facts: Vec<Fact>,
    /// The posts of its inbox that are among the facts.
    pub posts: Vec<String>,
    pub events: Arc<[Event]>,
    dispatch: Option<Dispatch>,
    ending: Option<Ending>,
}

struct Ending {
    outcome: Outcome,
    tokens: Option<Tokens>,
    findings: Findings,
    answer: Option<String>,
    body: String,
    lost_pod: bool,
}

impl Append {
    pub(super) fn turn_id(&self) -> &str {
        &self.id
    }

    /// Advances `fold`, which has seen `first_position` facts, by `facts`.
    pub fn fold(turn: &Turn, fold: &mut Fold, first_position: usize, facts: Vec<Fact>) -> Self {
        let had_begun = fold.dispatch().is_some();
        facts.iter().for_each(|fact| fold.apply(fact));
        Self {
            id: turn.id.clone(),
            session_id: turn.session_id.clone(),
            first_position,
            facts,
            posts: Vec::new(),
            events: fold.take_events().into(),
            dispatch: fold.dispatch().filter(|_| !had_begun).cloned(),
            ending: fold.outcome().map(|outcome| Ending {
                outcome: outcome.clone(),
                tokens: fold.tokens(),
                findings: fold.findings().clone(),
                answer: fold.response().answer().map(|answer| clip(answer, MAX_ANSWER_BYTES)),
                body: fold.response().to_json(),
                lost_pod: fold.lost_pod(),
            }),
        }
    }
}

pub enum Log {
    Running { head: Head, facts: Vec<Fact> },
    Ended(Outcome),
}

/// A fact as any version of the operator stored it. One that this version cannot read is [`Fact::Unknown`].
pub(super) struct StoredFact(pub Fact);

impl<'de> Deserialize<'de> for StoredFact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        Ok(Self(serde_json::from_str(json.get()).unwrap_or(Fact::Unknown)))
    }
}

pub(super) type Request = (Arc<Append>, oneshot::Sender<Result<()>>);

impl Ledger {
    /// A turn's log, with the facts from `position` on.
    pub async fn log(&self, id: &str, position: usize) -> Result<Log> {
        // The facts are deleted as the turn ends, so both reads need the same snapshot.
        let mut tx = self.readers.snapshot().await?;
        let query = sql::query_as("SELECT outcome, head FROM turns LEFT JOIN responses USING (id) WHERE id = $1");
        let head = match query.bind(id).fetch_optional(&mut *tx).await? {
            Some((Some(Json(outcome)), _)) => return Ok(Log::Ended(outcome)),
            Some((None, Some(Json(head)))) => head,
            // Its session has been purged.
            _ => return Ok(Log::Ended(Outcome::Cancelled)),
        };
        let query =
            sql::query_scalar("SELECT fact FROM facts WHERE response_id = $1 AND position >= $2 ORDER BY position");
        let facts: Vec<Json<StoredFact>> = query.bind(id).bind(position as i64).fetch_all(&mut *tx).await?;
        Ok(Log::Running { head, facts: facts.into_iter().map(|Json(StoredFact(fact))| fact).collect() })
    }
}

pub(super) fn start_appender(writer: sql::Writer) -> mpsc::Sender<Request> {
    let (sender, mut requests) = mpsc::channel::<Request>(MAX_GROUP);
    tokio::spawn(async move {
        let mut group = Vec::new();
        while requests.recv_many(&mut group, MAX_GROUP).await > 0 {
            let started = std::time::Instant::now();
            let together = commit(&writer, &group).await;
            crate::telemetry::METRICS.ledger_commits.observe(started.elapsed().as_secs_f64());
            for request in group.drain(..) {
                // Alone, one turn's bad append cannot fail another's.
                let result =
                    if together.is_ok() { Ok(()) } else { commit(&writer, std::slice::from_ref(&request)).await };
                let _ = request.1.send(result);
            }
        }
    });
    sender
}

async fn commit(writer: &sql::Writer, group: &[Request]) -> Result<()> {
    let mut tx = writer.begin().await?;
    for (append, _) in group {
        insert_events(&mut tx, &append.id, &append.events).await?;
        if let Some(dispatch) = &append.dispatch {
            begin(&mut tx, append, dispatch).await?;
        }
        for post in &append.posts {
            inbox::take(&mut tx, &append.id, post).await?;
        }
        tx.signal(Signal::Advanced(append.id.clone()));
        match &append.ending {
            Some(ending) => end(&mut tx, append, ending).await?,
            None => insert_facts(&mut tx, append).await?,
        }
    }
    tx.commit().await
}

pub(super) async fn insert_events(tx: &mut Connection, id: &str, events: &[Event]) -> Result<()> {
    for event in events {
        sql::query("INSERT INTO events VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
            .bind(id)
            .bind(event.sequence_number as i64)
            .bind(&event.kind)
            .bind(&event.json)
            .execute(&mut *tx)
            .await?;
    }
    Ok(())
}

async fn insert_facts(tx: &mut Connection, append: &Append) -> Result<()> {
    for (position, fact) in (append.first_position as i64..).zip(&append.facts) {
        sql::query("INSERT INTO facts VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
            .bind(&append.id)
            .bind(position)
            .bind(Json(fact))
            .execute(&mut *tx)
            .await?;
    }
    Ok(())
}

async fn begin(tx: &mut Connection, append: &Append, dispatch: &Dispatch) -> Result<()> {
    sql::query("UPDATE turns SET started_at = $2 WHERE id = $1")
        .bind(&append.id)
        .bind(dispatch.at)
        .execute(&mut *tx)
        .await?;
    sql::query("UPDATE bindings SET pod_uid = $2, runner_key = $3 WHERE pod_name = $1")
        .bind(&dispatch.binding.pod_name)
        .bind(&dispatch.binding.pod_uid)
        .bind(&dispatch.binding.runner_key)
        .execute(&mut *tx)
        .await?;
    Ok(())
}

async fn end(tx: &mut Connection, append: &Append, ending: &Ending) -> Result<()> {
    let now = now();
    let pod_name: Option<String> = sql::query_scalar(
        "UPDATE turns SET finished_at = $2, outcome = $3, tokens = $4, findings = $5
         WHERE id = $1 AND outcome IS NULL RETURNING pod_name",
    )
    .bind(&append.id)
    .bind(now)
    .bind(Json(&ending.outcome))
    .bind(ending.tokens.map(Json))
    .bind(Json(&ending.findings))
    .fetch_optional(&mut *tx)
    .await?;
    let Some(pod_name) = pod_name else { return Ok(()) };
    sql::query("UPDATE responses SET answer = $2, body = $3 WHERE id = $1")
        .bind(&append.id)
        .bind(&ending.answer)
        .bind(&ending.body)
        .execute(&mut *tx)
        .await?;
    sql::query("UPDATE inputs SET secret = NULL WHERE response_id = $1 AND secret IS NOT NULL")
        .bind(&append.id)
        .execute(&mut *tx)
        .await?;
    for statement in ["DELETE FROM facts WHERE response_id = $1", "DELETE FROM inbox WHERE response_id = $1"] {
        sql::query(statement).bind(&append.id).execute(&mut *tx).await?;
    }
    sql::query("UPDATE sessions SET updated_at = $2 WHERE id = $1")
        .bind(&append.session_id)
        .bind(now)
        .execute(&mut *tx)
        .await?;
    // A Pod in which no turn began holds nothing, and may be the reason that this one did not.
    sql::query("DELETE FROM bindings WHERE pod_name = $1 AND pod_uid IS NULL")
        .bind(&pod_name)
        .execute(&mut *tx)
        .await?;
    if ending.lost_pod {
        bindings::unbind(tx, &pod_name).await?;
    }
    Ok(())
}
