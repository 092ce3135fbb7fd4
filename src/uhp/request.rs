//! The body of `POST /v1/responses`.

use serde_json::{Map, Value};

use super::{ApiError, Format, GitRequest, Input, id};
use crate::provider::{Allowance, Effort, Tool};

/// The longest timeout that a task can have: seven days.
pub const MAX_TIMEOUT_SECONDS: u32 = 604_800;
pub const MAX_STEP: u32 = i32::MAX as u32;
/// The limit on a request's metadata, which is repeated in three events of every stream.
pub const MAX_METADATA_BYTES: usize = 64 * 1024;
/// The limit on a check's command. Linux takes no argument longer than 128 KiB.
const MAX_CHECK_BYTES: usize = 64 * 1024;
/// The limit on a body's nesting: deep enough for any real use, and shallow enough to stay readable inside a response
/// or an event.
const MAX_DEPTH: usize = 64;
/// The limit on a body's values. Parsed JSON takes far more memory than its text.
const MAX_VALUES: usize = 100_000;

/// Metadata keys that the server writes.
const RESERVED_METADATA: [&str; 22] = [
    "session_id",
    "ignored_fields",
    "requested_model",
    "model_fallback",
    "model_fallback_reason",
    "branched_from",
    "handed_off_from",
    "voided_input_requests",
    "uhpop_mcp_unavailable",
    "uhpop_refusals",
    "uhpop_repairs",
    "uhpop_not_enforced",
    "uhpop_git",
    "uhpop_git_note",
    "uhpop_budget",
    "uhpop_setup",
    "uhpop_check",
    "uhpop_environment_report",
    "uhpop_environment_version",
    "uhpop_primed_tokens",
    "environment",
    "memory",
];

/// How a task follows on from its previous response.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Continuation {
    #[default]
    Continue,
    /// Carries on with the work of an interrupted turn.
    Resume,
    /// Answers the question that it ended on.
    Answer,
    /// In a new session, with the files and the conversation as they were then.
    Branch,
    /// In a new session on any harness, with those files and a summary.
    Handoff,
}

/// A task to run. Other fields have no effect, and are named in the response's `metadata.ignored_fields`.
// The `schema` attributes give each field's name and form in the body, where those differ from what it is read into.
#[derive(Debug, Default)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
pub struct TaskRequest {
    #[cfg_attr(feature = "operator", schema(value_type = super::schema::TaskInput))]
    pub input: Input,
    pub model: Option<String>,
    pub instructions: Option<String>,
    /// The response whose session this task continues.
    pub previous_response_id: Option<String>,
    /// Whether the task follows on from `previous_response_id` in a new session.
    #[cfg_attr(feature = "operator", schema(rename = "branch", value_type = Option<bool>))]
    pub continuation: Continuation,
    #[cfg_attr(feature = "operator", schema(minimum = 1, maximum = 2147483647))]
    pub max_step: Option<u32>,
    #[cfg_attr(feature = "operator", schema(minimum = 1, maximum = 604800))]
    pub timeout_seconds: Option<u32>,
    /// The end user. A new session belongs to them, and each has a memory of their own on base `builtin`.
    pub user: Option<String>,
    /// The limit on output tokens for the whole task.
    #[cfg_attr(feature = "operator", schema(minimum = 1, maximum = 2147483647))]
    pub max_output_tokens: Option<u32>,
    #[cfg_attr(feature = "operator", schema(rename = "reasoning", value_type = Option<super::schema::ReasoningOptions>))]
    pub effort: Option<Effort>,
    /// The form that the answer must have.
    #[cfg_attr(feature = "operator", schema(rename = "text", value_type = Option<super::schema::TextOptions>))]
    pub format: Option<Value>,
    #[cfg_attr(feature = "operator", schema(rename = "uhpop_budget", value_type = Option<super::schema::TaskBudget>))]
    pub budget: Allowance,
    /// A shell command to run in the workspace once the agent has finished, in place of the harness's check.
    #[cfg_attr(feature = "operator", schema(rename = "uhpop_check", min_length = 1, max_length = 65536))]
    pub check: Option<String>,
    #[cfg_attr(feature = "operator", schema(rename = "uhpop_git"))]
    pub git: Option<GitRequest>,
    #[cfg_attr(feature = "operator", schema(value_type = Option<bool>))]
    pub stream: bool,
    /// Whether to answer at once. It needs `store` or `stream`.
    #[cfg_attr(feature = "operator", schema(value_type = Option<bool>))]
    pub background: bool,
    #[cfg_attr(feature = "operator", schema(value_type = Option<bool>, default = true))]
    pub store: bool,
    #[cfg_attr(feature = "operator", schema(value_type = Option<super::schema::RequestMetadata>))]
    pub metadata: Map<String, Value>,
    /// A harness's id or name, from `metadata.harness_id`.
    #[cfg_attr(feature = "operator", schema(ignore))]
    pub harness: Option<String>,
    /// An environment's id, from `metadata.environment`.
    #[cfg_attr(feature = "operator", schema(ignore))]
    pub environment: Option<String>,
    /// A memory's id, from `metadata.memory`.
    #[cfg_attr(feature = "operator", schema(ignore))]
    pub memory: Option<String>,
    /// The caller's trace, from a header.
    #[cfg_attr(feature = "operator", schema(ignore))]
    pub traceparent: Option<String>,
    /// The caller's own functions, which only `/openai/v1` takes.
    #[cfg_attr(feature = "operator", schema(ignore))]
    pub functions: Vec<Tool>,
    /// The paths of the fields that have no effect.
    #[cfg_attr(feature = "operator", schema(ignore))]
    pub ignored_fields: Vec<String>,
}

