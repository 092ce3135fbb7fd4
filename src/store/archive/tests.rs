use crate::checkpoint::Blob;
use crate::link::{Cause, Fact, Outcome};
use crate::store::testing::*;
use crate::store::{MemoryRecord, Selection, StoredMemory, Turn, sql};

async fn export(store: &TestStore) -> Vec<u8> {
    let mut archive = Vec::new();
    store.blobs.export(&mut archive).await.unwrap();
    archive
}

async fn refusal(store: &TestStore, archive: &[u8]) -> String {
    format!("{:#}", store.blobs.import(&mut &*archive).await.unwrap_err())
}

async fn filled(store: &TestStore) -> Turn {
    let turn = admitted(&store.ledger, "s").await;
    append(&store.ledger, &turn, vec![says(&"a\0\n\"é".repeat(100)); 400]).await;
    lease(&store.ledger, &turn).compact().await.unwrap();
    append(&store.ledger, &turn, vec![Fact::End(Outcome::Completed)]).await;
    store.blobs.put("a", "s", Blob::pack(b"content")).await.unwrap();
    store.ledger.create_memory("a", &StoredMemory { id: "m".into(), ..StoredMemory::default() }, None).await.unwrap();
    let mut writer = store.ledger.write_records("a", "m").await.unwrap().unwrap();
    writer.append(MemoryRecord::default(), &["tide".into()].into()).await.unwrap();
    writer.commit().await.unwrap();
    turn
}

#[tokio::test]
async fn everything_moves_from_sqlite_to_postgresql_and_back() {
    let first = TestStore::on_sqlite().await;
    let second = TestStore::on_postgres().await;
    let third = TestStore::on_sqlite().await;
    let turn = filled(&first).await;
    let running = admitted(&first.ledger, "t").await;
    for (from, to) in [(&first, &second), (&second, &third)] {
        to.blobs.import(&mut &*export(from).await).await.unwrap();
        assert_eq!(whole_events(&to.ledger, &turn.id).await, whole_events(&first.ledger, &turn.id).await);
        assert_eq!(to.ledger.stored_bytes("a").await.unwrap(), first.ledger.stored_bytes("a").await.unwrap());
        assert_eq!(to.ledger.response(&turn.id).await.unwrap(), first.ledger.response(&turn.id).await.unwrap());
        assert_eq!(to.blobs.get("s", Blob::pack(b"content").digest).await.unwrap(), Blob::pack(b"content").bytes);
        let selection = Selection { memory_ids: &["m".into()], ..Selection::default() };
        assert_eq!(to.ledger.find_records(selection, &["tide".into()], 9).await.unwrap().len(), 1);
        let posts = to.ledger.inbox(&running.id).await.unwrap();
        assert!(matches!(&posts[0].facts[..], [Fact::PodLost(failure)] if failure.cause == Cause::Interrupted));
        assert!(to.ledger.sessions_by_pod().await.unwrap().is_empty());
    }
}

#[tokio::test]
async fn a_bad_archive_is_named_and_leaves_the_ledger_empty() {
    let source = TestStore::on_sqlite().await;
    filled(&source).await;
    let archive = export(&source).await;
    let with = |old: &[u8], new: &[u8]| {
        let at = memchr::memmem::find(&archive, old).unwrap();
        [&archive[..at], new, &archive[at + old.len()..]].concat()
    };
    on_each_database(async |store| {
        for (bad, complaint) in [
            (Vec::new(), "no archive"),
            (archive[..archive.len() - 1].to_vec(), "cut short"),
            (with(b"\"version\":1", b"\"version\":2"), "newer operator"),
            (with(b"\"recaps\"", b"\"recaps; DROP TABLE usage\""), "unknown table"),
            (with(b"\"share_id\"", b"\"share_id) --\""), "no column"),
            (with(&Blob::pack(b"content").bytes[..8], b"12345678"), "does not match its hash"),
        ] {
            let refusal = refusal(&store, &bad).await;
            assert!(refusal.contains(complaint), "{refusal}");
        }
        store.blobs.import(&mut &*archive).await.unwrap();
        assert!(refusal(&store, &archive).await.contains("not empty"));
    })
    .await;
}

#[tokio::test]
async fn an_export_keeps_blobs_from_being_collected() {
    on_each_database(async |store| {
        filled(&store).await;
        export(&store).await;
        store.ledger.delete_owner("s").await.unwrap();
        assert!(store.ledger.garbage("", 9).await.unwrap().is_empty());
    })
    .await;
}

#[tokio::test]
async fn both_databases_have_the_same_tables_and_each_is_exported_or_transient() {
    let mut schemas = Vec::new();
    let transient = [
        "_sqlx_migrations",
        "admissions",
        "bindings",
        "garbage",
        "inbox",
        "leadership",
        "replicas",
        "request_texts",
        "storage_changes",
    ];
    for store in [TestStore::on_sqlite().await, TestStore::on_postgres().await] {
        let mut tx = store.ledger.readers.snapshot().await.unwrap();
        let tables = sql::query_scalar::<String>(if tx.is_postgres() {
            "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()"
        } else {
            "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        });
        let mut schema = std::collections::BTreeSet::new();
        for table in tables.fetch_all(&mut *tx).await.unwrap() {
            assert_ne!(super::TABLES.contains(&table.as_str()), transient.contains(&table.as_str()), "{table}");
            let columns = super::columns(&mut tx, &table).await.unwrap();
            schema.extend(columns.iter().map(|column| format!("{table}.{}", column.name)));
        }
        schemas.push((schema, super::ledger_version(&mut tx).await.unwrap()));
    }
    assert_eq!(schemas[0], schemas[1]);
}
