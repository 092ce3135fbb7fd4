//! Skills: instructions that a model reads when it needs them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use parking_lot::Mutex;
use serde::Deserialize;

use super::config::Config;
use super::sandbox::{Access, resolve};
use super::{Engine, MountKind, front_matter};
use crate::text::{clip, from_saved};

/// The folders in which a repository keeps its own skills.
pub(crate) const REPOSITORY_SKILLS: [&str; 2] = [".agents/skills", ".claude/skills"];
const MAX_HITS: usize = 15;
const MAX_BUNDLED_FILES: usize = 200;

/// What is known of a skill before it is read.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Skill {
    /// For a mounted skill, its folder's path in the mount.
    #[serde(skip)]
    pub name: String,
    /// When it is of use.
    pub description: String,
    /// Its version, if it names one.
    pub version: Option<String>,
}

/// A store of skills.
#[async_trait]
pub trait SkillProvider: Send + Sync {
    /// All skills.
    async fn list(&self) -> anyhow::Result<Vec<Skill>>;

    /// The text that the model is to follow.
    async fn read(&self, name: &str) -> anyhow::Result<String>;

    /// Skills that match any word of `query`, the best first.
    async fn search(&self, query: &str) -> anyhow::Result<Vec<Skill>> {
        let query = query.to_lowercase();
        let score = |skill: &Skill| {
            let text = format!("{} {}", skill.name, skill.description).to_lowercase();
            query.split_whitespace().filter(|word| text.contains(word)).count()
        };
        let mut skills = self.list().await?;
        skills.retain(|skill| self.is_allowed(&skill.name) && score(skill) > 0);
        skills.sort_by_cached_key(|skill| std::cmp::Reverse(score(skill)));
        skills.truncate(MAX_HITS);
        Ok(skills)
    }

    /// Drops whatever is cached.
    async fn refresh(&self) -> anyhow::Result<()> {
        Ok(())
    }

    /// A skill that is not allowed is neither listed nor read.
    fn is_allowed(&self, _name: &str) -> bool {
        true
    }
}

/// The skills of each mount, by its alias.
#[derive(Default)]
pub(super) struct Index(Mutex<HashMap<String, Arc<Vec<Skill>>>>);

impl Index {
    pub fn forget(&self, alias: Option<&str>) {
        self.0.lock().retain(|known, _| alias.is_some_and(|alias| alias != known));
    }
}

/// The skills of the mounts, and then those of the workspace.
pub(super) struct Mounted(pub Engine);

impl Mounted {
    fn mounts(&self) -> Vec<(String, PathBuf, Arc<Vec<Skill>>)> {
        let config = self.0.config();
        let mut index = self.0.0.skills.0.lock();
        let mounts = config.mounts().filter(|mount| mount.kind == MountKind::Skills).map(|mount| {
            let root = config.locate(&mount.path);
            let skills = index.entry(mount.alias.clone()).or_insert_with(|| Arc::new(scan(&root, "", 2))).clone();
            (mount.alias.clone(), root, skills)
        });
        mounts.chain(of_repository(&config)).collect()
    }
}

pub(super) fn has_source(config: &Config) -> bool {
    config.skills.is_some()
        || config.mounts().any(|mount| mount.kind == MountKind::Skills)
        || REPOSITORY_SKILLS.iter().any(|folder| config.workspace.join(folder).is_dir())
}

/// They are not cached, since a checkout changes them. A link must not bring in what the tools could not read.
fn of_repository(config: &Config) -> [(String, PathBuf, Arc<Vec<Skill>>); 2] {
    REPOSITORY_SKILLS.map(|folder| {
        let root = config.workspace.join(folder);
        let mut skills = scan(&root, "", 1);
        skills.retain(|skill| resolve(config, &format!("{folder}/{}/SKILL.md", skill.name), Access::Read).is_ok());
        (folder.to_owned(), root, Arc::new(skills))
    })
}

#[async_trait]
impl SkillProvider for Mounted {
    async fn list(&self) -> anyhow::Result<Vec<Skill>> {
        let mut skills: Vec<_> = self.mounts().iter().flat_map(|(.., skills)| skills.iter().cloned()).collect();
        skills.sort_by(|one, other| one.name.cmp(&other.name));
        skills.dedup_by(|one, other| one.name == other.name);
        Ok(skills)
    }

    async fn read(&self, name: &str) -> anyhow::Result<String> {
        let found = self.mounts().into_iter().find(|(.., skills)| skills.iter().any(|skill| skill.name == name));
        let (alias, root, _) = found.with_context(|| format!("there is no skill '{name}'"))?;
        let folder = root.join(name);
        let text = from_saved(&std::fs::read(folder.join("SKILL.md"))?);
        let walk =
            ignore::WalkBuilder::new(&folder).standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp).build();
        let files = walk.flatten().filter(|entry| entry.path().is_file() && entry.path() != folder.join("SKILL.md"));
        let paths =
            files.filter_map(|file| Some(format!("\n{alias}/{}", file.path().strip_prefix(&root).ok()?.display())));
        let bundled: String = paths.take(MAX_BUNDLED_FILES).collect();
        Ok(if bundled.is_empty() { text } else { format!("{text}\n\nThe files of this skill:{bundled}") })
    }

    async fn refresh(&self) -> anyhow::Result<()> {
        self.0.refresh_mount(None);
        Ok(())
    }
}

fn scan(folder: &Path, prefix: &str, levels: u32) -> Vec<Skill> {
    let mut skills = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let Some(own) = entry.file_name().into_string().ok().filter(|own| !own.starts_with('.')) else { continue };
        let name = format!("{prefix}{own}");
        // Reading a pipe or a device would never end.
        match Some(entry.path().join("SKILL.md"))
            .filter(|file| file.is_file())
            .and_then(|file| std::fs::read(file).ok())
        {
            Some(document) => {
                let document = from_saved(&document);
                let skill = front_matter::parse(&document).map_or_else(|_| by_its_line(&document), |(skill, _)| skill);
                let description = clip(&skill.description.split_whitespace().collect::<Vec<_>>().join(" "), 1024);
                skills.push(Skill { name, description, ..skill });
            }
            None if levels > 1 => skills.extend(scan(&entry.path(), &format!("{name}/"), levels - 1)),
            None => {}
        }
    }
    skills
}

/// Many published skills have a colon in an unquoted description, which is not YAML.
fn by_its_line(document: &str) -> Skill {
    let description = document.lines().find_map(|line| line.strip_prefix("description:")).unwrap_or_default();
    Skill { description: description.to_owned(), ..Skill::default() }
}
