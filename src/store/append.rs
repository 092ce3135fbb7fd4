//! Appending to turns' logs. Plain appends that wait at the same time share one statement and one sync.

use std::sync::Arc;
use std::time::Instant;

use sqlx::types::Json;
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::pieces::StoredPiece;
use super::sql::{Batch, Lock, Value};
use super::{Error, Result, Signal, TurnLease, lease, now, sql};
use crate::link::{Dispatch, Fact, Findings, Fold, Outcome, Timeline};
use crate::provider::Tokens;
use crate::telemetry::METRICS;
use crate::text::clip;
use crate::uhp::Event;

/// The ids of so many turns still fit in one notification.
const MAX_GROUP: usize = 128;
/// While one group travels or syncs, the next is written. More would only make the groups smaller.
const POSTGRES_GROUPS: usize = 2;
/// The answer goes into a resource's status.
const MAX_ANSWER_BYTES: usize = 4096;

/// Some facts of one turn, and all that follows from them. Repeating one changes nothing.
pub struct Append {
    first_position: usize,
    pub facts: Vec<Fact>,
    /// The posts of its inbox that are among the facts.
    pub posts: Vec<String>,
    pub events: Arc<[Event]>,
    pieces: Vec<StoredPiece>,
    dispatch: Option<Dispatch>,
    ending: Option<Ending>,
}

struct Ending {
    outcome: Outcome,
    tokens: Option<Tokens>,
    findings: Findings,
    timeline: Timeline,
    answer: Option<String>,
    body: String,
    lost_pod: bool,
}

impl Append {
    /// Advances `fold`, which has seen `first_position` facts, by `facts`.
    pub fn fold(fold: &mut Fold, first_position: usize, facts: Vec<Fact>) -> Self {
        let had_begun = fold.dispatch().is_some();
        facts.iter().for_each(|fact| fold.apply(fact));
        Self {
            first_position,
            facts,
            posts: Vec::new(),
            events: fold.take_events().into(),
            pieces: fold.take_pieces().into_iter().map(StoredPiece::new).collect(),
            dispatch: fold.dispatch().filter(|_| !had_begun).cloned(),
            ending: fold.outcome().map(|outcome| Ending {
                outcome: outcome.clone(),
                tokens: fold.tokens(),
                findings: fold.findings().clone(),
                timeline: fold.timeline(),
                answer: fold.response().answer().map(|answer| clip(answer, MAX_ANSWER_BYTES)),
                body: fold.response().to_json(),
                lost_pod: fold.lost_pod(),
            }),
        }
    }

    /// About how many bytes it adds to each of the two logs.
    pub fn bytes(&self) -> usize {
        self.events.iter().map(|event| event.json.len()).sum::<usize>()
            + self.pieces.iter().map(StoredPiece::length).sum::<usize>()
    }

    /// Whether it only adds rows.
    fn is_plain(&self) -> bool {
        self.dispatch.is_none() && self.ending.is_none() && self.posts.is_empty()
    }

    /// The log of a turn that ends is not needed any more.
    fn fact_rows<'a>(&'a self, id: &'a str) -> impl Iterator<Item = [Value; 3]> {
        let facts = (self.first_position as i64..).zip(&self.facts).filter(|_| self.ending.is_none());
        facts.map(move |(position, fact)| [id.into(), position.into(), Json(fact).into()])
    }
}

pub(super) fn event_row(id: &str, event: &Event) -> [Value; 4] {
    [id.into(), (event.sequence_number as i64).into(), (&event.kind).into(), (&event.json).into()]
}

pub(super) struct Request {
    turn_id: String,
    epoch: i64,
    append: Arc<Append>,
    done: oneshot::Sender<Result<()>>,
}

impl TurnLease {
    pub async fn append(&self, append: Arc<Append>) -> Result<()> {
        if !append.is_plain() {
            return timed(self.append_alone(&append)).await;
        }
        let (done, result) = oneshot::channel();
        let request = Request { turn_id: self.turn_id.clone(), epoch: self.epoch(), append, done };
        self.ledger.appends.send(request).await.map_err(|_| Error::stopped())?;
        result.await.map_err(|_| Error::stopped())?
    }

    async fn append_alone(&self, append: &Append) -> Result<()> {
        let mut batch = append.dispatch.as_ref().map_or_else(|| self.batch(), |dispatch| self.beginning(dispatch));
        add_rows(&mut batch, &[(&self.turn_id, append)]);
        if !append.posts.is_empty() {
            let query = sql::query("UPDATE inbox SET facts = NULL WHERE response_id = $1 AND id = ANY($2)");
            batch.add(query.bind(&self.turn_id).bind(Value::list(&append.posts)));
        }
        if append.dispatch.is_some() || append.ending.is_some() {
            batch.signal(self.progress());
        }
        let Some(ending) = &append.ending else { return batch.commit(&self.ledger.writer).await };
        let mut tx = self.ledger.writer.begin(&[Lock::Session(&self.session_id)]).await?;
        batch.run(&mut tx).await?;
        self.ending(ending).run(&mut tx).await?;
        tx.commit().await
    }

    fn beginning(&self, Dispatch { binding, at, .. }: &Dispatch) -> Batch {
        let query = sql::query("UPDATE turns SET started_at = $3 WHERE id = $1 AND epoch = $2 RETURNING 1");
        let mut batch = Batch::fenced(query.bind(&self.turn_id).bind(self.epoch()).bind(*at), 1);
        let query = sql::query("UPDATE bindings SET pod_uid = $2, runner_key = $3 WHERE pod_name = $1");
        batch.add(query.bind(&binding.pod_name).bind(&binding.pod_uid).bind(&binding.runner_key));
        batch
    }

