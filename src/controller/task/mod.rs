//! Reconciles a `HarnessTask`: admits it once it can run, mirrors its turn into its status, and
//! deletes it after its TTL.

mod backlog;
mod files;
mod notice;
mod pipeline;
mod predecessor;
mod quotes;
mod request;
mod status;

use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, StreamExt};
use kube::ResourceExt;
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use kube::runtime::controller::Action;
use parking_lot::Mutex;
use serde_json::{Value, json};

use self::backlog::Backlog;
use self::status::{Observed, Printed};
use super::child;
use super::reconciler::{self, Error};
use super::report::{Progress, Summary};
use crate::admission::{Admission, Awaited, Source, Subject};
use crate::cluster::{Tenant, call};
use crate::crd::{BATCH_LABEL, HarnessTask, Phase, TaskArtifact};
use crate::link::{CHECK_KEY, Outcome, SETUP_KEY, STDERR_KEY};
use crate::scheduler::Fleet;
use crate::store::{self, Turn};
use crate::uhp::TaskRequest;

/// A turn in a warm Pod is running by then, so it needs one write less and none while it starts.
const FIRST_STATUS_MS: i64 = 400;

/// A task's place in line is worth a write only if it stays there.
const LINE_STATUS_MS: i64 = 2000;

/// How often a task is looked at whose TTL has passed while a task, a batch or a trigger has yet to read its end.
const NEEDED_PERIOD: Duration = Duration::from_secs(3);

struct Reconciler {
    admission: Arc<Admission>,
    tenant: Arc<Tenant>,
    backlog: Mutex<Backlog>,
}

pub async fn run(admission: Arc<Admission>, tenant: Arc<Tenant>, fleet: &Fleet) {
    let this = Arc::new(Reconciler { admission: admission.clone(), tenant: tenant.clone(), backlog: Mutex::default() });
    let [for_changes, for_repairs, for_progress] = [(); 3].map(|()| this.clone());
    // All that have changed at once, so that each is in line before any is admitted.
    let changed = tenant.tasks.changed_sets().map(move |names| for_changes.note_changes(names));
    let secrets = stream::select(tenant.secrets.changes(), admission.catalog.changes());
    let repaired =
        stream::select(tenant.harnesses.changes(), secrets).map(move |_| for_repairs.backlog.lock().after_repair());
    let progress =
        stream::unfold(fleet.progress(), async |mut progress| progress.changed().await.ok().map(|()| ((), progress)));
    let progressed = progress.map(move |()| for_progress.backlog.lock().after_progress());
    let names = stream::select(changed, stream::select(repaired, progressed)).flat_map(stream::iter);
    reconciler::run(&admission.client, &tenant.tasks, names, |task| this.clone().reconcile(task)).await;
}

impl Reconciler {
    /// Brings the backlog up to date with these tasks, and returns all that are to be reconciled.
    fn note_changes(&self, names: impl IntoIterator<Item = String>) -> Vec<String> {
        let mut backlog = self.backlog.lock();
        let first = backlog.first().map(str::to_owned);
        let mut due = Vec::new();
        for name in names {
            let cached = self.tenant.tasks.get(&name);
            match cached.as_ref().and_then(|task| task.0.as_ref().ok()).filter(|task| may_be_admitted(task)) {
                Some(task) => backlog.note(task),
                None => backlog.remove(&name),
            }
            due.extend(backlog.after_task_change(&name));
            due.push(name);
        }
        due.extend(backlog.first().filter(|now| Some(*now) != first.as_deref()).map(str::to_owned));
        due
    }

    /// Changes the backlog, and wakes the task that has come to the front by that.
    fn change_backlog(&self, change: impl FnOnce(&mut Backlog)) {
        let mut backlog = self.backlog.lock();
        let first = backlog.first().map(str::to_owned);
        change(&mut backlog);
        if let Some(name) = backlog.first().filter(|now| Some(*now) != first.as_deref()) {
            self.tenant.tasks.touch(name);
        }
    }

