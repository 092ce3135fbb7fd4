//! What a writer says of a record, checked and laid over the version before.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Error, Memories, Result, facts, invalid, present, terms, time};
use crate::store::{self, KeptFile, MemoryRecord, Privilege, RecordBody, Reference, Upload};

/// The types that UHP defines, each with what it is for.
pub const CORE_TYPES: [(&str, &str); 6] = [
    ("episode", "Something as it happened, such as a turn. It cannot be revised."),
    ("fact", "One thing that is worth keeping."),
    ("note", "A document that someone keeps up to date."),
    ("procedure", "How to do something, and when."),
    ("link", "The address of something that is kept elsewhere."),
    ("entity", "A person, a place or a thing that other records are about. Its title is its name."),
];
pub const MAX_RECORD_BYTES: usize = 128 * 1024;
const MAX_TITLE_CHARS: usize = 300;
/// The most attributes, references or files that a record has.
const MAX_ITEMS: usize = 100;
const MAX_NAME_BYTES: usize = 128;
pub const CONTRADICTS: &str = "contradicts";

/// A record, or changes to one. In a revision, a field that is left out stays as it is.
#[derive(Default, Deserialize, ToSchema)]
#[schema(as = MemoryRecordDraft)]
pub struct RecordDraft {
    /// A core type, or one that starts with `x.`. It defaults to `fact`, and cannot be revised.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[schema(max_length = 300)]
    pub title: Option<String>,
    /// A text, or a list of parts.
    pub content: Option<Value>,
    /// A revision sets those that it names, and removes those that it sets to null.
    #[schema(value_type = Option<Object>)]
    pub attributes: Option<Map<String, Value>>,
    pub references: Option<Vec<ReferenceDraft>>,
    pub time: Option<TimeDraft>,
    /// Why it is revised.
    pub reason: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[schema(as = MemoryReferenceDraft)]
pub struct ReferenceDraft {
    /// It defaults to `related`.
    rel: Option<String>,
    /// It defaults to the record's own memory.
    memory_id: Option<String>,
    record_id: String,
    /// A reference that was read as unavailable can be sent back, and changes nothing.
    available: Option<bool>,
}

/// When it was true in the world, each as a date or an ISO 8601 time.
#[derive(Default, Deserialize, ToSchema)]
#[schema(as = MemoryTimeDraft)]
pub struct TimeDraft {
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    pub valid_from: Option<Option<String>>,
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<String>)]
    valid_to: Option<Option<String>>,
}

/// A version that is ready to be appended.
pub struct Version {
    pub record: MemoryRecord,
    /// The files that it is the first to have.
    pub uploads: Vec<Upload>,
    pub terms: BTreeSet<String>,
}

impl Version {
    pub fn new(record: MemoryRecord, uploads: Vec<Upload>) -> Self {
        Self { terms: terms::of_record(&record), record, uploads }
    }
}

pub fn new_id() -> String {
    format!("hrec_{}", Uuid::now_v7().simple())
}

