//! The one way into the ledger, for applied tasks and API tasks alike.

mod agent_context;
mod answer;
mod check;
mod continuation;
mod denial;
mod engine;
mod environment;
mod environment_work;
mod files;
mod git;
mod next_step;
mod plan;
pub mod recap;
mod settings;
mod source;
mod tools;
mod validate;

pub use agent_context::AgentContext;
pub use denial::Denial;
pub use environment_work::Origin;
pub use next_step::{Awaited, NextStep, Subject};
pub use source::{Source, Submission};

use std::sync::Arc;

use futures::future::OptionFuture;
use kube::ResourceExt;
use serde_json::json;

use self::agent_context::Asked;
use self::files::Files;
use self::git::Earlier;
use self::settings::HarnessSettings;
use crate::catalog::{Catalog, Unavailable};
use crate::cluster::{Keyring, Tenant};
use crate::config::Config;
use crate::crd::{CheckSpec, Harness, HarnessTask};
use crate::link::{Budget, CheckOptions, Head, Outcome, Policy, Prompt};
use crate::quota;
use crate::store::{self, Admitted, Blobs, Ledger, LimitExceeded, Limits, NewTurn, Opening, Plan, Session};
use crate::telemetry::{AUDIT, METRICS};
use crate::turn::{Hub, LiveTurn};
use crate::uhp::{Continuation, TaskRequest, id};

/// Checks tasks and records them as turns. Every replica has one.
#[derive(Clone)]
pub struct Admission {
    pub config: Arc<Config>,
    pub client: kube::Client,
    pub ledger: Ledger,
    pub blobs: Blobs,
    pub hub: Arc<Hub>,
    pub catalog: Arc<Catalog>,
    pub keyring: Arc<Keyring>,
}

impl Admission {
    /// The same, but writing through a leader's ledger.
    pub fn with_ledger(&self, ledger: Ledger) -> Self {
        Self { blobs: self.blobs.with_ledger(ledger.clone()), ledger, ..self.clone() }
    }

    /// Records the task and starts its turn.
    pub async fn admit(
        &self,
        tenant: &Tenant,
        request: TaskRequest,
        source: Source<'_>,
    ) -> Result<Arc<LiveTurn>, Denial> {
        let mut staged = Vec::new();
        let admitted = self.record(tenant, request, source, &mut staged).await;
        for id in staged {
            // It expires by itself too.
            let _ = self.ledger.delete_owner(&id).await;
        }
        admitted
    }

    /// Whether the limits of the tenant and of the harness that it names would take an applied task now.
    pub async fn check_room(&self, tenant: &Tenant, task: &HarnessTask) -> Result<(), Denial> {
        self.check_excess(tenant, &limits(tenant, task.spec.harness.as_deref(), true)).await
    }

    async fn check_excess(&self, tenant: &Tenant, limits: &Limits) -> Result<(), Denial> {
        self.ledger.excess(&tenant.namespace, limits).await?.map_or(Ok(()), |excess| Err(excess.into()))
    }

    /// Whether the tenant's storage quota has room for this many more bytes.
    pub async fn check_storage(&self, tenant: &Tenant, more_bytes: u64) -> Result<(), Denial> {
        let limit = tenant.policy().max_storage_bytes;
        let used = if limit > 0 { self.ledger.stored_bytes(&tenant.namespace).await? } else { return Ok(()) };
        if used.saturating_add(more_bytes) > limit { Err(Denial::StorageFull { used, limit }) } else { Ok(()) }
    }

