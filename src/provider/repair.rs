//! The changes that make a request acceptable to a provider that has refused it.
//!
//! A CLI sends its whole conversation with every call. Without these, one refused image or signature
//! would fail every later task of the session.

use std::collections::{BTreeSet, HashMap, VecDeque};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::{Effort, History, Image, ImageEdit, Request};
use crate::text::without_middle;

/// What is left of a text that is shortened.
pub(super) const SHORTENED_CHARS: usize = 600;
const MAX_FINGERPRINTS: usize = 4096;
const IMAGE_NOTE: &str = "[An image was here. The model's provider refused it, so it is not shown.]";

/// What one model's provider has refused in a session, and is therefore changed in every later request.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Repairs {
    pub(super) dropped_reasoning: Fingerprints,
    pub(super) dropped_images: Fingerprints,
    pub(super) shortened_texts: Fingerprints,
    /// Gemini's signatures of calls that are replaced. If this is set, unsigned calls are signed too.
    pub(super) replaced_signatures: Option<Fingerprints>,
    pub(super) scales_images: bool,
    pub(super) output_limit: Option<u64>,
    pub(super) renames_output_limit: bool,
    pub(super) omitted_fields: BTreeSet<String>,
    /// The efforts with which the relay's own settings of reasoning were refused. `None` is a task without one.
    pub(super) refused_efforts: Vec<Option<Effort>>,
    pub(super) disables_reasoning: bool,
    /// The scaled images of the latest request, since scaling is slow. `None` if one stays as it is.
    #[serde(skip)]
    scaled: HashMap<u64, Option<Image>>,
}

/// Short hashes of parts of a conversation. The oldest are forgotten, and learnt again if need be.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Fingerprints(VecDeque<u64>);

impl Fingerprints {
    pub fn has(&self, content: &str) -> bool {
        !self.0.is_empty() && self.0.contains(&fingerprint(content.as_bytes()))
    }

    pub fn add(&mut self, content: &str) {
        if !self.has(content) {
            self.0.push_back(fingerprint(content.as_bytes()));
            self.0.drain(..self.0.len().saturating_sub(MAX_FINGERPRINTS));
        }
    }
}

pub(super) fn fingerprint(content: &[u8]) -> u64 {
    u64::from_le_bytes(*blake3::hash(content).as_bytes().first_chunk().expect("a hash has 32 bytes"))
}

/// One way in which a request was changed.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Change {
    DroppedImage,
    ScaledImage,
    ShortenedText,
    DroppedReasoning,
    ReplacedSignature,
    LoweredOutputLimit(u64),
    RenamedOutputLimit,
    OmittedField(String),
    DisabledReasoning,
    IgnoredEffort,
}

impl std::fmt::Display for Change {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (refused, remedy) = match self {
            Self::DroppedImage => ("an image", "the model did not see it".into()),
            Self::ScaledImage => ("an image", "it was scaled down".into()),
            Self::ShortenedText => ("the size of the conversation", "its longest texts were shortened".into()),
            Self::DroppedReasoning => ("the signature of earlier reasoning", "that reasoning was left out".into()),
            Self::ReplacedSignature => ("the signature of an earlier tool call", "it was replaced".into()),
            Self::LoweredOutputLimit(limit) => ("the output limit", format!("it was lowered to {limit} tokens")),
            Self::RenamedOutputLimit => ("max_tokens", "it was sent as max_completion_tokens".into()),
            Self::OmittedField(name) => (name.as_str(), "it was left out".into()),
            Self::DisabledReasoning => ("reasoning beside tools on this API", "reasoning was turned off".into()),
            Self::IgnoredEffort => ("the reasoning effort", "it was left out".to_owned()),
        };
        write!(formatter, "The provider refused {refused}, so {remedy}.")
    }
}

