//! Each test runs on SQLite with a folder, and on PostgreSQL with S3.

use futures::StreamExt;
use jiff::civil::Date;
use serde_json::json;
use tempfile::TempDir;

use super::testing::*;
use super::*;
use crate::checkpoint::{Blob, Root, Size, Tree};
use crate::link::{Cause, Fact, Failure, Fold, Head, Outcome};
use crate::provider::{Cost, Spend, Tokens};

#[tokio::test]
async fn a_session_admits_one_turn_at_a_time_and_keeps_its_pod() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        append(ledger, &admitted(ledger, "s").await, vec![Fact::End(Outcome::Cancelled)]).await;
        let attempts = futures::future::join_all((0..8).map(|_| admit(ledger, "s"))).await;
        assert_eq!(attempts.iter().filter(|attempt| matches!(attempt, Admitted::SessionBusy)).count(), 7);

        let latest = async || ledger.latest_turn("a", "s").await.unwrap().unwrap();
        ledger.endless_term().bind_pod(&latest().await, "pod").await.unwrap();
        let first = latest().await;
        append(ledger, &first, vec![dispatched(&first), Fact::End(Outcome::Completed)]).await;
        assert_eq!(admitted(ledger, "s").await.pod_name, first.pod_name);
    })
    .await;
}

#[tokio::test]
async fn two_sessions_cannot_claim_one_pod() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let first = admitted(ledger, "s").await;
        let second = admitted(ledger, "t").await;
        assert!(ledger.endless_term().bind_pod(&second, &first.pod_name).await.is_err());
        assert_eq!(ledger.sessions_by_pod().await.unwrap()[&first.pod_name], "s");
    })
    .await;
}

#[tokio::test]
async fn a_lost_pod_is_fenced_and_its_session_gets_another() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let turn = admitted(ledger, "s").await;
        let root = Root::default();
        let changes = Changes::default();
        append(ledger, &turn, vec![dispatched(&turn)]).await;
        assert!(ledger.record_checkpoint(&turn.pod_name, &turn, &root, &changes).await.unwrap());

        append(ledger, &turn, vec![Fact::PodLost(Failure::new(Cause::Interrupted, "gone"))]).await;
        assert_ne!(finished(ledger, "s").await.pod_name, turn.pod_name);
        assert!(ledger.pod_with_uid(&turn.pod_name).await.unwrap().is_none());
        assert!(!ledger.record_checkpoint(&turn.pod_name, &turn, &root, &changes).await.unwrap());
    })
    .await;
}

#[tokio::test]
async fn a_session_that_gets_a_turn_keeps_the_pod_that_was_found_idle() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        admitted(ledger, "running").await;
        finished(ledger, "s").await;
        let mut idle = ledger.pods_of_tenant("a").await.unwrap();
        idle.retain(|pod| pod.is_idle);
        assert_eq!(idle.len(), 1);
        admitted(ledger, "s").await;
        assert!(!ledger.endless_term().unbind_idle_pod(&idle[0]).await.unwrap());
    })
    .await;
}

#[tokio::test]
async fn lookups_that_share_a_query_each_get_their_own_answer() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let ended = finished(ledger, "s").await.id;
        let running = admitted(ledger, "t").await.id;
        let odd = format!("{ended}\0\"");
        let asked = [("b", &ended), ("a", &running), ("a", &ended), ("a", &odd), ("a", &ended)];
        let found = futures::future::try_join_all(asked.map(|(tenant, id)| ledger.readable_body(tenant, id))).await;
        let body = Some(ledger.response(&ended).await.unwrap());
        assert_eq!(found.unwrap(), [None, Some(None), body.clone(), None, body]);
    })
    .await;
}

#[tokio::test]
async fn a_key_admits_one_turn() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let attempt = async |session: u8| {
            let new =
                NewTurn { receipt: Some(Receipt::Key("k".into())), ..new_turn(ledger, &session.to_string()).await };
            ledger.admit(new, ROOMY).await.unwrap()
        };
        let attempts = futures::future::join_all((0..8).map(attempt)).await;
        assert_eq!(attempts.iter().filter(|attempt| matches!(attempt, Admitted::Repeat)).count(), 7);
        assert_eq!(ledger.sessions("a", None, None, 9).await.unwrap().len(), 1);
    })
    .await;
}

