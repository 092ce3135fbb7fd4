//! Version negotiation and discovery.

use std::sync::LazyLock;

use axum::Json;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};

use crate::uhp::{ApiError, VERSIONS};

const VERSION_HEADER: &str = "uhp-version";

const CAPABILITIES: [(&str, bool); 19] = [
    ("streaming", true),
    ("sessions", true),
    ("cancellation", true),
    ("files_input", true),
    ("files_output", true),
    ("session_listing", true),
    ("harness_management", true),
    ("session_sharing", true),
    ("idempotency", true),
    ("plugins", true),
    ("environments", false),
    ("memories", false),
    ("harness_retirement", false),
    ("input_history", true),
    ("harness_idempotency", true),
    ("input_requests", true),
    ("session_branching", true),
    ("resume", true),
    ("uhpop_handoff", true),
];

pub async fn negotiate(request: Request, next: Next) -> Response {
    let version = match request.headers().get(VERSION_HEADER) {
        Some(asked) => VERSIONS.into_iter().find(|version| asked == version),
        None => Some(VERSIONS[0]),
    };
    let mut response = match version {
        Some(_) => next.run(request).await,
        None => ApiError::new(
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
        "conformance_class": "full",
        "capabilities": capabilities,
        "plugin_schemas": [crate::package::MANIFEST_SCHEMA],
        "implementation": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")},
    }))
}

pub async fn openapi() -> Json<&'static Value> {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
        let mut document: Value = serde_saphyr::from_str(include_str!("openapi.yaml")).expect("a test has read it");
        document["info"]["version"] = env!("CARGO_PKG_VERSION").into();
        document
    });
    Json(&DOCUMENT)
}

#[cfg(test)]
mod tests {
    #[tokio::test]
    async fn the_openapi_document_is_valid_yaml() {
        assert!(super::openapi().await.0["paths"]["/v1/uhp"].is_object());
    }
}
