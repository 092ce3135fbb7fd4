//! What a trigger makes of a time or an event. It calls nothing, so that `uhpctl` can show the same.

mod filter;
mod timetable;

pub use filter::Filter;
pub use timetable::Timetable;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::crd::{GitSpec, HarnessBatchSpec, HarnessTaskSpec, HarnessTriggerSpec};
use crate::template::{self, EVENT, Form, Sources};
use crate::text::clip;

/// What one firing starts.
pub enum Work {
    Task(HarnessTaskSpec),
    Batch(HarnessBatchSpec),
}

/// Finds the mistakes in a trigger that show without an event.
pub fn check(trigger: &HarnessTriggerSpec) -> Result<(), String> {
    let sources = Sources { item: trigger.batch.is_some(), event: true };
    template::check(&trigger.template, sources).map_err(in_template)?;
    if let Some(items) = trigger.batch.as_ref().and_then(|batch| batch.items.as_ref()) {
        template::check_items(&trigger.template, items)?;
    }
    if let Some(filter) = trigger.webhook.as_ref().and_then(|webhook| webhook.filter.as_ref()) {
        Filter::compile(filter)?;
    }
    if let Some(schedule) = &trigger.schedule {
        // Each of its events has the same fields.
        work(trigger, &Timetable::parse(schedule)?.event(0))?;
    }
    Ok(())
}

pub fn work(trigger: &HarnessTriggerSpec, event: &Value) -> Result<Work, String> {
    let fill = |form| template::with_event(&trigger.template, event, form).map_err(in_template);
    let Some(settings) = trigger.batch.clone() else { return fill(Form::Text).map(Work::Task) };
    let template = fill(Form::Template)?;
    Ok(Work::Batch(HarnessBatchSpec { template, settings, suspend: None, cancel: None }))
}

/// The event of a firing that someone asks for without giving one: for a schedule the present time.
pub fn default_event(trigger: &HarnessTriggerSpec) -> Value {
    let timetable = trigger.schedule.as_ref().and_then(|schedule| Timetable::parse(schedule).ok());
    timetable.map_or_else(|| json!({}), |timetable| timetable.event(Timestamp::now().as_millisecond()))
}

/// Whether an event has a say in the repository.
pub fn lets_event_choose_repository(trigger: &HarnessTriggerSpec) -> bool {
    let url = trigger.template.git.as_ref().and_then(|git| git.url.as_deref()).unwrap_or_default();
    template::placeholders(url).is_ok_and(|found| found.iter().any(|placeholder| placeholder.source == EVENT))
}

impl Work {
    /// The task, or the template of the batch's tasks.
    pub fn task(&self) -> &HarnessTaskSpec {
        match self {
            Self::Task(task) | Self::Batch(HarnessBatchSpec { template: task, .. }) => task,
        }
    }

    /// Refuses a repository that is neither the harness's own nor among its patterns.
    pub fn check_repository(&self, of_harness: Option<&GitSpec>) -> Result<(), String> {
        let url = self.task().git.as_ref().and_then(|git| git.url.as_deref()).unwrap_or_default();
        if of_harness.is_some_and(|git| git.has_url(url) || git.has_pattern_for(url)) {
            return Ok(());
        }
        Err(format!("The event chose the repository '{}', which is not among the harness's", clip(url, 256)))
    }
}

fn in_template(why: String) -> String {
    format!("template.{why}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_cannot_choose_a_repository_outside_the_harnesss_patterns() {
        let template = json!({"input": "x", "git": {"url": "https://a.example/{{ event.name }}"}});
        let trigger: HarnessTriggerSpec = serde_json::from_value(json!({"template": template})).unwrap();
        let git = serde_json::from_value(json!({"repositories": ["https://a.example/acme/*"]})).unwrap();
        assert!(lets_event_choose_repository(&trigger));
        for (name, is_allowed) in [("acme/shop", true), ("other/shop", false), ("acme/../other", false), ("", false)] {
            let work = work(&trigger, &json!({"name": name})).unwrap();
            assert_eq!(work.check_repository(Some(&git)).is_ok(), is_allowed, "{name}");
            assert!(work.check_repository(None).is_err());
        }
    }

    #[test]
    fn a_schedules_template_is_checked_against_its_event() {
        let checked = |input: &str| {
            let trigger = json!({"template": {"input": input}, "schedule": {"cron": "@daily"}});
            check(&serde_json::from_value(trigger).unwrap())
        };
        assert_eq!(checked("{{ event.date }}"), Ok(()));
        assert!(checked("{{ event.day }}").unwrap_err().contains("among time, date"));
    }
}
