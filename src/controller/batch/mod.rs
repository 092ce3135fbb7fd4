//! Reconciles a `HarnessBatch`: records its items in the ledger, and keeps a few of them running as tasks.
//!
//! A reconcile reads only the items that are running, so each costs the same however many there are.

mod items;
mod status;

use std::sync::Arc;

use futures::stream::{self, StreamExt};
use kube::ResourceExt;
use kube::runtime::controller::Action;

use self::status::Observed;
use super::child::{self, Children, Creation};
use super::reconciler::{self, Error};
use super::report::{Progress, Summary, reason_of};
use crate::admission::Admission;
use crate::cluster::Tenant;
use crate::crd::{BATCH_LABEL, HarnessBatch, HarnessTask, Item, TRIGGER_LABEL, batch_of_task_name, item_task_name};
use crate::store::{BatchCounts, BatchItem, Ledger, RunDetails, RunState};
use crate::template;

/// One reconcile of one batch.
struct Reconcile<'a> {
    ledger: &'a Ledger,
    tenant: &'a Tenant,
    batch: &'a HarnessBatch,
    /// Its UID.
    id: String,
    tasks: Children<'a, HarnessTask>,
}

pub async fn run(admission: Arc<Admission>, tenant: Arc<Tenant>) {
    tenant.batches.synced().await;
    let of_tenant = tenant.clone();
    let of_tasks = tenant.tasks.changes().filter_map(move |task| {
        let batch = batch_of_task_name(&task).filter(|batch| of_tenant.batches.get(batch).is_some());
        std::future::ready(batch.map(str::to_owned))
    });
    let names = stream::select(tenant.batches.changes(), of_tasks);
    let reconcile = |batch| reconcile(admission.clone(), tenant.clone(), batch);
    reconciler::run(&admission.client, &tenant.batches, names, reconcile).await;
}

async fn reconcile(admission: Arc<Admission>, tenant: Arc<Tenant>, batch: HarnessBatch) -> Result<Action, Error> {
    if batch.metadata.deletion_timestamp.is_some() {
        return Ok(Action::await_change());
    }
    let this = Reconcile {
        ledger: &admission.ledger,
        id: batch.uid().unwrap_or_default(),
        tasks: Children::of(&batch, &tenant.tasks),
        tenant: &tenant,
        batch: &batch,
    };
    let observed = match this.ledger.batch_counts(&this.id).await? {
        Some(_) => this.advance(this.check_after_edit().await?).await?,
        None if batch.status.as_ref().is_some_and(|status| status.total > 0) => {
            return status::publish_forgotten(&tenant, &batch).await;
        }
        None => match this.open(&admission.client).await? {
            Some(summary) => Observed { counts: BatchCounts::default(), obstacle: Some(summary) },
            None => this.advance(None).await?,
        },
    };
    status::publish(&tenant, &batch, observed).await
}

