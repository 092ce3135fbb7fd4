//! Exports the `tracing` spans that have the target [`TARGET`] as OpenTelemetry traces.
//!
//! Without an exporter a caller's `traceparent` still reaches the model's provider.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::Context as _;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Status, TraceContextExt};
use opentelemetry::{Context, global};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::{Span, Subscriber};
pub use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::registry::LookupSpan;

pub const HEADER: &str = "traceparent";
/// Only spans with this target are exported. No log line is, since a message could quote a prompt.
pub const TARGET: &str = "exported";
const SERVICE: &str = env!("CARGO_PKG_NAME");

/// Whether the standard variables name an endpoint for traces.
pub fn is_exported() -> bool {
    static HAS_ENDPOINT: LazyLock<bool> =
        LazyLock::new(|| is_set("OTEL_EXPORTER_OTLP_ENDPOINT") || is_set("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"));
    *HAS_ENDPOINT
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

/// Starts an OTLP/HTTP exporter, if traces are exported.
pub(super) fn start_exporter() -> anyhow::Result<Option<SdkTracerProvider>> {
    if !is_exported() {
        return Ok(None);
    }
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build().context("cannot export traces")?;
    let resource = Resource::builder();
    let resource = if is_set("OTEL_SERVICE_NAME") { resource } else { resource.with_service_name(SERVICE) };
    let provider = SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource.build()).build();
    global::set_tracer_provider(provider.clone());
    Ok(Some(provider))
}

/// The layer that passes spans to the exporter, which must have been started.
pub(super) fn layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    tracing_opentelemetry::layer()
        .with_tracer(global::tracer(SERVICE))
        .with_location(false)
        .with_threads(false)
        .with_target(false)
        .with_tracked_inactivity(false)
        .with_filter(Targets::new().with_target(TARGET, LevelFilter::INFO))
}

/// What the operator does with an exported span.
pub trait SpanExt {
    /// Makes a new span the child of a caller's. A missing or malformed `traceparent` begins a new trace.
    fn continue_trace(&self, traceparent: Option<&str>);

    fn traceparent(&self) -> Option<String>;

    /// Marks it as failed. `kind` is a code, since a message could quote a prompt.
    fn fail(&self, kind: &str);

    /// Ends it now, although its handle lives on.
    fn end(&self);
}

impl SpanExt for Span {
    fn continue_trace(&self, traceparent: Option<&str>) {
        if let Some(traceparent) = traceparent {
            let headers = HashMap::from([(HEADER.to_owned(), traceparent.to_owned())]);
            let _ = self.set_parent(TraceContextPropagator::new().extract_with_context(&Context::new(), &headers));
        }
    }

    fn traceparent(&self) -> Option<String> {
        let mut headers = HashMap::new();
        TraceContextPropagator::new().inject_context(&self.context(), &mut headers);
        headers.remove(HEADER)
    }

    fn fail(&self, kind: &str) {
        self.set_attribute("error.type", kind.to_owned());
        self.set_status(Status::error(""));
    }

    fn end(&self) {
        self.context().span().end();
    }
}

#[cfg(test)]
mod tests {
    use tracing_subscriber::layer::SubscriberExt;

    use super::*;

    #[test]
    fn without_an_exporter_a_callers_traceparent_reaches_a_child() {
        let callers = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
        tracing::subscriber::with_default(tracing_subscriber::registry().with(layer()), || {
            let task = tracing::info_span!(target: TARGET, parent: None, "task");
            task.continue_trace(Some(callers));
            let call = tracing::info_span!(target: TARGET, parent: &task, "chat");
            assert_eq!(call.traceparent().as_deref(), Some(callers));
        });
    }
}
