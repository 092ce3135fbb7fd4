//! The definitions of subagents: built in, mounted, and generated.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::ensure;
use parking_lot::Mutex;
use serde::{Deserialize, Deserializer};
use serde_json::json;

use super::config::{Config, is_name, strings};
use super::{MountKind, PermissionRule, front_matter, prompts};
use crate::text::from_saved;

const MAX_GENERATED: usize = 100;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Definition {
    pub description: String,
    pub model: Option<String>,
    /// `None` means all that the parent has.
    #[serde(deserialize_with = "names")]
    pub tools: Option<Vec<String>>,
    #[serde(deserialize_with = "names")]
    pub disallowed_tools: Option<Vec<String>>,
    pub hidden: bool,
    pub permission_rules: Vec<PermissionRule>,
    #[serde(skip)]
    pub prompt: String,
}

/// A list, or names with commas between them.
fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Names {
        List(Vec<String>),
        Line(String),
    }
    Ok(Option::deserialize(deserializer)?.map(|names| match names {
        Names::List(names) => names,
        Names::Line(line) => strings(line.split(',').map(str::trim)),
    }))
}

/// The subagents that the tool `generate` has made.
#[derive(Default)]
pub struct Registry(Mutex<BTreeMap<String, Definition>>);

impl Registry {
    /// Built-in definitions win over mounted ones, and those over the model's own.
    pub fn all(&self, config: &Config) -> BTreeMap<String, Definition> {
        let mut all = self.0.lock().clone();
        let mounted = config.mounts().filter(|mount| mount.kind == MountKind::Agents);
        for folder in
            [config.harness_home().join("agents")].into_iter().chain(mounted.map(|mount| config.locate(&mount.path)))
        {
            all.extend(folder.read_dir().into_iter().flatten().flatten().filter_map(|file| read(&file.path())));
        }
        all.extend(built_in());
        all
    }

    pub fn register(&self, config: &Config, name: &str, definition: Definition, saves: bool) -> anyhow::Result<()> {
        ensure!(is_name(name), "a name has 1 to 64 letters, digits, '_' and '-'");
        ensure!(!self.all(config).contains_key(name), "a subagent named '{name}' exists already");
        ensure!(self.0.lock().len() < MAX_GENERATED, "there are {MAX_GENERATED} generated subagents already");
        if saves {
            // JSON is YAML, and needs no care over what the text holds.
            let description = json!(definition.description);
            let tools = json!(definition.tools);
            let document = format!(
                "---\nname: {}\ndescription: {description}\ntools: {tools}\n---\n{}\n",
                json!(name),
                definition.prompt
            );
            super::session::replace_file(
                &config.harness_home().join(format!("agents/{name}.md")),
                document.as_bytes(),
            )?;
        }
        self.0.lock().insert(name.to_owned(), definition);
        Ok(())
    }
}

fn read(path: &Path) -> Option<(String, Definition)> {
    let name = path.file_name()?.to_str()?.strip_suffix(".md").filter(|_| path.is_file())?;
    let document = from_saved(&std::fs::read(path).ok()?);
    let parsed = front_matter::parse::<Definition>(&document);
    let (definition, prompt) =
        parsed.inspect_err(|error| tracing::warn!(?path, %error, "a subagent is left out")).ok()?;
    Some((name.to_owned(), Definition { prompt: prompt.to_owned(), ..definition }))
}

fn built_in() -> [(String, Definition); 5] {
    let reading = "ls read grep glob skill webfetch websearch codesearch";
    [
        ("general", "Carries out a self-contained task of several steps, changes included.", "*", prompts::GENERAL),
        (
            "explore",
            "Finds code and answers questions about it. Changes nothing.",
            &format!("code {reading}"),
            prompts::EXPLORE,
        ),
        ("plan", "Designs a change and returns its steps. Changes nothing.", reading, prompts::PLAN),
        ("bash", "Runs commands and reports what matters of their output.", "ls read bash", prompts::BASH),
        ("git-summary", "Writes the subject of a commit.", "", prompts::GIT_SUMMARY),
    ]
    .map(|(name, description, tools, prompt)| {
        let definition = Definition {
            description: description.into(),
            tools: Some(strings(tools.split_whitespace())),
            hidden: tools.is_empty(),
            prompt: prompt.into(),
            ..Definition::default()
        };
        (name.to_owned(), definition)
    })
}
