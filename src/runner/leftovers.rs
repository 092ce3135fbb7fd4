//! Tells what a setup or check command has left in a repository from the agent's own work.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::launcher::Launcher;
use super::originals::{Changed, Originals, changed, now};

/// Beyond this, new files are named by their folders, since git tries every pattern on every file.
const MAX_NAMED_FILES: usize = 200;
const GIT_TIMEOUT: Duration = Duration::from_secs(120);
const PATHS_PER_COMMAND: usize = 256;
const MODIFIED: [&str; 3] = ["ls-files", "-z", "--modified"];
const UNTRACKED: [&str; 4] = ["ls-files", "-z", "--others", "--exclude-standard"];

type Paths = BTreeSet<PathBuf>;

/// The files that git neither tracks nor ignores.
pub struct Untracked {
    files: Paths,
    /// The same, with a folder in the place of its files where it has no others.
    folded: Paths,
}

impl Untracked {
    pub async fn list(launcher: &Launcher) -> io::Result<Self> {
        let folded = git(launcher, UNTRACKED.into_iter().chain(["--directory", "--no-empty-directory"])).await?;
        Ok(Self { files: git(launcher, UNTRACKED).await?, folded })
    }

    pub fn since(&self, earlier: &Self) -> Vec<String> {
        let mut new: Vec<_> = self.files.difference(&earlier.files).collect();
        if new.len() > MAX_NAMED_FILES {
            new = self.folded.difference(&earlier.folded).collect();
        }
        new.into_iter().map(|path| path.display().to_string()).collect()
    }
}

/// The files that git does not ignore, as the agent left them. The index has those that are not copied.
pub struct Snapshot {
    unstaged: Paths,
    originals: Originals,
    taken: Changed,
}

impl Snapshot {
    pub async fn take(launcher: &Launcher) -> io::Result<Self> {
        let unstaged = &git(launcher, MODIFIED).await? | &git(launcher, UNTRACKED).await?;
        let mut originals = Originals::new(&launcher.place.workspace)?;
        let copying = spawn_blocking(move || {
            unstaged.iter().try_for_each(|path| originals.copy(path))?;
            Ok::<_, io::Error>(Self { unstaged, originals, taken: now()? })
        });
        copying.await?
    }

    pub async fn restore(self, launcher: &Launcher) -> io::Result<()> {
        let (Self { unstaged, originals, taken }, workspace) = (self, &launcher.place.workspace);
        spawn_blocking(|| originals.restore()).await??;
        // A command that only alters the index makes files look new that it has never touched.
        let is_leftover = |path: &PathBuf| {
            let file = workspace.join(path);
            let is_folder = file.symlink_metadata().is_ok_and(|found| found.is_dir());
            !unstaged.contains(path) && !is_folder && changed(&file).is_none_or(|at| at >= taken)
        };
        let modified: Vec<_> = git(launcher, MODIFIED).await?.into_iter().filter(is_leftover).collect();
        for paths in modified.chunks(PATHS_PER_COMMAND) {
            let command = ["checkout-index", "--force", "--"].map(OsStr::new);
            git(launcher, command.into_iter().chain(paths.iter().map(|path| path.as_os_str()))).await?;
        }
        // Only now, since the rules for ignoring are among the files.
        let mut new = git(launcher, UNTRACKED).await?.into_iter().filter(is_leftover);
        new.try_for_each(|path| std::fs::remove_file(workspace.join(path)))
    }
}

/// The paths that git prints.
async fn git(launcher: &Launcher, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> io::Result<Paths> {
    let mut output = tempfile::tempfile()?;
    let mut command = launcher.command("git");
    command.args(["-c", "core.fsmonitor=false", "-c", "safe.directory=*"]).args(arguments);
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(Stdio::null());
    let (_, mut exit) = launcher.reaper.spawn(&mut command)?;
    let status = *timeout(GIT_TIMEOUT, exit.wait_for(Option::is_some)).await?.map_err(io::Error::other)?;
    if status.and_then(|status| status.exit_status()) != Some(0) {
        return Err(io::Error::other("git cannot use the repository"));
    }
    let mut names = Vec::new();
    output.rewind().and_then(|()| output.read_to_end(&mut names))?;
    Ok(names
        .split(|byte| *byte == 0)
        .filter(|name| !name.is_empty())
        .map(|name| OsStr::from_bytes(name).into())
        .collect())
}
