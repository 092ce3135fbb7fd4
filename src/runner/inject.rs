//! As an init container: copies the runner, and its base's CLI, to a team's own image.

use std::fs;
use std::io;
use std::path::Path;

use anyhow::Context;

use crate::link::{HARNESS_DIR, INJECTED_RUNNER};

/// `cli_target` is where the volume that will be [`HARNESS_DIR`] is mounted now.
pub fn inject(cli_target: Option<&str>) -> anyhow::Result<()> {
    if !Path::new(INJECTED_RUNNER).exists() {
        fs::copy(std::env::current_exe()?, INJECTED_RUNNER).context("cannot copy the runner")?;
    }
    cli_target
        .map_or(Ok(()), |target| copy_tree(Path::new(HARNESS_DIR), Path::new(target)))
        .with_context(|| format!("cannot copy {HARNESS_DIR}"))
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let kind = entry.file_type()?;
        let target = to.join(entry.file_name());
        if kind.is_dir() {
            fs::create_dir(&target)?;
            copy_tree(&entry.path(), &target)?;
        } else if kind.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(entry.path())?, target)?;
        } else {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}