impl Repairs {
    /// Edits `request`, which also gets the task's `effort` unless that was refused. This can take seconds.
    pub fn apply(&mut self, request: &mut Request, effort: Option<Effort>) -> BTreeSet<Change> {
        let mut changes = BTreeSet::new();
        if self.refused_efforts.contains(&effort) {
            changes.extend(effort.map(|_| Change::IgnoredEffort));
        } else {
            if let Some(effort) = effort {
                request.set_effort(effort);
            }
            request.ask_for_portable_reasoning();
        }
        if self.disables_reasoning && request.api.dialect().may_refuse_reasoning_with_tools() {
            request.set_effort(Effort::None);
            changes.insert(Change::DisabledReasoning);
        }
        let lowered = self.output_limit.filter(|limit| request.lower_output_limit(*limit));
        changes.extend(lowered.map(Change::LoweredOutputLimit));
        if self.renames_output_limit && request.rename_output_limit() {
            changes.insert(Change::RenamedOutputLimit);
        }
        changes
            .extend(self.omitted_fields.iter().filter(|name| request.remove(name)).cloned().map(Change::OmittedField));

        let Some(mut history) = self.edits_history().then(|| request.history()).flatten() else { return changes };
        let edits = self.edit_history(&mut history);
        if edits.contains(&Change::DroppedReasoning)
            && request.thinking_budget().is_some()
            && history.lacks_opening_thought()
        {
            request.forgo_thinking();
        }
        if !edits.is_empty() {
            request.set_history(&history);
        }
        &changes | &edits
    }

    /// Most sessions need no repair, and their conversations are not parsed.
    fn edits_history(&self) -> bool {
        let lists = [&self.dropped_reasoning, &self.dropped_images, &self.shortened_texts];
        lists.iter().any(|list| !list.0.is_empty())
            || self.replaced_signatures.is_some()
            || self.scales_images
            || !self.omitted_fields.is_empty()
    }

    fn edit_history(&mut self, history: &mut History) -> BTreeSet<Change> {
        let mut changes = self.edit_images(history);
        let mut note = |is_made: bool, change: Change| {
            changes.extend(is_made.then_some(change));
            is_made
        };
        history.edit_texts(&mut |text| {
            if note(self.shortened_texts.has(text), Change::ShortenedText) {
                *text = without_middle(text, SHORTENED_CHARS);
            }
        });
        history.drop_reasoning(&mut |signature| note(self.dropped_reasoning.has(signature), Change::DroppedReasoning));
        if let Some(replaced) = &self.replaced_signatures {
            let has_added =
                history.sign_calls(&mut |signature| note(replaced.has(signature), Change::ReplacedSignature));
            note(has_added, Change::ReplacedSignature);
        }
        for name in &self.omitted_fields {
            note(history.remove_field(name), Change::OmittedField(name.clone()));
        }
        changes
    }

    fn edit_images(&mut self, history: &mut History) -> BTreeSet<Change> {
        let mut changes = BTreeSet::new();
        let mut earlier = std::mem::take(&mut self.scaled);
        history.edit_images(&mut |data, _| {
            if self.dropped_images.has(data) {
                changes.insert(Change::DroppedImage);
                return ImageEdit::Drop(IMAGE_NOTE);
            }
            if !self.scales_images {
                return ImageEdit::Keep;
            }
            let key = fingerprint(data.as_bytes());
            let scaled = self.scaled.entry(key).or_insert_with(|| earlier.remove(&key).unwrap_or_else(|| scale(data)));
            changes.extend(scaled.as_ref().map(|_| Change::ScaledImage));
            scaled.clone().map_or(ImageEdit::Keep, ImageEdit::Replace)
        });
        changes
    }
}

/// `None` if the image is within the limits already, or cannot be read.
fn scale(base64: &str) -> Option<Image> {
    let original = bytes::Bytes::from(BASE64_STANDARD.decode(base64).ok()?);
    Image::fit(original.clone()).filter(|image| image.bytes != original)
}
