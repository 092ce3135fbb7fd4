//! Each test runs on SQLite with a folder, and on PostgreSQL with S3.

use futures::StreamExt;
use jiff::civil::Date;
use serde_json::json;
use tempfile::TempDir;

use super::checkpoints::Examined;
use super::testing::*;
use super::*;
use crate::checkpoint::{Blob, Page, Root, Size, Tree};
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
        assert_eq!(ledger.sessions_by_pod().await.unwrap()[&first.pod_name].0, "s");
    })
    .await;
}

#[tokio::test]
async fn a_lost_pod_is_fenced_and_its_session_gets_another() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let turn = admitted(ledger, "s").await;
        let root = Root::default();
        let changes = Examined::default();
        append(ledger, &turn, vec![dispatched(&turn)]).await;
        assert!(ledger.record_checkpoint(&turn.pod_name, &turn, &root, &changes).await.unwrap());

        append(ledger, &turn, vec![Fact::PodLost(Failure::new(Cause::Interrupted, "gone"))]).await;
        assert_ne!(finished(ledger, "s").await.pod_name, turn.pod_name);
        assert!(ledger.session_of_pod(&turn.pod_name).await.unwrap().is_none());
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
        let found = futures::future::try_join_all(asked.map(|(tenant, id)| ledger.look_up_response(tenant, id))).await;
        let body = Lookup::Short(ledger.response(&ended).await.unwrap().unwrap());
        assert_eq!(found.unwrap(), [Lookup::Missing, Lookup::Unread, body.clone(), Lookup::Missing, body]);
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
        assert_eq!(ledger.sessions("a", &SessionFilter::default(), 9).await.unwrap().len(), 1);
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
        assert_eq!(ledger.purgeable_sessions().await.unwrap(), [("a".into(), "two".into())]);
        ledger.purge_session("two").await.unwrap();
        assert_eq!((stored().await, ledger.has_expired("a", "two").await.unwrap()), (0, true));
        ledger.sum_up_storage().await.unwrap();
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
        assert_eq!(blobs.examine("owner", &Root::default(), &root).await.unwrap().changes.count, 1);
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
        ledger.delete_response(&turn).await.unwrap();
        ledger.purge_hidden(i64::MAX).await.unwrap();
        assert!(!ledger.is_readable("a", &turn.id).await.unwrap());

        append(ledger, &turn, vec![Fact::End(Outcome::Cancelled)]).await;
        assert_eq!(whole_events(ledger, &turn.id).await.len(), 2);
        ledger.purge_hidden(i64::MAX).await.unwrap();
        assert_eq!(whole_events(ledger, &turn.id).await, []);
        assert_eq!(ledger.input_items(&turn.id).await.unwrap(), None);
        assert_eq!(ledger.turn("a", &turn.id).await.unwrap().unwrap().outcome, Some(Outcome::Cancelled));
    })
    .await;
}

#[tokio::test]
async fn a_newer_ledger_is_refused() {
    const NEWER: &str = "INSERT INTO _sqlx_migrations SELECT 9999, 'future', installed_on, TRUE, checksum, 0 FROM _sqlx_migrations LIMIT 1";
    on_each_database(async |store| {
        sql::query(NEWER).execute(&store.ledger.writer).await.unwrap();
        let error = format!("{:#}", store.reopen().await.err().unwrap());
        assert!(error.contains("format 9999, which is newer than this operator"), "{error}");
    })
    .await;
}

/// Letters at random, which compress less than any language does.
fn noise(random: &mut fastrand::Rng, bytes: usize) -> String {
    std::iter::repeat_with(|| random.lowercase()).take(bytes).collect()
}

#[tokio::test]
async fn a_long_output_is_stored_compactly_and_replays_as_it_was_sent() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let turn = admitted(ledger, "s").await;
        let Log::Running { head, .. } = ledger.log(&turn.id, 0).await.unwrap() else { panic!("it has ended") };
        let mut uncompacted = Fold::new(Head { may_compact: false, ..head });
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10 {
            let facts: Vec<_> = (0..200).map(|_| says(&noise(&mut random, 1000))).collect();
            facts.iter().for_each(|fact| uncompacted.apply(fact));
            append(ledger, &turn, facts).await;
            lease(ledger, &turn).compact().await.unwrap();
        }
        let running = ledger.record(&turn.id, &share()).await.unwrap().unwrap();
        assert_eq!(running.exchange.assistant, uncompacted.response().answer().unwrap());

        uncompacted.apply(&Fact::End(Outcome::Completed));
        append(ledger, &turn, vec![Fact::End(Outcome::Completed)]).await;
        assert!(whole_events(ledger, &turn.id).await == uncompacted.take_events());
        assert!(ledger.stored_bytes("a").await.unwrap() < 3_000_000);
    })
    .await;
}

