//! The wire types of the Unified Harness Protocol.

mod error;
mod event;
mod file;
mod format;
mod git;
pub mod id;
mod input;
mod question;
mod request;
mod response;
#[cfg(feature = "operator")]
pub mod schema;
mod text;

pub use error::{ApiError, ErrorBody, ErrorEnvelope, ErrorType};
pub use event::{Event, EventBody, EventData, Position};
pub use file::{FileSource, InputFile, workspace_path};
pub use format::Format;
pub use git::GitRequest;
pub use input::{Exchange, Input, said};
pub use question::{Answer, Choice, Question, QuestionKind};
pub use request::{
    Continuation, MAX_METADATA_BYTES, MAX_STEP, MAX_TIMEOUT_SECONDS, TaskRequest, check_shape, parse_object,
};
pub use response::{
    Annotation, Citation, IncompleteDetails, Item, ItemBody, ItemStatus, Part, Response, Status, Usage,
};
pub use text::{
    MARK as PIECE_MARK, MAX_PIECE_BYTES, Piece, Segment, Text, has_pieces, segments, whole_length, without_pieces,
};

/// The versions served, newest (the default) first. They share one shape.
pub const VERSIONS: [&str; 5] = ["2026-10-19", "2026-10-04", "2026-09-28", "2026-09-12", "2026-08-11"];

/// Names the tenant, for a token that could act in several.
pub const TENANT_HEADER: &str = "uhpop-tenant";
