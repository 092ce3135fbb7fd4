//! Turns a task's spec into the request that the API would have made of it.

use crate::admission::{Awaited, Denial};
use crate::cluster::Tenant;
use crate::controller::report::{Progress, Summary};
use crate::crd::{HarnessTaskSpec, Mode};
use crate::uhp::{Answer, Continuation, Input, InputFile, TaskRequest};

/// The request, or else why the task waits or fails.
pub fn of(
    tenant: &Tenant,
    spec: &HarnessTaskSpec,
    previous_response_id: Option<String>,
    files: Vec<InputFile>,
) -> Result<TaskRequest, Summary> {
    let answer = answer(tenant, spec)?;
    Ok(TaskRequest {
        continuation: match spec.mode {
            _ if spec.handoff_from.is_some() => Continuation::Handoff,
            _ if answer.is_some() => Continuation::Answer,
            Some(Mode::Branch) => Continuation::Branch,
            Some(Mode::Resume) => Continuation::Resume,
            Some(Mode::Continue) | None => Continuation::Continue,
        },
        input: Input { files, answer, ..spec.input.as_deref().map(Input::from_text).unwrap_or_default() },
        harness: spec.harness.clone(),
        model: spec.model.clone(),
        previous_response_id,
        instructions: spec.instructions.clone(),
        max_step: spec.max_step,
        timeout_seconds: spec.timeout_seconds,
        user: spec.user.clone(),
        budget: spec.budget.unwrap_or_default(),
        store: true,
        ..TaskRequest::default()
    })
}

/// The task's answer to its predecessor's question, if it gives one.
fn answer(tenant: &Tenant, spec: &HarnessTaskSpec) -> Result<Option<Answer>, Summary> {
    if let Some(reference) = &spec.answer_secret_ref {
        let Some(text) = tenant.secret(reference) else {
            let denial = Denial::SecretNotFound { name: reference.name.clone(), key: reference.key.clone() };
            return Err(Summary::waiting(Awaited::Repair, denial.reason(), denial.to_string()));
        };
        return Ok(Some(Answer { text, is_secret: true, ..Answer::default() }));
    }
    let Ok(arguments) = spec.answer_arguments.as_deref().map(serde_json::from_str).transpose() else {
        return Err(Summary::new(Progress::Bad, "WrongAnswer", "answerArguments must be a JSON object."));
    };
    let always = spec.answer_always == Some(true);
    Ok(spec.answer.clone().map(|text| Answer { text, arguments, always, ..Answer::default() }))
}
