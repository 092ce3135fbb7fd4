//! The tasks and batches that a batch or a trigger makes: creating each once, and reading how it ended.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::{Api, Resource, ResourceExt};
use serde::Serialize;
use serde_json::json;

use super::report::{Progress, Summary, reason_of};
use crate::admission::Awaited;
use crate::cluster::{Cache, Cached, Guarded, call, call_confirmed, lasting_refusal, status_code};
use crate::crd::{BatchPhase, HarnessBatch, HarnessTask, HarnessTrigger, Phase, firing_resource_name, item_task_name};
use crate::store::{self, Ledger, RunDetails, RunState};

const INVALID_SPEC: &str = "InvalidSpec";

/// A kind of resource that can be the work of a run.
pub trait Child: Cached + Serialize {
    /// [`RunState::Running`] until it has ended.
    fn state(&self) -> RunState;
    fn details(&self) -> RunDetails;
    fn is_cancelled(&self) -> bool;
}

/// The resources of one kind that one parent has made.
pub struct Children<'a, K: Child> {
    cache: &'a Cache<Guarded<K>>,
    api: Api<K>,
    owner: OwnerReference,
}

pub enum Creation {
    /// Now, or by an earlier try.
    Created,
    /// It is not valid.
    Refused(RunDetails),
    /// A quota, a missing right or another resource of that name is in the way.
    Blocked(Summary),
}

impl<'a, K: Child> Children<'a, K> {
    pub fn of(parent: &impl Resource<DynamicType = ()>, cache: &'a Cache<Guarded<K>>) -> Self {
        // To block the owner's deletion, some clusters ask for a right to its finalizers.
        let owner =
            OwnerReference { block_owner_deletion: None, ..parent.controller_owner_ref(&()).unwrap_or_default() };
        Self { cache, api: Api::namespaced(cache.api.clone().into_client(), cache.namespace()), owner }
    }

    pub async fn create(&self, mut child: K) -> kube::Result<Creation> {
        child.owner_references_mut().push(self.owner.clone());
        let name = child.name_any();
        let Err(error) = self.post(&child, false).await else { return Ok(Creation::Created) };
        // A quota answers before the name is looked at.
        let may_exist = matches!(status_code(&error), Some(403 | 409));
        if may_exist && self.read(&name, |_| ()).await?.is_some() {
            // It may have ended long ago, and then no watch would have its parent look at it again.
            self.cache.touch(&name);
            return Ok(Creation::Created);
        }
        let blocked = |reason, message: String| Creation::Blocked(Summary::waiting(Awaited::Cluster, reason, message));
        Ok(match (status_code(&error), lasting_refusal(&error)) {
            (Some(409), _) => blocked("NameTaken", format!("Another {} has the name '{name}'.", K::kind(&()))),
            // A policy that has denied this one resource must not hold up the others. Only its words tell it from a quota.
            (Some(403 | 404), Some(refusal)) if !refusal.contains("denied") => blocked("Forbidden", refusal.to_owned()),
            (_, Some(refusal)) => Creation::Refused(RunDetails::new("Refused", refusal)),
            (_, None) => return Err(error),
        })
    }

    /// What Kubernetes finds wrong with a resource, which is not created.
    pub async fn refusal(&self, child: &K) -> kube::Result<Option<String>> {
        match self.post(child, true).await {
            Err(kube::Error::Api(status)) if matches!(status.code, 400 | 413 | 422) => {
                // The start names a resource that the user has never seen.
                Ok(Some(status.message.split_once("is invalid: ").map_or(&*status.message, |(_, why)| why).to_owned()))
            }
            Err(error) if !matches!(status_code(&error), Some(403 | 404 | 409)) => Err(error),
            _ => Ok(None),
        }
    }

    async fn post(&self, child: &K, dry_run: bool) -> kube::Result<K> {
        let options = PostParams { dry_run, ..PostParams::default() };
        call_confirmed(&self.api.clone().into_client(), || self.api.create(&options, child)).await
    }

    /// What `view` makes of a child. `None` only if the API server agrees that there is none.
    pub async fn read<T>(&self, name: &str, view: impl FnOnce(&K) -> T) -> kube::Result<Option<T>> {
        let is_own = |child: &&K| child.owner_references().iter().any(|owner| owner.uid == self.owner.uid);
        if let Some(child) = self.cache.get(name).as_ref().and_then(|found| found.0.as_ref().ok()).filter(is_own) {
            return Ok(Some(view(child)));
        }
        Ok(call(self.api.get_opt(name)).await?.as_ref().filter(is_own).map(view))
    }

