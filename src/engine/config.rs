//! All that an engine is configured with.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::memory::MemoryStore;
use super::retry::Retry;
use super::search::Search;
use super::{
    Compressor, Error, Extension, GrantSource, LoopGuard, Model, ModelClient, Options, Reviewer, SkillProvider,
    ToolLists,
};
pub(super) use crate::options::is_name;

/// What a mounted folder holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MountKind {
    /// Anything.
    Files,
    /// Folders with a `SKILL.md`, at most two levels down.
    Skills,
    /// Subagents, each a `<name>.md`.
    Agents,
}

/// A folder that tools reach as `@alias/…`.
#[derive(Clone, Debug, PartialEq)]
pub struct Mount {
    /// `@`, then letters, digits, `_` and `-`.
    pub alias: String,
    /// `~/` is the home folder, and a relative path starts at the workspace.
    pub path: PathBuf,
    /// What it holds.
    pub kind: MountKind,
    /// What the model is told of it.
    pub description: String,
    /// A disabled mount does not exist for tools.
    pub enabled: bool,
    /// Whether tools may change it.
    pub writeable: bool,
}

impl Mount {
    /// An enabled, read-only mount.
    pub fn new(alias: impl Into<String>, path: impl Into<PathBuf>, kind: MountKind) -> Self {
        let alias = alias.into();
        let path = path.into();
        Self { alias, path, kind, description: String::new(), enabled: true, writeable: false }
    }

    /// The variable that commands find its path in. It never replaces one that a shell lives by.
    pub(super) fn variable(&self) -> String {
        let name = self.alias.trim_start_matches('@').to_uppercase().replace('-', "_");
        let is_taken =
            ["PATH", "HOME", "PWD", "SHELL", "USER", "IFS", "ENV", "LANG", "TERM", "TMPDIR"].contains(&&*name);
        if is_taken || name.starts_with(|first: char| first.is_ascii_digit()) { format!("MOUNT_{name}") } else { name }
    }
}

/// How an MCP server is reached.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are the protocol's")]
pub enum McpTransport {
    /// A child process.
    Stdio { command: PathBuf, args: Vec<String>, env: BTreeMap<String, String> },
    /// Streamable HTTP.
    Http { url: String, headers: BTreeMap<String, String> },
    /// The older transport, on server-sent events.
    Sse { url: String, headers: BTreeMap<String, String> },
}

/// An MCP server. Its tools are offered as `mcp__<name>__<tool>`.
#[derive(Clone, Debug, PartialEq)]
pub struct McpServer {
    /// Letters, digits, `_` and `-`.
    pub name: String,
    /// How it is reached.
    pub transport: McpTransport,
    /// For one request.
    pub timeout: Duration,
    /// The tools to offer. Empty means all.
    pub allowed_tools: Vec<String>,
    /// Tools to withhold.
    pub disallowed_tools: Vec<String>,
    /// A disabled server is not started.
    pub enabled: bool,
}

impl McpServer {
    /// A server with all of its tools, and two minutes for a request.
    pub fn new(name: impl Into<String>, transport: McpTransport) -> Self {
        let name = name.into();
        let timeout = Duration::from_secs(120);
        Self { name, transport, timeout, allowed_tools: Vec::new(), disallowed_tools: Vec::new(), enabled: true }
    }
}

/// The size at which a request is compressed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threshold {
    /// A number of tokens.
    Tokens(u32),
    /// A share of the model's context length.
    Ratio(f64),
}

/// Adds credentials to each request to an API server.
pub type Authenticator = Arc<dyn Fn(reqwest::RequestBuilder) -> reqwest::RequestBuilder + Send + Sync>;

