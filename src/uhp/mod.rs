//! The wire types of the Unified Harness Protocol.

mod error;
mod event;
pub mod id;
mod input;
mod request;
mod response;

pub use error::{ErrorBody, ErrorType, Refusal};
pub use event::{Event, EventBody, Position};
pub use input::Input;
pub use request::{MAX_TIMEOUT_SECONDS, TaskRequest};
pub use response::{IncompleteDetails, Item, ItemBody, ItemStatus, Part, Response, Status, Usage};

/// The versions served, newest (the default) first. They share one shape.
pub const VERSIONS: [&str; 5] = ["2026-10-19", "2026-10-04", "2026-09-28", "2026-09-12", "2026-08-11"];
