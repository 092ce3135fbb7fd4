//! A task's input, as it is sent and as it is read back.

use serde::Serialize;
use utoipa::ToSchema;

/// What a task is asked: a text, a list of items, or one `resume` item.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum TaskInput {
    Text(Prompt),
    Items(InputItems),
    Resume(ResumeItems),
}

#[derive(Serialize, ToSchema)]
#[schema(min_length = 1)]
pub struct Prompt(pub String);

/// Items that end with a user message or an answer. What comes before that is history.
#[derive(Serialize, ToSchema)]
#[schema(min_items = 1)]
pub struct InputItems(pub Vec<InputItem>);

#[derive(Serialize, ToSchema)]
#[schema(min_items = 1, max_items = 1)]
pub struct ResumeItems(pub Vec<Resume>);

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum InputItem {
    Message(InputMessage),
    Text(InputText),
    File(InputFile),
    Answer(InputResponse),
    Replayed(ReplayedItem),
}

#[derive(Serialize, ToSchema)]
pub struct InputMessage {
    #[schema(inline)]
    pub r#type: Option<MessageType>,
    pub role: MessageRole,
    #[schema(inline)]
    pub content: Content,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MessageType {
    Message,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MessageRole {
    User,
    Assistant,
    System,
    Developer,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Parts(Vec<InputPart>),
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum InputPart {
    Text(InputText),
    File(InputFile),
}

#[derive(Serialize, ToSchema)]
pub struct InputText {
    #[schema(inline)]
    pub r#type: TextType,
    pub text: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TextType {
    InputText,
    OutputText,
    Text,
}

/// A file, which has either `file_id` or its bytes. A task takes at most 256 files.
#[derive(Serialize, ToSchema)]
pub struct InputFile {
    #[schema(inline)]
    pub r#type: FileType,
    pub filename: Option<String>,
    /// An upload's id.
    pub file_id: Option<String>,
    /// The bytes, as a data URL or in base64.
    pub file_data: Option<String>,
    pub image_url: Option<ImageUrl>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileType {
    InputFile,
    InputImage,
}

/// An image's bytes, as in `file_data`. No other URL is fetched.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum ImageUrl {
    Plain(String),
    Wrapped { url: Option<String> },
}

/// The answer to the question that `previous_response_id` ended on.
#[derive(Serialize, ToSchema)]
pub struct InputResponse {
    #[schema(inline)]
    pub r#type: InputResponseType,
    pub input_request_id: String,
    /// An option's id or any text. A secret reads back as null.
    #[schema(required)]
    pub answer: Option<String>,
    /// Arguments that an approval merges over the call's own. Null removes one.
    #[schema(value_type = Option<Object>)]
    pub uhpop_arguments: Option<serde_json::Value>,
    /// Whether an approval on base `builtin` allows such calls from now on.
    pub uhpop_always: Option<bool>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum InputResponseType {
    InputResponse,
}

/// An item of an earlier output. It is ignored.
#[derive(Serialize, ToSchema)]
pub struct ReplayedItem {
    #[schema(inline)]
    pub r#type: ReplayedType,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReplayedType {
    Reasoning,
    FunctionCall,
    FunctionCallOutput,
}

/// An item that carries on with the interrupted turn that `previous_response_id` names.
#[derive(Serialize, ToSchema)]
pub struct Resume {
    #[schema(inline)]
    pub r#type: ResumeType,
    pub note: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResumeType {
    Resume,
}

/// An input item as it is read back.
#[derive(Serialize, ToSchema)]
pub struct StoredItem {
    pub id: String,
    #[serde(flatten)]
    #[schema(inline)]
    pub body: StoredBody,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum StoredBody {
    Message(StoredMessage),
    Answer(InputResponse),
    Resume(Resume),
}

#[derive(Serialize, ToSchema)]
pub struct StoredMessage {
    #[schema(inline)]
    pub r#type: MessageType,
    pub role: MessageRole,
    #[schema(inline)]
    pub content: Vec<StoredPart>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum StoredPart {
    Text(InputText),
    File(StoredFile),
}

/// A file of a task's input, without its bytes.
#[derive(Serialize, ToSchema)]
pub struct StoredFile {
    #[schema(inline)]
    pub r#type: FileType,
    #[schema(required)]
    pub filename: Option<String>,
    #[schema(nullable = false)]
    pub file_id: Option<String>,
}
