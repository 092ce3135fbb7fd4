//! Runs a comparison as a batch, which keeps its name and its results on the server.

use std::time::Duration;

use anyhow::anyhow;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::plan::{Plan, Slot};
use super::results::Run;
use super::{Options, Outcome};
use crate::cli::client::{Client, TIMEOUT, has_status};
use crate::cli::task::Interrupted;
use crate::cli::{batches, output, platform, text};
use crate::crd::{MAX_ITEMS, MAX_PARALLELISM};
use crate::template::escape;

/// What a server answers that has no batches, or none for this credential or of this size.
const WITHOUT_BATCHES: [StatusCode; 5] = [
    StatusCode::NOT_FOUND,
    StatusCode::METHOD_NOT_ALLOWED,
    StatusCode::NOT_IMPLEMENTED,
    StatusCode::FORBIDDEN,
    StatusCode::PAYLOAD_TOO_LARGE,
];

/// `None` if the server cannot run it so. Ctrl-C cancels the batch, and a second Ctrl-C stops waiting for that.
pub async fn run(client: &Client, options: &Options, plan: &Plan, name: &str) -> anyhow::Result<Option<Outcome>> {
    let slots = plan.slots();
    if slots.len() > MAX_ITEMS {
        return Ok(None);
    }
    // From before the batch exists, so that no Ctrl-C leaves it running unseen.
    let mut interrupts = platform::interrupts()?;
    let post = client.request(Method::POST, &["batches"], &[]).json(&describe(options, plan, name)).timeout(TIMEOUT);
    match client.json(post).await {
        Err(error) if WITHOUT_BATCHES.iter().any(|status| has_status(&error, *status)) => return Ok(None),
        created => created?,
    };
    output::note(&format!("The comparison is the batch '{name}'."));
    let mut ended = std::pin::pin!(batches::follow(client, name));
    let was_interrupted = tokio::select! {
        ended = &mut ended => ended.map(|_| false)?,
        _ = interrupts.recv() => true,
    };
    if was_interrupted {
        client.call(Method::POST, &["batches", name, "actions", "cancel"], &[]).await?;
        tokio::select! {
            ended = ended => ended?,
            _ = interrupts.recv() => return Err(Interrupted.into()),
        };
    }
    let mut runs = Vec::new();
    let items = client.get_all(&["batches", name, "items"], &[], "items").await?;
    anyhow::ensure!(!items.is_empty() || was_interrupted, "the batch '{name}' did not begin");
    for (slot, item) in slots.into_iter().zip(items) {
        let details = &item["details"];
        let response = match details["response_id"].as_str() {
            Some(id) => client.get(&["responses", id]).await,
            None if was_interrupted => continue,
            None => Err(anyhow!("{} ({})", text(&details["message"]), text(&details["reason"]))),
        };
        runs.push(Run::new(plan, slot, response, Duration::ZERO));
    }
    Ok(Some(Outcome { runs, was_interrupted }))
}

fn describe(options: &Options, plan: &Plan, name: &str) -> Value {
    // What all runs share stands once, in the template.
    let only_task = plan.tasks.first().filter(|_| plan.tasks.len() == 1);
    let item = |slot: Slot| {
        let entrant = &plan.entrants[slot.entrant];
        let task = &plan.tasks[slot.task];
        let mut item = json!({
            "harness": entrant.harness_id.as_ref().unwrap_or(&entrant.name),
            "harness_name": entrant.name,
            "model": entrant.model.as_deref().unwrap_or_default(),
            "task": (slot.task + 1).to_string(),
            "run": slot.run.to_string(),
        });
        if only_task.is_none() {
            item["input"] = json!(task.input);
            item["check"] = json!(task.check.as_deref().unwrap_or_default());
        }
        item
    };
    let (input, check) = match only_task {
        Some(task) => (escape(&task.input), task.check.as_deref().map(escape)),
        None => ("{{ item.input }}".to_owned(), Some("{{ item.check }}".to_owned())),
    };
    let upload = |part: &Value| json!({"id": part["file_id"], "image": part["type"] == "input_image"});
    let mut template = options.settings.request(None, Some("{{ item.model }}"));
    template["instructions"] = json!(template["instructions"].as_str().map(escape));
    template["harness"] = json!("{{ item.harness }}");
    template["input"] = json!(input);
    template["uploads"] = plan.files.iter().map(upload).collect();
    template["metadata"] = json!({"arena": name});
    if let Some(check) = check {
        template["check"] = json!(check);
        template["metadata"]["arena_check"] = json!(check);
    }
    json!({
        "name": name,
        "arena": true,
        "parallelism": u32::from(options.parallel).min(MAX_PARALLELISM),
        "items": plan.slots().into_iter().map(item).collect::<Value>(),
        "template": template,
    })
}
