//! Which harnesses and models to verify, and what the server says of them.

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::cli::catalog::{manifest, name_of};
use crate::cli::client::Client;
use crate::cli::{items, task, text};
use crate::text::matches;

/// One harness with one model.
pub struct Subject {
    /// As the API lists it.
    pub harness: Value,
    /// Its resource. Null on a server that has none.
    pub manifest: Value,
    pub model: String,
    /// The model's `uhpop_facts`.
    pub facts: Value,
    /// Whether the harness lets its agent run commands.
    pub has_shell: bool,
}

impl Subject {
    pub fn name(&self) -> &str {
        name_of(&self.harness)
    }

    pub fn is_builtin(&self) -> bool {
        self.harness["base"] == "builtin"
    }

    pub fn context_tokens(&self) -> Option<u64> {
        self.facts["context_tokens"].as_u64()
    }
}

/// `wanted` holds `NAME` or `NAME:MODEL`. Without any, every harness that is not suspended is chosen.
pub async fn choose(client: &Client, wanted: &[String], all_models: bool) -> anyhow::Result<Vec<Subject>> {
    let listing = client.get(&["harnesses"]).await?;
    let harnesses = items(&listing["harnesses"]);
    let mut chosen = Vec::new();
    for entry in wanted {
        let (name, model) = task::split_model(entry);
        let id = task::harness_id(client, Some(name)).await?.unwrap_or_default();
        let harness = harnesses.iter().find(|harness| harness["id"] == id);
        chosen.push((harness.with_context(|| format!("there is no harness '{name}'"))?, model));
    }
    if wanted.is_empty() {
        let is_in_use =
            |harness: &&Value| harness["uhpop_status"]["reason"] != "Suspended" && !super::copy::is_copy(harness);
        chosen.extend(harnesses.iter().filter(is_in_use).map(|harness| (harness, None)));
    }
    ensure!(!chosen.is_empty(), "the tenant has no harness to verify");

    // Other servers lack this route, and a harness's manifest.
    let bases = client.get(&["bases"]).await.unwrap_or_default();
    let mut subjects = Vec::new();
    for (harness, model) in chosen {
        let manifest = manifest(client, harness).await.unwrap_or_default();
        let listing = client.get(&["harnesses", text(&harness["id"]), "models"]).await?;
        let models = items(&listing["models"]);
        let mut names = vec![model.unwrap_or(text(&harness["defaultModel"]))];
        if all_models && model.is_none() {
            let others = models.iter().filter(|each| each["available"] == true && each["id"] != names[0]);
            names.extend(others.map(|each| text(&each["id"])).collect::<Vec<_>>());
        }
        let base = items(&bases["bases"]).iter().find(|base| base["id"] == harness["base"]).unwrap_or(&Value::Null);
        subjects.extend(names.into_iter().map(|name| Subject {
            harness: harness.clone(),
            manifest: manifest.clone(),
            model: name.to_owned(),
            facts: models.iter().find(|each| each["id"] == name).map(|each| each["uhpop_facts"].clone()).into(),
            has_shell: has_shell(&manifest["spec"], base),
        }));
    }
    Ok(subjects)
}

fn has_shell(spec: &Value, base: &Value) -> bool {
    let own_name = items(&base["tools"]).iter().find(|tool| tool["kind"] == "bash").map(|tool| text(&tool["name"]));
    let names_shell = |pattern: &Value| {
        let mut names = ["bash", "pi"].into_iter().chain(own_name);
        names.any(|name| matches(&text(pattern).to_lowercase(), &name.to_lowercase()))
    };
    let is_granted = spec["tools"].as_array().is_none_or(|tools| tools.iter().any(names_shell));
    is_granted && !items(&spec["disabledTools"]).iter().any(names_shell)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_shell_is_found_under_its_common_name_the_bases_own_and_a_pattern() {
        let base = json!({"tools": [{"name": "view_image", "kind": "read"}, {"name": "exec_command", "kind": "bash"}]});
        for (spec, expected) in [
            (json!(null), true),
            (json!({"tools": ["read", "Bash"]}), true),
            (json!({"tools": ["exec_command"]}), true),
            (json!({"tools": ["pi"], "disabledTools": ["websearch"]}), true),
            (json!({"tools": ["read", "edit"]}), false),
            (json!({"tools": ["*"], "disabledTools": ["exec_*"]}), false),
        ] {
            assert_eq!(has_shell(&spec, &base), expected, "{spec}");
        }
    }
}
