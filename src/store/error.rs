//! What can go wrong with the ledger, sorted by what the caller should do about it.

use std::sync::Arc;

use crate::link::{Cause, Failure};
use crate::net::Transient;

/// What the function `fence` in `migrations/postgres` raises.
const FENCED: &str = "UH001";

type Source = Arc<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The database is out of reach, busy, full or misconfigured. That can pass, so the call is worth repeating.
    #[error(transparent)]
    Unavailable(Source),
    /// The writer has lost its right to write, for good.
    #[error("another replica has taken over")]
    Fenced,
    /// A row cannot be decoded, or the database refuses a value. A repeat would fail the same way.
    #[error(transparent)]
    Invalid(Source),
}

impl Error {
    pub(super) fn invalid(source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Invalid(Arc::new(source))
    }

    /// The task that batches calls has gone, as it does when the process ends.
    pub(super) fn stopped() -> Self {
        sqlx::Error::WorkerCrashed.into()
    }
}

impl Transient for Error {
    fn is_transient(&self) -> bool {
        matches!(self, Self::Unavailable(_))
    }
}

/// A turn cannot go on without the ledger.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(Cause::Interrupted, format!("The ledger refused the task: {error}"))
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::*;
        let is_invalid = match &error {
            RowNotFound | Decode(_) | Encode(_) | ColumnDecode { .. } | ColumnNotFound(_) => true,
            Database(refusal) if refusal.code().as_deref() == Some(FENCED) => return Self::Fenced,
            Database(refusal) => {
                // Class 22 is PostgreSQL's "data exception". SQLite's codes are shorter.
                let is_bad_value = refusal.code().is_some_and(|code| code.len() == 5 && code.starts_with("22"));
                is_bad_value || refusal.kind() != sqlx::error::ErrorKind::Other
            }
            _ => false,
        };
        if is_invalid { Self::invalid(error) } else { Self::Unavailable(Arc::new(error)) }
    }
}
