//! The one way into the ledger, for applied tasks and API tasks alike.

use std::sync::Arc;

use kube::ResourceExt;
use serde_json::json;

use super::{Controller, pod};
use crate::bridge::LiveTurn;
use crate::catalog::Unavailable;
use crate::cluster::Tenant;
use crate::crd::{Harness, HarnessTask, USE_LABEL};
use crate::link::{Head, Prompt, Terms, Transport};
use crate::store::{self, Admitted, NewTurn, Plan, Session};
use crate::uhp::{TaskRequest, id};

/// Why a task was not admitted.
#[derive(Debug, thiserror::Error)]
pub enum Denial {
    #[error("There is no harness '{0}'.")]
    HarnessNotFound(String),
    #[error("The task names no harness, and there is none to use by default.")]
    NoDefaultHarness,
    #[error("Harness '{0}' cannot be read: {1}.")]
    HarnessUndecodable(String, String),
    #[error("Base '{base}' is not installed. The installed bases are: {installed}.")]
    UnknownBase { base: String, installed: String },
    #[error("Secret '{name}' does not exist, lacks the key '{key}', or lacks the label {USE_LABEL}=harness.")]
    SecretNotFound { name: String, key: String },
    #[error(transparent)]
    Model(#[from] Unavailable),
    #[error("There is no response '{0}'.")]
    ResponseNotFound(String),
    #[error("The session belongs to harness '{harness}' on base '{base}', and cannot change to another.")]
    HarnessMismatch { harness: String, base: String },
    #[error("Another task is running in the session.")]
    SessionBusy,
    #[error("The session has expired: its Pod was idle for too long, or was lost.")]
    SessionExpired,
    #[error(transparent)]
    Ledger(#[from] sqlx::Error),
}

impl Denial {
    /// The reason in a resource's condition.
    pub(super) fn reason(&self) -> &'static str {
        match self {
            Self::HarnessNotFound(_) | Self::NoDefaultHarness => "HarnessNotFound",
            Self::HarnessUndecodable(..) => "HarnessUndecodable",
            Self::UnknownBase { .. } => "UnknownBase",
            Self::SecretNotFound { .. } => "SecretNotFound",
            Self::Model(Unavailable::NoKey { .. }) => "ProviderSecretNotFound",
            Self::Model(_) => "ModelUnavailable",
            Self::ResponseNotFound(_) => "ResponseNotFound",
            Self::HarnessMismatch { .. } => "HarnessMismatch",
            Self::SessionBusy => "WaitingForSession",
            Self::SessionExpired => "SessionExpired",
            Self::Ledger(_) => "LedgerUnavailable",
        }
    }

    pub(super) fn is_missing_secret(&self) -> bool {
        matches!(self, Self::SecretNotFound { .. } | Self::Model(Unavailable::NoKey { .. }))
    }
}

impl Controller {
    pub fn default_model<'a>(&'a self, harness: &'a Harness) -> Option<&'a str> {
        let of_base = || self.catalog.default_model(self.config.bases.get(&harness.spec.base)?);
        harness.spec.default_model.as_deref().or_else(of_base)
    }

    /// The model that a task would use, if the harness could run it now.
    pub fn check_harness(&self, tenant: &Tenant, harness: &Harness, model: Option<&str>) -> Result<String, Denial> {
        let base = self.config.bases.get(&harness.spec.base).ok_or_else(|| Denial::UnknownBase {
            base: harness.spec.base.clone(),
            installed: self.config.bases.keys().cloned().collect::<Vec<_>>().join(", "),
        })?;
        let mut secrets =
            harness.spec.env.iter().filter_map(|variable| Some(&variable.value_from.as_ref()?.secret_key_ref));
        if let Some(missing) = secrets.find(|reference| !tenant.offers_secret(reference)) {
            return Err(Denial::SecretNotFound { name: missing.name.clone(), key: missing.key.clone() });
        }
        let model = model.or_else(|| self.default_model(harness)).ok_or(Unavailable::NoModel)?;
        self.catalog.route(&base.apis, model)?;
        Ok(model.to_owned())
    }

