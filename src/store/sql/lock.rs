//! The locks that keep PostgreSQL's concurrent writers apart. SQLite needs none.

use crate::checkpoint::Digest;

/// A transaction takes all of its locks as it begins, in the order of these variants, so no two can deadlock.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum Lock<'a> {
    /// For counting a tenant's tasks and adding one.
    Admissions(&'a str),
    /// For changing more than one row of a session, or one that depends on another.
    Session(&'a str),
    /// For adding to a tenant's tree of memories, moving a branch or deleting one.
    MemoryTree(&'a str),
    /// For writing a memory's records.
    Memory(&'a str),
    /// For changing an environment's files or builds.
    Environment(&'a str),
    /// For taking holds on a tenant's blobs. Many can have it at once.
    Holding(&'a str),
    /// For dropping holds on a tenant's blobs. It waits for `Holding`, so that "the last hold" stays true.
    Releasing(&'a str),
}

impl Lock<'_> {
    pub(super) fn statements(locks: &[Self]) -> Vec<String> {
        let mut locks = locks.to_vec();
        locks.sort();
        locks.into_iter().map(Self::statement).collect()
    }

    fn statement(self) -> String {
        let (kind, name) = match self {
            Self::Admissions(tenant) => ("admissions", tenant),
            Self::Session(id) => ("session", id),
            Self::MemoryTree(tenant) => ("memory tree", tenant),
            Self::Memory(id) => ("memory", id),
            Self::Environment(id) => ("environment", id),
            Self::Holding(tenant) | Self::Releasing(tenant) => ("blobs", tenant),
        };
        let hash = Digest::of(format!("{kind}/{name}").as_bytes()).0;
        let key = u64::from_le_bytes(*hash.first_chunk().expect("a hash has 32 bytes")) >> 1;
        let mode = if matches!(self, Self::Holding(_)) { "_shared" } else { "" };
        format!("SELECT pg_advisory_xact_lock{mode}({key})")
    }
}
