//! Reads an archive into an empty ledger, whole or not at all.
//!
//! Triggers write to a new ledger before anyone can import into it, so their rows are merged.

use std::io::BufRead;

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value as Cell;

use super::{Record, TABLES, Tally, VERSION, check_blob, columns, ledger_version};
use crate::checkpoint::MAX_BLOB_BYTES;
use crate::link::{Cause, Fact, Failure};
use crate::store::sql::{self, Value};
use crate::store::{Blobs, Connection, firings, inbox, messages, search, sessions};

const CUT_SHORT: &str = "the archive is cut short";

/// How the rows of one table go in.
struct Insert {
    text: String,
    kinds: Vec<String>,
}

impl Blobs {
    pub async fn import(&self, input: &mut (dyn BufRead + Send)) -> anyhow::Result<Tally> {
        let Ok(Record::UhpArchive { version, ledger }) = read(input) else {
            bail!("this is no archive of uhp-operator")
        };
        let mut tx = self.ledger.writer.begin(&[]).await?;
        tx.take_any_time().await?;
        let is_known = version == VERSION && ledger <= ledger_version(&mut tx).await?;
        ensure!(is_known, "the archive is from a newer operator: upgrade this one");
        let query = sql::query_scalar::<bool>(
            "SELECT EXISTS (SELECT 1 FROM owners) OR EXISTS (SELECT 1 FROM usage) OR EXISTS (SELECT 1 FROM memory_nodes)",
        );
        ensure!(!query.fetch_one(&mut *tx).await?, "the ledger is not empty");
        firings::set_aside(&mut tx).await?;

        let mut insert = None;
        let mut tally = Tally::default();
        loop {
            match (read(input)?, &insert) {
                (Record::Table { name, columns }, _) => insert = Some(Insert::new(&mut tx, &name, &columns).await?),
                (Record::Row(cells), Some(insert)) => {
                    insert.row(&mut tx, cells).await?;
                    tally.rows += 1;
                }
                (Record::Blob { key, bytes: length @ ..=MAX_BLOB_BYTES }, _) => {
                    let mut bytes = vec![0; length];
                    input.read_exact(&mut bytes).context(CUT_SHORT)?;
                    check_blob(&key, &bytes)?;
                    self.write_object(&key, bytes.into()).await?;
                    tally.blobs += 1;
                }
                (Record::End(expected), _) if expected == tally => break,
                _ => bail!("the archive is damaged"),
            }
        }
        firings::append_those_set_aside(&mut tx).await?;
        interrupt_running_turns(&mut tx).await?;
        messages::fail_queued(&mut tx).await?;
        search::mark_all_unread(&mut tx).await?;
        sessions::mark_those_awaiting_input(&mut tx).await?;
        tx.commit().await?;
        Ok(tally)
    }
}

fn read(input: &mut dyn BufRead) -> anyhow::Result<Record> {
    let mut line = Vec::new();
    input.read_until(b'\n', &mut line)?;
    ensure!(line.ends_with(b"\n"), CUT_SHORT);
    serde_json::from_slice(&line).context("the archive is damaged")
}

/// Even one that had not begun may have run since the export.
async fn interrupt_running_turns(tx: &mut Connection) -> anyhow::Result<()> {
    let lost = [Fact::PodLost(Failure::new(Cause::Interrupted, "The ledger was restored from an archive."))];
    for id in sql::query_scalar::<String>("SELECT id FROM turns WHERE outcome IS NULL").fetch_all(&mut *tx).await? {
        inbox::post(&id, "import", &lost).run(tx).await?;
    }
    Ok(())
}

/// The primary key of a table that may already have rows. Where both have a row, the archive's replaces the ledger's.
fn merge_key(table: &str) -> Option<&'static str> {
    match table {
        "triggers" => Some("id"),
        "firings" | "threads" => Some("trigger_id, key"),
        _ => None,
    }
}

impl Insert {
    /// Only names that the schema has get into the statement.
    async fn new(tx: &mut Connection, table: &str, names: &[String]) -> anyhow::Result<Self> {
        ensure!(TABLES.contains(&table), "the archive has an unknown table, {table:?}");
        let known = columns(tx, table).await?;
        let kind = |name: &String| {
            let column = known.iter().find(|column| column.name == *name);
            column.map(|column| column.kind.clone()).with_context(|| format!("{table} has no column {name:?}"))
        };
        let kinds = names.iter().map(kind).collect::<anyhow::Result<_>>()?;
        let places: Vec<_> = (1..=names.len()).map(|place| format!("${place}")).collect();
        let mut text = format!("INSERT INTO {table} ({}) VALUES ({})", names.join(", "), places.join(", "));
        if let Some(key) = merge_key(table) {
            let updates: Vec<_> = names.iter().map(|name| format!("{name} = excluded.{name}")).collect();
            text += &format!(" ON CONFLICT ({key}) DO UPDATE SET {}", updates.join(", "));
        }
        Ok(Self { text, kinds })
    }

    async fn row(&self, tx: &mut Connection, cells: Vec<Cell>) -> anyhow::Result<()> {
        ensure!(cells.len() == self.kinds.len(), "the archive is damaged");
        let value = |(cell, kind): (Cell, &String)| match kind.as_str() {
            "BOOLEAN" => serde_json::from_value(cell).map(Value::Boolean).ok(),
            "BIGINT" | "INTEGER" => serde_json::from_value(cell).map(Value::Integer).ok(),
            "JSON" => serde_json::from_value(cell).map(Value::Json).ok(),
            "BLOB" | "BYTEA" => BASE64_STANDARD.decode(cell.as_str()?).map(Value::from).ok(),
            _ => serde_json::from_value(cell).map(Value::Text).ok(),
        };
        let values = cells.into_iter().zip(&self.kinds).map(value).collect::<Option<_>>();
        sql::composed(self.text.clone(), values.context("the archive is damaged")?).execute(tx).await?;
        Ok(())
    }
}
