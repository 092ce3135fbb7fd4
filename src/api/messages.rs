//! Steering: adding a message to a running task.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::answers::json_response;
use super::auth::Principal;
use super::deleted::{Deleted, Kind};
use super::literal::literal;
use super::openapi::headers::IdempotencyKey;
use super::{Server, Shared, body, repeats};
use crate::cluster::Tenant;
use crate::memory_budget::{MEMORY, Purpose};
use crate::pod;
use crate::store::{MAX_QUEUED_MESSAGES, Message, MessageStatus, Queued, Sender};
use crate::uhp::ApiError;

const MAX_TEXT_BYTES: usize = 64 * 1024;
/// JSON can take six bytes for one.
const MAX_BODY_BYTES: usize = 7 * MAX_TEXT_BYTES;

literal!(MessageObject = "uhpop_message");

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMessage {
    /// What the user says, in at most 64 KiB.
    input: String,
}

/// Something that a user has added to a running task.
#[derive(Serialize, ToSchema)]
#[schema(as = Message)]
pub struct MessageView {
    id: String,
    #[schema(inline)]
    object: MessageObject,
    text: String,
    /// It is `delivered` once a running task has taken it in, and `started` once it has become a task of its own.
    status: MessageStatus,
    /// The task that has taken it.
    #[schema(required)]
    response_id: Option<String>,
    /// Why it has `failed` to become a task.
    #[schema(required)]
    error: Option<String>,
    created_at: i64,
}

impl From<Message> for MessageView {
    fn from(Message { id, status, response_id, error, created_at, text, .. }: Message) -> Self {
        Self { id, object: MessageObject, text, status, response_id, error, created_at: created_at / 1000 }
    }
}

#[derive(Serialize, ToSchema)]
pub struct MessageList {
    messages: Vec<MessageView>,
}

/// Add a message to a running task
///
/// The agent reads it at its next step, on the bases that can. Otherwise, and if the task has ended, it runs as the
/// session's next task, once the session is idle and waits for no answer. Either way it is taken exactly once.
#[utoipa::path(
    post,
    path = "/v1/responses/{id}/messages",
    operation_id = "createMessage",
    params(("id" = String, Path, description = "A response's id."), IdempotencyKey),
    request_body = NewMessage,
    responses((status = 200, description = "The message, which is stored.", body = MessageView)),
)]
pub async fn create(
    State(server): Shared,
    principal: Principal,
    Path(id): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<MessageView>, ApiError> {
    let session_id = principal.stored_turn(&server.ledger, &id).await?.session_id;
    let (body, _memory) = body::read_large(body, MAX_BODY_BYTES, &principal.tenant).await?;
    let NewMessage { input } = body::parse(&body, ApiError::invalid_input)?;
    if input.trim().is_empty() {
        return Err(ApiError::invalid_field("input", "must not be blank"));
    }
    if input.len() > MAX_TEXT_BYTES {
        return Err(ApiError::too_large("A message", MAX_TEXT_BYTES as u64).param("input"));
    }
    server.admission.check_storage(&principal.tenant, input.len() as u64).await?;

    let Principal { tenant, name, scope, metadata, .. } = principal;
    let sender = Sender { principal: name, scope, metadata };
    let key = repeats::idempotency_key(&headers);
    let queued = super::run_detached(async move {
        let queued = server.ledger.queue_message(&session_id, key.as_deref(), &sender, &input).await;
        if matches!(queued, Ok(Queued::Message(_))) {
            tokio::spawn(tell_runner(server, tenant, session_id));
        }
        queued
    });
    match queued.await?? {
        Queued::Message(message) | Queued::Repeat(message) => Ok(Json((*message).into())),
        Queued::Gone => Err(ApiError::not_found("response", &id)),
        Queued::QueueFull => {
            let message = format!(
                "The session has {MAX_QUEUED_MESSAGES} messages that are queued or have failed. Withdraw some."
            );
            Err(ApiError::new(StatusCode::CONFLICT, "uhpop_too_many_messages", message))
        }
    }
}

/// Has the runner of the session's running turn come for its messages. If that fails, they run as the next tasks.
async fn tell_runner(server: Arc<Server>, tenant: Arc<Tenant>, session_id: String) -> Option<()> {
    let turn = server.ledger.latest_turn(&tenant.namespace, &session_id).await.ok()??;
    let live = server.hub.find(&turn.id).await.ok()??;
    let begun = live.while_open(live.begun()).await.filter(|begun| begun.outcome.is_none())?;
    let runner = pod::connect(&server.keyring, &tenant, &begun.dispatch?.binding).await.ok()?;
    let told = runner.announce_messages().await;
    told.inspect_err(|error| tracing::debug!(response = turn.id, %error, "cannot tell a runner of a message")).ok()
}

/// List a session's messages
#[utoipa::path(
    get,
    path = "/v1/sessions/{id}/messages",
    operation_id = "listMessages",
    params(("id" = String, Path, description = "A session's id.")),
    responses((status = 200, description = "The latest 100, oldest first.", body = MessageList)),
)]
pub async fn list(State(server): Shared, principal: Principal, Path(id): Path<String>) -> Result<Response, ApiError> {
    principal.stored_session(&server.ledger, &id).await?;
    let bytes = server.ledger.size_of_messages(&id).await?;
    let memory = MEMORY.share(&principal.tenant.namespace, Purpose::Answer).reserve_soon(2 * bytes).await?;
    let list = MessageList { messages: server.ledger.messages(&id).await?.into_iter().map(Into::into).collect() };
    Ok(json_response(Arc::new(memory).attach(serde_json::to_vec(&list).expect("a view has only string keys"))))
}

/// Withdraw a message that no task has taken
#[utoipa::path(
    delete,
    path = "/v1/sessions/{id}/messages/{message_id}",
    operation_id = "deleteMessage",
    params(
        ("id" = String, Path, description = "A session's id."),
        ("message_id" = String, Path, description = "A message's id."),
    ),
    responses((status = 200, description = "It is gone, and will not run.", body = Deleted)),
)]
pub async fn withdraw(
    State(server): Shared,
    principal: Principal,
    Path((id, message_id)): Path<(String, String)>,
) -> Result<Json<Deleted>, ApiError> {
    principal.stored_session(&server.ledger, &id).await?;
    if server.ledger.withdraw_message(&id, &message_id).await? {
        return Ok(Deleted::new(Kind::UhpopMessage, message_id));
    }
    let missing =
        || ApiError::new(StatusCode::NOT_FOUND, "uhpop_message_not_found", "The session has no such message.");
    server.ledger.message(&id, &message_id).await?.ok_or_else(missing)?;
    Err(ApiError::new(StatusCode::CONFLICT, "uhpop_message_taken", "A task has taken the message already."))
}
