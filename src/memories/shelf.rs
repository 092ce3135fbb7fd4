//! The built-in engine's own facts. Each shelf is a memory, below one for its harness that the tenant's admins hold.

use serde_json::{Value, json};

use super::recall::Search;
use super::{Actor, Error, MAX_ANSWER_BYTES, Memories, PROVIDER, Result, draft, invalid, terms, tree};
use crate::checkpoint::Digest;
use crate::options::memory::{Entry, MAX_LIMIT};
use crate::store::{
    Ledger, MemoryGrant, MemoryOwner, MemoryRecord, Placed, Privilege, RecordBody, RecordWriter, Selection,
    StoredMemory, Turn, shelf,
};
use crate::uhp::id;

const MAX_FACTS: i64 = 2000;

/// All that one turn can reach of its harness's own facts.
pub struct Shelf<'a> {
    memories: Memories<'a>,
    turn: &'a Turn,
    whose: &'a MemoryOwner,
    name: String,
    /// Its memory's id, once it has had a fact.
    id: Option<String>,
}

impl<'a> Shelf<'a> {
    pub async fn open(ledger: &'a Ledger, turn: &'a Turn, whose: &'a MemoryOwner) -> Result<Self> {
        let session_id = (*whose == MemoryOwner::Session).then_some(turn.session_id.as_str());
        let name = shelf(&turn.tenant, &turn.plan.harness, whose, session_id);
        let (id, has_old_facts) = ledger.find_shelf(&name).await?;
        let mut shelf = Self { memories: Memories::new(ledger, Actor::of_turn(turn)), turn, whose, name, id };
        if has_old_facts {
            shelf.move_old_facts().await?;
        }
        Ok(shelf)
    }

    async fn move_old_facts(&mut self) -> Result<()> {
        loop {
            let mut writer = self.writer().await?;
            let facts = writer.take_old_facts(&self.name).await?;
            if facts.is_empty() {
                return Ok(());
            }
            for fact in &facts {
                self.replace(&mut writer, fact).await?;
            }
            writer.commit().await?;
        }
    }

    /// Its memory's id. It makes that memory if there is none yet.
    pub async fn memory_id(&mut self) -> Result<String> {
        if let Some(id) = &self.id {
            return Ok(id.clone());
        }
        let mut node = StoredMemory { parent_id: Some(self.parent_id().await?), ..StoredMemory::default() };
        node.name = match self.whose {
            MemoryOwner::Everyone => "Shared".into(),
            MemoryOwner::Session => node.session_id.insert(self.turn.session_id.clone()).clone(),
            MemoryOwner::User(_) => {
                node.user.clone_from(&self.turn.plan.user);
                node.user.iter().flat_map(|user| user.chars()).take(120).collect()
            }
        };
        node.description = "The facts that this agent has kept for itself.".into();
        let id = self.create(node, &self.name).await?;
        Ok(self.id.insert(id).clone())
    }

    async fn parent_id(&self) -> Result<String> {
        let ledger = self.memories.ledger;
        let turn = self.turn;
        let key = Digest::of(json!(["shelves", turn.tenant, turn.plan.harness]).to_string().as_bytes()).to_string();
        let description = "What the built-in engine remembers for this harness.".into();
        let node = StoredMemory { name: turn.plan.harness.clone(), description, ..StoredMemory::default() };
        let memory_id = self.create(node, &key).await?;
        let principal = "group:admin".into();
        let grant = MemoryGrant { id: id::random("hgrt"), memory_id, principal, privileges: Privilege::ALL.into() };
        ledger.put_grant(&turn.tenant, &grant, false).await?;
        Ok(grant.memory_id)
    }

    async fn create(&self, node: StoredMemory, key: &str) -> Result<String> {
        let node = StoredMemory { id: tree::new_id(), creator: format!("provider:{PROVIDER}"), ..node };
        match self.memories.ledger.create_memory(&self.turn.tenant, &node, Some(key)).await? {
            Placed::Done(id) => Ok(id),
            _ => Err(Error::NotFound(node.parent_id.unwrap_or_default())),
        }
    }

    async fn writer(&mut self) -> Result<RecordWriter> {
        let id = self.memory_id().await?;
        self.memories.writer(&id).await
    }

