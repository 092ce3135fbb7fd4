//! Reconciles a `HarnessTask`: admits it once it can run, mirrors its turn into its status, and
//! deletes it after its TTL.

mod files;
mod predecessor;
mod status;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, StreamExt};
use kube::ResourceExt;
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use kube::runtime::controller::Action;
use parking_lot::Mutex;
use serde_json::{Value, json};

use self::status::{Observed, Printed};
use super::Controller;
use super::reconciler::{self, Error};
use super::report::{Progress, Standing};
use crate::admission::{Denial, Source};
use crate::catalog::Unavailable;
use crate::cluster::{Tenant, call};
use crate::crd::{HarnessTask, Mode, Phase, TaskArtifact};
use crate::link::{CHECK_KEY, Outcome, SETUP_KEY, STDERR_KEY};
use crate::store::{self, Turn};
use crate::uhp::{Answer, Input, Sequel, TaskRequest};

/// A turn in a warm Pod is running by then, so it needs one write less and none while it starts.
const FIRST_STATUS_MS: i64 = 400;

struct Reconciler {
    controller: Arc<Controller>,
    tenant: Arc<Tenant>,
    /// Tasks that are not admitted yet. Any change in the namespace may be the one they wait for.
    waiting: Mutex<BTreeSet<String>>,
}

pub async fn run(controller: Arc<Controller>, tenant: Arc<Tenant>) {
    tenant.synced().await;
    let this =
        Arc::new(Reconciler { controller: controller.clone(), tenant: tenant.clone(), waiting: Mutex::default() });
    let elsewhere = stream::select(
        tenant.harnesses.changes(),
        stream::select(tenant.secrets.changes(), controller.catalog.changes()),
    );
    let names = stream::select(tenant.tasks.changes().map(Some), elsewhere.map(|_| None)).flat_map({
        let this = this.clone();
        move |changed| stream::iter(changed.into_iter().chain(std::mem::take(&mut *this.waiting.lock())))
    });
    reconciler::run(&controller.client, &tenant.tasks, names, |task| this.clone().reconcile(task)).await;
}

impl Reconciler {
    async fn reconcile(self: Arc<Self>, task: HarnessTask) -> Result<Action, Error> {
        // A terminal status is final, whatever the ledger has forgotten.
        if task.phase().is_some_and(Phase::is_terminal) {
            self.add_late_artifacts(&task).await?;
            return self.expire(&task).await;
        }
        let observed = match self.find_turn(&task).await? {
            Some(turn) => self.observe(turn).await?,
            None => self.admit(&task).await?,
        };
        if let Observed::Admitted { turn, .. } = &observed
            && let (None, Ok(left @ 1..)) =
                (&turn.outcome, u64::try_from(turn.created_at + FIRST_STATUS_MS - store::now()))
        {
            return Ok(Action::requeue(Duration::from_millis(left)));
        }
        let old = task.status.clone().unwrap_or_default();
        let (standing, status) = status::of(&task, observed);
        if status != old {
            // A client of the API follows its stream, so the steps on the way are worth no Events.
            let is_news = task.spec.response_id.is_none() || standing.progress != Progress::Working;
            standing.publish(&self.tenant.tasks.api, &task, is_news.then_some(&old.conditions), &status).await?;
        }
        // ConfigMaps are not watched, since that would mean caching all of a namespace's. Nor are the queue and the clock.
        Ok(
            if [files::NOT_FOUND, Denial::QueueFull.reason(), Denial::RateLimited(Duration::ZERO).reason()]
                .contains(&standing.reason.as_str())
            {
                Action::requeue(Duration::from_secs(3))
            } else {
                Action::await_change()
            },
        )
    }

    /// A cancel or a budget ends a task before its checkpoint is saved.
    async fn add_late_artifacts(&self, task: &HarnessTask) -> Result<(), Error> {
        let has_count = task.status.as_ref().is_some_and(|status| status.artifact_count.is_some());
        if matches!(task.phase(), Some(Phase::Cancelled | Phase::Incomplete))
            && !has_count
            && let Some(turn) = self.find_turn(task).await?
            && let Some((artifacts, count)) = self.artifacts(&turn).await?
        {
            let status = json!({"artifacts": artifacts, "artifactCount": count});
            let patch =
                Patch::Merge(json!({"metadata": {"resourceVersion": task.resource_version()}, "status": status}));
            call(self.tenant.tasks.api.patch_status(&task.name_any(), &PatchParams::default(), &patch)).await?;
        }
        Ok(())
    }