impl TaskRequest {
    pub fn parse(body: &[u8]) -> Result<Self, ApiError> {
        Self::from_object(parse_object(body)?)
    }

    pub fn from_object(map: Map<String, Value>) -> Result<Self, ApiError> {
        Self::from_fields(Fields { map, prefix: "" })
    }

    /// Whether a key of the metadata is not a caller's own data.
    pub fn is_reserved_metadata(key: &str) -> bool {
        key == "harness_id" || RESERVED_METADATA.contains(&key)
    }

    /// The body of `POST /v1/responses/{id}/handoff`.
    pub fn parse_handoff(body: &[u8], id: &str) -> Result<Self, ApiError> {
        let mut map = parse_object(body)?;
        if map.insert("previous_response_id".into(), id.into()).is_some_and(|other| !other.is_null() && other != id) {
            return Err(ApiError::invalid_field("previous_response_id", "must be left out, since the path gives it"));
        }
        let request = Self::from_fields(Fields { map, prefix: "" })?;
        if request.harness.is_none() {
            return Err(ApiError::invalid_field("metadata.harness_id", "must name the harness that takes over"));
        }
        match request.continuation {
            Continuation::Continue => Ok(Self { continuation: Continuation::Handoff, ..request }),
            _ => Err(ApiError::invalid_input("A handoff can not branch, resume or answer.")),
        }
    }

