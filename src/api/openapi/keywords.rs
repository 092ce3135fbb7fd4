//! The JSON Schema keywords that utoipa cannot derive.

use serde_json::{Value, json};

use crate::api::harnesses::STRICT_SCHEMAS;

/// The types of event, each group with the fields that it always has.
pub const EVENT_TYPES: [(&[&str], &[&str]); 10] = [
    (
        &["response.created", "response.in_progress", "response.completed", "response.incomplete", "response.failed"],
        &["response"],
    ),
    (&["response.output_item.added", "response.output_item.done"], &["item"]),
    (&["response.content_part.added", "response.content_part.done"], &["content_index", "part"]),
    (&["response.output_text.delta"], &["content_index", "delta"]),
    (&["response.output_text.done"], &["content_index", "text"]),
    (&["response.output_text.annotation.added"], &["content_index", "annotation"]),
    (&["response.reasoning_summary_part.added", "response.reasoning_summary_part.done"], &["summary_index", "part"]),
    (&["response.reasoning_summary_text.delta"], &["summary_index", "delta"]),
    (&["response.function_call_arguments.delta"], &["delta"]),
    (&["response.function_call_arguments.done"], &["arguments"]),
];

/// Adds the keywords to the document's `components.schemas`.
pub fn add(schemas: &mut Value) {
    // utoipa reads serde's `tag` only on an enum.
    add_tag(at(schemas, "/Response"), "object", "response");
    add_tag(at(schemas, "/Citation/allOf/1"), "type", "container_file_citation");

    at(schemas, "/ServerSentEvent/properties/data")["contentSchema"] = json!({"$ref": "#/components/schemas/Event"});
    let groups =
        EVENT_TYPES.map(|(types, fields)| json!({"properties": {"type": {"enum": types}}, "required": fields}));
    at(schemas, "/Event/allOf").as_array_mut().expect("it is a list of schemas").push(json!({"oneOf": groups}));
    // `streaming::harness_feed` writes these into an event's text.
    for name in ["response_id", "session_id"] {
        at(schemas, "/Event/allOf/1/properties")[name] =
            json!({"type": "string", "description": "Only in a harness's feed."});
    }

    let sources = ["file_id", "file_data", "image_url"].map(|name| json!({"required": [name]}));
    // Inside an `allOf`, or generators of clients take each entry for an alternative to the object.
    at(schemas, "/InputFile")["allOf"] = json!([{"anyOf": sources}]);

    for (name, also_accepted) in STRICT_SCHEMAS {
        let schema = at(schemas, &format!("/{name}"));
        schema["additionalProperties"] = false.into();
        for names in also_accepted {
            schema["patternProperties"][format!("^({})$", names.join("|"))] = json!({});
        }
    }
}

fn add_tag(schema: &mut Value, field: &str, value: &str) {
    at(schema, "/properties")[field] = json!({"type": "string", "enum": [value]});
    at(schema, "/required").as_array_mut().expect("it is a list of names").push(field.into());
}

/// Panics if the derived schemas have changed their shape, which `make generate` and the tests then show.
fn at<'a>(schema: &'a mut Value, pointer: &str) -> &'a mut Value {
    schema.pointer_mut(pointer).unwrap_or_else(|| panic!("the derived schemas have no {pointer}"))
}
