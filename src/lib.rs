//! A Kubernetes operator that runs agent harnesses in one Pod per session and serves them through
//! the Unified Harness Protocol. `docs/architecture.md` explains how the modules fit together.
//!
//! No group below imports from one before it.

#[cfg(feature = "operator")]
pub mod operator;

#[cfg(feature = "operator")]
mod api;
#[cfg(feature = "operator")]
mod broker;
#[cfg(feature = "operator")]
mod controller;
#[cfg(feature = "operator")]
mod gc;
#[cfg(feature = "operator")]
mod scheduler;

#[cfg(feature = "operator")]
mod admission;
#[cfg(feature = "operator")]
mod turn;

#[cfg(feature = "operator")]
mod catalog;
#[cfg(feature = "operator")]
mod cluster;
#[cfg(feature = "operator")]
pub mod config;
#[cfg(feature = "operator")]
pub mod crd;
#[cfg(feature = "operator")]
mod package;
#[cfg(feature = "operator")]
mod pod;
#[cfg(feature = "operator")]
mod quota;
#[cfg(feature = "operator")]
mod store;

#[cfg(feature = "operator")]
#[doc(hidden)]
pub mod cli;
pub mod runner;

pub mod engine;

// Public for the binaries and their tests, and not a stable interface.
#[doc(hidden)]
pub mod checkpoint;
#[doc(hidden)]
pub mod link;
#[doc(hidden)]
pub mod net;
#[doc(hidden)]
pub mod provider;
#[doc(hidden)]
pub mod redact;
#[cfg(feature = "operator")]
#[doc(hidden)]
pub mod telemetry;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod uhp;

#[cfg(feature = "operator")]
#[doc(hidden)]
pub use package::{Folder, Outline, PluginError};

#[cfg(test)]
mod testing;
