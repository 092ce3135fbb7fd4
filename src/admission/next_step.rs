//! What a denial means for the resource that got it: retry, wait or stall. Only this file decides that.

use super::Denial;
use crate::catalog::Unavailable;
use crate::crd::HarnessTaskSpec;
use crate::store::BlobError;

/// The resource that was denied.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Harness,
    Task(&'a HarnessTaskSpec),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NextStep {
    /// Something is down, which says nothing about the resource. Its status stays as it is.
    Retry,
    /// The resource is sound, and goes on once something outside it has changed.
    Wait(Awaited),
    /// Only an edit of the resource can help. A task's spec is immutable, so the task fails.
    Stall,
}

/// What a resource waits for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Awaited {
    /// The end of the task that it names.
    Task,
    /// The end of a turn that it knows only by its response or its session.
    Turn,
    /// The admission of the tasks before it.
    Backlog,
    /// Room in the tenant's queue or rate limit.
    Room,
    /// The end of one of its harness's tasks.
    RoomOfHarness,
    /// Room in the tenant's storage quota.
    Storage,
    ConfigMap,
    /// Room in a ResourceQuota, a right, or a name that another resource has.
    Cluster,
    /// A forge's answer.
    Forge,
    /// A Secret, a claim or an environment, or an edit of the task's harness or of the platform's settings.
    Repair,
    /// The end of a harness's own suspension.
    Resumption,
}

impl Awaited {
    /// Whether a watch reports the change. ConfigMaps are not watched, since that would mean caching all of a
    /// namespace's.
    pub fn is_watched(self) -> bool {
        !matches!(self, Self::Room | Self::Storage | Self::ConfigMap | Self::Cluster | Self::Forge)
    }
}

impl Denial {
    pub fn next_step(&self, subject: Subject<'_>) -> NextStep {
        // A task waits for whatever can be mended outside its own spec.
        let stall_if = |is_tasks_own: fn(&HarnessTaskSpec) -> bool| match subject {
            Subject::Task(spec) if !is_tasks_own(spec) => NextStep::Wait(Awaited::Repair),
            Subject::Task(_) | Subject::Harness => NextStep::Stall,
        };
        let fault_of_harness = stall_if(|_| false);
        match self {
            Self::Storage(BlobError::NotHeld(_) | BlobError::Content(_)) => fault_of_harness,
            Self::Storage(_) | Self::Cluster(_) | Self::EnvironmentBusy => NextStep::Retry,

            Self::SessionBusy | Self::StillRunning => NextStep::Wait(Awaited::Turn),
            Self::HarnessBusy(_) => NextStep::Wait(Awaited::RoomOfHarness),
            Self::StorageFull { .. } => NextStep::Wait(Awaited::Storage),
            Self::QueueFull | Self::RateLimited(_) => NextStep::Wait(Awaited::Room),
            Self::ConfigMapNotFound(_) => NextStep::Wait(Awaited::ConfigMap),
            Self::SecretNotFound { .. } | Self::ClaimNotFound(_) | Self::Model(Unavailable::NoKey { .. }) => {
                NextStep::Wait(Awaited::Repair)
            }
            Self::EnvironmentNotFound(_) | Self::EnvironmentNotReady { .. } => NextStep::Wait(Awaited::Repair),
            Self::Suspended(_) => match subject {
                Subject::Harness => NextStep::Wait(Awaited::Resumption),
                Subject::Task(_) => NextStep::Wait(Awaited::Repair),
            },

            Self::FileNotFound { .. } => stall_if(|task| task.uploads.is_some()),
            Self::Git(_) => stall_if(|task| task.git.is_some()),
            Self::Model(Unavailable::Unpriced(_)) => stall_if(|task| task.budget.is_some()),
            Self::Model(
                Unavailable::Unknown(_)
                | Unavailable::NotListed(_)
                | Unavailable::WrongApi(_)
                | Unavailable::NotAllowed(_),
            ) => stall_if(|task| task.model.is_some()),
            Self::Model(_)
            | Self::HarnessNotFound(_)
            | Self::NoDefaultHarness
            | Self::HarnessUndecodable(..)
            | Self::UnknownBase { .. }
            | Self::Misconfigured(_)
            | Self::NotAllowed(_)
            | Self::CheckNotAllowed
            | Self::Repeat => fault_of_harness,

            Self::Check(_)
            | Self::Memory(_)
            | Self::ResponseNotFound(_)
            | Self::HarnessMismatch { .. }
            | Self::SessionExpired
            | Self::NoCheckpoint
            | Self::NothingAsked
            | Self::WrongAnswer(_)
            | Self::NothingToResume
            | Self::QuotaExhausted(_)
            | Self::FilesTooLarge(_) => NextStep::Stall,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::store;

    #[test]
    fn an_outage_is_retried_for_any_resource() {
        let down = || std::io::Error::other("down");
        let outages = [
            Denial::from(store::Error::Unavailable(Arc::new(down()))),
            Denial::from(store::Error::Fenced),
            Denial::Cluster(kube::Error::Service(down().into())),
        ];
        for denial in outages {
            assert_eq!(denial.next_step(Subject::Harness), NextStep::Retry);
            assert_eq!(denial.next_step(Subject::Task(&HarnessTaskSpec::default())), NextStep::Retry);
        }
    }

    #[test]
    fn a_wrong_model_stalls_whichever_resource_named_it() {
        let denial = Denial::Model(Unavailable::Unknown("m".into()));
        let with_model = HarnessTaskSpec { model: Some("m".into()), ..HarnessTaskSpec::default() };
        assert_eq!(denial.next_step(Subject::Harness), NextStep::Stall);
        assert_eq!(denial.next_step(Subject::Task(&with_model)), NextStep::Stall);
        assert_eq!(denial.next_step(Subject::Task(&HarnessTaskSpec::default())), NextStep::Wait(Awaited::Repair));
    }
}
