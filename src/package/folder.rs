//! A folder of files, kept in the form in which it was sent.

use std::collections::HashSet;

use crate::link::{BundleFile, MAX_PATH_BYTES};
use crate::text::from_saved;

pub const SKILL_FILE: &str = "SKILL.md";

#[derive(Debug, Default, PartialEq)]
pub struct Folder(pub Vec<BundleFile>);

impl Folder {
    /// The first file that could not be written to a disk, and why.
    pub fn fault(&self) -> Option<(&str, &'static str)> {
        if let Some(file) = self.0.iter().find(|file| file.path.len() > MAX_PATH_BYTES) {
            return Some((
                &file.path[..file.path.floor_char_boundary(MAX_PATH_BYTES)],
                "has a path of more than 255 bytes",
            ));
        }
        let mut paths = HashSet::new();
        let folders: HashSet<_> =
            self.0.iter().flat_map(|file| file.path.match_indices('/').map(|(end, _)| &file.path[..end])).collect();
        self.0.iter().find_map(|file| {
            let path = file.path.as_str();
            let fault = if path.contains(['\0', '\\']) || path.split('/').any(|name| matches!(name, "" | "." | "..")) {
                "must be a relative path to a file inside the folder"
            } else if !paths.insert(path) || folders.contains(path) {
                "is there twice, or is also a folder"
            } else if file.content.is_some() && file.content_base64.is_some() {
                "has both text and base64 content"
            } else if file.bytes().is_none() {
                "has content that is not base64"
            } else {
                return None;
            };
            Some((path, fault))
        })
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.iter().any(|file| file.path == path)
    }

    /// `None` if it is missing, or has bytes that are not Unicode text.
    pub fn text(&self, path: &str) -> Option<String> {
        let text = from_saved(&self.0.iter().find(|file| file.path == path)?.bytes()?);
        (!text.contains(char::REPLACEMENT_CHARACTER)).then_some(text)
    }

    pub fn add_text(&mut self, path: &str, content: String) {
        self.0.push(BundleFile { path: path.to_owned(), content: Some(content), content_base64: None });
    }
}
