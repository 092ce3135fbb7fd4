//! The answer to a deletion.

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;

use super::literal::{True, literal};

literal!(Kept = "kept");

/// An object that is gone.
#[derive(Serialize, ToSchema)]
pub struct Deleted {
    id: String,
    #[schema(inline)]
    object: Kind,
    #[schema(inline)]
    deleted: True,
    // Only a harness has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(inline, nullable = false)]
    sessions: Option<Kept>,
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Harness,
    Response,
    Session,
    File,
    Environment,
    #[serde(rename = "memory.grant")]
    MemoryGrant,
    UhpopKey,
    UhpopUser,
    UhpopBatch,
    UhpopMessage,
}

impl Deleted {
    pub fn new(object: Kind, id: String) -> Json<Self> {
        Json(Self { id, object, deleted: True, sessions: (object == Kind::Harness).then_some(Kept) })
    }
}
