//! Where a task comes from, and what only that source can say about it.

use kube::{Resource, ResourceExt};

use super::Denial;
use crate::cluster::Tenant;
use crate::crd::{HarnessBatch, HarnessTask};
use crate::store::{BatchRef, OpenaiClient, Plan, Receipt, Transcript, UserScope};

pub enum Source<'a> {
    Applied(&'a HarnessTask),
    Api(Box<Submission>),
}

/// A request to the API, apart from its task.
pub struct Submission {
    pub response_id: String,
    pub receipt: Receipt,
    /// The caller's name.
    pub principal: String,
    /// What the caller reaches, unless that is the whole tenant.
    pub scope: Option<UserScope>,
    pub openai_client: Option<OpenaiClient>,
    pub transcript: Option<Transcript>,
    /// The queued message that the task is made of.
    pub message_id: Option<String>,
}

impl Source<'_> {
    pub(super) fn scope(&self) -> Option<&UserScope> {
        match self {
            Self::Applied(_) => None,
            Self::Api(submission) => submission.scope.as_ref(),
        }
    }

    /// The name of a caller that does not reach the whole tenant, and what it reaches.
    pub(super) fn confined_caller(&self) -> Option<(&str, &UserScope)> {
        let Self::Api(submission) = self else { return None };
        Some((&submission.principal, submission.scope.as_ref()?))
    }

    pub(super) fn add_to(&self, plan: &mut Plan, tenant: &Tenant) -> Result<(), Denial> {
        match self {
            Self::Api(submission) => plan.openai_client.clone_from(&submission.openai_client),
            Self::Applied(task) => {
                let batch = task.owner_references().iter().find(|owner| owner.kind == HarnessBatch::kind(&()));
                plan.batch = batch.map(|owner| BatchRef { id: owner.uid.clone(), name: owner.name.clone() });
                for webhook in task.spec.notify.iter().flatten() {
                    let secret = webhook.secret_ref.clone();
                    if !tenant.offers_secret(&secret) {
                        return Err(Denial::SecretNotFound { name: secret.name, key: secret.key });
                    }
                    plan.notify.push(webhook.clone());
                }
            }
        }
        Ok(())
    }
}
