//! Starts commands under Landlock, and ends them with all that they started.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, path_beneath_rules,
};
use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use tokio::process::{Child, Command};

use crate::engine::config::Config;

const DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"];
const STOP_POLL: Duration = Duration::from_millis(20);

pub(super) fn writeable(config: &Config) -> Vec<PathBuf> {
    let mounts = config.mounts().filter(|mount| mount.writeable).map(|mount| config.locate(&mount.path));
    let home = config.options.sandbox_allow_user_home().then(|| config.home.clone());
    mounts.chain(home).chain([config.workspace.clone()]).chain(config.scratch.iter().cloned()).collect()
}

pub fn spawn(config: &Config, command: &mut Command) -> anyhow::Result<Child> {
    if !config.options.sandbox_enabled() || !config.options.sandbox_system_restrict() {
        return command.spawn().context("cannot start the shell");
    }
    // Landlock binds the calling thread and its children, so a thread is spent on each command.
    let runtime = tokio::runtime::Handle::current();
    let folders = writeable(config);
    let confined = || {
        restrict_thread(folders).context("commands are refused, as sandboxSystemRestrict cannot be enforced")?;
        let _runtime = runtime.enter();
        command.spawn().context("cannot start the shell")
    };
    std::thread::scope(|scope| scope.spawn(confined).join()).map_err(|_| anyhow!("cannot set up the sandbox"))?
}

/// Landlock's first version does not count. It forbids every move between folders, which breaks package managers.
pub fn has_landlock() -> bool {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::Refer).is_ok()
}

fn restrict_thread(folders: Vec<PathBuf>) -> anyhow::Result<()> {
    let writes = AccessFs::from_write(ABI::V3);
    let paths = folders.into_iter().chain(DEVICES.map(PathBuf::from)).filter(|path| path.exists());
    let status = Ruleset::default()
        .handle_access(writes)?
        .create()?
        .add_rules(path_beneath_rules(paths, writes))?
        .restrict_self()?;
    ensure!(status.ruleset != RulesetStatus::NotEnforced, "this kernel has no Landlock");
    Ok(())
}

/// A child that leads a process group, with its descendants.
pub struct Tree {
    leader: Option<Pid>,
    dies_on_drop: bool,
}

impl Tree {
    pub fn of(child: &Child) -> Self {
        Self { leader: child.id().and_then(|id| Pid::from_raw(id.cast_signed())), dies_on_drop: false }
    }

    pub fn killed_on_drop(mut self) -> Self {
        self.dies_on_drop = true;
        self
    }

    pub fn spare(mut self) {
        self.dies_on_drop = false;
    }

    /// Also reaches descendants that have left the group.
    pub fn signal(&self, signal: Signal) {
        let Some(leader) = self.leader else { return };
        let family = self.family();
        let _ = kill_process_group(leader, signal);
        family.into_iter().for_each(|pid| _ = kill_process(pid, signal));
    }

    /// Asks all to end, and kills those that have not within `time_limit`.
    pub async fn stop(&self, time_limit: Duration) {
        // Listed first, since one that has left the group cannot be found once its parent has ended.
        let mut family = self.family();
        let deadline = Instant::now() + time_limit;
        self.signal(Signal::TERM);
        while !family.is_empty() && Instant::now() < deadline {
            tokio::time::sleep(STOP_POLL).await;
            family.retain(is_alive);
        }
        self.signal(Signal::KILL);
        family.into_iter().for_each(|pid| _ = kill_process(pid, Signal::KILL));
    }

    /// While the group exists, its id cannot pass to another process.
    pub fn has_group(&self) -> bool {
        self.leader.is_some_and(|leader| test_kill_process_group(leader).is_ok())
    }

    /// Unlike [`Self::has_group`], this does not count zombies.
    pub fn is_alive(&self) -> bool {
        self.family().iter().any(is_alive)
    }

    fn family(&self) -> Vec<Pid> {
        let Some(leader) = self.leader else { return Vec::new() };
        let processes = procfs::process::all_processes().into_iter().flatten();
        let table: Vec<_> = processes.filter_map(|process| process.ok()?.stat().ok()).collect();
        let mut family: Vec<_> =
            table.iter().filter(|stat| stat.pgrp == leader.as_raw_pid()).map(|stat| stat.pid).collect();
        let mut next = 0;
        while let Some(parent) = family.get(next).copied() {
            let children: Vec<_> =
                table.iter().filter(|stat| stat.ppid == parent && !family.contains(&stat.pid)).collect();
            family.extend(children.iter().map(|stat| stat.pid));
            next += 1;
        }
        family.into_iter().filter_map(Pid::from_raw).collect()
    }
}

fn is_alive(pid: &Pid) -> bool {
    procfs::process::Process::new(pid.as_raw_pid())
        .and_then(|process| process.stat())
        .is_ok_and(|stat| stat.state != 'Z')
}

impl Drop for Tree {
    fn drop(&mut self) {
        if self.dies_on_drop {
            self.signal(Signal::KILL);
        }
    }
}
