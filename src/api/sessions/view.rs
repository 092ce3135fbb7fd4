//! A session and its turns as UHP shows them.

use futures::Stream;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::api::Server;
use crate::api::files::{ArtifactView, Links};
use crate::api::literal::literal;
use crate::link::{Budget, Outcome};
use crate::memory_budget::{MEMORY, Purpose};
use crate::store::{self, BlobError, Ledger, Marker, Record, Session};
use crate::uhp::schema::{InputResponse, ToolCall};
use crate::uhp::{ErrorBody, IncompleteDetails, Question, Status, Usage, id};

literal!(SessionObject = "session");

#[derive(Serialize, ToSchema)]
pub struct SessionList {
    pub sessions: Vec<SessionView>,
    #[schema(required)]
    pub next_cursor: Option<String>,
    /// The query parameters that had no effect.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored_parameters: Vec<String>,
}

/// The status of a session's latest turn.
#[derive(Serialize, ToSchema)]
pub struct SessionStatus {
    id: String,
    #[schema(inline)]
    object: SessionObject,
    status: Status,
}

impl SessionStatus {
    pub fn new(session: &Session) -> Self {
        Self { id: session.id.clone(), object: SessionObject, status: status(session) }
    }
}

/// The status of a session's latest turn, in which a question counts apart from other incomplete endings.
#[derive(Clone, Copy, Deserialize, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SessionState {
    InProgress,
    InputRequired,
    Completed,
    Incomplete,
    Failed,
    Cancelled,
}

impl SessionState {
    pub fn of(session: &Session) -> Self {
        match session.outcome {
            None => Self::InProgress,
            Some(Outcome::Incomplete(Budget::InputRequired)) => Self::InputRequired,
            Some(Outcome::Completed) => Self::Completed,
            Some(Outcome::Incomplete(_)) => Self::Incomplete,
            Some(Outcome::Failed(_)) => Self::Failed,
            Some(Outcome::Cancelled) => Self::Cancelled,
        }
    }
}

/// A conversation with its workspace.
#[derive(Serialize, ToSchema)]
#[schema(as = Session)]
pub struct SessionView {
    id: String,
    #[schema(inline)]
    object: SessionObject,
    harness_id: String,
    container_id: String,
    title: String,
    /// The status of its latest turn.
    status: Status,
    uhpop_state: SessionState,
    created_at: i64,
    updated_at: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    branched_from: Option<Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    handed_off_from: Option<Origin>,
    /// The id of the environment that its latest turn had. A shared view has neither this nor the next three.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    environment: Option<String>,
    /// The end user that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    user: Option<String>,
    /// The caller that began it, unless its first task was applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    principal: Option<String>,
    /// The caller's own metadata of its first request.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>, nullable = false)]
    metadata: Option<Map<String, Value>>,
}

/// The response whose files a session began with.
#[derive(Serialize, ToSchema)]
struct Origin {
    response_id: String,
    session_id: String,
    turn: i64,
}

impl SessionView {
    pub async fn read(ledger: &Ledger, session: Session) -> store::Result<Self> {
        let view = Self::shared(&session);
        let metadata = Some(ledger.session_metadata(&session).await?);
        Ok(Self {
            environment: session.environment,
            user: session.user,
            principal: session.principal,
            metadata,
            ..view
        })
    }

    /// Without whose it is.
    pub fn shared(session: &Session) -> Self {
        let origin = |is_handoff: bool| {
            let origin = session.origin.clone().filter(|origin| origin.is_handoff == is_handoff)?;
            Some(Origin { response_id: origin.response_id, session_id: origin.session_id, turn: origin.turn })
        };
        Self {
            id: session.id.clone(),
            object: SessionObject,
            harness_id: session.harness_id.clone(),
            container_id: id::container(&session.id),
            title: session.title.clone().unwrap_or_default(),
            status: status(session),
            uhpop_state: SessionState::of(session),
            created_at: session.created_at / 1000,
            updated_at: session.updated_at / 1000,
            branched_from: origin(false),
            handed_off_from: origin(true),
            environment: None,
            user: None,
            principal: None,
            metadata: None,
        }
    }
}

/// The status of the session's latest turn.
pub fn status(session: &Session) -> Status {
    session.outcome.as_ref().map_or(Status::InProgress, Outcome::status)
}

#[derive(Serialize, ToSchema)]
pub struct TurnList {
    pub session_id: String,
    pub turns: Vec<TurnView>,
}

/// A summary of one task of a session.
// The fields that are `Value`s are copied from the stored response.
#[derive(Serialize, ToSchema)]
#[schema(as = Turn)]
pub struct TurnView {
    /// Its response's id.
    id: String,
    #[schema(value_type = Status)]
    status: Value,
    /// Whether it came as history in a task's input.
    imported: bool,
    user: String,
    /// The names of the files that came with the request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<String>,
    /// The answer that it brought to the turn before.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<InputResponse>, nullable = false)]
    input_response: Option<Value>,
    /// What the user added while it ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    messages: Vec<String>,
    assistant: String,
    #[schema(value_type = Vec<ToolCall>)]
    tools: Vec<Value>,
    pub files: Vec<ArtifactView>,
    /// The question that it ended on.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Question>, nullable = false)]
    question: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<ErrorBody>, nullable = false)]
    error: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<IncompleteDetails>, nullable = false)]
    incomplete_details: Option<Value>,
    #[schema(required, value_type = Option<String>)]
    model: Value,
    #[schema(required, value_type = Option<Usage>)]
    usage: Value,
    /// The version of the environment that it had.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    environment_version: Option<i64>,
    created_at: i64,
    #[schema(required)]
    completed_at: Option<i64>,
}

/// The session's turns, oldest first, read one at a time.
pub fn turns(server: &Server, session: &Session) -> impl Stream<Item = Result<TurnView, BlobError>> + use<> {
    let ledger = server.ledger.clone();
    let hub = server.hub.clone();
    let links = Links::new(server, session);
    let session_id = session.id.clone();
    let share = MEMORY.share(&session.tenant, Purpose::Answer);
    async_stream::try_stream! {
        for Marker { id, imported, created_at, finished_at, .. } in ledger.history(&session_id).await? {
            hub.await_last_checkpoint(&id).await?;
            let Some(record) = ledger.record(&id, &share).await? else { continue };
            // The reservation lasts until the client is ready for the next turn.
            let Record { exchange, tools, changes, messages, attachments, input_response, input_request, response, memory: _memory } =
                record;
            let if_set = |field: &str| Some(response[field].clone()).filter(|value| !value.is_null());
            yield TurnView {
                id,
                status: response["status"].clone(),
                imported,
                user: exchange.user,
                attachments,
                input_response,
                messages,
                assistant: exchange.assistant,
                tools,
                files: changes.named.iter().map(|artifact| links.view(artifact)).collect(),
                question: input_request,
                error: if_set("error"),
                incomplete_details: if_set("incomplete_details"),
                model: if imported { Value::Null } else { response["model"].clone() },
                usage: response["usage"].clone(),
                environment_version: response["metadata"]["uhpop_environment_version"].as_i64(),
                created_at: created_at / 1000,
                completed_at: finished_at.map(|time| time / 1000),
            };
        }
    }
}