impl Memories<'_> {
    pub(super) async fn first_version(&self, memory_id: &str, draft: RecordDraft) -> Result<Version> {
        let kind = draft.kind.clone().unwrap_or_else(|| "fact".into());
        if !(CORE_TYPES.iter().any(|(core, _)| *core == kind) || is_extension(&kind)) {
            let core = CORE_TYPES.map(|(name, _)| name).join(", ");
            return invalid(format!("'type' must be one of {core}, or start with 'x.'."));
        }
        let user = self.actor.user.clone();
        let blank = MemoryRecord { id: new_id(), memory_id: memory_id.into(), kind, user, ..MemoryRecord::default() };
        let mut version = self.next_version(blank, &draft).await?;
        let MemoryRecord { kind, body, .. } = &mut version.record;
        if kind == "fact" && body.valid_from.is_none() {
            let stated_at = body.attributes.get("stated_at").and_then(Value::as_str);
            body.valid_from = time::of_field("attributes.stated_at", stated_at)?;
        }
        if kind == "episode" || facts::holds_one(body) {
            body.valid_from.get_or_insert_with(store::now);
        }
        check(body)?;
        Ok(version)
    }

    pub(super) async fn next_version(&self, mut record: MemoryRecord, draft: &RecordDraft) -> Result<Version> {
        if draft.kind.as_ref().is_some_and(|kind| *kind != record.kind) {
            return invalid("'type' cannot be revised. Write another record.");
        }
        let is_revision = record.version > 0;
        let body = &mut record.body;
        body.written_by = self.actor.author();
        body.reason.clone_from(&draft.reason);
        body.closed.clear();
        if let Some(title) = &draft.title {
            body.title = Some(title.clone()).filter(|title| !title.trim().is_empty());
        }
        for (name, value) in draft.attributes.iter().flatten() {
            if is_revision && value.is_null() {
                body.attributes.shift_remove(name);
            } else {
                body.attributes.insert(name.clone(), value.clone());
            }
        }
        if let Some(TimeDraft { valid_from, valid_to }) = &draft.time {
            if let Some(from) = valid_from {
                body.valid_from = time::of_field("time.valid_from", from.as_deref())?;
            }
            if let Some(to) = valid_to {
                body.valid_to = time::of_field("time.valid_to", to.as_deref())?;
            }
        }
        if let Some(references) = &draft.references {
            self.set_references(body, &record.memory_id, references).await?;
        }
        let mut uploads = Vec::new();
        if let Some(content) = &draft.content {
            body.content = parts(content)?;
            uploads = self.complete_files(body).await?;
        }
        check(body)?;
        Ok(Version::new(record, uploads))
    }

    /// A contradiction stays, and so does a reference that the writer cannot see.
    async fn set_references(&self, body: &mut RecordBody, memory_id: &str, drafts: &[ReferenceDraft]) -> Result<()> {
        if drafts.len() > MAX_ITEMS {
            return invalid(format!("A record has at most {MAX_ITEMS} references."));
        }
        let targets: Vec<_> = body.references.iter().map(|reference| reference.memory_id.clone()).collect();
        let access = self.access(&targets).await?;
        let is_hidden = |id: &str| access.node(id).is_some() && !access.allows(id, Privilege::Read);
        body.references.retain(|reference| reference.rel == CONTRADICTS || is_hidden(&reference.memory_id));
        for draft in drafts.iter().filter(|draft| draft.available != Some(false)) {
            let reference = Reference {
                rel: draft.rel.clone().unwrap_or_else(|| "related".into()),
                memory_id: draft.memory_id.clone().unwrap_or_else(|| memory_id.to_owned()),
                record_id: draft.record_id.clone(),
            };
            let names = [&reference.rel, &reference.memory_id, &reference.record_id];
            if names.iter().any(|name| !(1..=MAX_NAME_BYTES).contains(&name.len())) {
                return invalid(format!("Each field of a reference must have from 1 to {MAX_NAME_BYTES} bytes."));
            }
            if !body.references.contains(&reference) {
                body.references.push(reference);
            }
        }
        Ok(())
    }

    /// Fills in each file part from its upload, and returns the uploads that the record does not keep yet.
    async fn complete_files(&self, body: &mut RecordBody) -> Result<Vec<Upload>> {
        let mut uploads = Vec::new();
        let mut earlier = std::mem::take(&mut body.files);
        for part in body.content.iter_mut().filter(|part| part["type"] == "file") {
            let id = part["file"]["id"].as_str().unwrap_or_default().to_owned();
            if let Some(kept) = earlier.remove(&id) {
                body.files.insert(id.clone(), kept);
            } else if !body.files.contains_key(&id) {
                let upload = self.upload(&id).await?;
                body.files.insert(id.clone(), KeptFile::of(&upload));
                uploads.push(upload);
            }
            if body.files.len() > MAX_ITEMS {
                return invalid(format!("A record has at most {MAX_ITEMS} files."));
            }
            let kept = &body.files[&id];
            let media_type = mime_guess::from_path(&kept.name).first_or_octet_stream().to_string();
            part["file"] = json!({"id": id, "name": kept.name, "media_type": media_type, "bytes": kept.bytes()});
        }
        Ok(uploads)
    }

    async fn upload(&self, id: &str) -> Result<Upload> {
        let actor = &self.actor;
        let is_theirs = |upload: &Upload| !actor.is_agent && (actor.user.is_none() || actor.user == upload.user);
        let upload = self.ledger.upload(&actor.tenant, id).await?.filter(|_| id.starts_with("file_"));
        upload.filter(is_theirs).ok_or_else(|| unknown_file(id))
    }
}

