//! Writes an archive of one moment, while operators go on working.

use std::io::Write;
use std::time::Duration;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sqlx::Row as _;

use super::{Column, Record, TABLES, Tally, VERSION, check_blob, columns, ledger_version};
use crate::store::sql::{self, Row};
use crate::store::{Blobs, Connection, Result, now};

/// How long collection stays paused after an export has died.
const PAUSE: Duration = Duration::from_secs(120);
const BLOBS_AT_ONCE: i64 = 1000;

type Output<'a> = &'a mut (dyn Write + Send);

impl Blobs {
    pub async fn export(&self, out: Output<'_>) -> anyhow::Result<Tally> {
        // A session that is deleted meanwhile is still in the archive, so its blobs must stay.
        let pause_collection = |writer: sql::Writer| async move {
            let query = sql::query("UPDATE leadership SET exporting_until = $1");
            query.bind(now() + PAUSE.as_millis() as i64).execute(&writer).await
        };
        let writer = self.ledger.writer.clone();
        pause_collection(writer.clone()).await?;
        let _pausing = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                tokio::time::sleep(PAUSE / 6).await;
                let _ = pause_collection(writer.clone()).await;
            }
        }));

        let mut tx = self.ledger.readers.snapshot().await?;
        let mut tally = Tally::default();
        tx.take_any_time().await?;
        write(out, &Record::UhpArchive { version: VERSION, ledger: ledger_version(&mut tx).await? })?;
        for table in TABLES {
            tally.rows += write_table(&mut tx, table, out).await?;
        }
        let mut last = String::new();
        loop {
            let query = sql::query_scalar::<String>("SELECT key FROM blobs WHERE key > $1 ORDER BY key LIMIT $2");
            let keys = query.bind(&last).bind(BLOBS_AT_ONCE).fetch_all(&mut *tx).await?;
            if keys.is_empty() {
                break;
            }
            for key in keys {
                let bytes = self.read_object(&key).await.with_context(|| format!("cannot read blob {key}"))?;
                check_blob(&key, &bytes)?;
                write(out, &Record::Blob { key: key.clone(), bytes: bytes.len() })?;
                out.write_all(&bytes)?;
                (last, tally.blobs) = (key, tally.blobs + 1);
            }
        }
        write(out, &Record::End(tally))?;
        out.flush()?;
        Ok(tally)
    }
}

fn write(out: Output<'_>, record: &Record) -> Result<()> {
    let written = serde_json::to_writer(&mut *out, record).map_err(std::io::Error::from);
    Ok(written.and_then(|()| out.write_all(b"\n")).map_err(sqlx::Error::Io)?)
}

async fn write_table(tx: &mut Connection, table: &str, out: Output<'_>) -> Result<u64> {
    let columns = columns(tx, table).await?;
    write(
        out,
        &Record::Table { name: table.into(), columns: columns.iter().map(|column| column.name.clone()).collect() },
    )?;
    let select = |Column { name, kind }: &Column| if kind == "JSON" { format!("{name}::text") } else { name.clone() };
    let text = format!("SELECT {} FROM {table}", columns.iter().map(select).collect::<Vec<_>>().join(", "));
    let mut count = 0;
    let mut write_row = |row: Row| {
        let cells = columns.iter().enumerate().map(|(index, column)| cell(&row, index, &column.kind));
        write(out, &Record::Row(cells.collect::<Result<_>>()?))?;
        count += 1;
        Ok(true)
    };
    sql::composed(text, Vec::new()).for_each_row(tx, &mut write_row).await?;
    Ok(count)
}

fn cell(row: &Row, index: usize, kind: &str) -> Result<Value> {
    macro_rules! read {
        ($type:ty) => {
            json!(match row {
                Row::Sqlite(row) => row.try_get::<Option<$type>, _>(index)?,
                Row::Postgres(row) => row.try_get::<Option<$type>, _>(index)?,
            })
        };
    }
    Ok(match kind {
        "BOOLEAN" => read!(bool),
        "BIGINT" | "INTEGER" => read!(i64),
        "BLOB" | "BYTEA" => json!(BASE64_STANDARD.encode(match row {
            Row::Sqlite(row) => row.try_get::<&[u8], _>(index)?,
            Row::Postgres(row) => row.try_get::<&[u8], _>(index)?,
        })),
        _ => read!(String),
    })
}
