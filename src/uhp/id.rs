//! Object ids.

use aws_lc_rs::digest::{SHA256, digest};
use uuid::Uuid;

pub const RESPONSE_PREFIX: &str = "resp_";

/// Ordered by time, so that the ledger's indexes grow at one end.
pub fn new_response() -> String {
    format!("{RESPONSE_PREFIX}{}", Uuid::now_v7().simple())
}

pub fn new_session() -> String {
    format!("hsess{}", Uuid::now_v7().simple())
}

/// Derived from the name, so that it survives a re-creation of the resource.
pub fn harness(namespace: &str, name: &str) -> String {
    let hash = digest(&SHA256, format!("{namespace}/{name}").as_bytes());
    format!("chrn_{}", hex::encode(&hash.as_ref()[..16]))
}

/// The id of a response's `index`th input or output item.
pub fn item(prefix: &str, response_id: &str, index: usize) -> String {
    format!("{prefix}_{}_{index}", response_id.trim_start_matches(RESPONSE_PREFIX))
}
