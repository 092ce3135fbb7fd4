//! `uhpctl render`: what a trigger or a batch would make, by the operator's own rules.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, bail};
use clap::Args;
use kube::ResourceExt;
use serde::Serialize;
use serde_json::Value;

use super::output;
use crate::crd::{HarnessBatch, HarnessTask, HarnessTrigger, Item, item_task_name};
use crate::template;
use crate::text::from_saved;
use crate::trigger::{self, Filter, Work};
use crate::uhp::parse_object;

#[derive(Args)]
pub struct Options {
    /// A file with a HarnessTrigger or a HarnessBatch. Other resources in it are passed over
    manifest: PathBuf,
    /// A file with a sample event, in JSON [default: for a schedule, the present time]
    #[arg(long, value_name = "PATH")]
    event: Option<PathBuf>,
    /// The event's type, which a forge sends in a header, such as `issues`
    #[arg(long, value_name = "TYPE", default_value = "")]
    event_type: String,
    /// A file with the items, for a batch that takes them from a ConfigMap
    #[arg(long, value_name = "PATH")]
    items: Option<PathBuf>,
}

/// Fails for a mistake, and for an event that the filter turns away.
pub fn show(options: &Options) -> anyhow::Result<ExitCode> {
    let path = options.manifest.display();
    let documents: Vec<Value> = serde_saphyr::from_multiple(&from_saved(&read(&options.manifest)?))
        .with_context(|| format!("{path} is not YAML"))?;
    let mut rendered = Vec::new();
    for document in documents {
        let what = format!("{} '{}'", super::text(&document["kind"]), super::text(&document["metadata"]["name"]));
        let made = match document["kind"].as_str() {
            Some("HarnessTrigger") => {
                serde_json::from_value(document).map_err(Into::into).and_then(|each| of_trigger(&each, options))
            }
            Some("HarnessBatch") => {
                serde_json::from_value(document).map_err(Into::into).and_then(|each| of_batch(&each, options))
            }
            _ => continue,
        };
        rendered.extend(made.context(what)?);
    }
    anyhow::ensure!(!rendered.is_empty(), "{path} has no HarnessTrigger or HarnessBatch");
    output::print(&rendered.join("---\n"))?;
    Ok(ExitCode::SUCCESS)
}

pub fn read_event(path: &Path) -> anyhow::Result<Value> {
    let event = parse_object(from_saved(&read(path)?).as_bytes());
    event.map(Value::Object).map_err(|error| anyhow!("{} is no event: {}", path.display(), error.error.message))
}

fn of_trigger(trigger: &HarnessTrigger, options: &Options) -> anyhow::Result<Vec<String>> {
    let spec = &trigger.spec;
    trigger::check(spec).map_err(anyhow::Error::msg)?;
    let event = match &options.event {
        Some(path) => read_event(path)?,
        None if spec.webhook.is_some() => bail!("it takes webhooks, so give a sample with --event"),
        None => trigger::default_event(spec),
    };
    if let Some(filter) = spec.webhook.as_ref().and_then(|webhook| webhook.filter.as_ref()) {
        let admitted = Filter::compile(filter).and_then(|filter| filter.admits(&event, &options.event_type));
        admitted.map_err(|why| {
            anyhow!("an event of the type '{}' like this would be ignored. {why}", options.event_type)
        })?;
    }
    let name = format!("{}-sample", trigger.name_any());
    match trigger::work(spec, &event).map_err(anyhow::Error::msg)? {
        Work::Task(task) => Ok(vec![yaml(&HarnessTask::new(&name, task))?]),
        Work::Batch(batch) => of_batch(&HarnessBatch::new(&name, batch), options),
    }
}

fn of_batch(batch: &HarnessBatch, options: &Options) -> anyhow::Result<Vec<String>> {
    let items: Vec<Item> = match (&options.items, &batch.spec.settings.items) {
        (Some(path), _) => template::parse_items(&read(path)?).map_err(|why| anyhow!("{} {why}", path.display()))?,
        (None, Some(items)) => items.to_vec(),
        (None, None) => bail!("its items are in a ConfigMap, so give them with --items"),
    };
    template::check_batch(&batch.spec.template, &items).map_err(anyhow::Error::msg)?;
    let task = |(number, item)| {
        let spec = template::with_item(&batch.spec.template, item).map_err(anyhow::Error::msg)?;
        yaml(&HarnessTask::new(&item_task_name(&batch.name_any(), number, 1), spec))
    };
    (1..).zip(&items).map(task).collect()
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn yaml(resource: &impl Serialize) -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string(resource)?)
}
