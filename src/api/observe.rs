//! Gives each request an id, a span, a count and a line in the log.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderMap, HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;
use tracing::{Instrument, Span};

use super::audit::{CallerSlot, Entry};
use crate::telemetry::METRICS;
use crate::telemetry::trace::{self, OpenTelemetrySpanExt, SpanExt};

const REQUEST_ID: &str = "x-request-id";
const MAX_ID_BYTES: usize = 128;

pub async fn observe(mut request: Request, next: Next) -> Response {
    // The template, since a path can hold a share's secret id.
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    if matches!(route, "/healthz" | "/readyz") {
        return next.run(request).await;
    }
    let known = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
    let method = known.iter().find(|known| *known == request.method()).map_or("other", Method::as_str);
    let id = text(request.headers(), REQUEST_ID).filter(|id| (1..=MAX_ID_BYTES).contains(&id.len()));
    let id = id.map_or_else(|| format!("req_{}", uuid::Uuid::new_v4().simple()), str::to_owned);

    let span = open_span(request.headers_mut(), method, route);
    // A span is formatted when it is made, and a read seldom logs anything.
    let log = || tracing::info_span!("request", request_id = id);
    let is_read = method == "GET";
    let started = Instant::now();
    let caller_slot = CallerSlot::default();
    let uri = request.uri().clone();
    request.extensions_mut().insert(caller_slot.clone());
    let mut entry = Entry { caller_slot, request_id: &id, method: request.method().clone(), route, uri, status: None };
    let mut response = next.run(request).instrument(if is_read { Span::none() } else { log() }).await;

    let status = response.status();
    let milliseconds = started.elapsed().as_millis() as u64;
    entry.status = Some(status);
    drop(entry);
    METRICS.http_requests.of([route, method, status.as_str()]).inc();
    span.set_attribute("http.response.status_code", i64::from(status.as_u16()));
    if status.is_server_error() {
        span.fail(status.as_str());
    }
    if !(is_read && status.is_success()) || tracing::event_enabled!(tracing::Level::DEBUG) {
        log().in_scope(|| tracing::info!(method, route, status = status.as_u16(), milliseconds, "answered"));
    }
    if let Ok(id) = HeaderValue::try_from(id) {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    response
}

/// Opens the request's exported span, which takes the place of the caller's in `traceparent`.
fn open_span(headers: &mut HeaderMap, method: &str, route: &str) -> Span {
    if !trace::is_exported() && !headers.contains_key(trace::HEADER) {
        return Span::none();
    }
    let span = tracing::info_span!(
        target: trace::TARGET,
        parent: None,
        "request",
        otel.name = format!("{method} {route}"),
        otel.kind = "server",
        http.route = route,
    );
    span.continue_trace(text(headers, trace::HEADER));
    match span.traceparent().and_then(|own| own.parse().ok()) {
        Some(own) => headers.insert(trace::HEADER, own),
        None => headers.remove(trace::HEADER),
    };
    span
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
