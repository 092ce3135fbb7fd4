use tempfile::TempDir;

use super::*;
use crate::link::{Binding, Cause, Dispatch, Fact, Failure, Fold, Head, Outcome, Prompt, Terms, Transport};
use crate::uhp::id;

pub async fn ledger() -> (Ledger, TempDir) {
    let folder = TempDir::new().unwrap();
    (Ledger::open(&folder.path().join("ledger.db")).await.unwrap(), folder)
}

pub fn plan() -> Plan {
    let terms = Terms {
        model: "sonnet".into(),
        max_step: None,
        timeout_seconds: 60,
        stall_seconds: 60,
        max_output_bytes: 1 << 20,
        transport: Transport::Log,
    };
    Plan { harness: "h".into(), base: "claude-code".into(), terms, env: Vec::new(), pod: Default::default() }
}

async fn admit(ledger: &Ledger, session: &str) -> Admitted {
    let id = id::new_response();
    let new = NewTurn {
        head: Head { id: id.clone(), store: true, ..Head::default() },
        tenant: "a".into(),
        session_id: session.into(),
        task_name: id.clone(),
        task_uid: None,
        pod_name: format!("pod-{id}"),
        plan: plan(),
        prompt: Prompt::default(),
        input_items: Vec::new(),
    };
    ledger.admit(new).await.unwrap()
}

pub async fn admitted(ledger: &Ledger, session: &str) -> Turn {
    match admit(ledger, session).await {
        Admitted::Turn(turn) => *turn,
        refused => panic!("{refused:?}"),
    }
}

fn dispatched(turn: &Turn) -> Fact {
    Fact::Dispatched(Dispatch { binding: Binding { pod_name: turn.pod_name.clone(), ..Binding::default() }, at: 1 })
}

async fn append(ledger: &Ledger, turn: &Turn, facts: Vec<Fact>) {
    let Log::Running { head, facts: earlier } = ledger.log(&turn.id).await.unwrap() else { panic!("it has ended") };
    let append = Arc::new(Append::fold(turn, &mut Fold::replay(head, &earlier), earlier.len(), facts));
    // As after a commit whose answer was lost.
    for _ in 0..2 {
        ledger.append(append.clone()).await.unwrap();
    }
}

#[tokio::test]
async fn a_session_admits_one_turn_at_a_time_and_keeps_its_pod() {
    let (ledger, _folder) = ledger().await;
    let attempts = futures::future::join_all((0..8).map(|_| admit(&ledger, "s"))).await;
    assert_eq!(attempts.iter().filter(|attempt| matches!(attempt, Admitted::SessionBusy)).count(), 7);

    let first = ledger.latest_turn("a", "s").await.unwrap().unwrap();
    append(&ledger, &first, vec![dispatched(&first), Fact::End(Outcome::Completed)]).await;
    assert_eq!(admitted(&ledger, "s").await.pod_name, first.pod_name);
}

#[tokio::test]
async fn a_session_expires_only_with_a_pod_that_it_has_used() {
    let (ledger, _folder) = ledger().await;
    let lost = || Fact::PodLost(Failure::new(Cause::Interrupted, "gone"));
    let unstarted = admitted(&ledger, "s").await;
    append(&ledger, &unstarted, vec![lost()]).await;

    let started = admitted(&ledger, "s").await;
    assert_ne!(started.pod_name, unstarted.pod_name);
    append(&ledger, &started, vec![dispatched(&started), lost()]).await;
    assert!(matches!(admit(&ledger, "s").await, Admitted::SessionExpired));
    assert!(ledger.bound_pods().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_running_session_is_never_idle() {
    let (ledger, _folder) = ledger().await;
    let (running, idle) = (admitted(&ledger, "running").await, admitted(&ledger, "idle").await);
    append(&ledger, &idle, vec![dispatched(&idle), Fact::End(Outcome::Completed)]).await;
    ledger.release_idle_pods(i64::MAX).await.unwrap();
    assert_eq!(ledger.bound_pods().await.unwrap(), [running.pod_name]);
}

#[tokio::test]
async fn a_deleted_response_is_purged_only_after_its_turn() {
    let (ledger, _folder) = ledger().await;
    let turn = admitted(&ledger, "s").await;
    assert!(!ledger.is_readable("another tenant", &turn.id).await.unwrap());
    ledger.delete_response(&turn.id).await.unwrap();
    ledger.purge_hidden(i64::MAX).await.unwrap();
    assert!(!ledger.is_readable("a", &turn.id).await.unwrap());

    append(&ledger, &turn, vec![Fact::End(Outcome::Cancelled)]).await;
    assert_eq!(ledger.events(&turn.id, 0).await.unwrap().len(), 2);
    ledger.purge_hidden(i64::MAX).await.unwrap();
    assert_eq!(ledger.events(&turn.id, 0).await.unwrap(), []);
    assert_eq!(ledger.input_items(&turn.id).await.unwrap(), None);
    assert_eq!(ledger.turn("a", &turn.id).await.unwrap().unwrap().outcome, Some(Outcome::Cancelled));
}

#[tokio::test]
async fn a_newer_ledger_is_refused() {
    let (ledger, folder) = ledger().await;
    sqlx::query("INSERT INTO _sqlx_migrations VALUES (9999, 'future', CURRENT_TIMESTAMP, TRUE, x'', 0)")
        .execute(&ledger.writer)
        .await
        .unwrap();
    drop(ledger);
    let error = Ledger::open(&folder.path().join("ledger.db")).await.err().unwrap();
    assert!(error.to_string().contains("newer than this operator"), "{error}");
}
