//! A Kubernetes operator that runs agent harnesses in one Pod per session and serves them through
//! the Unified Harness Protocol. `docs/architecture.md` explains how the modules fit together, and
//! `docs/concepts.md` the words that they use.
//!
//! A module imports only from those that are declared after it. `tests/tools/test_imports.py` enforces that.

// An optimised build needs it for the futures that start a Pod.
#![recursion_limit = "256"]

#[cfg(feature = "operator")]
pub mod operator;

// The servers.
#[cfg(feature = "operator")]
mod api;
#[cfg(feature = "operator")]
mod broker;

// What only the leader runs.
#[cfg(feature = "operator")]
mod controller;
#[cfg(feature = "operator")]
mod gc;
#[cfg(feature = "operator")]
mod scheduler;
#[cfg(feature = "operator")]
mod webhooks;

// What every replica runs.
#[cfg(feature = "operator")]
mod admission;
#[cfg(feature = "operator")]
mod turn;

// The APIs and webhooks of GitHub, GitLab and Gitea.
#[cfg(feature = "operator")]
mod forge;

// The operator's parts.
#[cfg(feature = "operator")]
mod environments;

#[cfg(feature = "operator")]
mod catalog;
#[cfg(feature = "operator")]
mod memories;
#[cfg(feature = "operator")]
mod package;
#[cfg(feature = "operator")]
mod pod;
#[cfg(feature = "operator")]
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
#[cfg(feature = "operator")]
mod cluster;
#[cfg(feature = "operator")]
pub mod config;
#[cfg(feature = "operator")]
pub mod crd;

// In the Pod.
pub mod runner;

// The built-in agent.
pub mod engine;

// The ledger and the blobs.
#[cfg(feature = "operator")]
mod store;

// The settings that are stored with a turn.
#[cfg(feature = "operator")]
mod spec;

// What bounds the operator's memory.
#[cfg(feature = "operator")]
mod memory_budget;
#[cfg(feature = "operator")]
mod semaphores;

// Shared types and plumbing. What is public here is so for the binaries and their tests, and not a stable interface.
#[doc(hidden)]
pub mod link;
mod options;
#[cfg(feature = "operator")]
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

#[cfg(feature = "operator")]
#[doc(hidden)]
pub use api::openapi_document;
#[cfg(feature = "operator")]
#[doc(hidden)]
pub use package::{Folder, Outline, PluginError};
