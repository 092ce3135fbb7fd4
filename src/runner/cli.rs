//! A harness CLI, or an MCP server, as a child process that speaks one JSON object per line.

use std::future::ready;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, WaitStatus, kill_process};
use serde_json::Value;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};

use super::reaper::Reaper;
use super::stderr::{self, Tail};
use crate::net;

/// A longer line could not fit in any turn's output.
const MAX_LINE_BYTES: usize = 256 * 1024 * 1024;
const MAX_STDERR_LINE_BYTES: usize = 4096;
/// How long output may trail the CLI's exit. A command that inherited the pipe keeps it open.
const LAST_WORDS: Duration = Duration::from_millis(200);

pub struct Cli {
    pid: Pid,
    input: mpsc::Sender<Value>,
    output: BoxStream<'static, Value>,
    complaint: Arc<Mutex<String>>,
    exit: watch::Receiver<Option<WaitStatus>>,
}

impl Cli {
    pub fn spawn(reaper: &Reaper, command: &mut Command, tail: Tail) -> std::io::Result<Self> {
        let (mut child, exit) =
            reaper.spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else { unreachable!("all three are piped") };

        let stdout = BufReader::with_capacity(64 * 1024, ChildStdout::from_std(stdout)?);
        let mut exited = exit.clone();
        let gone = async move {
            let _ = exited.wait_for(Option::is_some).await;
            sleep(LAST_WORDS).await;
        };
        Ok(Self {
            pid: Pid::from_child(&child),
            input: write_lines(ChildStdin::from_std(stdin)?),
            output: net::lines(stdout, MAX_LINE_BYTES).take_until(gone).filter_map(|line| ready(parse(&line))).boxed(),
            complaint: keep_last_line(ChildStderr::from_std(stderr)?, tail),
            exit,
        })
    }

    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// Never waits. A CLI that has stopped reading loses messages and meets the stall deadline.
    pub fn send(&self, messages: Vec<Value>) {
        for message in messages {
            let _ = self.input.try_send(message);
        }
    }

    pub fn send_when_ready(&self, message: impl Future<Output = Value> + Send + 'static) {
        let input = self.input.clone();
        tokio::spawn(async move { input.try_send(message.await).is_ok() });
    }

    /// `None` once the CLI has closed its output or exited.
    pub async fn receive(&mut self) -> Option<Value> {
        self.output.next().await
    }

    pub fn has_exited(&self) -> bool {
        self.exit.borrow().is_some()
    }

    /// Makes sure that the CLI is gone, and says how it ended, as the rest of a sentence.
    pub async fn end(mut self) -> String {
        if !self.has_exited() {
            let _ = kill_process(self.pid, Signal::KILL);
        }
        let _ = timeout(Duration::from_secs(5), self.exit.wait_for(Option::is_some)).await;
        let status = *self.exit.borrow();
        let how = match status.map(|status| (status.exit_status(), status.terminating_signal())) {
            Some((Some(code), _)) => format!("exited with status {code}"),
            Some((_, Some(signal))) => format!("was killed by signal {signal}"),
            _ => "stopped answering".to_owned(),
        };
        let complaint = self.complaint.lock();
        match status.and_then(WaitStatus::exit_status) {
            Some(_) if !complaint.is_empty() => format!("{how}: {complaint}"),
            _ => how,
        }
    }
}

fn write_lines(mut stdin: ChildStdin) -> mpsc::Sender<Value> {
    let (sender, mut messages) = mpsc::channel::<Value>(256);
    tokio::spawn(async move {
        while let Some(message) = messages.recv().await {
            if stdin.write_all(format!("{message}\n").as_bytes()).await.is_err() {
                return;
            }
        }
    });
    sender
}

fn keep_last_line(stderr: ChildStderr, tail: Tail) -> Arc<Mutex<String>> {
    let last = Arc::new(Mutex::new(String::new()));
    let kept = last.clone();
    tokio::spawn(net::lines(BufReader::new(stderr), MAX_STDERR_LINE_BYTES).for_each(move |line| {
        if let Some(line) = stderr::readable(&line) {
            tail.push(&line);
            *last.lock() = line.trim_start().to_owned();
        }
        ready(())
    }));
    kept
}

/// Bytes and escapes that are not Unicode become U+FFFD, rather than costing the whole message.
fn parse(line: &[u8]) -> Option<Value> {
    serde_json::from_str(&String::from_utf8_lossy(&crate::text::mend_surrogates(line))).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_character_is_replaced_and_a_line_that_is_not_json_is_passed_over() {
        assert_eq!(parse(b"\"\\ud83d \xff\""), Some(Value::from("\u{FFFD} \u{FFFD}")));
        assert_eq!(parse(b"warning: \xff \\"), None);
    }
}
