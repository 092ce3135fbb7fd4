//! The store under lost answers, objects that cannot be deleted, and rows of a newer version.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use sqlx::types::Json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::testing::*;
use super::*;
use crate::link::{Cause, Fact, Outcome};
use crate::provider::{Cost, Tokens};

/// Passes connections on to `server`. While `is_armed`, the next that commits is cut in the place of its answer.
async fn lossy_proxy(listener: TcpListener, server: String, is_armed: Arc<AtomicBool>) {
    loop {
        let (mut client, _) = listener.accept().await.unwrap();
        let mut server = TcpStream::connect(&server).await.unwrap();
        let is_armed = is_armed.clone();
        tokio::spawn(async move {
            let mut request = vec![0; 65536];
            let mut answer = vec![0; 65536];
            let mut cuts = false;
            loop {
                tokio::select! {
                    read = client.read(&mut request) => {
                        let Ok(length @ 1..) = read else { return };
                        let commits = memchr::memmem::find(&request[..length], b"COMMIT").is_some();
                        cuts = commits && is_armed.swap(false, Ordering::SeqCst);
                        let _ = server.write_all(&request[..length]).await;
                    }
                    read = server.read(&mut answer) => {
                        let (Ok(length @ 1..), false) = (read, cuts) else { return };
                        let _ = client.write_all(&answer[..length]).await;
                    }
                }
            }
        });
    }
}

#[tokio::test]
async fn usage_counts_once_although_the_answer_to_its_commit_is_lost() {
    let store = TestStore::on_postgres().await;
    let turn = admitted(&store.ledger, "s").await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut url: url::Url = store.url.as_ref().unwrap().parse().unwrap();
    let server = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap());
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    let is_armed = Arc::new(AtomicBool::new(false));
    tokio::spawn(lossy_proxy(listener, server, is_armed.clone()));
    let ledger = Ledger::on_postgres(&format!("{url}&sslmode=disable")).await.unwrap();

    is_armed.store(true, Ordering::SeqCst);
    ledger.add_usage(&turn, "m", Tokens { output: 5, ..Tokens::default() }, Cost(0)).await.unwrap();
    assert!(!is_armed.load(Ordering::SeqCst), "no answer was lost");
    assert_eq!(store.ledger.spend_since("a", None, None, today()).await.unwrap().tokens, 5);
}

#[tokio::test]
async fn an_object_that_cannot_be_deleted_holds_up_no_other() {
    let store = TestStore::on_sqlite().await;
    let folder = store.folder.path().join("blobs");
    // Deleting an object removes a file, which fails for a folder.
    std::fs::create_dir_all(folder.join("a-locked")).unwrap();
    std::fs::write(folder.join("b-free"), "").unwrap();
    for key in ["a-locked", "b-free"] {
        sql::query("INSERT INTO garbage VALUES ($1, 0)").bind(key).execute(&store.ledger.writer).await.unwrap();
    }
    store.blobs.collect_garbage().await.unwrap();

    assert!(!folder.join("b-free").exists());
    let left: Vec<String> =
        sql::query_scalar("SELECT key FROM garbage").fetch_all(&store.ledger.readers).await.unwrap();
    assert_eq!(left, ["a-locked"]);
}

#[tokio::test]
async fn a_fact_of_a_newer_version_is_read_as_unknown() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let turn = admitted(ledger, "s").await;
        let newer = json!({"steered": {"text": "left"}});
        let logged = sql::query("INSERT INTO facts VALUES ($1, 0, $2)").bind(&turn.id).bind(Json(&newer));
        logged.execute(&ledger.writer).await.unwrap();
        let posted = json!([newer, {"end": "cancelled"}]);
        let posted = sql::query("INSERT INTO inbox VALUES ($1, 'post', $2)").bind(&turn.id).bind(Json(posted));
        posted.execute(&ledger.writer).await.unwrap();

        assert!(
            matches!(ledger.log(&turn.id, 0).await.unwrap(), Log::Running { facts, .. } if facts == [Fact::Unknown])
        );
        assert_eq!(ledger.inbox(&turn.id).await.unwrap()[0].facts, [Fact::Unknown, Fact::End(Outcome::Cancelled)]);
    })
    .await;
}

#[test]
fn a_cause_of_a_newer_version_still_fails_the_turn() {
    let outcome: Outcome = serde_json::from_value(json!({"failed": {"cause": "Meteor", "message": "m"}})).unwrap();
    assert_eq!(outcome, Outcome::failed(Cause::HarnessError, "m"));
}

#[tokio::test]
async fn a_turn_that_cannot_be_read_hides_no_other() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let unreadable = admitted(ledger, "newer").await;
        let readable = admitted(ledger, "s").await;
        let query = sql::query("UPDATE turns SET plan = $2 WHERE id = $1").bind(&unreadable.id).bind(Json(json!({})));
        query.execute(&ledger.writer).await.unwrap();

        assert!(matches!(ledger.any_turn(&unreadable.id).await, Err(Error::Invalid(_))));
        let ids: Vec<_> = ledger.unsettled_turns().await.unwrap().into_iter().map(|turn| turn.id).collect();
        assert_eq!(ids, [readable.id]);
    })
    .await;
}
