//! Making, listing, moving and deleting memories.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::access::Access;
use super::{Error, Memories, PROVIDER, Result, checked_limit, invalid, present};
use crate::checkpoint::Digest;
use crate::store::{MAX_MEMORY_DEPTH, Placed, Privilege, StoredMemory, stored_user};
use crate::uhp::id::MEMORY_PREFIX;

const MAX_NAME_CHARS: usize = 120;
const MAX_DESCRIPTION_CHARS: usize = 1000;
const IDS_AT_ONCE: u32 = 500;
/// An agent's listing is on a task's path, so it looks at no more memories than this.
const MAX_SCANNED_FOR_AGENT: usize = 2000;
/// The most ids that the answer to a deletion lists.
const MAX_DELETED_IDS: u32 = 10_000;

#[derive(Default, Deserialize, ToSchema)]
pub struct NewMemory {
    #[schema(min_length = 1, max_length = 120)]
    pub name: String,
    /// What it holds. An agent reads this to decide whether to look inside.
    #[schema(max_length = 1000)]
    pub description: Option<String>,
    pub parent_id: Option<String>,
    /// Whether the grants on its ancestors stop here.
    pub restricted: Option<bool>,
    pub provider: Option<String>,
    /// The end user that it belongs to. An agent reaches it only in that user's tasks, and it is erased with them.
    pub uhpop_user: Option<String>,
}

/// A field that is left out stays as it is.
#[derive(Default, Deserialize, ToSchema)]
pub struct MemoryChanges {
    #[schema(min_length = 1, max_length = 120)]
    pub name: Option<String>,
    #[schema(max_length = 1000)]
    pub description: Option<String>,
    /// Null makes it a root.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    pub parent_id: Option<Option<String>>,
    pub restricted: Option<bool>,
}

/// Without `parent`, `ancestor` or `granted`, it lists the memories whose parent the caller cannot see.
#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// Lists this memory's children.
    pub parent: Option<String>,
    /// Lists this memory's descendants.
    pub ancestor: Option<String>,
    /// Lists the memories on which the caller's privileges differ from those on the parent.
    pub granted: Option<bool>,
    #[param(minimum = 1, maximum = 500)]
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct MemoryPage {
    pub data: Vec<MemoryView>,
    #[schema(required)]
    pub next: Option<String>,
}

/// A container of records, and of other memories.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Memory)]
pub struct MemoryView {
    pub id: String,
    object: &'static str,
    pub name: String,
    pub description: String,
    /// It is also null if the caller cannot see the parent.
    #[schema(required)]
    pub parent_id: Option<String>,
    /// The highest first, as far up as the caller can see.
    pub ancestors: Vec<String>,
    restricted: bool,
    provider: &'static str,
    /// The caller's.
    pub privileges: Vec<Privilege>,
    pub records: Count,
    pub children: Count,
    /// In Unix milliseconds.
    #[serde(rename = "createdAt")]
    created_at: i64,
    /// In Unix milliseconds.
    #[serde(rename = "updatedAt")]
    updated_at: i64,
    /// The end user that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    uhpop_user: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = MemoryCount)]
pub struct Count {
    pub count: i64,
}

pub(super) fn new_id() -> String {
    format!("{MEMORY_PREFIX}_{}", Uuid::now_v7().simple())
}

impl Memories<'_> {
    /// A request that repeats the `key` of one of the actor's gets what that one made.
    pub async fn create(&self, new: NewMemory, key: Option<&str>) -> Result<MemoryView> {
        if new.provider.is_some_and(|provider| provider != PROVIDER) {
            return invalid(format!("The only provider is '{PROVIDER}'."));
        }
        let mut user = self.actor.user.clone().or(new.uhpop_user.as_deref().map(stored_user));
        user.take_if(|user| user.is_empty());
        if let Some(parent_id) = &new.parent_id {
            self.open(parent_id, Privilege::Create).await?;
        }
        let node = StoredMemory {
            id: new_id(),
            parent_id: new.parent_id,
            name: new.name,
            description: new.description.unwrap_or_default(),
            restricted: new.restricted.unwrap_or_default(),
            creator: self.actor.principal().to_owned(),
            user,
            ..StoredMemory::default()
        };
        check(&node)?;
        let tenant = &self.actor.tenant;
        let key = key.map(|key| Digest::of(format!("{tenant}\n{}\n{key}", node.creator).as_bytes()).to_string());
        let placed = self.ledger.create_memory(tenant, &node, key.as_deref()).await?;
        self.view_placed(placed, &node).await
    }

