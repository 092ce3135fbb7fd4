//! Giving and withdrawing privileges on a memory.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::actor::has_agents;
use super::{Memories, Result, invalid};
use crate::store::{MemoryGrant, Privilege};
use crate::uhp::id;

const MAX_GRANTS: usize = 1000;
const MAX_PRINCIPAL_BYTES: usize = 512;

#[derive(Deserialize, ToSchema)]
#[schema(as = NewMemoryGrant)]
pub struct GrantDraft {
    /// Such as `member:key:backend`, `member:user:ann`, `member:chrn_…` or `group:runner`.
    #[schema(pattern = r"^(member|group|x\.[^:]+):.+$", max_length = 512)]
    pub principal: String,
    #[schema(min_items = 1)]
    pub privileges: Vec<Privilege>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = MemoryGrant)]
pub struct GrantView {
    id: String,
    object: &'static str,
    /// The memory that it was given on.
    memory_id: String,
    principal: String,
    privileges: Vec<Privilege>,
    /// Whether that memory is an ancestor of the one that was asked about.
    inherited: bool,
}

impl GrantView {
    fn new(MemoryGrant { id, memory_id, principal, privileges }: MemoryGrant, asked_about: &str) -> Self {
        let inherited = memory_id != asked_about;
        Self { id, object: "memory.grant", memory_id, principal, privileges: Vec::from_iter(privileges), inherited }
    }
}

impl Memories<'_> {
    /// The grants that reach the memory, apart from those on ancestors that the actor cannot see.
    pub async fn grants(&self, id: &str) -> Result<Vec<GrantView>> {
        let access = self.access(&[id.to_owned()]).await?;
        access.require(id, Privilege::Delete)?;
        let sources = access.inherits_from(id).map(|node| node.id.clone());
        let sources: Vec<_> = sources.filter(|id| access.is_visible(id)).collect();
        Ok(self.ledger.grants_on(&sources).await?.into_iter().map(|grant| GrantView::new(grant, id)).collect())
    }

    /// It replaces what the principal had been granted on this memory.
    pub async fn grant(&self, id: &str, GrantDraft { principal, privileges }: GrantDraft) -> Result<GrantView> {
        self.open(id, Privilege::Delete).await?;
        let (kind, name) = principal.split_once(':').unwrap_or_default();
        let is_known_kind = matches!(kind, "member" | "group") || kind.len() > 2 && kind.starts_with("x.");
        if !is_known_kind || name.is_empty() || principal.len() > MAX_PRINCIPAL_BYTES {
            return invalid("'principal' must be member:<id>, group:<id> or x.<kind>:<id>.");
        }
        if privileges.is_empty() {
            return invalid("'privileges' must have at least one of read, write, create and delete.");
        }
        // Or an end user could put words into the instructions of an agent that is not theirs.
        if self.actor.is_confined() && (has_agents(&principal) || kind == "group") {
            return invalid("A member or a user token cannot grant to an agent or a group.");
        }
        let present = self.ledger.grants_on(&[id.to_owned()]).await?;
        if present.len() >= MAX_GRANTS && present.iter().all(|grant| grant.principal != principal) {
            return invalid(format!("The memory has its {MAX_GRANTS} grants. Grant to a group instead."));
        }
        let privileges = privileges.into_iter().collect();
        let mut grant = MemoryGrant { id: id::random("hgrt"), memory_id: id.to_owned(), principal, privileges };
        grant.id = self.ledger.put_grant(&self.actor.tenant, &grant, has_agents(&grant.principal)).await?;
        Ok(GrantView::new(grant, id))
    }

    /// False if the memory itself has no such grant.
    pub async fn revoke(&self, id: &str, grant_id: &str) -> Result<bool> {
        self.open(id, Privilege::Delete).await?;
        Ok(self.ledger.revoke_grant(id, grant_id).await?)
    }
}
