//! Creates the task or batch of each firing, records how that ended, and deletes it once it is old.

use kube::{Resource, ResourceExt};
use serde_json::Value;

use super::plan::{Rules, Step, plan};
use super::{Reconcile, comment};
use crate::controller::child::Creation;
use crate::controller::reconciler::Error;
use crate::controller::report::Summary;
use crate::crd::{HarnessBatch, HarnessTask, TRIGGER_LABEL, firing_resource_name};
use crate::forge::pull_request_key;
use crate::link::Budget;
use crate::store::{Firing, FiringChange, ResourceKind, RunDetails, RunState, Thread};
use crate::trigger::{self, Work};

impl Reconcile<'_> {
    pub(super) async fn record_endings(&self) -> Result<(), Error> {
        for firing in self.ledger.open_firings(&self.stored.id).await? {
            if firing.state == RunState::Running
                && let Some((state, ending)) = self.ending(&firing, false).await?
            {
                // A question is no failure: the task has done what it could, and a comment can answer.
                let has_asked = ending.reason == Budget::InputRequired.condition_reason();
                let state = if has_asked { RunState::Completed } else { state };
                self.end(firing, state, ending).await?;
            }
        }
        Ok(())
    }

    /// Starts what the trigger's limits allow, or says what is in the way.
    pub(super) async fn start_firings(&self) -> Result<Option<Summary>, Error> {
        let spec = &self.trigger.spec;
        // A firing that is refused makes room at once, and may pause the trigger. So each start has a plan of its own.
        loop {
            let open = self.ledger.open_firings(&self.stored.id).await?;
            let mut next = open.iter().find(|firing| firing.state == RunState::Starting);
            let rules = Rules {
                max_concurrent: spec.max_concurrent(),
                overlap: spec.schedule.as_ref().map(|schedule| schedule.overlap.unwrap_or_default()),
                is_held: self.is_held().await?,
            };
            for (step, firing) in if next.is_none() { plan(&open, &rules) } else { Vec::new() } {
                match step {
                    Step::Start => next = next.or(Some(firing)),
                    Step::Cancel => _ = self.ending(firing, true).await?,
                    Step::Skip => {
                        let ending = RunDetails::new("Overlap", "Other work was unfinished, or a later time had come.");
                        self.end(firing.clone(), RunState::Ignored, ending).await?;
                    }
                }
            }
            let Some(firing) = next else { return Ok(None) };
            if let Some(blocked) = self.start(firing.clone()).await? {
                return Ok(Some(blocked));
            }
        }
    }

    async fn start(&self, mut firing: Firing) -> Result<Option<Summary>, Error> {
        let id = &self.stored.id;
        if firing.state == RunState::Waiting {
            firing.state = RunState::Starting;
            self.ledger.save_firing(id, &firing, FiringChange::default()).await?;
        }
        let event = self.ledger.event_of(id, &firing).await?;
        let mut thread = self.thread_of(&firing).await?;
        let work = match &mut thread {
            Some(thread) if firing.is_follow_up => self.follow_up(&firing, thread, &event).await?,
            Some(thread) => {
                let work = self.work(&event);
                *thread = Thread { event, session_id: None, pull_request: None, ..thread.clone() };
                work
            }
            None => self.work(&event),
        };
        let creation = match work {
            Ok(work) => self.create(&mut firing, work).await?,
            Err(why) => Creation::Refused(RunDetails::new("InvalidEvent", why)),
        };
        match creation {
            Creation::Created => {
                firing.state = RunState::Running;
                thread
                    .iter_mut()
                    .for_each(|thread| thread.unposted = Some(comment::while_running(&self.links(), thread)));
                self.ledger.save_firing(id, &firing, FiringChange { thread: thread.as_ref(), event: None }).await?;
            }
            Creation::Refused(ending) => {
                firing.set_resource(None);
                self.end(firing, RunState::Failed, ending).await?;
            }
            Creation::Blocked(summary) => return Ok(Some(summary)),
        }
        Ok(None)
    }

    pub(super) fn work(&self, event: &Value) -> Result<Work, String> {
        let work = trigger::work(&self.trigger.spec, event)?;
        if trigger::lets_event_choose_repository(&self.trigger.spec) {
            work.check_repository(self.harness.as_ref().and_then(|harness| harness.spec.git.as_ref()))?;
        }
        Ok(work)
    }

    async fn create(&self, firing: &mut Firing, work: Work) -> kube::Result<Creation> {
        let name = self.resource_name(firing);
        match work {
            Work::Task(spec) => {
                firing.set_resource(Some(ResourceKind::Task));
                self.tasks.create(self.labelled(HarnessTask::new(&name, spec))).await
            }
            Work::Batch(spec) => {
                firing.set_resource(Some(ResourceKind::Batch));
                self.batches.create(self.labelled(HarnessBatch::new(&name, spec))).await
            }
        }
    }

    fn labelled<K: Resource>(&self, mut resource: K) -> K {
        resource.labels_mut().insert(TRIGGER_LABEL.into(), self.stored.name.clone());
        resource
    }

    async fn ending(&self, firing: &Firing, cancel: bool) -> kube::Result<Option<(RunState, RunDetails)>> {
        match firing.resource() {
            Some(ResourceKind::Batch) => self.batches.ending(&self.resource_name(firing), cancel).await,
            _ => self.tasks.ending(&self.resource_name(firing), cancel).await,
        }
    }

    /// Stores a firing's end, together with what its thread's comment is to say of it.
    pub(super) async fn end(&self, mut firing: Firing, state: RunState, ending: RunDetails) -> Result<(), Error> {
        let mut thread = self.thread_of(&firing).await?;
        if let Some(thread) = &mut thread {
            thread.session_id = ending.session_id.clone().or(thread.session_id.take());
            let opened = ending.pull_request_url.clone().and_then(|link| Some((pull_request_key(&link)?, link)));
            thread.pull_request = opened.or(thread.pull_request.take());
            let task = match firing.resource() {
                Some(ResourceKind::Task) => {
                    self.tasks.read(&self.resource_name(&firing), |task| task.status.clone()).await?
                }
                _ => None,
            };
            thread.unposted =
                Some(comment::after_end(&self.links(), thread, state, &ending, task.flatten().unwrap_or_default()));
        }
        firing.end(state, ending);
        Ok(self
            .ledger
            .save_firing(&self.stored.id, &firing, FiringChange { thread: thread.as_ref(), event: None })
            .await?)
    }

    pub(super) async fn prune_history(&self) -> Result<(), Error> {
        for firing in self.ledger.firings_past_history(&self.stored.id, self.trigger.spec.history_limit()).await? {
            match firing.resource() {
                Some(ResourceKind::Batch) => self.batches.delete(&self.resource_name(&firing)).await?,
                _ => self.tasks.delete(&self.resource_name(&firing)).await?,
            }
            self.ledger.forget_resource(&self.stored.id, &firing).await?;
        }
        Ok(())
    }

    async fn thread_of(&self, firing: &Firing) -> Result<Option<Thread>, Error> {
        let Some(key) = &firing.thread else { return Ok(None) };
        Ok(self.ledger.thread(&self.stored.id, key).await?)
    }

    fn resource_name(&self, firing: &Firing) -> String {
        firing_resource_name(&self.stored.name, &firing.key)
    }
}
