//! Version negotiation and discovery.

use axum::Json;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::literal::literal;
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
    ("environments", true),
    ("memories", true),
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

literal!(DiscoveryObject = "uhp.discovery");
literal!(Protocol = "uhp");

/// What this server offers.
#[derive(Serialize, ToSchema)]
pub struct Discovery {
    #[schema(inline)]
    object: DiscoveryObject,
    #[schema(inline)]
    protocol: Protocol,
    versions: Vec<&'static str>,
    default_version: &'static str,
    conformance_class: &'static str,
    #[schema(value_type = BTreeMap<String, bool>)]
    capabilities: Map<String, Value>,
    plugin_schemas: Vec<&'static str>,
    implementation: Implementation,
}

#[derive(Serialize, ToSchema)]
struct Implementation {
    name: &'static str,
    version: &'static str,
}

/// Protocol versions and capabilities
#[utoipa::path(
    get,
    path = "/v1/uhp",
    operation_id = "discover",
    responses((status = 200, description = "What this server offers.", body = Discovery)),
)]
pub async fn discovery() -> Json<Discovery> {
    Json(Discovery {
        object: DiscoveryObject,
        protocol: Protocol,
        versions: VERSIONS.into(),
        default_version: VERSIONS[0],
        conformance_class: "full",
        capabilities: CAPABILITIES.into_iter().map(|(name, offered)| (name.to_owned(), offered.into())).collect(),
        plugin_schemas: vec![crate::package::MANIFEST_SCHEMA],
        implementation: Implementation { name: env!("CARGO_PKG_NAME"), version: env!("CARGO_PKG_VERSION") },
    })
}