    fn from_fields(mut fields: Fields) -> Result<Self, ApiError> {
        let mut metadata = Fields { map: fields.metadata()?, prefix: "metadata." };
        let input = fields.take("input").ok_or_else(|| ApiError::invalid_field("input", "is required"))?;
        let previous_response_id = fields.string("previous_response_id")?;
        let input = Input::parse(&input, previous_response_id.is_none())?;
        let continuation = match (fields.flag("branch")? == Some(true), input.is_resume, &previous_response_id) {
            (false, false, Some(_)) if input.answer.is_some() => Continuation::Answer,
            (false, false, None) if input.answer.is_some() => {
                return Err(ApiError::invalid_field("previous_response_id", "must name the response that asked"));
            }
            (true, ..) if input.answer.is_some() => {
                return Err(ApiError::invalid_field("branch", "cannot go with an input_response"));
            }
            (false, false, _) => Continuation::Continue,
            (true, false, Some(_)) => Continuation::Branch,
            (false, true, Some(_)) => Continuation::Resume,
            (true, true, _) => return Err(ApiError::invalid_field("branch", "cannot go with a resume item")),
            (true, false, None) => return Err(ApiError::invalid_field("branch", "needs previous_response_id")),
            (false, true, None) => {
                return Err(ApiError::invalid_field("previous_response_id", "must name the response to resume"));
            }
        };
        let mut reasoning = fields.object("reasoning", "reasoning.")?;
        let mut text = fields.object("text", "text.")?;
        let mut budget = fields.object("uhpop_budget", "uhpop_budget.")?;
        let usd = budget.typed("usd", "must be a number from 0", |value| value.as_f64().filter(|usd| *usd >= 0.0))?;
        let allowance = Allowance { tokens: budget.count("tokens", u32::MAX)?.map(u64::from), usd };
        if let Some(stray) = budget.unused().next() {
            return Err(ApiError::invalid_field(&stray, "is not a limit; there are tokens and usd"));
        }
        let mut request = Self {
            budget: allowance,
            git: fields.take("uhpop_git").map(git).transpose()?,
            check: fields.typed("uhpop_check", "must be a shell command of at most 64 KiB", |value| {
                let is_command =
                    |text: &&str| !text.trim().is_empty() && text.len() <= MAX_CHECK_BYTES && !text.contains('\0');
                value.as_str().filter(is_command).map(str::to_owned)
            })?,
            user: fields.string("user")?,
            max_output_tokens: fields.count("max_output_tokens", MAX_STEP)?,
            effort: reasoning.typed("effort", "must be none, minimal, low, medium, high, xhigh or max", |value| {
                serde_json::from_value(value).ok()
            })?,
            format: text.take("format").map(schema).transpose()?.flatten(),
            input,
            previous_response_id,
            continuation,
            harness: metadata.string("harness_id")?,
            environment: metadata.id("environment", id::ENVIRONMENT_PREFIX),
            memory: metadata.id("memory", id::MEMORY_PREFIX),
            model: fields.string("model")?,
            instructions: fields.string("instructions")?,
            max_step: fields.count("max_step", MAX_STEP)?,
            timeout_seconds: fields.count("timeout_seconds", MAX_TIMEOUT_SECONDS)?,
            stream: fields.flag("stream")?.unwrap_or(false),
            background: fields.flag("background")?.unwrap_or(false),
            store: fields.flag("store")?.unwrap_or(true),
            ..Self::default()
        };
        if request.background && !request.store && !request.stream {
            return Err(ApiError::invalid_field(
                "store",
                "must be true for a background task, or its result could not be read",
            ));
        }

        let unused = [fields, reasoning, text].into_iter().flat_map(Fields::unused);
        let reserved = RESERVED_METADATA.iter().filter(|key| metadata.take(key).is_some());
        request.ignored_fields = unused
            .chain(reserved.map(|key| format!("metadata.{key}")))
            .chain(std::mem::take(&mut request.input.ignored))
            .collect();
        request.metadata = metadata.map;
        Ok(request)
    }
}

fn git(fields: Value) -> Result<GitRequest, ApiError> {
    let refuse = |why: &dyn std::fmt::Display| ApiError::invalid_field("uhpop_git", &format!("is invalid: {why}"));
    if !fields.is_object() || fields.to_string().len() > MAX_METADATA_BYTES {
        return Err(refuse(&format!("it must be an object of at most {MAX_METADATA_BYTES} bytes")));
    }
    serde_json::from_value(fields).map_err(|error| refuse(&error))
}

/// The schema of a `text.format`, or none for plain text.
fn schema(mut format: Value) -> Result<Option<Value>, ApiError> {
    let schema = match format["type"].as_str() {
        Some("text") => return Ok(None),
        Some("json_object") => serde_json::json!({"type": "object"}),
        Some("json_schema") => format["schema"].take(),
        _ => return Err(ApiError::invalid_field("text.format.type", "must be text, json_object or json_schema")),
    };
    Format::check(&schema).map_err(|problem| ApiError::invalid_field("text.format.schema", &problem))?;
    Ok(Some(schema))
}

