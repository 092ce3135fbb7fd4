//! The firings of triggers, from the transaction that records their cause until their end.

use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::FromRow;
use sqlx::types::Json;

use super::runs::stored_by_name;
use super::sql::Value;
use super::{Connection, Ledger, Result, RunDetails, RunState, Signal, Thread, now, sql};
use crate::checkpoint::Digest;

/// How many of a trigger's firings may be unfinished.
pub const MAX_OPEN_FIRINGS: i64 = 1000;
/// How many bytes the events of all of a tenant's unfinished firings may have.
const MAX_OPEN_BYTES: i64 = 256 << 20;
/// How long an ended firing is listed, and keeps a repeat of its delivery from firing.
const KEPT_MS: i64 = 7 * 24 * 3_600_000;

/// A trigger's resource.
pub struct TriggerRef {
    pub id: String,
    pub tenant: String,
    pub name: String,
}

/// What the leader keeps of a trigger between its firings.
#[derive(Clone, Debug, Default, FromRow, PartialEq)]
pub struct TriggerCursor {
    /// The generation of the spec under which its failures were counted.
    pub generation: i64,
    /// The schedule that `scheduled_until` is about.
    pub schedule: Option<String>,
    /// Each time up to this one has its firing.
    pub scheduled_until: i64,
    /// The last value of the annotation that has fired.
    pub run_now: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FiringCause {
    Schedule,
    Webhook,
    Manual,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResourceKind {
    Task,
    Batch,
}

stored_by_name!(FiringCause);
stored_by_name!(ResourceKind);

pub struct NewFiring<'a> {
    pub cause: FiringCause,
    /// The same whenever the cause is reported, such as a time or a delivery's id.
    pub id: &'a str,
    pub event_type: &'a str,
    pub event: &'a serde_json::Value,
}

#[derive(Clone, Debug, FromRow)]
pub struct Firing {
    pub key: String,
    /// In the order of arrival, from 1.
    pub number: i64,
    #[sqlx(try_from = "String")]
    pub cause: FiringCause,
    pub event_type: String,
    #[sqlx(try_from = "String")]
    pub state: RunState,
    /// The key of the issue or pull request that it is about.
    pub thread: Option<String>,
    /// It continues that thread's session, and its event has been replaced by the text to send.
    pub is_follow_up: bool,
    resource: Option<String>,
    #[sqlx(json(nullable))]
    pub ending: Option<RunDetails>,
    pub created_at: i64,
}

#[derive(Debug)]
pub enum Added {
    New(Firing),
    Repeat(Firing),
    /// The trigger has [`MAX_OPEN_FIRINGS`], or its tenant's events take too many bytes.
    Full,
}

/// What changes together with a firing.
#[derive(Default)]
pub struct FiringChange<'a> {
    pub thread: Option<&'a Thread>,
    pub event: Option<&'a serde_json::Value>,
}

impl Firing {
    /// What it made, for as long as that is kept.
    pub fn resource(&self) -> Option<ResourceKind> {
        self.resource.clone()?.try_into().ok()
    }

    pub fn set_resource(&mut self, kind: Option<ResourceKind>) {
        self.resource = kind.and_then(|kind| json!(kind).as_str().map(str::to_owned));
    }

    pub fn end(&mut self, state: RunState, ending: RunDetails) {
        self.state = state;
        self.ending = Some(ending);
    }

    /// A firing that waits. It is not stored.
    pub fn new(key: String, number: i64, cause: FiringCause) -> Self {
        Self {
            key,
            number,
            cause,
            event_type: String::new(),
            state: if cause == FiringCause::Webhook { RunState::Received } else { RunState::Waiting },
            thread: None,
            is_follow_up: false,
            resource: None,
            ending: None,
            created_at: now(),
        }
    }
}

macro_rules! is_open {
    () => {
        "state IN ('received', 'waiting', 'starting', 'running')"
    };
}

macro_rules! firings_where {
    ($($condition:expr),*) => {
        sql::query_as(concat!(
            "SELECT key, number, cause, event_type, state, thread, is_follow_up, resource, ending, created_at
             FROM firings WHERE trigger_id = $1 AND ",
            $($condition),*
        ))
    };
}

