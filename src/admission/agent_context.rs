//! What a harness gives its agent from the ledger, and not from its resource: an environment and memories.

use kube::ResourceExt;
use serde_json::{Map, Value, json};

use super::environment::Attached;
use super::{Admission, Denial};
use crate::cluster::Tenant;
use crate::crd::Harness;
use crate::memories::agent::{self, Briefing};
use crate::memories::{self, Actor, Memories};
use crate::store::{Privilege, Turn, UserScope};
use crate::uhp::{Continuation, TaskRequest};

/// The environment and the memories that an agent starts with.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AgentContext {
    pub(super) environment: Option<Attached>,
    pub(super) memories: Option<Briefing>,
}

impl AgentContext {
    /// Whether a Pod that was started for one is ready for the other.
    pub fn needs_same_pod(&self, other: &Self) -> bool {
        let may_write = |agent_context: &Self| agent_context.memories.as_ref().map(|briefing| briefing.plan.may_write);
        self.environment == other.environment && may_write(self) == may_write(other)
    }

    /// What a response says of it.
    pub(super) fn metadata(&self) -> Map<String, Value> {
        let mut metadata = Map::new();
        if let Some(Attached { plan, .. }) = &self.environment {
            metadata.insert("environment".into(), json!(plan.id));
            metadata.insert("uhpop_environment_version".into(), json!(plan.version));
        }
        if let Some(briefing) = &self.memories {
            metadata.extend(briefing.plan.named_id.as_ref().map(|id| ("memory".into(), json!(id))));
            metadata.insert("uhpop_primed_tokens".into(), json!(briefing.tokens));
        }
        metadata
    }
}

/// What a task says and follows on from.
pub(super) struct Asked<'a> {
    pub request: &'a TaskRequest,
    /// The name of a caller that does not reach the whole tenant, and what it reaches.
    pub caller: Option<(&'a str, &'a UserScope)>,
    pub last: Option<&'a Turn>,
}

impl Admission {
    /// That of a new session whose task asks for nothing.
    pub async fn usual_agent_context(&self, tenant: &Tenant, harness: &Harness) -> Result<AgentContext, Denial> {
        let has_grants = self.ledger.has_grants_for_agents(&tenant.namespace).await?;
        let asked = Asked { request: &TaskRequest::default(), caller: None, last: None };
        self.agent_context(tenant, harness, asked, has_grants).await
    }

    /// `has_grants` says whether any of the tenant's agents has been granted a memory.
    pub(super) async fn agent_context(
        &self,
        tenant: &Tenant,
        harness: &Harness,
        Asked { request, caller, last }: Asked<'_>,
        has_grants: bool,
    ) -> Result<AgentContext, Denial> {
        let tenant = &tenant.namespace;
        let last_environment = last.and_then(|last| last.plan.environment.as_ref());
        let is_unfinished = matches!(request.continuation, Continuation::Resume | Continuation::Answer);
        let reference = (request.environment.as_ref())
            .or(last_environment.filter(|_| is_unfinished).map(|environment| &environment.id))
            .or(harness.spec.environment.as_ref().map(|environment| &environment.name));
        let mut agent_context = AgentContext::default();
        if let Some(reference) = reference {
            agent_context.environment = Some(self.attach(tenant, reference, last_environment).await?);
        }

        if let Some((id, (name, scope))) = request.memory.as_ref().zip(caller) {
            // Or one user could have the agent write to another's memory.
            let caller = Actor::confined(tenant, name, scope);
            let found = Memories::new(&self.ledger, caller).open(id, Privilege::Write).await;
            found.map_err(|_| Denial::Memory(memories::Error::NotFound(id.clone())))?;
        }
        if has_grants || request.memory.is_some() {
            let name = harness.name_any();
            let memories = Memories::new(&self.ledger, Actor::agent(tenant, &name, request.user.clone()));
            let earlier = last.and_then(|last| last.plan.memory.as_ref());
            agent_context.memories = agent::brief(&memories, &name, request.memory.as_deref(), earlier).await?;
        }
        Ok(agent_context)
    }
}
