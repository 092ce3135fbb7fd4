//! From a Pod's output to a client's stream.
//!
//! ```text
//! pod log ─┐                       ┌─▶ ledger ──┐
//!          ├─▶ ingest ─▶ recorder ─┤            ├─▶ feed ─▶ SSE
//! journal ─┘               ▲       └─▶ broadcast┘
//!        broker, controller┘
//! ```

mod feed;
mod hub;
mod ingest;
mod pod_log;
mod runner;

pub use hub::{Hub, LiveTurn};
pub use ingest::{Ingested, ingest};
pub use pod_log::{follow_log, read_hello};
pub use runner::{Runner, TRANSFER_ALLOWANCE};