    async fn reconcile(self: Arc<Self>, task: HarnessTask) -> Result<Action, Error> {
        // A terminal status is final, whatever the ledger has forgotten.
        if task.phase().is_some_and(Phase::is_terminal) {
            self.add_late_artifacts(&task).await?;
            return self.expire(&task).await;
        }
        let observed = match self.find_turn(&task).await? {
            Some(turn) => self.observe(turn).await.map_err(Error::from),
            None => self.admit(&task).await.map(|observed| fail_if_blocked(&task, observed)),
        };
        self.change_backlog(|backlog| place_in_backlog(backlog, &task.name_any(), &observed));
        let observed = observed?;
        if let Ok(left @ 1..) = u64::try_from(first_status_due(&task, &observed) - store::now()) {
            return Ok(Action::requeue(Duration::from_millis(left)));
        }
        if let Observed::NotAdmitted(summary) = &observed {
            notice::write(&self.admission.ledger, &self.tenant, &task, summary).await?;
        }
        let old = task.status.clone().unwrap_or_default();
        let (summary, status) = status::of(&task, observed);
        if status != old {
            // A client of the API follows its stream, and a batch has its counts, so their steps are worth no Events.
            let is_followed = task.spec.response_id.is_some() || task.labels().contains_key(BATCH_LABEL);
            let is_news = !is_followed || summary.progress != Progress::Working;
            summary.publish(&self.tenant.tasks.api, &task, is_news.then_some(&old.conditions), &status).await?;
        }
        Ok(summary.next_reconcile())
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
        let changes = self.admission.ledger.changes(&turn.id).await?;
        Ok(changes.map(|changes| status::artifacts(&self.admission.config.api.public_url, &turn.session_id, changes)))
    }

    async fn find_turn(&self, task: &HarnessTask) -> store::Result<Option<Turn>> {
        let ledger = &self.admission.ledger;
        match &task.spec.response_id {
            Some(id) => Ok(ledger
                .turn(&self.tenant.namespace, id)
                .await?
                .filter(|turn| !turn.applied && turn.task_name == task.name_any())),
            None => ledger.turn_of_task(&task.uid().unwrap_or_default()).await,
        }
    }

    async fn observe(&self, turn: Turn) -> store::Result<Observed> {
        let holdup = self.admission.hub.get(&turn.id).and_then(|live| live.holdup());
        let answer =
            if turn.applied && turn.outcome.is_some() { self.admission.ledger.answer(&turn.id).await? } else { None };
        let artifacts = self.artifacts(&turn).await?;
        let question = if turn.applied { self.admission.question(&turn).await?.map(Box::new) } else { None };
        let printed = Box::new(self.printed(&turn).await?);
        let is_running = turn.started_at.is_some() && turn.outcome.is_none();
        let progress =
            if is_running { self.admission.ledger.reported_progress(&turn.id).await?.map(Box::new) } else { None };
        Ok(Observed::Admitted { turn: Box::new(turn), holdup, answer, artifacts, question, printed, progress })
    }

    async fn printed(&self, turn: &Turn) -> store::Result<Printed> {
        let has_any = turn.plan.has_setup || turn.plan.has_check || matches!(turn.outcome, Some(Outcome::Failed(_)));
        if !turn.applied || turn.deleted || turn.outcome.is_none() || !has_any {
            return Ok(Printed::default());
        }
        #[derive(Default, serde::Deserialize)]
        struct Outline {
            metadata: Value,
        }
        let Outline { metadata } = self.admission.ledger.response_outline(turn).await?.unwrap_or_default();
        let [setup, check] = [SETUP_KEY, CHECK_KEY].map(|key| serde_json::from_value(metadata[key].clone()).ok());
        Ok(Printed { stderr: metadata[STDERR_KEY].as_str().map(str::to_owned), setup, check })
    }

    async fn admit(&self, task: &HarnessTask) -> Result<Observed, Error> {
        let request = match self.prepare(task).await? {
            Ok(request) => request,
            Err(summary) => return Ok(Observed::NotAdmitted(summary)),
        };
        // The cache may not show yet that this very reconciler has failed the task.
        let current = call(self.tenant.tasks.api.get(&task.name_any())).await?;
        if current.resource_version() != task.resource_version() {
            return Err(Error::Stale);
        }
        match self.admission.admit(&self.tenant, request, Source::Applied(task)).await {
            Ok(live) => Ok(self.observe(live.turn.clone()).await?),
            Err(denial) => Summary::of_denial(&denial, Subject::Task(&task.spec)).map(Observed::NotAdmitted),
        }
    }

