//! What a checkpoint says about its files. These types are a stored format: pages are postcard,
//! in which the order of fields and variants counts.

#[cfg(target_os = "linux")]
use std::ffi::OsStr;
use std::ops::Add;
#[cfg(target_os = "linux")]
use std::os::unix::ffi::OsStrExt;
#[cfg(target_os = "linux")]
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Blob, Chunk, Digest, Error};

/// The version of roots, pages and packs together.
const VERSION: u32 = 1;
/// Linux's own limit.
const MAX_PATH_BYTES: usize = 4096;
const TYPICAL_PAGE_ENTRIES: u32 = 1024;
const MAX_PAGE_ENTRIES: usize = 8 * TYPICAL_PAGE_ENTRIES as usize;
/// Leaves room in a blob for one more entry, of a file of over 100 GiB.
const FULL_PAGE_BYTES: usize = 1024 * 1024;

/// One checkpoint. The two folders share no blob, so that a branch can take the first alone.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Root {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    pub workspace: Vec<Page>,
    /// The harness's own state.
    pub home: Vec<Page>,
}

fn known_version<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => Err(serde::de::Error::custom(format!("checkpoint format {other} is unknown to this release"))),
    }
}

impl Root {
    pub fn new(workspace: Vec<Page>, home: Vec<Page>) -> Self {
        Self { version: VERSION, workspace, home }
    }

    pub fn pages(&self) -> impl Iterator<Item = &Page> {
        self.workspace.iter().chain(&self.home)
    }

    pub fn size(&self) -> Size {
        self.pages().fold(Size::default(), |total, page| total + page.size)
    }
}

impl Default for Root {
    fn default() -> Self {
        Self::new(Vec::new(), Vec::new())
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Page {
    pub digest: Digest,
    pub size: Size,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct Size {
    pub entries: u64,
    pub bytes: u64,
}

impl Size {
    pub fn exceeds(self, limit: Self) -> bool {
        self.entries > limit.entries || self.bytes > limit.bytes
    }

    pub fn of(entries: &[Entry]) -> Self {
        let own_bytes = |entry: &Entry| match &entry.kind {
            Kind::File { same_as: None, .. } => entry.bytes(),
            _ => 0,
        };
        Self { entries: entries.len() as u64, bytes: entries.iter().map(own_bytes).sum() }
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { entries: self.entries.saturating_add(other.entries), bytes: self.bytes.saturating_add(other.bytes) }
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Entry {
    /// Relative, and not always UTF-8.
    pub path: Vec<u8>,
    pub mode: u32,
    /// Unix seconds and nanoseconds.
    pub modified: (i64, u32),
    pub kind: Kind,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Kind {
    Folder,
    Symlink {
        target: Vec<u8>,
    },
    File {
        chunks: Vec<Chunk>,
        /// The earlier entry that this is a hard link to.
        same_as: Option<Vec<u8>>,
        role: Role,
    },
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Role {
    Artifact,
    /// As a client sent it.
    Input,
    /// A dependency, a cache or a tool's state.
    Support,
}

impl Entry {
    #[cfg(target_os = "linux")]
    pub fn path(&self) -> &Path {
        as_path(&self.path)
    }

    pub fn chunks(&self) -> &[Chunk] {
        match &self.kind {
            Kind::File { chunks, .. } => chunks,
            _ => &[],
        }
    }

    pub fn bytes(&self) -> u64 {
        self.chunks().iter().map(|chunk| u64::from(chunk.length)).sum()
    }
}

#[cfg(target_os = "linux")]
pub(super) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Cuts sorted entries into pages, each with its encoded form.
pub(super) fn paginate(mut entries: &[Entry]) -> impl Iterator<Item = (&[Entry], Vec<u8>)> {
    std::iter::from_fn(move || {
        let mut raw = Vec::new();
        let mut count = 0;
        for entry in entries {
            raw = postcard::to_extend(entry, raw).expect("an entry has a known length");
            count += 1;
            let [a, b, c, d, ..] = Digest::of(&entry.path).0;
            let is_boundary = u32::from_le_bytes([a, b, c, d]).is_multiple_of(TYPICAL_PAGE_ENTRIES);
            if is_boundary || count == MAX_PAGE_ENTRIES || raw.len() >= FULL_PAGE_BYTES {
                break;
            }
        }
        let page;
        (page, entries) = entries.split_at(count);
        (count > 0).then_some((page, raw))
    })
}

/// The pages of entries that were not read from a disk, each with its blob.
pub fn pages_of(entries: &[Entry]) -> impl Iterator<Item = (Page, Blob)> {
    paginate(entries).map(|(entries, raw)| {
        let blob = Blob::pack(&raw);
        (Page { digest: blob.digest, size: Size::of(entries) }, blob)
    })
}

/// A Pod wrote the page, so nothing in it is taken on trust.
pub fn decode_page(mut raw: &[u8]) -> Result<Vec<Entry>, Error> {
    let stays_inside = |path: &[u8]| {
        path.len() <= MAX_PATH_BYTES
            && !path.contains(&0)
            && path.split(|byte| *byte == b'/').all(|name| !matches!(name, b"" | b"." | b".."))
    };
    let mut entries = Vec::new();
    while !raw.is_empty() {
        let entry: Entry;
        (entry, raw) = postcard::take_from_bytes(raw).map_err(|_| Error::Corrupt("a page does not decode"))?;
        let links_outside = matches!(&entry.kind, Kind::File { same_as: Some(other), .. } if !stays_inside(other));
        if !stays_inside(&entry.path) || links_outside {
            return Err(Error::Corrupt("a path is too long or leaves its folder"));
        }
        if entries.len() == MAX_PAGE_ENTRIES {
            return Err(Error::Corrupt("a page has too many entries"));
        }
        entries.push(entry);
    }
    Ok(entries)
}
