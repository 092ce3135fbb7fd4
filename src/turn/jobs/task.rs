//! The jobs about a turn's `HarnessTask`: creating that of an API task, and noticing when any is withdrawn.
//!
//! There is no finalizer. A deletion is seen in the watch, or by the next owner in the resource's absence, so
//! nothing can hang on an operator that is gone.

use std::time::Duration;

use kube::api::PostParams;
use kube::{Api, Resource, ResourceExt};
use tokio::time::{Instant, timeout, timeout_at};

use super::Jobs;
use crate::cluster::{Guarded, call, call_confirmed, lasting_refusal, status_code};
use crate::crd::{HarnessTask, HarnessTaskSpec, MANAGED_BY_LABEL, OPERATOR_NAME, SESSION_LABEL};
use crate::link::{Fact, Outcome};
use crate::net::retry;
use crate::turn::state::Input;

/// How long recording a task's UID gives way to the dispatch, which would otherwise wait for that write.
const DISPATCH_LEAD: Duration = Duration::from_millis(20);

impl Jobs<'_> {
    pub(super) async fn create_task(&self) -> Input {
        match retry("create a HarnessTask", || self.create_or_get_task()).await {
            Ok(task) => {
                // Cancelled while it had no owner. This goes into the log ahead of any dispatch.
                if task.is_withdrawn() {
                    self.lease.append(Fact::End(Outcome::Cancelled)).await;
                }
                Input::TaskCreated { uid: task.uid().unwrap_or_default() }
            }
            Err(error) => {
                let refusal = lasting_refusal(&error).unwrap_or_default();
                tracing::warn!(refusal, "the cluster refused a HarnessTask");
                Input::TaskRefused(refusal.to_owned())
            }
        }
    }

    async fn create_or_get_task(&self) -> kube::Result<HarnessTask> {
        let turn = self.lease.turn();
        let spec = HarnessTaskSpec {
            harness: Some(turn.plan.harness.clone()),
            response_id: Some(turn.id.clone()),
            ttl_seconds_after_finished: Some(self.supervisor.config.tasks.ttl_seconds_after_finished),
            ..HarnessTaskSpec::default()
        };
        let mut task = HarnessTask::new(&turn.task_name, spec);
        task.labels_mut().insert(MANAGED_BY_LABEL.into(), OPERATOR_NAME.into());
        task.labels_mut().insert(SESSION_LABEL.into(), turn.session_id.clone());

        let client = &self.supervisor.client;
        let tasks = Api::<HarnessTask>::namespaced(client.clone(), &turn.tenant);
        let options = PostParams::default();
        match call_confirmed(client, || tasks.create(&options, &task)).await {
            // The conflict stands as the error if the task has gone since, so that it is tried again.
            Err(conflict) if status_code(&conflict) == Some(409) => {
                call(tasks.get(&turn.task_name)).await.map_err(|_| conflict)
            }
            created => created,
        }
    }

    pub(super) async fn record_task(&self, uid: String) -> Input {
        let _ = timeout(DISPATCH_LEAD, self.lease.live.begun()).await;
        if let Err(error) = retry("record a HarnessTask", || self.lease.stored.record_task_uid(&uid)).await {
            tracing::warn!(%error, "cannot record a HarnessTask");
        }
        Input::TaskRecorded
    }

    pub(super) async fn watch_task(&self, uid: String, lag: Duration) -> Input {
        let name = &self.lease.turn().task_name;
        let mut changes = self.tenant.tasks.watch(name);
        let mut due = Instant::now() + lag;
        loop {
            match self.tenant.tasks.get(name).filter(|task| has_uid(task, &uid)) {
                Some(task) if is_withdrawn(&task) => return Input::Withdrawn,
                Some(_) => {
                    due = Instant::now();
                    let _ = changes.changed().await;
                }
                None if Instant::now() >= due => return Input::TaskNotCached,
                None => _ = timeout_at(due, changes.changed()).await,
            }
        }
    }

    pub(super) async fn look_up_task(&self, uid: String) -> Input {
        let name = &self.lease.turn().task_name;
        let get = || call_confirmed(&self.supervisor.client, || self.tenant.tasks.api.get_opt(name));
        match retry("read a HarnessTask", get).await {
            Ok(Some(task)) if has_uid(&task, &uid) && !is_withdrawn(&task) => Input::TaskFound,
            // The operator is refused once the namespace is being deleted, with its Role.
            Ok(_) | Err(_) => Input::Withdrawn,
        }
    }

    pub(super) async fn watch_suspension(&self) -> Input {
        let harness = &self.lease.turn().plan.harness;
        let mut edits = self.tenant.harnesses.watch(harness);
        let mut policies = self.supervisor.tenants.changes();
        loop {
            if self.tenant.cancels_tasks_of(harness) {
                // A cache that is behind may show a suspension that has been lifted.
                tokio::join!(self.tenant.harnesses.confirm(), self.supervisor.tenants.confirm());
                if self.tenant.cancels_tasks_of(harness) {
                    return Input::Withdrawn;
                }
            }
            tokio::select! {
                _ = edits.changed() => {}
                _ = policies.changed() => {}
            }
        }
    }
}

fn has_uid(task: &Guarded<HarnessTask>, uid: &str) -> bool {
    task.meta().uid.as_deref() == Some(uid)
}

fn is_withdrawn(task: &Guarded<HarnessTask>) -> bool {
    task.0.as_ref().is_ok_and(HarnessTask::is_withdrawn)
}
