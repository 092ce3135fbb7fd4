//! The objects inside a task's request.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa::openapi::schema::{Object, SchemaType, Type};

use crate::provider::Effort;
use crate::uhp::TaskRequest;

#[derive(ToSchema)]
pub struct ReasoningOptions {
    pub effort: Option<Effort>,
}

#[derive(ToSchema)]
pub struct TextOptions {
    pub format: Option<TextFormat>,
}

/// The form that the answer is checked against.
#[derive(ToSchema)]
pub struct TextFormat {
    #[schema(inline)]
    pub r#type: FormatType,
    /// The JSON schema of a `json_schema` format.
    #[schema(value_type = Option<Object>, nullable = false)]
    pub schema: Option<Value>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FormatType {
    Text,
    JsonObject,
    JsonSchema,
}

/// The most that a task may use.
#[derive(Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskBudget {
    #[schema(minimum = 1, maximum = 4294967295_u64)]
    pub tokens: Option<u64>,
    #[schema(minimum = 0)]
    pub usd: Option<f64>,
}

/// The caller's own data, of at most 64 KiB. It is returned in the response.
#[derive(ToSchema)]
pub struct RequestMetadata {
    /// A harness's id or resource name. The default is the session's harness, or else the tenant's default.
    pub harness_id: Option<String>,
    /// The id of the environment for this task, in place of its harness's. A value that is no such id is ignored.
    pub environment: Option<String>,
    /// The id of the session's default memory, in place of its harness's. A value that is no such id is ignored.
    pub memory: Option<String>,
}

/// A task that names its harness. It can neither branch nor resume, and the path gives its previous response.
#[derive(Serialize, ToSchema)]
pub struct HandoffRequest {
    #[serde(flatten)]
    #[schema(value_type = TaskRequest)]
    pub task: Value,
    #[schema(inline)]
    pub metadata: HandoffMetadata,
    #[schema(schema_with = only_null)]
    pub previous_response_id: Option<String>,
    #[schema(schema_with = never_true)]
    pub branch: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct HandoffMetadata {
    #[schema(min_length = 1)]
    pub harness_id: String,
}

fn only_null() -> Object {
    Object::with_type(Type::Null)
}

fn never_true() -> Object {
    Object::builder().schema_type(SchemaType::AnyValue).enum_values(Some([Value::Bool(false), Value::Null])).build()
}
