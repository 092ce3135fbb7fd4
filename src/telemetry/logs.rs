//! Logging.

use tracing_subscriber::EnvFilter;

/// Writes JSON logs to stderr, filtered by `UHP_LOG`.
pub fn init() {
    let filter = EnvFilter::try_from_env("UHP_LOG").unwrap_or_else(|_| EnvFilter::new("info"));
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_span_list(false)
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .init();
}
