//! The error object, in a refused request and in a failed response.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::text::clip;

/// The length that a message is cut to. Messages quote the caller's own values, which may be long.
const MAX_MESSAGE_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum ErrorType {
    InvalidRequestError,
    AuthenticationError,
    PermissionError,
    RateLimitError,
    HarnessError,
    ServerError,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "operator", schema(as = Error))]
pub struct ErrorBody {
    #[serde(rename = "type")]
    pub kind: ErrorType,
    pub code: String,
    pub message: String,
    /// The field at fault.
    #[cfg_attr(feature = "operator", schema(required))]
    pub param: Option<String>,
    #[cfg_attr(feature = "operator", schema(required, value_type = Option<Object>))]
    pub detail: Option<Value>,
}

/// The body of an answer to a request that was not carried out.
#[derive(Serialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
pub struct ErrorEnvelope {
    pub error: ErrorBody,
}

/// A request that was not carried out.
#[derive(Debug)]
pub struct ApiError {
    pub status: StatusCode,
    pub error: Box<ErrorBody>,
    pub retry_after_seconds: Option<u16>,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &str, message: impl AsRef<str>) -> Self {
        let kind = match status {
            StatusCode::UNAUTHORIZED => ErrorType::AuthenticationError,
            StatusCode::FORBIDDEN => ErrorType::PermissionError,
            StatusCode::TOO_MANY_REQUESTS => ErrorType::RateLimitError,
            _ if status.is_server_error() => ErrorType::ServerError,
            _ => ErrorType::InvalidRequestError,
        };
        let message = clip(message.as_ref(), MAX_MESSAGE_BYTES);
        let error = ErrorBody { kind, code: code.to_owned(), message, param: None, detail: None };
        Self { status, error: Box::new(error), retry_after_seconds: None }
    }

    pub fn invalid_input(message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_input", message)
    }

    /// The error for a field that breaks a rule. `problem` completes a sentence that starts with its name.
    pub fn invalid_field(param: &str, problem: &str) -> Self {
        Self::invalid_input(format!("'{param}' {problem}.")).param(param)
    }

    /// The error for an unknown id. `object` is one of UHP's kinds, such as `harness` or `file`.
    pub fn not_found(object: &str, id: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, &format!("{object}_not_found"), format!("No {object} with id '{id}'."))
    }

    pub fn too_large(what: &str, max_bytes: u64) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "file_too_large", format!("{what} is larger than {max_bytes} bytes."))
            .detail(json!({"max_bytes": max_bytes}))
    }

    pub fn param(mut self, param: &str) -> Self {
        self.error.param = Some(param.to_owned());
        self
    }

    pub fn detail(mut self, detail: Value) -> Self {
        self.error.detail = Some(detail);
        self
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(ErrorEnvelope { error: *self.error })).into_response();
        let headers = response.headers_mut();
        if self.status == StatusCode::UNAUTHORIZED {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if let Some(seconds) = self.retry_after_seconds {
            headers.insert(header::RETRY_AFTER, HeaderValue::from(seconds));
        }
        // The OpenAI SDKs would repeat a 409 unasked, and so run a task that the caller saw refused.
        if (self.status.is_client_error() && self.retry_after_seconds.is_none())
            || self.status == StatusCode::NOT_IMPLEMENTED
        {
            headers.insert("x-should-retry", HeaderValue::from_static("false"));
        }
        response
    }
}
