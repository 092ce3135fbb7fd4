//! Logging.

use tracing_subscriber::EnvFilter;

/// The target of the audit log's lines, which no filter silences.
pub const AUDIT: &str = "audit";

/// Writes JSON logs to stderr, filtered by `UHP_LOG`.
pub fn init() {
    let filter = EnvFilter::try_from_env("UHP_LOG").unwrap_or_else(|_| EnvFilter::new("info"));
    let filter = filter.add_directive(format!("{AUDIT}=info").parse().expect("that is a directive"));
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_span_list(false)
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .init();
}
