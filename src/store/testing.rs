//! Empty ledgers of each kind, and turns to put in them. `hack/test-rust` starts the servers.

use std::sync::Arc;

use futures::TryStreamExt;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

use super::*;
use crate::link::{Binding, Dispatch, Fact, Frame, Head, Outcome, Prompt, TurnOptions};
use crate::memory_budget::{MemoryBudget, Purpose, Share};
use crate::uhp::id;

pub const ROOMY: Limits = Limits { unfinished: 1000, per_minute: 0, stored_bytes: 0, applied: None, of_harness: None };

pub struct TestStore {
    pub ledger: Ledger,
    pub blobs: Blobs,
    pub url: Option<String>,
    pub folder: TempDir,
}

impl TestStore {
    pub async fn on_sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        let ledger = Ledger::in_file(&folder.path().join("ledger.db")).await.unwrap();
        Self {
            blobs: Blobs::in_folder(ledger.clone(), &folder.path().join("blobs")).unwrap(),
            ledger,
            url: None,
            folder,
        }
    }

    /// With its blobs on S3.
    pub async fn on_postgres() -> Self {
        let variable = |name| std::env::var(name).expect("hack/test-rust runs these tests with their servers");
        let server = variable("UHP_TEST_POSTGRES");
        let name = format!("t{}", uuid::Uuid::new_v4().simple());
        let mut connection = PgConnection::connect(&server).await.unwrap();
        sqlx::query(AssertSqlSafe(format!("CREATE SCHEMA {name}"))).execute(&mut connection).await.unwrap();
        let url = format!("{server}?options=-csearch_path%3D{name}");
        let ledger = Ledger::on_postgres(&url).await.unwrap();
        let bucket = format!("{}/{name}", variable("UHP_TEST_BUCKET")).parse().unwrap();
        let blobs = Blobs::in_bucket(ledger.clone(), &bucket, std::env::vars().collect()).unwrap();
        Self { ledger, blobs, url: Some(url), folder: TempDir::new().unwrap() }
    }

    pub async fn reopen(&self) -> anyhow::Result<Ledger> {
        match &self.url {
            Some(url) => Ledger::on_postgres(url).await,
            None => Ledger::in_file(&self.folder.path().join("ledger.db")).await,
        }
    }

    /// The ledger as another replica has it. Only on PostgreSQL do signals leave a process.
    pub async fn replica(&self) -> Ledger {
        if self.url.is_some() {
            self.reopen().await.unwrap()
        } else {
            Ledger::start((self.ledger.writer.clone(), self.ledger.readers.clone()))
        }
    }
}

pub async fn on_each_database(test: impl AsyncFn(TestStore)) {
    eprintln!("on SQLite");
    test(TestStore::on_sqlite().await).await;
    eprintln!("on PostgreSQL");
    test(TestStore::on_postgres().await).await;
}

pub fn plan() -> Plan {
    let harness = "h".into();
    let base = "claude-code".into();
    let options = TurnOptions::for_tests();
    Plan {
        harness,
        base,
        options,
        own_model: None,
        servers: Vec::new(),
        env: Vec::new(),
        mounts: Vec::new(),
        pod: Default::default(),
        engine: None,
        traceparent: None,
        budget: Default::default(),
        egress: Vec::new(),
        is_proxied: false,
        has_check: false,
        check_retries: 0,
        has_setup: false,
        git: None,
        user: None,
        labels: Default::default(),
        notify: Vec::new(),
        openai_client: None,
        batch: None,
        environment: None,
        memory: None,
        keep_model_calls_hours: None,
    }
}

pub async fn new_turn(ledger: &Ledger, session: &str) -> NewTurn {
    let id = id::new_response();
    NewTurn {
        opening: ledger.latest_turn("a", session).await.unwrap().is_none().then(Opening::default),
        resumes: None,
        receipt: None,
        principal: None,
        transcript: None,
        message_id: None,
        metadata: Default::default(),
        secret: None,
        grants: Vec::new(),
        needs_leader: false,
        head: Head { id: id.clone(), store: true, ..Head::default() },
        tenant: "a".into(),
        session_id: session.into(),
        task_name: id.clone(),
        task_uid: None,
        plan: plan(),
        prompt: Prompt::default(),
        input_items: Vec::new(),
    }
}

pub async fn admit(ledger: &Ledger, session: &str) -> Admitted {
    ledger.admit(new_turn(ledger, session).await, ROOMY).await.unwrap()
}

/// A new turn, whose session has a Pod.
pub async fn admitted(ledger: &Ledger, session: &str) -> Turn {
    let Admitted::Turn(turn) = admit(ledger, session).await else { panic!("it was refused") };
    if turn.pod_name.is_empty() {
        ledger.endless_term().bind_pod(&turn, &format!("pod-{}", turn.id)).await.unwrap();
    }
    ledger.turn("a", &turn.id).await.unwrap().unwrap()
}

pub fn dispatched(turn: &Turn) -> Fact {
    let binding = Binding { pod_name: turn.pod_name.clone(), pod_uid: turn.pod_name.clone(), ..Binding::default() };
    Fact::Dispatched(Dispatch { binding, at: 1, restorable: false })
}

/// The lease of the turn as it was read, whichever replica that names.
pub fn lease(ledger: &Ledger, turn: &Turn) -> TurnLease {
    TurnLease::new(ledger, turn)
}

pub async fn append(ledger: &Ledger, turn: &Turn, facts: Vec<Fact>) {
    let mut replay = Replay::default();
    assert!(ledger.catch_up(&turn.id, &mut replay).await.unwrap().is_ok(), "it has ended");
    let append = Arc::new(Append::fold(&mut replay.fold.unwrap(), replay.position, facts));
    // As after a commit whose answer was lost.
    for _ in 0..2 {
        lease(ledger, turn).append(append.clone()).await.unwrap();
    }
}

/// A share of memory that no other test uses.
pub fn share() -> Share {
    MemoryBudget::for_limit(1 << 30).share("a", Purpose::Answer)
}

/// All of a response's events, with their pieces put back.
pub async fn whole_events(ledger: &Ledger, id: &str) -> Vec<Event> {
    let mut events = Vec::new();
    loop {
        let (page, has_more) = ledger.events(id, events.len() as u64, &share()).await.unwrap();
        for event in page.events {
            let json = ledger.expand(id, event.json, &share()).try_collect().await.unwrap();
            events.push(Event { json, ..event });
        }
        if !has_more {
            return events;
        }
    }
}

/// A turn that has run and left its Pod idle.
pub async fn finished(ledger: &Ledger, session: &str) -> Turn {
    let turn = admitted(ledger, session).await;
    append(ledger, &turn, vec![dispatched(&turn), Fact::End(Outcome::Completed)]).await;
    lease(ledger, &turn).settle().await.unwrap();
    turn
}

pub fn says(text: &str) -> Fact {
    Fact::Frame { frame: Frame::Text { item: "0".into(), delta: text.into() }, cursor: 0 }
}
