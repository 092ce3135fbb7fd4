//! Every refusal in UHP's error envelope.

use axum::body::to_bytes;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::memories;
use crate::admission::Denial;
use crate::memory_budget::Overloaded;
use crate::package;
use crate::store::{self, BlobError};
use crate::uhp::ApiError;

/// Rewrites the framework's own refusals, which are plain text or empty.
pub async fn wrap_in_envelope(request: Request, next: Next) -> Response {
    let method = request.method().clone();
    let uri = request.uri().clone();
    let response = next.run(request).await;
    let status = response.status();
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    if is_json || !(status.is_client_error() || status.is_server_error()) {
        return response;
    }
    let (head, body) = response.into_parts();
    let error = match status {
        StatusCode::NOT_FOUND => memories::provider::unsupported(uri.path()).unwrap_or_else(|| {
            ApiError::new(status, "uhpop_route_not_found", format!("This server has no route '{}'.", uri.path()))
        }),
        StatusCode::METHOD_NOT_ALLOWED => {
            ApiError::new(status, "uhpop_method_not_allowed", format!("'{}' does not take {method}.", uri.path()))
        }
        _ => ApiError::new(
            status,
            "invalid_input",
            String::from_utf8_lossy(&to_bytes(body, 1 << 20).await.unwrap_or_default()),
        ),
    };
    let mut response = error.into_response();
    if let Some(allowed) = head.headers.get(header::ALLOW) {
        response.headers_mut().insert(header::ALLOW, allowed.clone());
    }
    response
}

impl From<BlobError> for ApiError {
    fn from(error: BlobError) -> Self {
        // Its owner was deleted while the request was being served.
        if matches!(error, BlobError::NotHeld(_)) {
            return Self::new(StatusCode::NOT_FOUND, "file_not_found", "The file has been deleted.");
        }
        tracing::error!(%error, "storage failed a request");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "uhpop_storage_unavailable", "The server's storage is failing.")
    }
}

impl From<store::Error> for ApiError {
    fn from(error: store::Error) -> Self {
        BlobError::from(error).into()
    }
}

impl From<Overloaded> for ApiError {
    fn from(overloaded: Overloaded) -> Self {
        let error = Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", overloaded.to_string());
        Self { retry_after_seconds: Some(2), ..error }
    }
}

impl From<package::Error> for ApiError {
    fn from(error: package::Error) -> Self {
        Denial::from(error).into()
    }
}

impl From<Denial> for ApiError {
    fn from(denial: Denial) -> Self {
        const HARNESS: &str = "metadata.harness_id";
        const ENVIRONMENT: &str = "metadata.environment";
        const PREVIOUS: &str = "previous_response_id";
        let message = match &denial {
            Denial::Model(unavailable) => unavailable.for_clients(),
            denial => denial.to_string(),
        };
        let (status, code, param) = match denial {
            Denial::HarnessNotFound(_) | Denial::NoDefaultHarness => {
                (StatusCode::NOT_FOUND, "harness_not_found", HARNESS)
            }
            Denial::UnknownBase { .. } => (StatusCode::UNPROCESSABLE_ENTITY, "unsupported_base", HARNESS),
            Denial::Misconfigured(_)
            | Denial::NotAllowed(_)
            | Denial::Suspended(_)
            | Denial::ConfigMapNotFound(_)
            | Denial::ClaimNotFound(_)
            | Denial::HarnessUndecodable(..)
            | Denial::SecretNotFound { .. } => (StatusCode::SERVICE_UNAVAILABLE, "harness_unavailable", HARNESS),
            Denial::Model(_) => (StatusCode::UNPROCESSABLE_ENTITY, "model_unavailable", "model"),
            Denial::ResponseNotFound(_) => (StatusCode::NOT_FOUND, "response_not_found", PREVIOUS),
            Denial::HarnessMismatch { .. } => (StatusCode::CONFLICT, "harness_mismatch", HARNESS),
            Denial::SessionBusy => (StatusCode::CONFLICT, "session_busy", PREVIOUS),
            Denial::SessionExpired => (StatusCode::NOT_FOUND, "session_expired", PREVIOUS),
            Denial::StillRunning | Denial::NoCheckpoint => (StatusCode::CONFLICT, "branch_unavailable", PREVIOUS),
            Denial::NothingToResume => (StatusCode::CONFLICT, "resume_not_pending", PREVIOUS),
            Denial::NothingAsked => (StatusCode::CONFLICT, "input_not_pending", "input"),
            Denial::WrongAnswer(_) => (StatusCode::UNPROCESSABLE_ENTITY, "input_response_invalid", "input"),
            Denial::Repeat => (StatusCode::CONFLICT, "idempotency_key_reused", "Idempotency-Key"),
            Denial::CheckNotAllowed | Denial::Check(_) => {
                (StatusCode::UNPROCESSABLE_ENTITY, "invalid_input", "uhpop_check")
            }
            Denial::Git(_) => (StatusCode::UNPROCESSABLE_ENTITY, "invalid_input", "uhpop_git"),
            Denial::EnvironmentNotFound(_) => (StatusCode::NOT_FOUND, "environment_not_found", ENVIRONMENT),
            Denial::EnvironmentNotReady { .. } => (StatusCode::CONFLICT, "environment_not_ready", ENVIRONMENT),
            Denial::EnvironmentBusy => return Self::new(StatusCode::CONFLICT, "environment_busy", message),
            Denial::Memory(error) => return Self::from(error).param("metadata.memory"),
            Denial::QuotaExhausted(_) => return Self::new(StatusCode::TOO_MANY_REQUESTS, "quota_exhausted", message),
            Denial::StorageFull { used, limit } => {
                let error = Self::new(StatusCode::TOO_MANY_REQUESTS, "quota_exhausted", message);
                return error.detail(json!({"used_bytes": used, "max_bytes": limit}));
            }
            Denial::RateLimited(wait) => {
                let error = Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message);
                return Self { retry_after_seconds: Some(wait.as_secs() as u16 + 1), ..error };
            }
            Denial::FileNotFound { param, .. } => {
                return Self::new(StatusCode::NOT_FOUND, "file_not_found", message).param(&param);
            }
            Denial::QueueFull | Denial::HarnessBusy(_) => {
                let error = Self::new(StatusCode::SERVICE_UNAVAILABLE, "harness_unavailable", message);
                return Self { retry_after_seconds: Some(5), ..error };
            }
            Denial::FilesTooLarge(max_bytes) => {
                return Self::too_large("The sum of the input files", max_bytes).param("input");
            }
            Denial::Storage(error) => return error.into(),
            Denial::Cluster(error) => {
                tracing::warn!(%error, "the API server failed a request");
                return cluster_unavailable();
            }
        };
        Self::new(status, code, message).param(param)
    }
}

/// The error for a request that needs something of Kubernetes which cannot be had now.
pub fn cluster_unavailable() -> ApiError {
    let message = "The cluster's API server is not answering. Try again.";
    let error = ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "uhpop_cluster_unavailable", message);
    ApiError { retry_after_seconds: Some(2), ..error }
}
