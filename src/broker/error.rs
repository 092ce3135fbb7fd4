//! The errors that the broker answers with itself, as opposed to those that it passes on.

use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};

use crate::link::LEDGER_DOWN_HEADER;
use crate::net::Transient;
use crate::provider;
use crate::store::{self, BlobError};

pub struct BrokerError {
    pub status: StatusCode,
    pub message: String,
    is_ledger_down: bool,
}

impl BrokerError {
    pub fn new(status: StatusCode, message: String) -> Self {
        Self { status, message, is_ledger_down: false }
    }

    /// 400, because no CLI retries it.
    pub fn turn_over() -> Self {
        Self::new(StatusCode::BAD_REQUEST, "The task has ended.".into())
    }

    pub fn unavailable() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the operator's storage is failing; its log says why".into())
    }

    /// The runner waits for the ledger without a limit, since nothing could record a failure before it is back.
    pub fn ledger_down() -> Self {
        Self { is_ledger_down: true, ..Self::unavailable() }
    }

    /// The answer in the form that `render` gives a status and a message.
    pub fn into_response_as(self, render: impl FnOnce(StatusCode, String) -> Response) -> Response {
        let mut response = render(self.status, self.message);
        if self.is_ledger_down {
            response.headers_mut().insert(LEDGER_DOWN_HEADER, HeaderValue::from_static("true"));
        }
        response
    }
}

impl IntoResponse for BrokerError {
    fn into_response(self) -> Response {
        self.into_response_as(|status, message| provider::error_response(status, &message))
    }
}

impl From<BlobError> for BrokerError {
    fn from(error: BlobError) -> Self {
        let answer = match &error {
            BlobError::NotHeld(_) => return Self::new(StatusCode::NOT_FOUND, error.to_string()),
            BlobError::Content(_) => return Self::new(StatusCode::BAD_REQUEST, error.to_string()),
            BlobError::Ledger(cause) if cause.is_transient() => Self::ledger_down(),
            _ => Self::unavailable(),
        };
        tracing::error!(%error, "storage failed a Pod's request");
        answer
    }
}

impl From<store::Error> for BrokerError {
    fn from(error: store::Error) -> Self {
        BlobError::from(error).into()
    }
}

#[cfg(test)]
mod tests {
    use std::io;
    use std::sync::Arc;

    use super::*;

    #[test]
    fn only_an_outage_of_the_ledger_asks_the_runner_to_wait() {
        let cause = || Arc::new(io::Error::other("why"));
        let errors =
            [store::Error::Unavailable(cause()).into(), store::Error::Invalid(cause()).into(), BlobError::Full];
        let answers = errors.map(|error| BrokerError::from(error).into_response());
        assert!(answers.iter().all(|answer| answer.status() == StatusCode::SERVICE_UNAVAILABLE));
        assert_eq!(answers.map(|answer| answer.headers().contains_key(LEDGER_DOWN_HEADER)), [true, false, false]);
    }
}
