//! Brings an MCP tool's schema into the form that all providers take: a plain object at the top.

use serde_json::{Map, Value, json};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// References may form cycles, and fan out.
const MAX_BRANCHES: u32 = 200;

/// The result may accept more than `schema` does. The server checks the arguments itself.
pub fn plain_object(schema: &Value) -> Value {
    let mut merged = Merged { root: schema, properties: Map::new(), required: Vec::new(), branches: 0 };
    merged.add(schema, true);
    let mut plain = schema.as_object().cloned().unwrap_or_default();
    plain.retain(|key, _| {
        !COMBINATORS.contains(&key.as_str()) && !["$ref", "not", "enum", "required"].contains(&key.as_str())
    });
    plain.insert("type".into(), "object".into());
    plain.insert("properties".into(), merged.properties.into());
    if !merged.required.is_empty() {
        plain.insert("required".into(), merged.required.into());
    }
    plain.into()
}

struct Merged<'a> {
    root: &'a Value,
    properties: Map<String, Value>,
    required: Vec<Value>,
    branches: u32,
}

impl Merged<'_> {
    /// What only one of several alternatives requires is optional.
    fn add(&mut self, schema: &Value, always_applies: bool) {
        self.branches += 1;
        if self.branches > MAX_BRANCHES {
            return;
        }
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let known = self.properties.entry(name).or_insert_with(|| property.clone());
            if known != property && !always_applies {
                *known = json!({"anyOf": [known.take(), property]});
            }
        }
        for name in schema["required"].as_array().into_iter().flatten() {
            if always_applies && !self.required.contains(name) {
                self.required.push(name.clone());
            }
        }
        let root = self.root;
        if let Some(target) = schema["$ref"].as_str().and_then(|name| root.pointer(name.strip_prefix('#')?)) {
            self.add(target, always_applies);
        }
        for combinator in COMBINATORS {
            for branch in schema[combinator].as_array().into_iter().flatten() {
                self.add(branch, always_applies && combinator == "allOf");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_schema_becomes_an_object_with_properties() {
        let with = |name: &str, value: u32| json!({"properties": {name: {"const": value}}, "required": [name]});
        for (schema, properties, required) in [
            (Value::Null, json!({}), Value::Null),
            (json!({"type": ["object", "null"], "properties": null, "required": null}), json!({}), Value::Null),
            (json!({"$ref": "#"}), json!({}), Value::Null),
            (with("a", 1), json!({"a": {"const": 1}}), json!(["a"])),
            (
                json!({"allOf": [{"$ref": "#/$defs/a"}], "anyOf": [with("b", 2)], "$defs": {"a": with("a", 1)}}),
                json!({"a": {"const": 1}, "b": {"const": 2}}),
                json!(["a"]),
            ),
            (
                json!({"oneOf": [with("a", 1), with("a", 2)]}),
                json!({"a": {"anyOf": [{"const": 1}, {"const": 2}]}}),
                Value::Null,
            ),
        ] {
            let plain = plain_object(&schema);
            assert_eq!(
                [&plain["type"], &plain["properties"], &plain["required"]],
                [&json!("object"), &properties, &required]
            );
            assert!(COMBINATORS.iter().all(|key| plain.get(key).is_none()), "{plain}");
        }
    }
}
