//! Installs what a project declares, step by step. Each step is one message of the turn: its name, then its output.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::time::{Instant, sleep, sleep_until};

use super::{failed, inventory, variables};
use crate::link::{Budget, BuildOrder, Cause, EnvironmentReport, Frame, Outcome, end_of};
use crate::runner::launcher::Launcher;
use crate::runner::secrets::Secrets;
use crate::runner::turn::Turn;

const SCRIPT: &str = include_str!("build.sh");
const LOG_PERIOD: Duration = Duration::from_secs(1);
/// The most output that is passed on for each period.
const BYTES_PER_PERIOD: u64 = 8 * 1024;
/// After so much of a step's output, only its end is passed on. Each read of a running build loads its whole log.
const BYTES_PER_STEP: usize = 256 * 1024;
/// The same for a step's end, where installers say what went wrong.
const LAST_BYTES: u64 = 64 * 1024;
/// Leaves room for a sentence in a failure's message.
const QUOTED_BYTES: usize = 768;

#[derive(Debug, PartialEq)]
struct Step<'a> {
    name: &'static str,
    /// In the script.
    function: &'static str,
    packages: &'a [String],
}

fn steps<'a>(order: &'a BuildOrder, has_file: impl Fn(&str) -> bool) -> Vec<Step<'a>> {
    let step = |name, function, packages: &'a [String], manifests: &[&str]| {
        (!packages.is_empty() || manifests.iter().any(|file| has_file(file))).then_some(Step {
            name,
            function,
            packages,
        })
    };
    let all = [
        step("python packages", "python_packages", &order.packages.pip, &["requirements.txt", "pyproject.toml"]),
        step("node packages", "node_packages", &order.packages.npm, &["package.json"]),
        step("system packages", "system_packages", &order.packages.apt, &[]),
        step("setup.sh", "setup_script", &[], &["setup.sh"]),
    ];
    all.into_iter().flatten().collect()
}

pub async fn run(
    order: &BuildOrder,
    launcher: &Launcher,
    turn: &Turn,
    secrets: &Secrets,
) -> Result<EnvironmentReport, Outcome> {
    let root = &launcher.place.workspace;
    // What a clone may have brought.
    for folder in [".git", ".venv", "node_modules"] {
        let _ = std::fs::remove_dir_all(root.join(folder));
    }
    let deadline = Instant::now() + Duration::from_secs(turn.order.options.timeout_seconds.into());
    for step in steps(order, |file| root.join(file).is_file()) {
        let mut log = Log::begin(step.name, turn, secrets).map_err(|error| failed(&error.into()))?;
        let exit_code = execute(command(&step, order, launcher), launcher, &mut log, deadline).await;
        log.end();
        match exit_code? {
            Some(0) => {}
            code => {
                let code = code.map(|code| format!(" with exit code {code}")).unwrap_or_default();
                let message =
                    format!("The step '{}' failed{code}.\n{}", step.name, end_of(log.last.trim(), QUOTED_BYTES));
                return Err(Outcome::failed(Cause::SetupFailed, message));
            }
        }
    }
    Log::begin("finishing", turn, secrets).map_err(|error| failed(&error.into()))?.end();
    Ok(EnvironmentReport { packages: inventory::of(root), skipped: 0 })
}

fn command(step: &Step<'_>, order: &BuildOrder, launcher: &Launcher) -> Command {
    let root: &Path = &launcher.place.workspace;
    let mut command = launcher.command("sh");
    // The packages are arguments, and never a part of the script.
    command.args(["-ec", SCRIPT, "build", step.function]).args(step.packages.iter().map(|spec| spec.trim()));
    command.envs(order.variables.iter().filter(|(name, _)| std::env::var_os(name).is_none()));
    command.envs(variables(root, |name| std::env::var(name).ok()));
    command.env("UHP_PYTHON", &order.python).env("UHP_APT_SOURCES", order.apt_sources.join("\n"));
    command
}

