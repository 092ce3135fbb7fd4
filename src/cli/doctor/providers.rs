//! Checks the platform's providers, and those that harnesses bring.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Report;
use crate::cli::catalog::name_of;
use crate::cli::{items, text};
use crate::provider::ModelFacts;

/// `providers` are those of `GET /v1/providers`.
pub fn judge_platform(providers: &[Value], report: &mut Report) {
    let mut working = Vec::new();
    for provider in providers {
        let name = text(&provider["id"]);
        match text(&provider["status"]) {
            "ok" => working.push(name),
            "unverified" => report.warning(
                format!("The key of provider {name} was not tried, since it gives no list of models to try it on."),
                "'uhpctl verify' tries it with real tasks.",
            ),
            "no_key" => report.problem(
                format!("Provider {name} has no key or credential."),
                "Create the Secret that its secretRef names in the operator's namespace, or set up its workload identity.",
            ),
            "key_refused" => report.problem(
                format!("Provider {name} refuses its key."),
                "Put a valid key in the Secret that its secretRef names.",
            ),
            _ => report.problem(
                format!("Provider {name} does not answer."),
                "Check its baseUrl in the chart's providers, and that the operator can reach it. The operator's log says more.",
            ),
        }
    }
    if !working.is_empty() {
        report.ok(format!("These providers answer and take their keys: {}.", working.join(", ")));
    }
    let models_of = |api: &str| -> BTreeSet<_> {
        providers.iter().filter(|each| each["api"] == api).flat_map(|each| items(&each["models"])).map(text).collect()
    };
    for model in models_of("openai-chat").difference(&models_of("openai-responses")) {
        warn_of_chat(model, "is offered", "Offer it through a provider with api: openai-responses.", report);
    }
}

/// Checks the models that a harness lists. `availability` is that of `GET /v1/harnesses/{id}/models`.
pub fn judge_own(harness: &Value, spec: &Value, availability: &[Value], report: &mut Report) {
    let name = name_of(harness);
    for entry in items(&spec["models"]) {
        let model = text(&entry["name"]);
        let is_unavailable = availability.iter().any(|each| each["id"] == model && each["available"] == false);
        // The default model has a finding of its own.
        if is_unavailable && harness["defaultModel"] != model {
            report.problem(
                format!("Harness {name} lists {model}, but no provider of it answers and takes its key."),
                "Check that entry of the harness's models, and its Secret.",
            );
        }
        if entry["api"] == "openai-chat" {
            warn_of_chat(model, &format!("is called by harness {name}"), "Give it api: openai-responses.", report);
        }
    }
}

fn warn_of_chat(model: &str, how: &str, remedy: &str, report: &mut Report) {
    if ModelFacts::well_known(model).avoids_chat() {
        report.warning(
            format!("Model {model} {how} only through api: openai-chat, where it cannot both reason and call tools."),
            remedy,
        );
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cli::doctor::Level;

    fn warned_of(report: &Report) -> Vec<&str> {
        let warnings = report.findings.iter().filter(|finding| finding.level == Level::Warning);
        warnings.filter_map(|finding| finding.message.split(' ').nth(1)).collect()
    }

    #[test]
    fn a_current_gpt_model_needs_the_responses_api() {
        let provider = |api, models| json!({"id": api, "api": api, "models": models, "status": "ok"});
        let chat = provider("openai-chat", json!(["gpt-4o", "openai/gpt-6-sol", "gpt-6.1-sol", "my-model"]));
        let mut report = Report::default();
        judge_platform(&[chat, provider("openai-responses", json!(["gpt-6.1-sol"]))], &mut report);
        let own = json!({"models": [{"name": "gpt-6-sol", "api": "openai-chat"}, {"name": "gpt-6.1-sol"}]});
        judge_own(&json!({"name": "h"}), &own, &[], &mut report);
        assert_eq!(warned_of(&report), ["openai/gpt-6-sol", "gpt-6-sol"]);
    }
}