    pub async fn read(&self, id: &str) -> Result<MemoryView> {
        let ids = [id.to_owned()];
        let access = self.access(&ids).await?;
        access.require(id, Privilege::Read)?;
        Ok(self.view_memories(&access, &ids).await?.remove(0))
    }

    pub async fn update(&self, id: &str, changes: MemoryChanges) -> Result<MemoryView> {
        let access = self.access(&[id.to_owned()]).await?;
        let old = access.require(id, Privilege::Write)?;
        let shown_parent = old.parent_id.clone().filter(|parent| access.is_visible(parent));
        let new = StoredMemory {
            name: changes.name.unwrap_or_else(|| old.name.clone()),
            description: changes.description.unwrap_or_else(|| old.description.clone()),
            restricted: changes.restricted.unwrap_or(old.restricted),
            // Sending back what was read is no move.
            parent_id: changes.parent_id.filter(|parent| *parent != shown_parent).unwrap_or(old.parent_id.clone()),
            ..old.clone()
        };
        check(&new)?;
        let is_moved = new.parent_id != old.parent_id;
        if is_moved || new.restricted != old.restricted {
            access.require(id, Privilege::Delete)?;
        }
        if let Some(parent_id) = new.parent_id.as_ref().filter(|_| is_moved) {
            self.open(parent_id, Privilege::Create).await?;
        }
        let placed = self.ledger.update_memory(&self.actor.tenant, old, &new).await?;
        self.view_placed(placed, &new).await
    }

    /// Deletes it with all below it, and returns the ids of those that the actor could see.
    pub async fn delete(&self, id: &str) -> Result<Vec<String>> {
        self.open(id, Privilege::Delete).await?;
        let mut ids = self.ledger.memory_subtree(id, None, u32::MAX, MAX_DELETED_IDS).await?;
        let access = self.access(&ids).await?;
        ids.retain(|id| access.is_visible(id));
        self.ledger.delete_memories(&self.actor.tenant, &[id.to_owned()]).await?;
        Ok(ids)
    }

    pub async fn list(&self, listing: &Listing) -> Result<MemoryPage> {
        let limit = checked_limit(listing.limit, 200, 500)?;
        if let Some(above) = listing.parent.as_ref().or(listing.ancestor.as_ref())
            && !self.access(std::slice::from_ref(above)).await?.is_visible(above)
        {
            return Err(Error::NotFound(above.clone()));
        }
        // The cursor is always the id of a memory that was listed, so that it tells of no other.
        let mut data = Vec::new();
        let mut after = listing.cursor.clone().unwrap_or_default();
        let mut scanned = 0;
        while data.len() <= limit && !(self.actor.is_agent && scanned >= MAX_SCANNED_FOR_AGENT) {
            let mut ids = self.candidates(listing, &after).await?;
            let is_last = ids.len() < IDS_AT_ONCE as usize;
            scanned += ids.len();
            after = ids.last().cloned().unwrap_or_default();
            let access = self.access(&ids).await?;
            ids.retain(|id| is_listed(listing, &access, id));
            ids.truncate(limit + 1 - data.len());
            data.extend(self.view_memories(&access, &ids).await?);
            if is_last {
                break;
            }
        }
        let next = (data.len() > limit).then(|| data[limit - 1].id.clone());
        data.truncate(limit);
        data.sort_by_key(|memory| memory.ancestors.len());
        Ok(MemoryPage { data, next })
    }