    async fn record(
        &self,
        tenant: &Tenant,
        mut request: TaskRequest,
        source: Source<'_>,
        staged: &mut Vec<String>,
    ) -> Result<Arc<LiveTurn>, Denial> {
        let started = std::time::Instant::now();
        let continuation = request.continuation;
        let previous_id = request.previous_response_id.clone();
        // Side by side, so that a tenant without memories spends no round trip on them.
        let (previous, has_grants) = tokio::join!(
            OptionFuture::from(previous_id.as_ref().map(|id| self.previous(&tenant.namespace, source.scope(), id))),
            self.ledger.has_grants_for_agents(&tenant.namespace),
        );
        let previous = previous.transpose()?;
        // A session's repository, environment and memory are those of its latest turn, whichever response is named.
        let last = previous
            .as_ref()
            .map(|previous| if continuation == Continuation::Continue { &previous.latest } else { &previous.turn });
        request.user = request.user.as_deref().map(store::stored_user).or_else(|| previous.as_ref()?.user());
        let session =
            previous.as_ref().filter(|_| continuation != Continuation::Handoff).map(|previous| &previous.session);
        let harness = choose_harness(tenant, request.harness.as_deref(), session)?;
        if source.scope().is_some_and(|scope| !scope.has_harness(&harness.name_any())) {
            return Err(Denial::HarnessNotFound(request.harness.unwrap_or_default()));
        }
        let resumed = previous
            .as_ref()
            .filter(|_| matches!(continuation, Continuation::Resume | Continuation::Answer))
            .map(|previous| &previous.turn);
        let model = request.model.as_deref().or(resumed.map(|turn| turn.plan.options.model.as_str()));
        let (name, route) = self.check_harness(tenant, &harness, model)?;
        let base = self.base(&harness)?;
        let asked = Asked { request: &request, caller: source.confined_caller(), last };
        let agent_context = self.agent_context(tenant, &harness, asked, has_grants?).await?;
        let mut settings = self.read_settings(tenant, &harness, base, &agent_context).await?;
        let asked_check = match &source {
            Source::Applied(task) => task.spec.check.clone(),
            Source::Api(_) => request.check.take().map(|command| CheckSpec { command, ..CheckSpec::default() }),
        };
        let own_check = self.own_check(tenant, asked_check, &harness.spec, settings.has_free_shell).await?;
        let harness_check = settings.check.take();
        if base.text_tool_calls && request.max_step.is_some() {
            request.ignored_fields.push("max_step".into());
        }

        if request.budget.usd.is_some() && self.catalog.price(&name).is_none() {
            return Err(Unavailable::Unpriced(name).into());
        }
        if let Some(which) =
            quota::exhausted(&self.ledger, tenant, &harness.name_any(), request.user.as_deref()).await?
        {
            return Err(Denial::QuotaExhausted(which));
        }
        // The ledger checks again, but by then the files have been stored.
        let limits = limits(tenant, Some(&harness.name_any()), matches!(source, Source::Applied(_)));
        if !request.input.files.is_empty() {
            self.check_excess(tenant, &limits).await?;
        }

        let files = std::mem::take(&mut request.input.files);
        let files = self.gather(&tenant.namespace, source.scope(), files, staged).await?;
        let opening = previous.is_none().then(|| continuation::opening_from_input(&request.input));
        let answer = request.input.answer.take();
        let (asked_git, manager) = match &source {
            Source::Applied(task) => {
                (task.spec.git.clone(), task.managed_fields().first().and_then(|entry| entry.manager.clone()))
            }
            Source::Api(_) => (request.git.take().map(Into::into), None),
        };
        let mut plan = self.plan(tenant, &request, &harness, self.catalog.model(name, &route), &settings);
        plan.options.hosted = route.hosted();
        source.add_to(&mut plan, tenant)?;
        for (key, text) in previous.iter().flat_map(|previous| &previous.turn.plan.labels) {
            plan.labels.entry(key.clone()).or_insert_with(|| text.clone());
        }
        let mut new = self.new_turn(request, source, &harness, plan, (files, settings), opening);
        if let Some(check) = own_check {
            check.add_to(&mut new.prompt);
        }
        match (&previous, continuation) {
            (None, _) => {}
            (Some(previous), Continuation::Continue) => {
                new.session_id.clone_from(&previous.session.id);
                self.deliver_unheard(&previous.latest, &mut new).await?;
                if previous.latest.outcome == Some(Outcome::Incomplete(Budget::InputRequired)) {
                    new.head
                        .metadata
                        .insert("voided_input_requests".into(), json!([id::input_request(&previous.latest.id)]));
                }
            }
            (Some(previous), Continuation::Resume) => self.resume(&previous.turn, &mut new).await?,
            (Some(previous), Continuation::Answer) => {
                self.answer(&previous.turn, answer.ok_or(Denial::NothingAsked)?, &mut new).await?;
                self.carry_on(&previous.turn, &mut new).await?;
            }
            (Some(previous), Continuation::Branch | Continuation::Handoff) => {
                let (opening, grant) = self.fork(&previous.turn, continuation == Continuation::Handoff).await?;
                new.opening = Some(opening);
                new.grants.push(grant);
                let key = if continuation == Continuation::Handoff { "handed_off_from" } else { "branched_from" };
                new.head.metadata.insert(key.into(), json!(previous.turn.id));
            }
        }
        check::apply(&mut new, harness_check);
        new.head.metadata.insert("session_id".into(), json!(new.session_id));
        new.head.metadata.extend(agent_context.metadata());
        if last.is_some_and(|last| last.outcome.is_none()) {
            return Err(Denial::SessionBusy);
        }
        let is_same_session = new.opening.is_none();
        let is_unfinished = resumed.is_some();
        let published = last.and_then(|last| last.findings.as_ref()?.git.as_ref());
        let earlier = last.and_then(|last| last.plan.git.as_ref()).map(|plan| Earlier {
            plan,
            published,
            is_same_session,
            is_unfinished,
        });
        git::apply(&mut new, tenant, harness.spec.git.as_ref(), asked_git, earlier)?;

        match self.ledger.admit(new, limits).await? {
            Admitted::Turn(turn) => {
                METRICS.stage(&turn.plan.base, "admission", started.elapsed());
                tracing::info!(
                    target: AUDIT,
                    response = turn.id,
                    session = turn.session_id,
                    tenant = turn.tenant,
                    harness = turn.plan.harness,
                    task = turn.task_name,
                    manager,
                    "admitted a task",
                );
                Ok(self.hub.open_new(*turn))
            }
            Admitted::OverLimit(excess) => {
                METRICS.refused_tasks.of([&tenant.namespace]).inc_by((excess == LimitExceeded::Unfinished).into());
                Err(excess.into())
            }
            Admitted::Repeat => Err(Denial::Repeat),
            Admitted::SessionBusy => Err(Denial::SessionBusy),
            Admitted::PassedOver if continuation == Continuation::Answer => Err(Denial::NothingAsked),
            Admitted::PassedOver => Err(Denial::NothingToResume),
            Admitted::Gone(id) if previous.is_some_and(|previous| previous.session.id == id) => {
                Err(Denial::ResponseNotFound(previous_id.unwrap_or_default()))
            }
            Admitted::Gone(id) => Err(Denial::FileNotFound { id, param: "input".into() }),
        }
    }

