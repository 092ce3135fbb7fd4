//! The transaction that admits a turn, and opens its session if it is the first.

use serde_json::{Map, Value, json};
use sqlx::FromRow;
use sqlx::types::Json;

use super::limits::{Counts, counts_query};
use super::sql::{Batch, Lock};
use super::{
    Connection, Grant, Ledger, LimitExceeded, Limits, Origin, Plan, Receipt, Result, Signal, Transcript, Turn, append,
    holds, messages, now, requests, search, sessions, sql, users,
};
use crate::checkpoint::Root;
use crate::link::{Fact, Fold, Frame, Head, Outcome, Prompt};
use crate::text::clip;
use crate::uhp::{Exchange, Input, id, said};

const MAX_TITLE_BYTES: usize = 120;
/// How many keys of its metadata a session can be found by. Each is a row.
const MAX_LABELS: usize = 64;

pub struct NewTurn {
    pub head: Head,
    pub tenant: String,
    pub session_id: String,
    /// `None` if the session exists.
    pub opening: Option<Opening>,
    /// The number of the turn that it resumes or answers.
    pub resumes: Option<i64>,
    pub task_name: String,
    /// The UID of an applied task.
    pub task_uid: Option<String>,
    pub receipt: Option<Receipt>,
    /// The caller of the API.
    pub principal: Option<String>,
    /// The request's own, which a new session keeps.
    pub metadata: Map<String, Value>,
    pub transcript: Option<Transcript>,
    /// The queued message that it is made of.
    pub message_id: Option<String>,
    pub plan: Plan,
    pub prompt: Prompt,
    /// A secret answer, sealed.
    pub secret: Option<String>,
    pub input_items: Vec<Value>,
    pub grants: Vec<Grant>,
    /// The leader must place it, even if its session has a Pod.
    pub needs_leader: bool,
}

/// What a session begins with.
#[derive(Default)]
pub struct Opening {
    pub origin: Option<Origin>,
    pub checkpoint: Option<Root>,
    pub imported: Vec<Exchange>,
    pub recap: String,
}

#[derive(Debug)]
pub enum Admitted {
    Turn(Box<Turn>),
    /// Its idempotency key has been used.
    Repeat,
    SessionBusy,
    OverLimit(LimitExceeded),
    /// The session, or the owner of a grant, has just been deleted.
    Gone(String),
    /// Another turn has run since the one that it resumes or answers.
    PassedOver,
}

/// What the ledger has that bears on a new turn.
#[derive(FromRow)]
struct Situation {
    is_repeat: bool,
    has_session: bool,
    is_busy: bool,
    is_passed_over: bool,
    /// The turn is made of a message that has been taken or withdrawn meanwhile, or must wait for an answer.
    is_message_held: bool,
    last_number: i64,
    /// The session's Pod.
    pod_name: Option<String>,
    /// Another task of the API is waiting for a Pod, so the session may have to give its own up.
    has_waiters: bool,
    /// `None` while the leader is changing, or is of a release that owns all turns.
    leader: Option<String>,
    may_compact: bool,
    #[sqlx(flatten)]
    counts: Counts,
}

