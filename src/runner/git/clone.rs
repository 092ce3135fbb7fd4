//! Leads git to the relay, and starts the workspace from its repository.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use rustix::fs::OFlags;

use super::{BASE, DIFF_FILE, Git};
use crate::link::route_stem;

#[derive(Default)]
pub(super) struct Prepared {
    /// The files that a clone has checked out.
    pub files: Vec<PathBuf>,
    /// For the agent and for the task's owner.
    pub notes: Vec<String>,
}

impl Git<'_> {
    /// Clones, or if that has been done, takes in what others have pushed since.
    pub(super) async fn prepare(&self, was_cloned: bool, secrets: &[Vec<u8>]) -> anyhow::Result<Prepared> {
        self.configure().await?;
        // A branch or a handoff has the workspace of another session, and none of its notes.
        if was_cloned || self.run(&["rev-parse", "--verify", "--quiet", BASE]).await.is_ok() {
            return Ok(Prepared { files: Vec::new(), notes: self.follow_up(secrets).await });
        }
        let notes = self.clone_into_workspace().await?.into_iter().collect();
        Ok(Prepared { files: self.paths(&["ls-files", "-z", "--recurse-submodules"]).await?, notes })
    }

    async fn configure(&self) -> anyhow::Result<()> {
        let mut settings = String::new();
        for (position, url) in self.order.routes().enumerate() {
            settings += &format!("[url {}]\n", quoted(&self.relayed(position)));
            for spelling in spellings(route_stem(url)) {
                settings += &format!("\tinsteadOf = {}\n", quoted(&spelling));
            }
        }
        if let Some(author) = &self.order.author {
            settings += &format!("[user]\n\tname = {}\n\temail = {}\n", quoted(&author.name), quoted(&author.email));
        }
        // The broker does not carry locks.
        settings += "[lfs]\n\tlocksverify = false\n";
        let _ = fs::remove_file(&self.shell.config_file);
        fs::write(&self.shell.config_file, settings)?;
        let file = self.shell.config_file.display().to_string();
        self.run(&["config", "--global", "--replace-all", "include.path", &file, &file]).await.map(drop)
    }

    /// Returns a note on the submodules that it could not check out.
    async fn clone_into_workspace(&self) -> anyhow::Result<Option<String>> {
        let order = self.order;
        let workspace = &self.shell.workspace;
        // A clone that was cut short starts again, if it began in an empty folder. No other file is overwritten.
        let unfinished = workspace.join(".git/uhp-unfinished");
        let is_ours = unfinished.exists() || fs::read_dir(workspace)?.next().is_none();
        if unfinished.exists() {
            for entry in fs::read_dir(workspace)? {
                let entry = entry?;
                match entry.file_type()?.is_dir() {
                    true => fs::remove_dir_all(entry.path())?,
                    false => fs::remove_file(entry.path())?,
                }
            }
        }
        self.run(&["init", "--quiet", &format!("--initial-branch={}", order.branch)]).await?;
        if is_ours {
            fs::write(&unfinished, "")?;
        }
        // Some CLIs hide the global settings from their commands.
        self.run(&["config", "--replace-all", "include.path", &self.shell.config_file.display().to_string()]).await?;
        self.set_origin().await?;
        let default_branch = self.default_branch().await?;
        if order.start.is_none()
            && default_branch.is_none()
            && self.ask_origin(&["ls-remote", "--heads", "origin"]).await?.is_empty()
        {
            self.commit("Start the repository", false).await?;
        } else {
            if order.depth.is_none() {
                self.ask_origin(&["fetch", "--quiet", "origin"]).await?;
            }
            let depth = order.depth.map_or_else(|| "--quiet".to_owned(), |depth| format!("--depth={depth}"));
            let start = order.start.as_deref().unwrap_or("HEAD");
            self.ask_origin(&["fetch", "--quiet", &depth, "--", "origin", start]).await?;
            self.run(&["checkout", "--quiet", "--no-force", "-B", &order.branch, "FETCH_HEAD^{commit}"]).await?;
        }
        self.keep_out([DIFF_FILE])?;
        let note = self.update_submodules(true).await?;
        let snapshot = self.tree("HEAD").await?;
        self.update_record(|record| {
            (record.branch, record.default_branch) = (Some(order.branch.clone()), default_branch);
            record.snapshot = Some(snapshot);
        })?;
        self.run(&["update-ref", BASE, "HEAD"]).await?;
        let _ = fs::remove_file(unfinished);
        Ok(note)
    }

    /// Undoes whatever the agent has made of `origin`.
    pub(super) async fn set_origin(&self) -> anyhow::Result<()> {
        let _ = self.run(&["config", "--unset-all", "remote.origin.pushurl"]).await;
        self.run(&["config", "--replace-all", "remote.origin.url", &self.order.urls[0]]).await?;
        self.run(&["config", "--replace-all", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"]).await?;
        Ok(())
    }

    pub(super) async fn default_branch(&self) -> anyhow::Result<Option<String>> {
        let listed = self.ask_origin(&["ls-remote", "--symref", "origin", "HEAD"]).await?;
        let name = listed.lines().find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"));
        Ok(name.map(str::to_owned))
    }

    /// Keeps files that are not the repository's out of its commits.
    pub fn keep_out<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> std::io::Result<()> {
        let literal = |letter: char| {
            if letter.is_control() {
                "?".to_owned()
            } else if "*?[\\ ".contains(letter) {
                format!("\\{letter}")
            } else {
                letter.to_string()
            }
        };
        let patterns: String =
            paths.into_iter().map(|path| format!("/{}\n", path.chars().map(literal).collect::<String>())).collect();
        let info = self.shell.workspace.join(".git/info");
        fs::create_dir(&info).or_else(|error| if info.is_dir() { Ok(()) } else { Err(error) })?;
        File::options()
            .create(true)
            .append(true)
            .custom_flags(OFlags::NONBLOCK.bits() as i32)
            .open(info.join("exclude"))?
            .write_all(patterns.as_bytes())
    }
}

/// The URL and its SSH forms, which `.gitmodules` often has.
fn spellings(url: &str) -> Vec<String> {
    let mut all = vec![url.to_owned()];
    if let Some((authority, path)) = url.split_once("://").and_then(|(_, rest)| rest.split_once('/')) {
        let host = authority.rsplit_once(':').map_or(authority, |(host, _)| host);
        all.extend([format!("git@{host}:{path}"), format!("ssh://git@{host}/{path}")]);
    }
    all
}

/// As a value in git's settings.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
