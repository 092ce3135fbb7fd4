//! Types that exist for the OpenAPI document alone.
//!
//! They describe the JSON that the server holds as a `Value`: input, whose every mistake gets a message of its
//! own and which is stored as JSON, and the parts of a response that the fold fills in. They derive `Serialize`
//! where utoipa has to see a `serde` attribute.

mod input;
mod request;
mod response;

pub use input::{InputResponse, StoredItem, TaskInput};
pub use request::{HandoffRequest, ReasoningOptions, RequestMetadata, TaskBudget, TextOptions};
pub use response::{
    IncompleteReason, InputTokensDetails, OutputTokensDetails, PendingCall, ResponseMetadata, ServerSentEvent, ToolCall,
};
