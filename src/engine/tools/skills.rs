//! The skill tools, which disclose less the more skills there are.

use std::sync::Arc;

use anyhow::ensure;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Tool, ToolContext, schema};
use crate::engine::skills::{Mounted, has_source};
use crate::engine::{AgentBuilder, Skill, SkillProvider};

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Asked {
    query: String,
}

pub async fn read_settings(context: &ToolContext, agent: &mut AgentBuilder) {
    if !has_source(&context.run.config) || !context.grants.permit("skillread") {
        return;
    }
    let skills = allowed(context)
        .await
        .inspect_err(|error| tracing::warn!("skills are left out: {error:#}"))
        .unwrap_or_default();
    let mut tools = vec![
        Tool::new(
            "skillread",
            "Returns a skill's instructions and the paths of its files.",
            schema(&[("name", "string", "The skill's name.")]),
            read,
        ),
        Tool::new("skillrefresh", "Looks for skills again, after some were added or changed.", schema(&[]), refresh),
    ];
    let listing = match skills.len() {
        0..=30 => described(&skills),
        31..=100 => {
            let list = |context: ToolContext, _: IgnoredAny| async move { Ok(described(&allowed(&context).await?)) };
            tools.push(Tool::new("skilllist", "Lists all skills with their descriptions.", schema(&[]), list));
            skills.iter().map(|skill| skill.name.as_str()).collect::<Vec<_>>().join(", ")
        }
        count => {
            tools.push(Tool::new(
                "skillsearch",
                "Finds skills that match any of the keywords.",
                schema(&[("query", "string", "Keywords.")]),
                search,
            ));
            format!("There are {count}. Find them with skillsearch.")
        }
    };
    agent.tools.extend(tools.into_iter().map(Tool::read_only));
    if !skills.is_empty() {
        agent.instruction(format!("# Skills\nA skill holds instructions for one kind of work. If one fits the task, read it with skillread before you start, and follow it.\n{listing}"));
    }
}

fn provider(context: &ToolContext) -> Arc<dyn SkillProvider> {
    context.run.config.skills.clone().unwrap_or_else(|| Arc::new(Mounted(context.run.engine.clone())))
}

async fn allowed(context: &ToolContext) -> anyhow::Result<Vec<Skill>> {
    let provider = provider(context);
    Ok(provider.list().await?.into_iter().filter(|skill| provider.is_allowed(&skill.name)).collect())
}

fn described(skills: &[Skill]) -> String {
    skills.iter().map(|skill| format!("- {}: {}\n", skill.name, skill.description)).collect()
}

async fn read(context: ToolContext, Named { name }: Named) -> anyhow::Result<String> {
    let provider = provider(&context);
    ensure!(provider.is_allowed(&name), "there is no skill '{name}'");
    Ok(crate::text::without_middle(&provider.read(&name).await?, super::MAX_OUTPUT_CHARS))
}

async fn search(context: ToolContext, Asked { query }: Asked) -> anyhow::Result<String> {
    let provider = provider(&context);
    let mut skills = provider.search(&query).await?;
    skills.retain(|skill| provider.is_allowed(&skill.name));
    Ok(if skills.is_empty() { "No skill matches.".to_owned() } else { described(&skills) })
}

async fn refresh(context: ToolContext, _: IgnoredAny) -> anyhow::Result<String> {
    provider(&context).refresh().await?;
    let skills = allowed(&context).await?;
    Ok(format!(
        "There are {} skills.\n{}",
        skills.len(),
        if skills.len() <= 30 { described(&skills) } else { String::new() }
    ))
}