#[tokio::test]
async fn a_blob_is_readable_by_its_holders_and_goes_with_the_last() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let blobs = &store.blobs;
        let stored = async || {
            blobs.collect_garbage().await.unwrap();
            blobs.objects.list(None).count().await
        };
        let shared = Blob::pack(b"shared");
        let own = Blob::pack(b"own");
        let first = finished(ledger, "one").await;
        finished(ledger, "two").await;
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
        let tables = sql::query_scalar::<String>(if ledger.readers.is_postgres() {
            "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()"
        } else {
            "SELECT name FROM pragma_table_list WHERE type <> 'shadow' AND name NOT LIKE 'sqlite%'"
        });
        for table in tables.fetch_all(&ledger.readers).await.unwrap() {
            let rows =
                sql::composed(format!("SELECT 1 FROM {table}"), Vec::new()).fetch_all(&ledger.readers).await.unwrap();
            assert_eq!(
                rows.is_empty(),
                !["expired", "leadership", "_sqlx_migrations"].contains(&table.as_str()),
                "{table}"
            );
        }
    })
    .await;
}

#[tokio::test]
async fn a_checkpoint_cannot_name_another_sessions_blobs() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let blobs = &store.blobs;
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
            admitted(ledger, session).await;
            for blob in held {
                blobs.put("a", session, blob).await.unwrap();
            }
        }
        assert_eq!(blobs.examine("owner", &Root::default(), &root).await.unwrap().count, 1);
        assert!(matches!(blobs.examine("other", &Root::default(), &root).await, Err(BlobError::NotHeld(_))));
    })
    .await;
}

#[tokio::test]
async fn a_deleted_response_is_purged_only_after_its_turn() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let turn = admitted(ledger, "s").await;
        assert!(!ledger.is_readable("another tenant", &turn.id).await.unwrap());
        ledger.delete_response(&turn.id).await.unwrap();
        ledger.purge_hidden(i64::MAX).await.unwrap();
        assert!(!ledger.is_readable("a", &turn.id).await.unwrap());

        append(ledger, &turn, vec![Fact::End(Outcome::Cancelled)]).await;
        assert_eq!(ledger.events(&turn.id, 0).await.unwrap().len(), 2);
        ledger.purge_hidden(i64::MAX).await.unwrap();
        assert_eq!(ledger.events(&turn.id, 0).await.unwrap(), []);
        assert_eq!(ledger.input_items(&turn.id).await.unwrap(), None);
        assert_eq!(ledger.turn("a", &turn.id).await.unwrap().unwrap().outcome, Some(Outcome::Cancelled));
    })
    .await;
}

#[tokio::test]
async fn a_newer_ledger_is_refused() {
    on_each_database(async |store| {
let ledger = &store.ledger;
    let query = sql::query("INSERT INTO _sqlx_migrations SELECT 9999, 'future', installed_on, TRUE, checksum, 0 FROM _sqlx_migrations LIMIT 1");
    query.execute(&ledger.writer).await.unwrap();
    let error = format!("{:#}", store.reopen().await.err().unwrap());
    assert!(error.contains("format 9999, which is newer than this operator"), "{error}");
}).await;
}

#[tokio::test]
async fn a_replaced_leader_can_write_nothing() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let turn = admitted(ledger, "s").await;
        let old = ledger.begin_term().await.unwrap();
        append(old.ledger(), &turn, vec![dispatched(&turn)]).await;
        let new = store.replica().await.begin_term().await.unwrap();
        assert_eq!((old.is_superseded().await.unwrap(), new.is_superseded().await.unwrap()), (true, false));

        let end = Append::fold(&turn, &mut Fold::new(Head::default()), 1, vec![Fact::End(Outcome::Cancelled)]);
        let refusals = [
            old.lease(&turn.id).append(end.into()).await,
            old.unbind_pod(&turn.pod_name).await,
            old.ledger().unshare("s").await,
        ];
        assert!(refusals.iter().all(|refusal| matches!(refusal, Err(Error::Fenced))));
        append(new.ledger(), &turn, vec![Fact::End(Outcome::Completed)]).await;
        assert_eq!(ledger.turn("a", &turn.id).await.unwrap().unwrap().outcome, Some(Outcome::Completed));
    })
    .await;
}