    async fn artifacts(&self, turn: &Turn) -> store::Result<Option<(Vec<TaskArtifact>, i64)>> {
        if !turn.applied || turn.deleted || turn.outcome.is_none() {
            return Ok(None);
        }
        let changes = self.controller.ledger.changes(&turn.id).await?;
        Ok(changes.map(|changes| status::artifacts(&self.controller.config.api.public_url, &turn.session_id, changes)))
    }

    async fn find_turn(&self, task: &HarnessTask) -> store::Result<Option<Turn>> {
        let ledger = &self.controller.ledger;
        match &task.spec.response_id {
            Some(id) => Ok(ledger
                .turn(&self.tenant.namespace, id)
                .await?
                .filter(|turn| !turn.applied && turn.task_name == task.name_any())),
            None => ledger.turn_of_task(&task.uid().unwrap_or_default()).await,
        }
    }

    async fn observe(&self, turn: Turn) -> store::Result<Observed> {
        let holdup = self.controller.hub.get(&turn.id).and_then(|live| live.holdup.lock().clone());
        let answer =
            if turn.applied && turn.outcome.is_some() { self.controller.ledger.answer(&turn.id).await? } else { None };
        let artifacts = self.artifacts(&turn).await?;
        let question = if turn.applied { self.controller.admission.question(&turn).await?.map(Box::new) } else { None };
        let printed = Box::new(self.printed(&turn).await?);
        Ok(Observed::Admitted { turn: Box::new(turn), holdup, answer, artifacts, question, printed })
    }

    async fn printed(&self, turn: &Turn) -> store::Result<Printed> {
        let has_any = turn.plan.has_setup || turn.plan.has_check || matches!(turn.outcome, Some(Outcome::Failed(_)));
        if !turn.applied || turn.deleted || turn.outcome.is_none() || !has_any {
            return Ok(Printed::default());
        }
        let response = self.controller.ledger.response(&turn.id).await?;
        let response: Value = response.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        let metadata = &response["metadata"];
        let [setup, check] = [SETUP_KEY, CHECK_KEY].map(|key| serde_json::from_value(metadata[key].clone()).ok());
        Ok(Printed { stderr: metadata[STDERR_KEY].as_str().map(str::to_owned), setup, check })
    }

