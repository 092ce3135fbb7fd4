//! Facts that change: where a new value falls among the earlier values of the same subject and predicate.

use serde_json::Value;

use super::terms;
use crate::store::{MemoryRecord, RecordBody};

/// The term that all values of one subject and predicate share, if only one of them holds at a time.
pub fn series(body: &RecordBody) -> Option<String> {
    let subject = body.references.iter().find(|reference| reference.rel == "subject")?;
    let predicate = body.attributes.get("predicate")?.as_str().filter(|_| holds_one(body))?.to_lowercase();
    let words: Vec<_> = predicate.split([' ', '_', '-']).filter(|word| !word.is_empty()).collect();
    Some(format!("#series {} {}", subject.record_id, words.join(" ")))
}

pub fn holds_one(body: &RecordBody) -> bool {
    body.attributes.get("holds").is_some_and(|holds| holds == "one")
}

/// A value, and when it was true.
#[derive(Clone, Debug)]
pub struct Span {
    value: String,
    pub from: i64,
    to: Option<i64>,
}

impl Span {
    pub fn of(record: &MemoryRecord) -> Self {
        let body = &record.body;
        let value = match body.attributes.get("value") {
            Some(Value::String(text)) => text.trim().to_lowercase(),
            Some(other) => other.to_string(),
            None => terms::texts(body).collect(),
        };
        Self { value, from: body.valid_from.unwrap_or(record.written_at), to: body.valid_to }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Placement {
    /// The positions of the values that end where the new one begins.
    pub closed: Vec<usize>,
    /// The positions of the other values that began at the same time.
    pub conflicts: Vec<usize>,
    /// When the new one ends.
    pub to: Option<i64>,
}

pub fn place(new: &Span, others: &[Span]) -> Placement {
    let mut placement = Placement { to: new.to, ..Placement::default() };
    for (position, other) in others.iter().enumerate() {
        let differs = other.value != new.value;
        if other.from > new.from {
            placement.to = Some(placement.to.map_or(other.from, |to| to.min(other.from)));
        } else if differs && other.from == new.from {
            placement.conflicts.push(position);
        } else if differs && other.to.is_none_or(|to| to > new.from) {
            placement.closed.push(position);
        }
    }
    placement
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_repeat_ends_nothing_and_a_rival_of_the_same_moment_conflicts() {
        let span = |value: &str, from| Span { value: value.into(), from, to: None };
        assert_eq!(place(&span("a", 2), &[span("a", 1)]), Placement::default());
        let placement = place(&span("b", 2), &[span("a", 1), span("c", 2), span("b", 2), span("d", 5)]);
        assert_eq!(placement, Placement { closed: vec![0], conflicts: vec![1], to: Some(5) });
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn in_whatever_order_values_arrive_each_ends_where_the_next_begins(
            starts in Just((0..7).collect::<Vec<i64>>()).prop_shuffle(),
        ) {
            let mut spans: Vec<Span> = Vec::new();
            for from in starts {
                let new = Span { value: from.to_string(), from, to: None };
                let placement = place(&new, &spans);
                for position in placement.closed {
                    spans[position].to = Some(from);
                }
                spans.push(Span { to: placement.to, ..new });
            }
            prop_assert!(spans.iter().all(|span| span.to == (span.from < 6).then_some(span.from + 1)), "{spans:?}");
        }
    }
}
