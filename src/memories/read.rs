//! Reading one memory's records exactly: by id, in pages, and version by version.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Error, Memories, RecordView, Result, checked_limit, invalid, time};
use crate::store::{Hit, KeptFile, MemoryRecord, Privilege, Selection};

/// The most bytes of records that one answer has, unless it has only one.
pub const MAX_ANSWER_BYTES: usize = 1 << 20;
/// The same for an agent, whose context they go into.
const MAX_AGENT_BYTES: usize = 48 * 1024;
const VERSIONS_IN_PAGE: usize = 200;

#[derive(Clone, Copy, Default, Deserialize, PartialEq, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = MemoryInclude)]
pub enum Include {
    #[default]
    Active,
    /// Forgotten records too.
    All,
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RecordQuery {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[param(inline)]
    pub include: Option<Include>,
    /// Reads the memory as it stood at this ISO 8601 time.
    pub as_of: Option<String>,
    #[param(minimum = 1, maximum = 200)]
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = MemoryRecordPage)]
pub struct RecordPage {
    pub data: Vec<RecordView>,
    #[schema(required)]
    pub next: Option<String>,
}

/// How many of the first hits fit in so many bytes. The first always does.
pub fn fitting(hits: &[Hit], max_bytes: usize) -> usize {
    let mut bytes = 0;
    let fits = |(position, hit): &(usize, &Hit)| {
        bytes += hit.bytes;
        *position == 0 || bytes <= max_bytes
    };
    hits.iter().enumerate().take_while(fits).count()
}

fn parse_cursor(cursor: Option<&str>, default: i64) -> Result<i64> {
    cursor.map_or(Ok(default), str::parse).or_else(|_| invalid("'cursor' must be the 'next' of an earlier page."))
}

impl Memories<'_> {
    pub(super) fn answer_bytes(&self) -> usize {
        if self.actor.is_agent { MAX_AGENT_BYTES } else { MAX_ANSWER_BYTES }
    }

    /// The newest first.
    pub async fn records(&self, memory_id: &str, query: &RecordQuery) -> Result<RecordPage> {
        self.open(memory_id, Privilege::Read).await?;
        let limit = checked_limit(query.limit, 50, 200)?;
        let selection = Selection {
            memory_ids: &[memory_id.to_owned()],
            as_of: time::of_field("as_of", query.as_of.as_deref())?,
            with_forgotten: query.include == Some(Include::All),
            kinds: query.kind.as_slice(),
        };
        let before = parse_cursor(query.cursor.as_deref(), i64::MAX)?;
        let hits = self.ledger.list_records(selection, before, limit as u32 + 1).await?;
        let count = fitting(&hits, self.answer_bytes()).min(limit);
        let next = (count < hits.len()).then(|| hits[count - 1].number.to_string());
        Ok(RecordPage { data: self.load_views(&hits[..count]).await?, next })
    }

    pub async fn record(&self, memory_id: &str, id: &str, as_of: Option<&str>) -> Result<RecordView> {
        self.open(memory_id, Privilege::Read).await?;
        self.view(self.find_version(memory_id, id, time::of_field("as_of", as_of)?).await?).await
    }

    /// The oldest first.
    pub async fn history(&self, memory_id: &str, id: &str, cursor: Option<&str>) -> Result<RecordPage> {
        self.open(memory_id, Privilege::Read).await?;
        self.find_version(memory_id, id, None).await?;
        let hits = self.ledger.record_history(id, parse_cursor(cursor, 0)?, VERSIONS_IN_PAGE as u32 + 1).await?;
        let count = fitting(&hits, self.answer_bytes()).min(VERSIONS_IN_PAGE);
        let data = self.load_views(&hits[..count]).await?;
        let next = data.last().filter(|_| count < hits.len()).map(|last| last.version.to_string());
        Ok(RecordPage { data, next })
    }

    /// `None` if the part at that position is not a file.
    pub async fn file(&self, memory_id: &str, id: &str, part: usize, as_of: Option<&str>) -> Result<Option<KeptFile>> {
        self.open(memory_id, Privilege::Read).await?;
        let mut body = self.find_version(memory_id, id, time::of_field("as_of", as_of)?).await?.body;
        let part = body.content.get(part).filter(|part| part["type"] == "file");
        Ok(part.and_then(|part| body.files.remove(part["file"]["id"].as_str()?)))
    }

    /// The latest version, even of a forgotten record, or the one that was active at a time. It checks no privilege.
    pub(super) async fn find_version(&self, memory_id: &str, id: &str, as_of: Option<i64>) -> Result<MemoryRecord> {
        let selection = Selection { memory_ids: &[memory_id.to_owned()], as_of, with_forgotten: true, kinds: &[] };
        let hit = self.ledger.find_record(selection, id).await?;
        self.ledger.load_records(hit.as_slice()).await?.pop().ok_or_else(|| Error::RecordNotFound(id.to_owned()))
    }

    pub(super) async fn load_views(&self, hits: &[Hit]) -> Result<Vec<RecordView>> {
        self.view_all(self.ledger.load_records(hits).await?).await
    }

    /// The active records of those that the actor may read, in any memory.
    pub(super) async fn readable(&self, ids: &[String]) -> Result<Vec<Hit>> {
        let mut hits = self.ledger.record_heads(ids).await?;
        let access = self.access(&hits.iter().map(|hit| hit.memory_id.clone()).collect::<Vec<_>>()).await?;
        hits.retain(|hit| !hit.forgotten && access.allows(&hit.memory_id, Privilege::Read));
        Ok(hits)
    }
}
