//! The tools that start, follow, answer and cancel tasks.

use std::time::Duration;

use axum::http::HeaderMap;
use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::Handler;
use crate::api::repeats;
use crate::api::submit::{NewTask, submit};
use crate::memory_budget::{MEMORY, Purpose, Reservation};
use crate::text::{clip, without_middle};
use crate::uhp::{ApiError, TaskRequest, id};

const DEFAULT_WAIT_SECONDS: u64 = 25;
/// Clients and proxies commonly give up on a request after a minute.
const MAX_WAIT_SECONDS: u64 = 55;
/// A result goes into the calling model's context.
const MAX_ANSWER_CHARS: usize = 50_000;
const LATEST_STEPS: usize = 10;
const MAX_STEP_BYTES: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// The work to do.
    input: String,
    /// A name from list_harnesses. The default is that of the continued task, or else the default harness.
    harness: Option<String>,
    /// A model other than the harness's own.
    model: Option<String>,
    /// The id of an earlier task, whose workspace and conversation this one goes on with.
    continues: Option<String>,
    /// The end user that the task is for.
    user: Option<String>,
    /// How long to wait for the task to end: 25 by default, and 55 at most.
    wait_seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Get {
    task_id: String,
    /// How long to wait for the task to end: 25 by default, and 55 at most.
    wait_seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// The task that asked.
    task_id: String,
    /// The id of one of the question's options, or any text if it has none.
    answer: String,
    /// How long to wait for the new task to end: 25 by default, and 55 at most.
    wait_seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cancel {
    task_id: String,
}

pub async fn start(handler: &Handler, task: Start) -> Result<CallToolResult, ApiError> {
    let request = json!({
        "input": task.input,
        "metadata": {"harness_id": task.harness},
        "model": task.model,
        "previous_response_id": task.continues,
        "user": task.user,
    });
    run(handler, request, task.wait_seconds).await
}

pub async fn answer(
    handler: &Handler,
    Answer { task_id, answer, wait_seconds }: Answer,
) -> Result<CallToolResult, ApiError> {
    let item = json!({"type": "input_response", "input_request_id": id::input_request(&task_id), "answer": answer});
    run(handler, json!({"input": [item], "previous_response_id": task_id}), wait_seconds).await
}

async fn run(handler: &Handler, request: Value, wait_seconds: Option<u64>) -> Result<CallToolResult, ApiError> {
    let Handler { server, principal } = handler;
    let body = request.to_string();
    let headers = HeaderMap::new();
    let receipt = repeats::receipt(principal, &headers, "mcp", body.as_bytes());
    // The HTTP request has reserved the memory.
    let task = NewTask::new(TaskRequest::parse(body.as_bytes())?, Reservation::default(), receipt);
    let wait = submit(server, principal, &headers, task).await?;
    let task_id = wait.id.clone();
    wait.answered(server);
    get(handler, Get { task_id, wait_seconds }).await
}

pub async fn cancel(handler: &Handler, Cancel { task_id }: Cancel) -> Result<CallToolResult, ApiError> {
    handler.server.hub.cancel(handler.principal.stored_turn(&handler.server.ledger, &task_id).await?).await;
    get(handler, Get { task_id, wait_seconds: Some(0) }).await
}

pub async fn get(
    Handler { server, principal }: &Handler,
    Get { task_id, wait_seconds }: Get,
) -> Result<CallToolResult, ApiError> {
    principal.stored_turn(&server.ledger, &task_id).await?;
    let seconds = wait_seconds.unwrap_or(DEFAULT_WAIT_SECONDS).min(MAX_WAIT_SECONDS);
    let _ = timeout(Duration::from_secs(seconds), server.hub.ended(&task_id)).await;

    let record = server.ledger.record(&task_id, &MEMORY.share(&principal.tenant.namespace, Purpose::Task)).await?;
    let record = record.ok_or_else(|| ApiError::not_found("response", &task_id))?;
    let step = |call: &Value| json!({"tool": call["name"], "arguments": clip(call["arguments"].as_str().unwrap_or_default(), MAX_STEP_BYTES)});
    let mut task = json!({
        "task_id": task_id,
        "session_id": record.response["metadata"]["session_id"],
        "status": record.response["status"],
        "reason": record.response["incomplete_details"]["reason"],
        "error": record.response["error"]["message"],
        "answer": without_middle(&record.exchange.assistant, MAX_ANSWER_CHARS),
        "step_count": record.tools.len(),
        "latest_steps": record.tools[record.tools.len().saturating_sub(LATEST_STEPS)..].iter().map(step).collect::<Value>(),
        "changed_files": record.changes.named.iter().map(|file| &file.filename).collect::<Vec<_>>(),
        "git": record.response["metadata"]["uhpop_git"],
    });
    // Reading the question needs memory of its own.
    drop(record);
    if task["reason"] == "input_required"
        && let Some(question) =
            server.admission.question(&principal.stored_turn(&server.ledger, &task_id).await?).await?
    {
        task["question"] = question.outline();
    }
    task.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    Ok(CallToolResult::structured(task))
}
