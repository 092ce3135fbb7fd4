//! The standing records of a memory: what an agent is given without asking.

use serde::Serialize;
use utoipa::ToSchema;

use super::read::fitting;
use super::{Memories, RecordView, Result, terms};
use crate::store::{MemoryRecord, Selection};

pub const DEFAULT_TOKENS: usize = 4000;
const MAX_RECORDS: u32 = 500;
/// About what a token takes in most languages. No model's own count is at hand.
pub const BYTES_PER_TOKEN: usize = 4;

#[derive(Serialize, ToSchema)]
#[schema(as = MemoryPriming)]
pub struct Priming {
    /// The newest first.
    pub records: Vec<RecordView>,
    /// An estimate: one for every four bytes of their text.
    pub tokens: usize,
    /// Whether a standing record was left out.
    pub truncated: bool,
}

pub struct Standing {
    pub records: Vec<MemoryRecord>,
    pub tokens: usize,
    pub truncated: bool,
}

impl Memories<'_> {
    /// Without a `depth`, it reads the memory alone.
    pub async fn prime(&self, memory_id: &str, budget: Option<usize>, depth: Option<u32>) -> Result<Priming> {
        let subtree = self.subtree(memory_id, depth.or(Some(0))).await?;
        let selection = Selection { memory_ids: &subtree.ids, ..Selection::default() };
        let Standing { records, tokens, truncated } =
            self.standing(selection, budget.unwrap_or(DEFAULT_TOKENS)).await?;
        let truncated = truncated || !subtree.degraded.is_empty();
        Ok(Priming { records: self.view_all(records).await?, tokens, truncated })
    }

    /// The newest that fit in `budget` tokens. The first always does. It checks no privilege.
    pub(super) async fn standing(&self, selection: Selection<'_>, budget: usize) -> Result<Standing> {
        let term = terms::of_attribute("standing", &true.into());
        let hits = self.ledger.find_records(selection, term.as_slice(), MAX_RECORDS + 1).await?;
        let count = fitting(&hits, self.answer_bytes()).min(MAX_RECORDS as usize);
        let mut standing = Standing { records: Vec::new(), tokens: 0, truncated: count < hits.len() };
        for record in self.ledger.load_records(&hits[..count]).await? {
            let tokens = terms::texts(&record.body).map(str::len).sum::<usize>().div_ceil(BYTES_PER_TOKEN).max(1);
            if standing.tokens + tokens > budget && !standing.records.is_empty() {
                standing.truncated = true;
                break;
            }
            standing.tokens += tokens;
            standing.records.push(record);
        }
        Ok(standing)
    }
}
