//! Checkpoints: folders as content-addressed, compressed blobs.
//!
//! ```text
//! Root ─▶ pages (sorted entries, about a thousand each) ─▶ packs (4 MiB of file content each)
//! ```
//!
//! Where a page ends depends on the paths alone, so changing one file rewrites one page.

mod artifact;
mod blob;
mod manifest;
#[cfg(target_os = "linux")]
mod restore;
#[cfg(target_os = "linux")]
mod scan;
#[cfg(test)]
mod tests;
#[cfg(target_os = "linux")]
mod tree;

pub use artifact::Artifact;
pub use blob::{Blob, Chunk, Digest, MAX_BLOB_BYTES, MAX_RAW_BYTES, unpack};
pub use manifest::{Entry, Kind, Page, Role, Root, Size, decode_page, pages_of};
#[cfg(target_os = "linux")]
pub use restore::restore;
#[cfg(target_os = "linux")]
pub use tree::{Saved, Tree};

use std::io;
use std::path::Path;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it holds more than {} bytes or {} files", .0.bytes, .0.entries)]
    TooLarge(Size),
    #[error("{0}")]
    Corrupt(&'static str),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Names the file in an error, as the standard library does not.
fn at(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{error} at {}", path.display()))
}
