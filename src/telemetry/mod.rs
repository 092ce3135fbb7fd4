//! The operator's logs, metrics and traces. None of them holds a prompt, an answer or a secret.

mod logs;
mod metrics;
pub mod trace;

pub use logs::AUDIT;
pub use metrics::{METRICS, METRICS_PORT, router};

use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// Starts logging and tracing. Returns the exporter of traces, if there is one, to be shut down at the end.
pub fn init() -> anyhow::Result<Option<SdkTracerProvider>> {
    let exporter = trace::start_exporter()?;
    tracing_subscriber::registry().with(logs::layer()).with(trace::layer()).init();
    Ok(exporter)
}
