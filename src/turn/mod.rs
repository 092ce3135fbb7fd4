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
mod recorder;

pub use hub::Hub;
pub use ingest::{Ingested, ingest};
pub use live::LiveTurn;

#[cfg(test)]
mod tests;
