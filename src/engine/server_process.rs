//! Starts a server that speaks on its stdin and stdout.

use std::process::Stdio;

use anyhow::Context;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use super::sandbox::Tree;

/// A running MCP or language server. Dropping it kills the server and what it has started.
pub struct ServerProcess {
    _tree: Tree,
    _child: Child,
}

impl ServerProcess {
    pub fn spawn(command: &mut Command) -> anyhow::Result<(Self, ChildStdin, ChildStdout)> {
        let program = command.as_std().get_program().display().to_string();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
        let mut child = command.spawn().with_context(|| format!("cannot start '{program}'"))?;
        let tree = Tree::of(&child).killed_on_drop();
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
        Ok((Self { _tree: tree, _child: child }, stdin, stdout))
    }
}
