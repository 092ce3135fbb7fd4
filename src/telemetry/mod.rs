//! The operator's logs, metrics and traces. None of them holds a prompt, an answer or a secret.

mod logs;
mod metrics;
pub mod trace;

pub use logs::{AUDIT, init};
pub use metrics::{METRICS, METRICS_PORT, router};
