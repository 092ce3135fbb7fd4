//! Reads an Agent Plugins 1.0.0 package. A bad manifest refuses it; any other bad part is skipped.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::servers::{self, Server};
use super::{Folder, SKILL_FILE};
use crate::crd::HarnessSpec;

pub const MANIFEST_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
pub(super) const MANIFEST_FILE: &str = "plugin.json";

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outline {
    pub manifest: Map<String, Value>,
    pub mcp_servers: Vec<Server>,
    pub skills: Vec<SkillSummary>,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct SkillSummary {
    pub name: String,
    pub description: String,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PluginError {
    #[error("'{path}' {reason}.")]
    Invalid { path: String, reason: String },
    #[error("The manifest's $schema is not {MANIFEST_SCHEMA}.")]
    UnknownSchema,
}

impl PluginError {
    pub fn invalid(path: &str, reason: &str) -> Self {
        Self::Invalid { path: path.to_owned(), reason: reason.to_owned() }
    }
}

impl Outline {
    pub fn of(folder: &Folder) -> Result<Self, PluginError> {
        if let Some((path, fault)) = folder.fault() {
            return Err(PluginError::invalid(path, fault));
        }
        let mut outline = Self::default();
        outline.read_manifest(folder)?;
        servers::read(folder, &mut outline);
        outline.read_skills(folder);
        Ok(outline)
    }

    pub fn name(&self) -> &str {
        self.manifest.get("name").and_then(Value::as_str).unwrap_or_default()
    }

    pub(super) fn skip(&mut self, path: String, reason: &str) {
        self.skipped.push(Skipped { path, reason: reason.to_owned() });
    }

    fn read_manifest(&mut self, folder: &Folder) -> Result<(), PluginError> {
        let text = folder
            .text(MANIFEST_FILE)
            .ok_or_else(|| PluginError::invalid(MANIFEST_FILE, "must be UTF-8 text at the package's root"))?;
        let fields: Map<String, Value> = serde_json::from_str(&text)
            .map_err(|error| PluginError::invalid(MANIFEST_FILE, &format!("must be a JSON object: {error}")))?;
        let wrong = |key: &str, reason| PluginError::invalid(&pointer(MANIFEST_FILE, &[key]), reason);
        if fields.get("$schema").and_then(Value::as_str).ok_or_else(|| wrong("$schema", "is required"))?
            != MANIFEST_SCHEMA
        {
            return Err(PluginError::UnknownSchema);
        }
        for (key, value) in fields {
            let is_person = |person: &Map<String, Value>| {
                person.iter().all(|(key, value)| matches!(key.as_str(), "name" | "email" | "url") && value.is_string())
            };
            let (is_valid, rule) = match key.as_str() {
                "$schema" | "name" | "version" | "description" | "homepage" | "repository" | "license" => {
                    (value.is_string(), "must be a string")
                }
                "author" => {
                    (value.as_object().is_some_and(is_person), "must be an object with only name, email and url")
                }
                "keywords" => (
                    value.as_array().is_some_and(|words| words.iter().all(Value::is_string)),
                    "must be an array of strings",
                ),
                "extensions" if value.is_object() => (true, ""),
                _ => {
                    self.skip(
                        pointer(MANIFEST_FILE, &[&key]),
                        "Agent Plugins 1.0.0 has no such field, or none of this type.",
                    );
                    continue;
                }
            };
            if !is_valid {
                return Err(wrong(&key, rule));
            }
            self.manifest.insert(key, value);
        }
        if !is_name(self.name(), ".-") {
            return Err(wrong(
                "name",
                "must be 1 to 64 lower-case letters and digits, with single dots or hyphens between them",
            ));
        }
        Ok(())
    }

    fn read_skills(&mut self, folder: &Folder) {
        for file in &folder.0 {
            let ["skills", name, SKILL_FILE] = file.path.split('/').collect::<Vec<_>>()[..] else { continue };
            match folder.text(&file.path).as_deref().and_then(front_matter) {
                None => self.skip(format!("skills/{name}"), "SKILL.md must be UTF-8, and open with YAML that has a name and a description."),
                Some(skill) if skill.name != name => self.skip(format!("skills/{name}"), "The name in SKILL.md is not the folder's."),
                Some(skill) if !is_name(name, "-") || !(1..=1024).contains(&skill.description.chars().count()) => self.skip(
                    format!("skills/{name}"),
                    "A skill needs a name of lower-case letters, digits and hyphens, and a description of 1 to 1024 characters.",
                ),
                Some(skill) => self.skills.push(skill),
            }
        }
    }
}

fn front_matter(text: &str) -> Option<SkillSummary> {
    let mut lines = text.lines();
    lines.next().filter(|first| first.trim_end() == "---")?;
    let yaml: Vec<_> = lines.take_while(|line| line.trim_end() != "---").collect();
    serde_saphyr::from_str(&yaml.join("\n")).ok()
}

fn is_name(name: &str, separators: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    name.len() <= 64
        && name.starts_with(is_plain)
        && name.ends_with(is_plain)
        && name.chars().all(|letter| is_plain(letter) || separators.contains(letter))
        && !name.contains("--")
        && !name.contains("..")
}

/// A file with a JSON pointer into it.
pub(super) fn pointer(file: &str, keys: &[&str]) -> String {
    keys.iter()
        .fold(format!("{file}#"), |pointer, key| format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")))
}

#[derive(Debug, Serialize, thiserror::Error)]
#[error("'{}' and '{}' both have the {} '{name}'.", between[0], between[1], component.replace('_', " "))]
pub struct Conflict {
    pub component: &'static str,
    pub name: String,
    pub between: [String; 2],
}

/// The agent sees one set of servers and one of skills. `outlines` are those of `spec.plugins`.
pub fn find_conflict(spec: &HarnessSpec, outlines: &[Outline]) -> Option<Conflict> {
    let mut claims: Vec<_> = spec.plugins.iter().map(|plugin| ("plugin", &plugin.name, plugin.name.as_str())).collect();
    claims.extend(
        spec.mcp_servers
            .iter()
            .filter(|server| server.is_enabled())
            .map(|server| ("mcp_server", &server.name, "harness")),
    );
    claims.extend(spec.skills.iter().filter(|skill| skill.is_enabled()).map(|skill| ("skill", &skill.name, "harness")));
    for (plugin, outline) in spec.plugins.iter().zip(outlines).filter(|(plugin, _)| plugin.is_enabled()) {
        claims.extend(outline.mcp_servers.iter().map(|server| ("mcp_server", &server.name, plugin.name.as_str())));
        claims.extend(outline.skills.iter().map(|skill| ("skill", &skill.name, plugin.name.as_str())));
    }
    let mut owners = HashMap::new();
    claims.into_iter().find_map(|(component, name, owner)| {
        let first = owners.insert((component, name), owner)?;
        Some(Conflict { component, name: name.clone(), between: [first.to_owned(), owner.to_owned()] })
    })
}
