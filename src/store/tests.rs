use tempfile::TempDir;

use super::*;
use crate::checkpoint::{Blob, Root, Size, Tree};
use crate::link::{Binding, Cause, Dispatch, Fact, Failure, Fold, Head, Outcome, Prompt, Terms};
use crate::uhp::id;

pub async fn ledger() -> (Ledger, TempDir) {
    let folder = TempDir::new().unwrap();
    (Ledger::open(&folder.path().join("ledger.db")).await.unwrap(), folder)
}

pub fn plan() -> Plan {
    let (harness, base, terms) = ("h".into(), "claude-code".into(), Terms::for_tests());
    Plan {
        harness,
        base,
        terms,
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
        git: None,
    }
}

async fn new_turn(ledger: &Ledger, session: &str) -> NewTurn {
    let id = id::new_response();
    NewTurn {
        opening: ledger.latest_turn("a", session).await.unwrap().is_none().then(Opening::default),
        resumes: None,
        receipt: None,
        secret: None,
        grants: Vec::new(),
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

async fn admit(ledger: &Ledger, session: &str) -> Admitted {
    ledger.admit(new_turn(ledger, session).await).await.unwrap()
}

/// With a claim on a Pod.
pub async fn admitted(ledger: &Ledger, session: &str) -> Turn {
    let Admitted::Turn(turn) = admit(ledger, session).await else { panic!("it was refused") };
    if turn.pod_name.is_empty() {
        ledger.claim_new_pod(&turn, &format!("pod-{}", turn.id)).await.unwrap();
    }
    ledger.turn("a", &turn.id).await.unwrap().unwrap()
}

fn dispatched(turn: &Turn) -> Fact {
    let binding = Binding { pod_name: turn.pod_name.clone(), pod_uid: turn.pod_name.clone(), ..Binding::default() };
    Fact::Dispatched(Dispatch { binding, at: 1, restorable: false })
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
    append(&ledger, &admitted(&ledger, "s").await, vec![Fact::End(Outcome::Cancelled)]).await;
    let attempts = futures::future::join_all((0..8).map(|_| admit(&ledger, "s"))).await;
    assert_eq!(attempts.iter().filter(|attempt| matches!(attempt, Admitted::SessionBusy)).count(), 7);

    let latest = async || ledger.latest_turn("a", "s").await.unwrap().unwrap();
    ledger.claim_new_pod(&latest().await, "pod").await.unwrap();
    let first = latest().await;
    append(&ledger, &first, vec![dispatched(&first), Fact::End(Outcome::Completed)]).await;
    assert_eq!(admitted(&ledger, "s").await.pod_name, first.pod_name);
}

#[tokio::test]
async fn two_sessions_cannot_claim_one_pod() {
    let (ledger, _folder) = ledger().await;
    let (first, second) = (admitted(&ledger, "s").await, admitted(&ledger, "t").await);
    assert!(ledger.claim_new_pod(&second, &first.pod_name).await.is_err());
    assert_eq!(ledger.bound_pods().await.unwrap()[&first.pod_name], "s");
}

/// A turn that has run and left its Pod idle.
async fn finished(ledger: &Ledger, session: &str) -> Turn {
    let turn = admitted(ledger, session).await;
    append(ledger, &turn, vec![dispatched(&turn), Fact::End(Outcome::Completed)]).await;
    ledger.settle(&turn.id).await.unwrap();
    turn
}

#[tokio::test]
async fn a_lost_pod_is_fenced_and_its_session_gets_another() {
    let (ledger, _folder) = ledger().await;
    let turn = admitted(&ledger, "s").await;
    let (root, changes) = (Root::default(), Changes::default());
    append(&ledger, &turn, vec![dispatched(&turn)]).await;
    assert!(ledger.record_checkpoint(&turn.pod_name, &turn, &root, &changes).await.unwrap());

    append(&ledger, &turn, vec![Fact::PodLost(Failure::new(Cause::Interrupted, "gone"))]).await;
    assert_ne!(finished(&ledger, "s").await.pod_name, turn.pod_name);
    assert!(ledger.claim_on_pod(&turn.pod_name).await.unwrap().is_none());
    assert!(!ledger.record_checkpoint(&turn.pod_name, &turn, &root, &changes).await.unwrap());
}

#[tokio::test]
async fn a_session_that_gets_a_turn_keeps_the_pod_that_was_found_idle() {
    let (ledger, _folder) = ledger().await;
    admitted(&ledger, "running").await;
    finished(&ledger, "s").await;
    let idle = ledger.idle_claims().await.unwrap();
    assert_eq!(idle.len(), 1);
    admitted(&ledger, "s").await;
    assert!(!ledger.release_idle_pod(&idle[0]).await.unwrap());
}

#[tokio::test]
async fn lookups_that_share_a_query_each_get_their_own_answer() {
    let (ledger, _folder) = ledger().await;
    let (ended, running) = (finished(&ledger, "s").await.id, admitted(&ledger, "t").await.id);
    let odd = format!("{ended}\0\"");
    let asked = [("b", &ended), ("a", &running), ("a", &ended), ("a", &odd), ("a", &ended)];
    let found = futures::future::try_join_all(asked.map(|(tenant, id)| ledger.readable_body(tenant, id))).await;
    let body = Some(ledger.response(&ended).await.unwrap());
    assert_eq!(found.unwrap(), [None, Some(None), body.clone(), None, body]);
}

#[tokio::test]
async fn a_key_admits_one_turn() {
    let (ledger, _folder) = ledger().await;
    let attempt = async |session: u8| {
        let new = NewTurn { receipt: Some(Receipt::Key("k".into())), ..new_turn(&ledger, &session.to_string()).await };
        ledger.admit(new).await.unwrap()
    };
    let attempts = futures::future::join_all((0..8).map(attempt)).await;
    assert_eq!(attempts.iter().filter(|attempt| matches!(attempt, Admitted::Repeat)).count(), 7);
    assert_eq!(ledger.sessions("a", None, None, 9).await.unwrap().len(), 1);
}

fn files_in(folder: &std::path::Path) -> usize {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| if path.is_dir() { files_in(&path) } else { 1 }).sum()
}

#[tokio::test]
async fn a_blob_is_readable_by_its_holders_and_goes_with_the_last() {
    let (ledger, folder) = ledger().await;
    let blobs = Blobs::in_folder(ledger.clone(), &folder.path().join("blobs")).unwrap();
    let stored = async || blobs.collect_garbage().await.map(|()| files_in(&folder.path().join("blobs"))).unwrap();
    let (shared, own) = (Blob::pack(b"shared"), Blob::pack(b"own"));
    let first = finished(&ledger, "one").await;
    finished(&ledger, "two").await;
    let put = |owner, blob: &Blob| blobs.put("a", owner, blob.clone());
    tokio::try_join!(put("one", &shared), put("two", &shared), put("one", &own)).unwrap();
    assert_eq!(stored().await, 2);
    assert!(matches!(blobs.get("two", own.digest).await, Err(BlobError::NotHeld(_))));

    ledger.delete_session("one").await.unwrap();
    assert!(!ledger.is_readable("a", &first.id).await.unwrap());
    ledger.purge_session("one").await.unwrap();
    assert_eq!((stored().await, blobs.get("two", shared.digest).await.unwrap()), (1, shared.bytes));

    ledger.expire_sessions(true, i64::MAX).await.unwrap();
    assert_eq!(ledger.purgeable_sessions().await.unwrap(), ["two"]);
    ledger.purge_session("two").await.unwrap();
    assert_eq!((stored().await, ledger.has_expired("a", "two").await.unwrap()), (0, true));
    // The full-text index keeps rows about itself in shadow tables, even when it is empty.
    let tables: Vec<String> = sqlx::query_scalar(
        "SELECT name FROM pragma_table_list
         WHERE type <> 'shadow' AND name NOT LIKE 'sqlite%' AND name NOT IN ('expired', '_sqlx_migrations')",
    )
    .fetch_all(&ledger.readers)
    .await
    .unwrap();
    for table in tables {
        let count = sqlx::query_scalar::<_, i64>(sqlx::AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}")));
        assert_eq!(count.fetch_one(&ledger.readers).await.unwrap(), 0, "{table}");
    }
}

#[tokio::test]
async fn a_checkpoint_cannot_name_another_sessions_blobs() {
    let (ledger, folder) = ledger().await;
    let blobs = Blobs::in_folder(ledger.clone(), &folder.path().join("blobs")).unwrap();
    let workspace = TempDir::new().unwrap();
    std::fs::write(workspace.path().join("a"), "private").unwrap();
    let mut made = Vec::new();
    let mut store = |blob| {
        made.push(blob);
        Ok(())
    };
    let saved = Tree::default().save(workspace.path(), Size { entries: 9, bytes: 9 }, &mut store).unwrap();
    let (root, [pack, page]) = (Root::new(saved.pages, Vec::new()), made.try_into().ok().unwrap());
    for (session, held) in [("owner", vec![pack, page.clone()]), ("other", vec![page])] {
        admitted(&ledger, session).await;
        for blob in held {
            blobs.put("a", session, blob).await.unwrap();
        }
    }
    assert_eq!(blobs.examine("owner", &Root::default(), &root).await.unwrap().count, 1);
    assert!(matches!(blobs.examine("other", &Root::default(), &root).await, Err(BlobError::NotHeld(_))));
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
