//! Checks a tenant's harnesses and tasks.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use kube::api::ListParams;
use serde_json::{Value, json};

use super::Report;
use crate::cli::installation::{custom_resources, explain};
use crate::cli::{items, text};

/// A task that waits for less is on its way.
const LONG_WAIT: SignedDuration = SignedDuration::from_mins(1);
const RECENT: SignedDuration = SignedDuration::from_hours(1);

pub async fn examine(cluster: &kube::Client, namespace: &str, report: &mut Report) {
    let list = async |kind, plural| {
        let found = custom_resources(cluster, namespace, kind, plural).list(&ListParams::default()).await;
        found.map(|found| found.iter().map(|object| json!(object)).collect::<Vec<_>>())
    };
    match tokio::try_join!(list("Harness", "harnesses"), list("HarnessTask", "harnesstasks")) {
        Ok((harnesses, tasks)) => {
            judge_harnesses(namespace, &harnesses, report);
            judge_model_facts(namespace, &harnesses, report);
            for harness in &harnesses {
                if let Some(class) = harness["spec"]["pod"]["runtimeClassName"].as_str() {
                    let named_by = format!("Harness {namespace}/{}", text(&harness["metadata"]["name"]));
                    super::cluster::examine_runtime_class(cluster, class, &named_by, report).await;
                }
            }
            judge_tasks(namespace, &tasks, report);
            report
                .archive
                .add_json(&format!("tenants/{namespace}/harnesses.json"), harnesses.iter().map(outline).collect());
            report.archive.add_json(&format!("tenants/{namespace}/tasks.json"), tasks.iter().map(outline).collect());
        }
        Err(kube::Error::Api(status)) if status.code == 404 => {
            report.problem(
                "The cluster lacks the CustomResourceDefinitions.",
                "Run: kubectl apply --server-side -f crds/",
            );
        }
        Err(error) => report.warning(
            format!("Tenant {namespace} was not checked: {}", explain(&error)),
            "Choose one that you may read with --namespace.",
        ),
    }
}

fn judge_harnesses(namespace: &str, harnesses: &[Value], report: &mut Report) {
    let mut ready = 0;
    for harness in harnesses {
        let name = format!("{namespace}/{}", text(&harness["metadata"]["name"]));
        let readiness = condition(harness, "Ready");
        let message = format!("Harness {name} is not ready: {}", text(&readiness["message"]));
        match text(&readiness["reason"]) {
            "Ready" => ready += 1,
            "Suspended" => report.warning(message, "Remove suspend from the harness or its tenant."),
            "" => report.problem(
                format!("Harness {name} is not ready: the operator has not looked at it."),
                format!("Check that the operator runs, and that {namespace} is among the chart's tenants."),
            ),
            reason => report.problem(message, remedy(reason)),
        }
        if let Some(message) = condition(harness, "LandlockAvailable")["message"].as_str() {
            report.warning(
                format!("Harness {name}: {message}"),
                "That is expected under gVisor. Otherwise, use nodes with a newer kernel.",
            );
        }
        if let Some(problem) = harness["status"]["pool"]["problem"].as_str() {
            report.problem(
                format!("Harness {name} cannot start warm Pods: {problem}"),
                "Its tasks will fail in the same way until that is mended.",
            );
        }
    }
    match harnesses.len() {
        0 => report.warning(
            format!("Tenant {namespace} has no harness."),
            "Check that the namespace exists, and apply a Harness there.",
        ),
        all => report.ok(format!("Tenant {namespace} has {ready} of {all} harnesses ready.")),
    }
    if harnesses.iter().any(|harness| condition(harness, "NetworkIsolated")["status"] == "False") {
        report.warning(
            format!("Agents in {namespace} can reach the whole network."),
            "Enable the chart's networkPolicy, on a network plugin that enforces policies.",
        );
    }
}

/// One finding for the harnesses that lack the same facts.
fn judge_model_facts(namespace: &str, harnesses: &[Value], report: &mut Report) {
    let mut lacking = BTreeMap::<Vec<&str>, Vec<&str>>::new();
    for harness in harnesses {
        let unknown: Vec<_> = items(&harness["status"]["unknownModelFacts"]).iter().map(text).collect();
        if !unknown.is_empty() {
            lacking.entry(unknown).or_default().push(text(&harness["metadata"]["name"]));
        }
    }
    for (unknown, names) in lacking {
        let message =
            format!("Facts are missing about the model of these harnesses in {namespace}: {}.", names.join(", "));
        report.warning(message, unknown.join("\n"));
    }
}

fn judge_tasks(namespace: &str, tasks: &[Value], report: &mut Report) {
    let age =
        |time: &Value| text(time).parse().map_or(SignedDuration::ZERO, |time| Timestamp::now().duration_since(time));
    let mut troubled = BTreeMap::<_, Vec<&str>>::new();
    for task in tasks {
        let trouble = match text(&task["status"]["phase"]) {
            "Failed" if age(&task["status"]["completionTime"]) < RECENT => "failed in the last hour",
            "Pending" | "" if age(&task["metadata"]["creationTimestamp"]) > LONG_WAIT => "waiting for over a minute",
            _ => continue,
        };
        let reason = condition(task, "Succeeded")["reason"].as_str().unwrap_or("no reason");
        troubled.entry((trouble, reason)).or_default().push(text(&task["metadata"]["name"]));
    }
    for ((trouble, reason), names) in troubled {
        report.warning(
            format!("Tasks in {namespace} {trouble} with {reason}: {}.", names.len()),
            format!("See: kubectl -n {namespace} describe harnesstask {}", names[0]),
        );
    }
}

fn remedy(reason: &str) -> &'static str {
    match reason {
        "UnknownBase" => "Enable the base in the chart's bases.",
        "ModelUnavailable" => {
            "Add the model to one of the chart's providers, or give the harness another defaultModel."
        }
        "ProviderSecretNotFound" => "Create that Secret in the operator's namespace.",
        "SecretNotFound" | "ClaimNotFound" => {
            "Create it in the tenant's namespace, with the label uhp-operator.dev/use=harness."
        }
        "ConfigMapNotFound" => "Create it in the tenant's namespace.",
        "NotAllowed" => "Change the harness, or the tenant's limits in the chart.",
        "StorageUnavailable" => "Check the operator's database and blob store. Its log says which fails.",
        _ => "Change what the message names in the harness.",
    }
}

fn condition<'a>(resource: &'a Value, kind: &str) -> &'a Value {
    items(&resource["status"]["conditions"]).iter().find(|each| each["type"] == kind).unwrap_or(&Value::Null)
}

/// Fields are picked rather than dropped, so that a new one with a user's text in it stays out.
fn outline(resource: &Value) -> Value {
    let pick = |object: &Value, fields: &[&str]| -> Value {
        fields.iter().filter_map(|field| Some((field.to_string(), object.get(field)?.clone()))).collect()
    };
    let mut status =
        pick(&resource["status"], &["phase", "model", "pool", "responseId", "podName", "startTime", "completionTime"]);
    // A task's message can quote its agent.
    let fields: &[_] = if resource["spec"]["base"].is_null() {
        &["type", "status", "reason"]
    } else {
        &["type", "status", "reason", "message"]
    };
    status["conditions"] = items(&resource["status"]["conditions"]).iter().map(|each| pick(each, fields)).collect();
    json!({
        "metadata": pick(&resource["metadata"], &["name", "creationTimestamp", "generation"]),
        "spec": pick(&resource["spec"], &["base", "harness", "continues", "defaultModel", "pool", "suspend"]),
        "status": status,
    })
}
