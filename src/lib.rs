//! A Kubernetes operator that runs agent harnesses in one Pod per session and serves them through
//! the Unified Harness Protocol. `docs/architecture.md` explains how the modules fit together, and
//! `docs/concepts.md` the words that they use.
//!
//! A module imports only from those that are declared after it. `tests/tools/test_imports.py` enforces that.
//! On other systems than Linux, the crate has only the client and the modules that it needs.

// An optimised build needs it for the futures that start a Pod.
#![recursion_limit = "256"]
// The client uses only a part of the modules that it shares.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

#[cfg(all(feature = "operator", target_os = "linux"))]
pub mod operator;

// The servers.
#[cfg(all(feature = "operator", target_os = "linux"))]
mod api;
#[cfg(all(feature = "operator", target_os = "linux"))]
mod broker;

// What only the leader runs.
#[cfg(all(feature = "operator", target_os = "linux"))]
mod controller;
#[cfg(all(feature = "operator", target_os = "linux"))]
mod gc;
#[cfg(all(feature = "operator", target_os = "linux"))]
mod scheduler;
#[cfg(all(feature = "operator", target_os = "linux"))]
mod webhooks;

// What every replica runs.
#[cfg(all(feature = "operator", target_os = "linux"))]
mod admission;
#[cfg(all(feature = "operator", target_os = "linux"))]
mod turn;

// The APIs and webhooks of GitHub, GitLab and Gitea.
#[cfg(all(feature = "operator", target_os = "linux"))]
mod forge;

// The operator's parts.
#[cfg(all(feature = "operator", target_os = "linux"))]
mod environments;

#[cfg(all(feature = "operator", target_os = "linux"))]
mod catalog;
#[cfg(all(feature = "operator", target_os = "linux"))]
mod memories;
#[cfg(all(feature = "operator", target_os = "linux"))]
mod package;
#[cfg(all(feature = "operator", target_os = "linux"))]
mod pod;
#[cfg(all(feature = "operator", target_os = "linux"))]
mod quota;

// The client, which knows the operator by its API, its resources and its configuration.
#[cfg(feature = "operator")]
#[doc(hidden)]
pub mod cli;

// What triggers and batches make.
#[cfg(feature = "operator")]
mod trigger;

// The texts that those, and pipelines, fill in.
#[cfg(feature = "operator")]
mod template;

// Kubernetes, and the settings.
#[cfg(all(feature = "operator", target_os = "linux"))]
mod cluster;
#[cfg(all(feature = "operator", target_os = "linux"))]
pub mod config;
// The client reads only the tenants' settings. The others need the engine.
#[cfg(all(feature = "operator", not(target_os = "linux")))]
mod config {
    mod tenants;
    pub(crate) use tenants::*;
}
#[cfg(feature = "operator")]
pub mod crd;

// In the Pod.
#[cfg(target_os = "linux")]
pub mod runner;

// The built-in agent.
#[cfg(target_os = "linux")]
pub mod engine;

// The ledger and the blobs.
#[cfg(all(feature = "operator", target_os = "linux"))]
mod store;

// The settings that are stored with a turn.
#[cfg(feature = "operator")]
mod spec;

// What bounds the operator's memory.
#[cfg(all(feature = "operator", target_os = "linux"))]
mod memory_budget;
#[cfg(all(feature = "operator", target_os = "linux"))]
mod semaphores;

// Shared types and plumbing. What is public here is so for the binaries and their tests, and not a stable interface.
#[doc(hidden)]
pub mod link;
mod options;
#[cfg(all(feature = "operator", target_os = "linux"))]
#[doc(hidden)]
pub mod telemetry;
#[doc(hidden)]
pub mod uhp;

#[doc(hidden)]
pub mod checkpoint;
#[doc(hidden)]
pub mod provider;
#[doc(hidden)]
pub mod redact;

#[doc(hidden)]
pub mod net;
#[doc(hidden)]
pub mod text;

#[cfg(test)]
mod testing;

#[cfg(all(feature = "operator", target_os = "linux"))]
#[doc(hidden)]
pub use api::openapi_document;
#[cfg(all(feature = "operator", target_os = "linux"))]
#[doc(hidden)]
pub use package::{Folder, Outline, PluginError};
