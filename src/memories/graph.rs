//! Records as nodes, and their references as edges.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::access::Subtree;
use super::draft::CONTRADICTS;
use super::read::fitting;
use super::view::Located;
use super::{Error, Memories, RecordView, Result, checked_limit, invalid};
use crate::store::{Hit, Selection};

const MAX_HOPS: u32 = 3;
/// The most references that one hop follows backwards.
const MAX_LINKS: usize = 2000;

#[derive(Default, Deserialize, ToSchema)]
#[schema(as = MemoryGraphRequest)]
pub struct GraphRequest {
    /// The id of the record to start from. By default, it starts from all in the memory and below it.
    pub around: Option<String>,
    /// How many references to follow, in either direction. It defaults to 1.
    #[schema(maximum = 3)]
    pub hops: Option<u32>,
    /// Only nodes of these types are returned.
    pub types: Option<Vec<String>>,
    #[schema(minimum = 1, maximum = 500)]
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = MemoryGraph)]
pub struct Graph {
    object: &'static str,
    pub nodes: Vec<Located>,
    /// Those between the nodes, and those whose target is unavailable.
    pub edges: Vec<Edge>,
    /// Whether there are more nodes.
    pub truncated: bool,
    degraded: Vec<String>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = MemoryEdge)]
pub struct Edge {
    from: End,
    to: End,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub rel: Option<String>,
    available: bool,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = MemoryEdgeEnd)]
struct End {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    memory_id: Option<String>,
    record_id: String,
}

impl Memories<'_> {
    pub async fn graph(&self, memory_id: &str, request: &GraphRequest) -> Result<Graph> {
        let mut subtree = self.subtree(memory_id, None).await?;
        let limit = checked_limit(request.limit, 200, 500)?;
        let hops = request.hops.unwrap_or(1);
        if hops > MAX_HOPS {
            return invalid(format!("'hops' must be from 0 to {MAX_HOPS}."));
        }
        let kinds = request.types.as_deref().unwrap_or_default();
        let selection = Selection { memory_ids: &subtree.ids, ..Selection::default() };
        let mut hits = match &request.around {
            Some(id) => {
                vec![self.ledger.find_record(selection, id).await?.ok_or_else(|| Error::RecordNotFound(id.clone()))?]
            }
            None => self.ledger.list_records(Selection { kinds, ..selection }, i64::MAX, limit as u32 + 1).await?,
        };

        let mut records: Vec<RecordView> = Vec::new();
        let mut room = self.answer_bytes();
        let mut truncated = false;
        for hop in 0..=hops {
            let count = fitting(&hits, room);
            truncated |= count < hits.len();
            room = room.saturating_sub(hits[..count].iter().map(|hit| hit.bytes).sum());
            let mut reached = self.load_views(&hits[..count]).await?;
            // The index also has the references that only an earlier version had.
            reached.retain(|record| hop == 0 || records.iter().any(|known| are_joined(known, record)));
            let first = records.len();
            records.extend(reached);
            if hop == hops || truncated || records.len() == first {
                break;
            }
            hits = self.neighbours(&records, first, &mut subtree).await?;
        }
        records.retain(|record| kinds.is_empty() || kinds.contains(&record.kind));
        truncated |= records.len() > limit;
        records.truncate(limit);

        let edges = edges(&records);
        let access = self.access(&records.iter().map(|record| record.memory_id.clone()).collect::<Vec<_>>()).await?;
        let nodes = records.into_iter().map(|record| Located::new(record, &access)).collect();
        Ok(Graph { object: "memory.graph", nodes, edges, truncated, degraded: subtree.degraded })
    }

    /// The unknown records that those of the `known` from position `first` on refer to, or are referred to by.
    async fn neighbours(&self, known: &[RecordView], first: usize, subtree: &mut Subtree) -> Result<Vec<Hit>> {
        let ids: Vec<_> = known[first..].iter().map(|record| record.id.clone()).collect();
        let links = self.ledger.links_to(&self.actor.tenant, &ids, None, MAX_LINKS as u32).await?;
        subtree.degraded.extend((links.len() == MAX_LINKS).then(|| format!("edges:capped_at_{MAX_LINKS}")));
        let sources = links.iter().filter(|link| subtree.ids.contains(&link.memory_id)).map(|link| &link.record_id);
        let references = known[first..].iter().flat_map(|record| &record.references);
        let targets = references.filter(|reference| reference.available).map(|reference| &reference.record_id);
        let mut seen: HashSet<_> = known.iter().map(|record| &record.id).collect();
        let unknown: Vec<_> = targets.chain(sources).filter(|id| seen.insert(*id)).cloned().collect();
        self.readable(&unknown).await
    }
}

fn are_joined(a: &RecordView, b: &RecordView) -> bool {
    let refers = |from: &RecordView, to: &RecordView| from.references.iter().any(|each| each.record_id == to.id);
    refers(a, b) || refers(b, a)
}

fn edges(records: &[RecordView]) -> Vec<Edge> {
    let ids: HashSet<_> = records.iter().map(|record| &record.id).collect();
    let mut edges = Vec::new();
    for record in records {
        for reference in record.references.iter().filter(|each| !each.available || ids.contains(&each.record_id)) {
            // Both ends show a contradiction, which is one edge.
            if reference.rel.as_deref() == Some(CONTRADICTS) && record.id < reference.record_id {
                continue;
            }
            edges.push(Edge {
                from: End { memory_id: Some(record.memory_id.clone()), record_id: record.id.clone() },
                to: End { memory_id: reference.memory_id.clone(), record_id: reference.record_id.clone() },
                rel: reference.rel.clone(),
                available: reference.available,
            });
        }
    }
    edges
}
