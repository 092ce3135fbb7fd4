//! From a Pod's output to a client's stream.
//!
//! ```text
//! pod log ─┐                       ┌─▶ ledger ──┐
//!          ├─▶ ingest ─▶ recorder ─┤            ├─▶ feed ─▶ SSE
//! journal ─┘               ▲       └─▶ broadcast┘
//!        broker, controller┘
//! ```
//!
//! That is the leader. Other replicas have a mirror in the place of the recorder.

mod feed;
mod hub;
mod ingest;
mod live;
mod mirror;
mod pod_log;
mod recorder;
mod runner;

pub use hub::Hub;
pub use ingest::{Ingested, ingest};
pub use live::LiveTurn;
pub use pod_log::{follow_log, read_hello};
pub use runner::{Runner, TRANSFER_ALLOWANCE};

#[cfg(test)]
mod tests;
