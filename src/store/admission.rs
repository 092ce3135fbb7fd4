//! The transaction that admits a turn, and opens its session if it is the first.

use serde_json::{Value, json};
use sqlx::types::Json;

use super::turns::turn_columns;
use super::{
    Connection, Grant, Ledger, LimitExceeded, Limits, Origin, Plan, Receipt, Result, Signal, Turn, holds, limits, log,
    now, requests, sql,
};
use crate::checkpoint::Root;
use crate::link::{Fact, Fold, Frame, Head, Outcome, Prompt};
use crate::text::clip;
use crate::uhp::{Exchange, Input, id, said};

const MAX_TITLE_BYTES: usize = 120;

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
    pub plan: Plan,
    pub prompt: Prompt,
    /// A secret answer, sealed.
    pub secret: Option<String>,
    pub input_items: Vec<Value>,
    pub grants: Vec<Grant>,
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

impl Ledger {
    /// Records all of it or nothing.
    pub async fn admit(&self, new: NewTurn, limits: Limits) -> Result<Admitted> {
        let mut tx = self.writer.begin().await?;
        if let Some(receipt) = &new.receipt
            && !requests::insert(&mut tx, &new.tenant, &new.head.id, receipt).await?
        {
            return Ok(Admitted::Repeat);
        }
        if let Some(excess) = limits::enter(&mut tx, &new.tenant, limits, now()).await? {
            return Ok(Admitted::OverLimit(excess));
        }
        if let Some(opening) = &new.opening {
            open_session(&mut tx, &new, opening).await?;
        } else if let Some(refusal) = enter_session(&mut tx, &new).await? {
            return Ok(refusal);
        }
        for grant in &new.grants {
            if !holds::grant(&mut tx, &new.tenant, &new.session_id, grant).await? {
                return Ok(Admitted::Gone(grant.from.clone()));
            }
        }
        let turn: Option<Turn> = sql::query_as(concat!(
            "INSERT INTO turns (id, tenant, session_id, task_name, task_uid, applied, imported, stored, plan, created_at, pod_name, number)
             VALUES ($1, $2, $3, $4, $5, $6, FALSE, $7, $8, $9, COALESCE((SELECT pod_name FROM bindings WHERE session_id = $3), ''),
                     (SELECT COALESCE(MAX(number), 0) + 1 FROM turns WHERE session_id = $3))
             ON CONFLICT (session_id) WHERE outcome IS NULL DO NOTHING RETURNING ",
            turn_columns!(),
        ))
        .bind(&new.head.id)
        .bind(&new.tenant)
        .bind(&new.session_id)
        .bind(&new.task_name)
        .bind(&new.task_uid)
        .bind(new.task_uid.is_some())
        .bind(new.head.store)
        .bind(Json(&new.plan))
        .bind(now())
        .fetch_optional(&mut *tx)
        .await?;
        let Some(turn) = turn else { return Ok(Admitted::SessionBusy) };
        insert_response(&mut tx, &new.head, &new.prompt, &new.input_items, &[]).await?;
        if let Some(secret) = &new.secret {
            sql::query("UPDATE inputs SET secret = $2 WHERE response_id = $1")
                .bind(&new.head.id)
                .bind(secret)
                .execute(&mut *tx)
                .await?;
        }
        tx.signal(Signal::Admitted(turn.id.clone()));
        tx.commit().await?;
        Ok(Admitted::Turn(Box::new(turn)))
    }
}

async fn open_session(tx: &mut Connection, new: &NewTurn, opening: &Opening) -> Result<()> {
    holds::insert_owner(tx, &new.tenant, &new.session_id).await?;
    sql::query(
        "INSERT INTO sessions (id, tenant, harness, harness_id, base, origin, stored, checkpoint, created_at, updated_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $9)",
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
    .execute(&mut *tx)
    .await?;
    if !opening.recap.is_empty() {
        sql::query("INSERT INTO recaps VALUES ($1, $2)")
            .bind(&new.session_id)
            .bind(&opening.recap)
            .execute(&mut *tx)
            .await?;
    }
    let mut previous = None;
    for (number, exchange) in (1..).zip(opening.imported.iter().filter(|_| new.head.store)) {
        previous = Some(import(tx, new, number, exchange, previous).await?);
    }
    Ok(())
}

async fn enter_session(tx: &mut Connection, new: &NewTurn) -> Result<Option<Admitted>> {
    // It always moves, so that whoever read the session as idle can tell that it no longer is.
    let query = sql::query(
        "UPDATE sessions SET updated_at = CASE WHEN updated_at < $2 THEN $2 ELSE updated_at + 1 END WHERE id = $1 AND NOT deleted",
    );
    if query.bind(&new.session_id).bind(now()).execute(&mut *tx).await? == 0 {
        return Ok(Some(Admitted::Gone(new.session_id.clone())));
    }
    let Some(resumed) = new.resumes else { return Ok(None) };
    let query = sql::query_scalar(
        "SELECT EXISTS (SELECT 1 FROM turns WHERE session_id = $1 AND number > $2 AND (started_at IS NOT NULL OR outcome IS NULL))",
    );
    let is_passed_over: bool = query.bind(&new.session_id).bind(resumed).fetch_one(tx).await?;
    Ok(is_passed_over.then_some(Admitted::PassedOver))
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
    sql::query(
        "INSERT INTO turns (id, tenant, session_id, number, plan, outcome, created_at, finished_at, task_name, pod_name, applied, imported, stored, settled)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $7, '', '', FALSE, TRUE, TRUE, TRUE)",
    )
    .bind(&head.id)
    .bind(&new.tenant)
    .bind(&new.session_id)
    .bind(number)
    .bind(Json(new.plan.outline()))
    .bind(Json(Outcome::Completed))
    .bind(now())
    .execute(&mut *tx)
    .await?;
    let frames =
        [Frame::Text { item: String::new(), delta: exchange.assistant.clone() }, Frame::Done { item: String::new() }];
    let facts: Vec<_> = frames
        .map(|frame| Fact::Frame { frame, cursor: 0 })
        .into_iter()
        .chain([Fact::End(Outcome::Completed)])
        .collect();
    insert_response(tx, &head, &Prompt::default(), &Input::from_text(&exchange.user).items, &facts).await?;
    Ok(head.id)
}

/// `facts` are none, or all of the turn's.
async fn insert_response(
    tx: &mut Connection,
    head: &Head,
    prompt: &Prompt,
    items: &[Value],
    facts: &[Fact],
) -> Result<()> {
    let mut fold = Fold::new(head.clone());
    facts.iter().for_each(|fact| fold.apply(fact));
    sql::query("INSERT INTO responses (id, hidden, title, head, body) VALUES ($1, $2, $3, $4, $5)")
        .bind(&head.id)
        .bind(!head.store)
        .bind(clip(said(items).trim().lines().next().unwrap_or_default(), MAX_TITLE_BYTES))
        .bind(Json(head))
        .bind(fold.outcome().map(|_| fold.response().to_json()))
        .execute(&mut *tx)
        .await?;
    sql::query("INSERT INTO inputs (response_id, prompt, items) VALUES ($1, $2, $3)")
        .bind(&head.id)
        .bind(Json(prompt))
        .bind(Json(items))
        .execute(&mut *tx)
        .await?;
    log::insert_events(tx, &head.id, &fold.take_events()).await
}
