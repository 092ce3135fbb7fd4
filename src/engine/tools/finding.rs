//! The tools `ls`, `grep` and `glob`.

use std::io::BufRead;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, WalkBuilder};
use regex::bytes::Regex;
use serde::Deserialize;

use super::files::{BOM, open_text};
use super::{Access, MAX_OUTPUT_CHARS, Tool, ToolContext, schema};

const SKIPPED: [&str; 18] = [
    ".git",
    ".hg",
    ".svn",
    ".idea",
    ".vscode",
    ".gradle",
    ".venv",
    ".tox",
    ".mypy_cache",
    ".pytest_cache",
    ".next",
    "__pycache__",
    "node_modules",
    "vendor",
    "venv",
    "target",
    "build",
    "dist",
];
const MAX_FILE_BYTES: u64 = 10 << 20;
const MAX_LINE_CHARS: usize = 1000;
const MAX_FILES: usize = 500;
const MAX_ENTRIES: usize = 2000;

pub fn is_skipped(folder: &str) -> bool {
    SKIPPED.contains(&folder)
}

pub fn tools() -> [Tool; 3] {
    let path = ("path?", "string", "Where to look. Default: the workspace.");
    let listing = [
        path,
        ("recursive?", "boolean", "Show a tree of three levels."),
        ("show_hidden?", "boolean", "Include names that start with a dot."),
    ];
    let searching = [
        ("pattern", "string", "A regular expression. Start with (?i) to ignore case."),
        path,
        ("include?", "string", "A glob for file names, such as *.{ts,tsx}."),
    ];
    [
        Tool::blocking(
            "ls",
            "Lists a folder, without folders of version control, dependencies and builds.",
            schema(&listing),
            ls,
        ),
        Tool::blocking(
            "grep",
            "Searches the content of files, and returns path:line:text. Skips binaries, dependencies and builds.",
            schema(&searching),
            grep,
        ),
        Tool::blocking(
            "glob",
            "Finds files by name. Skips dependencies and builds.",
            schema(&[("pattern", "string", "Such as src/**/*.rs. Without a slash, it matches at any depth."), path]),
            glob,
        ),
    ]
    .map(Tool::read_only)
}

#[derive(Deserialize)]
struct Listing {
    path: Option<String>,
    recursive: Option<bool>,
    show_hidden: Option<bool>,
}

#[derive(Deserialize)]
struct Finding {
    pattern: String,
    path: Option<String>,
    include: Option<String>,
}

struct Folder {
    written: String,
    root: PathBuf,
}

impl Folder {
    fn open(context: &ToolContext, path: Option<String>) -> anyhow::Result<Self> {
        let written = path.filter(|path| !path.is_empty()).unwrap_or_else(|| ".".to_owned());
        let root = context.resolve(&written, Access::Read)?;
        ensure!(root.exists(), "{written} does not exist");
        Ok(Self { written, root })
    }

    /// Sorted, and without following links, which could lead out of the sandbox.
    fn walk(
        &self,
        context: &ToolContext,
        shows_hidden: bool,
        depth: Option<usize>,
    ) -> impl Iterator<Item = DirEntry> + use<> {
        let cancel = context.cancel.clone();
        let state = context.run.config.harness_home();
        let is_noise = move |entry: &DirEntry| {
            is_folder(entry) && (entry.file_name().to_str().is_some_and(is_skipped) || entry.path() == state)
        };
        let mut walk = WalkBuilder::new(&self.root);
        walk.standard_filters(false).hidden(!shows_hidden).max_depth(depth).sort_by_file_name(Ord::cmp);
        walk.filter_entry(move |entry| !is_noise(entry)).build().flatten().take_while(move |_| !cancel.is_cancelled())
    }

