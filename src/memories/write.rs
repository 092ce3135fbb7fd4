//! Remembering, observing, revising and forgetting. Nothing is overwritten: each change appends a version.

use serde_json::json;

use super::draft::{CONTRADICTS, Version, check, unknown_file};
use super::facts::{self, Span};
use super::{Error, Memories, PROVIDER, RecordDraft, RecordView, Result, invalid};
use crate::checkpoint::Digest;
use crate::store::{Author, MemoryRecord, Privilege, RecordBody, RecordWriter, Reference};

const MAX_EPISODES: usize = 100;
/// The most active values of one subject and predicate, and their bytes. Each write of another reads them all.
const MAX_SERIES: usize = 1000;
const MAX_SERIES_BYTES: usize = 2 << 20;

impl Memories<'_> {
    /// A request that repeats the `key` of one of the actor's gets what that one wrote.
    pub async fn remember(&self, memory_id: &str, draft: RecordDraft, key: Option<&str>) -> Result<RecordView> {
        self.open(memory_id, Privilege::Write).await?;
        let mut version = self.first_version(memory_id, draft).await?;
        let key = key.map(|key| self.key_term("", key));
        let mut writer = self.writer(memory_id).await?;
        let record = match find_repeat(&mut writer, key.as_deref()).await? {
            Some(first) => first,
            None => {
                self.place_in_series(&mut writer, &mut version.record).await?;
                append(&mut writer, version, key).await?
            }
        };
        writer.commit().await?;

        let body = &record.body;
        let rivals = body.references.iter().filter(|reference| reference.rel == CONTRADICTS);
        let conflicts = rivals.map(|reference| reference.record_id.clone()).collect();
        let (closed, conflicts) = facts::holds_one(body).then(|| (body.closed.clone(), conflicts)).unzip();
        let mut view = self.view(record).await?;
        (view.closed, view.conflicts) = (closed, conflicts);
        Ok(view)
    }

    /// Keeps all of the episodes or none. One that the memory holds already is not kept again.
    pub async fn observe(&self, memory_id: &str, episodes: Vec<RecordDraft>) -> Result<Vec<RecordView>> {
        self.open(memory_id, Privilege::Write).await?;
        if !(1..=MAX_EPISODES).contains(&episodes.len()) {
            return invalid(format!("'episodes' must have from 1 to {MAX_EPISODES} entries."));
        }
        let mut versions = Vec::new();
        for episode in episodes {
            let is_dated = episode.time.as_ref().is_some_and(|time| matches!(time.valid_from, Some(Some(_))));
            let version =
                self.first_version(memory_id, RecordDraft { kind: Some("episode".into()), ..episode }).await?;
            let MemoryRecord { user, body, .. } = &version.record;
            let said = json!([user, body.title, body.content, body.attributes, body.valid_from.filter(|_| is_dated)]);
            versions.push((format!("#episode {}", Digest::of(said.to_string().as_bytes())), version));
        }
        let mut writer = self.writer(memory_id).await?;
        let mut records = Vec::new();
        for (term, version) in versions {
            let held = writer.find(&term, 1).await?;
            records.push(match writer.load(&held).await?.pop() {
                Some(held) => held,
                None => append(&mut writer, version, Some(term)).await?,
            });
        }
        writer.commit().await?;
        self.view_all(records).await
    }

    pub async fn revise(&self, memory_id: &str, id: &str, draft: RecordDraft, key: Option<&str>) -> Result<RecordView> {
        self.open(memory_id, Privilege::Write).await?;
        let key = key.map(|key| self.key_term(id, key));
        loop {
            let head = self.find_version(memory_id, id, None).await?;
            if head.forgotten {
                return Err(Error::RecordNotFound(id.to_owned()));
            }
            if head.kind == "episode" {
                return invalid("An episode cannot be revised. Write a fact that is derived from it.");
            }
            // It reads other rows, which must not be done while the memory is locked.
            let version = self.next_version(head, &draft).await?;
            let mut writer = self.writer(memory_id).await?;
            let is_current = |head: MemoryRecord| head.number == version.record.number && !head.forgotten;
            let record = match find_repeat(&mut writer, key.as_deref()).await? {
                Some(first) => first,
                None => {
                    if !writer.head(id).await?.is_some_and(is_current) {
                        continue;
                    }
                    append(&mut writer, version, key).await?
                }
            };
            writer.commit().await?;
            return self.view_changed(record).await;
        }
    }

    /// Forgetting a record again changes nothing.
    pub async fn forget(&self, memory_id: &str, id: &str) -> Result<RecordView> {
        self.open(memory_id, Privilege::Write).await?;
        let mut writer = self.writer(memory_id).await?;
        let head = writer.head(id).await?.ok_or_else(|| Error::RecordNotFound(id.to_owned()))?;
        let record = if head.forgotten { head } else { writer.forget(head).await? };
        writer.commit().await?;
        self.view_changed(record).await
    }

    /// What others have written is left out for an actor that may write and not read.
    async fn view_changed(&self, mut record: MemoryRecord) -> Result<RecordView> {
        if !self.access(std::slice::from_ref(&record.memory_id)).await?.allows(&record.memory_id, Privilege::Read) {
            record.body = RecordBody { written_by: record.body.written_by, ..RecordBody::default() };
        }
        self.view(record).await
    }

    pub(super) async fn writer(&self, memory_id: &str) -> Result<RecordWriter> {
        let writer = self.ledger.write_records(&self.actor.tenant, memory_id).await?;
        writer.ok_or_else(|| Error::NotFound(memory_id.to_owned()))
    }

    fn key_term(&self, record_id: &str, key: &str) -> String {
        format!("#key {}", json!([self.actor.principal(), record_id, key]))
    }

    /// Ends the values that a new fact replaces, and links it to those that it contradicts.
    async fn place_in_series(&self, writer: &mut RecordWriter, new: &mut MemoryRecord) -> Result<()> {
        let Some(series) = facts::series(&new.body).filter(|_| new.kind == "fact") else { return Ok(()) };
        let hits = writer.find(&series, MAX_SERIES as u32).await?;
        if hits.len() == MAX_SERIES || hits.iter().map(|hit| hit.bytes).sum::<usize>() > MAX_SERIES_BYTES {
            return invalid(format!(
                "A subject has at most {MAX_SERIES} values of one predicate, in {MAX_SERIES_BYTES} bytes. Forget some."
            ));
        }
        let mut others = writer.load(&hits).await?;
        others.retain(|other| other.kind == "fact");
        let span = Span::of(new);
        let placement = facts::place(&span, &others.iter().map(Span::of).collect::<Vec<_>>());
        new.body.valid_to = placement.to;
        for rival in placement.conflicts.into_iter().map(|position| &others[position]) {
            let memory_id = rival.memory_id.clone();
            let record_id = rival.id.clone();
            new.body.references.push(Reference { rel: CONTRADICTS.into(), memory_id, record_id });
        }
        check(&new.body)?;
        for ended in placement.closed.into_iter().map(|position| others[position].clone()) {
            new.body.closed.push(ended.id.clone());
            let on_behalf_of = Some(self.actor.principal().to_owned());
            let written_by = Author { kind: "provider".into(), id: PROVIDER.into(), member_type: None, on_behalf_of };
            let body =
                RecordBody { valid_to: Some(span.from), written_by, closed: Vec::new(), reason: None, ..ended.body };
            append(writer, Version::new(MemoryRecord { body, ..ended }, Vec::new()), None).await?;
        }
        Ok(())
    }
}

async fn find_repeat(writer: &mut RecordWriter, key: Option<&str>) -> Result<Option<MemoryRecord>> {
    let Some(key) = key else { return Ok(None) };
    Ok(writer.find_version(key).await?)
}

/// `key` is one more term, by which a repeat of the request finds the version.
async fn append(writer: &mut RecordWriter, version: Version, key: Option<String>) -> Result<MemoryRecord> {
    let mut terms = version.terms;
    terms.extend(key);
    let record = writer.append(version.record, &terms).await?;
    for upload in &version.uploads {
        if !writer.keep_file(&record, upload).await? {
            return Err(unknown_file(&upload.id));
        }
    }
    Ok(record)
}
