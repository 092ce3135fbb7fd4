//! What earlier versions stored must still open. `hack/record_fixtures.py` records it.

use std::io::Read;
use std::path::PathBuf;

use serde_json::Value;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use super::testing::*;
use super::*;
use crate::link::Fold;

struct Fixture(PathBuf);

impl Fixture {
    fn all() -> Vec<Self> {
        let folders = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures")).unwrap();
        let all: Vec<_> = folders.map(|folder| Self(folder.unwrap().path())).collect();
        assert!(!all.is_empty());
        all
    }

    fn file(&self, name: &str) -> Vec<u8> {
        let mut bytes = Vec::new();
        let file = File::open(self.0.join(name).with_extension("gz")).unwrap();
        flate2::read::GzDecoder::new(file).read_to_end(&mut bytes).unwrap();
        bytes
    }

    async fn assert_is_in(&self, ledger: &Ledger) {
        let told: Value = serde_json::from_slice(&std::fs::read(self.0.join("told.json")).unwrap()).unwrap();
        for response in told["ended"].as_array().unwrap() {
            let id = response["id"].as_str().unwrap();
            let turn = ledger.any_turn(id).await.unwrap().unwrap();
            assert!(turn.outcome.is_some());
            let events = whole_events(ledger, id).await;
            let last: Value = serde_json::from_str(&events.last().unwrap().json).unwrap();
            assert_eq!(last["response"], *response);
            assert!(ledger.record(id, &share()).await.unwrap().is_some());
            assert!(ledger.session(&turn.tenant, &turn.session_id).await.unwrap().is_some());
            assert!(ledger.checkpoint_of(id).await.unwrap().is_some() || response["status"] == "failed");
        }
        let running = told["running"].as_str().unwrap();
        assert!(ledger.any_turn(running).await.unwrap().is_some());
        if let Log::Running { head, facts, .. } = ledger.log(running, 0).await.unwrap() {
            ledger.prompt(running).await.unwrap();
            assert!(facts.len() > 1 && Fold::replay(head, &facts).outcome().is_none());
        }
    }
}

#[tokio::test]
async fn every_stored_sqlite_ledger_opens() {
    for fixture in Fixture::all() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ledger.db");
        std::fs::write(&path, fixture.file("sqlite")).unwrap();
        fixture.assert_is_in(&Ledger::in_file(&path).await.unwrap()).await;
    }
}

#[tokio::test]
async fn every_stored_postgresql_ledger_opens() {
    for fixture in Fixture::all() {
        let server = std::env::var("UHP_TEST_POSTGRES").unwrap();
        let name = format!("t{}", uuid::Uuid::new_v4().simple());
        let run = async |url: &str, statements: String| {
            let mut connection = PgConnection::connect(url).await.unwrap();
            sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut connection).await.unwrap();
        };
        run(&server, format!("CREATE DATABASE {name}")).await;
        let url = format!("{server}?dbname={name}");
        let dump = String::from_utf8(fixture.file("postgres")).unwrap();
        let is_for_psql = |line: &&str| line.starts_with("\\restrict") || line.starts_with("\\unrestrict");
        run(&url, dump.split_inclusive('\n').filter(|line| !is_for_psql(line)).collect()).await;
        fixture.assert_is_in(&Ledger::on_postgres(&url).await.unwrap()).await;
    }
}

#[tokio::test]
async fn every_stored_archive_imports() {
    for fixture in Fixture::all() {
        on_each_database(async |store| {
            store.blobs.import(&mut &*fixture.file("archive")).await.unwrap();
            fixture.assert_is_in(&store.ledger).await;
        })
        .await;
    }
}
