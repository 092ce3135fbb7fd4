//! OpenTelemetry traces. Without an exporter, spans cost nothing and a caller's `traceparent`
//! still reaches the model's provider.

use std::collections::HashMap;

use anyhow::Context as _;
use opentelemetry::propagation::TextMapPropagator;
pub use opentelemetry::trace::SpanKind;
use opentelemetry::trace::{Status, TraceContextExt, Tracer};
use opentelemetry::{Context, KeyValue, Value, global};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;

pub const HEADER: &str = "traceparent";
const SERVICE: &str = env!("CARGO_PKG_NAME");

/// Exports over OTLP/HTTP if the standard variables name an endpoint.
pub fn init() -> anyhow::Result<Option<SdkTracerProvider>> {
    let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if !is_set("OTEL_EXPORTER_OTLP_ENDPOINT") && !is_set("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
        return Ok(None);
    }
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build().context("cannot export traces")?;
    let resource = Resource::builder();
    let resource = if is_set("OTEL_SERVICE_NAME") { resource } else { resource.with_service_name(SERVICE) };
    let provider = SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource.build()).build();
    global::set_tracer_provider(provider.clone());
    Ok(Some(provider))
}

/// It ends when it is dropped, if not before.
pub struct Span(Context);

impl Span {
    /// A malformed `traceparent` begins a new trace.
    pub fn continuing(traceparent: Option<&str>, name: String, kind: SpanKind) -> Self {
        let headers: HashMap<_, _> =
            traceparent.map(|value| (HEADER.to_owned(), value.to_owned())).into_iter().collect();
        Self(TraceContextPropagator::new().extract_with_context(&Context::new(), &headers)).child(name, kind)
    }

    pub fn child(&self, name: String, kind: SpanKind) -> Self {
        let tracer = global::tracer(SERVICE);
        Self(self.0.with_span(tracer.span_builder(name).with_kind(kind).start_with_context(&tracer, &self.0)))
    }

    pub fn traceparent(&self) -> Option<String> {
        let mut headers = HashMap::new();
        TraceContextPropagator::new().inject_context(&self.0, &mut headers);
        headers.remove(HEADER)
    }

    pub fn set(&self, key: &'static str, value: impl Into<Value>) -> &Self {
        self.0.span().set_attribute(KeyValue::new(key, value));
        self
    }

    /// `kind` is a code, since a message could quote a prompt.
    pub fn fail(&self, kind: &str) {
        self.set("error.type", kind.to_owned()).0.span().set_status(Status::error(""));
    }

    pub fn end(&self) {
        self.0.span().end();
    }
}
