//! The tools of MCP servers: offered directly if they are few, and otherwise through a gateway.

pub mod client;
mod connection;
mod parameters;

pub(super) use connection::Connections;

use std::sync::Arc;

use anyhow::{bail, ensure};
use futures::future::join_all;
use rmcp::model::CallToolRequestParams;
use serde_json::{Value, json};

use super::config::is_listed;
use super::tools::{Effect, Entry, Gateway, schema};
use super::{AgentBuilder, McpServer, Tool, ToolContext};
use crate::text::without_middle;

const MAX_NAME_BYTES: usize = 64;
const MAX_RESULT_CHARS: usize = 128 * 1024;

/// A tool, with the server that has it.
#[derive(Clone)]
struct Served {
    server: Arc<McpServer>,
    tool: rmcp::model::Tool,
}

impl Served {
    fn description(&self) -> &str {
        self.tool.description.as_deref().unwrap_or_default()
    }

    fn input_schema(&self) -> Value {
        Value::Object((*self.tool.input_schema).clone())
    }

    fn full_name(&self) -> String {
        format!("mcp__{}__{}", self.server.name, self.tool.name)
    }

    async fn call(self, context: ToolContext, arguments: Value) -> anyhow::Result<String> {
        let Value::Object(arguments) = arguments else { bail!("the arguments must be an object") };
        let hints = self.tool.annotations.as_ref();
        let is_repeatable =
            hints.is_some_and(|hints| hints.read_only_hint == Some(true) || hints.idempotent_hint == Some(true));
        let params = CallToolRequestParams::new(self.tool.name).with_arguments(arguments);
        let result = context.run.engine.0.mcp.call(&context.run, &self.server, params, is_repeatable).await?;
        let mut blocks: Vec<_> = result.content.iter().map(|block| client::text_of(&json!(block))).collect();
        if blocks.is_empty() {
            blocks.extend(result.structured_content.as_ref().map(Value::to_string));
        }
        let text = without_middle(&blocks.join("\n"), MAX_RESULT_CHARS);
        ensure!(result.is_error != Some(true), text);
        Ok(text)
    }
}

/// A tool's name as the model sees it: within what providers take, and still distinct.
pub(super) fn offered_name(full: &str) -> String {
    let plain = full.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_");
    if plain == full && full.len() <= MAX_NAME_BYTES {
        return plain;
    }
    format!("{}_{}", &plain[..plain.len().min(MAX_NAME_BYTES - 7)], &blake3::hash(full.as_bytes()).to_hex()[..6])
}

pub(super) async fn read_settings(context: &ToolContext, agent: &mut AgentBuilder) {
    let run = &context.run;
    let servers: Vec<_> = run
        .config
        .mcp_servers
        .iter()
        .filter(|server| server.enabled && context.grants.reach_mcp_server(&server.name))
        .collect();
    let listings: Vec<_> = servers.iter().map(|server| run.engine.0.mcp.tools(run, server)).collect();
    let mut all = Vec::new();
    for (listing, server) in join_all(listings).await.into_iter().zip(servers) {
        let server = Arc::new(server.clone());
        match listing {
            Ok(tools) => all.extend(tools.into_iter().map(|tool| Served { server: server.clone(), tool })),
            Err(error) => context.report_down(&server.name, &error).await,
        }
    }
    all.retain(|served| {
        is_listed(&served.tool.name, &served.server.allowed_tools, &served.server.disallowed_tools)
            && context.grants.permit(&served.full_name())
    });
    if all.len() > Gateway::MAX_DIRECT {
        return behind_gateway(all, agent);
    }
    for served in all {
        let parameters = parameters::plain_object(&served.input_schema());
        let full_name = served.full_name();
        let description = served.description().to_owned();
        let tool = Tool::new(&offered_name(&full_name), &description, parameters, move |context, arguments| {
            served.clone().call(context, arguments)
        });
        agent.tool(tool.probed(move |_| Effect::of(&full_name, true)));
    }
}

fn behind_gateway(all: Vec<Served>, agent: &mut AgentBuilder) {
    let entry = |served: &Served| Entry {
        name: served.full_name(),
        short_name: served.tool.name.to_string(),
        summary: served.description().to_owned(),
        detail: format!("{}\nParameters: {}", served.description(), served.input_schema()),
    };
    let entries = all.iter().map(entry).collect();
    let tools = ["call_tool", "get_tool_detail", "search_tools"];
    let gateway = Arc::new(Gateway { entries, title: "MCP tools", tools, argument: "tool_name", max_summarised: 40 });
    gateway.disclose(agent);
    let finder = gateway.clone();
    let call = move |context, mut arguments: Value| {
        let served = finder.find(&arguments).map(|index| all[index].clone());
        let own = Some(arguments["tool_args"].take()).filter(|own| !own.is_null()).unwrap_or_else(|| json!({}));
        async move { served?.call(context, own).await }
    };
    let parameters = schema(&[("tool_name", "string", "The tool's name."), ("tool_args?", "object", "Its arguments.")]);
    agent.tool(Tool::new("call_tool", "Calls one of the MCP tools.", parameters, call).probed(move |arguments| {
        let tool = gateway.find(arguments).map_or("call_tool", |index| &gateway.entries[index].name);
        Effect::of(tool, true)
    }));
}
