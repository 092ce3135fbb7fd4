//! The settings that admission copies from a resource's spec into a turn's plan.
//!
//! Each is both a part of the custom resources and a part of the ledger's format, and neither side owns it. A new
//! field needs a default, and no field may be renamed. Doc comments on fields are what `kubectl explain` prints.

mod access;
mod git;
mod mcp;
mod notify;
mod pod;
mod service;

pub use access::{ModelSpec, Mount, MountType};
pub use git::{Forge, GitAuthor, GitHubApp, GitSpec, GitStatus, PullRequest};
pub use mcp::{MAX_MCP_SERVERS, McpServer, McpTransport, OAuthClient};
pub use notify::{MAX_WEBHOOKS, Occasion, Webhook};
pub use pod::{EnvSource, EnvVar, PodOptions, Resources, SecretKeyRef};
pub use service::{ExecProbe, HttpProbe, MAX_SERVICES, Probe, Service, TcpProbe};