impl Ledger {
    /// Records a firing, unless its cause has one.
    pub async fn add_firing(&self, trigger: &TriggerRef, new: NewFiring<'_>) -> Result<Added> {
        let key =
            Digest::of(json!([trigger.id, new.cause, new.id]).to_string().as_bytes()).to_string()[..32].to_owned();
        let mut tx = self.writer.begin(&[]).await?;
        // This locks the trigger's row, so its firings are committed in the order of their numbers.
        let query = sql::query_scalar(
            "INSERT INTO triggers (id, tenant, name, last_number) VALUES ($1, $2, $3, 1)
             ON CONFLICT (id) DO UPDATE SET last_number = triggers.last_number + 1 RETURNING last_number",
        );
        let number = query.bind(&trigger.id).bind(&trigger.tenant).bind(&trigger.name).fetch_one(&mut *tx).await?;
        if let Some(first) = firings_where!("key = $2").bind(&trigger.id).bind(&key).fetch_optional(&mut *tx).await? {
            return Ok(Added::Repeat(first));
        }
        let query = sql::query_as::<(i64, i64)>(concat!(
            "SELECT COUNT(*) FILTER (WHERE trigger_id = $1), CAST(COALESCE(SUM(event_bytes), 0) AS BIGINT) FROM firings
             WHERE trigger_id IN (SELECT id FROM triggers WHERE tenant = $2) AND ",
            is_open!()
        ));
        let (count, bytes) = query.bind(&trigger.id).bind(&trigger.tenant).fetch_one(&mut *tx).await?;
        let event = Value::from(Json(new.event));
        let event_bytes = event.length() as i64;
        if count >= MAX_OPEN_FIRINGS || bytes + event_bytes > MAX_OPEN_BYTES {
            return Ok(Added::Full);
        }
        let firing = Firing { event_type: new.event_type.to_owned(), ..Firing::new(key, number, new.cause) };
        let query = sql::query(
            "INSERT INTO firings (trigger_id, key, number, cause, event_type, event, event_bytes, state, created_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        );
        let query = query.bind(&trigger.id).bind(&firing.key).bind(number).bind(new.cause).bind(new.event_type);
        query.bind(event).bind(event_bytes).bind(firing.state).bind(firing.created_at).execute(&mut *tx).await?;
        tx.signal(trigger.signal());
        tx.commit().await.map(|()| Added::New(firing))
    }

    /// Those that have not ended, oldest first.
    pub async fn open_firings(&self, trigger_id: &str) -> Result<Vec<Firing>> {
        let mut open: Vec<Firing> = firings_where!(is_open!()).bind(trigger_id).fetch_all(&self.readers).await?;
        // With ORDER BY, a database might walk all of the trigger's firings.
        open.sort_by_key(|firing| firing.number);
        Ok(open)
    }

    /// The latest first.
    pub async fn firings(&self, trigger_id: &str, before: i64, limit: u32) -> Result<Vec<Firing>> {
        let query = firings_where!("number < $2 ORDER BY number DESC LIMIT $3");
        query.bind(trigger_id).bind(before).bind(limit).fetch_all(&self.readers).await
    }

    /// Some of the ended firings that still have a resource, apart from the latest `kept`.
    pub async fn firings_past_history(&self, trigger_id: &str, kept: u32) -> Result<Vec<Firing>> {
        let query =
            firings_where!("resource IS NOT NULL AND NOT ", is_open!(), " ORDER BY number DESC LIMIT 100 OFFSET $2");
        query.bind(trigger_id).bind(kept).fetch_all(&self.readers).await
    }

    /// Null once the firing has started or ended.
    pub async fn event_of(&self, trigger_id: &str, firing: &Firing) -> Result<serde_json::Value> {
        let query =
            sql::query_scalar::<Option<Json<_>>>("SELECT event FROM firings WHERE trigger_id = $1 AND key = $2");
        let event = query.bind(trigger_id).bind(&firing.key).fetch_one(&self.readers).await?;
        Ok(event.map(|Json(event)| event).unwrap_or_default())
    }

    /// Stores a firing that had not ended, and counts its end towards a pause.
    pub async fn save_firing(&self, trigger_id: &str, firing: &Firing, change: FiringChange<'_>) -> Result<()> {
        let mut tx = self.writer.begin(&[]).await?;
        let query = sql::query(concat!(
            "UPDATE firings SET state = $3, thread = $4, is_follow_up = $5, resource = $6, ending = $7,
                                event = CASE WHEN $8 THEN COALESCE($9, event) END
             WHERE trigger_id = $1 AND key = $2 AND ",
            is_open!()
        ));
        let needs_event = matches!(firing.state, RunState::Received | RunState::Waiting | RunState::Starting);
        let query = query.bind(trigger_id).bind(&firing.key).bind(firing.state).bind(&firing.thread);
        let query = query.bind(firing.is_follow_up).bind(&firing.resource).bind(firing.ending.as_ref().map(Json));
        if query.bind(needs_event).bind(change.event.map(Json)).execute(&mut *tx).await? == 0 {
            return Ok(());
        }
        if matches!(firing.state, RunState::Completed | RunState::Failed) {
            let query =
                sql::query("UPDATE triggers SET failures = CASE WHEN $2 THEN failures + 1 ELSE 0 END WHERE id = $1");
            query.bind(trigger_id).bind(firing.state == RunState::Failed).execute(&mut *tx).await?;
        }
        if let Some(thread) = change.thread {
            thread.upsert(trigger_id).execute(&mut *tx).await?;
        }
        tx.commit().await
    }

    pub async fn forget_resource(&self, trigger_id: &str, firing: &Firing) -> Result<()> {
        let query = sql::query("UPDATE firings SET resource = NULL WHERE trigger_id = $1 AND key = $2");
        query.bind(trigger_id).bind(&firing.key).execute(&self.writer).await.map(drop)
    }

    pub async fn trigger_cursor(&self, trigger_id: &str) -> Result<TriggerCursor> {
        let query = sql::query_as("SELECT generation, schedule, scheduled_until, run_now FROM triggers WHERE id = $1");
        Ok(query.bind(trigger_id).fetch_optional(&self.readers).await?.unwrap_or_default())
    }

    /// A new generation begins without failures.
    pub async fn save_trigger_cursor(&self, trigger: &TriggerRef, cursor: &TriggerCursor) -> Result<()> {
        let query = sql::query(
            "INSERT INTO triggers (id, tenant, name, generation, schedule, scheduled_until, run_now)
             VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (id) DO UPDATE
             SET failures = CASE WHEN triggers.generation = $4 THEN triggers.failures ELSE 0 END,
                 generation = $4, schedule = $5, scheduled_until = $6, run_now = $7",
        );
        let query = query.bind(&trigger.id).bind(&trigger.tenant).bind(&trigger.name).bind(cursor.generation);
        let query = query.bind(&cursor.schedule).bind(cursor.scheduled_until).bind(&cursor.run_now);
        query.execute(&self.writer).await.map(drop)
    }

    /// How many of the trigger's firings have failed in a row.
    pub async fn trigger_failures(&self, trigger_id: &str) -> Result<i64> {
        let query = sql::query_scalar("SELECT failures FROM triggers WHERE id = $1");
        Ok(query.bind(trigger_id).fetch_optional(&self.readers).await?.unwrap_or_default())
    }

    pub async fn forget_failures(&self, trigger: &TriggerRef) -> Result<()> {
        let mut tx = self.writer.begin(&[]).await?;
        sql::query("UPDATE triggers SET failures = 0 WHERE id = $1").bind(&trigger.id).execute(&mut *tx).await?;
        tx.signal(trigger.signal());
        tx.commit().await
    }

    pub async fn expire_firings(&self) -> Result<()> {
        let query =
            sql::query(concat!("DELETE FROM firings WHERE created_at < $1 AND resource IS NULL AND NOT ", is_open!()));
        query.bind(now() - KEPT_MS).execute(&self.writer).await.map(drop)
    }
}

/// Before an import, marks the ledger's own firings by a negative number.
pub(super) async fn set_aside(tx: &mut Connection) -> Result<()> {
    // This locks the triggers' rows, so that no firing is added meanwhile.
    sql::query("UPDATE triggers SET last_number = last_number").execute(&mut *tx).await?;
    sql::query("UPDATE firings SET number = -number").execute(tx).await.map(drop)
}

/// After an import, numbers the firings that were set aside so that they follow the archive's.
pub(super) async fn append_those_set_aside(tx: &mut Connection) -> Result<()> {
    let query = sql::query(
        "UPDATE firings SET number = (SELECT last_number FROM triggers WHERE id = trigger_id) - number WHERE number < 0",
    );
    query.execute(&mut *tx).await?;
    let query = sql::query(
        "UPDATE triggers SET last_number = (SELECT MAX(number) FROM firings WHERE trigger_id = id)
         WHERE EXISTS (SELECT 1 FROM firings WHERE trigger_id = id AND number > last_number)",
    );
    query.execute(tx).await.map(drop)
}

impl TriggerRef {
    pub fn of(resource: &impl ResourceExt) -> Self {
        Self {
            id: resource.uid().unwrap_or_default(),
            tenant: resource.namespace().unwrap_or_default(),
            name: resource.name_any(),
        }
    }