    /// The request that the task amounts to, or else why it waits or fails.
    async fn prepare(&self, task: &HarnessTask) -> Result<Result<TaskRequest, Summary>, Error> {
        if task.spec.response_id.is_some() || task.response_id().is_some() {
            let message = "The ledger has no record of this task's response. It may have run, so it is not run again.";
            return Ok(Err(Summary::new(Progress::Bad, "ResponseNotFound", message)));
        }
        if task.is_withdrawn() {
            return Ok(Err(Summary::new(
                Progress::Withdrawn,
                "Cancelled",
                "The task was cancelled before it started.",
            )));
        }
        let name = task.name_any();
        // Before looking, so that a change during the look is not missed.
        self.change_backlog(|backlog| {
            backlog.note(task);
            backlog.watch_surroundings(&name);
        });
        if let Err(summary) = quotes::check(&task.spec) {
            return Ok(Err(summary));
        }
        let ledger = &self.admission.ledger;
        let earlier = match pipeline::resolve(ledger, &self.tenant, task).await? {
            Ok(earlier) => earlier,
            Err(summary) => return Ok(Err(summary)),
        };
        let is_first = {
            let mut backlog = self.backlog.lock();
            backlog.join_line(&name);
            backlog.first() == Some(&name)
        };
        if !is_first {
            return Ok(Err(Summary::waiting(
                Awaited::Backlog,
                "QueueFull",
                "Tasks that were applied earlier go first.",
            )));
        }
        if let Err(denial) = self.admission.check_room(&self.tenant, task).await {
            return Summary::of_denial(&denial, Subject::Task(&task.spec)).map(Err);
        }
        let input = quotes::input(ledger, &self.tenant, &task.spec, &earlier.steps).await?;
        let files = files::read(&self.admission.client, task).await?;
        Ok(input.and_then(|input| request::of(&self.tenant, &task.spec, input, earlier.previous_response_id, files?)))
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
        let is_needed = !self.backlog.lock().after_task_change(&task.name_any()).is_empty();
        if is_needed || child::is_awaited(&self.admission.ledger, task).await? {
            return Ok(Action::requeue(NEEDED_PERIOD));
        }
        let this_one = DeleteParams::default().preconditions(Preconditions { uid: task.uid(), resource_version: None });
        call(self.tenant.tasks.api.delete(&task.name_any(), &this_one)).await?;
        Ok(Action::await_change())
    }
}

/// Whether the task is an applied one that shows no sign of a turn.
fn may_be_admitted(task: &HarnessTask) -> bool {
    task.spec.response_id.is_none() && task.response_id().is_none() && !task.phase().is_some_and(Phase::is_terminal)
}

fn fail_if_blocked(task: &HarnessTask, observed: Observed) -> Observed {
    match observed {
        Observed::NotAdmitted(summary)
            if summary.progress == Progress::Blocked && task.spec.fail_if_blocked == Some(true) =>
        {
            Observed::NotAdmitted(Summary { progress: Progress::Bad, awaited: None, ..summary })
        }
        observed => observed,
    }
}

/// Puts a task where in the backlog it will be woken by what it waits for.
fn place_in_backlog(backlog: &mut Backlog, name: &str, observed: &Result<Observed, Error>) {
    let awaited = match observed {
        Ok(Observed::NotAdmitted(Summary { awaited: Some(awaited), .. })) => *awaited,
        // Its entry goes once the cache shows its new status.
        Ok(_) => return backlog.leave_line(name),
        // The watch is about to bring it back.
        Err(Error::Stale) => return,
        // What is down may be something that only this task needs.
        Err(_) => return backlog.leave_line(name),
    };
    match awaited {
        Awaited::Backlog | Awaited::Room | Awaited::Storage => {}
        Awaited::RoomOfHarness => backlog.close_line_of(name),
        Awaited::Task
        | Awaited::Turn
        | Awaited::ConfigMap
        | Awaited::Cluster
        | Awaited::Forge
        | Awaited::Repair
        | Awaited::Resumption => backlog.leave_line(name),
    }
    if !matches!(awaited, Awaited::Turn | Awaited::RoomOfHarness) {
        backlog.ignore_progress(name);
    }
    if matches!(awaited, Awaited::Backlog | Awaited::Task) {
        backlog.ignore_repairs(name);
    }
}

/// When a task's first status is to be written, in Unix milliseconds. One that moves on at once is spared a write.
fn first_status_due(task: &HarnessTask, observed: &Observed) -> i64 {
    match observed {
        // A long batch keeps the cluster busy, and a write for each Pod that starts a little later would slow it more.
        Observed::Admitted { turn, .. }
            if turn.outcome.is_none() && turn.started_at.is_none() && turn.plan.batch.is_some() =>
        {
            turn.created_at + LINE_STATUS_MS
        }
        Observed::Admitted { turn, .. } if turn.outcome.is_none() => turn.created_at + FIRST_STATUS_MS,
        Observed::NotAdmitted(Summary { awaited: Some(Awaited::Backlog), .. }) => {
            task.creation_timestamp().map_or(0, |time| time.0.as_millisecond() + LINE_STATUS_MS)
        }
        _ => 0,
    }
}