/// The exit code, or `None` if it was killed.
async fn execute(
    mut command: Command,
    launcher: &Launcher,
    log: &mut Log<'_>,
    deadline: Instant,
) -> Result<Option<i32>, Outcome> {
    let mut start = || {
        command.stdin(Stdio::null()).stdout(log.output.try_clone()?).stderr(log.output.try_clone()?);
        launcher.reaper.spawn(&mut command)
    };
    let (child, mut exit) =
        start().map_err(|error| failed(&anyhow::Error::from(error).context("sh cannot be started")))?;
    let ended = loop {
        tokio::select! {
            status = async { exit.wait_for(Option::is_some).await.ok().and_then(|status| *status) } => {
                break Ok(status.and_then(|status| status.exit_status()));
            }
            () = sleep_until(deadline) => break Err(Outcome::Incomplete(Budget::Timeout)),
            () = log.turn.stopped() => break Err(log.turn.stop_requested().unwrap_or(Outcome::Cancelled)),
            () = sleep(LOG_PERIOD), if log.passed_bytes < BYTES_PER_STEP => log.pass_on(BYTES_PER_PERIOD, false),
        }
    };
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    ended
}

/// One step's output, on its way to the journal.
struct Log<'a> {
    turn: &'a Turn,
    secrets: &'a Secrets,
    item: String,
    output: File,
    /// How much of the output has been passed on, or over.
    position: u64,
    passed_bytes: usize,
    /// The end of what was passed on.
    last: String,
}

impl<'a> Log<'a> {
    fn begin(step: &str, turn: &'a Turn, secrets: &'a Secrets) -> io::Result<Self> {
        let log = Self {
            turn,
            secrets,
            item: step.to_owned(),
            output: tempfile::tempfile()?,
            position: 0,
            passed_bytes: 0,
            last: String::new(),
        };
        log.write(format!("{step}\n"));
        Ok(log)
    }

    fn end(&mut self) {
        self.pass_on(LAST_BYTES, true);
        let _ = self.turn.journal.append(&Frame::Done { item: self.item.clone() });
    }

    /// Only whole lines go, so that no secret is cut in two before it is hidden.
    fn pass_on(&mut self, max_bytes: u64, is_last: bool) {
        let length = self.output.metadata().map_or(0, |metadata| metadata.len());
        let start = self.position.max(length.saturating_sub(max_bytes));
        let mut bytes = vec![0; length.saturating_sub(start) as usize];
        if self.output.read_exact_at(&mut bytes, start).is_err() {
            return;
        }
        let end = if is_last { bytes.len() } else { memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1) };
        if end == 0 {
            return;
        }
        let text = String::from_utf8_lossy(&bytes[..end]);
        let text = match start > self.position {
            true => format!("…\n{}", text.split_once('\n').map_or("", |(_, whole_lines)| whole_lines)),
            false => text.into_owned(),
        };
        self.position = start + end as u64;
        self.passed_bytes += text.len();
        let text = self.secrets.hide(text);
        self.last = end_of(&format!("{}{text}", self.last), 2 * QUOTED_BYTES).to_owned();
        self.write(text);
    }

    /// A build goes on if its log is full.
    fn write(&self, delta: String) {
        let _ = self.turn.journal.append(&Frame::Text { item: self.item.clone(), delta });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::PackageLists;

    #[test]
    fn a_step_runs_for_its_manifests_or_its_packages_and_the_script_comes_last() {
        let packages = PackageLists { apt: vec!["jq".into()], ..PackageLists::default() };
        let order = BuildOrder { packages, ..BuildOrder::default() };
        let names =
            |files: &[&str]| Vec::from_iter(steps(&order, |file| files.contains(&file)).iter().map(|step| step.name));
        assert_eq!(names(&[]), ["system packages"]);
        assert_eq!(names(&["setup.sh", "pyproject.toml"]), ["python packages", "system packages", "setup.sh"]);
    }
}
