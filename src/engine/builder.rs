//! Configures an engine.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;

use super::config::{Config, strings, upsert};
use super::memory::MemoryStore;
use super::search::Search;
use super::{
    ApiServer, Authenticator, CacheControl, Compressor, Engine, Error, Extension, GrantSource, Hook, LoopGuard,
    LspServer, McpServer, Model, ModelClient, Mount, Options, PermissionRule, Reviewer, SessionStore, Shared,
    SkillProvider, StopLoop, Threshold,
};

/// Made by [`Engine::builder`].
#[must_use]
pub struct Builder {
    config: Config,
    sessions: Arc<dyn SessionStore>,
}

macro_rules! option_setters {
    ($($name:ident: $kind:ty,)*) => {$(
        #[doc = concat!("Sets [`Options::", stringify!($name), "`](field@Options::", stringify!($name), ").")]
        pub fn $name(self, value: $kind) -> Self {
            self.with(|config| config.options.$name = Some(value.into()))
        }
    )*};
}

macro_rules! provider_setters {
    ($($(#[$doc:meta])* $name:ident => $field:ident: $provider:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(self, provider: impl $provider + 'static) -> Self {
            self.with(|config| config.$field = Some(Arc::new(provider)))
        }
    )*};
}

impl Builder {
    pub(super) fn new(sessions: Arc<dyn SessionStore>) -> Self {
        let config = Config {
            workspace: "work".into(),
            home: std::env::home_dir().unwrap_or_else(|| "/nonexistent".into()),
            scratch: vec![std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()],
            retry_pause: Duration::from_secs(1),
            ..Config::default()
        };
        Self { config, sessions }
    }