/// A request body, within the limits on its shape.
pub fn parse_object(body: &[u8]) -> Result<Map<String, Value>, ApiError> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    check_shape(body, MAX_DEPTH, MAX_VALUES)?;
    match serde_json::from_slice(&crate::text::mend_surrogates(body)) {
        Ok(Value::Object(map)) => Ok(map),
        Ok(_) => Err(ApiError::invalid_input("The body must be a JSON object.")),
        Err(error) => Err(ApiError::invalid_input(format!("The body is not valid JSON: {error}."))),
    }
}

/// Bounds nesting and the number of values before anything is allocated for them.
pub fn check_shape(body: &[u8], max_depth: usize, max_values: usize) -> Result<(), ApiError> {
    let mut depth = 0usize;
    let mut values = 0usize;
    let mut in_string = false;
    let mut escaped = false;
    for &byte in body {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'[' | b'{' => {
                depth += 1;
                values += 1;
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => {}
        }
        if depth > max_depth {
            return Err(ApiError::invalid_input(format!("The body nests deeper than {max_depth} levels.")));
        }
        if values > max_values {
            return Err(ApiError::invalid_input(format!("The body holds more than {max_values} JSON values.")));
        }
    }
    Ok(())
}

/// An object whose fields are removed as they are read, so that what is left was ignored.
struct Fields {
    map: Map<String, Value>,
    prefix: &'static str,
}

impl Fields {
    fn take(&mut self, name: &str) -> Option<Value> {
        self.map.shift_remove(name).filter(|value| !value.is_null())
    }

    fn typed<T>(
        &mut self,
        name: &str,
        problem: &str,
        read: impl Fn(Value) -> Option<T>,
    ) -> Result<Option<T>, ApiError> {
        let value = self.take(name);
        let refuse = || ApiError::invalid_field(&format!("{}{name}", self.prefix), problem);
        value.map(|value| read(value).ok_or_else(refuse)).transpose()
    }

    fn object(&mut self, name: &str, prefix: &'static str) -> Result<Self, ApiError> {
        let map = self.typed(name, "must be an object", |value| serde_json::from_value(value).ok())?;
        Ok(Self { map: map.unwrap_or_default(), prefix })
    }

    fn unused(self) -> impl Iterator<Item = String> {
        self.map
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(move |(name, _)| format!("{}{name}", self.prefix))
    }

    /// Takes a string that is not empty. Forms and templates send an empty string for "not set".
    fn string(&mut self, name: &str) -> Result<Option<String>, ApiError> {
        let text = self.typed(name, "must be a string", |value| value.as_str().map(str::to_owned))?;
        Ok(text.filter(|text| !text.is_empty()))
    }

    /// Takes an id and leaves any other value, since clients also use such keys for data of their own, such as
    /// `"environment": "production"`.
    fn id(&mut self, name: &str, prefix: &str) -> Option<String> {
        let id = self.map.get(name)?.as_str().filter(|id| id.starts_with(&format!("{prefix}_")))?.to_owned();
        self.take(name).map(|_| id)
    }

    fn flag(&mut self, name: &str) -> Result<Option<bool>, ApiError> {
        self.typed(name, "must be true or false", |value| value.as_bool())
    }

    fn count(&mut self, name: &str, max: u32) -> Result<Option<u32>, ApiError> {
        self.typed(name, &format!("must be an integer from 1 to {max}"), |value| {
            let number = value.as_f64()?;
            (number.fract() == 0.0 && (1.0..=f64::from(max)).contains(&number)).then_some(number as u32)
        })
    }

