//! Ends the commands that a turn started, and no others.
//!
//! CLIs start commands in sessions of their own and agents daemonise more, so process groups
//! cannot tell. The process tree and the set of processes from before the turn can.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use rustix::process::{Pid, Signal, getpid, kill_process};

/// A process that forks while it is being killed needs another round.
const ROUNDS: usize = 100;

struct Process {
    parent: i32,
    /// With the PID, it identifies a process even if the number is reused.
    started: u64,
    name: String,
}

type Table = HashMap<i32, Process>;

fn living() -> Table {
    let stats = procfs::process::all_processes().into_iter().flatten().filter_map(|process| process.ok()?.stat().ok());
    stats
        .filter(|stat| stat.state != 'Z')
        .map(|stat| (stat.pid, Process { parent: stat.ppid, started: stat.starttime, name: stat.comm }))
        .collect()
}

/// The processes that existed when a turn began.
#[derive(Default)]
pub struct ProcessSnapshot(HashSet<(i32, u64)>);

impl ProcessSnapshot {
    pub fn take() -> Self {
        Self(living().iter().map(|(pid, process)| (*pid, process.started)).collect())
    }

    /// `helpers` are the names of the CLI's own long-lived children.
    pub async fn kill_newcomers(&self, cli: Option<Pid>, helpers: &[&str]) {
        for _ in 0..ROUNDS {
            let doomed = self.newcomers(&living(), getpid().as_raw_pid(), cli.map(Pid::as_raw_pid), helpers);
            if doomed.is_empty() {
                return;
            }
            for pid in doomed.into_iter().filter_map(Pid::from_raw) {
                let _ = kill_process(pid, Signal::KILL);
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// New processes that descend from the runner or the CLI through new processes alone.
    fn newcomers(&self, table: &Table, runner: i32, cli: Option<i32>, helpers: &[&str]) -> Vec<i32> {
        let is_machinery = |pid: i32| {
            let is_helper = |process: &Process| Some(process.parent) == cli && helpers.contains(&process.name.as_str());
            pid == runner || Some(pid) == cli || table.get(&pid).is_some_and(is_helper)
        };
        let is_new = |pid: &i32| table.get(pid).is_some_and(|process| !self.0.contains(&(*pid, process.started)));
        let belongs_to_turn = |pid: &i32| {
            let mut lineage =
                std::iter::successors(Some(*pid), |pid| Some(table.get(pid)?.parent)).take(table.len() + 1);
            lineage.find(|pid| is_machinery(*pid) || !is_new(pid)).is_some_and(is_machinery)
        };
        table.keys().copied().filter(|pid| !is_machinery(*pid) && belongs_to_turn(pid)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_turns_own_commands_are_doomed() {
        let table: Table = [
            (1, 0, "uhp-runner"),
            (2, 1, "cli"),
            (3, 1, "server from an earlier turn"),
            (4, 3, "its new worker"),
            (5, 2, "helper"),
            (6, 2, "shell"),
            (7, 6, "command"),
            (8, 1, "daemonised command"),
            (9, 0, "kubectl exec"),
            (10, 5, "command of the helper"),
            (11, 2, "command with a reused PID"),
        ]
        .into_iter()
        .map(|(pid, parent, name)| (pid, Process { parent, started: 50, name: name.into() }))
        .collect();
        let processes = ProcessSnapshot(HashSet::from([(1, 50), (3, 50), (11, 7)]));

        let mut doomed = processes.newcomers(&table, 1, Some(2), &["helper"]);
        doomed.sort_unstable();
        assert_eq!(doomed, [6, 7, 8, 10, 11]);
    }
}
