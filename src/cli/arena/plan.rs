//! What a comparison consists of.

use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use serde_json::Value;

use crate::template::parse_items;

pub struct Plan {
    pub entrants: Vec<Entrant>,
    pub tasks: Vec<Task>,
    /// How often each entrant gets each task.
    pub runs: u32,
    /// The uploads, as parts of a message.
    pub files: Vec<Value>,
}

pub struct Entrant {
    pub name: String,
    pub harness_id: Option<String>,
    pub model: Option<String>,
}

pub struct Task {
    pub input: String,
    pub check: Option<String>,
}

/// One run of a plan, by the places of its entrant and its task.
#[derive(Clone, Copy)]
pub struct Slot {
    pub entrant: usize,
    pub task: usize,
    /// From 1.
    pub run: u32,
}

impl Plan {
    /// Round by round, so that no entrant has all the slow moments.
    pub fn slots(&self) -> Vec<Slot> {
        let rounds = (1..=self.runs).flat_map(|run| (0..self.tasks.len()).map(move |task| (run, task)));
        rounds
            .flat_map(|(run, task)| (0..self.entrants.len()).map(move |entrant| Slot { entrant, task, run }))
            .collect()
    }
}

/// `check` is for those that have none of their own.
pub fn read_tasks(path: &Path, check: Option<&String>) -> anyhow::Result<Vec<Task>> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let items = parse_items(&bytes).map_err(|why| anyhow!("{} {why}", path.display()))?;
    let mut tasks = Vec::new();
    for (number, mut item) in (1..).zip(items) {
        let input = item.remove("input").filter(|input| !input.trim().is_empty());
        let input = input.with_context(|| format!("task {number} in {} has no input", path.display()))?;
        let check = item.remove("check").filter(|check| !check.trim().is_empty()).or(check.cloned());
        ensure!(item.is_empty(), "task {number} in {} may have only input and check", path.display());
        tasks.push(Task { input, check });
    }
    Ok(tasks)
}