    fn signal(&self) -> Signal {
        Signal::Triggered { tenant: self.tenant.clone(), name: self.name.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::testing::{TestStore, on_each_database};

    fn trigger() -> TriggerRef {
        TriggerRef { id: "t".into(), tenant: "a".into(), name: "name".into() }
    }

    async fn add(ledger: &Ledger, id: &str) -> Added {
        let new = NewFiring { cause: FiringCause::Webhook, id, event_type: "", event: &json!({"text": "\0"}) };
        ledger.add_firing(&trigger(), new).await.unwrap()
    }

    #[tokio::test]
    async fn deliveries_that_race_fire_once_for_each_id() {
        on_each_database(async |store| {
            let added = futures::future::join_all(["a", "b", "a", "a", "b"].map(|id| add(&store.ledger, id))).await;
            assert_eq!(added.iter().filter(|added| matches!(added, Added::New(_))).count(), 2);
            let open = store.ledger.open_firings("t").await.unwrap();
            assert_eq!(open.iter().map(|firing| firing.number).collect::<Vec<_>>(), [1, 2]);
        })
        .await;
    }

    #[tokio::test]
    async fn an_import_keeps_what_a_trigger_has_accepted_on_the_new_ledger() {
        on_each_database(async |new| {
            let old = TestStore::on_sqlite().await;
            for id in ["old", "both"] {
                add(&old.ledger, id).await;
            }
            let cursor = TriggerCursor { scheduled_until: 7, ..TriggerCursor::default() };
            old.ledger.save_trigger_cursor(&trigger(), &cursor).await.unwrap();
            let mut archive = Vec::new();
            old.blobs.export(&mut archive).await.unwrap();
            for id in ["new", "both"] {
                add(&new.ledger, id).await;
            }

            new.blobs.import(&mut &*archive).await.unwrap();
            assert_eq!(new.ledger.trigger_cursor("t").await.unwrap(), cursor);
            for (id, number) in [("old", 1), ("both", 2), ("new", 3)] {
                assert!(matches!(add(&new.ledger, id).await, Added::Repeat(first) if first.number == number), "{id}");
            }
            assert!(matches!(add(&new.ledger, "next").await, Added::New(firing) if firing.number == 4));
        })
        .await;
    }

    #[tokio::test]
    async fn an_end_counts_once_erases_the_event_and_still_keeps_a_repeat_out() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let Added::New(mut firing) = add(ledger, "a").await else { panic!("it is not new") };
            assert_eq!(ledger.event_of("t", &firing).await.unwrap()["text"], "\0");
            firing.set_resource(Some(ResourceKind::Task));
            firing.end(RunState::Failed, RunDetails::new("Why", ""));
            for _ in 0..2 {
                ledger.save_firing("t", &firing, FiringChange::default()).await.unwrap();
            }
            assert_eq!(ledger.trigger_failures("t").await.unwrap(), 1);
            assert!(ledger.event_of("t", &firing).await.unwrap().is_null());
            assert!(matches!(add(ledger, "a").await, Added::Repeat(_)));
            for (kept, past) in [(1, 0), (0, 1)] {
                assert_eq!(ledger.firings_past_history("t", kept).await.unwrap().len(), past);
            }

            let edited = TriggerCursor { generation: 2, ..TriggerCursor::default() };
            ledger.save_trigger_cursor(&trigger(), &edited).await.unwrap();
            assert_eq!(
                (ledger.trigger_cursor("t").await.unwrap(), ledger.trigger_failures("t").await.unwrap()),
                (edited, 0)
            );
        })
        .await;
    }
}
