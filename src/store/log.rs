//! Reading a running turn's log, a page at a time.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::blocks::{self, BLOCK_BYTES};
use super::{Error, Ledger, Result, sql};
use crate::link::{Fact, Fold, Head, Outcome};
use crate::net::retry;

const PAGE_FACTS: i64 = 1024;

pub enum Log {
    Running { head: Head, facts: Vec<Fact>, has_more: bool },
    Ended(Outcome),
}

/// A fold, and how many of its turn's facts it has seen.
#[derive(Default)]
pub struct Replay {
    pub fold: Option<Fold>,
    pub position: usize,
}

/// A fact as any version of the operator stored it. One that this version cannot read is [`Fact::Unknown`].
pub(super) struct StoredFact(pub Fact);

impl<'de> Deserialize<'de> for StoredFact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Ok(Self(read_fact(Box::<RawValue>::deserialize(deserializer)?.get())))
    }
}

fn read_fact(json: &str) -> Fact {
    serde_json::from_str(json).unwrap_or(Fact::Unknown)
}

/// A position, then a fact or an outcome, a head, and a block.
type Row = (i64, Option<String>, Option<String>, Option<Vec<u8>>);

impl Ledger {
    /// A turn's log, with a page of facts from `position` on.
    pub async fn log(&self, id: &str, position: usize) -> Result<Log> {
        // One statement, since facts move into blocks, and are deleted as the turn ends.
        let query = sql::query_as(
            "SELECT -1, NULL, NULL, bytes FROM (
                 SELECT bytes FROM blocks WHERE response_id = $1 AND log = 'facts' AND last_number >= $2
                 ORDER BY last_number LIMIT 1) AS first_block
             UNION ALL SELECT position, CAST(fact AS TEXT), CAST(NULL AS TEXT), NULL FROM facts
                 WHERE response_id = $1 AND position >= $2 AND position < $2 + $3
             UNION ALL SELECT CAST(-2 AS BIGINT), CAST(outcome AS TEXT), CAST(head AS TEXT), NULL
                 FROM turns LEFT JOIN responses USING (id) WHERE id = $1
             ORDER BY 1",
        );
        let from = position as i64;
        let mut bytes = 0;
        let mut has_more = false;
        let wants_more = |(number, fact, _, block): &Row| {
            bytes += fact.as_ref().map_or(0, String::len);
            has_more = block.is_some() || bytes >= 2 * BLOCK_BYTES || number + 1 == from + PAGE_FACTS;
            !has_more
        };
        let rows = query.bind(id).bind(from).bind(PAGE_FACTS).fetch_while(&self.readers, wants_more).await?;
        let mut rows = rows.into_iter();
        let head = match rows.next() {
            Some((-2, Some(outcome), ..)) => {
                return serde_json::from_str(&outcome).map(Log::Ended).map_err(Error::invalid);
            }
            Some((-2, None, Some(head), _)) => serde_json::from_str(&head).map_err(Error::invalid)?,
            // Its session has been purged.
            _ => return Ok(Log::Ended(Outcome::Cancelled)),
        };
        let mut facts = Vec::new();
        for (_, fact, _, block) in rows {
            match block {
                Some(block) => facts.extend(blocks::rows_of(&block, from)?.iter().map(|(.., json)| read_fact(json))),
                None => facts.extend(fact.as_deref().map(read_fact)),
            }
        }
        Ok(Log::Running { head, facts, has_more })
    }

    /// Brings a replay level with the log, and returns its fold or how the turn has ended. It waits out an outage.
    pub async fn catch_up<'a>(
        &self,
        id: &str,
        replay: &'a mut Replay,
    ) -> Result<std::result::Result<&'a Fold, Outcome>> {
        loop {
            let position = replay.position;
            let (head, facts, has_more) = match retry("read a turn's log", || self.log(id, position)).await? {
                Log::Running { head, facts, has_more } => (head, facts, has_more),
                Log::Ended(outcome) => return Ok(Err(outcome)),
            };
            replay.position += facts.len();
            replay.fold.get_or_insert_with(|| Fold::new(head)).replay_more(&facts);
            if !has_more {
                return Ok(Ok(replay.fold.as_ref().expect("it has just been made")));
            }
        }
    }
}
