//! A turn's `HarnessTask`: making the one of an API task, and noticing when any is withdrawn.
//!
//! There is no finalizer. A deletion is seen in the watch, or on the next start by the resource's
//! absence, so nothing can hang on an operator that is gone.

use std::time::Duration;

use kube::api::PostParams;
use kube::{Api, Resource, ResourceExt};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::Driver;
use crate::cluster::{Guarded, call, call_confirmed, lasting_refusal, status_code};
use crate::crd::{HarnessTask, HarnessTaskSpec, MANAGED_BY_LABEL, OPERATOR_NAME, SESSION_LABEL};
use crate::link::{Cause, Fact, Outcome};
use crate::net::insist;

/// How long the cache gets to catch up with a resource that was just created.
const CACHE_LAG: Duration = Duration::from_millis(500);

const DISPATCH_LEAD: Duration = Duration::from_millis(20);

impl Driver<'_> {
    /// The resource's UID. `None` means that the cluster refused it, which has ended the turn.
    pub(super) async fn ensure_resource(&self, exists: &CancellationToken) -> Option<String> {
        let (ledger, id) = (&self.controller.ledger, &self.live.turn.id);
        if let Some(uid) = &self.live.turn.task_uid {
            exists.cancel();
            return Some(uid.clone());
        }
        let mut created = std::pin::pin!(insist("create a HarnessTask", || self.create_resource()));
        let patience = Duration::from_secs(self.controller.config.sessions.start_seconds.into());
        let created = match timeout(patience, &mut created).await {
            Ok(created) => created,
            Err(_) => {
                self.live
                    .decide(Fact::End(Outcome::failed(Cause::PodStartFailed, "The API server did not answer.")))
                    .await;
                created.await
            }
        };
        match created {
            Ok(uid) => {
                exists.cancel();
                // After the dispatch, which would otherwise wait for this write.
                let _ = timeout(DISPATCH_LEAD, self.live.begun()).await;
                insist("record a HarnessTask", || ledger.record_task_uid(id, &uid)).await;
                Some(uid)
            }
            Err(refusal) => {
                tracing::warn!(refusal, "the cluster refused a HarnessTask");
                self.live.decide(Fact::End(Outcome::failed(Cause::AdmissionRefused, refusal))).await;
                None
            }
        }
    }

    async fn create_resource(&self) -> kube::Result<Result<String, String>> {
        let turn = &self.live.turn;
        let spec = HarnessTaskSpec {
            harness: Some(turn.plan.harness.clone()),
            response_id: Some(turn.id.clone()),
            ttl_seconds_after_finished: Some(self.controller.config.tasks.ttl_seconds_after_finished),
            ..HarnessTaskSpec::default()
        };
        let mut task = HarnessTask::new(&turn.task_name, spec);
        task.labels_mut().insert(MANAGED_BY_LABEL.into(), OPERATOR_NAME.into());
        task.labels_mut().insert(SESSION_LABEL.into(), turn.session_id.clone());

        let tasks = Api::<HarnessTask>::namespaced(self.controller.client.clone(), &turn.tenant);
        let options = PostParams::default();
        let task = match call_confirmed(&self.controller.client, || tasks.create(&options, &task)).await {
            Err(error) if status_code(&error) == Some(409) => call(tasks.get(&turn.task_name)).await?,
            Err(error) => return lasting_refusal(&error).map(|refusal| Err(refusal.to_owned())).ok_or(error),
            Ok(task) => task,
        };
        if task.is_withdrawn() {
            self.live.decide(Fact::End(Outcome::Cancelled)).await;
        }
        Ok(Ok(task.uid().unwrap_or_default()))
    }

    /// Resolves when the resource is cancelled or deleted.
    pub(super) async fn withdrawn(&self, uid: &str) {
        let (tasks, name) = (&self.tenant.tasks, &self.live.turn.task_name);
        let is_ours = |task: &Guarded<HarnessTask>| task.meta().uid.as_deref() == Some(uid);
        let mut changes = tasks.watch(name);
        // Only a resource that this driver created can be newer than the cache.
        let mut may_lag = self.live.turn.task_uid.is_none();
        loop {
            match tasks.get(name).filter(|task| is_ours(task)) {
                Some(task) if task.0.as_ref().is_ok_and(HarnessTask::is_withdrawn) => return,
                Some(_) => {
                    may_lag = false;
                    let _ = changes.changed().await;
                }
                None if !may_lag => return,
                None => {
                    if timeout(CACHE_LAG, changes.changed()).await.is_err()
                        && call(tasks.api.get_opt(name)).await.is_ok_and(|task| !task.as_ref().is_some_and(is_ours))
                    {
                        return;
                    }
                }
            }
        }
    }
}
