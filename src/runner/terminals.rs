//! ACP's terminal methods: the commands that an agent has the runner start, in place of starting them itself.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::process::{Command, Stdio};

use agent_client_protocol_schema::v1::{
    CreateTerminalRequest, CreateTerminalResponse, TerminalExitStatus, TerminalOutputResponse,
};
use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use rustix::process::{Pid, Signal, WaitStatus, kill_process_group};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::launcher::Launcher;
use super::tail::last_characters;

/// The most that is read of a command's output, counted from its end, whatever the agent asks for.
const MAX_OUTPUT_BYTES: u64 = 1024 * 1024;

/// The terminals of one CLI process. Commands that still run end with it.
pub struct Terminals {
    launcher: Launcher,
    open: HashMap<String, Terminal>,
    /// The output of released terminals, since an agent may report a call only after it has released its terminal.
    released: HashMap<String, String>,
    created: u64,
}

struct Terminal {
    pid: Pid,
    /// Both streams. A file never blocks the command, and holds all of its output by the time it exits.
    output: File,
    output_limit: u64,
    exit: watch::Receiver<Option<WaitStatus>>,
}

impl Terminals {
    pub fn new(launcher: Launcher) -> Self {
        Self { launcher, open: HashMap::new(), released: HashMap::new(), created: 0 }
    }

    /// Carries out `terminal/<action>`. The result of `wait_for_exit` is ready only when the command has ended.
    pub fn serve(&mut self, action: &str, params: &Value) -> io::Result<BoxFuture<'static, Value>> {
        if action == "create" {
            let id = self.create(CreateTerminalRequest::deserialize(params)?)?;
            return Ok(ready(json!(CreateTerminalResponse::new(id))).boxed());
        }
        let id = params["terminalId"].as_str().unwrap_or_default();
        let terminal = self.open.get(id).ok_or_else(|| io::Error::other(format!("there is no terminal '{id}'")))?;
        let result = match action {
            "output" => json!(terminal.read()?),
            "wait_for_exit" => return Ok(wait_for_exit(terminal.exit.clone()).boxed()),
            "kill" => {
                terminal.kill();
                json!({})
            }
            "release" => {
                self.released.insert(id.to_owned(), terminal.read()?.output);
                self.open.remove(id);
                json!({})
            }
            _ => return Err(io::Error::other(format!("there is no method terminal/{action}"))),
        };
        Ok(ready(result).boxed())
    }

    /// What the command has printed, for the tool call that embeds its terminal.
    pub fn take_output(&mut self, id: &str) -> Option<String> {
        self.released.remove(id).or_else(|| Some(self.open.get(id)?.read().ok()?.output))
    }

    pub fn forget_released(&mut self) {
        self.released.clear();
    }

    fn create(&mut self, request: CreateTerminalRequest) -> io::Result<String> {
        let output = tempfile::tempfile()?;
        let mut command = self.command(&request);
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let (child, exit) = self.launcher.reaper.spawn(&mut command)?;
        let output_limit = request.output_byte_limit.map_or(MAX_OUTPUT_BYTES, |limit| limit.min(MAX_OUTPUT_BYTES));
        self.created += 1;
        let id = format!("terminal-{}", self.created);
        self.open.insert(id.clone(), Terminal { pid: Pid::from_child(&child), output, output_limit, exit });
        Ok(id)
    }

    fn command(&self, request: &CreateTerminalRequest) -> Command {
        // Agents send a whole line of shell as a command without arguments.
        let (program, arguments) = match request.args.as_slice() {
            [] => (std::env::var("SHELL").unwrap_or_else(|_| "sh".into()), vec!["-c".into(), request.command.clone()]),
            arguments => (request.command.clone(), arguments.to_vec()),
        };
        let mut command = self.launcher.command(&program);
        command.args(arguments).envs(request.env.iter().map(|variable| (&variable.name, &variable.value)));
        if let Some(folder) = &request.cwd {
            command.current_dir(folder);
        }
        command
    }
}

impl Terminal {
    fn read(&self) -> io::Result<TerminalOutputResponse> {
        // Looked at first, so that an exit is never reported with output that lacks its end.
        let status = *self.exit.borrow();
        let (output, is_truncated) = last_characters(&self.output, self.output_limit)?;
        Ok(TerminalOutputResponse::new(output, is_truncated).exit_status(status.map(exit_status)))
    }

    /// What a finished command has left in the background stays, as it does on other bases.
    fn kill(&self) {
        if self.exit.borrow().is_none() {
            let _ = kill_process_group(self.pid, Signal::KILL);
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.kill();
    }
}

async fn wait_for_exit(mut exit: watch::Receiver<Option<WaitStatus>>) -> Value {
    let status = exit.wait_for(Option::is_some).await.ok().and_then(|status| *status);
    json!(status.map(exit_status).unwrap_or_default())
}

fn exit_status(status: WaitStatus) -> TerminalExitStatus {
    TerminalExitStatus::new()
        .exit_code(status.exit_status().map(i32::unsigned_abs))
        .signal(status.terminating_signal().map(|signal| signal.to_string()))
}
