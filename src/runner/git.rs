//! Starts the workspace from a repository, and after a turn writes its diff and pushes its changes.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use reqwest::Method;
use rustix::fs::OFlags;
use rustix::process::{Pid, Signal, kill_process_group};

use super::launcher::Launcher;
use super::uplink::Uplink;
use crate::link::{GitOrder, Pushed, SESSION_DIR, TURN_HEADER, repository_stem};
use crate::provider::{error_body, error_message};

/// The commit that the session started from.
const BASE: &str = "refs/uhp/base";
const DIFF_FILE: &str = "uhp-changes.diff";
/// Nothing that the repository or the agent has set up runs here, or outlasts a command.
const SETTINGS: [&str; 6] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "commit.gpgSign=false",
    "safe.directory=*",
];

pub struct Git<'a> {
    pub launcher: &'a Launcher,
    pub order: &'a GitOrder,
}

/// Ends a command whose turn was cut short, in a way that lets it remove its locks.
struct Running(Pid);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = kill_process_group(self.0, Signal::TERM);
    }
}

impl Git<'_> {
    /// Clones unless that has been done, and returns the files that it checked out.
    pub async fn prepare(&self, was_cloned: bool) -> anyhow::Result<Vec<PathBuf>> {
        let routes = format!("{SESSION_DIR}/gitconfig");
        let route = |(position, url): (usize, &String)| {
            format!("[url \"{}\"]\n\tinsteadOf = \"{}\"\n", self.relayed(position), repository_stem(url))
        };
        let _ = fs::remove_file(&routes);
        fs::write(&routes, self.order.urls.iter().enumerate().map(route).collect::<String>())?;
        self.run(&["config", "--global", "--replace-all", "include.path", &routes, &routes]).await?;
        if was_cloned {
            return Ok(Vec::new());
        }
        // A branch or a handoff has the workspace of another session, and none of its notes.
        if self.run(&["rev-parse", "--verify", "--quiet", BASE]).await.is_ok() {
            let _ = self.run(&["checkout", "--quiet", "-B", &self.order.branch]).await;
            return Ok(Vec::new());
        }
        self.clone_into_workspace(&routes).await?;
        let files = self.run(&["ls-files", "-z"]).await?;
        Ok(files
            .split(|byte| *byte == 0)
            .filter(|name| !name.is_empty())
            .map(|name| OsStr::from_bytes(name).into())
            .collect())
    }

    async fn clone_into_workspace(&self, routes: &str) -> anyhow::Result<()> {
        let (GitOrder { urls, start, depth, branch, .. }, workspace) = (self.order, &self.launcher.place.workspace);
        // A clone that was cut short starts again. Files that were there before it are never overwritten.
        let unfinished = workspace.join(".git/uhp-unfinished");
        let is_ours = unfinished.exists() || fs::read_dir(workspace)?.next().is_none();
        if unfinished.exists() {
            fs::remove_dir_all(workspace.join(".git"))?;
        }
        self.run(&["init", "--quiet", &format!("--initial-branch={branch}")]).await?;
        if is_ours {
            fs::write(&unfinished, "")?;
        }
        // Some CLIs hide the global settings from their commands.
        for (name, value) in [
            ("include.path", routes),
            ("remote.origin.url", &urls[0]),
            ("remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"),
        ] {
            self.run(&["config", "--replace-all", name, value]).await?;
        }
        if start.is_none() && self.ask_origin(&["ls-remote", "--heads", "origin"]).await?.is_empty() {
            self.commit("Start the repository").await?;
        } else {
            if depth.is_none() {
                self.ask_origin(&["fetch", "--quiet", "origin"]).await?;
            }
            let depth = depth.map_or_else(|| "--quiet".to_owned(), |depth| format!("--depth={depth}"));
            self.ask_origin(&["fetch", "--quiet", &depth, "--", "origin", start.as_deref().unwrap_or("HEAD")]).await?;
            self.run(&[
                "checkout",
                "--quiet",
                if is_ours { "--force" } else { "--no-force" },
                "-B",
                branch,
                "FETCH_HEAD^{commit}",
            ])
            .await?;
        }
        self.keep_out([DIFF_FILE])?;
        self.run(&["update-ref", BASE, "HEAD"]).await?;
        let _ = fs::remove_file(unfinished);
        Ok(())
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
        let info = self.launcher.place.workspace.join(".git/info");
        fs::create_dir(&info).or_else(|error| if info.is_dir() { Ok(()) } else { Err(error) })?;
        File::options()
            .create(true)
            .append(true)
            .custom_flags(OFlags::NONBLOCK.bits() as i32)
            .open(info.join("exclude"))?
            .write_all(patterns.as_bytes())
    }

    /// Of everything since the session's start, committed or not. Git's objects are compressed, so a
    /// checkpoint could not mask one of `secrets` in them.
    pub async fn write_diff(&self, secrets: &[Vec<u8>]) -> anyhow::Result<()> {
        let (workspace, scratch) = (&self.launcher.place.workspace, tempfile::tempdir()?);
        let (file, index, words) =
            (workspace.join(DIFF_FILE), scratch.path().join("index"), scratch.path().join("words"));
        let _ = fs::remove_file(&file);
        let lines: Vec<_> = secrets
            .iter()
            .filter_map(|secret| secret.split(|byte| *byte == b'\n').max_by_key(|line| line.len()))
            .collect();
        fs::write(&words, lines.join(&b'\n'))?;
        if !lines.is_empty()
            && let Ok(found) = self.run(&["grep", "--untracked", "-lF", "-f", &words.display().to_string()]).await
        {
            bail!("Nothing is pushed while a secret answer is in {}.", String::from_utf8_lossy(&found).trim());
        }
        // A copy, so that what the agent has staged stays as it is. Git trusts its entries by its time.
        let own = workspace.join(".git/index");
        if own.is_file() {
            fs::copy(&own, &index)?;
            File::open(&index)?.set_modified(fs::metadata(&own)?.modified()?)?;
        }
        self.run_with(&["add", "--all"], Some(&index)).await?;
        let output = format!("--output={}", file.display());
        self.run_with(
            &["diff-index", "--cached", "--patch", "--binary", "--find-renames", &output, BASE],
            Some(&index),
        )
        .await?;
        if fs::metadata(&file)?.len() == 0 {
            fs::remove_file(&file)?;
        }
        Ok(())
    }

    /// Does nothing if the session has changed nothing.
    pub async fn publish(&self, message: &str, uplink: &Uplink) -> anyhow::Result<()> {
        self.run(&["add", "--all"]).await?;
        self.refuse_nested_repositories().await?;
        if self.run(&["diff", "--cached", "--quiet"]).await.is_err() {
            self.commit(message).await?;
        }
        let commit = self.resolve("HEAD").await?;
        if commit == self.resolve(BASE).await? {
            return Ok(());
        }
        let branch = &self.order.branch;
        let (target, last) = (format!("HEAD:refs/heads/{branch}"), format!("refs/uhp/pushed/{branch}"));
        if let Err(refused) = self.ask_origin(&["push", "--quiet", "origin", &target]).await {
            // The agent may amend what was pushed from here, and never undoes anyone else's commit.
            let Ok(ours) = self.resolve(&last).await else { return Err(refused) };
            let lease = format!("--force-with-lease=refs/heads/{branch}:{ours}");
            self.ask_origin(&["push", "--quiet", &lease, "origin", &target]).await.map_err(|_| refused)?;
        }
        self.run(&["update-ref", &last, &commit]).await?;
        let pushed = Pushed { commit };
        let request =
            || uplink.request(Method::POST, "/uhp/v1/pushed").header(TURN_HEADER, &uplink.turn.id).json(&pushed);
        let answer = uplink.send(request, |_| true).await?;
        if !answer.status().is_success() {
            bail!(error_message(&error_body(answer).await).unwrap_or_default());
        }
        Ok(())
    }

    /// Git would push a link to one in the place of its files.
    async fn refuse_nested_repositories(&self) -> anyhow::Result<()> {
        let added = self.run(&["diff-index", "--cached", "--diff-filter=A", BASE]).await?;
        let submodules = self.run(&["cat-file", "blob", ":.gitmodules"]).await.unwrap_or_default();
        let (added, submodules) = (String::from_utf8_lossy(&added), String::from_utf8_lossy(&submodules));
        let mut links = added.lines().filter_map(|line| Some(line.strip_prefix(":000000 160000")?.split_once('\t')?.1));
        match links.find(|path| !submodules.contains(path)) {
            Some(path) => bail!(
                "'{path}' is a repository of its own, so its files would not be pushed. Remove its .git, and unstage it."
            ),
            None => Ok(()),
        }
    }

    async fn commit(&self, message: &str) -> anyhow::Result<()> {
        let is_known = self.run(&["config", "user.email"]).await.is_ok();
        let author: &[&str] =
            if is_known { &[] } else { &["-c", "user.name=Agent", "-c", "user.email=agent@uhp-operator.invalid"] };
        let message = format!("--message={message}");
        self.run(&[author, &["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", &message]].concat())
            .await
            .map(drop)
    }

    async fn resolve(&self, name: &str) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&self.run(&["rev-parse", "--verify", name]).await?).trim().to_owned())
    }

    /// Tries again after a cut connection or a failure of the server's, such as when the operator restarts.
    async fn ask_origin(&self, arguments: &[&str]) -> anyhow::Result<Vec<u8>> {
        let may_pass =
            |said: String| ["error: 502", "RPC failed", "hung up", "early EOF"].iter().any(|sign| said.contains(sign));
        for pause in [1, 4] {
            match self.run(arguments).await {
                Err(error) if may_pass(error.to_string()) => tokio::time::sleep(Duration::from_secs(pause)).await,
                result => return result,
            }
        }
        self.run(arguments).await
    }

    /// Git adds whatever follows the stem in a URL, which the letter keeps apart from the position.
    fn relayed(&self, position: usize) -> String {
        format!("{}/git/{position}/r", self.launcher.place.relay_url)
    }

    async fn run(&self, arguments: &[&str]) -> anyhow::Result<Vec<u8>> {
        self.run_with(arguments, None).await
    }

    async fn run_with(&self, arguments: &[&str], index: Option<&PathBuf>) -> anyhow::Result<Vec<u8>> {
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut command = self.launcher.command("git");
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        command.env("GIT_TERMINAL_PROMPT", "0").envs(index.map(|index| ("GIT_INDEX_FILE", index)));
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let (child, mut exit) =
            self.launcher.reaper.spawn(&mut command).context("git cannot be started in this image")?;
        let running = Running(Pid::from_child(&child));
        let status = *exit.wait_for(Option::is_some).await?;
        std::mem::forget(running);
        let said =
            String::from_utf8_lossy(&contents(stderr)?).replace(&format!("{}.git", self.relayed(0)), &self.relayed(0));
        let said = said.replace(&self.relayed(0), &self.order.urls[0]).split_whitespace().collect::<Vec<_>>().join(" ");
        ensure!(status.and_then(|status| status.exit_status()) == Some(0), "Git failed: {said}");
        Ok(contents(stdout)?)
    }
}

fn contents(mut file: File) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
}