    /// How a child has ended, if it has. With `cancel`, one that has not is told to.
    pub async fn ending(&self, name: &str, cancel: bool) -> kube::Result<Option<(RunState, RunDetails)>> {
        let view = |child: &K| match child.state() {
            RunState::Running => Err(child.is_cancelled()),
            state => Ok((state, child.details())),
        };
        match self.read(name, view).await? {
            None => Ok(Some((RunState::Cancelled, RunDetails::new("Deleted", format!("'{name}' was deleted."))))),
            Some(Ok(ending)) => Ok(Some(ending)),
            Some(Err(is_cancelled)) => {
                if cancel && !is_cancelled {
                    let patch = Patch::Merge(json!({"spec": {"cancel": true}}));
                    call(self.api.patch(name, &PatchParams::default(), &patch)).await?;
                }
                Ok(None)
            }
        }
    }

    pub async fn delete(&self, name: &str) -> kube::Result<()> {
        let Some(uid) = self.read(name, ResourceExt::uid).await? else { return Ok(()) };
        let this_one = DeleteParams::background().preconditions(Preconditions { uid, resource_version: None });
        match call(self.api.delete(name, &this_one)).await {
            Err(error) if status_code(&error) != Some(404) => Err(error),
            _ => Ok(()),
        }
    }
}

impl Child for HarnessTask {
    fn state(&self) -> RunState {
        match self.phase() {
            None | Some(Phase::Pending | Phase::Running) => RunState::Running,
            Some(Phase::Completed) => RunState::Completed,
            Some(Phase::Failed | Phase::Incomplete) => RunState::Failed,
            Some(Phase::Cancelled) => RunState::Cancelled,
        }
    }

    fn details(&self) -> RunDetails {
        let Some(status) = &self.status else { return RunDetails::default() };
        let (reason, message) = reason_of(&status.conditions, "Succeeded");
        RunDetails {
            reason,
            message,
            response_id: status.response_id.clone(),
            session_id: status.session_id.clone(),
            pull_request_url: status.git.as_ref().and_then(|git| git.pull_request_url.clone()),
            check_passed: status.check.as_ref().map(|check| check.passed),
            total_tokens: status.usage.as_ref().map(|usage| usage.total_tokens),
            cost_usd: status.usage.as_ref().and_then(|usage| usage.cost_usd),
        }
    }

    fn is_cancelled(&self) -> bool {
        self.is_withdrawn()
    }
}

impl Child for HarnessBatch {
    fn state(&self) -> RunState {
        match self.status.as_ref().and_then(|status| status.phase) {
            None | Some(BatchPhase::Pending | BatchPhase::Running | BatchPhase::Suspended) => RunState::Running,
            Some(BatchPhase::Completed) => RunState::Completed,
            Some(BatchPhase::Failed) => RunState::Failed,
            Some(BatchPhase::Cancelled) => RunState::Cancelled,
        }
    }

    fn details(&self) -> RunDetails {
        let Some(status) = &self.status else { return RunDetails::default() };
        let (reason, message) = reason_of(&status.conditions, "Succeeded");
        RunDetails {
            reason,
            message,
            total_tokens: Some(status.total_tokens),
            cost_usd: Some(status.cost_usd),
            ..RunDetails::default()
        }
    }

    fn is_cancelled(&self) -> bool {
        self.spec.cancel == Some(true)
    }
}

/// Whether the batch or trigger that made a task has yet to record its end.
pub async fn is_awaited(ledger: &Ledger, task: &HarnessTask) -> store::Result<bool> {
    let name = task.name_any();
    Ok(match task.owner_references().first() {
        Some(owner) if owner.kind == HarnessBatch::kind(&()) => {
            let active = ledger.active_items(&owner.uid).await?;
            active.iter().any(|item| item_task_name(&owner.name, item.number, item.attempt) == name)
        }
        Some(owner) if owner.kind == HarnessTrigger::kind(&()) => {
            let open = ledger.open_firings(&owner.uid).await?;
            open.iter().any(|firing| firing_resource_name(&owner.name, &firing.key) == name)
        }
        _ => false,
    })
}

/// The status of a batch or a trigger whose spec has a mistake.
pub fn invalid_spec(why: impl AsRef<str>) -> Summary {
    Summary::new(Progress::Bad, INVALID_SPEC, why)
}

/// Whether a spec has to be checked: it is new, or had a mistake the last time.
pub fn needs_check(generation: Option<i64>, observed_generation: Option<i64>, reason: &str) -> bool {
    generation != observed_generation || reason == INVALID_SPEC
}
