//! An environment's source, on its way from an import's checkpoint and to a build's.

use std::collections::BTreeSet;

use crate::checkpoint::{self, Blob, Chunk, Entry, Kind, Role, Root};
use crate::link::is_in_dependency_folder;
use crate::store::{self, SourceFile};
use crate::text::clip;

/// PostgreSQL cannot index a text of any length.
const MAX_PATH_BYTES: usize = 1024;
/// Linux's own limit.
const MAX_NAME_BYTES: usize = 255;
/// How much of a file's start tells whether it is a program.
pub const SIGNATURE_BYTES: usize = 4;

/// The path without a last slash, if it stays inside the root.
pub fn checked_path(path: &str) -> Result<&str, String> {
    let path = path.strip_suffix('/').unwrap_or(path);
    let fault = if path.contains(['\0', '\\']) || path.split('/').any(|name| matches!(name, "" | "." | "..")) {
        "must be a relative path inside the environment, with / between its names".to_owned()
    } else if path.len() > MAX_PATH_BYTES || path.split('/').any(|name| name.len() > MAX_NAME_BYTES) {
        format!("must have at most {MAX_PATH_BYTES} bytes, and each name in it {MAX_NAME_BYTES}")
    } else {
        return Ok(path);
    };
    Err(format!("'{}' {fault}.", clip(path, 200)))
}

/// A file that came without a mode. `start` is its first bytes, which tell a program.
pub fn file(path: &str, start: &[u8], chunks: Vec<Chunk>) -> SourceFile {
    let is_executable = start.starts_with(b"#!") || start.starts_with(b"\x7fELF");
    SourceFile { path: path.to_owned(), is_executable, modified_at: store::now(), chunks: Some(chunks) }
}

/// The files that an import has left, and how many of them cannot be in a source.
pub fn of_import(entries: Vec<Entry>, strips_wrapper: bool) -> (Vec<SourceFile>, u64) {
    let tops = entries.iter().filter_map(|entry| entry.path.split(|byte| *byte == b'/').next());
    let is_wrapped = strips_wrapper && entries.len() > 1 && BTreeSet::from_iter(tops).len() == 1;
    let mut files = Vec::new();
    let mut skipped = 0;
    for Entry { path, mode, kind, .. } in entries {
        if path.split(|byte| *byte == b'/').any(|name| name == b".git") {
            continue;
        }
        let path =
            String::from_utf8(path).ok().filter(|path| checked_path(path).is_ok() && !is_in_dependency_folder(path));
        match (path, kind) {
            (Some(path), Kind::Folder) => files.push(SourceFile::folder(&path)),
            (Some(path), Kind::File { chunks, .. }) => {
                files.push(SourceFile { is_executable: mode & 0o100 != 0, ..file(&path, &[], chunks) });
            }
            (None, Kind::Folder) => {}
            _ => skipped += 1,
        }
    }
    if is_wrapped {
        let unwrapped = |file: SourceFile| Some(SourceFile { path: file.path.split_once('/')?.1.to_owned(), ..file });
        files = files.into_iter().filter_map(unwrapped).collect();
    }
    (files, skipped)
}

/// The checkpoint that a build starts from, and the blobs of its pages. Each folder must come before its content.
pub fn as_checkpoint(files: &[SourceFile]) -> (Root, Vec<Blob>) {
    let entry = |file: &SourceFile| Entry {
        path: file.path.clone().into_bytes(),
        mode: if file.is_executable { 0o755 } else { 0o644 },
        modified: (file.modified_at / 1000, 0),
        kind: file.chunks.clone().map_or(Kind::Folder, |chunks| Kind::File {
            chunks,
            same_as: None,
            role: Role::Input,
        }),
    };
    let entries: Vec<_> = files.iter().filter(|file| !is_in_dependency_folder(&file.path)).map(entry).collect();
    let (pages, blobs) = checkpoint::pages_of(&entries).unzip();
    (Root::new(pages, Vec::new()), blobs)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A name that ends in a slash is a folder, and one that ends in `@` a link.
    fn imported(names: &[&str], strips_wrapper: bool) -> (Vec<String>, u64) {
        let entry = |name: &&str| Entry {
            path: name.trim_end_matches(['/', '@']).into(),
            mode: 0o644,
            modified: (0, 0),
            kind: match name.chars().last() {
                Some('/') => Kind::Folder,
                Some('@') => Kind::Symlink { target: Vec::new() },
                _ => Kind::File { chunks: Vec::new(), same_as: None, role: Role::Artifact },
            },
        };
        let (files, skipped) = of_import(names.iter().map(entry).collect(), strips_wrapper);
        (files.into_iter().map(|file| file.path).collect(), skipped)
    }

    #[test]
    fn only_an_archives_one_wrapping_folder_is_stripped() {
        let wrapped = ["shop/", "shop/src/", "shop/src/a"];
        assert_eq!(imported(&wrapped, true).0, ["src", "src/a"]);
        assert_eq!(imported(&wrapped, false).0, ["shop", "shop/src", "shop/src/a"]);
        assert_eq!(imported(&[".git/", "src/", "src/a"], true).0, ["src", "src/a"]);
        assert_eq!(imported(&["alone"], true).0, ["alone"]);
        assert_eq!(imported(&["a/", "a/b", "c"], true).0, ["a", "a/b", "c"]);
    }

    #[test]
    fn links_and_dependencies_are_counted_and_the_repositorys_own_folder_is_not() {
        let names = [".git/", ".git/HEAD", ".venv/", ".venv/python", "link@", "run.py"];
        assert_eq!(imported(&names, false), (vec!["run.py".into()], 2));
    }

    #[test]
    fn no_path_leaves_the_root() {
        assert_eq!(checked_path("a/..b/"), Ok("a/..b"));
        for path in ["", "/", "/a", "../a", "a/../b", "a//b", "./a", "a\\b", "a\0", &"a".repeat(256)] {
            assert!(checked_path(path).is_err(), "{path}");
        }
    }
}