    fn inner<'a>(&self, entry: &'a DirEntry) -> &'a Path {
        entry.path().strip_prefix(&self.root).unwrap_or(entry.path())
    }

    /// The path as the model can pass it to another tool.
    fn name(&self, entry: &DirEntry) -> String {
        let path = Path::new(&self.written).join(self.inner(entry)).display().to_string();
        path.strip_prefix("./")
            .filter(|rest| !rest.starts_with(['@', '~']))
            .unwrap_or(&path)
            .trim_end_matches('/')
            .to_owned()
    }

    fn matches(&self, glob: &GlobMatcher, entry: &DirEntry) -> bool {
        if glob.glob().glob().contains('/') {
            glob.is_match(self.inner(entry))
        } else {
            glob.is_match(entry.file_name())
        }
    }
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

fn matcher(pattern: &str) -> anyhow::Result<GlobMatcher> {
    let glob = GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(true).build();
    Ok(glob.context("the glob is not valid")?.compile_matcher())
}

fn listed(lines: impl Iterator<Item = String>, max: usize, if_none: &str) -> String {
    let mut lines: Vec<_> = lines.take(max + 1).collect();
    if lines.len() > max {
        lines[max] = format!("[Only the first {max} are shown. Narrow the search.]");
    }
    if lines.is_empty() { if_none.to_owned() } else { lines.join("\n") }
}

fn ls(context: &ToolContext, Listing { path, recursive, show_hidden }: Listing) -> anyhow::Result<String> {
    let folder = Folder::open(context, path)?;
    ensure!(folder.root.is_dir(), "{} is not a folder", folder.written);
    let entries = folder.walk(context, show_hidden == Some(true), Some(if recursive == Some(true) { 3 } else { 1 }));
    let lines = entries.filter(|entry| entry.depth() > 0).map(|entry| {
        format!(
            "{}{}{}",
            "  ".repeat(entry.depth() - 1),
            entry.file_name().display(),
            if is_folder(&entry) { "/" } else { "" }
        )
    });
    Ok(listed(lines, MAX_ENTRIES, "The folder is empty."))
}

fn glob(context: &ToolContext, Finding { pattern, path, .. }: Finding) -> anyhow::Result<String> {
    let folder = Folder::open(context, path)?;
    let glob = matcher(&pattern)?;
    let files = folder.walk(context, true, None).filter(|entry| !is_folder(entry) && folder.matches(&glob, entry));
    Ok(listed(files.map(|file| folder.name(&file)), MAX_FILES, "No file matches."))
}

fn grep(context: &ToolContext, Finding { pattern, path, include }: Finding) -> anyhow::Result<String> {
    let folder = Folder::open(context, path)?;
    let include = include.filter(|glob| !glob.is_empty()).as_deref().map(matcher).transpose()?;
    let pattern = Regex::new(&pattern).or_else(|_| Regex::new(&regex::escape(&pattern)))?;
    let mut output = String::new();
    let mut length = 0;
    for entry in
        folder.walk(context, true, None).filter(|entry| include.as_ref().is_none_or(|glob| folder.matches(glob, entry)))
    {
        let name = folder.name(&entry);
        let is_searchable = entry.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES);
        let Some(file) = is_searchable.then(|| open_text(entry.path(), &name).ok()).flatten() else { continue };
        let mut is_cleared = false;
        for (number, line) in (1..).zip(file.split(b'\n').map_while(Result::ok)) {
            let line = line.strip_suffix(b"\r").unwrap_or(&line);
            let line = line.strip_prefix(BOM).unwrap_or(line);
            if !pattern.is_match(line) {
                continue;
            }
            // A search must not show what read would refuse.
            if !std::mem::replace(&mut is_cleared, true) && context.resolve(&name, Access::Read).is_err() {
                break;
            }
            let hit = format!(
                "{name}:{number}:{}\n",
                String::from_utf8_lossy(line).chars().take(MAX_LINE_CHARS).collect::<String>()
            );
            length += hit.chars().count();
            if length > MAX_OUTPUT_CHARS {
                return Ok(output + "[There are more matches. Narrow the search.]");
            }
            output += &hit;
        }
    }
    Ok(if output.is_empty() { "No matches.".to_owned() } else { output })
}