impl Ledger {
    /// Records all of it or nothing.
    pub async fn admit(&self, mut new: NewTurn, limits: Limits) -> Result<Admitted> {
        let input = [Json(&new.prompt).into(), Json(&new.input_items).into()];
        let _first_in_line = self.admission_queues.acquire(&new.tenant, 1, 1).await;
        let mut locks = vec![Lock::Admissions(&new.tenant), Lock::Session(&new.session_id)];
        locks.extend((!new.grants.is_empty()).then_some(Lock::Holding(&new.tenant)));
        let mut tx = self.writer.begin(&locks).await?;

        let situation = Situation::read(&mut tx, &new, &limits).await?;
        if situation.is_repeat {
            return Ok(Admitted::Repeat);
        }
        if let Some(excess) = limits.exceeded_by(&situation.counts, now()) {
            return Ok(Admitted::OverLimit(excess));
        }
        match &new.opening {
            Some(opening) => open_session(&mut tx, &new, opening).await?,
            None if !situation.has_session => return Ok(Admitted::Gone(new.session_id)),
            None if situation.is_passed_over => return Ok(Admitted::PassedOver),
            None if situation.is_busy || situation.is_message_held => return Ok(Admitted::SessionBusy),
            None => {}
        }
        for grant in &new.grants {
            if !holds::grant(&mut tx, &new.tenant, &new.session_id, grant).await? {
                return Ok(Admitted::Gone(grant.from.clone()));
            }
        }

        new.head.may_compact = situation.may_compact;
        let turn = self.turn_of(&new, situation, input.iter().map(sql::Value::length).sum());
        let mut batch = Batch::default();
        limits.count(&mut batch, &turn.tenant, turn.created_at);
        new.receipt.iter().for_each(|receipt| requests::insert(&mut batch, &turn.tenant, &turn.id, receipt));
        insert_turn(&mut batch, &turn);
        let response = NewResponse { head: &new.head, items: &new.input_items, input, secret: new.secret, facts: &[] };
        response.insert(&mut batch, &turn.tenant);
        new.message_id.iter().for_each(|id| messages::start(&mut batch, id, &turn.id));
        let later_user = turn.plan.user.as_ref().filter(|_| new.opening.is_none());
        batch.insert(
            "session_labels",
            later_user.map(|user| [(&turn.session_id).into(), users::label(&turn.tenant, user).into()]),
        );
        batch.insert("transcripts", new.transcript.map(|transcript| transcript.row(&turn.id)));
        batch.signal(Signal::Admitted(turn.id.clone()));
        match turn.owner.clone() {
            Some(owner) if owner == self.replica() => {}
            Some(owner) => batch.signal(Signal::Assigned { turn_id: turn.id.clone(), owner }),
            None => batch.signal(Signal::Unowned),
        }
        batch.run(&mut tx).await?;
        tx.commit().await?;
        Ok(Admitted::Turn(Box::new(turn)))
    }

    /// A turn that can run in its session's Pod stays with this replica, where its client is. Others go to the leader.
    fn turn_of(&self, new: &NewTurn, situation: Situation, input_bytes: usize) -> Turn {
        let stays_here = situation.pod_name.is_some() && !situation.has_waiters && !new.needs_leader;
        let imported = new.opening.as_ref().map_or(0, |opening| new.imported(opening).len() as i64);
        Turn {
            id: new.head.id.clone(),
            tenant: new.tenant.clone(),
            session_id: new.session_id.clone(),
            number: situation.last_number + imported + 1,
            task_name: new.task_name.clone(),
            task_uid: new.task_uid.clone(),
            applied: new.task_uid.is_some(),
            stored: new.head.store,
            pod_name: situation.pod_name.unwrap_or_default(),
            plan: new.plan.clone(),
            deleted: false,
            created_at: now(),
            started_at: None,
            finished_at: None,
            outcome: None,
            tokens: None,
            findings: None,
            owner: situation.leader.map(|leader| if stays_here { self.replica().to_owned() } else { leader }),
            epoch: 0,
            input_bytes,
        }
    }
}

impl NewTurn {
    /// The exchanges that become turns.
    fn imported<'a>(&self, opening: &'a Opening) -> &'a [Exchange] {
        if self.head.store { &opening.imported } else { &[] }
    }
}

