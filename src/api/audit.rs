//! Records who did what: every write, download and sign-in, and every refusal of a caller.

use std::sync::{Arc, OnceLock};

use axum::http::{Method, StatusCode, Uri};

use super::auth::Principal;
use crate::telemetry::AUDIT;
use crate::text::clip;

/// Where the code that authenticates a request leaves its caller for the audit log.
#[derive(Clone, Default)]
pub struct CallerSlot(Arc<OnceLock<Principal>>);

impl CallerSlot {
    pub fn set(&self, principal: Principal) {
        let _ = self.0.set(principal);
    }
}

/// A line of the audit log. It is written when it is dropped, so also for a caller that hangs up early.
pub struct Entry<'a> {
    pub caller_slot: CallerSlot,
    pub request_id: &'a str,
    pub method: Method,
    pub route: &'a str,
    pub uri: Uri,
    pub status: Option<StatusCode>,
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let principal = self.caller_slot.0.get();
        let is_refused = matches!(self.status, Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN));
        let is_download = ["/content", "/archive", "/plugin"].iter().any(|end| self.route.ends_with(end));
        if is_refused
            || (principal.is_some() && (is_download || self.route.ends_with("/callback") || !self.method.is_safe()))
        {
            tracing::info!(
                target: AUDIT,
                request_id = self.request_id,
                tenant = principal.map(|principal| principal.tenant.namespace.as_str()),
                principal = principal.map(|principal| principal.name.as_str()),
                role = principal.map(|principal| principal.role.name()),
                method = self.method.as_str(),
                path = clip(self.uri.path(), 256),
                status = self.status.map(|status| status.as_u16()),
                "request",
            );
        }
    }
}
