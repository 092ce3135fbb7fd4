//! Running commands, and the table of those that outlive their call.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use rustix::process::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, ChildStdin, Command};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::engine::config::Config;
use crate::engine::sandbox::{self, Access, Tree};

const MAX_OUTPUT_BYTES: usize = 1 << 20;
const MAX_JOBS: usize = 64;
const KEPT_AFTER_END: Duration = Duration::from_secs(600);
/// How long output may trail the exit. A background process keeps the pipe open.
const LAST_WORDS: Duration = Duration::from_millis(50);
const TERM_TIMEOUT: Duration = Duration::from_secs(2);
const SURVIVOR_POLL: Duration = Duration::from_millis(250);
const INPUT_TIMEOUT: Duration = Duration::from_secs(10);
/// A login shell's profile may reset PATH, and with it lose the image's own programs.
const PREAMBLE: &str = r#"PATH=${UHP_PATH:+$UHP_PATH:}$PATH; unset UHP_PATH; "#;

#[derive(Clone)]
pub struct End {
    /// As a sentence without its full stop.
    pub how: String,
    pub is_success: bool,
    at: Instant,
}

pub struct Job {
    tree: Tree,
    unread: Mutex<Vec<u8>>,
    input: tokio::sync::Mutex<Option<ChildStdin>>,
    /// That of its shell, which other processes of its group may outlive.
    end: watch::Sender<Option<End>>,
    /// Once the group is gone, its id may be a stranger's.
    is_gone: AtomicBool,
}

impl Job {
    /// An interactive job has a stdin, and loses old output where another is killed for too much.
    pub fn start(
        config: &Config,
        command: &str,
        folder: &str,
        limit: Duration,
        is_interactive: bool,
    ) -> anyhow::Result<Arc<Self>> {
        let script = format!("{PREAMBLE}{}", sandbox::prepare(config, command)?);
        let folder = sandbox::resolve(config, folder, Access::Read)?;
        ensure!(folder.is_dir(), "the folder {} does not exist", folder.display());
        let (reader, writer) = std::io::pipe()?;
        let shells = ["/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"];
        let mut shell =
            Command::new(shells.into_iter().find(|path| std::path::Path::new(path).exists()).unwrap_or("/bin/sh"));
        shell
            .args(["-lc", &script])
            .current_dir(folder)
            .env("HOME", &config.home)
            .env("UHP_PATH", std::env::var_os("PATH").unwrap_or_default())
            .envs(config.mounts().map(|mount| (mount.variable(), config.locate(&mount.path))))
            .stdin(if is_interactive { Stdio::piped() } else { Stdio::null() })
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .process_group(0);
        let pipe = Receiver::from_owned_fd(reader.into())?;
        let mut child = sandbox::spawn(config, &mut shell)?;
        let tree = Tree::of(&child);
        let input = child.stdin.take().into();
        let job = Arc::new(Self {
            tree,
            unread: Mutex::default(),
            input,
            end: watch::Sender::default(),
            is_gone: false.into(),
        });
        tokio::spawn(job.clone().watch(child, pipe, limit, is_interactive));
        Ok(job)
    }

    async fn watch(self: Arc<Self>, mut child: Child, mut pipe: Receiver, limit: Duration, is_interactive: bool) {
        let deadline = Instant::now() + limit;
        let is_flooded = self.collect(&mut pipe, is_interactive);
        let exit = tokio::select! {
            status = child.wait() => status.map_err(|error| format!("Lost: {error}")),
            () = sleep_until(deadline) => Err(format!("Killed after its time limit of {} ms", limit.as_millis())),
            true = is_flooded => Err("Killed for more than 1 MiB of output".to_owned()),
        };
        if exit.is_err() {
            self.tree.signal(Signal::KILL);
            let _ = child.wait().await;
        }
        let _ = timeout(LAST_WORDS, self.collect(&mut pipe, is_interactive)).await;
        let is_success = exit.as_ref().is_ok_and(|status| status.success());
        let how = exit.map(|status| {
            status.code().map_or_else(|| format!("Ended by {status}"), |code| format!("Exit code: {code}"))
        });
        self.is_gone.store(!self.tree.has_group(), Ordering::Relaxed);
        self.end.send_replace(Some(End { how: how.unwrap_or_else(|why| why), is_success, at: Instant::now() }));
        tokio::spawn(self.watch_survivors(is_interactive.then_some(deadline)));
        // A server that the command left behind would die of a closed pipe.
        let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
    }