impl Situation {
    async fn read(tx: &mut Connection, new: &NewTurn, limits: &Limits) -> Result<Self> {
        // The lock keeps an older release's term from beginning, and missing this turn, before it is committed.
        let query = sql::query_as(concat!(
            "SELECT EXISTS (SELECT 1 FROM task_requests WHERE tenant = $1 AND key = $6) AS is_repeat,
                    EXISTS (SELECT 1 FROM sessions WHERE id = $7 AND NOT deleted) AS has_session,
                    EXISTS (SELECT 1 FROM turns WHERE session_id = $7 AND outcome IS NULL) AS is_busy,
                    EXISTS (SELECT 1 FROM turns WHERE session_id = $7 AND number > $8
                            AND (started_at IS NOT NULL OR outcome IS NULL)) AS is_passed_over,
                    $10 IS NOT NULL AND NOT EXISTS (SELECT 1 FROM messages JOIN sessions ON sessions.id = session_id
                        WHERE messages.id = $10 AND state = 'queued' AND NOT awaits_input) AS is_message_held,
                    (SELECT COALESCE(MAX(number), 0) FROM turns WHERE session_id = $7) AS last_number,
                    (SELECT pod_name FROM bindings WHERE session_id = $7) AS pod_name,
                    EXISTS (SELECT 1 FROM turns WHERE tenant = $1 AND outcome IS NULL
                            AND pod_name = '' AND NOT applied) AS has_waiters,
                    (SELECT leader FROM leadership WHERE leader_term = term FOR SHARE SKIP LOCKED) AS leader,
                    (SELECT compact_from <= $9 FROM leadership) AS may_compact,
                    counts.*
             FROM (",
            counts_query!(),
            ") AS counts"
        ));
        let key = new.receipt.as_ref().and_then(Receipt::key);
        let query = limits.bind(query, &new.tenant, now());
        query.bind(key).bind(&new.session_id).bind(new.resumes).bind(now()).bind(&new.message_id).fetch_one(tx).await
    }
}

fn insert_turn(batch: &mut Batch, turn: &Turn) {
    let query = sql::query(
        "INSERT INTO turns (id, tenant, session_id, number, task_name, task_uid, applied, stored, pod_name, plan, created_at,
                            owner, input_bytes, imported)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, FALSE)",
    )
    .bind(&turn.id)
    .bind(&turn.tenant)
    .bind(&turn.session_id)
    .bind(turn.number)
    .bind(&turn.task_name)
    .bind(&turn.task_uid)
    .bind(turn.applied)
    .bind(turn.stored)
    .bind(&turn.pod_name)
    .bind(Json(&turn.plan))
    .bind(turn.created_at)
    .bind(&turn.owner)
    .bind(turn.input_bytes as i64);
    batch.add(query);
    // It always moves, so that whoever read the session as idle can tell that it no longer is.
    let query = sql::query(
        "UPDATE sessions SET updated_at = CASE WHEN updated_at < $2 THEN $2 ELSE updated_at + 1 END, environment = $3
         WHERE id = $1",
    );
    let environment = turn.plan.environment.as_ref().map(|environment| &environment.id);
    batch.add(query.bind(&turn.session_id).bind(turn.created_at).bind(environment));
}

async fn open_session(tx: &mut Connection, new: &NewTurn, opening: &Opening) -> Result<()> {
    let mut batch = Batch::default();
    batch.add(holds::insert_owner(&new.tenant, &new.session_id));
    let query = sql::query(
        "INSERT INTO sessions (id, tenant, harness, harness_id, base, origin, stored, checkpoint, created_at, updated_at,
                               end_user, principal, first_metadata)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $9, $10, $11, $12)",
    )
    .bind(&new.session_id)
    .bind(&new.tenant)
    .bind(&new.plan.harness)
    .bind(id::harness(&new.tenant, &new.plan.harness))
    .bind(&new.plan.base)
    .bind(opening.origin.as_ref().map(Json))
    .bind(new.head.store)
    .bind(opening.checkpoint.as_ref().map(Json))
    .bind(now())
    .bind(&new.plan.user)
    .bind(&new.principal)
    .bind(json!(new.metadata).to_string());
    batch.add(query);
    let labels =
        new.metadata.iter().filter_map(|(key, value)| Some((key, sessions::label_text(value)?))).take(MAX_LABELS);
    batch.insert(
        "session_labels",
        labels.map(|(key, text)| [(&new.session_id).into(), sessions::label(&new.tenant, key, &text).into()]),
    );
    batch.insert("recaps", (!opening.recap.is_empty()).then(|| [(&new.session_id).into(), (&opening.recap).into()]));
    batch.run(tx).await?;
    let mut previous = None;
    for (number, exchange) in (1..).zip(new.imported(opening)) {
        previous = Some(import(tx, new, number, exchange, previous).await?);
    }
    Ok(())
}

