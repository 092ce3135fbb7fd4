//! PID 1's duty: collecting every child, the adopted ones too.
//!
//! One collector serves all, since `waitpid(-1)` would steal the exit status from any other.

use std::collections::HashMap;
use std::io;
use std::process::{Child, Command};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::process::{Pid, WaitOptions, WaitStatus, getpid, set_child_subreaper, wait};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

type Watched = HashMap<Pid, watch::Sender<Option<WaitStatus>>>;

#[derive(Clone)]
pub struct Reaper(Arc<Mutex<Watched>>);

impl Reaper {
    pub fn start() -> io::Result<Self> {
        // Adopts orphans even where the Pod shares its process namespace and PID 1 is another.
        set_child_subreaper(Some(getpid()))?;
        let mut deaths = signal(SignalKind::child())?;
        let reaper = Self(Arc::default());
        let watched = reaper.0.clone();
        tokio::spawn(async move {
            while deaths.recv().await.is_some() {
                let mut watched = watched.lock();
                while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
                    if let Some(exit) = watched.remove(&pid) {
                        exit.send_replace(Some(status));
                    }
                }
            }
        });
        Ok(reaper)
    }

    /// Starts `command`. The receiver gets its exit status.
    pub fn spawn(&self, command: &mut Command) -> io::Result<(Child, watch::Receiver<Option<WaitStatus>>)> {
        let mut watched = self.0.lock();
        let child = command.spawn()?;
        let (exit, receiver) = watch::channel(None);
        watched.insert(Pid::from_child(&child), exit);
        Ok((child, receiver))
    }
}