    /// Where the actor was let in, and where below that it may do something else.
    pub async fn granted(&self) -> Result<Vec<MemoryView>> {
        Ok(self.list(&Listing { granted: Some(true), ..Listing::default() }).await?.data)
    }

    /// The first of the children that the actor may read.
    pub(super) async fn children(&self, memory: &MemoryView, limit: u32) -> Result<Vec<MemoryView>> {
        if memory.children.count == 0 {
            return Ok(Vec::new());
        }
        let listing = Listing { parent: Some(memory.id.clone()), limit: Some(limit), ..Listing::default() };
        let mut children = self.list(&listing).await?.data;
        children.retain(|child| child.privileges.contains(&Privilege::Read));
        Ok(children)
    }

    async fn candidates(&self, listing: &Listing, after: &str) -> Result<Vec<String>> {
        let actor = &self.actor;
        Ok(match (&listing.parent, &listing.ancestor) {
            (Some(parent), _) => self.ledger.memory_children(parent, actor.only_user(), after, IDS_AT_ONCE).await?,
            (_, Some(ancestor)) => self.ledger.memory_descendants(ancestor, after, IDS_AT_ONCE).await?,
            _ => self.ledger.memories_given_to(&actor.tenant, &actor.principals, after, IDS_AT_ONCE).await?,
        })
    }

    /// It shows a memory even to an actor that has just restricted itself out of it.
    async fn view_placed(&self, placed: Placed, node: &StoredMemory) -> Result<MemoryView> {
        let ids = match placed {
            Placed::Done(id) => [id],
            Placed::Gone => return Err(Error::NotFound(node.parent_id.as_ref().unwrap_or(&node.id).clone())),
            Placed::UnderItself => return invalid("A memory cannot be moved below itself."),
            Placed::TooDeep => return invalid(format!("A tree of memories has at most {MAX_MEMORY_DEPTH} levels.")),
        };
        let view = self.view_memories(&self.access(&ids).await?, &ids).await?.pop();
        view.ok_or_else(|| Error::NotFound(node.id.clone()))
    }

    pub(super) async fn view_memories(&self, access: &Access, ids: &[String]) -> Result<Vec<MemoryView>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let children = self.ledger.count_open_children(ids, &self.actor.principals, self.actor.only_user()).await?;
        let view = |node: &StoredMemory| {
            let above = access.lineage(&node.id).skip(1).map(|ancestor| ancestor.id.clone());
            let mut ancestors: Vec<_> = above.take_while(|id| access.is_visible(id)).collect();
            ancestors.reverse();
            MemoryView {
                id: node.id.clone(),
                object: "memory",
                name: node.name.clone(),
                description: node.description.clone(),
                parent_id: ancestors.last().cloned(),
                ancestors,
                restricted: node.restricted,
                provider: PROVIDER,
                privileges: access.privileges(&node.id).into_iter().collect(),
                records: Count { count: node.record_count },
                children: Count { count: children.get(&node.id).copied().unwrap_or_default() },
                created_at: node.created_at,
                updated_at: node.updated_at,
                uhpop_user: node.user.clone(),
            }
        };
        Ok(ids.iter().filter_map(|id| access.node(id)).map(view).collect())
    }
}

fn is_listed(listing: &Listing, access: &Access, id: &str) -> bool {
    if !access.is_visible(id) {
        return false;
    }
    let parent = access.node(id).and_then(|node| node.parent_id.as_deref()).unwrap_or_default();
    if listing.granted == Some(true) {
        access.privileges(id) != access.privileges(parent)
    } else {
        listing.parent.is_some() || listing.ancestor.is_some() || !access.is_visible(parent)
    }
}

fn check(node: &StoredMemory) -> Result<()> {
    if node.name.trim().is_empty() || node.name.chars().count() > MAX_NAME_CHARS {
        return invalid(format!("'name' must have from 1 to {MAX_NAME_CHARS} characters."));
    }
    if node.description.chars().count() > MAX_DESCRIPTION_CHARS {
        return invalid(format!("'description' can have at most {MAX_DESCRIPTION_CHARS} characters."));
    }
    Ok(())
}
