//! Rewrites a request of OpenAI's Responses API as UHP's, and submits it.

use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode};
use kube::ResourceExt;
use serde_json::{Map, Value, json};

use super::follow_up::{Previous, Search};
use super::functions::Functions;
use super::history::{Entry, History};
use super::input::Asked;
use super::view::View;
use super::{input, models};
use crate::api::Server;
use crate::api::auth::Principal;
use crate::api::repeats::Wait;
use crate::api::submit::{NewTask, submit};
use crate::memory_budget::Reservation;
use crate::store::{OpenaiClient, Receipt, stored_user};
use crate::uhp::{ApiError, TaskRequest, id};

/// How many replies that a client sends only as references are looked up, for a session that has not had them.
const MAX_REFERENCES: usize = 64;

pub struct Request {
    pub fields: Map<String, Value>,
    pub memory: Reservation,
    pub receipt: Receipt,
}

pub struct Started {
    pub wait: Wait,
    pub view: View,
    pub stream: bool,
    pub background: bool,
}

pub async fn start(
    server: &Arc<Server>,
    principal: &Principal,
    headers: &HeaderMap,
    request: Request,
) -> Result<Started, ApiError> {
    let Request { mut fields, memory, receipt } = request;
    if !take(&mut fields, "conversation").is_null() {
        let problem = "is not served; send previous_response_id, or the whole history";
        return Err(ApiError::invalid_field("conversation", problem));
    }
    let functions = Functions::parse(&take(&mut fields, "tools"), &take(&mut fields, "tool_choice"))?;
    let mut history = History::parse(take(&mut fields, "input"))?;
    history.instructions.splice(..0, take_text(&mut fields, "instructions")?);
    let as_in_uhp = fields.get("metadata").and_then(|metadata| metadata["harness_id"].as_str()).map(str::to_owned);
    let name = take_text(&mut fields, "model")?.or(as_in_uhp);
    let named = name.as_deref().map(|name| models::resolve(principal, name)).transpose()?;
    let user = take_text(&mut fields, "user")?.or(take_text(&mut fields, "safety_identifier")?);

    let mut harness = named.as_ref().map(|(harness, _)| harness.clone());
    let mut transcript = None;
    let previous = match take_text(&mut fields, "previous_response_id")? {
        Some(id) => Some(named_previous(server, principal, &id, &history).await?),
        None => {
            let default =
                || principal.only_harness().cloned().or_else(|| Some(principal.tenant.default_harness()?.name_any()));
            harness = harness.or_else(default);
            let user = principal.only_user().cloned().or(user.as_deref().map(stored_user));
            let search = Search::new(server, principal, user, harness.as_deref().unwrap_or_default(), &history);
            transcript = Some(search.transcript(history.entries.len()));
            search.previous().await?
        }
    };

    let mut unknown = history.entries.split_off(previous.as_ref().map_or(0, |previous| previous.known_entries));
    fill_in_references(server, principal, &mut unknown).await;
    let asked = previous.as_ref().and_then(|Previous { turn, question, needs_branch, .. }| {
        Some(Asked { response_id: &turn.id, question: question.as_ref()?, is_open: !needs_branch })
    });
    fields.insert("input".into(), input::items(unknown, asked).into());
    history.instructions.extend(functions.instruction);
    fields.insert("instructions".into(), history.instructions.join("\n\n").into());
    fields.insert("model".into(), json!(named.and_then(|(_, model)| model)));
    fields.insert("user".into(), json!(user));
    if let Some(previous) = &previous {
        fields.insert("previous_response_id".into(), json!(previous.turn.id));
        fields.insert("branch".into(), json!(previous.needs_branch));
        harness.get_or_insert_with(|| previous.turn.plan.harness.clone());
    }

    let mut request = TaskRequest::from_object(fields)?;
    request.harness.clone_from(&harness);
    request.functions = functions.offered;
    request.ignored_fields.extend(functions.ignored);
    let TaskRequest { stream, background, .. } = request;
    let client =
        OpenaiClient { model: name.or(harness).unwrap_or_default(), takes_questions: functions.takes_questions };
    let task = NewTask { request, memory, receipt, openai_client: Some(client.clone()), transcript };
    Ok(Started { wait: submit(server, principal, headers, task).await?, view: View(client), stream, background })
}

fn take(fields: &mut Map<String, Value>, name: &str) -> Value {
    fields.shift_remove(name).unwrap_or_default()
}

fn take_text(fields: &mut Map<String, Value>, name: &str) -> Result<Option<String>, ApiError> {
    let text = serde_json::from_value::<Option<String>>(take(fields, name));
    Ok(text.map_err(|_| ApiError::invalid_field(name, "must be a string"))?.filter(|text| !text.is_empty()))
}

async fn named_previous(
    server: &Server,
    principal: &Principal,
    id: &str,
    history: &History,
) -> Result<Previous, ApiError> {
    let turn = principal.stored_turn(&server.ledger, id).await;
    let turn =
        turn.map_err(
            |error| if error.status == StatusCode::NOT_FOUND { error.param("previous_response_id") } else { error },
        )?;
    // Some clients send the response's own output again before what follows it.
    let is_its_own =
        |entry: &Entry| matches!(entry, Entry::Assistant(reply) if reply.response_id.as_deref() == Some(id));
    let known_entries = history.entries.iter().rposition(is_its_own).map_or(0, |index| index + 1);
    match history.entries.get(known_entries) {
        Some(Entry::Output { call_id, .. }) if *call_id != id::function_call(id) => Err(ApiError::invalid_field(
            "input",
            &format!("has the output of '{call_id}', which that response did not call"),
        )),
        _ => Ok(Previous::of(server, turn, known_entries).await?),
    }
}

/// Gives the latest replies that have only ids their texts. One that is gone, or is another's, stays empty.
async fn fill_in_references(server: &Server, principal: &Principal, entries: &mut [Entry]) {
    for entry in entries.iter_mut().rev().take(2 * MAX_REFERENCES) {
        if let Entry::Assistant(reply) = entry
            && reply.text.is_empty()
            && let Some(id) = &reply.response_id
            && principal.stored_turn(&server.ledger, id).await.is_ok()
            && let Ok(Some(answer)) = server.ledger.answer(id).await
        {
            reply.text = answer;
        }
    }
}
