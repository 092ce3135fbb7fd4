//! What an actor may do with each memory.

use std::collections::HashMap;
use std::iter::successors;

use super::{Actor, Error, Memories, Result};
use crate::store::{MAX_MEMORY_DEPTH, MemoryGrant, Privilege, Privileges, StoredMemory};

/// The most memories that one search covers.
const MAX_SEARCHED: usize = 200;
/// The most that are looked at to find those.
const MAX_CONSIDERED: usize = 1000;

/// Some memories and their ancestors, with an actor's privileges on each.
#[derive(Default)]
pub(super) struct Access {
    nodes: HashMap<String, StoredMemory>,
    privileges: HashMap<String, Privileges>,
}

impl Access {
    fn new(actor: &Actor, nodes: Vec<StoredMemory>, grants: &[MemoryGrant]) -> Self {
        let mut given: HashMap<&str, Privileges> = HashMap::new();
        for grant in grants {
            given.entry(&grant.memory_id).or_default().extend(&grant.privileges);
        }
        let nodes = nodes.into_iter().map(|node| (node.id.clone(), node)).collect();
        let access = Self { nodes, privileges: HashMap::new() };
        let privileges = access.nodes.keys().map(|id| (id.clone(), access.add_up(actor, id, &given))).collect();
        Self { privileges, ..access }
    }

    fn add_up(&self, actor: &Actor, id: &str, given: &HashMap<&str, Privileges>) -> Privileges {
        if actor.shelf_id.as_deref() == Some(id) {
            return [Privilege::Read, Privilege::Write].into();
        }
        // One agent serves many users, and a model must not be able to carry what it knows of one to another.
        let is_anothers = |node: &StoredMemory| {
            (node.user.is_some() && node.user != actor.user)
                || (node.session_id.is_some() && node.session_id != actor.session_id)
        };
        let mut privileges = Privileges::new();
        if actor.is_agent && self.lineage(id).any(is_anothers) {
            return privileges;
        }
        for node in self.inherits_from(id) {
            privileges.extend(given.get(node.id.as_str()).into_iter().flatten());
            if node.creator == actor.principal() {
                privileges.extend(Privilege::ALL);
            }
        }
        privileges
    }

    /// The memory, its parent, and so on.
    pub fn lineage(&self, id: &str) -> impl Iterator<Item = &StoredMemory> + use<'_> {
        successors(self.nodes.get(id), |node| self.nodes.get(node.parent_id.as_ref()?)).take(MAX_MEMORY_DEPTH)
    }

    /// The part of its lineage whose grants reach the memory.
    pub fn inherits_from(&self, id: &str) -> impl Iterator<Item = &StoredMemory> + use<'_> {
        let mut is_cut_off = false;
        self.lineage(id).take_while(move |node| !std::mem::replace(&mut is_cut_off, node.restricted))
    }

    /// The memory if the tenant has it, whatever the actor's privileges.
    pub fn node(&self, id: &str) -> Option<&StoredMemory> {
        self.nodes.get(id)
    }

    pub fn privileges(&self, id: &str) -> Privileges {
        self.privileges.get(id).cloned().unwrap_or_default()
    }

    pub fn is_visible(&self, id: &str) -> bool {
        self.privileges.get(id).is_some_and(|held| !held.is_empty())
    }

    pub fn allows(&self, id: &str, privilege: Privilege) -> bool {
        self.privileges.get(id).is_some_and(|held| held.contains(&privilege))
    }

    /// A memory on which the actor holds nothing looks as if it did not exist.
    pub fn require(&self, id: &str, privilege: Privilege) -> Result<&StoredMemory> {
        let node = self.node(id).filter(|_| self.is_visible(id)).ok_or_else(|| Error::NotFound(id.to_owned()))?;
        if self.allows(id, privilege) { Ok(node) } else { Err(Error::Forbidden(privilege)) }
    }
}

/// A memory and those below it that the actor may read.
pub(super) struct Subtree {
    pub access: Access,
    pub ids: Vec<String>,
    /// It says so if some were left out.
    pub degraded: Vec<String>,
}

impl Memories<'_> {
    pub(super) async fn access(&self, ids: &[String]) -> Result<Access> {
        if ids.is_empty() {
            return Ok(Access::default());
        }
        let nodes = self.ledger.memories_with_ancestors(&self.actor.tenant, ids).await?;
        let all: Vec<_> = nodes.iter().map(|node| node.id.clone()).collect();
        let grants = self.ledger.grants_to(&self.actor.principals, &all).await?;
        Ok(Access::new(&self.actor, nodes, &grants))
    }

    /// The memory, if the actor holds the privilege on it.
    pub async fn open(&self, id: &str, privilege: Privilege) -> Result<StoredMemory> {
        self.access(&[id.to_owned()]).await?.require(id, privilege).cloned()
    }

    /// Without a `depth`, to any depth.
    pub(super) async fn subtree(&self, id: &str, depth: Option<u32>) -> Result<Subtree> {
        let mut ids = self
            .ledger
            .memory_subtree(id, self.actor.only_user(), depth.unwrap_or(u32::MAX), MAX_CONSIDERED as u32 + 1)
            .await?;
        let access = self.access(&ids).await?;
        access.require(id, Privilege::Read)?;
        let mut is_capped = ids.len() > MAX_CONSIDERED;
        ids.retain(|id| access.allows(id, Privilege::Read));
        is_capped |= ids.len() > MAX_SEARCHED;
        ids.truncate(MAX_SEARCHED);
        let degraded = is_capped.then(|| format!("subtree:capped_at_{MAX_SEARCHED}_memories"));
        Ok(Subtree { access, ids, degraded: degraded.into_iter().collect() })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        /// Each link of the chain is restricted or not, has a grant or not, and is another user's or not.
        #[test]
        fn a_privilege_flows_down_until_a_restriction_or_another_user(chain in prop::collection::vec(any::<[bool; 3]>(), 1..8)) {
            let mut nodes = Vec::new();
            let mut grants = Vec::new();
            for (level, [restricted, is_granted, is_anothers]) in chain.iter().copied().enumerate() {
                let id = level.to_string();
                let parent_id = level.checked_sub(1).map(|above| above.to_string());
                let user = is_anothers.then(|| "bob".into());
                nodes.push(StoredMemory { id: id.clone(), parent_id, restricted, user, ..StoredMemory::default() });
                let privileges = [Privilege::Read].into();
                let grant = MemoryGrant { id: String::new(), memory_id: id, principal: String::new(), privileges };
                grants.extend(is_granted.then_some(grant));
            }
            let access = Access::new(&Actor::agent("a", "h", Some("ann".into())), nodes, &grants);
            let mut holds = false;
            let mut is_hidden = false;
            for (level, [restricted, is_granted, is_anothers]) in chain.into_iter().enumerate() {
                holds = is_granted || (holds && !restricted);
                is_hidden |= is_anothers;
                prop_assert_eq!(access.allows(&level.to_string(), Privilege::Read), holds && !is_hidden);
            }
        }
    }
}
