//! The tools `task` and `multitask`. They are part of the loop, since a subagent can suspend it.

use futures::future::join_all;
use serde::Deserialize;
use tokio::sync::Semaphore;

use super::agent::Agent;
use super::progress::{Child, Item, Progress};
use super::turns::Halt;
use crate::engine::{Call, Message};

/// More tasks than this wait for a place.
const MAX_CONCURRENT: usize = 8;

#[derive(Deserialize)]
struct Task {
    agent_name: String,
    prompt: String,
    #[serde(default)]
    description: String,
    index: Option<i64>,
}

impl Agent {
    /// The inner result is the call's.
    pub async fn delegate(&self, item: &mut Item) -> Result<Result<String, String>, Halt> {
        if item.children.is_empty() {
            match self.children(&item.call) {
                Ok(children) => item.children = children,
                Err(error) => return Ok(Err(format!("the arguments are wrong: {error}"))),
            }
        }
        let places = Semaphore::new(MAX_CONCURRENT);
        let mut work = Vec::new();
        for child in item.children.iter_mut().filter(|child| child.report.is_none()) {
            work.push(self.supervise(child, &places));
        }
        let halts = join_all(work).await.into_iter().filter_map(Result::err);
        if let Some(halt) = halts.min_by_key(|halt| matches!(halt, Halt::Suspended)) {
            return Err(halt);
        }
        let reports = item.children.iter().filter_map(|child| {
            Some(match child.report.as_ref()? {
                Ok(text) => format!("{} succeeded:\n{text}", child.heading),
                Err(why) => format!("{} failed: {why}", child.heading),
            })
        });
        let text = reports.collect::<Vec<_>>().join("\n\n");
        Ok(if item.children.iter().any(|child| matches!(child.report, Some(Ok(_)))) { Ok(text) } else { Err(text) })
    }

    fn children(&self, call: &Call) -> anyhow::Result<Vec<Child>> {
        let tasks = match call.name.as_str() {
            "multitask" => Vec::deserialize(&call.arguments["tasks"])?,
            _ => vec![Task::deserialize(&call.arguments)?],
        };
        anyhow::ensure!(
            !tasks.is_empty() && tasks.iter().all(|task| !task.prompt.trim().is_empty()),
            "each task needs a prompt"
        );
        let child = |Task { agent_name, prompt, description, index }| Child {
            heading: format!(
                "Task {}'{description}' of the subagent {agent_name}",
                index.map(|index| format!("{index} ")).unwrap_or_default()
            ),
            agent: agent_name,
            progress: Progress::new(vec![Message::user(prompt)], &self.run().config),
            report: None,
        };
        Ok(tasks.into_iter().map(child).collect())
    }

    async fn supervise(&self, child: &mut Child, places: &Semaphore) -> Result<(), Halt> {
        let _place = places.acquire().await;
        let engine = &self.run().engine;
        let Some(definition) = engine.0.subagents.all(&engine.config()).remove(&child.agent) else {
            child.report = Some(Err("there is no such subagent".into()));
            return Ok(());
        };
        let result = match self.child(&child.agent, definition).await {
            Ok(agent) => agent.drive(&mut child.progress).await,
            Err(error) => Err(Halt::Failed(error)),
        };
        child.report = Some(match result {
            Ok(answer) => Ok(answer),
            Err(Halt::Failed(error)) => Err(error.to_string()),
            Err(halt) => return Err(halt),
        });
        child.progress = Progress::default();
        Ok(())
    }
}
