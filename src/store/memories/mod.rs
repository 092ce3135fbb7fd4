//! UHP's memories: the tree with its grants, the records, and their search index.

mod grants;
mod nodes;
mod purge;
mod records;
mod search;
mod shelves;

pub use grants::{HarnessMemorySettings, MemoryGrant, Privilege, Privileges};
pub use nodes::{MAX_MEMORY_DEPTH, Placed, StoredMemory};
pub use records::{Author, KeptFile, MemoryRecord, RecordBody, RecordWriter, Reference};
pub use search::{Hit, Selection};
pub use shelves::{MemoryOwner, shelf};
