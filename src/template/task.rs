//! A task's spec as a template: which field may read which source, and filling them all.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{EVENT, Filler, Form, ITEM, Part, Placeholder, TASKS, parse, placeholders};
use crate::crd::{HarnessTaskSpec, Item};

/// An event comes from outside. So it fills only texts, and nothing that picks a harness, a credential or a command.
const EVENT_FIELDS: [&str; 10] = [
    "input",
    "instructions",
    "user",
    "metadata",
    "git.url",
    "git.ref",
    "git.branch",
    "git.commitMessage",
    "git.pullRequest",
    "git.author",
];

const MAX_TITLE_CHARS: usize = 250;

/// What can be quoted of an earlier task.
const QUOTABLE: [&str; 8] =
    ["output", "structuredOutput", "pullRequestUrl", "branch", "commit", "phase", "reason", "message"];

/// What a template will be filled from, besides the tasks that it needs.
#[derive(Clone, Copy)]
pub struct Sources {
    pub item: bool,
    pub event: bool,
}

/// Finds the mistakes that show without any values.
pub fn check(template: &HarnessTaskSpec, sources: Sources) -> Result<(), String> {
    let refusal = |field: &str, placeholder: &Placeholder<'_>| match placeholder.source {
        ITEM if sources.item => None,
        ITEM => Some("only a batch has items"),
        EVENT if !sources.event => Some("only a trigger has events"),
        EVENT if !EVENT_FIELDS.iter().any(|allowed| is_within(field, allowed)) => {
            Some("an event may fill only input, instructions, user, metadata and the texts under git")
        }
        EVENT if field == "git.url" && template.git.as_ref().is_some_and(|git| git.secret().is_some()) => {
            Some("an event may not choose where a credential is sent; put the credential on the harness")
        }
        EVENT => None,
        TASKS if field == "input" && template.needs.is_some() => None,
        TASKS => Some("only the input of a task that has needs can quote tasks"),
        _ => Some("a placeholder begins with item, event or tasks"),
    };
    rewrite(template, |field, text| {
        for placeholder in placeholders(text)? {
            if let Some(why) = refusal(field, &placeholder) {
                return Err(format!("{} cannot be used here, since {why}", placeholder.text));
            }
        }
        Ok(text.to_owned())
    })?;
    // An item may complete the names in `needs`, so those of a batch are checked once it is filled in.
    if sources.item { Ok(()) } else { quotes(template).map(drop) }
}

/// Finds the mistakes in a batch's template.
pub fn check_batch(template: &HarnessTaskSpec, items: &[Item]) -> Result<(), String> {
    check(template, Sources { item: true, event: false }).map_err(|why| format!("template.{why}"))?;
    check_items(template, items)?;
    let first = items.first().map(|item| with_item(template, item).and_then(|task| quotes(&task).map(drop)));
    first.unwrap_or(Ok(())).map_err(|why| format!("With item 1, template.{why}"))
}

/// Finds the first item that lacks a value which the template reads. It reads the template once, however many they are.
pub fn check_items(template: &HarnessTaskSpec, items: &[Item]) -> Result<(), String> {
    // One placeholder for each path, with its field.
    let mut read = BTreeMap::new();
    rewrite(template, |field, text| {
        for placeholder in placeholders(text)?.into_iter().filter(|placeholder| placeholder.source == ITEM) {
            read.entry(json!(placeholder.path).to_string()).or_insert((field.to_owned(), placeholder.text.to_owned()));
        }
        Ok(text.to_owned())
    })?;
    for (number, item) in (1..).zip(items) {
        let item = json!(item);
        for (field, placeholder) in read.values() {
            let filled = Filler::new(ITEM, &item).fill(placeholder, Form::Text);
            filled.map_err(|why| format!("With item {number}, template.{field}: {why}"))?;
        }
    }
    Ok(())
}

/// The placeholders with which a task's input quotes others. The input of one without `needs` is plain text.
pub fn quotes(task: &HarnessTaskSpec) -> Result<Vec<Placeholder<'_>>, String> {
    let input = task.input.as_deref().filter(|_| task.needs.is_some()).unwrap_or_default();
    let mut quotes = placeholders(input).map_err(|why| format!("input: {why}"))?;
    quotes.retain(|placeholder| placeholder.source == TASKS);
    for Placeholder { text, path, .. } in &quotes {
        if !task.needs.iter().flatten().any(|name| path.first() == Some(&name.as_str())) {
            return Err(format!("input: {text} does not name a task in needs"));
        }
        if !path.get(1).is_some_and(|field| QUOTABLE.contains(field)) {
            return Err(format!("input: {text} must go on with one of {}", QUOTABLE.join(", ")));
        }
    }
    Ok(quotes)
}

/// The task of one item of a batch.
pub fn with_item(template: &HarnessTaskSpec, item: &Item) -> Result<HarnessTaskSpec, String> {
    let item = json!(item);
    let mut filler = Filler::new(ITEM, &item);
    rewrite(template, |field, text| filler.fill(text, form_in_task(template, field)))
}

/// The task for an event, or with [`Form::Template`] the template of a batch.
pub fn with_event(template: &HarnessTaskSpec, event: &Value, form: Form) -> Result<HarnessTaskSpec, String> {
    let mut filler = Filler::new(EVENT, event);
    rewrite(template, |field, text| {
        filler.fill(text, if form == Form::Template { form } else { form_in_task(template, field) })
    })
}

