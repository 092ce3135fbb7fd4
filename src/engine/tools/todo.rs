//! The main agent's list of things to do, and a subagent's plan.

use std::path::PathBuf;

use anyhow::ensure;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Tool, ToolContext, schema};
use crate::engine::AgentBuilder;
use crate::engine::session::replace_file;

pub const PLANNING_TOOLS: [&str; 4] = ["todowrite", "create_plan", "update_plan_progress", "revise_plan"];

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Plan {
    steps: Vec<String>,
    done: usize,
}

#[derive(Deserialize)]
struct List {
    todos: String,
}

#[derive(Deserialize)]
struct Steps {
    steps: Vec<String>,
}

#[derive(Deserialize)]
struct Done {
    completed_steps: usize,
}

pub fn read_settings(context: &ToolContext, agent: &mut AgentBuilder) {
    let steps = schema(&[("steps", "string[]", "In order.")]);
    let tools = if context.depth == 0 {
        let list = schema(&[(
            "todos",
            "string",
            "The whole list in Markdown, one item a line: - [ ] open, - [/] under way, - [x] done.",
        )]);
        vec![
            Tool::blocking(
                "todoread",
                "Returns your to-do list, which lasts for the whole session.",
                schema(&[]),
                read,
            ),
            Tool::blocking(
                "todowrite",
                "Replaces your to-do list. Keep one for work of three steps or more: have one item under way at a time, and tick each as soon as it is verified.",
                list,
                write,
            ),
        ]
    } else {
        vec![
            Tool::blocking(
                "create_plan",
                "Sets out the steps of a task that has several.",
                steps.clone(),
                |context, Steps { steps }| change(context, |plan| *plan = Plan { steps, done: 0 }),
            ),
            Tool::blocking(
                "update_plan_progress",
                "Records how far your plan has come.",
                schema(&[("completed_steps", "integer", "How many are done in all.")]),
                |context, Done { completed_steps }| {
                    change(context, |plan| plan.done = completed_steps.min(plan.steps.len()))
                },
            ),
            Tool::blocking(
                "revise_plan",
                "Replaces the steps of your plan that are not done.",
                steps,
                |context, Steps { steps }| change(context, |plan| drop(plan.steps.splice(plan.done.., steps))),
            ),
        ]
    };
    agent.tools.extend(tools.into_iter().map(Tool::read_only));
}

fn path(context: &ToolContext) -> PathBuf {
    context.run.config.harness_home().join("sessions").join(context.session()).join("TODO.md")
}

fn read(context: &ToolContext, _: IgnoredAny) -> anyhow::Result<String> {
    let list = std::fs::read_to_string(path(context)).unwrap_or_default();
    Ok(format!("{list}\n{}", tally(&list)).trim().to_owned())
}

fn write(context: &ToolContext, List { todos }: List) -> anyhow::Result<String> {
    replace_file(&path(context), todos.as_bytes())?;
    Ok(tally(&todos))
}

fn change(context: &ToolContext, change: impl FnOnce(&mut Plan)) -> anyhow::Result<String> {
    let mut plan = context.plan.lock();
    change(&mut plan);
    ensure!(!plan.steps.is_empty(), "there is no plan; give create_plan at least one step");
    let line = |(index, step): (usize, &String)| format!("- [{}] {step}\n", if index < plan.done { 'x' } else { ' ' });
    let list: String = plan.steps.iter().enumerate().map(line).collect();
    Ok(format!("{list}{}", tally(&list)))
}

fn tally(list: &str) -> String {
    let items = list.lines().filter_map(|line| {
        line.trim_start_matches(|mark: char| mark.is_ascii_digit() || " \t-*+.".contains(mark))
            .strip_prefix('[')?
            .split_once(']')
    });
    let items: Vec<_> = items.filter(|(mark, _)| matches!(*mark, " " | "/" | "x" | "X")).collect();
    let count = |wanted: &str| items.iter().filter(|(mark, _)| mark.eq_ignore_ascii_case(wanted)).count();
    let next =
        items.iter().find(|(mark, _)| matches!(*mark, " " | "/")).map(|(_, text)| format!(" Next: {}", text.trim()));
    format!("{} done, {} under way, {} open.{}", count("x"), count("/"), count(" "), next.unwrap_or_default())
}
