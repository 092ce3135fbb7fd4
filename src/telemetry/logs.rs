//! Logging.

use tracing::Subscriber;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{EnvFilter, Layer};

/// The target of the audit log's lines, which no filter silences.
pub const AUDIT: &str = "audit";

/// The layer that writes JSON logs to stderr, filtered by `UHP_LOG`.
pub(super) fn layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    let directive = |text: String| text.parse().expect("that is a directive");
    let filter = filter(&std::env::var("UHP_LOG").unwrap_or_default())
        .add_directive(directive(format!("{AUDIT}=info")))
        .add_directive(directive(format!("{}=off", super::trace::TARGET)));
    tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_span_list(false)
        .with_writer(std::io::stderr)
        .with_filter(filter)
}

/// To `EnvFilter` an unknown level is the name of the only module to log, so here it means `info`.
fn filter(setting: &str) -> EnvFilter {
    let sets_level =
        setting.contains('=') || setting.split(',').any(|word| !word.is_empty() && word.parse::<LevelFilter>().is_ok());
    let directives = if sets_level { setting.to_owned() } else { format!("info,{setting}") };
    EnvFilter::try_new(directives).unwrap_or_else(|_| EnvFilter::new("info"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_level_means_info() {
        let has_info = |setting| filter(setting).to_string().split(',').any(|directive| directive == "info");
        assert_eq!(["verbose", "", "a=b=c", "warn", "kube=debug"].map(has_info), [true, true, true, false, false]);
    }
}