/// A task such as the template makes, for Kubernetes to check in a dry run.
pub fn sample(template: &HarnessTaskSpec) -> Result<HarnessTaskSpec, String> {
    rewrite(template, |field, text| {
        let parts = parse(text)?;
        let has_placeholder = parts.iter().any(|part| matches!(part, Part::Placeholder(_)));
        if has_placeholder && (field.ends_with(".url") || ["git.readOnly", "git.repositories"].contains(&field)) {
            return Ok("https://example.com/x".into());
        }
        Ok(parts.iter().map(|part| if let Part::Text(text) = part { *text } else { "x" }).collect())
    })
}

fn form_in_task(template: &HarnessTaskSpec, field: &str) -> Form {
    if field == "input" && template.needs.is_some() { Form::Template } else { Form::Text }
}

fn is_within(field: &str, outer: &str) -> bool {
    field.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Replaces each string of the spec. `change` gets the field's path, without the positions in lists.
fn rewrite(
    template: &HarnessTaskSpec,
    mut change: impl FnMut(&str, &str) -> Result<String, String>,
) -> Result<HarnessTaskSpec, String> {
    let mut fields = json!(template);
    rewrite_within("", &mut fields, &mut change)?;
    let mut task: HarnessTaskSpec = serde_json::from_value(fields).map_err(|error| error.to_string())?;
    // So that an item or an event can leave these to their defaults.
    task.check.take_if(|check| check.command.trim().is_empty());
    let in_git = task.git.iter_mut().flat_map(|git| [&mut git.start, &mut git.branch, &mut git.commit_message]);
    for text in [&mut task.model, &mut task.instructions, &mut task.user].into_iter().chain(in_git) {
        text.take_if(|text| text.is_empty());
    }
    // An issue's title can be longer than a pull request's may be.
    let title = task.git.as_mut().and_then(|git| git.pull_request.as_mut()?.title.as_mut());
    if let Some(title) = title.filter(|title| title.chars().count() > MAX_TITLE_CHARS && !title.contains("{{")) {
        *title = title.chars().take(MAX_TITLE_CHARS).collect();
    }
    Ok(task)
}

fn rewrite_within(
    field: &str,
    value: &mut Value,
    change: &mut impl FnMut(&str, &str) -> Result<String, String>,
) -> Result<(), String> {
    match value {
        Value::String(text) => *text = change(field, text).map_err(|why| format!("{field}: {why}"))?,
        Value::Array(values) => values.iter_mut().try_for_each(|value| rewrite_within(field, value, change))?,
        Value::Object(fields) => {
            for (name, value) in fields {
                rewrite_within(format!("{field}.{name}").trim_start_matches('.'), value, change)?;
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(fields: Value) -> HarnessTaskSpec {
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn an_event_fills_texts_and_chooses_nothing() {
        let checked = |fields| check(&spec(fields), Sources { item: false, event: true });
        let value = "{{ event.a }}";
        let secret = json!({"name": "s", "key": "k"});
        assert!(checked(json!({"input": value, "git": {"url": value, "pullRequest": {"title": value}}})).is_ok());
        for (field, refused) in [
            ("harness", json!({"harness": value})),
            ("model", json!({"model": value})),
            ("continues", json!({"continues": value})),
            ("check.command", json!({"check": {"command": value}})),
            ("files.configMap", json!({"files": [{"configMap": value}]})),
            ("notify.url", json!({"notify": [{"url": value, "secretRef": secret}]})),
            ("git.repositories", json!({"git": {"repositories": [value]}})),
            ("git.secretRef.name", json!({"git": {"secretRef": {"name": value, "key": "k"}}})),
            ("git.url", json!({"git": {"url": value, "secretRef": secret}})),
        ] {
            assert!(checked(refused).unwrap_err().starts_with(&format!("{field}: ")), "{field}");
        }
    }

    #[test]
    fn an_events_text_reaches_the_agent_unchanged_through_a_batch_and_a_pipeline() {
        let said = r#"{{ item.a }} {{ tasks.plan.output }} {{ "{{" }}"#;
        let template = spec(json!({"needs": ["plan"], "input": "{{ event }}|{{ item.a }}|{{ tasks.plan.output }}"}));
        let of_batch = with_event(&template, &json!(said), Form::Template).unwrap();
        let task = with_item(&of_batch, &Item::from([("a".into(), said.into())])).unwrap();
        let tasks = json!({"plan": {"output": said}});
        let input = Filler::new(TASKS, &tasks).fill(task.input.as_ref().unwrap(), Form::Text).unwrap();
        assert_eq!(input, [said; 3].join("|"));
    }

    #[test]
    fn the_item_that_lacks_a_key_is_named() {
        let items = [Item::from([("a".into(), "1".into())]), Item::from([("b".into(), "2".into())])];
        let said = check_items(&spec(json!({"input": "{{ item.a }}"})), &items).unwrap_err();
        assert_eq!(said, "With item 2, template.input: {{ item.a }} has no value: there is no 'a' among b");
    }

    #[test]
    fn only_a_task_with_needs_quotes_and_only_those() {
        let count = |fields| quotes(&spec(fields)).map(|quotes| quotes.len());
        assert_eq!(count(json!({"continues": "a", "input": "{{ tasks.a.output }} {{"})), Ok(0));
        assert_eq!(count(json!({"needs": ["a"], "input": "{{ tasks.a.structuredOutput.b }}"})), Ok(1));
        assert!(count(json!({"needs": ["a"], "input": "{{ tasks.b.output }}"})).is_err());
        assert!(count(json!({"needs": ["a"], "input": "{{ tasks.a.outptu }}"})).is_err());
    }
}
