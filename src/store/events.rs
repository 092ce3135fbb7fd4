//! Reading a response's events, within a reader's share of memory.

use sqlx::FromRow;

use super::blocks::{self, BLOCK_BYTES};
use super::sql::Value;
use super::{EXPANSION_BYTES, Ledger, Result, sql};
use crate::memory_budget::{Reservation, Share};
use crate::uhp::{Event, has_pieces};

const PAGE_EVENTS: i64 = 256;
/// A longer event is read by itself, once there is memory for it.
const LONG_EVENT_BYTES: i64 = 64 * 1024;
/// How many events, and of what size, a reader that is nearly level gets from a shared query.
const TAIL_EVENTS: i64 = 32;
const TAIL_EVENT_BYTES: i64 = 4096;

/// Some events in a row, with the memory for sending them.
pub struct EventPage {
    pub events: Vec<Event>,
    pub memory: Reservation,
}

impl EventPage {
    /// `None` if there is no memory for them now.
    pub fn try_new(events: Vec<Event>, share: &Share) -> Option<Self> {
        Some(Self { memory: share.try_reserve(memory_for(&events))?, events })
    }
}

/// They are copied once on their way out.
fn memory_for(events: &[Event]) -> usize {
    let expansion = if events.iter().any(|event| has_pieces(&event.json)) { EXPANSION_BYTES } else { 0 };
    expansion + 2 * events.iter().map(|event| event.json.len()).sum::<usize>()
}

/// An event, or with the number -1 a block.
#[derive(FromRow)]
struct Row {
    number: i64,
    kind: String,
    length: i64,
    /// `None` if it is too long.
    json: Option<String>,
    block: Option<Vec<u8>>,
}

impl Ledger {
    /// A page of events that starts at number `from`, and whether more may be stored after it.
    pub async fn events(&self, id: &str, from: u64, share: &Share) -> Result<(EventPage, bool)> {
        let from = i64::try_from(from).unwrap_or(i64::MAX).min(i64::MAX - PAGE_EVENTS);
        let mut max_length = LONG_EVENT_BYTES;
        loop {
            let mut memory = share.reserve(EXPANSION_BYTES + 2 * BLOCK_BYTES + 3 * max_length as usize).await;
            let (rows, is_cut) = share.throttled(self.event_rows(id, from, max_length)).await?;
            let (events, has_more): (Vec<_>, _) = match rows.first() {
                Some(Row { block: Some(block), .. }) => {
                    (blocks::rows_of(block, from)?.into_iter().map(event).collect(), true)
                }
                Some(Row { json: None, length, .. }) => {
                    max_length = *length;
                    continue;
                }
                _ => {
                    (rows.into_iter().map_while(|row| Some(event((row.number, row.kind, row.json?)))).collect(), is_cut)
                }
            };
            memory.shrink_to(memory_for(&events));
            return Ok((EventPage { events, memory }, has_more));
        }
    }

    /// The rows from `from` on, after the block that has that event if any does, and whether they were cut short.
    async fn event_rows(&self, id: &str, from: i64, max_length: i64) -> Result<(Vec<Row>, bool)> {
        let query = sql::query_as(
            "SELECT sequence_number AS number, kind, CAST(octet_length(json) AS BIGINT) AS length,
                    CASE WHEN octet_length(json) <= $4 THEN json END AS json, NULL AS block
             FROM events WHERE response_id = $1 AND sequence_number >= $2 AND sequence_number < $2 + $3
             UNION ALL SELECT -1, '', 0, NULL, bytes FROM (
                 SELECT bytes FROM blocks WHERE response_id = $1 AND log = 'events' AND last_number >= $2
                 ORDER BY last_number LIMIT 1) AS first_block
             ORDER BY 1",
        );
        let count = if max_length > LONG_EVENT_BYTES { 1 } else { PAGE_EVENTS };
        let mut bytes = 0;
        let mut is_cut = false;
        let wants_more = |row: &Row| {
            bytes += row.length as usize;
            is_cut = row.json.is_none() || bytes >= BLOCK_BYTES || row.number + 1 == from + count;
            !is_cut
        };
        let rows =
            query.bind(id).bind(from).bind(count).bind(max_length).fetch_while(&self.readers, wants_more).await?;
        Ok((rows, is_cut))
    }

    /// All events from number `from` on. `None` unless they are few and short, and the one before them is not in a
    /// block. Its row shows that none of them is.
    pub async fn latest_events(&self, id: &str, from: u64) -> Result<Option<Vec<Event>>> {
        let Ok(from @ 1..=0xffff_ffff) = i64::try_from(from) else { return Ok(None) };
        self.tails.get((id.to_owned(), from - 1)).await
    }
}

/// `keys` are pairs of a response's id and the number of the last event that its reader has.
pub(super) async fn read_tails(readers: sql::Pool, keys: Vec<(String, i64)>) -> Result<Vec<Option<Vec<Event>>>> {
    // PostgreSQL needs `LIMIT` to keep it from joining in another order.
    let query = sql::query_as(if readers.is_postgres() {
        "SELECT place - 1, sequence_number, kind, CASE WHEN sequence_number > seen AND octet_length(json) <= $3 THEN json END
         FROM UNNEST($1, $4) WITH ORDINALITY AS asked (id, seen, place), LATERAL (
             SELECT sequence_number, kind, json FROM events WHERE response_id = id AND sequence_number >= seen
             ORDER BY sequence_number LIMIT $2) AS tail"
    } else {
        "SELECT asked.key, sequence_number, kind, CASE WHEN octet_length(events.json) <= $3 THEN events.json END
         FROM json_each($1) AS asked CROSS JOIN events
         WHERE response_id = value AND sequence_number >= $4 ->> asked.key AND sequence_number < ($4 ->> asked.key) + $2"
    });
    let ids = Value::list(keys.iter().map(|(id, _)| id));
    let seen = Value::list(keys.iter().map(|(_, seen)| *seen));
    let rows: Vec<(i64, i64, String, Option<String>)> =
        query.bind(ids).bind(TAIL_EVENTS).bind(TAIL_EVENT_BYTES).bind(seen).fetch_all(&readers).await?;
    let mut tails = vec![Vec::new(); keys.len()];
    for (index, number, kind, json) in rows {
        tails[index as usize].push((number, kind, json));
    }
    Ok(tails.into_iter().zip(&keys).map(|(rows, (_, seen))| events_after(*seen, rows)).collect())
}

/// `None` unless the rows begin with event number `seen`, and are all that follow it, each with its JSON.
fn events_after(seen: i64, rows: Vec<(i64, String, Option<String>)>) -> Option<Vec<Event>> {
    let count = rows.len() as i64;
    if !(1..TAIL_EVENTS).contains(&count) || rows.iter().map(|(number, ..)| *number).ne(seen..seen + count) {
        return None;
    }
    rows.into_iter().skip(1).map(|(number, kind, json)| Some(event((number, kind, json?)))).collect()
}

fn event((number, kind, json): blocks::Row) -> Event {
    Event { sequence_number: number as u64, kind, json }
}
