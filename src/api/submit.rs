//! Admits a request's task, through whichever door it came, or joins it to the task of the request that it repeats.

use std::sync::Arc;

use axum::http::HeaderMap;

use super::auth::Principal;
use super::repeats::{self, Wait};
use super::{Server, streaming};
use crate::admission::{Source, Submission};
use crate::memory_budget::Reservation;
use crate::store::{OpenaiClient, Receipt, Transcript};
use crate::telemetry::trace;
use crate::uhp::{ApiError, TaskRequest, id};

pub struct NewTask {
    pub request: TaskRequest,
    /// For the request, until it has been admitted.
    pub memory: Reservation,
    pub receipt: Receipt,
    pub openai_client: Option<OpenaiClient>,
    pub transcript: Option<Transcript>,
}

impl NewTask {
    pub fn new(request: TaskRequest, memory: Reservation, receipt: Receipt) -> Self {
        Self { request, memory, receipt, openai_client: None, transcript: None }
    }
}

/// The caller's wait for the task's response.
pub async fn submit(
    server: &Arc<Server>,
    principal: &Principal,
    headers: &HeaderMap,
    task: NewTask,
) -> Result<Wait, ApiError> {
    let NewTask { mut request, memory, receipt, openai_client, transcript } = task;
    principal.confine(&mut request)?;
    request.traceparent = headers.get(trace::HEADER).and_then(|value| value.to_str().ok()).map(str::to_owned);
    let is_resuming = streaming::last_event_id(headers)?.is_some();
    let first = || repeats::first(server, &principal.tenant.namespace, headers, &receipt);
    let admitting = server.callers.enter(headers, &receipt).await;
    let repeated = match first().await? {
        Some(first) => first,
        None if is_resuming => {
            let problem = "would run the task again here; send it to GET /v1/responses/{id}";
            return Err(ApiError::invalid_field("Last-Event-ID", problem));
        }
        None => {
            let wait = server.callers.wait_for(id::new_response());
            let source = Source::Api(Box::new(Submission {
                response_id: wait.id.clone(),
                receipt: receipt.clone(),
                principal: principal.name.clone(),
                scope: principal.scope.clone(),
                openai_client,
                transcript,
                message_id: None,
            }));
            let admission = server.admission.clone();
            let tenant = principal.tenant.clone();
            let admitted = async move {
                let _held = (admitting, memory);
                admission.admit(&tenant, request, source).await
            };
            match super::run_detached(admitted).await? {
                Ok(_) => return Ok(wait),
                // The cause may be a twin of this request that was admitted meanwhile.
                Err(denial) => first().await?.ok_or(denial)?,
            }
        }
    };
    principal.turn(&server.ledger, &repeated.id).await?;
    Ok(repeated)
}
