//! Chooses what to repair in a refused request, one attempt after another.

use std::collections::{BTreeSet, HashSet};

use bytes::Bytes;

use super::repair::{SHORTENED_CHARS, fingerprint};
use super::{Change, Complaint, Effort, History, ImageEdit, Repairs, Request};

/// A refused request costs nothing, but it may be large.
const MAX_ATTEMPTS: usize = 12;
/// With a lower limit no answer would be of use, so the conversation is what must shrink.
const MIN_OUTPUT_LIMIT: u64 = 1024;

/// The attempts at one model call.
pub struct Attempts {
    request: Request,
    effort: Option<Effort>,
    /// The task's prompt, which is never shortened. `None` if no text is, since the harness does that itself.
    prompt: Option<String>,
    /// What the provider has asked for in so many words. Guesses start from here, and do not add up.
    certain: Repairs,
    latest: Repairs,
    sent: HashSet<u64>,
}

/// A request to send.
pub struct Attempt {
    pub body: Bytes,
    pub changes: BTreeSet<Change>,
}

impl Attempts {
    pub fn new(request: Request, known: Repairs, effort: Option<Effort>, prompt: Option<String>) -> Self {
        Self { request, effort, prompt, certain: known.clone(), latest: known, sent: HashSet::new() }
    }

    /// The first attempt, or the one after a `complaint`. `None` if nothing is left to try. This can take seconds.
    pub fn next(&mut self, complaint: Option<Complaint>) -> Option<Attempt> {
        if self.sent.len() >= MAX_ATTEMPTS {
            return None;
        }
        let remedies = complaint.map_or_else(|| vec![self.latest.clone()], |complaint| self.remedies(complaint));
        if let Some(attempt) = self.first_untried(remedies) {
            self.certain = self.latest.clone();
            return Some(attempt);
        }
        // The harness may know what to do about these, and a guess would not help.
        if matches!(complaint, Some(Complaint::Overflow | Complaint::RequestSize)) {
            return None;
        }
        self.first_untried(self.guesses())
    }

    /// The repairs of the latest attempt, to keep if it has succeeded.
    pub fn into_repairs(self) -> Repairs {
        self.latest
    }

    fn first_untried(&mut self, candidates: Vec<Repairs>) -> Option<Attempt> {
        candidates.into_iter().find_map(|mut repairs| {
            let mut request = self.request.clone();
            let changes = repairs.apply(&mut request, self.effort);
            let body = Bytes::from(request.to_bytes());
            self.sent.insert(fingerprint(&body)).then(|| {
                self.latest = repairs;
                Attempt { body, changes }
            })
        })
    }

    /// The repairs that answer `complaint`, the mildest first.
    fn remedies(&self, complaint: Complaint) -> Vec<Repairs> {
        let with = |edit: &dyn Fn(&mut Repairs)| self.latest.with(edit);
        let scale_images = || with(&|repairs| repairs.scales_images = true);
        let shorten_texts = || with(&|repairs| self.shorten_texts(repairs));
        let drop_images = |only_new| with(&|repairs| self.drop_images(repairs, only_new));
        let omit = |name: &str| with(&|repairs| _ = repairs.omitted_fields.insert(name.to_owned()));
        match complaint {
            Complaint::Signature => vec![with(&|repairs| self.drop_reasoning(repairs))],
            Complaint::CallSignature => vec![
                with(&|repairs| _ = repairs.replaced_signatures.get_or_insert_default()),
                with(&|repairs| self.replace_signatures(repairs)),
            ],
            Complaint::Image => vec![scale_images(), drop_images(true), drop_images(false)],
            Complaint::RequestSize => vec![scale_images(), drop_images(false), shorten_texts()],
            Complaint::Overflow => vec![shorten_texts()],
            Complaint::OutputLimit => vec![with(&|repairs| self.halve_output_limit(repairs)), shorten_texts()],
            Complaint::OutputLimitName => vec![with(&|repairs| repairs.renames_output_limit = true)],
            Complaint::Effort => vec![
                with(&|repairs| repairs.refused_efforts.push(self.effort)),
                omit("reasoning_effort"),
                with(&|repairs| {
                    repairs.omitted_fields.remove("reasoning_effort");
                    repairs.disables_reasoning = true;
                }),
            ],
            Complaint::Field(name) => vec![omit(name)],
            Complaint::Other => Vec::new(),
        }
    }

    /// What is worth a try when a provider does not say what it refuses.
    fn guesses(&self) -> Vec<Repairs> {
        vec![
            self.certain.with(&|repairs| repairs.refused_efforts.push(self.effort)),
            self.certain.with(&|repairs| self.drop_images(repairs, true)),
            self.certain.with(&|repairs| self.drop_images(repairs, false)),
            self.certain.with(&|repairs| self.drop_reasoning(repairs)),
        ]
    }

    fn read_history(&self, read: impl FnOnce(&mut History)) {
        self.request.history().as_mut().map(read);
    }

    fn drop_reasoning(&self, repairs: &mut Repairs) {
        self.read_history(|history| {
            history.drop_reasoning(&mut |signature| {
                repairs.dropped_reasoning.add(signature);
                false
            });
        });
    }

    fn replace_signatures(&self, repairs: &mut Repairs) {
        let replaced = repairs.replaced_signatures.get_or_insert_default();
        self.read_history(|history| {
            history.sign_calls(&mut |signature| {
                replaced.add(signature);
                false
            });
        });
    }

    fn drop_images(&self, repairs: &mut Repairs, only_new: bool) {
        self.read_history(|history| {
            history.edit_images(&mut |data, is_new| {
                if is_new || !only_new {
                    repairs.dropped_images.add(data);
                }
                ImageEdit::Keep
            });
        });
    }

    /// Takes the longest texts, until they make a third of those that could be shortened.
    fn shorten_texts(&self, repairs: &mut Repairs) {
        let Some(prompt) = &self.prompt else { return };
        // A short prompt is at the end of its text, which stays.
        let holds_prompt = |text: &str| prompt.len() > SHORTENED_CHARS / 4 && text.contains(prompt.trim());
        let mut texts = Vec::new();
        self.read_history(|history| {
            history.edit_texts(&mut |text| {
                if text.len() > 2 * SHORTENED_CHARS && !repairs.shortened_texts.has(text) && !holds_prompt(text) {
                    texts.push(std::mem::take(text));
                }
            });
        });
        texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
        let mut wanted = texts.iter().map(String::len).sum::<usize>() / 3;
        for text in texts {
            repairs.shortened_texts.add(&text);
            let Some(left) = wanted.checked_sub(text.len()) else { break };
            wanted = left;
        }
    }

    fn halve_output_limit(&self, repairs: &mut Repairs) {
        let sent = self.request.output_limit().map(|own| own.min(repairs.output_limit.unwrap_or(own)));
        repairs.output_limit =
            sent.map(|sent| sent / 2).filter(|half| *half >= MIN_OUTPUT_LIMIT).or(repairs.output_limit);
    }
}

impl Repairs {
    fn with(&self, edit: &dyn Fn(&mut Self)) -> Self {
        let mut edited = self.clone();
        edit(&mut edited);
        edited
    }
}

#[cfg(test)]
mod tests;
