//! Starts a CLI as its base's launch profile says, and tries out MCP servers.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use anyhow::Context;
use serde_json::json;
use tokio::time::timeout;

use super::adapter::{Adapter, Place, Start, StdioServer};
use super::cli::Cli;
use super::reaper::Reaper;
use super::stderr::Tail;
use crate::link::{self, LaunchProfile, Model, Toolset};
use crate::provider::Api;

/// A plugin's server may have to fetch its own packages first.
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Launcher {
    pub reaper: Reaper,
    pub profile: LaunchProfile,
    pub place: Place,
    pub environment: Vec<(&'static str, String)>,
    pub stderr: Tail,
}

/// What a CLI reads only when it starts, apart from the model.
#[derive(Clone, Default, PartialEq)]
pub struct CliConfig {
    pub setup: Toolset,
    pub servers: Vec<StdioServer>,
}

impl Launcher {
    pub fn launch(&self, adapter: &mut dyn Adapter, model: &Model, cli_config: &CliConfig) -> anyhow::Result<Cli> {
        // Made here, they belong to this UID, which git requires of a repository.
        for folder in [&self.place.workspace, &self.place.home] {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        let profile = &self.profile;
        let fill = |text: &String| self.fill(text, model, &cli_config.servers);
        let start = Start {
            model: &model.name,
            api: Some(model.api),
            capabilities: model.capabilities,
            engine: cli_config.setup.engine.as_ref(),
            model_id: profile.model_id.as_ref().map(fill),
            servers: &cli_config.servers,
            disabled_tools: &cli_config.setup.disabled_tools,
            terminal_launcher: profile.terminals.then_some(self),
        };
        let launch = adapter.launch(&self.place, &start);
        for (path, content) in
            profile.files.iter().map(|(path, content)| (path.as_str(), fill(content))).chain(launch.files)
        {
            let path = self.place.home.join(path);
            let _ = std::fs::remove_file(&path);
            let written =
                path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(&path, content));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }

        let (program, arguments) = profile.command.split_first().context("the base's command is empty")?;
        let mut command = self.command(&fill(program));
        command
            .args(arguments.iter().map(fill))
            .args(launch.arguments)
            .envs(launch.defaults.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()))
            .envs(profile.env.iter().map(|(name, value)| (name, fill(value))))
            .envs(launch.environment);
        let cli = Cli::spawn(&self.reaper, &mut command, self.stderr.clone())
            .with_context(|| format!("cannot start '{program}'"))?;
        cli.send(launch.greeting);
        Ok(cli)
    }

    /// Greets the server as a CLI would. CLIs differ in whether a dead one hangs them, fails them
    /// or goes unmentioned.
    pub async fn probe(&self, server: &StdioServer) -> Result<(), String> {
        let mut command = self.command(&server.command.display().to_string());
        let mut process =
            Cli::spawn(&self.reaper, command.args(&server.args), Tail::default()).map_err(|error| error.to_string())?;
        let client = json!({"name": "uhp-runner", "version": env!("CARGO_PKG_VERSION")});
        let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        process.send(vec![json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})]);
        let reply = async {
            loop {
                match process.receive().await {
                    Some(message) if message.get("method").is_some() => {}
                    reply => return reply,
                }
            }
        };
        let reply = timeout(PROBE_TIMEOUT, reply).await;
        let _ = rustix::process::kill_process_group(process.pid(), rustix::process::Signal::KILL);
        let how = process.end().await;
        match reply {
            Ok(Some(reply)) if reply.get("result").is_some() => Ok(()),
            Ok(Some(reply)) => Err(reply["error"]["message"].as_str().unwrap_or("its answer is not MCP").to_owned()),
            Ok(None) => Err(format!("it {how}")),
            Err(_) => Err("it did not answer".into()),
        }
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_remove(link::PROFILE_VARIABLE)
            .envs(self.environment.clone())
            .env("HOME", &self.place.home)
            .current_dir(&self.place.workspace)
            .process_group(0);
        command
    }

    fn fill(&self, text: &str, model: &Model, servers: &[StdioServer]) -> String {
        let Place { workspace, home, relay_url, runner, .. } = &self.place;
        let version = if matches!(model.api, Api::OpenaiChat | Api::OpenaiResponses) { "/v1" } else { "" };
        let path = match model.api {
            Api::AnthropicMessages => "/v1/messages",
            Api::OpenaiResponses => "/v1/responses",
            Api::OpenaiChat => "/v1/chat/completions",
            Api::Gemini => "/v1beta",
        };
        text.replace("${UHP_RELAY_URL}", relay_url)
            .replace("${UHP_API_PATH}", path)
            .replace("${UHP_CONTEXT_TOKENS}", &model.capabilities.context().to_string())
            .replace("${UHP_COMPRESSION_TOKENS}", &(model.capabilities.context() / 4 * 3).to_string())
            .replace("${UHP_MAX_OUTPUT_TOKENS}", &model.capabilities.answer_tokens().to_string())
            .replace("${UHP_BASE_URL}", &format!("{relay_url}{version}"))
            .replace("${UHP_API_NAME}", self.profile.api_names.get(&model.api).map_or("", String::as_str))
            .replace("${UHP_RUNNER}", &runner.display().to_string())
            .replace("${UHP_HOME}", &home.display().to_string())
            .replace("${UHP_WORKSPACE}", &workspace.display().to_string())
            .replace("${UHP_MODEL}", &model.name)
            // Last, so that a placeholder in a server's arguments stays text.
            .replace("${UHP_MCP_SERVERS}", &StdioServer::by_name(servers).to_string())
    }
}
