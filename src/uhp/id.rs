//! Object ids.

use aws_lc_rs::digest::{SHA256, digest};
use uuid::Uuid;

pub const RESPONSE_PREFIX: &str = "resp_";
/// These two are followed by an underscore.
pub const ENVIRONMENT_PREFIX: &str = "henv";
pub const MEMORY_PREFIX: &str = "hmem";
const SESSION_PREFIX: &str = "hsess";
const CONTAINER_PREFIX: &str = "cntr_";

/// A new response's id. Ids are ordered by time, so that the ledger's indexes grow at one end.
pub fn new_response() -> String {
    format!("{RESPONSE_PREFIX}{}", Uuid::now_v7().simple())
}

pub fn new_session() -> String {
    format!("{SESSION_PREFIX}{}", Uuid::now_v7().simple())
}

/// A harness's id. It is derived from the name, so that it survives a re-creation of the resource.
pub fn harness(namespace: &str, name: &str) -> String {
    let hash = digest(&SHA256, format!("{namespace}/{name}").as_bytes());
    format!("chrn_{}", hex::encode(&hash.as_ref()[..16]))
}

/// The id of a response's `index`th input or output item.
pub fn item(prefix: &str, response_id: &str, index: usize) -> String {
    format!("{prefix}_{}_{index}", response_id.trim_start_matches(RESPONSE_PREFIX))
}

/// The id of a session's one container, which is its workspace.
pub fn container(session_id: &str) -> String {
    format!("{CONTAINER_PREFIX}{}", session_id.trim_start_matches(SESSION_PREFIX))
}

pub fn session_of_container(container_id: &str) -> Option<String> {
    Some(format!("{SESSION_PREFIX}{}", container_id.strip_prefix(CONTAINER_PREFIX)?))
}

/// An id for an upload or a share, which cannot be guessed from another.
pub fn random(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::new_v4().simple())
}

/// An id that sorts after those that this process has made before.
pub fn ordered(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::now_v7().simple())
}

pub fn is_session(id: &str) -> bool {
    id.strip_prefix(SESSION_PREFIX).is_some_and(|uuid| Uuid::try_parse(uuid).is_ok())
}

/// The id of the question that a response ends on. It has at most one.
pub fn input_request(response_id: &str) -> String {
    format!("inreq_{}", response_id.trim_start_matches(RESPONSE_PREFIX))
}

/// The id of the call of the caller's function that a response ends on. It has at most one.
pub fn function_call(response_id: &str) -> String {
    format!("call_{}", response_id.trim_start_matches(RESPONSE_PREFIX))
}

/// The response that the id of an item or a call was made from, if it has that form.
pub fn response_of_item(item_id: &str) -> Option<String> {
    let uuid = item_id.split('_').nth(1).filter(|uuid| uuid.len() == 32 && Uuid::try_parse(uuid).is_ok())?;
    Some(format!("{RESPONSE_PREFIX}{uuid}"))
}
