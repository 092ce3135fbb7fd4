//! Templates: texts with placeholders such as `{{ item.name }}`, and the tasks whose fields are such texts.
//!
//! A value is put in as text and never read again. Where the result is itself a template, its braces are escaped.

mod items;
mod task;

pub use items::parse_items;
pub use task::{Sources, check, check_batch, check_items, quotes, sample, with_event, with_item};

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::text::clip;

pub const ITEM: &str = "item";
pub const EVENT: &str = "event";
pub const TASKS: &str = "tasks";

/// The most text that values may add to one task.
pub const MAX_FILLED_BYTES: usize = 1 << 20;

const OPENING: &str = "{{";
const ESCAPED_OPENING: &str = r#"{{ "{{" }}"#;

/// A reference to a value, such as `{{ event.issue.title }}`.
#[derive(Debug, PartialEq)]
pub struct Placeholder<'a> {
    /// As it was written.
    pub text: &'a str,
    /// Where the value comes from, such as `event`.
    pub source: &'a str,
    pub path: Vec<&'a str>,
}

#[derive(Debug, PartialEq)]
enum Part<'a> {
    Text(&'a str),
    Placeholder(Placeholder<'a>),
}

/// What a filled template is to be.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Text,
    /// Another source has yet to be filled in.
    Template,
}

/// Fills in the placeholders of one source, within a limit for all texts that it is used on.
pub struct Filler<'a> {
    source: &'static str,
    values: &'a Value,
    bytes_left: usize,
}

/// A template that stands for exactly this text.
pub fn escape(text: &str) -> String {
    text.replace(OPENING, ESCAPED_OPENING)
}

pub fn placeholders(template: &str) -> Result<Vec<Placeholder<'_>>, String> {
    let placeholder = |part| if let Part::Placeholder(placeholder) = part { Some(placeholder) } else { None };
    Ok(parse(template)?.into_iter().filter_map(placeholder).collect())
}

fn parse(template: &str) -> Result<Vec<Part<'_>>, String> {
    const STEP: &str = r#"\.([\w-]+)|\["([^"\n]+)"\]"#;
    static STEPS: LazyLock<Regex> = LazyLock::new(|| Regex::new(STEP).unwrap());
    static BRACES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r#"^\{{\{{\s*(?:"\{{\{{"|(?<source>[a-z]+)(?<path>(?:{STEP})*))\s*\}}\}}"#)).unwrap()
    });
    let mut parts = Vec::new();
    let mut rest = template;
    while let Some(start) = rest.find(OPENING) {
        // In a run of braces, the last two open the placeholder.
        let start = start + rest[start..].bytes().take_while(|byte| *byte == b'{').count() - OPENING.len();
        let Some(found) = BRACES.captures(&rest[start..]) else {
            let shown = clip(rest[start..].lines().next().unwrap_or_default(), 40);
            return Err(format!("'{shown}' is not a placeholder. For two braces as text, write {ESCAPED_OPENING}"));
        };
        let text = found.get_match().as_str();
        parts.push(Part::Text(&rest[..start]));
        parts.push(match (found.name("source"), found.name("path")) {
            (Some(source), Some(path)) => {
                let path = STEPS.captures_iter(path.as_str()).map(|step| step.extract::<1>().1[0]).collect();
                Part::Placeholder(Placeholder { text, source: source.as_str(), path })
            }
            _ => Part::Text(OPENING),
        });
        rest = &rest[start + text.len()..];
    }
    parts.push(Part::Text(rest));
    Ok(parts)
}

impl<'a> Filler<'a> {
    pub fn new(source: &'static str, values: &'a Value) -> Self {
        Self { source, values, bytes_left: MAX_FILLED_BYTES }
    }

    pub fn fill(&mut self, template: &str, form: Form) -> Result<String, String> {
        let mut filled = String::new();
        // Escaped as a whole, since two pieces could make a pair of braces between them.
        let mut text = String::new();
        for part in parse(template)? {
            match part {
                Part::Text(piece) => text += piece,
                Part::Placeholder(placeholder) if placeholder.source == self.source => {
                    text += &self.read(&placeholder)?
                }
                Part::Placeholder(later) if form == Form::Template => {
                    filled += &escape(&std::mem::take(&mut text));
                    filled += later.text;
                }
                Part::Placeholder(unknown) => return Err(format!("{} cannot be used here", unknown.text)),
            }
        }
        Ok(if form == Form::Template { filled + &escape(&text) } else { text })
    }

    /// A string as it is, nothing for null, and anything else as JSON.
    fn read(&mut self, placeholder: &Placeholder<'_>) -> Result<String, String> {
        let mut value = self.values;
        for step in &placeholder.path {
            let next = value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?));
            value = next.ok_or_else(|| format!("{} has no value: {}", placeholder.text, describe_lack(value, step)))?;
        }
        let text = match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let too_long = || format!("{} makes the task longer than {MAX_FILLED_BYTES} bytes", placeholder.text);
        self.bytes_left = self.bytes_left.checked_sub(text.len()).ok_or_else(too_long)?;
        Ok(text)
    }
}

fn describe_lack(value: &Value, step: &str) -> String {
    match value.as_object().filter(|fields| !fields.is_empty()) {
        Some(fields) => {
            let names: Vec<_> = fields.keys().map(String::as_str).collect();
            format!("there is no '{step}' among {}", clip(&names.join(", "), 200))
        }
        None => format!("there is no '{step}'"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded;

    fn fill(template: &str) -> Result<String, String> {
        let event = json!({"a": {"b-c": "x", "d.e": [1, {"f": true}]}, "none": null});
        Filler::new(EVENT, &event).fill(template, Form::Text)
    }

    #[test]
    fn a_path_leads_to_any_kind_of_value() {
        assert_eq!(fill(r#"{{event.a.b-c}} {{ event.a["d.e"].1 }}{{ event.none }}"#).unwrap(), r#"x {"f":true}"#);
        assert_eq!(fill(r#"{{{ event.a.b-c }}} {{ "{{" }} y }}"#).unwrap(), "{x} {{ y }}");
    }

    #[test]
    fn a_mistake_is_named() {
        for (template, said) in [
            ("{{ event.b }}", "no 'b' among a, none"),
            ("{{ event.none.b }}", "no 'b'"),
            ("{{ event.a }", "'{{ event.a }' is not a placeholder"),
            ("{{ .Title }}", "is not a placeholder"),
            ("{{ evnt.a }}", "{{ evnt.a }} cannot be used here"),
        ] {
            assert!(fill(template).unwrap_err().contains(said), "{template}");
        }
    }

    #[test]
    fn a_value_cannot_be_multiplied_without_end() {
        let event = json!("x".repeat(MAX_FILLED_BYTES / 2));
        let mut filler = Filler::new(EVENT, &event);
        assert!(filler.fill("{{ event }}{{ event }}", Form::Text).is_ok());
        assert!(filler.fill("{{ event }}", Form::Text).unwrap_err().contains("longer"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_value_stays_text_through_a_later_filling(
            [before, first, second] in prop::array::uniform3(r#"(\{|\}|"| |item|\.a|\{\{ item \}\}){0,8}"#),
        ) {
            let template = escape(&before) + "{{ event.0 }}{{ event.1 }}{{ item }}{{ event.0 }}";
            let half = Filler::new(EVENT, &json!([first, second])).fill(&template, Form::Template).unwrap();
            let whole = Filler::new(ITEM, &json!("I")).fill(&half, Form::Text).unwrap();
            prop_assert_eq!(whole, format!("{before}{first}{second}I{first}"));
        }
    }
}
