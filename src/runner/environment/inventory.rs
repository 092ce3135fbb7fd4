//! Lists what a build has installed, from the records that the package managers leave.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::link::InstalledPackage;

pub fn of(root: &Path) -> Vec<InstalledPackage> {
    let named = |manager: &'static str| {
        move |(name, version): (String, String)| InstalledPackage { manager: manager.into(), name, version }
    };
    let mut all: Vec<_> = python(root).map(named("pip")).collect();
    all.extend(node(root).map(named("npm")));
    all.extend(system(root).into_iter().map(named("apt")));
    all.sort();
    all
}

fn children(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn python(root: &Path) -> impl Iterator<Item = (String, String)> {
    let folders = children(root.join(".venv/lib")).flat_map(|version| children(version.join("site-packages")));
    folders.filter(|folder| folder.extension().is_some_and(|end| end == "dist-info")).filter_map(|folder| {
        let text = fs::read_to_string(folder.join("METADATA")).ok()?;
        let field =
            |name: &str| text.lines().find_map(|line| line.strip_prefix(name)).map(|value| value.trim().to_owned());
        field("Name:").zip(field("Version:"))
    })
}

fn node(root: &Path) -> impl Iterator<Item = (String, String)> {
    let is_scope = |folder: &Path| folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
    let folders = children(root.join("node_modules"))
        .flat_map(move |folder| if is_scope(&folder) { children(folder).collect() } else { vec![folder] });
    folders.filter_map(|folder| {
        let manifest: Value = serde_json::from_slice(&fs::read(folder.join("package.json")).ok()?).ok()?;
        Some((manifest["name"].as_str()?.to_owned(), manifest["version"].as_str()?.to_owned()))
    })
}

fn system(root: &Path) -> Vec<(String, String)> {
    let table = fs::read_to_string(root.join("apt/packages.tsv")).unwrap_or_default();
    table
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .map(|(name, version)| (name.into(), version.into()))
        .collect()
}
