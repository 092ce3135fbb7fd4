//! Holds every other process still, so that a checkpoint sees files as a crash would leave them.

use std::collections::HashMap;
use std::time::Duration;

use rustix::process::{Pid, Signal, getpid, kill_process};

/// A process in an uninterruptible wait stops late, and is not waited for beyond this many rounds.
const ROUNDS: usize = 500;

/// Lets the processes go on when it is dropped.
pub struct Pause(Vec<Pid>);

impl Pause {
    pub async fn begin() -> Self {
        let mut pause = Self(Vec::new());
        for _ in 0..ROUNDS {
            let running = running_descendants();
            if running.is_empty() {
                break;
            }
            for pid in running {
                if !pause.0.contains(&pid) {
                    pause.0.push(pid);
                }
                let _ = kill_process(pid, Signal::STOP);
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        pause
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        for pid in self.0.iter().rev() {
            let _ = kill_process(*pid, Signal::CONT);
        }
    }
}

/// Parents first. Stopped in that order and continued in reverse, no shell sees its job stop.
fn running_descendants() -> Vec<Pid> {
    let mut children: HashMap<i32, Vec<(i32, char)>> = HashMap::new();
    for stat in procfs::process::all_processes().into_iter().flatten().filter_map(|process| process.ok()?.stat().ok()) {
        children.entry(stat.ppid).or_default().push((stat.pid, stat.state));
    }
    let mut found = children.remove(&getpid().as_raw_pid()).unwrap_or_default();
    let mut next = 0;
    while let Some((parent, _)) = found.get(next).copied() {
        found.extend(children.remove(&parent).unwrap_or_default());
        next += 1;
    }
    found.into_iter().filter(|(_, state)| !"TtZX".contains(*state)).filter_map(|(pid, _)| Pid::from_raw(pid)).collect()
}
