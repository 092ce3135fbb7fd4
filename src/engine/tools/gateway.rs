//! Shows a model less of a catalogue the larger it is, and gives it tools to look up the rest.

use std::sync::Arc;

use anyhow::Context;
use serde_json::Value;

use super::{Tool, schema};
use crate::engine::AgentBuilder;
use crate::text::clip;

const MAX_NAMED: usize = 100;
const MAX_HITS: usize = 10;

pub struct Entry {
    pub name: String,
    /// What it is also known by. Of several with the same, the last wins.
    pub short_name: String,
    pub summary: String,
    pub detail: String,
}

pub struct Gateway {
    pub entries: Vec<Entry>,
    pub title: &'static str,
    /// The names of the tools for a call, a detail and a search.
    pub tools: [&'static str; 3],
    /// The argument that names an entry.
    pub argument: &'static str,
    pub max_summarised: usize,
}

impl Gateway {
    /// Up to this many entries are shown whole.
    pub const MAX_DIRECT: usize = 8;

    /// The index of the entry that a call's arguments name.
    pub fn find(&self, arguments: &Value) -> anyhow::Result<usize> {
        let name = arguments[self.argument].as_str().with_context(|| format!("{} is missing", self.argument))?;
        let full = self.entries.iter().rposition(|entry| entry.name.eq_ignore_ascii_case(name));
        full.or_else(|| self.entries.iter().rposition(|entry| entry.short_name.eq_ignore_ascii_case(name)))
            .with_context(|| format!("there is no '{name}'"))
    }

    pub fn disclose(self: &Arc<Self>, agent: &mut AgentBuilder) {
        let ([call, detail, search], count, entries) = (self.tools, self.entries.len(), self.entries.iter());
        let listing = match count {
            ..=Self::MAX_DIRECT => entries.map(|entry| format!("- {}: {}\n", entry.name, entry.detail)).collect(),
            _ if count <= self.max_summarised => entries.map(summary).collect(),
            _ if count <= MAX_NAMED => entries.map(|entry| entry.name.as_str()).collect::<Vec<_>>().join(", "),
            _ => format!("There are {count}. Find them with {search}."),
        };
        let advice = if count > Self::MAX_DIRECT {
            format!(", after reading their parameters with {detail}")
        } else {
            String::new()
        };
        agent.instruction(format!("# {}\nUse these through {call}{advice}.\n{listing}", self.title));
        if count > Self::MAX_DIRECT {
            let gateway = self.clone();
            let look_up = move |_, arguments: Value| {
                std::future::ready(gateway.find(&arguments).map(|index| gateway.entries[index].detail.clone()))
            };
            let description = format!("Returns the description and the parameters of one of the {}.", self.title);
            agent.tool(
                Tool::new(detail, &description, schema(&[(self.argument, "string", "Its name.")]), look_up).read_only(),
            );
        }
        if count > self.max_summarised {
            let gateway = self.clone();
            let find = move |_, arguments: Value| std::future::ready(gateway.search(&arguments));
            let description = format!("Finds {} that match all of the keywords.", self.title);
            agent.tool(
                Tool::new(search, &description, schema(&[("keyword", "string", "One or more words.")]), find)
                    .read_only(),
            );
        }
    }

    fn search(&self, arguments: &Value) -> anyhow::Result<String> {
        let keywords = arguments["keyword"].as_str().context("keyword is missing")?.to_lowercase();
        let matches = |entry: &&Entry| {
            let text = format!("{} {}", entry.name, entry.summary).to_lowercase();
            keywords.split_whitespace().all(|word| text.contains(word))
        };
        let hits: String = self.entries.iter().filter(matches).take(MAX_HITS).map(summary).collect();
        Ok(if hits.is_empty() { "Nothing matches all of the keywords.".to_owned() } else { hits })
    }
}

fn summary(entry: &Entry) -> String {
    format!("- {}: {}\n", entry.name, clip(entry.summary.trim().lines().next().unwrap_or_default(), 200))
}
