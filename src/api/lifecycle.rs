//! Version negotiation and discovery.

use axum::Json;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};

use crate::uhp::{Refusal, VERSIONS};

const VERSION_HEADER: &str = "uhp-version";

const CAPABILITIES: [(&str, bool); 18] = [
    ("streaming", true),
    ("sessions", true),
    ("cancellation", true),
    ("files_input", false),
    ("files_output", false),
    ("session_listing", false),
    ("harness_management", false),
    ("session_sharing", false),
    ("idempotency", false),
    ("plugins", false),
    ("environments", false),
    ("memories", false),
    ("harness_retirement", false),
    ("input_history", false),
    ("harness_idempotency", false),
    ("input_requests", false),
    ("session_branching", false),
    ("resume", false),
];

pub async fn negotiate(request: Request, next: Next) -> Response {
    let version = match request.headers().get(VERSION_HEADER) {
        Some(asked) => VERSIONS.into_iter().find(|version| asked == version),
        None => Some(VERSIONS[0]),
    };
    let mut response = match version {
        Some(_) => next.run(request).await,
        None => Refusal::new(
            StatusCode::BAD_REQUEST,
            "unsupported_protocol_version",
            "This server does not serve that UHP-Version.",
        )
        .detail(json!({"supported": VERSIONS}))
        .into_response(),
    };
    response.headers_mut().insert(VERSION_HEADER, HeaderValue::from_static(version.unwrap_or(VERSIONS[0])));
    response
}

pub async fn discovery() -> Json<Value> {
    let capabilities: Map<_, _> =
        CAPABILITIES.into_iter().map(|(name, offered)| (name.to_owned(), offered.into())).collect();
    Json(json!({
        "object": "uhp.discovery",
        "protocol": "uhp",
        "versions": VERSIONS,
        "default_version": VERSIONS[0],
        "conformance_class": "core",
        "capabilities": capabilities,
        "implementation": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")},
    }))
}
