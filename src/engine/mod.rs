//! A complete coding agent, as a library. Base `builtin` runs it in a Pod, and it needs neither
//! Kubernetes nor a CLI. `docs/engine.md` is its manual.
//!
//! ```no_run
//! use uhp_operator::engine::{Api, Engine, InMemorySessions, Model};
//!
//! # async fn example() -> Result<(), uhp_operator::engine::Error> {
//! let engine = Engine::builder(InMemorySessions::default())
//!     .workspace("work")
//!     .model(Model::new(Api::OpenaiChat, "qwen3").url("http://127.0.0.1:8080"))
//!     .tools(["*"])
//!     .build()?;
//! let outcome = engine.prompt("first", "Make the tests pass.").await?;
//! println!("{:?}", outcome.ending);
//! # Ok(())
//! # }
//! ```
#![warn(missing_docs)]

mod builder;
mod compression;
mod config;
mod event;
mod front_matter;
mod hooks;
mod http;
mod intercept;
mod lsp;
pub(crate) mod mcp;
pub mod memory;
mod message;
mod model;
mod mutators;
mod openapi;
mod outage;
mod project;
mod prompts;
mod retry;
mod review;
mod rpc;
mod run;
mod sandbox;
pub mod search;
mod selectors;
mod server_process;
mod session;
mod skills;
mod stop_loop;
mod subagents;
mod tools;

pub use crate::options::{
    ApiServer, Behavior, CacheControl, Hook, LspServer, Options, PermissionRule, Point, SecretRef, StopLoop,
};
pub use builder::Builder;
pub use compression::{Compressor, Limits, Summarizer, Transcript};
pub use config::{Authenticator, McpServer, McpTransport, Mount, MountKind, Threshold};
pub use event::{Ending, Event, EventKind, Input, Outcome};
pub use intercept::{AgentBuilder, Amendment, Extension, Interceptor, Moment};
pub use message::{Call, CallResult, Image, Message, Native, Reply};
pub use model::{Delta, Model, ModelClient, ModelError, ModelRequest};
pub use review::{Decision, Pending, Reviewer};
pub(crate) use sandbox::has_landlock;
pub use selectors::{GrantSource, ToolLists, tool_kinds, tool_names};
pub use session::{FileSessions, InMemorySessions, Session, SessionStore};
pub(crate) use skills::REPOSITORY_SKILLS;
pub use skills::{Skill, SkillProvider};
pub use stop_loop::{LoopGuard, ToolFailure};
pub use tools::{Tool, ToolContext, ToolSpec};

pub use crate::provider::{Api, Tokens};

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use self::config::Config;

/// Why an engine was not built, or a run gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting or an argument is wrong. The message names it.
    #[error("{0}")]
    Invalid(String),
    /// The model could not be reached, or refused, however often it was tried.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The run used up `maxTurns`, or `hardMaxTurns`.
    #[error("the run reached its limit of {0} turns")]
    TurnLimit(u32),
    /// The model said nothing, three times in a row.
    #[error("the model gave three empty responses in a row")]
    NoAnswer,
    /// The answer reached the model's output limit, and so did each continuation of it.
    #[error("the model's answer was cut off at its output limit, and so was each continuation")]
    Truncated,
    /// A session takes one run at a time.
    #[error("the session has a run in progress")]
    Busy,
    /// There is no suspended run to resume, or no such call to decide.
    #[error("no such call is waiting for review")]
    NothingPending,
    /// The session store failed.
    #[error("the session store failed: {0:#}")]
    Store(anyhow::Error),
}

/// An agent with its tools and connections. Clones share them, and may run many sessions at once.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

struct Shared {
    config: RwLock<Arc<Config>>,
    sessions: Arc<dyn SessionStore>,
    /// The sessions that a caller holds, each with the messages that wait for its run.
    busy: Mutex<HashMap<String, Vec<run::Addition>>>,
    http: Arc<http::Http>,
    jobs: tools::Jobs,
    mcp: mcp::Connections,
    apis: openapi::Documents,
    lsp: lsp::Servers,
    skills: skills::Index,
    subagents: subagents::Registry,
}

impl Engine {
    /// Starts an engine's configuration. Only the session store has no default.
    pub fn builder(sessions: impl SessionStore + 'static) -> Builder {
        Builder::new(Arc::new(sessions))
    }

    /// The configuration as it is now. A run keeps the one that it began with.
    fn config(&self) -> Arc<Config> {
        self.0.config.read().clone()
    }
}