    async fn admit(&self, task: &HarnessTask) -> Result<Observed, Error> {
        let spec = &task.spec;
        if spec.response_id.is_some() || task.response_id().is_some() {
            let message = "The ledger has no record of this task's response. It may have run, so it is not run again.";
            return Ok(Observed::NotAdmitted(Standing::new(Progress::Bad, "ResponseNotFound", message)));
        }
        if task.is_withdrawn() {
            return Ok(Observed::NotAdmitted(Standing::new(
                Progress::Withdrawn,
                "Cancelled",
                "The task was cancelled before it started.",
            )));
        }
        match self.controller.admission.check_room(&self.tenant).await {
            Ok(()) => {}
            Err(Denial::Storage(error)) => return Err(error.into()),
            Err(full) => {
                return Ok(Observed::NotAdmitted(Standing::new(Progress::Working, full.reason(), full.to_string())));
            }
        }
        // Before looking, so that a change during the look is not missed.
        self.waiting.lock().insert(task.name_any());
        let previous_response_id = match predecessor::resolve(&self.controller.ledger, &self.tenant, task).await? {
            Ok(previous) => previous,
            Err(standing) => return Ok(Observed::NotAdmitted(standing)),
        };
        let files = match files::read(&self.controller.client, task).await? {
            Ok(files) => files,
            Err(standing) => return Ok(Observed::NotAdmitted(standing)),
        };
        let answer = match &spec.answer_secret_ref {
            None => {
                let Ok(arguments) = spec.answer_arguments.as_deref().map(serde_json::from_str).transpose() else {
                    let standing =
                        Standing::new(Progress::Bad, "WrongAnswer", "answerArguments must be a JSON object.");
                    return Ok(Observed::NotAdmitted(standing));
                };
                spec.answer.clone().map(|text| Answer {
                    text,
                    arguments,
                    always: spec.answer_always == Some(true),
                    ..Answer::default()
                })
            }
            Some(reference) => match self.tenant.secret(reference) {
                Some(text) => Some(Answer { text, is_secret: true, ..Answer::default() }),
                None => {
                    let denial = Denial::SecretNotFound { name: reference.name.clone(), key: reference.key.clone() };
                    return Ok(Observed::NotAdmitted(Standing::new(
                        Progress::Blocked,
                        denial.reason(),
                        denial.to_string(),
                    )));
                }
            },
        };
        // The cache may not show yet that this very reconciler has failed the task.
        let current = call(self.tenant.tasks.api.get(&task.name_any())).await?;
        if current.resource_version() != task.resource_version() {
            return Err(Error::Stale);
        }
        let request = TaskRequest {
            sequel: match spec.mode {
                _ if spec.handoff_from.is_some() => Sequel::Handoff,
                _ if answer.is_some() => Sequel::Answer,
                Some(Mode::Branch) => Sequel::Branch,
                Some(Mode::Resume) => Sequel::Resume,
                Some(Mode::Continue) | None => Sequel::Continue,
            },
            input: Input { files, answer, ..spec.input.as_deref().map(Input::from_text).unwrap_or_default() },
            harness: spec.harness.clone(),
            model: spec.model.clone(),
            previous_response_id,
            instructions: spec.instructions.clone(),
            max_step: spec.max_step,
            timeout_seconds: spec.timeout_seconds,
            user: spec.user.clone(),
            budget: spec.budget.unwrap_or_default(),
            store: true,
            ..TaskRequest::default()
        };
        let denial = match self.controller.admission.admit(&self.tenant, request, Source::Applied(task)).await {
            Ok(live) => return Ok(self.observe(live.turn.clone()).await?),
            Err(denial) => denial,
        };
        // A task waits for whatever can be mended outside its own, immutable, spec.
        let progress = match denial {
            Denial::Storage(error) => return Err(error.into()),
            Denial::SessionBusy | Denial::StillRunning | Denial::QueueFull | Denial::RateLimited(_) => {
                Progress::Working
            }
            Denial::Check(_) => Progress::Bad,
            Denial::Git(_) if spec.git.is_some() => Progress::Bad,
            Denial::Model(Unavailable::Unpriced(_)) if spec.budget.is_some() => Progress::Bad,
            Denial::ResponseNotFound(_)
            | Denial::HarnessMismatch { .. }
            | Denial::SessionExpired
            | Denial::NoCheckpoint
            | Denial::NothingAsked
            | Denial::WrongAnswer(_)
            | Denial::NothingToResume
            | Denial::QuotaExhausted(_)
            | Denial::FilesTooLarge(_) => Progress::Bad,
            Denial::Model(
                Unavailable::Unknown(_)
                | Unavailable::NotListed(_)
                | Unavailable::WrongApi(_)
                | Unavailable::NotAllowed(_),
            ) if spec.model.is_some() => Progress::Bad,
            _ => Progress::Blocked,
        };
        Ok(Observed::NotAdmitted(Standing::new(progress, denial.reason(), denial.to_string())))
    }

    async fn expire(&self, task: &HarnessTask) -> Result<Action, Error> {
        let ended = task.status.as_ref().and_then(|status| status.completion_time.as_ref());
        let (Some(ttl), Some(ended)) = (task.spec.ttl_seconds_after_finished, ended) else {
            return Ok(Action::await_change());
        };
        if let Ok(left @ 1..) = u64::try_from(ended.0.as_millisecond() + i64::from(ttl) * 1000 - store::now()) {
            // The scheduler's timer cannot reach years ahead.
            return Ok(Action::requeue(Duration::from_millis(left).min(Duration::from_hours(24))));
        }
        let this_one = DeleteParams::default().preconditions(Preconditions { uid: task.uid(), resource_version: None });
        call(self.tenant.tasks.api.delete(&task.name_any(), &this_one)).await?;
        Ok(Action::await_change())
    }
}
