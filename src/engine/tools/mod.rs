//! What a tool is, and which ones an agent gets.

mod bash;
mod clock;
mod edit;
mod files;
mod finding;
mod gateway;
mod jobs;
mod memory;
mod saving;
mod skills;
mod tasks;
mod todo;
mod web;

pub(super) use finding::is_skipped;
pub(super) use gateway::{Entry, Gateway};
pub(super) use jobs::{Job, Jobs};
pub(super) use memory::recollection;
pub(super) use todo::{PLANNING_TOOLS, Plan};

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::run::Run;
use super::sandbox::{self, Access};
use super::selectors::Grants;
use super::{AgentBuilder, EventKind, lsp, mcp, openapi, project};

/// The most that a tool which reads or searches returns at once.
const MAX_OUTPUT_CHARS: usize = 128 * 1024;

type Work = BoxFuture<'static, anyhow::Result<String>>;
type Handler = Arc<dyn Fn(ToolContext, Value) -> Work + Send + Sync>;
type Probe = Arc<dyn Fn(&Value) -> Effect + Send + Sync>;

/// What a model is told of a tool.
#[derive(Clone, Debug, Serialize)]
pub struct ToolSpec {
    /// At most 64 letters, digits, `_` and `-`.
    pub name: String,
    /// What it does, and when to use it.
    pub description: String,
    /// A JSON schema for its arguments.
    pub parameters: Value,
}

/// Something that a model can call.
#[derive(Clone)]
pub struct Tool {
    pub(super) spec: ToolSpec,
    /// `None` for the tools that the loop carries out itself.
    handler: Option<Handler>,
    changes: bool,
    probe: Option<Probe>,
}

/// What a call comes down to, for grants and review.
pub(super) struct Effect {
    /// For a gateway, the tool behind it.
    pub tool: String,
    pub changes: bool,
    /// For an API call, the names of the operation, however the model spelled it.
    pub operation_names: Vec<String>,
}

impl Effect {
    pub fn of(tool: &str, changes: bool) -> Self {
        Self { tool: tool.to_owned(), changes, operation_names: Vec::new() }
    }
}

impl Tool {
    /// A tool that can change something. The handler's error goes to the model as the result, and
    /// its future is dropped if the run is cancelled.
    pub fn new<A, F>(
        name: &str,
        description: &str,
        parameters: Value,
        handler: impl Fn(ToolContext, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned,
        F: Future<Output = anyhow::Result<String>> + Send + 'static,
    {
        let handler =
            move |context, arguments| match serde_json::from_value(arguments).context("the arguments are wrong") {
                Ok(arguments) => handler(context, arguments).boxed(),
                Err(error) => std::future::ready(Err(error)).boxed(),
            };
        Self { handler: Some(Arc::new(handler)), changes: true, ..Self::of_the_loop(name, description, parameters) }
    }

    /// Marks it as one that changes nothing, so that it needs no review.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { changes: false, ..self }
    }

    fn of_the_loop(name: &str, description: &str, parameters: Value) -> Self {
        let spec = ToolSpec { name: name.to_owned(), description: description.to_owned(), parameters };
        Self { spec, handler: None, changes: false, probe: None }
    }

    /// For work on files, which must not hold up the runtime.
    fn blocking<A>(
        name: &str,
        description: &str,
        parameters: Value,
        work: fn(&ToolContext, A) -> anyhow::Result<String>,
    ) -> Self
    where
        A: DeserializeOwned + Send + 'static,
    {
        Self::new(name, description, parameters, move |context: ToolContext, arguments| async move {
            let context = ToolContext { cancel: Default::default(), ..context };
            let _cancels_on_drop = context.cancel.clone().drop_guard();
            tokio::task::spawn_blocking(move || work(&context, arguments)).await?
        })
    }

    pub(super) fn probed(self, probe: impl Fn(&Value) -> Effect + Send + Sync + 'static) -> Self {
        Self { probe: Some(Arc::new(probe)), ..self }
    }

    pub(super) fn effect(&self, arguments: &Value) -> Effect {
        self.probe.as_ref().map_or_else(|| Effect::of(&self.spec.name, self.changes), |probe| probe(arguments))
    }

    pub(super) fn start(&self, context: &ToolContext, arguments: Value) -> Option<Work> {
        self.handler.as_ref().map(|handler| handler(context.clone(), arguments))
    }
}

/// Who calls a tool.
#[derive(Clone)]
pub struct ToolContext {
    pub(super) run: Arc<Run>,
    pub(super) agent: String,
    pub(super) depth: u32,
    pub(super) grants: Grants,
    pub(super) plan: Arc<Mutex<Plan>>,
    cancel: tokio_util::sync::CancellationToken,
}

impl ToolContext {
    pub(super) fn new(run: Arc<Run>, agent: &str, depth: u32, grants: Grants) -> Self {
        Self { run, agent: agent.to_owned(), depth, grants, plan: Arc::default(), cancel: Default::default() }
    }

