//! Builds the engine for a Pod, where all that needs a credential goes through the relay.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Startup;
use super::broker::Broker;
use crate::engine::{
    self, AgentBuilder, Engine, FileSessions, McpServer, McpTransport, Mount, MountKind, Options, Tool,
};
use crate::link::{self, EngineMount, EngineMountKind, EngineSetup};
use crate::provider::{Api, Thinking};

const HARNESS_HOME: &str = "~/.uhp/engine";
const SKILLS: &str = "~/.uhp/skills";

pub fn engine(startup: &Startup) -> anyhow::Result<Engine> {
    let setup =
        startup.setup.clone().unwrap_or_else(|| EngineSetup { tools: vec!["*".into()], ..EngineSetup::default() });
    let mut options = Option::<Options>::deserialize(&setup.options)?.unwrap_or_default();
    let url = format!("{}/engine", startup.relay_url);
    through_relay(&mut options, &url);
    options.harness_home.get_or_insert_with(|| HARNESS_HOME.to_owned());
    options.cache_control.get_or_insert_default();
    if lacks_landlock(startup) {
        options.sandbox_system_restrict = Some(false);
    }
    options.validate().map_err(anyhow::Error::msg)?;
    let servers = servers(startup, &setup);
    let implied = [
        ("mcp", !servers.is_empty()),
        ("restapi", !options.api_servers.is_empty()),
        ("lsp", !options.lsp_servers.is_empty()),
        ("hitl", setup.hitl_enabled),
    ];
    let implied =
        implied.into_iter().filter(|(_, is_configured)| *is_configured).map(|(kind, _)| kind.to_owned()).collect();
    let broker = Broker { http: crate::runner::shim::client()?, url, implied };

    let mut builder = Engine::builder(FileSessions::new(state_folder(startup, &options)?.join("sessions")))
        .options(options)
        .workspace(&startup.workspace)
        .user_home(&startup.home)
        .tools(setup.tools.iter().chain(&broker.implied))
        .disallowed_tools(setup.disallowed_tools)
        .hitl_enabled(setup.hitl_enabled)
        .review_all_changes(true)
        // A restart of the operator cuts the answer that is under way.
        .retry_cut_responses(true)
        .mount(Mount {
            description: "The files of your skills.".into(),
            ..Mount::new("@skills", SKILLS, MountKind::Skills)
        })
        .extension("relay", keep_one_tool)
        .memory_provider(broker.clone())
        .grant_source(broker.clone());
    if setup.has_search {
        builder = builder.search_provider(broker);
    }
    if setup.has_memory_server {
        builder = builder.extension("memories", drop_own_memory_tools);
    }
    if let Some(prompt) = setup.system_prompt {
        builder = builder.system_prompt(prompt);
    }
    builder = servers.into_iter().fold(builder, engine::Builder::mcp_server);
    builder = setup.mounts.into_iter().map(mount).fold(builder, engine::Builder::mount);
    Ok(setup.models.iter().map(|named| model(startup, named)).fold(builder, engine::Builder::model).build()?)
}

/// Whether commands are to be confined and cannot be. They run all the same, since the Pod is the boundary.
pub fn lacks_landlock(startup: &Startup) -> bool {
    let is_off = |option| startup.setup.as_ref().is_some_and(|setup| setup.options[option] == false);
    !is_off("sandboxEnabled") && !is_off("sandboxSystemRestrict") && !engine::has_landlock()
}

pub fn model(startup: &Startup, link::Model { name, api, capabilities }: &link::Model) -> engine::Model {
    let mut model = engine::Model::new(*api, name).url(&startup.relay_url);
    let has_own_context = startup.setup.as_ref().is_some_and(|setup| setup.options.get("contextLength").is_some());
    model.context_length = capabilities.context_tokens.filter(|_| !has_own_context);
    // The other APIs need no limit, and then allow the model's own.
    if *api == Api::AnthropicMessages {
        model.parameters.insert("max_tokens".into(), capabilities.answer_tokens().into());
        // These models think in any case, and by default show none of it.
        if capabilities.thinking == Some(Thinking::Adaptive) {
            model.parameters.insert("thinking".into(), json!({"type": "adaptive", "display": "summarized"}));
        }
    }
    model
}

fn servers(startup: &Startup, setup: &EngineSetup) -> Vec<McpServer> {
    let bridged =
        startup.servers.clone().into_iter().map(|(name, (command, args))| (name, command, args, Default::default()));
    let own = setup.servers.iter().cloned().filter_map(|own| Some((own.name, own.command?.into(), own.args, own.env)));
    let server = |(name, command, args, env): (String, _, _, _)| {
        let mut server = McpServer::new(name, McpTransport::Stdio { command, args, env });
        if let Some(own) = setup.servers.iter().find(|own| own.name == server.name).cloned() {
            server.timeout =
                own.timeout.map_or(server.timeout, |seconds| std::time::Duration::from_secs(seconds.into()));
            (server.allowed_tools, server.disallowed_tools, server.enabled) =
                (own.allowed_tools, own.disallowed_tools, own.enabled != Some(false));
        }
        server
    };
    bridged.chain(own).map(server).collect()
}

fn mount(EngineMount { alias, path, kind, description, writeable }: EngineMount) -> Mount {
    let kind = match kind {
        EngineMountKind::Files => MountKind::Files,
        EngineMountKind::Skills => MountKind::Skills,
        EngineMountKind::Agents => MountKind::Agents,
    };
    Mount { description, writeable, ..Mount::new(format!("@{}", alias.trim_start_matches('@')), path, kind) }
}

fn through_relay(options: &mut Options, url: &str) {
    for server in &mut options.api_servers {
        server.doc_url = format!("{url}/apis/{}/doc", server.name);
        server.keeps_base_path = server.api_base_url.replace(format!("{url}/apis/{}/call", server.name)).is_none();
    }
    for hook in options.extensions.iter_mut().filter(|hook| hook.command.is_empty()) {
        hook.url = Some(format!("{url}/hooks/{}", hook.name));
    }
}

/// In the workspace, the folder is marked so that its files are not listed as artifacts.
fn state_folder(startup: &Startup, options: &Options) -> std::io::Result<PathBuf> {
    let name = options.harness_home.as_deref().unwrap_or(HARNESS_HOME);
    if let Some(at_home) = name.strip_prefix("~/") {
        return Ok(startup.home.join(at_home));
    }
    let folder = startup.workspace.join(options.workspace.as_deref().unwrap_or_default()).join(name);
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join("CACHEDIR.TAG"), "The built-in engine keeps its state in this folder.\n")?;
    Ok(folder)
}

/// The server's tools reach the same facts, and a model should have one set.
fn drop_own_memory_tools(_: &str, agent: &mut AgentBuilder) {
    for name in engine::tool_names(&["memory".into()], &[]) {
        agent.remove_tool(name);
    }
}

/// The relay takes a request without tools for a chore, and gives it no instructions. It puts its
/// own tool in this one's place, and answers the calls of it too.
fn keep_one_tool(name: &str, agent: &mut AgentBuilder) {
    if name == "main" {
        let ask = link::ask_tool();
        let unreachable = |_, _: Value| async { anyhow::bail!("questions are not available") };
        agent.tool(Tool::new(&ask.name, &ask.description, ask.parameters, unreachable).read_only());
    }
}