    fn with(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.config);
        self
    }

    /// Replaces all plain settings at once, so call it before the setters of single ones.
    pub fn options(self, options: Options) -> Self {
        self.with(|config| config.options = options)
    }

    option_setters! {
        harness_home: &str,
        user_agent: &str,
        max_turns: u32,
        auto_rethink: bool,
        hard_max_turns: u32,
        session_window_size: u32,
        compression_model: &str,
        context_length: u32,
        cache_control: CacheControl,
        sandbox_enabled: bool,
        sandbox_allow_user_home: bool,
        sandbox_system_restrict: bool,
        subagent_enabled: bool,
        bash_async_enabled: bool,
        memory_enabled: bool,
        api_retries: u32,
        mcp_retries: u32,
        model_retries: u32,
        stop_loop: StopLoop,
    }

    provider_setters! {
        /// Replaces the skills of the mounts.
        skill_provider => skills: SkillProvider,
        /// Without one, there is no memory.
        memory_provider => memory: MemoryStore,
        /// Without one, `websearch` and `codesearch` are not offered.
        search_provider => search: Search,
        /// Replaces the HTTP client for the four provider APIs.
        model_client => client: ModelClient,
        /// Is asked before each tool call, so that a tool can be withdrawn in the middle of a run.
        grant_source => grant_source: GrantSource,
        /// Replaces the default compression.
        compression_interceptor => compressor: Compressor,
        /// Replaces the default detection of loops.
        stop_loop_interceptor => loop_guard: LoopGuard,
        /// Replaces the whole of the default review, with its strategies and permission rules.
        hitl_interceptor => reviewer: Reviewer,
    }

    /// The root for relative paths and commands, made if it is missing. Default `work`.
    /// [`Options::workspace`] names a subfolder of it.
    pub fn workspace(self, path: impl Into<PathBuf>) -> Self {
        self.with(|config| config.workspace = path.into())
    }

    /// What `~` stands for. Default: the user's home folder.
    pub fn user_home(self, path: impl Into<PathBuf>) -> Self {
        self.with(|config| config.home = path.into())
    }

    /// Where else sandboxed commands may write. Default: the system's folders for temporary files.
    pub fn scratch_folders(self, folders: Vec<PathBuf>) -> Self {
        self.with(|config| config.scratch = folders)
    }

    /// Replaces the stock prompt. Guidance on the tools is still appended.
    pub fn system_prompt(self, prompt: impl Into<String>) -> Self {
        self.with(|config| config.system_prompt = Some(prompt.into()))
    }

    /// Grants tools, by name or as `*`, `**` or `pi`. Nothing is granted by default.
    pub fn tools(self, selectors: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|config| config.lists.tools.extend(strings(selectors)))
    }

    /// Denies tools, to subagents too, whatever is granted.
    pub fn disallowed_tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|config| config.lists.disallowed_tools.extend(strings(names)))
    }

    /// Adds a model, or replaces the one of its name.
    pub fn model(self, model: Model) -> Self {
        self.with(|config| upsert(&mut config.models, model, |model| &model.name))
    }

    /// The model for a run that names none, or an unknown or disabled one. Default: the first.
    pub fn default_model(self, name: impl Into<String>) -> Self {
        self.with(|config| config.default_model = Some(name.into()))
    }

    /// Compresses past this many messages or this size. The form that is set last applies.
    pub fn compression_threshold(self, messages: u32, threshold: Threshold) -> Self {
        self.with(|config| config.set_threshold(messages, threshold))
    }

    /// Turns on human review, if the tool `hitl` is granted too.
    pub fn hitl_enabled(self, is_enabled: bool) -> Self {
        self.with(|config| config.hitl_enabled = is_enabled)
    }

    /// Makes review pause on every call that can change something, and not only on commands.
    pub fn review_all_changes(self, is_enabled: bool) -> Self {
        self.with(|config| config.reviews_changes = is_enabled)
    }

    /// Also tries a response again that broke off after it began to stream, with an [`EventKind::Cut`](super::EventKind::Cut).
    pub fn retry_cut_responses(self, is_enabled: bool) -> Self {
        self.with(|config| config.retries_cuts = is_enabled)
    }

    /// Reviews the calls of one tool, in place of the default for that tool.
    pub fn review_strategy(self, tool: impl Into<String>, strategy: impl Reviewer + 'static) -> Self {
        self.with(|config| _ = config.strategies.insert(tool.into(), Arc::new(strategy)))
    }

    /// Adds a rule of review.
    pub fn permission_rule(self, rule: PermissionRule) -> Self {
        self.with(|config| config.options.permission_rules.push(rule))
    }

    /// The longest first pause between attempts, which then doubles. Default one second.
    pub fn retry_pause(self, pause: Duration) -> Self {
        self.with(|config| config.retry_pause = pause)
    }

    /// Lets `webfetch` reach a host whose address is not public.
    pub fn webfetch_private_host(self, host: impl Into<String>) -> Self {
        self.with(|config| config.options.webfetch_private_hosts.push(host.into()))
    }

    /// Adds a mount, or replaces the one of its alias.
    pub fn mount(self, mount: Mount) -> Self {
        self.with(|config| upsert(&mut config.mounts, mount, |mount| &mount.alias))
    }

    /// Adds an MCP server, whose tools need the grant `mcp`.
    pub fn mcp_server(self, server: McpServer) -> Self {
        self.with(|config| upsert(&mut config.mcp_servers, server, |server| &server.name))
    }

    /// Adds an API server, whose operations need the grant `restapi`.
    pub fn api_server(self, server: ApiServer) -> Self {
        self.with(|config| upsert(&mut config.options.api_servers, server, |server| &server.name))
    }

    /// Signs the requests to the API server of this name.
    pub fn api_authenticator(self, server: impl Into<String>, authenticator: Authenticator) -> Self {
        self.with(|config| _ = config.authenticators.insert(server.into(), authenticator))
    }

    /// Adds a language server, which needs the grant `lsp`.
    pub fn lsp_server(self, server: LspServer) -> Self {
        self.with(|config| upsert(&mut config.options.lsp_servers, server, |server| &server.name))
    }

    /// Adds an extension. They run in the order in which they were added, after the hooks.
    pub fn extension(self, name: impl Into<String>, extension: impl Extension + 'static) -> Self {
        self.with(|config| upsert(&mut config.extensions, (name.into(), Arc::new(extension)), |(name, _)| name))
    }

    /// Adds a hook command or a webhook.
    pub fn hook(self, hook: Hook) -> Self {
        self.with(|config| upsert(&mut config.options.extensions, hook, |hook| &hook.name))
    }

    /// Checks the settings and makes the workspace. Servers are connected when a run needs them.
    pub fn build(self) -> Result<Engine, Error> {
        let Self { mut config, sessions } = self;
        config.validate()?;
        let workspace = config.workspace.join(config.options.workspace.as_deref().unwrap_or_default());
        config.workspace = std::fs::create_dir_all(&workspace)
            .and_then(|()| workspace.canonicalize())
            .map_err(|error| Error::Invalid(format!("workspace: cannot use {}: {error}", workspace.display())))?;
        config.home = config.home.canonicalize().unwrap_or(config.home);
        Ok(Engine(Arc::new(Shared {
            config: RwLock::new(Arc::new(config)),
            sessions,
            busy: Default::default(),
            http: Default::default(),
            jobs: Default::default(),
            mcp: Default::default(),
            apis: Default::default(),
            lsp: Default::default(),
            skills: Default::default(),
            subagents: Default::default(),
        })))
    }
}
