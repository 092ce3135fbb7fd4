//! Publishes the key with which the broker signs who is calling.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::Shared;

/// A JSON Web Key Set.
#[derive(Serialize, ToSchema)]
pub struct KeySet {
    #[schema(value_type = Vec<Object>)]
    keys: Vec<Value>,
}

/// The keys that verify the header Uhpop-Identity
#[utoipa::path(
    get,
    path = "/.well-known/jwks.json",
    operation_id = "listSigningKeys",
    responses((status = 200, description = "The public keys.", body = KeySet)),
)]
pub async fn list(State(server): Shared) -> Json<KeySet> {
    Json(KeySet { keys: vec![server.keyring.signer.public_jwk()] })
}
