//! The OpenAPI document, which is generated from the routes and the types of their bodies.

pub mod headers;
mod keywords;
mod links;
#[cfg(test)]
pub mod tests;

use std::sync::LazyLock;

use axum::Json;
use serde_json::{Value, json};
use utoipa::openapi::Paths;
use utoipa::{IntoParams, OpenApi};

use super::auth::Access;
use super::routes;
use crate::config::Role;
use crate::uhp::{ErrorEnvelope, EventData};

const DESCRIPTION: &str = "The Unified Harness Protocol as this server speaks it. An API key belongs to one tenant \
    and reaches only that tenant's objects. Every answer has a UHP-Version header. Names that start with uhpop_ are \
    extensions. Times are Unix seconds unless noted, and the server counts the length of a string in UTF-8 bytes.";

/// The schemas that no handler names.
#[derive(OpenApi)]
#[openapi(components(schemas(ErrorEnvelope, EventData)))]
struct SharedSchemas;

/// One message of a stream whose data OpenAI or MCP describes.
#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it is only a schema")]
pub struct ForeignEvent {
    data: String,
}

/// This document
#[utoipa::path(
    get,
    path = "/v1/openapi.json",
    operation_id = "getOpenApi",
    responses((status = 200, description = "The document, as JSON.", body = Object)),
)]
pub async fn serve() -> Json<&'static Value> {
    Json(document())
}

/// The OpenAPI document of the API.
pub fn document() -> &'static Value {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(build);
    &DOCUMENT
}

fn build() -> Value {
    let mut schemas = SharedSchemas::openapi().components.unwrap_or_default().schemas;
    let mut paths = json!({});
    for route in routes::all() {
        let (route_schemas, route_paths, _) = route.handler;
        schemas.extend(route_schemas);
        for (path, method, mut operation) in operations(&route_paths) {
            complete(&mut operation, route.access);
            paths[path][method] = operation;
        }
    }
    let mut schemas = json!(schemas);
    keywords::add(&mut schemas);
    json!({
        "openapi": "3.1.0",
        "info": {"title": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION"), "description": DESCRIPTION},
        "security": [{"apiKey": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"apiKey": {
                "type": "http",
                "scheme": "bearer",
                "description": "An API key, a user token, a ServiceAccount token or an OIDC token. \
                    The header Uhpop-Tenant picks a token's tenant.",
            }},
            "parameters": {"Version": headers::Version::into_params(|| None)[0]},
            "responses": {"Error": {
                "description": "The request was not carried out. \
                    A task that fails is not this, but a response with an error.",
                "content": {"application/json": {"schema": {"$ref": "#/components/schemas/ErrorEnvelope"}}},
            }},
            "schemas": schemas,
        },
    })
}

/// Each operation with its path and its method in lower case.
pub fn operations(paths: &Paths) -> Vec<(String, String, Value)> {
    let mut found = Vec::new();
    for (path, item) in &paths.paths {
        let Value::Object(methods) = json!(item) else { unreachable!("a path item is an object") };
        found.extend(methods.into_iter().map(|(method, operation)| (path.clone(), method, operation)));
    }
    found
}

/// Adds what follows from the route's declaration, and what the middleware gives every route.
fn complete(operation: &mut Value, access: Access) {
    match access {
        Access::Needs(role) | Access::NeedsOrOwns(role) => operation["x-uhpop-role"] = role.name().into(),
        Access::AnyRole => operation["x-uhpop-role"] = Role::Viewer.name().into(),
        Access::Open if operation.get("security").is_none() => operation["security"] = json!([]),
        Access::Open => {}
    }
    match access {
        Access::AnyRole => operation["x-uhpop-also"] = json!(["member"]),
        Access::NeedsOrOwns(_) => operation["x-uhpop-also"] = json!(["member", "user-token"]),
        Access::Open | Access::Needs(_) => {}
    }
    let mut parameters = operation["parameters"].as_array().cloned().unwrap_or_default();
    parameters.push(json!({"$ref": "#/components/parameters/Version"}));
    operation["parameters"] = parameters.into();
    operation["responses"]["default"] = json!({"$ref": "#/components/responses/Error"});
    // utoipa lets a body that may be left out also be null, which no route takes.
    if let Some(schema) = operation.pointer_mut("/requestBody/content/application~1json/schema")
        && let Some(object) = schema.pointer_mut("/oneOf/0")
    {
        *schema = object.take();
    }
    // An answer has every header that it documents, which `#[utoipa::path]` cannot say.
    if let Some(Value::Object(headers)) = operation.pointer_mut("/responses/200/headers") {
        for header in headers.values_mut() {
            header["required"] = true.into();
        }
    }
    if let Some(links) = links::from(operation["operationId"].as_str().unwrap_or_default()) {
        operation["responses"]["200"]["links"] = links;
    }
}
