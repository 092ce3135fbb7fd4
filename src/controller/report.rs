//! Conditions, status writes and Events.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::runtime::events::{Event, EventType, Recorder, Reporter};
use kube::{Api, Client, Resource, ResourceExt};
use serde::Serialize;
use serde_json::json;

use super::reconciler::Error;
use crate::admission::{Awaited, Denial, NextStep, Subject};
use crate::cluster::{Cached, Guarded, call};
use crate::crd::OPERATOR_NAME;
use crate::store;
use crate::text::clip;

/// The longest note that an Event may have.
const MAX_MESSAGE_BYTES: usize = 1024;
/// How often an object is reconciled while it waits for something that no watch reports.
const POLL_PERIOD: Duration = Duration::from_secs(3);

/// Where an object stands, from which its conditions and its Event follow.
#[derive(Debug, PartialEq)]
pub struct Summary {
    pub progress: Progress,
    pub reason: String,
    pub message: String,
    pub awaited: Option<Awaited>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// On its way.
    Working,
    /// On its way, but held up by something that its owner may have to mend.
    Blocked,
    Good,
    /// Ended short of its goal, through no fault.
    Withdrawn,
    Bad,
}

impl Summary {
    pub fn new(progress: Progress, reason: &str, message: impl AsRef<str>) -> Self {
        Self { progress, reason: reason.to_owned(), message: clip(message.as_ref(), MAX_MESSAGE_BYTES), awaited: None }
    }

    pub fn waiting(awaited: Awaited, reason: &str, message: impl AsRef<str>) -> Self {
        let progress = match awaited {
            Awaited::Task | Awaited::Turn | Awaited::Backlog | Awaited::Room | Awaited::RoomOfHarness => {
                Progress::Working
            }
            Awaited::ConfigMap | Awaited::Cluster | Awaited::Forge | Awaited::Repair | Awaited::Storage => {
                Progress::Blocked
            }
            Awaited::Resumption => Progress::Withdrawn,
        };
        Self { awaited: Some(awaited), ..Self::new(progress, reason, message) }
    }

    /// Where a denial leaves an object. One that is to be retried is an error, so that the status stays as it is.
    pub fn of_denial(denial: &Denial, subject: Subject<'_>) -> Result<Self, Error> {
        match denial.next_step(subject) {
            NextStep::Retry => Err(Error::Outage(denial.to_string())),
            NextStep::Wait(awaited) => Ok(Self::waiting(awaited, denial.reason(), denial.to_string())),
            NextStep::Stall => Ok(Self::new(Progress::Bad, denial.reason(), denial.to_string())),
        }
    }

    pub fn next_reconcile(&self) -> Action {
        self.next_reconcile_within(None)
    }

    /// The same, for an object that may also have something to do after `limit`.
    pub fn next_reconcile_within(&self, limit: Option<Duration>) -> Action {
        let poll = self.awaited.filter(|awaited| !awaited.is_watched()).map(|_| POLL_PERIOD);
        poll.into_iter().chain(limit).min().map_or_else(Action::await_change, Action::requeue)
    }

    /// The condition `main`, which has `undecided` as its status until the object is good or bad,
    /// and the one by which kstatus tells progress from failure.
    pub fn conditions(
        &self,
        main: &str,
        undecided: &str,
        generation: Option<i64>,
        old: &[Condition],
    ) -> Vec<Condition> {
        let (status, abnormal) = match self.progress {
            Progress::Working | Progress::Blocked => (undecided, Some("Reconciling")),
            Progress::Good => ("True", None),
            Progress::Withdrawn => ("False", None),
            Progress::Bad => ("False", Some("Stalled")),
        };
        let condition = |(kind, status): (&str, &str)| Condition {
            type_: kind.to_owned(),
            status: status.to_owned(),
            reason: self.reason.clone(),
            message: self.message.clone(),
            observed_generation: generation,
            last_transition_time: old
                .iter()
                .find(|old| old.type_ == kind && old.status == status)
                .map_or_else(|| time(store::now()), |old| old.last_transition_time.clone()),
        };
        [(main, status)].into_iter().chain(abnormal.map(|kind| (kind, "True"))).map(condition).collect()
    }

    /// Writes `status` unless the object has changed since it was read, then an Event if the
    /// reason is not among the `old` conditions. Without those it writes none.
    pub async fn publish<K: Cached>(
        &self,
        api: &Api<Guarded<K>>,
        object: &K,
        old: Option<&[Condition]>,
        status: &(impl Serialize + Sync),
    ) -> kube::Result<()> {
        let patch = json!({"metadata": {"resourceVersion": object.resource_version()}, "status": status});
        call(api.patch_status(&object.name_any(), &PatchParams::default(), &Patch::Merge(patch))).await?;
        if old.is_some_and(|old| old.iter().all(|condition| condition.reason != self.reason)) {
            let is_warning = matches!(self.progress, Progress::Blocked | Progress::Bad);
            event(&api.clone().into_client(), object, &self.reason, &self.message, is_warning).await;
        }
        Ok(())
    }
}

/// The reason and the message of a condition. They are empty if it is absent.
pub fn reason_of(conditions: &[Condition], kind: &str) -> (String, String) {
    let found = conditions.iter().find(|condition| condition.type_ == kind);
    found.map(|found| (found.reason.clone(), found.message.clone())).unwrap_or_default()
}

/// Kubernetes keeps whole seconds, and a finer time would never compare equal to the stored one.
pub fn time(unix_millis: i64) -> Time {
    Time(Timestamp::from_second(unix_millis / 1000).unwrap_or_default())
}

/// Events are a courtesy: failing to write one fails nothing.
pub async fn event(
    client: &Client,
    object: &impl Resource<DynamicType = ()>,
    reason: &str,
    note: &str,
    is_warning: bool,
) {
    let event = Event {
        type_: if is_warning { EventType::Warning } else { EventType::Normal },
        reason: reason.to_owned(),
        note: Some(clip(note, MAX_MESSAGE_BYTES)),
        action: "Reconcile".to_owned(),
        secondary: None,
    };
    let recorder = Recorder::new(client.clone(), Reporter::from(OPERATOR_NAME));
    if let Err(error) = call(recorder.publish(&event, &object.object_ref(&()))).await {
        tracing::debug!(%error, "cannot record an Event");
    }
}