    fn metadata(&mut self) -> Result<Map<String, Value>, ApiError> {
        let problem = format!("must be an object of at most {MAX_METADATA_BYTES} bytes");
        let metadata = self.typed("metadata", &problem, |value| {
            let fits = value.to_string().len() <= MAX_METADATA_BYTES;
            match value {
                Value::Object(map) if fits => Some(map),
                _ => None,
            }
        })?;
        Ok(metadata.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn parse(body: Value) -> Result<TaskRequest, ApiError> {
        TaskRequest::parse(body.to_string().as_bytes())
    }

    #[test]
    fn names_what_it_ignores_and_nothing_else() {
        let request = parse(json!({
            "input": "hi", "tools": [], "include": ["x"], "temperature": null, "max_step": 2.0, "branch": false,
            "metadata": {"harness_id": "h", "session_id": "forged", "ticket": 7},
        }))
        .unwrap();
        assert_eq!(request.ignored_fields, ["tools", "include", "metadata.session_id"]);
        assert_eq!(Value::Object(request.metadata), json!({"ticket": 7}));
        assert_eq!((request.harness.as_deref(), request.max_step), (Some("h"), Some(2)));
    }

    #[cfg(feature = "operator")]
    #[test]
    fn reads_every_field_that_it_documents() {
        let schema = json!(<TaskRequest as utoipa::PartialSchema>::schema());
        for name in schema["properties"].as_object().unwrap().keys() {
            let mut body = json!({"input": "hi"});
            // No field takes this, and one that is unknown would only be ignored.
            body[name] = json!(-1);
            assert_eq!(parse(body).unwrap_err().error.param.as_ref(), Some(name));
        }
    }

    #[test]
    fn a_refusal_names_the_field() {
        for (field, value, param) in [
            ("input", json!(null), "input"),
            ("stream", json!("yes"), "stream"),
            ("max_step", json!(0), "max_step"),
            ("max_step", json!(1.5), "max_step"),
            ("timeout_seconds", json!(604_801), "timeout_seconds"),
            ("metadata", json!([]), "metadata"),
            ("metadata", json!({"a": "x".repeat(70_000)}), "metadata"),
            ("metadata", json!({"harness_id": 1}), "metadata.harness_id"),
            ("uhpop_budget", json!({"dollars": 1}), "uhpop_budget.dollars"),
            ("uhpop_check", json!(" "), "uhpop_check"),
            ("uhpop_git", json!({"secretRef": {}}), "uhpop_git"),
            ("branch", json!(true), "branch"),
            ("branch", json!("yes"), "branch"),
            ("reasoning", json!({"effort": "huge"}), "reasoning.effort"),
            ("text", json!({"format": {"type": "json_schema", "schema": {"type": 7}}}), "text.format.schema"),
            (
                "input",
                json!([{"type": "input_response", "input_request_id": "a", "answer": "b"}]),
                "previous_response_id",
            ),
            ("input", json!([{"type": "resume"}]), "previous_response_id"),
        ] {
            let mut body = json!({"input": "hi"});
            body[field] = value;
            assert_eq!(parse(body).unwrap_err().error.param.as_deref(), Some(param));
        }
    }

    #[test]
    fn bounds_depth_and_width() {
        let nested = |depth| format!(r#"{{"input":"hi","x":{}{}}}"#, "[".repeat(depth), "]".repeat(depth));
        assert!(TaskRequest::parse(nested(63).as_bytes()).is_ok());
        assert!(TaskRequest::parse(nested(64).as_bytes()).unwrap_err().error.message.contains("64 levels"));
        assert!(parse(json!({"input": "hi", "x": vec![0; 100_001]})).unwrap_err().error.message.contains("values"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn text_is_never_mistaken_for_structure(text in r#"a[\[{"\\,é]{0,400}"#) {
            prop_assert_eq!(parse(json!({"input": text})).unwrap().input.prompt, text);
        }

        #[test]
        fn noise_is_refused_as_invalid_input(body in r#"[\[\]{}":,\\a1 ]{0,40}"#) {
            prop_assert_eq!(TaskRequest::parse(body.as_bytes()).unwrap_err().error.code, "invalid_input");
        }
    }
}
