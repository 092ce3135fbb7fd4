//! The files that clients see: those that the agent made, without what its tools keep.

use std::ffi::OsStr;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::manifest::Role;
use super::{Entry, Kind};

const SUPPORT_NAMES: [&str; 22] = [
    ".cache",
    ".claude",
    ".codex",
    ".gemini",
    ".git",
    ".gradle",
    ".hg",
    ".mypy_cache",
    ".npm",
    ".pnpm-store",
    ".pytest_cache",
    ".qwen",
    ".ruff_cache",
    ".svn",
    ".terraform",
    ".tox",
    ".venv",
    "__pycache__",
    "bower_components",
    "node_modules",
    "site-packages",
    "venv",
];
/// Files by which Cargo, virtualenv and others mark a folder of any name as theirs.
const SUPPORT_MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

pub(super) fn is_support_name(name: &OsStr) -> bool {
    SUPPORT_NAMES.iter().any(|known| name == *known)
}

pub(super) fn is_support_marker(name: &OsStr) -> bool {
    SUPPORT_MARKERS.iter().any(|known| name == *known)
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Artifact {
    /// Derived from the path and the content, so it lasts as long as both.
    pub id: String,
    pub filename: String,
    pub bytes: u64,
    /// Unix seconds.
    pub created_at: i64,
}

impl Entry {
    /// A symbolic link is never an artifact, so nothing that is served can lead elsewhere.
    pub fn artifact(&self) -> Option<Artifact> {
        let Kind::File { chunks, role: Role::Artifact, .. } = &self.kind else { return None };
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.path).update(&[0]);
        for chunk in chunks {
            hasher.update(&chunk.content.0);
        }
        Some(Artifact {
            id: format!("file_{}", &hasher.finalize().to_hex()[..32]),
            filename: readable(&self.path),
            bytes: self.bytes(),
            created_at: self.modified.0,
        })
    }
}

/// Bytes that are not UTF-8 become `%XX`, so that names which differ in them stay apart.
fn readable(path: &[u8]) -> String {
    path.utf8_chunks().fold(String::new(), |mut name, piece| {
        name.push_str(piece.valid());
        piece.invalid().iter().for_each(|byte| _ = write!(name, "%{byte:02X}"));
        name
    })
}