#[tokio::test]
async fn replicas_that_admit_at_once_share_one_limit() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let replicas = [ledger.clone(), store.replica().await];
        let attempt = async |index: usize| {
            let new = new_turn(ledger, &index.to_string()).await;
            replicas[index % 2].admit(new, Limits { unfinished: 3, per_minute: 0 }).await.unwrap()
        };
        let attempts = futures::future::join_all((0..12).map(attempt)).await;
        assert_eq!(attempts.iter().filter(|attempt| matches!(attempt, Admitted::Turn(_))).count(), 3);
    })
    .await;
}

#[tokio::test]
async fn any_text_is_kept_exactly() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let text = "a\0'\\u0000\u{10ffff}";
        let mut new = new_turn(ledger, "s").await;
        let items = vec![json!({"z": text, "a": 1, "role": "user", "content": [{"type": "input_text", "text": text}]})];
        (new.prompt.text, new.input_items) = (text.into(), items.clone());
        let Admitted::Turn(turn) = ledger.admit(new, ROOMY).await.unwrap() else { panic!("it was refused") };
        append(ledger, &turn, vec![says(text)]).await;
        append(ledger, &turn, vec![Fact::End(Outcome::Completed)]).await;
        assert_eq!(ledger.prompt(&turn.id).await.unwrap().text, text);
        assert_eq!(json!(ledger.input_items(&turn.id).await.unwrap()).to_string(), json!(items).to_string());
        assert_eq!(ledger.record(&turn.id).await.unwrap().unwrap().exchange.assistant, text);
        assert!(ledger.turn("a", text).await.unwrap().is_none());
    })
    .await;
}

#[tokio::test]
async fn usage_adds_up_by_any_dimension() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let turn = admitted(ledger, "s").await;
        let tokens = Tokens { input: 3, output: 4, ..Tokens::default() };
        for model in ["m", "m", "n"] {
            ledger.add_usage(&turn, model, tokens, Cost::from_usd(0.25)).await.unwrap();
        }
        let spend = ledger.spend_since("a", Some("h"), Date::MIN).await.unwrap();
        assert_eq!(spend, Spend { tokens: 21, cost: Cost::from_usd(0.75) });
        let query = UsageQuery { tenant: None, from: Date::ZERO, to: Date::MAX, group_by: vec![Dimension::Model] };
        let row = &json!(ledger.usage(&query).await.unwrap())[0];
        assert_eq!(
            json!([row["tenant"], row["model"], row["model_calls"], row["cost_usd"]]),
            json!([null, "m", 2, 0.5])
        );
    })
    .await;
}

#[tokio::test]
async fn uploads_shares_and_repeated_requests_are_found_again() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let blobs = &store.blobs;
        let mut writer = blobs.begin_upload("a", "file", "a.txt").await.unwrap();
        writer.write(b"content").await.unwrap();
        writer.finish(0, Some(&json!({"a": 1}))).await.unwrap();
        assert_eq!(blobs.read_whole(&ledger.upload("a", "file").await.unwrap().unwrap()).await.unwrap(), b"content");

        let new = NewTurn { receipt: Some(Receipt::Fingerprint("f".into())), ..new_turn(ledger, "s").await };
        let id = new.head.id.clone();
        ledger.admit(new, ROOMY).await.unwrap();
        assert_eq!(ledger.unanswered("a", "f").await.unwrap(), [id]);
        for share in ["first", "second"] {
            assert_eq!(ledger.share("s", share).await.unwrap().unwrap(), "first");
            assert_eq!(ledger.first_harness_request("a", "k", "f", share).await.unwrap().name, "first");
        }
        let harness_id = ledger.shared_session("first").await.unwrap().unwrap().harness_id;
        assert_eq!(ledger.sessions("a", Some(&harness_id), None, 9).await.unwrap().len(), 1);
        ledger.forget_old_ids().await.unwrap();
        assert_eq!(ledger.expired_uploads().await.unwrap(), [("a".into(), "file".into())]);
    })
    .await;
}

#[tokio::test]
async fn pruning_frees_what_no_kept_checkpoint_names() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let blobs = &store.blobs;
        let turn = finished(ledger, "s").await;
        blobs.put("a", "s", Blob::pack(b"old")).await.unwrap();
        assert_ne!(ledger.held_bytes("s").await.unwrap(), 0);
        blobs.prune(&turn, Root::default(), 0).await.unwrap();
        assert_eq!((ledger.held_bytes("s").await.unwrap(), ledger.garbage("", 9).await.unwrap().len()), (0, 1));
    })
    .await;
}
