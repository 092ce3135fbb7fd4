//! What is checked and rewritten in a command before it runs.
//!
//! These checks read the command's text, so they catch mistakes, not evasion. Landlock does that.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use super::paths::real;
use super::shell::{self, Word};
use crate::engine::config::Config;

/// Programs and the kernel's own files, which commands name all the time.
const SYSTEM: [&str; 9] = ["/bin", "/sbin", "/usr", "/lib", "/lib64", "/opt", "/dev", "/proc", "/sys"];

/// The command with each mount's alias replaced by its variable, unless it is refused.
pub fn prepare(config: &Config, command: &str) -> anyhow::Result<String> {
    ensure!(!command.trim().is_empty(), "the command is empty");
    let script = shell::parse(command);
    script.commands.iter().try_for_each(|simple| check_call(&simple.call()))?;
    let mut rewritten = command.to_owned();
    for word in script.commands.iter().flat_map(|simple| &simple.words).rev() {
        if config.options.sandbox_enabled() {
            check_path(config, word, &command[word.start..])?;
        }
        let Some(mount) = config.mounts().find(|mount| word.text.split('/').next() == Some(&mount.alias)) else {
            continue;
        };
        let variable = mount.variable();
        // The variable is quoted whatever quotes the word has.
        for (opening, replacement) in
            [("", format!("\"${variable}\"")), ("\"", format!("\"${variable}")), ("'", format!("\"${variable}\"'"))]
        {
            let written = format!("{opening}{}", mount.alias);
            if command[word.start..].starts_with(&written) {
                rewritten.replace_range(word.start..word.start + written.len(), &replacement);
            }
        }
    }
    Ok(rewritten)
}

fn check_call(call: &[&str]) -> anyhow::Result<()> {
    let Some((program, arguments)) = call.split_first() else { return Ok(()) };
    let operands = || arguments.iter().filter(|argument| !argument.starts_with('-'));
    let kills_engine = match program.rsplit('/').next().unwrap_or(program) {
        "exit" => bail!("exit is refused: a command ends by itself, and its exit code is reported"),
        "rm" => {
            let has = |short: &[char], long: &str| {
                arguments.iter().any(|flag| {
                    *flag == long || (flag.starts_with('-') && !flag.starts_with("--") && flag.contains(short))
                })
            };
            let is_sweeping = has(&['r', 'R'], "--recursive") && has(&['f'], "--force");
            ensure!(
                !is_sweeping || !operands().any(|path| path.starts_with('/')),
                "rm -rf is refused on absolute paths"
            );
            false
        }
        "kill" => {
            let own = [std::process::id(), std::os::unix::process::parent_id()].map(|pid| pid.to_string());
            let is_own = |target: &str| own.iter().any(|pid| pid == target) || target.contains("PPID");
            operands().any(|target| is_own(target)) || (arguments.len() > 1 && arguments.last() == Some(&"-1"))
        }
        "pkill" | "killall" => {
            let program = std::env::current_exe().unwrap_or_default();
            let name = program.file_name().unwrap_or_default().to_string_lossy();
            operands().any(|pattern| name.contains(*pattern))
        }
        _ => false,
    };
    ensure!(!kills_engine, "the command is refused, as it would kill the agent itself");
    Ok(())
}

fn check_path(config: &Config, word: &Word, written: &str) -> anyhow::Result<()> {
    let text = word.text.as_str();
    let allows_home = config.options.sandbox_allow_user_home();
    if written.starts_with('~') && (text == "~" || text.starts_with("~/")) {
        ensure!(allows_home, "the sandbox does not allow the home folder");
        let mut depth = 0;
        for part in text.split('/').skip(1).filter(|part| !matches!(*part, "" | ".")) {
            depth += if part == ".." { -1 } else { 1 };
            ensure!(depth >= 0, "{text} leads outside the home folder");
        }
    }
    // A word such as /api/users or /^x/d starts like a path, but not with a folder that exists.
    let top = text.strip_prefix('/').and_then(|rest| rest.split('/').next()).filter(|top| !top.is_empty());
    if top.is_some_and(|top| Path::new("/").join(top).is_dir()) {
        let roots = super::process::writeable(config).into_iter().chain(SYSTEM.map(PathBuf::from));
        let mut roots = roots.chain(config.mounts().map(|mount| config.locate(&mount.path)));
        let path = if text.contains("..") { real(text.as_ref())? } else { text.into() };
        ensure!(roots.any(|root| path.starts_with(root)), "the sandbox refuses the absolute path {text}");
    }
    Ok(())
}
