//! Hands a running turn the messages that its user has added.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::http::HeaderMap;

use super::{Broker, BrokerError};
use crate::memory_budget::{MEMORY, Purpose};

/// Answers with a JSON list of all that the turn has been given so far, in order.
pub(super) async fn take(State(broker): State<Arc<Broker>>, headers: HeaderMap) -> Result<Bytes, BrokerError> {
    let live = broker.authorize(&headers).await?;
    let turn = &live.turn;
    let bytes = broker.ledger.size_of_messages(&turn.session_id).await?;
    let memory = MEMORY.share(&turn.tenant, Purpose::Task).reserve(2 * bytes).await;
    let texts = broker.ledger.deliver_messages(turn).await?;
    Ok(Arc::new(memory).attach(serde_json::json!(texts).to_string()))
}