pub fn unknown_file(id: &str) -> Error {
    Error::Invalid(format!("There is no file '{id}'. Upload it to /v1/files first."))
}

fn is_extension(name: &str) -> bool {
    name.starts_with("x.") && (3..=MAX_NAME_BYTES).contains(&name.len())
}

fn parts(content: &Value) -> Result<Vec<Value>> {
    match content {
        Value::String(text) if text.is_empty() => Ok(Vec::new()),
        Value::String(text) => Ok(vec![json!({"type": "text", "text": text})]),
        Value::Array(parts) => {
            let refuse = |index, why| Error::Invalid(format!("'content[{index}]' {why}."));
            parts.iter().enumerate().map(|(index, given)| part(given).map_err(|why| refuse(index, why))).collect()
        }
        _ => invalid("'content' must be a text or a list of parts."),
    }
}

fn part(given: &Value) -> std::result::Result<Value, &'static str> {
    let mut part = match given["type"].as_str().unwrap_or_default() {
        "text" if given["text"].is_string() => json!({"type": "text"}),
        "text" => return Err("needs a 'text'"),
        "file" if given["file"]["id"].is_string() => json!({"type": "file", "file": {"id": given["file"]["id"]}}),
        "file" => return Err("needs a 'file' with the 'id' of an upload"),
        other if is_extension(other) => return Ok(given.clone()),
        _ => return Err("must have the type text, file, or one that starts with 'x.'"),
    };
    for field in ["text", "role", "name"] {
        match &given[field] {
            Value::Null => {}
            Value::String(text) => part[field] = text.as_str().into(),
            _ => return Err("must have texts as its 'text', 'role' and 'name'"),
        }
    }
    if part["role"].as_str().is_some_and(|role| !["user", "assistant", "system", "tool"].contains(&role)) {
        return Err("must have the role user, assistant, system or tool");
    }
    if part["type"] == "file" && part["text"].is_string() {
        part["text_source"] = "stated".into();
    }
    Ok(part)
}

pub fn check(body: &RecordBody) -> Result<()> {
    if body.title.is_none() && body.content.is_empty() {
        return invalid("A record needs a 'title' or a 'content'.");
    }
    if body.title.as_ref().is_some_and(|title| title.chars().count() > MAX_TITLE_CHARS) {
        return invalid(format!("'title' can have at most {MAX_TITLE_CHARS} characters."));
    }
    if body.attributes.len().max(body.references.len()) > MAX_ITEMS {
        return invalid(format!(
            "A record has at most {MAX_ITEMS} attributes, and {MAX_ITEMS} references or contradictions."
        ));
    }
    for rel in ["subject", "object"] {
        if body.references.iter().filter(|reference| reference.rel == rel).count() > 1 {
            return invalid(format!("A record has at most one {rel}. Write a record for each."));
        }
    }
    if body.valid_from.zip(body.valid_to).is_some_and(|(from, to)| to < from) {
        return invalid("'time.valid_to' is before 'time.valid_from', which defaults to when it was stated.");
    }
    if json!(body).to_string().len() > MAX_RECORD_BYTES {
        return invalid(format!("A record has at most {MAX_RECORD_BYTES} bytes. Split it, or upload it as a file."));
    }
    Ok(())
}