    fn ending(&self, ending: &Ending) -> Batch {
        let id = &self.turn_id;
        let mut batch = Batch::default();
        let query = sql::query(
            "UPDATE turns SET finished_at = $2, outcome = $3, tokens = $4, findings = $5, progress = NULL
             WHERE id = $1 AND outcome IS NULL",
        );
        let query = query.bind(id).bind(now()).bind(Json(&ending.outcome));
        batch.add(query.bind(ending.tokens.map(Json)).bind(Json(&ending.findings)));
        let query = sql::query(
            "UPDATE responses SET answer = $2, body = $3, stored_bytes = stored_bytes + $4
                 + (SELECT COALESCE(SUM(octet_length(json)), 0) FROM events WHERE response_id = $1)
                 + (SELECT COALESCE(SUM(octet_length(bytes)), 0) FROM pieces WHERE response_id = $1)
                 + (SELECT COALESCE(SUM(octet_length(bytes)), 0) FROM blocks WHERE response_id = $1 AND log = 'events')
             WHERE id = $1 AND body IS NULL",
        );
        batch.add(query.bind(id).bind(&ending.answer).bind(&ending.body).bind(ending.body.len() as i64));
        for statement in [
            "UPDATE inputs SET secret = NULL WHERE response_id = $1 AND secret IS NOT NULL",
            "DELETE FROM facts WHERE response_id = $1",
            "DELETE FROM blocks WHERE response_id = $1 AND log = 'facts'",
            "DELETE FROM inbox WHERE response_id = $1",
        ] {
            batch.add(sql::query(statement).bind(id));
        }
        let query =
            sql::query("INSERT INTO timelines SELECT id, $2 FROM responses WHERE id = $1 ON CONFLICT DO NOTHING");
        batch.add(query.bind(id).bind(Json(&ending.timeline)));
        let query = sql::query("UPDATE sessions SET updated_at = $2 WHERE id = $1 AND updated_at < $2");
        batch.add(query.bind(&self.session_id).bind(now()));
        // A Pod in which no turn began holds nothing, and may be the reason that this one did not.
        let query = sql::query(
            "DELETE FROM bindings WHERE pod_name = (SELECT pod_name FROM turns WHERE id = $1) AND (pod_uid IS NULL OR $2)",
        );
        batch.add(query.bind(id).bind(ending.lost_pod));
        if let Some(notice) = &self.notice {
            notice.add_outcome(&mut batch, &ending.outcome);
        }
        batch
    }
}

pub(super) fn start_appender(writer: sql::Writer, is_postgres: bool) -> mpsc::Sender<Request> {
    let (sender, mut requests) = mpsc::channel(MAX_GROUP);
    let in_flight = Arc::new(Semaphore::new(if is_postgres { POSTGRES_GROUPS } else { 1 }));
    tokio::spawn(async move {
        while let Ok(permit) = in_flight.clone().acquire_owned().await {
            let mut group = Vec::new();
            if requests.recv_many(&mut group, MAX_GROUP).await == 0 {
                return;
            }
            let writer = writer.clone();
            tokio::spawn(async move {
                commit_and_answer(&writer, group).await;
                drop(permit);
            });
        }
    });
    sender
}

/// A group that is refused is tried again in halves, so that one turn's bad or fenced append fails no other.
async fn commit_and_answer(writer: &sql::Writer, group: Vec<Request>) {
    let mut groups = vec![group];
    while let Some(mut group) = groups.pop() {
        match timed(commit(writer, &group)).await {
            Err(Error::Fenced | Error::Invalid(_)) if group.len() > 1 => {
                groups.push(group.split_off(group.len() / 2));
                groups.push(group);
            }
            result => group.into_iter().for_each(|request| _ = request.done.send(result.clone())),
        }
    }
}

async fn commit(writer: &sql::Writer, group: &[Request]) -> Result<()> {
    let leases: Vec<_> = group.iter().map(|request| (request.turn_id.as_str(), request.epoch)).collect();
    let mut batch = lease::batch_under(&leases);
    add_rows(&mut batch, &group.iter().map(|request| (&request.turn_id, &*request.append)).collect::<Vec<_>>());
    batch.commit(writer).await
}

/// Adds the events, pieces and facts of each turn's append, and the signals that tell of them.
fn add_rows(batch: &mut Batch, appends: &[(&String, &Append)]) {
    let each = || appends.iter().copied();
    batch.insert("events", each().flat_map(|(id, append)| append.events.iter().map(|event| event_row(id, event))));
    batch.insert("pieces", each().flat_map(|(id, append)| append.pieces.iter().map(|piece| piece.row(id))));
    batch.insert("facts", each().flat_map(|(id, append)| append.fact_rows(id)));
    let mut streamed = Vec::new();
    for (id, append) in each() {
        if append.is_plain() && append.facts.iter().all(Fact::is_delta) {
            streamed.push(id.clone());
        } else {
            batch.signal(Signal::Advanced(id.clone()));
        }
    }
    if !streamed.is_empty() {
        batch.signal(Signal::Streamed(streamed));
    }
}

async fn timed(commit: impl Future<Output = Result<()>>) -> Result<()> {
    let started = Instant::now();
    let result = commit.await;
    METRICS.ledger_commits.observe(started.elapsed().as_secs_f64());
    result
}