impl Reconcile<'_> {
    /// Records the items, or says why it cannot. No task starts unless every item makes one.
    async fn open(&self, client: &kube::Client) -> Result<Option<Summary>, Error> {
        if self.is_cancelled() {
            return Ok(Some(Summary::new(
                Progress::Withdrawn,
                "Cancelled",
                "The batch was cancelled before it began.",
            )));
        }
        let items = match items::read(client, self.batch).await? {
            Ok(items) => items,
            Err(summary) => return Ok(Some(summary)),
        };
        if let Some(mistake) = self.mistake(&items).await? {
            let is_in_config_map = self.batch.spec.settings.items_from.is_some();
            return Ok(Some(if is_in_config_map { items::invalid(&mistake.message) } else { mistake }));
        }
        self.ledger.open_batch([&self.id, &self.tenant.namespace, &self.batch.name_any()], &items).await?;
        Ok(None)
    }

    async fn check_after_edit(&self) -> Result<Option<Summary>, Error> {
        let status = self.batch.status.clone().unwrap_or_default();
        let (reason, _) = reason_of(&status.conditions, "Succeeded");
        if !child::needs_check(self.batch.metadata.generation, status.observed_generation, &reason) {
            return Ok(None);
        }
        let items = self.ledger.items(&self.id, None, 0, u32::MAX).await?;
        self.mistake(&items.into_iter().map(|item| item.item).collect::<Vec<_>>()).await
    }

    async fn mistake(&self, items: &[Item]) -> Result<Option<Summary>, Error> {
        let template = &self.batch.spec.template;
        let first = items.first().cloned().unwrap_or_default();
        let checked = tokio::task::block_in_place(|| template::check_batch(template, items));
        Ok(match checked.and_then(|()| self.task(1, 1, &first)) {
            Ok(task) => self.tasks.refusal(&task).await?.map(|why| format!("The first task would be refused: {why}")),
            Err(why) => Some(why),
        }
        .map(child::invalid_spec))
    }

    /// Records what has ended, and starts what has room. With a `mistake` nothing starts.
    async fn advance(&self, mistake: Option<Summary>) -> Result<Observed, Error> {
        self.follow_active_items().await?;
        let counts = self.requeue_or_cancel().await?;
        if mistake.is_some() || self.room(counts) == 0 {
            return Ok(Observed { counts, obstacle: mistake });
        }
        let mut blocked = None;
        for item in self.ledger.start_items(&self.id, self.room(counts)).await? {
            blocked = self.create(&item).await?;
            if blocked.is_some() {
                self.ledger.return_starting_items(&self.id).await?;
                break;
            }
        }
        let counts = self.requeue_or_cancel().await?;
        if blocked.is_none() && self.room(counts) > 0 {
            // Some were refused. The next reconcile fills their room, so that it sees an edit or a cancel.
            self.tenant.batches.touch(&self.batch.name_any());
        }
        Ok(Observed { counts, obstacle: blocked })
    }

    /// How many items may start now.
    fn room(&self, counts: BatchCounts) -> u32 {
        let room = (i64::from(self.batch.spec.settings.parallelism()) - counts.active).min(counts.waiting());
        if status::halt(self.batch, counts).is_some() { 0 } else { room.try_into().unwrap_or(0) }
    }

    /// Applies `retries` and `cancel` to the items that have no task, and returns the counts after that.
    async fn requeue_or_cancel(&self) -> Result<BatchCounts, Error> {
        let read = async || self.ledger.batch_counts(&self.id).await?.ok_or(Error::Stale);
        let counts = read().await?;
        match self.batch.spec.settings.retries {
            _ if self.is_cancelled() && counts.waiting() > 0 => {
                let ending = RunDetails::new("Cancelled", "The batch was cancelled before this item started.");
                self.ledger.cancel_waiting_items(&self.id, &ending).await?;
            }
            Some(retries @ 1..) if counts.failed > 0 && !self.is_cancelled() => {
                self.ledger.retry_items(&self.id, retries).await?;
            }
            _ => return Ok(counts),
        }
        read().await
    }

    /// Records the ends of tasks. An item that an interrupted reconcile left starting has its task, or waits again.
    async fn follow_active_items(&self) -> Result<(), Error> {
        let mut has_leftovers = false;
        for item in self.ledger.active_items(&self.id).await? {
            let name = item_task_name(&self.batch.name_any(), item.number, item.attempt);
            if item.state == RunState::Starting {
                if self.tasks.read(&name, |_| ()).await?.is_none() {
                    has_leftovers = true;
                    continue;
                }
                self.ledger.note_item_running(&self.id, item.number).await?;
            }
            if let Some((state, ending)) = self.tasks.ending(&name, self.is_cancelled()).await? {
                self.ledger.end_item(&self.id, item.number, state, &ending).await?;
            }
        }
        if has_leftovers {
            self.ledger.return_starting_items(&self.id).await?;
        }
        Ok(())
    }

    /// Creates an item's task, or says what is in the way.
    async fn create(&self, item: &BatchItem) -> Result<Option<Summary>, Error> {
        let creation = match self.task(item.number, item.attempt, &item.item) {
            Ok(task) => self.tasks.create(task).await?,
            Err(why) => Creation::Refused(RunDetails::new("InvalidInput", why)),
        };
        match creation {
            Creation::Created => self.ledger.note_item_running(&self.id, item.number).await?,
            Creation::Refused(ending) => self.ledger.end_item(&self.id, item.number, RunState::Failed, &ending).await?,
            Creation::Blocked(summary) => return Ok(Some(summary)),
        }
        Ok(None)
    }

    fn task(&self, number: i64, attempt: i64, item: &Item) -> Result<HarnessTask, String> {
        let batch = self.batch.name_any();
        let spec = template::with_item(&self.batch.spec.template, item)?;
        let mut task = HarnessTask::new(&item_task_name(&batch, number, attempt), spec);
        let trigger = self.batch.labels().get_key_value(TRIGGER_LABEL);
        task.labels_mut().extend(trigger.map(|(label, name)| (label.clone(), name.clone())));
        task.labels_mut().insert(BATCH_LABEL.into(), batch);
        Ok(task)
    }

    fn is_cancelled(&self) -> bool {
        self.batch.spec.cancel == Some(true)
    }
}