/// Makes a finished turn of an exchange that took place elsewhere, and returns its id.
async fn import(
    tx: &mut Connection,
    new: &NewTurn,
    number: i64,
    exchange: &Exchange,
    previous: Option<String>,
) -> Result<String> {
    let metadata = ["session_id", "harness_id"].map(|key| (key.to_owned(), json!(new.head.metadata.get(key))));
    let head = Head {
        id: id::new_response(),
        created_at: new.head.created_at,
        previous_response_id: previous,
        store: true,
        metadata: metadata.into_iter().chain([("imported".into(), true.into())]).collect(),
        ..Head::default()
    };
    let query = sql::query(
        "INSERT INTO turns (id, tenant, session_id, number, plan, outcome, created_at, finished_at, task_name, pod_name, applied, imported, stored, settled)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $7, '', '', FALSE, TRUE, TRUE, TRUE)",
    )
    .bind(&head.id)
    .bind(&new.tenant)
    .bind(&new.session_id)
    .bind(number)
    .bind(Json(new.plan.outline()))
    .bind(Json(Outcome::Completed))
    .bind(now());
    let mut batch = Batch::default();
    batch.add(query);
    let frames =
        [Frame::Text { item: String::new(), delta: exchange.assistant.clone() }, Frame::Done { item: String::new() }];
    let facts: Vec<_> = frames
        .map(|frame| Fact::Frame { frame, cursor: 0 })
        .into_iter()
        .chain([Fact::End(Outcome::Completed)])
        .collect();
    let items = Input::from_text(&exchange.user).items;
    let input = [Json(Prompt::default()).into(), Json(&items).into()];
    NewResponse { head: &head, items: &items, input, secret: None, facts: &facts }.insert(&mut batch, &new.tenant);
    batch.run(tx).await?;
    Ok(head.id)
}

struct NewResponse<'a> {
    head: &'a Head,
    items: &'a [Value],
    /// The JSON of its prompt and of `items`.
    input: [sql::Value; 2],
    secret: Option<String>,
    /// None, or all of the turn's.
    facts: &'a [Fact],
}

impl NewResponse<'_> {
    fn insert(self, batch: &mut Batch, tenant: &str) {
        let Self { head, items, input: [prompt, items_json], secret, facts } = self;
        let mut fold = Fold::new(head.clone());
        facts.iter().for_each(|fact| fold.apply(fact));
        let events = fold.take_events();
        let body = fold.outcome().map(|_| fold.response().to_json());
        // The output of a turn that runs is counted when it ends.
        let output_bytes =
            body.as_ref().map_or(0, |body| events.iter().fold(body.len(), |sum, event| sum + event.json.len()));
        let said = said(items);
        let query = sql::query(
            "INSERT INTO responses (id, hidden, title, head, body, charged_to, stored_bytes) VALUES ($1, $2, $3, $4, $5, $6, $7)",
        )
        .bind(&head.id)
        .bind(!head.store)
        .bind(clip(said.trim().lines().next().unwrap_or_default(), MAX_TITLE_BYTES))
        .bind(Json(head))
        .bind(body)
        .bind(tenant)
        .bind((prompt.length() + items_json.length() + output_bytes) as i64);
        batch.add(query);
        let query = sql::query("INSERT INTO inputs (response_id, secret, prompt, items) VALUES ($1, $2, $3, $4)");
        batch.add(query.bind(&head.id).bind(secret).bind(prompt).bind(items_json));
        search::insert(batch, &head.id, &said);
        batch.insert("events", events.iter().map(|event| append::event_row(&head.id, event)));
    }
}