    /// Returns the entry that it replaced.
    pub async fn put(&mut self, entry: &Entry) -> Result<Vec<Entry>> {
        let mut writer = self.writer().await?;
        let old = self.replace(&mut writer, entry).await?;
        if writer.record_count() > MAX_FACTS && old.is_empty() {
            return invalid(format!("The memory has its {MAX_FACTS} facts. Prune some first."));
        }
        writer.commit().await?;
        Ok(old)
    }

    /// The engine's facts have no history, so that a shelf's size is bounded and what is pruned is gone.
    async fn replace(&self, writer: &mut RecordWriter, entry: &Entry) -> Result<Vec<Entry>> {
        let old = remove(writer, &entry.key).await?;
        let attributes = json!({"key": entry.key, "importance": entry.importance, "scope": entry.scope});
        let body = RecordBody {
            title: Some(entry.key.clone()),
            content: vec![json!({"type": "text", "text": entry.fact})],
            attributes: attributes.as_object().cloned().unwrap_or_default(),
            written_by: self.memories.actor.author(),
            ..RecordBody::default()
        };
        let record = MemoryRecord {
            id: draft::new_id(),
            kind: "fact".into(),
            expires_at: entry.expires_at.map(|seconds| seconds.saturating_mul(1000)),
            user: self.turn.plan.user.clone(),
            body,
            ..MemoryRecord::default()
        };
        let terms = terms::of_record(&record);
        writer.append(record, &terms).await?;
        Ok(old)
    }

    pub async fn delete(&mut self, key: &str) -> Result<Vec<Entry>> {
        if self.id.is_none() {
            return Ok(Vec::new());
        }
        let mut writer = self.writer().await?;
        let old = remove(&mut writer, key).await?;
        writer.commit().await?;
        Ok(old)
    }

    pub async fn get(&self, key: &str) -> Result<Vec<Entry>> {
        let ledger = self.memories.ledger;
        let mut hits = ledger.find_records(self.selection(), &[key_term(key)], 1).await?;
        if hits.is_empty() {
            hits.extend(ledger.find_record(self.selection(), key).await?);
        }
        Ok(ledger.load_records(&hits).await?.iter().map(entry).collect())
    }

    pub async fn top(&self, limit: u32) -> Result<Vec<Entry>> {
        let ledger = self.memories.ledger;
        let hits = ledger.important_records(self.selection(), limit.min(MAX_LIMIT)).await?;
        Ok(ledger
            .load_records(&hits[..super::read::fitting(&hits, MAX_ANSWER_BYTES)])
            .await?
            .iter()
            .map(entry)
            .collect())
    }

    pub async fn search(&self, text: &str, limit: u32) -> Result<Vec<Entry>> {
        let mut search = Search {
            ledger: self.memories.ledger,
            selection: self.selection(),
            size: MAX_FACTS,
            text: Some(text),
            filter: None,
            limit: limit.clamp(1, MAX_LIMIT) as usize,
            max_bytes: MAX_ANSWER_BYTES,
            degraded: Vec::new(),
        };
        Ok(search.run().await?.iter().map(|(record, _)| entry(record)).collect())
    }

    fn selection(&self) -> Selection<'_> {
        Selection { memory_ids: self.id.as_slice(), ..Selection::default() }
    }
}

fn key_term(key: &str) -> String {
    terms::of_attribute("key", &key.into()).expect("a text has a term")
}

async fn remove(writer: &mut RecordWriter, key: &str) -> Result<Vec<Entry>> {
    let hits = writer.find(&key_term(key), 1).await?;
    let old = match writer.load(&hits).await?.pop() {
        Some(record) => Some(record),
        None => writer.head(key).await?.filter(|head| !head.forgotten),
    };
    let Some(old) = old else { return Ok(Vec::new()) };
    let removed = entry(&old);
    writer.remove(old).await?;
    Ok(vec![removed])
}

/// A record that the engine's own tools did not write goes by its id.
fn entry(record: &MemoryRecord) -> Entry {
    let body = &record.body;
    let key = body.attributes.get("key").and_then(Value::as_str);
    let texts = terms::texts(body).skip(usize::from(key.is_some() && key == body.title.as_deref()));
    Entry {
        key: key.unwrap_or(&record.id).to_owned(),
        fact: texts.collect::<Vec<_>>().join("\n"),
        importance: body.importance(),
        scope: body
            .attributes
            .get("scope")
            .and_then(|scope| serde_json::from_value(scope.clone()).ok())
            .unwrap_or_default(),
        expires_at: record.expires_at.map(|at| at / 1000),
    }
}
