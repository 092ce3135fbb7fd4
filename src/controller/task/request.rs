//! Turns a task's spec into the request that the API would have made of it.

use serde_json::{Map, Value, json};

use crate::admission::{Awaited, Denial};
use crate::cluster::Tenant;
use crate::controller::report::{Progress, Summary};
use crate::crd::{HarnessTaskSpec, Mode};
use crate::uhp::{Answer, Continuation, FileSource, Format, Input, InputFile, MAX_METADATA_BYTES, TaskRequest};

/// The request, or else why the task waits or fails.
pub fn of(
    tenant: &Tenant,
    spec: &HarnessTaskSpec,
    input: Option<String>,
    previous_response_id: Option<String>,
    mut files: Vec<InputFile>,
) -> Result<TaskRequest, Summary> {
    files.extend(spec.uploads.iter().flatten().map(|upload| InputFile {
        filename: None,
        source: FileSource::Upload(upload.id.clone()),
        is_image: upload.image == Some(true),
        param: "uploads".into(),
    }));
    let answer = answer(tenant, spec)?;
    Ok(TaskRequest {
        continuation: match spec.mode {
            _ if spec.handoff_from.is_some() => Continuation::Handoff,
            _ if answer.is_some() => Continuation::Answer,
            Some(Mode::Branch) => Continuation::Branch,
            Some(Mode::Resume) => Continuation::Resume,
            Some(Mode::Continue) | None => Continuation::Continue,
        },
        input: Input { files, answer, ..input.as_deref().map(Input::from_text).unwrap_or_default() },
        harness: spec.harness.clone(),
        model: spec.model.clone(),
        environment: spec.environment.clone(),
        memory: spec.memory.clone(),
        previous_response_id,
        instructions: spec.instructions.clone(),
        max_step: spec.max_step,
        timeout_seconds: spec.timeout_seconds,
        user: spec.user.clone(),
        budget: spec.budget.unwrap_or_default(),
        format: format(spec)?,
        metadata: metadata(spec)?,
        store: true,
        ..TaskRequest::default()
    })
}

fn format(spec: &HarnessTaskSpec) -> Result<Option<Value>, Summary> {
    let Some(schema) = spec.output_schema.clone().map(Value::Object) else { return Ok(None) };
    Format::check(&schema).map(|()| Some(schema)).map_err(|problem| invalid(format!("outputSchema {problem}.")))
}

fn metadata(spec: &HarnessTaskSpec) -> Result<Map<String, Value>, Summary> {
    let metadata: Map<_, _> = spec.metadata.iter().flatten().map(|(key, text)| (key.clone(), json!(text))).collect();
    if let Some(key) = metadata.keys().find(|key| TaskRequest::is_reserved_metadata(key)) {
        return Err(invalid(format!("metadata cannot have the key '{key}', which the server sets.")));
    }
    if json!(metadata).to_string().len() > MAX_METADATA_BYTES {
        return Err(invalid(format!("metadata can have at most {MAX_METADATA_BYTES} bytes.")));
    }
    Ok(metadata)
}

fn invalid(message: String) -> Summary {
    Summary::new(Progress::Bad, "InvalidInput", message)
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