    /// Follows the processes that the shell left behind, and kills them at the deadline, if there is one.
    async fn watch_survivors(self: Arc<Self>, mut deadline: Option<Instant>) {
        while self.has_processes() && self.tree.has_group() {
            if deadline.take_if(|deadline| *deadline <= Instant::now()).is_some() && self.tree.is_alive() {
                self.end.send_modify(|end| {
                    if let Some(end) = end.as_mut() {
                        end.how += ". What it left running was killed at its time limit";
                    }
                });
                self.kill();
            }
            sleep(SURVIVOR_POLL).await;
        }
        self.is_gone.store(true, Ordering::Relaxed);
    }

    /// Reads until the pipe closes, or, returning true, until there is too much.
    async fn collect(&self, pipe: &mut Receiver, drops_old: bool) -> bool {
        let mut buffer = vec![0; 16 * 1024];
        while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
            let mut unread = self.unread.lock();
            unread.extend_from_slice(&buffer[..count]);
            if unread.len() > MAX_OUTPUT_BYTES {
                if !drops_old {
                    return true;
                }
                unread.drain(..MAX_OUTPUT_BYTES / 2);
            }
        }
        false
    }

    /// Its end, if that comes within `time_limit`.
    pub async fn wait(&self, time_limit: Duration) -> Option<End> {
        let mut end = self.end.subscribe();
        let _ = timeout(time_limit, end.wait_for(Option::is_some)).await;
        self.end.borrow().clone()
    }

    /// What it has written since the last time. Half of a character waits for its other half.
    pub fn take_output(&self) -> String {
        let mut unread = self.unread.lock();
        let held =
            if self.is_running() { unread.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len()) } else { 0 };
        let whole = unread.len() - held;
        String::from_utf8_lossy(unread.drain(..whole).as_slice()).into_owned()
    }

    pub async fn type_in(&self, text: &str) -> anyhow::Result<()> {
        let mut input = self.input.lock().await;
        let written =
            timeout(INPUT_TIMEOUT, input.as_mut().context("it takes no input")?.write_all(text.as_bytes())).await;
        written.context("the command does not read its input")?.context("the command has closed its input")
    }

    pub async fn stop(&self) {
        if self.has_processes() {
            self.tree.stop(TERM_TIMEOUT).await;
        }
    }

    pub fn kill(&self) {
        if self.has_processes() {
            self.tree.signal(Signal::KILL);
        }
    }

    pub fn has_processes(&self) -> bool {
        !self.is_gone.load(Ordering::Relaxed)
    }

    fn is_running(&self) -> bool {
        self.end.borrow().is_none()
    }
}

/// By their ids, each with the session that it belongs to.
#[derive(Default)]
pub struct Jobs(Mutex<HashMap<String, (String, Arc<Job>)>>);

impl Jobs {
    pub fn add(&self, session: &str, start: impl FnOnce() -> anyhow::Result<Arc<Job>>) -> anyhow::Result<String> {
        let mut jobs = self.0.lock();
        jobs.retain(|_, (_, job)| {
            job.has_processes() || job.end.borrow().as_ref().is_none_or(|end| end.at.elapsed() < KEPT_AFTER_END)
        });
        let running = jobs.values().filter(|(owner, job)| owner == session && job.is_running()).count();
        ensure!(running < MAX_JOBS, "{MAX_JOBS} commands are running already; stop one first");
        let id = format!("sh-{:08x}", fastrand::u32(..));
        jobs.insert(id.clone(), (session.to_owned(), start()?));
        Ok(id)
    }

    pub fn get(&self, session: &str, id: &str) -> anyhow::Result<Arc<Job>> {
        let job = self.0.lock().get(id).filter(|(owner, _)| owner == session).map(|(_, job)| job.clone());
        job.with_context(|| format!("there is no command with the session_id {id}"))
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        self.0.get_mut().values().for_each(|(_, job)| job.kill());
    }
}