    /// The turn, as if it had a new session and no previous response.
    fn new_turn(
        &self,
        request: TaskRequest,
        source: Source<'_>,
        harness: &Harness,
        plan: Plan,
        (files, settings): (Files, HarnessSettings),
        opening: Option<Opening>,
    ) -> NewTurn {
        let model = plan.options.model.clone();
        // A new session gets the history in its opening.
        let history = if opening.is_some() { String::new() } else { recap::of_input(request.input.answered()) };
        let text =
            if history.is_empty() { request.input.prompt } else { format!("{history}\n\n{}", request.input.prompt) };
        let instructions =
            request.instructions.into_iter().chain(request.input.instructions).filter(|text| !text.trim().is_empty());
        let mut metadata = request.metadata.clone();
        metadata.insert("harness_id".into(), json!(harness.uhp_id()));
        if !request.ignored_fields.is_empty() {
            metadata.insert("ignored_fields".into(), json!(request.ignored_fields));
        }
        let (id, task_name, task_uid, submission) = match source {
            Source::Applied(task) => (id::new_response(), task.name_any(), task.uid(), None),
            Source::Api(submission) => {
                (submission.response_id.clone(), submission.response_id.replace('_', "-"), None, Some(submission))
            }
        };
        NewTurn {
            tenant: harness.namespace().unwrap_or_default(),
            session_id: id::new_session(),
            opening,
            resumes: None,
            task_name,
            task_uid,
            receipt: submission.as_ref().map(|submission| submission.receipt.clone()),
            principal: submission.as_ref().map(|submission| submission.principal.clone()),
            message_id: submission.as_ref().and_then(|submission| submission.message_id.clone()),
            transcript: submission.and_then(|submission| submission.transcript),
            metadata: request.metadata,
            plan,
            prompt: Prompt {
                text,
                standing: settings.instructions,
                instructions: instructions.collect(),
                setup: settings.setup,
                policy: Policy { functions: request.functions, ..settings.policy },
                format: request.format,
                reply: None,
                git: None,
                check: None,
                check_options: CheckOptions::default(),
                setup_command: harness.spec.setup.as_ref().map(|setup| setup.command.clone()),
                environment_order: None,
                attachments: files.attachments,
            },
            secret: None,
            needs_leader: harness.spec.max_concurrent_tasks.is_some(),
            grants: files.grants.into_iter().chain(settings.grants).collect(),
            input_items: request.input.items,
            head: Head {
                id,
                created_at: store::now() / 1000,
                model,
                previous_response_id: request.previous_response_id,
                store: request.store,
                background: request.background,
                metadata,
                // The ledger decides.
                may_compact: false,
            },
        }
    }
}

/// A task of the API waits in the queue for its harness. An applied one waits outside, and leaves half of the queue free.
fn limits(tenant: &Tenant, harness: Option<&str>, is_applied: bool) -> Limits {
    let policy = tenant.policy();
    let of_harness = |reference| {
        let name = tenant.harness(reference)?.name_any();
        tenant.concurrency_limit(&name).map(|limit| (name, limit))
    };
    Limits {
        unfinished: i64::from(policy.max_pods) + i64::from(policy.max_queued_tasks),
        per_minute: policy.tasks_per_minute,
        stored_bytes: policy.max_storage_bytes,
        applied: is_applied
            .then(|| i64::from(policy.pods_for_applied_tasks()) + i64::from(policy.max_queued_tasks / 2)),
        of_harness: harness.filter(|_| is_applied).and_then(of_harness),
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