#[tokio::test]
async fn the_long_events_of_a_turn_without_pieces_are_read_one_at_a_time() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        sql::query("UPDATE leadership SET compact_from = $1").bind(i64::MAX).execute(&ledger.writer).await.unwrap();
        let turn = admitted(ledger, "s").await;
        append(ledger, &turn, vec![says(&"x".repeat(500_000)), Fact::End(Outcome::Completed)]).await;
        let (page, has_more) = ledger.events(&turn.id, 3, &share()).await.unwrap();
        assert!(has_more && matches!(&page.events[..], [event] if event.json.len() > 500_000));
        assert_eq!(whole_events(ledger, &turn.id).await.len(), 8);
    })
    .await;
}

#[tokio::test]
async fn a_reader_that_is_nearly_level_gets_all_the_latest_events_or_none() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let turn = admitted(ledger, "s").await;
        append(ledger, &turn, vec![says("x"); 100]).await;
        let all = whole_events(ledger, &turn.id).await;
        let tails = [100, 1, 103, 104].map(|from| ledger.latest_events(&turn.id, from));
        let tails = futures::future::try_join_all(tails).await.unwrap();
        assert_eq!(tails, [Some(all[100..].to_vec()), None, Some(Vec::new()), None]);
    })
    .await;
}

/// Saves a folder as a runner does, and has the session hold the new blobs.
async fn saved(blobs: &Blobs, tree: &mut Tree, folder: &TempDir) -> Vec<Page> {
    let mut made = Vec::new();
    let mut keep = |blob| {
        made.push(blob);
        Ok(())
    };
    let saved = tree.save(folder.path(), Size { entries: 9, bytes: 1 << 30 }, &mut keep).unwrap();
    for blob in made {
        blobs.put("a", "s", blob).await.unwrap();
    }
    *tree = saved.tree;
    saved.pages
}

#[tokio::test]
async fn earlier_home_folders_are_dropped_but_no_blob_that_a_workspace_shares() {
    on_each_database(async |TestStore { ledger, blobs, folder: _kept, .. }| {
        let [workspace, home] = [(); 2].map(|()| TempDir::new().unwrap());
        let mut trees = [Tree::default(), Tree::default()];
        let mut random = fastrand::Rng::with_seed(1);
        let mut transcript = noise(&mut random, 200_000);
        std::fs::write(workspace.path().join("copy"), &transcript).unwrap();
        let mut previous = Root::default();
        for _ in 0..12 {
            let turn = finished(&ledger, "s").await;
            std::fs::write(home.path().join("transcript"), &transcript).unwrap();
            let root =
                Root::new(saved(&blobs, &mut trees[0], &workspace).await, saved(&blobs, &mut trees[1], &home).await);
            let examined = blobs.examine("s", &previous, &root).await.unwrap();
            assert!(ledger.record_checkpoint(&turn.pod_name, &turn, &root, &examined).await.unwrap());
            blobs.drop_old_homes(&turn, &root, &previous).await.unwrap();
            transcript += "more";
            previous = root;
        }
        assert!(ledger.held_bytes("s").await.unwrap() < 600_000);
        blobs.examine("s", &Root::default(), &previous).await.unwrap();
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
        assert_eq!(ledger.record(&turn.id, &share()).await.unwrap().unwrap().exchange.assistant, text);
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
        let spend = ledger.spend_since("a", Some("h"), None, Date::MIN).await.unwrap();
        assert_eq!(spend, Spend { tokens: 21, cost: Cost::from_usd(0.75) });
        let query = UsageQuery {
            tenant: None,
            from: Date::ZERO,
            to: Date::MAX,
            group_by: vec![Dimension::Model],
            labels: Vec::new(),
        };
        let row = &json!(ledger.usage(&query).await.unwrap().unwrap())[0];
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
        let filter = SessionFilter { harness_id: Some(harness_id), ..SessionFilter::default() };
        assert_eq!(ledger.sessions("a", &filter, 9).await.unwrap().len(), 1);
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

#[tokio::test]
async fn sqlite_is_built_to_compile_a_statement_only_once() {
    let query = sql::query_scalar::<bool>("SELECT sqlite_compileoption_used('ENABLE_QPSG')");
    assert!(query.fetch_one(&TestStore::on_sqlite().await.ledger.readers).await.unwrap());
}
