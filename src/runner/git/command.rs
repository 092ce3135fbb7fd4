//! Runs the image's own git in the workspace.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, anyhow};
use rustix::process::{Pid, Signal, kill_process_group};

use super::Git;
use crate::link::{SESSION_DIR, end_of, route_stem};
use crate::runner::launcher::Launcher;
use crate::runner::reaper::Reaper;

/// Nothing outlasts a command, and no setting of the agent's changes what one prints or touches.
const SETTINGS: [&str; 8] = [
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "commit.gpgSign=false",
    "safe.directory=*",
    "color.ui=false",
    "log.showSignature=false",
    "submodule.recurse=false",
];
/// A failure's message has room for a kilobyte.
const MAX_QUOTED_BYTES: usize = 700;

/// Where git runs, and with which variables.
#[derive(Clone)]
pub(super) struct Shell {
    pub workspace: PathBuf,
    /// The settings that lead git to the relay. They are outside the checkpoint, and written for each turn.
    pub config_file: PathBuf,
    pub relay_url: String,
    /// `None` removes a variable.
    pub environment: Vec<(OsString, Option<OsString>)>,
    /// A process that has one must start all its children through it.
    pub reaper: Option<Reaper>,
}

impl Shell {
    pub(super) fn new(launcher: &Launcher) -> Self {
        let command = launcher.command("git");
        Self {
            workspace: launcher.place.workspace.clone(),
            config_file: Path::new(SESSION_DIR).join("gitconfig"),
            relay_url: launcher.place.relay_url.clone(),
            environment: command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into))).collect(),
            reaper: Some(launcher.reaper.clone()),
        }
    }

    pub(super) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.env("GIT_TERMINAL_PROMPT", "0").current_dir(&self.workspace).process_group(0);
        command
    }

    async fn exit_code(&self, mut command: Command) -> anyhow::Result<Option<i32>> {
        let Some(reaper) = &self.reaper else {
            return Ok(tokio::process::Command::from(command).kill_on_drop(true).status().await?.code());
        };
        let (child, mut exit) = reaper.spawn(&mut command).context("git cannot be started in this image")?;
        let running = Running(Pid::from_child(&child));
        let status = *exit.wait_for(Option::is_some).await?;
        std::mem::forget(running);
        Ok(status.and_then(|status| status.exit_status()))
    }
}

/// Ends a command whose turn was cut short, in a way that lets it remove its locks.
struct Running(Pid);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = kill_process_group(self.0, Signal::TERM);
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Options<'a> {
    /// In the place of the repository's own.
    pub index: Option<&'a Path>,
    /// Read from its current position.
    pub input: Option<&'a File>,
    pub runs_hooks: bool,
}

pub(super) struct Finished {
    pub exit_code: Option<i32>,
    pub output: Vec<u8>,
    /// The end of its standard error, on one line.
    pub said: String,
}

impl Finished {
    pub fn success(self) -> anyhow::Result<Vec<u8>> {
        if self.exit_code == Some(0) { Ok(self.output) } else { Err(anyhow!("Git failed: {}", self.said)) }
    }
}

impl Git<'_> {
    /// The output of a command that must succeed. No hook runs.
    pub(super) async fn run(&self, arguments: &[&str]) -> anyhow::Result<Vec<u8>> {
        self.execute(arguments, Options::default()).await?.success()
    }

    pub(super) async fn text(&self, arguments: &[&str]) -> anyhow::Result<String> {
        Ok(trimmed(&self.run(arguments).await?))
    }

    /// For a command that answers no with the exit code 1.
    pub(super) async fn query(&self, arguments: &[&str]) -> anyhow::Result<Option<String>> {
        let finished = self.execute(arguments, Options::default()).await?;
        if finished.exit_code == Some(1) { Ok(None) } else { Ok(Some(trimmed(&finished.success()?))) }
    }

    /// For a command that is given `-z`.
    pub(super) async fn paths(&self, arguments: &[&str]) -> anyhow::Result<Vec<PathBuf>> {
        let output = self.run(arguments).await?;
        let names = output.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    pub(super) async fn ask_origin(&self, arguments: &[&str]) -> anyhow::Result<String> {
        self.ask_origin_with(arguments, Options::default()).await
    }

    /// Tries again after a cut connection or a failure of the server's, such as when the operator restarts.
    pub(super) async fn ask_origin_with(&self, arguments: &[&str], options: Options<'_>) -> anyhow::Result<String> {
        let may_pass =
            |said: &str| ["error: 502", "RPC failed", "hung up", "early EOF"].iter().any(|sign| said.contains(sign));
        let mut pauses = [1, 4].into_iter();
        loop {
            let finished = self.execute(arguments, options).await?;
            match pauses.next().filter(|_| finished.exit_code != Some(0) && may_pass(&finished.said)) {
                Some(pause) => tokio::time::sleep(Duration::from_secs(pause)).await,
                None => return Ok(trimmed(&finished.success()?)),
            }
        }
    }

    pub(super) async fn execute(&self, arguments: &[&str], options: Options<'_>) -> anyhow::Result<Finished> {
        let stdout = tempfile::tempfile()?;
        let stderr = tempfile::tempfile()?;
        let mut command = self.shell.command("git");
        let settings = SETTINGS.into_iter().chain((!options.runs_hooks).then_some("core.hooksPath=/dev/null"));
        command.args(settings.flat_map(|setting| ["-c", setting])).args(arguments);
        command.envs(options.index.map(|index| ("GIT_INDEX_FILE", index)));
        command.stdin(options.input.map(File::try_clone).transpose()?.map_or_else(Stdio::null, Stdio::from));
        // What a pre-push hook says goes to git's standard output.
        command.stdout(if options.runs_hooks { &stderr } else { &stdout }.try_clone()?).stderr(stderr.try_clone()?);
        let exit_code = self.shell.exit_code(command).await?;
        let said = self.readable(&String::from_utf8_lossy(&contents(stderr)?));
        Ok(Finished { exit_code, output: contents(stdout)?, said })
    }

    /// Git adds whatever follows the stem in a URL, which the letter keeps apart from the position.
    pub(super) fn relayed(&self, position: usize) -> String {
        format!("{}/git/{position}/r", self.shell.relay_url)
    }

    /// With the repositories' own URLs, and without git's advice.
    fn readable(&self, said: &str) -> String {
        let words = said.lines().filter(|line| !line.starts_with("hint:")).flat_map(str::split_whitespace);
        let said = words.collect::<Vec<_>>().join(" ");
        let routes = self.order.routes().enumerate();
        let said = routes.fold(said, |said, (position, url)| said.replace(&self.relayed(position), route_stem(url)));
        // A hook's verdict and git's own come last.
        if said.len() > MAX_QUOTED_BYTES { format!("…{}", end_of(&said, MAX_QUOTED_BYTES)) } else { said }
    }
}

/// A file to give a command as its input.
pub(super) fn input(text: &str) -> std::io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(text.as_bytes()).and_then(|()| file.rewind()).map(|()| file)
}

pub(super) fn trimmed(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim().to_owned()
}

fn contents(mut file: File) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
}
