//! Blocks: the oldest rows of a long log, compressed together. They cover its start, and rows the rest.

use super::{Error, Result, TurnLease, sql};

/// How much JSON goes into a block.
pub const BLOCK_BYTES: usize = 128 * 1024;
/// Enough to fill a block with the shortest of rows.
const MAX_ROWS: i64 = 4096;

/// An event or a fact: its number, an event's kind, and its JSON.
pub(super) type Row = (i64, String, String);

/// The statements for one of a turn's two logs.
struct Table {
    name: &'static str,
    oldest: &'static str,
    delete_up_to: &'static str,
}

const TABLES: [Table; 2] = [
    Table {
        name: "events",
        oldest: "SELECT sequence_number, kind, json FROM events WHERE response_id = $1 ORDER BY sequence_number LIMIT $2",
        delete_up_to: "DELETE FROM events WHERE response_id = $1 AND sequence_number <= $2",
    },
    Table {
        name: "facts",
        oldest: "SELECT position, '', CAST(fact AS TEXT) FROM facts WHERE response_id = $1 ORDER BY position LIMIT $2",
        delete_up_to: "DELETE FROM facts WHERE response_id = $1 AND position <= $2",
    },
];

impl TurnLease {
    /// Moves as many of a running turn's events and facts into blocks as fill whole ones. No append may be under way.
    pub async fn compact(&self) -> Result<()> {
        for table in &TABLES {
            while self.compact_oldest(table).await? {}
        }
        Ok(())
    }

    /// Returns whether there were enough rows.
    async fn compact_oldest(&self, table: &Table) -> Result<bool> {
        let mut bytes = 0;
        let has_room = |(.., json): &Row| {
            bytes += json.len();
            bytes < BLOCK_BYTES
        };
        let query = sql::query_as(table.oldest).bind(&self.turn_id).bind(MAX_ROWS);
        let rows = query.fetch_while(&self.ledger.readers, has_room).await?;
        let Some(&(last, ..)) = rows.last().filter(|_| bytes >= BLOCK_BYTES || rows.len() as i64 == MAX_ROWS) else {
            return Ok(false);
        };
        let lines: String = rows.iter().map(|(number, kind, json)| format!("{number} {kind} {json}\n")).collect();
        let mut batch = self.batch();
        batch.insert("blocks", [[(&self.turn_id).into(), table.name.into(), last.into(), compress(&lines).into()]]);
        batch.add(sql::query(table.delete_up_to).bind(&self.turn_id).bind(last));
        batch.commit(&self.ledger.writer).await.map(|()| true)
    }
}

/// The rows of a block, from number `from` on.
pub(super) fn rows_of(block: &[u8], from: i64) -> Result<Vec<Row>> {
    let row = |line: &str| {
        let (number, rest) = line.split_once(' ')?;
        let (kind, json) = rest.split_once(' ')?;
        Some((number.parse().ok()?, kind.to_owned(), json.to_owned()))
    };
    let rows: Option<Vec<Row>> = decompress(block)?.split_terminator('\n').map(row).collect();
    let mut rows = rows.ok_or_else(|| Error::invalid(std::io::Error::other("a block is damaged")))?;
    rows.retain(|(number, ..)| *number >= from);
    Ok(rows)
}

pub(super) fn compress(text: &str) -> Vec<u8> {
    zstd::bulk::compress(text.as_bytes(), zstd::DEFAULT_COMPRESSION_LEVEL).expect("zstd compresses any bytes")
}

pub(super) fn decompress(bytes: &[u8]) -> Result<String> {
    String::from_utf8(zstd::decode_all(bytes).map_err(Error::invalid)?).map_err(Error::invalid)
}
