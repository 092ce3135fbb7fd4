//! A caller, and the objects that it reaches. Any other is not found, as another tenant's would not be.

use std::sync::Arc;

use axum::http::StatusCode;
use serde_json::{Map, Value};

use super::forbidden;
use crate::cluster::Tenant;
use crate::config::Role;
use crate::store::{self, Ledger, Session, SessionFilter, Turn, UserScope, stored_user};
use crate::uhp::{ApiError, TaskRequest, id};

#[derive(Clone)]
pub struct Principal {
    pub tenant: Arc<Tenant>,
    pub role: Role,
    /// The caller's name in the audit log.
    pub name: String,
    /// What a member or a user token reaches. The others reach the whole tenant.
    pub scope: Option<UserScope>,
    /// What a user token lays over the metadata of its requests.
    pub metadata: Map<String, Value>,
}

impl Principal {
    /// A member is an end user, under the name of their credential.
    pub fn new(tenant: Arc<Tenant>, role: Role, name: String) -> Self {
        let scope = (role == Role::Member).then(|| UserScope { user: stored_user(&name), harness: None });
        Self { tenant, role, name, scope, metadata: Map::new() }
    }

    pub fn is_user_token(&self) -> bool {
        self.only_harness().is_some()
    }

    pub fn only_harness(&self) -> Option<&String> {
        self.scope.as_ref()?.harness.as_ref()
    }

    /// The user whose objects alone it reaches, if there is one.
    pub fn only_user(&self) -> Option<&String> {
        self.scope.as_ref().map(|scope| &scope.user)
    }

    pub fn reaches(&self, session: &Session) -> bool {
        self.scope.as_ref().is_none_or(|scope| scope.has_session(session))
    }

    /// Finds a session. It can be one that is not stored, which lasts long enough for its files to be fetched.
    pub async fn session(&self, ledger: &Ledger, id: &str) -> Result<Session, ApiError> {
        let session = ledger.session(&self.tenant.namespace, id).await?;
        if session.is_none() && ledger.has_expired(&self.tenant.namespace, id).await? {
            return Err(ApiError::new(StatusCode::NOT_FOUND, "session_expired", "The session has expired."));
        }
        session.filter(|session| self.reaches(session)).ok_or_else(|| ApiError::not_found("session", id))
    }

    pub async fn stored_session(&self, ledger: &Ledger, id: &str) -> Result<Session, ApiError> {
        Some(self.session(ledger, id).await?)
            .filter(|session| session.stored)
            .ok_or_else(|| ApiError::not_found("session", id))
    }

    /// Those of the sessions that `filter` chooses which it reaches.
    pub async fn sessions(
        &self,
        ledger: &Ledger,
        mut filter: SessionFilter,
        limit: u32,
    ) -> store::Result<Vec<Session>> {
        let only_harness = self.only_harness().map(|name| id::harness(&self.tenant.namespace, name));
        for (asked, only) in [(&mut filter.user, self.only_user().cloned()), (&mut filter.harness_id, only_harness)] {
            if let Some(only) = only
                && *asked.get_or_insert_with(|| only.clone()) != only
            {
                return Ok(Vec::new());
            }
        }
        ledger.sessions(&self.tenant.namespace, &filter, limit).await
    }

    /// Finds the turn of a response, stored or not.
    pub async fn turn(&self, ledger: &Ledger, id: &str) -> Result<Turn, ApiError> {
        self.check_scope(ledger, id).await?;
        let turn = ledger.turn(&self.tenant.namespace, id).await?.filter(|turn| !turn.deleted);
        turn.ok_or_else(|| ApiError::not_found("response", id))
    }

    pub async fn stored_turn(&self, ledger: &Ledger, id: &str) -> Result<Turn, ApiError> {
        Some(self.turn(ledger, id).await?).filter(|turn| turn.stored).ok_or_else(|| ApiError::not_found("response", id))
    }

    /// Fails if it has a scope that the response is not in. It checks nothing else.
    pub async fn check_scope(&self, ledger: &Ledger, response_id: &str) -> Result<(), ApiError> {
        let Some(scope) = &self.scope else { return Ok(()) };
        match ledger.session_of_turn(&self.tenant.namespace, response_id).await? {
            Some(session) if scope.has_session(&session) => Ok(()),
            _ => Err(ApiError::not_found("response", response_id)),
        }
    }

    /// Makes a member's or a user token's request their own. A user token is also held to its harness's settings.
    pub fn confine(&self, request: &mut TaskRequest) -> Result<(), ApiError> {
        let Some(UserScope { user, harness }) = &self.scope else { return Ok(()) };
        if request.user.replace(user.clone()).is_some_and(|named| stored_user(&named) != *user) {
            request.ignored_fields.push("user".into());
        }
        // They may read no environment but through a harness that has it.
        if request.environment.is_some() {
            return Err(
                forbidden("A member or a user token cannot choose an environment.").param("metadata.environment")
            );
        }
        let Some(harness) = harness else { return Ok(()) };
        request.harness.get_or_insert_with(|| harness.clone());
        request.metadata.extend(self.metadata.clone());
        let given = [
            ("uhpop_git", request.git.is_some()),
            ("uhpop_check", request.check.is_some()),
            ("max_step", request.max_step.is_some()),
            ("timeout_seconds", request.timeout_seconds.is_some()),
        ];
        match given.into_iter().find(|(_, is_given)| *is_given) {
            Some((field, _)) => Err(forbidden(&format!("A user token cannot set '{field}'.")).param(field)),
            None => Ok(()),
        }
    }
}