    /// Records the task and starts its turn. `applied` is its resource, if it has one yet.
    pub async fn admit(
        self: &Arc<Self>,
        tenant: &Tenant,
        request: TaskRequest,
        applied: Option<&HarnessTask>,
    ) -> Result<Arc<LiveTurn>, Denial> {
        let session = match &request.previous_response_id {
            Some(previous) => Some(self.session_of(tenant, previous).await?),
            None => None,
        };
        let harness = choose_harness(tenant, request.harness.as_deref(), session.as_ref())?;
        let model = self.check_harness(tenant, &harness, request.model.as_deref())?;
        let session_id = session.map_or_else(id::new_session, |session| session.id);
        let new = self.new_turn(tenant, request, applied, &harness, model, session_id);
        match self.ledger.admit(new).await? {
            Admitted::Turn(turn) => Ok(self.launch(*turn)),
            Admitted::SessionBusy => Err(Denial::SessionBusy),
            Admitted::SessionExpired => Err(Denial::SessionExpired),
        }
    }

    async fn session_of(&self, tenant: &Tenant, response_id: &str) -> Result<Session, Denial> {
        let not_found = || Denial::ResponseNotFound(response_id.to_owned());
        let turn = self
            .ledger
            .turn(&tenant.namespace, response_id)
            .await?
            .filter(|turn| !turn.deleted)
            .ok_or_else(not_found)?;
        let session = self.ledger.session(&tenant.namespace, &turn.session_id).await?.ok_or_else(not_found)?;
        // The session is over if its Pod went while it was idle.
        if let Some(binding) = self.ledger.binding(&session.id).await?
            && pod::locate(tenant, &binding.pod_name, &binding.pod_uid).is_err()
        {
            self.ledger.release_pod(&binding.pod_name).await?;
        }
        Ok(session)
    }

    fn new_turn(
        &self,
        tenant: &Tenant,
        request: TaskRequest,
        applied: Option<&HarnessTask>,
        harness: &Harness,
        model: String,
        session_id: String,
    ) -> NewTurn {
        let (spec, defaults) = (&harness.spec, &self.config.tasks);
        let terms = Terms {
            model: model.clone(),
            max_step: request.max_step.or(spec.max_step),
            timeout_seconds: request.timeout_seconds.or(spec.timeout_seconds).unwrap_or(defaults.timeout_seconds),
            stall_seconds: spec.stall_seconds.unwrap_or(defaults.stall_seconds),
            max_output_bytes: defaults.max_output_bytes,
            // What is not to be stored must not reach a log shipper either.
            transport: if request.store { self.config.events.transport } else { Transport::Direct },
        };
        let instructions: Vec<_> = (spec.system_prompt.clone().into_iter())
            .chain(request.instructions)
            .chain(request.input.instructions)
            .filter(|text| !text.trim().is_empty())
            .collect();
        let mut metadata = request.metadata;
        metadata.insert("session_id".into(), json!(session_id));
        metadata.insert("harness_id".into(), json!(harness.uhp_id()));
        if !request.ignored_fields.is_empty() {
            metadata.insert("ignored_fields".into(), json!(request.ignored_fields));
        }
        let id = id::new_response();
        NewTurn {
            tenant: tenant.namespace.clone(),
            session_id,
            task_name: applied.map_or_else(|| id.replace('_', "-"), ResourceExt::name_any),
            task_uid: applied.and_then(ResourceExt::uid),
            pod_name: pod::new_name(&harness.name_any()),
            plan: Plan {
                harness: harness.name_any(),
                base: spec.base.clone(),
                terms,
                env: spec.env.clone(),
                pod: spec.pod.clone().unwrap_or_default(),
            },
            prompt: Prompt {
                text: request.input.prompt,
                instructions: (!instructions.is_empty()).then(|| instructions.join("\n\n")),
            },
            input_items: request.input.items,
            head: Head {
                id,
                created_at: store::now() / 1000,
                model,
                previous_response_id: request.previous_response_id,
                store: request.store,
                background: request.background,
                metadata,
            },
        }
    }
}

fn choose_harness(tenant: &Tenant, named: Option<&str>, session: Option<&Session>) -> Result<Harness, Denial> {
    let Some(reference) = named.or(session.map(|session| session.harness.as_str())) else {
        return tenant.default_harness().ok_or(Denial::NoDefaultHarness);
    };
    let found = tenant.harness(reference).ok_or_else(|| Denial::HarnessNotFound(reference.to_owned()))?;
    let harness = found.0.clone().map_err(|invalid| Denial::HarnessUndecodable(found.name_any(), invalid.error))?;
    match session {
        Some(session) if session.harness != harness.name_any() || session.base != harness.spec.base => {
            Err(Denial::HarnessMismatch { harness: session.harness.clone(), base: session.base.clone() })
        }
        _ => Ok(harness),
    }
}