#[derive(Clone, Default)]
pub(super) struct Config {
    pub options: Options,
    /// Absolute and free of links once the engine is built, as is `home`.
    pub workspace: PathBuf,
    pub home: PathBuf,
    pub scratch: Vec<PathBuf>,
    pub system_prompt: Option<String>,
    pub lists: ToolLists,
    pub models: Vec<Model>,
    pub default_model: Option<String>,
    pub hitl_enabled: bool,
    pub reviews_changes: bool,
    pub retries_cuts: bool,
    pub retry_pause: Duration,
    pub mounts: Vec<Mount>,
    pub mcp_servers: Vec<McpServer>,
    pub authenticators: BTreeMap<String, Authenticator>,
    pub extensions: Vec<(String, Arc<dyn Extension>)>,
    pub strategies: BTreeMap<String, Arc<dyn Reviewer>>,
    pub reviewer: Option<Arc<dyn Reviewer>>,
    pub compressor: Option<Arc<dyn Compressor>>,
    pub loop_guard: Option<Arc<dyn LoopGuard>>,
    pub client: Option<Arc<dyn ModelClient>>,
    pub skills: Option<Arc<dyn SkillProvider>>,
    pub memory: Option<Arc<dyn MemoryStore>>,
    pub search: Option<Arc<dyn Search>>,
    pub grant_source: Option<Arc<dyn GrantSource>>,
}

impl Config {
    pub fn validate(&self) -> Result<(), Error> {
        self.options.validate().map_err(Error::Invalid)?;
        let aliases = self.mounts.iter().map(|mount| &mount.alias);
        if let Some(alias) = aliases.into_iter().find(|alias| !alias.strip_prefix('@').is_some_and(is_name)) {
            return Err(Error::Invalid(format!(
                "mounts: '{alias}' is not '@' followed by letters, digits, '_' and '-'"
            )));
        }
        if let Some(server) = self.mcp_servers.iter().find(|server| !is_name(&server.name)) {
            return Err(Error::Invalid(format!("mcpServers: '{}' is not letters, digits, '_' and '-'", server.name)));
        }
        match self.models.iter().find(|model| model.url.as_deref().is_some_and(|url| url::Url::parse(url).is_err())) {
            Some(model) => Err(Error::Invalid(format!("models: the URL of '{}' is not valid", model.name))),
            None => Ok(()),
        }
    }

    pub fn locate(&self, path: &std::path::Path) -> PathBuf {
        path.strip_prefix("~").map_or_else(|_| self.workspace.join(path), |rest| self.home.join(rest))
    }

    /// As the model may write it.
    pub fn harness_home_name(&self) -> &str {
        self.options.harness_home.as_deref().unwrap_or(".solon").trim_end_matches('/')
    }

    pub fn harness_home(&self) -> PathBuf {
        self.locate(self.harness_home_name().as_ref())
    }

    pub fn mounts(&self) -> impl Iterator<Item = &Mount> {
        self.mounts.iter().filter(|mount| mount.enabled)
    }

    /// The first of `names` that is known and enabled, else the default, else the first model.
    pub fn model(&self, names: &[Option<&str>]) -> Result<&Model, Error> {
        let enabled = || self.models.iter().filter(|model| model.enabled);
        let mut wanted = names.iter().copied().chain([self.default_model.as_deref()]).flatten();
        wanted
            .find_map(|name| enabled().find(|model| model.name == name))
            .or_else(|| enabled().next())
            .ok_or_else(|| Error::Invalid("models: no model is configured and enabled".into()))
    }

    pub fn retry(&self, attempts: u32) -> Retry {
        Retry::new(attempts, self.retry_pause)
    }

    pub fn set_threshold(&mut self, messages: u32, threshold: Threshold) {
        self.options.compression_max_messages = Some(messages);
        (self.options.compression_max_tokens, self.options.compression_ratio) = match threshold {
            Threshold::Tokens(tokens) => (Some(tokens), None),
            Threshold::Ratio(ratio) => (None, Some(ratio)),
        };
    }
}

/// Replaces the item with the same key where it stands, or else appends.
pub(super) fn upsert<T>(items: &mut Vec<T>, item: T, key: fn(&T) -> &str) {
    match items.iter().position(|known| key(known) == key(&item)) {
        Some(index) => items[index] = item,
        None => items.push(item),
    }
}

/// Applies a server's own `allowedTools` and `disallowedTools`.
pub(super) fn is_listed(name: &str, allowed: &[String], disallowed: &[String]) -> bool {
    let has = |list: &[String]| list.iter().any(|entry| entry.eq_ignore_ascii_case(name));
    (allowed.is_empty() || has(allowed)) && !has(disallowed)
}

pub(super) fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}
