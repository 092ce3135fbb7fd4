//! Memories: a tree of containers for records that outlast sessions, which people and agents reach by grants.
//!
//! Every operation is a method of [`Memories`], which checks its actor's privileges. The API and the agents' tools are
//! both thin layers over it.

mod access;
mod actor;
pub mod agent;
mod draft;
mod erase;
mod facts;
mod filter;
mod grants;
mod graph;
mod prime;
mod read;
mod recall;
pub mod shelf;
mod terms;
#[cfg(test)]
mod tests;
mod time;
pub mod tools;
mod tree;
mod view;
mod write;

pub use actor::Actor;
pub use draft::{CORE_TYPES, RecordDraft};
pub use erase::Erasure;
pub use grants::{GrantDraft, GrantView};
pub use graph::{Graph, GraphRequest};
pub use prime::Priming;
pub use read::{MAX_ANSWER_BYTES, RecordPage, RecordQuery};
pub use recall::{Recall, RecallRequest};
pub use tree::{Listing, MemoryChanges, MemoryPage, MemoryView, NewMemory};
pub use view::RecordView;

use serde::{Deserialize, Deserializer};

use crate::store::{self, Ledger, Privilege};

/// The id of the one provider, which keeps records in the ledger.
pub const PROVIDER: &str = "ledger";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("There is no memory '{0}'.")]
    NotFound(String),
    #[error("The memory has no record '{0}'.")]
    RecordNotFound(String),
    #[error("That needs the privilege '{}' on the memory.", .0.name())]
    Forbidden(Privilege),
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Ledger(#[from] store::Error),
}

type Result<T> = std::result::Result<T, Error>;

fn invalid<T>(why: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(why.into()))
}

/// A tenant's memories, as one actor reaches them.
pub struct Memories<'a> {
    ledger: &'a Ledger,
    actor: Actor,
}

impl<'a> Memories<'a> {
    pub fn new(ledger: &'a Ledger, actor: Actor) -> Self {
        Self { ledger, actor }
    }
}

/// Tells a field that is null from one that is left out.
pub fn present<'de, D: Deserializer<'de>>(field: D) -> std::result::Result<Option<Option<String>>, D::Error> {
    Option::deserialize(field).map(Some)
}

/// A request's `limit`, or the `default`.
fn checked_limit(limit: Option<u32>, default: u32, max: u32) -> Result<usize> {
    match limit.unwrap_or(default) {
        limit if (1..=max).contains(&limit) => Ok(limit as usize),
        _ => invalid(format!("'limit' must be from 1 to {max}.")),
    }
}
