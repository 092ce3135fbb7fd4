//! The tools `task`, `multitask` and `generate`.

use serde::Deserialize;

use super::{Tool, ToolContext, schema, with_items};
use crate::engine::AgentBuilder;
use crate::engine::subagents::Definition;

/// A subagent may have subagents, and those may not.
const MAX_DEPTH: u32 = 2;

pub fn read_settings(context: &ToolContext, agent: &mut AgentBuilder) {
    let run = &context.run;
    if !run.config.options.subagent_enabled() || context.depth >= MAX_DEPTH {
        return;
    }
    let task = [
        ("agent_name", "string", "Which subagent."),
        (
            "prompt",
            "string",
            "All that it needs to know, and what it is to report. It sees nothing of this conversation.",
        ),
        ("description", "string", "The task in a few words."),
    ];
    let numbered = schema(&[&task[..], &[("index", "integer", "Its number in this batch.")]].concat());
    let definition = schema(&[
        ("name", "string", "Letters, digits, _ and -."),
        ("description", "string", "What it is for."),
        ("systemPrompt", "string", "Its instructions."),
        ("tools?", "string[]", "Which of your tools it gets. Default: all."),
        ("skills?", "string[]", "Accepted, without effect."),
        ("saveToFile?", "boolean", "Keep it for later sessions."),
    ]);
    agent.tools.extend([
        Tool::of_the_loop(
            "task",
            "Has a subagent carry out a task in a context of its own, and returns its report.",
            schema(&task),
        ),
        Tool::of_the_loop(
            "multitask",
            "Runs tasks at the same time. They must not depend on each other or change the same files.",
            with_items(schema(&[("tasks", "object[]", "At most five is best.")]), "tasks", numbered),
        ),
        Tool::blocking(
            "generate",
            "Defines a new subagent for task, when none of the others fits.",
            definition,
            generate,
        ),
    ]);
    if context.grants.permit("task") {
        let listed = run.engine.0.subagents.all(&run.config).into_iter().filter(|(_, definition)| !definition.hidden);
        let lines: String =
            listed.map(|(name, definition)| format!("\n- {name}: {}", definition.description)).collect();
        agent.instruction(format!("# Subagents\nDelegate work whose details you will not need, such as a wide search. Do small things yourself.{lines}"));
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Generating {
    name: String,
    description: String,
    system_prompt: String,
    tools: Option<Vec<String>>,
    save_to_file: Option<bool>,
}

fn generate(context: &ToolContext, arguments: Generating) -> anyhow::Result<String> {
    let Generating { name, description, system_prompt: prompt, tools, save_to_file } = arguments;
    let engine = &context.run.engine;
    let definition = Definition { description, prompt, tools, ..Definition::default() };
    engine.0.subagents.register(&engine.config(), &name, definition, save_to_file == Some(true))?;
    Ok(format!("The subagent {name} is ready for task."))
}
