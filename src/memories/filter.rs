//! The conditions that a recall sets on a record's fields.

use std::cmp::Ordering;

use serde_json::{Value, json};

use super::view::Times;
use super::{Result, invalid, terms, time};
use crate::store::MemoryRecord;

const MAX_CONDITIONS: usize = 100;
const FIELDS: [&str; 5] = ["type", "title", "attributes", "time", "written_by"];

#[derive(Debug)]
pub enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Condition { path: Vec<String>, op: Op, value: Value },
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Op {
    Eq,
    In,
    Gt,
    Gte,
    Lt,
    Lte,
    Contains,
}

impl Filter {
    pub fn parse(given: &Value) -> Result<Self> {
        Self::parse_part(given, &mut 0)
    }

    fn parse_part(given: &Value, count: &mut usize) -> Result<Self> {
        *count += given["value"].as_array().map_or(1, |list| list.len().max(1));
        if *count > MAX_CONDITIONS {
            return invalid(format!("'filters' can have at most {MAX_CONDITIONS} conditions and listed values."));
        }
        let mut parts = |list: &[Value]| list.iter().map(|part| Self::parse_part(part, count)).collect::<Result<_>>();
        match (&given["and"], &given["or"], &given["field"]) {
            (Value::Array(all), Value::Null, Value::Null) => parts(all).map(Self::All),
            (Value::Null, Value::Array(any), Value::Null) => parts(any).map(Self::Any),
            (Value::Null, Value::Null, Value::String(field)) => Self::condition(field, &given["op"], &given["value"]),
            _ => invalid("A filter must have a 'field' and a 'value', or a list as its 'and' or its 'or'."),
        }
    }

    fn condition(field: &str, op: &Value, value: &Value) -> Result<Self> {
        let path: Vec<_> = field.split('.').map(str::to_owned).collect();
        if !FIELDS.contains(&path[0].as_str()) {
            return invalid(format!("A filter's 'field' must start with one of {}.", FIELDS.join(", ")));
        }
        match serde_json::from_value::<Option<Op>>(op.clone()).map(|op| op.unwrap_or(Op::Eq)) {
            Err(_) => invalid("A filter's 'op' must be eq, in, gt, gte, lt, lte or contains."),
            Ok(Op::In) if !value.is_array() => invalid("A filter with 'in' needs a list as its 'value'."),
            Ok(op) => Ok(Self::Condition { path, op, value: value.clone() }),
        }
    }

    /// The terms that every record has which passes, by which the index narrows a search.
    pub fn required_terms(&self) -> Vec<String> {
        match self {
            Self::All(all) => all.iter().flat_map(Self::required_terms).collect(),
            Self::Condition { path, op: Op::Eq, value } if path.len() == 2 && path[0] == "attributes" => {
                terms::of_attribute(&path[1], value).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn accepts(&self, record: &MemoryRecord) -> bool {
        let body = &record.body;
        self.holds_for(&json!({
            "type": record.kind,
            "title": body.title,
            "attributes": body.attributes,
            "time": Times::of(record),
            "written_by": body.written_by,
        }))
    }

    fn holds_for(&self, fields: &Value) -> bool {
        let (path, op, wanted) = match self {
            Self::All(all) => return all.iter().all(|part| part.holds_for(fields)),
            Self::Any(any) => return any.iter().any(|part| part.holds_for(fields)),
            Self::Condition { path, op, value } => (path, op, value),
        };
        let held = path.iter().fold(fields, |value, name| &value[name]);
        let order = |wanted| compare(held, wanted, path[0] == "time");
        let equals = |wanted| order(wanted).map_or(held == wanted, Ordering::is_eq);
        match op {
            Op::Eq => equals(wanted),
            Op::In => wanted.as_array().into_iter().flatten().any(equals),
            Op::Gt => order(wanted).is_some_and(Ordering::is_gt),
            Op::Gte => order(wanted).is_some_and(Ordering::is_ge),
            Op::Lt => order(wanted).is_some_and(Ordering::is_lt),
            Op::Lte => order(wanted).is_some_and(Ordering::is_le),
            Op::Contains => match (held, wanted) {
                (Value::String(text), Value::String(part)) => text.to_lowercase().contains(&part.to_lowercase()),
                (Value::Array(items), _) => items.contains(wanted),
                _ => false,
            },
        }
    }
}

fn compare(held: &Value, wanted: &Value, is_time: bool) -> Option<Ordering> {
    match (held, wanted) {
        (Value::Number(held), Value::Number(wanted)) => match held.as_i128().zip(wanted.as_i128()) {
            Some((held, wanted)) => Some(held.cmp(&wanted)),
            None => held.as_f64()?.partial_cmp(&wanted.as_f64()?),
        },
        (Value::String(held), Value::String(wanted)) if is_time => Some(time::parse(held)?.cmp(&time::parse(wanted)?)),
        (Value::String(held), Value::String(wanted)) => Some(held.cmp(wanted)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operator_compares_by_the_kind_of_its_field() {
        let fields = json!({
            "attributes": {"size": 10, "account": "Acme Ltd", "tags": ["a"], "deep": {"on": true}},
            "time": {"valid_from": "2026-03-01T00:00:00Z"},
        });
        for (field, op, value, holds) in [
            ("attributes.size", "eq", json!(10.0), true),
            ("attributes.size", "gt", json!(9), true),
            ("attributes.size", "lt", json!("11"), false),
            ("attributes.size", "in", json!([1, 10]), true),
            ("attributes.absent", "lte", json!(1), false),
            ("attributes.account", "contains", json!("ACME"), true),
            ("attributes.tags", "contains", json!("a"), true),
            ("attributes.deep.on", "eq", json!(true), true),
            ("time.valid_from", "eq", json!("2026-03-01"), true),
            ("time.valid_from", "gte", json!("2026-03-01T00:30:00+01:00"), true),
        ] {
            let condition = json!({"field": field, "op": op, "value": value});
            let filter = Filter::parse(&json!({"or": [{"and": [condition]}]})).unwrap();
            assert_eq!(filter.holds_for(&fields), holds, "{condition}");
        }
    }

    #[test]
    fn a_filter_that_could_only_be_ignored_is_refused() {
        for given in [json!({}), json!([]), json!({"field": "colour"}), json!({"field": "type", "op": "like"})] {
            assert!(Filter::parse(&given).is_err(), "{given}");
        }
    }
}
