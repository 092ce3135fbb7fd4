//! What the engine remembers, as it and the ledger both keep it.

use serde::{Deserialize, Serialize};

/// The most entries that an operation asks for.
pub const MAX_LIMIT: u32 = 100;
/// The longest key.
pub const MAX_KEY_BYTES: usize = 256;
/// The longest fact.
pub const MAX_FACT_BYTES: usize = 8192;

/// Whom a fact is about.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// This project.
    #[default]
    Workspace,
    /// The user, in any project.
    User,
}

/// One fact. A store has at most one for a key, whatever its scope.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// Its name.
    pub key: String,
    /// What is remembered.
    pub fact: String,
    /// From 1 to 10.
    pub importance: u8,
    /// Whom it is about.
    pub scope: Scope,
    /// Unix seconds from which no operation sees it, or `None` if it is permanent.
    pub expires_at: Option<i64>,
}
