//! Removing records for good, with whatever was derived from them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use utoipa::ToSchema;

use super::{Memories, Result, invalid};
use crate::store::Privilege;

const MAX_IDS: usize = 100;
/// The most derived records that one request erases.
const MAX_DERIVED: usize = 1000;
/// The most that it looks at, with those that the actor may not erase.
const MAX_LINKS: usize = 50_000;
const VERSIONS_AT_ONCE: u32 = 16;

#[derive(Debug, Default, Serialize, ToSchema)]
#[schema(as = MemoryErasure)]
pub struct Erasure {
    /// The ids of the records that are gone, derived ones included.
    pub erased: Vec<String>,
    /// The ids of the copies that remain: derived records that the caller may not erase, and uploads.
    pub unreachable: Vec<String>,
}

impl Memories<'_> {
    /// An id that the memory does not have is passed over, so that a repeat succeeds.
    pub async fn erase(&self, memory_id: &str, ids: &[String]) -> Result<Erasure> {
        self.open(memory_id, Privilege::Delete).await?;
        if !(1..=MAX_IDS).contains(&ids.len()) {
            return invalid(format!("'record_ids' must have from 1 to {MAX_IDS} entries."));
        }
        let heads = self.ledger.record_heads(ids).await?;
        let own = heads.into_iter().filter(|hit| hit.memory_id == memory_id).map(|hit| (hit.id, hit.memory_id));
        let mut homes: BTreeMap<_, _> = own.collect();
        let mut unreachable = self.add_derived(&mut homes).await?;

        let mut by_memory: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, home) in homes {
            unreachable.extend(self.uploads_of(&id).await?);
            by_memory.entry(home).or_default().push(id);
        }
        // The memory that was named comes last, so that a repeat after a failure still finds what was derived.
        let named = by_memory.remove_entry(memory_id);
        let mut erased = Vec::new();
        for (home, ids) in by_memory.into_iter().chain(named) {
            self.ledger.erase_records(&self.actor.tenant, &home, &ids).await?;
            erased.extend(ids);
        }
        Ok(Erasure { erased, unreachable: unreachable.into_iter().collect() })
    }

    /// Adds the derived records that the actor may erase to `homes`, which has each record's memory. Returns the others.
    async fn add_derived(&self, homes: &mut BTreeMap<String, String>) -> Result<BTreeSet<String>> {
        let mut unreachable = BTreeSet::new();
        let mut seen: BTreeSet<_> = homes.keys().cloned().collect();
        let mut sources = Vec::from_iter(seen.clone());
        while !sources.is_empty() {
            let mut links =
                self.ledger.links_to(&self.actor.tenant, &sources, Some("derived_from"), MAX_LINKS as u32 + 1).await?;
            if seen.len() + links.len() > MAX_LINKS || homes.len() > MAX_IDS + MAX_DERIVED {
                return invalid(format!("Over {MAX_DERIVED} records were derived from these. Erase those first."));
            }
            links.retain(|link| seen.insert(link.record_id.clone()));
            let memory_ids = BTreeSet::from_iter(links.iter().map(|link| link.memory_id.clone()));
            let access = self.access(&Vec::from_iter(memory_ids)).await?;
            sources = links.iter().map(|link| link.record_id.clone()).collect();
            for link in links {
                if access.allows(&link.memory_id, Privilege::Delete) {
                    homes.insert(link.record_id, link.memory_id);
                } else {
                    unreachable.insert(link.record_id);
                }
            }
        }
        Ok(unreachable)
    }

    /// The ids of the uploads that still exist, of the files in any version of a record.
    async fn uploads_of(&self, id: &str) -> Result<Vec<String>> {
        let mut files = BTreeSet::new();
        let mut after = 0;
        loop {
            let hits = self.ledger.record_history(id, after, VERSIONS_AT_ONCE).await?;
            files.extend(self.ledger.load_records(&hits).await?.into_iter().flat_map(|old| old.body.files.into_keys()));
            after += hits.len() as i64;
            if hits.len() < VERSIONS_AT_ONCE as usize {
                break;
            }
        }
        let mut uploads = Vec::new();
        for file in files {
            uploads.extend(self.ledger.upload(&self.actor.tenant, &file).await?.map(|upload| upload.id));
        }
        Ok(uploads)
    }
}
