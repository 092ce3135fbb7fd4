//! Turns a path that a model wrote into one that a file tool may use.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail, ensure};

use crate::engine::MountKind;
use crate::engine::config::Config;

/// Files and folders from which other programs take commands to run.
const PROTECTED: [&str; 14] = [
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_logout",
    ".profile",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".gitconfig",
    ".gitmodules",
    ".ripgreprc",
    ".mcp.json",
    ".vscode",
    ".idea",
];
const MAX_LINKS: u32 = 40;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

pub fn resolve(config: &Config, written: &str, access: Access) -> anyhow::Result<PathBuf> {
    let (options, (first, rest)) = (&config.options, written.split_once('/').unwrap_or((written, "")));
    let named = if first.starts_with('@') {
        let mount = config.mounts().find(|mount| mount.alias == first);
        let mount =
            mount.with_context(|| format!("there is no mount {first}; for a folder of that name, write ./{first}"))?;
        ensure!(access == Access::Read || mount.writeable, "the mount {first} is read-only");
        config.locate(&mount.path).join(rest.trim_start_matches('/'))
    } else {
        config.locate(written.as_ref())
    };
    let path = real(&named)?;
    let mounts = config.mounts().filter_map(|mount| Some((real(&config.locate(&mount.path)).ok()?, mount)));
    let mount = mounts.filter(|(root, _)| path.starts_with(root)).max_by_key(|(root, _)| root.components().count());
    // A read-only mount that holds the whole workspace does not make the workspace read-only.
    let mount = mount.filter(|(root, _)| !(path.starts_with(&config.workspace) && config.workspace.starts_with(root)));
    if let Some((_, mount)) = &mount {
        ensure!(access == Access::Read || mount.writeable, "the mount {} is read-only", mount.alias);
    }
    if !options.sandbox_enabled() {
        return Ok(path);
    }

    ensure!(
        !written.starts_with('/'),
        "the sandbox refuses absolute paths: write it relative to the workspace, or from ~/ or a mount's @alias"
    );
    ensure!(first != "~" || options.sandbox_allow_user_home(), "the sandbox does not allow the home folder");
    let is_at_home = options.sandbox_allow_user_home() && path.starts_with(&config.home);
    let is_inside = is_at_home || (first != "~" && (path.starts_with(&config.workspace) || mount.is_some()));
    ensure!(is_inside, "{written} leads outside the sandbox");

    let state = real(&config.harness_home())?;
    let is_protected = |path: &Path| {
        let parts: Vec<_> = path.strip_prefix(&config.workspace).unwrap_or(path).iter().collect();
        parts.iter().any(|part| PROTECTED.iter().any(|name| part == name))
            || parts.windows(2).any(|pair| pair == [".git", "hooks"])
    };
    let is_own = ["agents", "commands"].iter().any(|folder| path.starts_with(state.join(folder)));
    let steers_engine =
        path.starts_with(state.join("sessions")) || mount.is_some_and(|(_, mount)| mount.kind == MountKind::Agents);
    if is_protected(&path) || is_protected(&named) || is_own || (access == Access::Write && steers_engine) {
        bail!("the sandbox protects {written}");
    }
    Ok(path)
}

/// Follows every link, also one whose target does not exist yet, which a write would create.
pub(super) fn real(path: &Path) -> anyhow::Result<PathBuf> {
    let mut real = PathBuf::new();
    let mut links = 0;
    let parts = |path: &Path| path.components().rev().map(|part| PathBuf::from(&part)).collect::<Vec<_>>();
    let mut left = parts(path);
    while let Some(part) = left.pop() {
        match part.components().next() {
            Some(Component::ParentDir) => _ = real.pop(),
            Some(Component::CurDir) | None => {}
            _ => real.push(&part),
        }
        if let Ok(target) = real.read_link() {
            links += 1;
            ensure!(links <= MAX_LINKS, "{} has too many symbolic links", path.display());
            real.pop();
            left.extend(parts(&target));
        }
    }
    Ok(real)
}
