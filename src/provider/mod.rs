//! The model APIs: their paths, credentials, errors and usage figures.
//!
//! `api` has a module for each wire API. The modules beside it have one operation each, and ask `api`
//! for what differs.

#[cfg(feature = "operator")]
mod answer_text;
mod api;
mod attempts;
mod betas;
mod call;
mod calls;
mod error;
#[cfg(feature = "operator")]
mod event_stream;
mod facts;
mod history;
mod hosted;
pub(crate) mod image;
mod json;
mod meter;
mod offer;
mod opening;
mod price;
mod repair;
mod rewrite;
mod stop;
mod stub;
mod thinking;

pub use self::image::Image;
#[cfg(feature = "operator")]
pub use answer_text::AnswerText;
pub use api::{Api, UNSIGNED, normalize_chat_chunk};
pub use attempts::{Attempt, Attempts};
pub use betas::{keep_betas, take_betas};
pub use call::{Call, MAX_BODY_BYTES, forwarded_request_headers, forwarded_response_headers};
pub use calls::{Calls, Form, Seen, ToolCall, amend_arguments};
pub use error::{Complaint, ErrorAnswer, error_body, error_message, error_response, is_transient};
#[cfg(feature = "operator")]
pub use event_stream::EventStream;
pub use facts::{Capabilities, ModelFacts, Thinking};
pub use history::{History, ImageEdit};
pub use hosted::Hosted;
pub use meter::{Reading, Tokens, metered};
pub use offer::Tool;
pub use opening::surface_early_error;
pub use price::{Allowance, Cost, Price, Spend};
pub use repair::{Change, Repairs};
pub use rewrite::Request;
pub use stop::Stop;
pub use stub::{Said, Stub};
pub use thinking::Effort;