    /// The session's id.
    pub fn session(&self) -> &str {
        &self.run.session
    }

    /// The root for relative paths.
    pub fn workspace(&self) -> &Path {
        &self.run.config.workspace
    }

    pub(super) fn resolve(&self, path: &str, access: Access) -> anyhow::Result<PathBuf> {
        sandbox::resolve(&self.run.engine.config(), path, access)
    }

    pub(super) async fn report_down(&self, name: &str, error: &anyhow::Error) {
        tracing::warn!(server = name, "a server is left out: {error:#}");
        if self.depth == 0 {
            self.run.emit(None, EventKind::ServerDown { name: name.to_owned(), why: format!("{error:#}") }).await;
        }
    }
}

/// Adds the built-in tools with their guidance. Those that are not granted are removed afterwards.
pub(super) async fn read_settings(context: &ToolContext, agent: &mut AgentBuilder) {
    let config = &context.run.config;
    agent.instruction(environment(context));
    agent.tools.extend(files::tools().into_iter().chain([edit::tool()]).chain(finding::tools()));
    agent.tools.extend(bash::tools(config.options.bash_async_enabled()));
    agent.tools.extend(web::tools(config).into_iter().chain(clock::tools()).chain(lsp::tool(config)));
    todo::read_settings(context, agent);
    tasks::read_settings(context, agent);
    memory::read_settings(context, agent);
    skills::read_settings(context, agent).await;
    mcp::read_settings(context, agent).await;
    openapi::read_settings(context, agent).await;
    agent.guidance.extend(project::instructions(config));
    if context.grants.permit("code") {
        agent.guidance.extend(project::survey(config));
    }
}

fn environment(context: &ToolContext) -> String {
    let config = &context.run.config;
    let mut text = format!(
        "# Environment\nThe workspace is {}, on {}. Commands start there. Give tools paths relative to it.",
        config.workspace.display(),
        std::env::consts::OS
    );
    if config.options.sandbox_enabled() {
        let home = if config.options.sandbox_allow_user_home() { ", the home folder (~/)" } else { "" };
        text += &format!(
            " A sandbox keeps you to the workspace{home} and the mounts, and file tools refuse absolute paths."
        );
    }
    for mount in config.mounts() {
        let access = if mount.writeable { "writeable" } else { "read-only" };
        text +=
            &format!("\nMount {} ({access}; write {0}/path in tools and commands). {}", mount.alias, mount.description);
    }
    text
}

/// The schema of an object, from `(name, type, description)`. A name that ends in `?` is optional,
/// and a type that ends in `[]` is a list.
pub(super) fn schema(fields: &[(&str, &str, &str)]) -> Value {
    let property = |(name, kind, description): &(&str, &str, &str)| {
        let property = match kind.strip_suffix("[]") {
            Some(item) => json!({"type": "array", "items": {"type": item}, "description": description}),
            None => json!({"type": kind, "description": description}),
        };
        (name.trim_end_matches('?').to_owned(), property)
    };
    let required: Vec<_> = fields.iter().map(|(name, ..)| *name).filter(|name| !name.ends_with('?')).collect();
    json!({"type": "object", "properties": fields.iter().map(property).collect::<Map<_, _>>(), "required": required})
}

/// Replaces the schema of the items of a list.
fn with_items(mut schema: Value, list: &str, items: Value) -> Value {
    schema["properties"][list]["items"] = items;
    schema
}
