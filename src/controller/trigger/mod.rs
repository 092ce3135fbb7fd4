//! Reconciles a `HarnessTrigger`: takes each of its firings from the ledger to a task or a batch, and on to its end.
//!
//! A firing is a row that was written with its cause: here for a time, and by the API for a webhook. It is marked as
//! starting before its resource is created under a name that follows from the row, so it fires once.

mod causes;
mod comment;
mod follow_up;
mod plan;
mod runs;
mod screening;
mod status;

use std::sync::Arc;

use futures::stream::{self, StreamExt};
use kube::ResourceExt;
use kube::runtime::controller::Action;

use self::status::Observed;
use super::child::{self, Children};
use super::reconciler::{self, Error};
use super::report::{Summary, reason_of};
use crate::admission::{Admission, Awaited, Denial};
use crate::cluster::Tenant;
use crate::crd::{
    GitSpec, Harness, HarnessBatch, HarnessTask, HarnessTrigger, firing_resource_name, trigger_of_resource_name,
};
use crate::forge::Forges;
use crate::store::{Ledger, TriggerRef};
use crate::{template, trigger};

/// One reconcile of one trigger.
struct Reconcile<'a> {
    admission: &'a Admission,
    ledger: &'a Ledger,
    forges: &'a Forges,
    tenant: &'a Tenant,
    trigger: &'a HarnessTrigger,
    stored: TriggerRef,
    /// The template's, if it exists.
    harness: Option<Harness>,
    tasks: Children<'a, HarnessTask>,
    batches: Children<'a, HarnessBatch>,
}

pub async fn run(admission: Arc<Admission>, tenant: Arc<Tenant>) {
    tokio::join!(tenant.triggers.synced(), tenant.batches.synced());
    let forges = Arc::new(Forges::new(admission.catalog.clone()));
    let [for_changes, for_children] = [tenant.clone(), tenant.clone()];
    let changed = tenant.triggers.changed_sets().inspect(move |_| status::count_paused(&for_changes));
    let of_children = stream::select(tenant.tasks.changes(), tenant.batches.changes()).filter_map(move |child| {
        let trigger = trigger_of_resource_name(&child).filter(|trigger| for_children.triggers.get(trigger).is_some());
        std::future::ready(trigger.map(str::to_owned))
    });
    let store = tenant.triggers.store.clone();
    let all_on_any_reference = stream::select(tenant.secrets.changed_sets(), tenant.harnesses.changed_sets())
        .flat_map(move |_| stream::iter(store.state()).map(|trigger| trigger.name_any()));
    let names = stream::select(changed.flat_map(stream::iter), stream::select(of_children, all_on_any_reference));
    let reconcile = |trigger| reconcile(admission.clone(), forges.clone(), tenant.clone(), trigger);
    reconciler::run(&admission.client, &tenant.triggers, names, reconcile).await;
}

async fn reconcile(
    admission: Arc<Admission>,
    forges: Arc<Forges>,
    tenant: Arc<Tenant>,
    trigger: HarnessTrigger,
) -> Result<Action, Error> {
    if trigger.metadata.deletion_timestamp.is_some() {
        return Ok(Action::await_change());
    }
    let harness = match &trigger.spec.template.harness {
        Some(name) => tenant.harness(name).and_then(|found| found.0.clone().ok()),
        None => tenant.default_harness(),
    };
    let this = Reconcile {
        admission: &admission,
        ledger: &admission.ledger,
        forges: &forges,
        tenant: &tenant,
        stored: TriggerRef::of(&trigger),
        harness,
        tasks: Children::of(&trigger, &tenant.tasks),
        batches: Children::of(&trigger, &tenant.batches),
        trigger: &trigger,
    };
    let observed = this.advance().await?;
    status::publish(&admission.config, &tenant, &trigger, observed).await
}

impl Reconcile<'_> {
    async fn advance(&self) -> Result<Observed, Error> {
        let mistake = self.mistake().await?;
        // First, so that a comment on a new pull request finds its thread, and a new time sees what is still running.
        self.record_endings().await?;
        let next_time = self.record_causes(mistake.is_some()).await?;
        let mut observed =
            Observed { obstacle: mistake.or_else(|| self.missing_reference()), next_time, ..Observed::default() };
        if observed.obstacle.is_none() {
            let screened = self.screen().await?;
            observed.has_deferred = screened.has_deferred;
            observed.obstacle = self.start_firings().await?.or(screened.trouble);
            let trouble = self.post_comments().await?;
            observed.obstacle = observed.obstacle.or(trouble);
        }
        self.prune_history().await?;
        observed.open = self.ledger.open_firings(&self.stored.id).await?;
        observed.failures = self.ledger.trigger_failures(&self.stored.id).await?;
        Ok(observed)
    }

    async fn mistake(&self) -> Result<Option<Summary>, Error> {
        let status = self.trigger.status.clone().unwrap_or_default();
        let (reason, _) = reason_of(&status.conditions, "Ready");
        if !child::needs_check(self.trigger.metadata.generation, status.observed_generation, &reason) {
            return Ok(None);
        }
        let spec = &self.trigger.spec;
        let sample =
            tokio::task::block_in_place(|| trigger::check(spec)).and_then(|()| template::sample(&spec.template));
        Ok(match sample {
            Ok(task) => {
                let task = HarnessTask::new(&firing_resource_name(&self.stored.name, "sample"), task);
                self.tasks.refusal(&task).await?.map(|why| format!("The template's task would be refused: {why}"))
            }
            Err(why) => Some(why),
        }
        .map(child::invalid_spec))
    }

    fn missing_reference(&self) -> Option<Summary> {
        let spec = &self.trigger.spec;
        let waiting = |denial: Denial| Some(Summary::waiting(Awaited::Repair, denial.reason(), denial.to_string()));
        let named = spec.template.harness.as_ref();
        // A batch's items may choose the harness.
        let is_chosen_later =
            named.is_some_and(|name| template::placeholders(name).is_ok_and(|found| !found.is_empty()));
        if self.harness.is_none() && !is_chosen_later && spec.template.predecessor().is_none() {
            return waiting(named.cloned().map_or(Denial::NoDefaultHarness, Denial::HarnessNotFound));
        }
        let of_forge = spec.forge().map(|_| self.forge_access().and_then(GitSpec::secret));
        if of_forge == Some(None) {
            let message = "A forge's trigger needs git.secretRef or git.githubApp on its harness, to check senders and to comment.";
            return Some(Summary::waiting(Awaited::Repair, "NoForgeCredential", message));
        }
        let mut secrets = spec.webhook.iter().map(|webhook| &webhook.secret_ref).chain(of_forge.flatten());
        let missing = secrets.find(|secret| !self.tenant.offers_secret(secret))?;
        waiting(Denial::SecretNotFound { name: missing.name.clone(), key: missing.key.clone() })
    }

    /// The credential for the forge's API, with the repositories that it serves.
    fn forge_access(&self) -> Option<&GitSpec> {
        let own = self.trigger.spec.template.git.as_ref().filter(|git| git.secret().is_some());
        own.or(self.harness.as_ref().and_then(|harness| harness.spec.git.as_ref()))
    }

    /// Whether it is suspended, or has paused itself.
    async fn is_held(&self) -> Result<bool, Error> {
        let spec = &self.trigger.spec;
        Ok(spec.suspend == Some(true) || spec.is_paused_by(self.ledger.trigger_failures(&self.stored.id).await?))
    }
}
