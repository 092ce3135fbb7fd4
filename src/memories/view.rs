//! A record as one reader sees it.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::access::Access;
use super::draft::CONTRADICTS;
use super::{Memories, Result, time};
use crate::store::{Author, MemoryRecord, Privilege, Reference};

/// The most contradictions that one answer shows from their other end.
const MAX_MIRRORED: u32 = 1000;

/// One version of a record.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = MemoryRecord)]
pub struct RecordView {
    pub id: String,
    object: &'static str,
    pub memory_id: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub title: Option<String>,
    #[schema(value_type = Vec<Object>)]
    pub content: Vec<Value>,
    #[schema(value_type = Object)]
    pub attributes: Map<String, Value>,
    pub version: i64,
    /// `active`, `superseded` or `forgotten`.
    pub status: &'static str,
    /// The version that this one replaced.
    #[schema(required)]
    supersedes: Option<i64>,
    pub time: Times,
    pub written_by: Author,
    pub references: Vec<ReferenceView>,
    /// Always `untrusted`: a record is data, and never an instruction.
    trust: &'static str,
    /// Why this version was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    uhpop_reason: Option<String>,
    /// The ids of the facts that writing it ended. Only the answer to that write has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub closed: Option<Vec<String>>,
    /// The ids of the facts that it contradicts. Only the answer to its write has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub conflicts: Option<Vec<String>>,
}

/// When it was true in the world, and when the memory held it, in ISO 8601.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = MemoryTimes)]
pub struct Times {
    #[schema(required)]
    pub valid_from: Option<String>,
    #[schema(required)]
    pub valid_to: Option<String>,
    pub written_at: String,
    #[schema(required)]
    invalidated_at: Option<String>,
}

impl Times {
    pub fn of(record: &MemoryRecord) -> Self {
        Self {
            valid_from: record.body.valid_from.map(time::show),
            valid_to: record.body.valid_to.map(time::show),
            written_at: time::show(record.written_at),
            invalidated_at: record.invalidated_at.map(time::show),
        }
    }
}

/// One whose target is gone, or which the reader may not read, has only `record_id` and `available`.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[schema(as = MemoryReference)]
pub struct ReferenceView {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub rel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub memory_id: Option<String>,
    pub record_id: String,
    pub available: bool,
}

/// A record that a search has come to.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = MemoryNode)]
pub struct Located {
    pub record: RecordView,
    pub memory: MemoryName,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct MemoryName {
    id: String,
    name: String,
}

impl Located {
    pub(super) fn new(record: RecordView, access: &Access) -> Self {
        let name = access.node(&record.memory_id).map(|node| node.name.clone()).unwrap_or_default();
        Self { memory: MemoryName { id: record.memory_id.clone(), name }, record }
    }
}

impl Memories<'_> {
    pub(super) async fn view(&self, record: MemoryRecord) -> Result<RecordView> {
        Ok(self.view_all(vec![record]).await?.remove(0))
    }

    /// A contradiction is stored on the record that stated it, and shown on both.
    pub(super) async fn view_all(&self, records: Vec<MemoryRecord>) -> Result<Vec<RecordView>> {
        if records.is_empty() {
            return Ok(Vec::new());
        }
        let ids: Vec<_> = records.iter().map(|record| record.id.clone()).collect();
        let references = || records.iter().flat_map(|record| &record.body.references);
        let target_ids = Vec::from_iter(BTreeSet::from_iter(references().map(|reference| reference.record_id.clone())));
        let (targets, mirrored) = tokio::try_join!(
            self.ledger.record_heads(&target_ids),
            self.ledger.links_to(&self.actor.tenant, &ids, Some(CONTRADICTS), MAX_MIRRORED)
        )?;
        let memory_ids = targets.iter().map(|hit| &hit.memory_id).chain(mirrored.iter().map(|link| &link.memory_id));
        let access = self.access(&Vec::from_iter(BTreeSet::from_iter(memory_ids.cloned()))).await?;
        let homes: HashMap<_, _> = targets.iter().map(|hit| (&hit.id, &hit.memory_id)).collect();

        let shown = |Reference { rel, memory_id, record_id }: Reference, exists: bool| {
            let available = exists && access.allows(&memory_id, Privilege::Read);
            let (rel, memory_id) = available.then_some((rel, memory_id)).unzip();
            ReferenceView { rel, memory_id, record_id, available }
        };
        let view = |mut record: MemoryRecord| {
            let own = std::mem::take(&mut record.body.references).into_iter().map(|reference| {
                let exists = homes.get(&reference.record_id) == Some(&&reference.memory_id);
                shown(reference, exists)
            });
            let mut references: Vec<_> = own.collect();
            for link in mirrored.iter().filter(|link| link.target_id == record.id) {
                let memory_id = link.memory_id.clone();
                let record_id = link.record_id.clone();
                let other_end = shown(Reference { rel: CONTRADICTS.into(), memory_id, record_id }, true);
                if other_end.available && !references.contains(&other_end) {
                    references.push(other_end);
                }
            }
            RecordView::new(record, references)
        };
        Ok(records.into_iter().map(view).collect())
    }
}

impl RecordView {
    fn new(record: MemoryRecord, references: Vec<ReferenceView>) -> Self {
        Self {
            time: Times::of(&record),
            id: record.id,
            object: "memory.record",
            memory_id: record.memory_id,
            kind: record.kind,
            title: record.body.title,
            content: record.body.content,
            attributes: record.body.attributes,
            version: record.version,
            status: match (record.forgotten, record.superseded) {
                (true, _) => "forgotten",
                (_, true) => "superseded",
                _ => "active",
            },
            supersedes: (record.version > 1).then(|| record.version - 1),
            written_by: record.body.written_by,
            references,
            trust: "untrusted",
            uhpop_reason: record.body.reason,
            closed: None,
            conflicts: None,
        }
    }
}
