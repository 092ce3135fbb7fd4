//! Keeps a long run within the model's context, by summarising its older tool traffic.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Message, Reply, prompts};
use crate::text::without_middle;

const IMAGE_TOKENS: usize = 1500;
const PREFERRED_MESSAGES: usize = 3;
/// Trimming to this share of a limit leaves room for several turns before the next summary.
const TARGET_PERCENT: usize = 60;

/// What the model is shown in one run.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Transcript {
    /// The loaded history and the prompt, which are never compressed.
    pub pinned: Vec<Message>,
    /// Stands for the messages that were removed.
    pub summary: String,
    /// The run's own responses and results. A response's results must stay right after it.
    pub recent: Vec<Message>,
}

impl Transcript {
    /// Drops the oldest exchanges of the loaded history, until what is pinned has at most `max_tokens`.
    pub(super) fn shed_history(&mut self, max_tokens: usize) {
        while tokens(&self.pinned) > max_tokens
            && let Some(answer) = self.pinned.iter().position(|message| matches!(message, Message::Assistant(_)))
        {
            self.pinned.drain(..=answer);
        }
    }

    /// The index of the first recent message that does not follow on what it did in `before`, if there is one.
    pub(super) fn first_edit(&self, before: &Self) -> Option<usize> {
        if (&self.pinned, &self.summary) != (&before.pinned, &before.summary) {
            return Some(0);
        }
        self.recent.iter().zip(&before.recent).position(|(now, then)| now != then)
    }

    /// Removes Claude's thinking from the recent messages, starting at `from`. Its signature binds it to
    /// all that came before, and is refused once that is edited. Returns whether there was any.
    pub(super) fn drop_thinking(&mut self, from: usize) -> bool {
        let mut has_dropped = false;
        for message in self.recent.iter_mut().skip(from) {
            if let Message::Assistant(Reply { native: Some(native), .. }) = message {
                let count = native.parts.len();
                native.parts.retain(|part| part["type"] != "thinking" && part["type"] != "redacted_thinking");
                has_dropped |= native.parts.len() < count;
            }
        }
        has_dropped
    }
}

/// What a request may hold.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Of recent messages.
    pub messages: usize,
    /// In all.
    pub tokens: usize,
    /// Taken already by the system prompt and the tools' schemas.
    pub fixed_tokens: usize,
}

/// The compression model, with its retries.
#[async_trait]
pub trait Summarizer: Send + Sync {
    /// Its answer to `text` under the system prompt `instructions`.
    async fn summarize(&self, instructions: &str, text: String) -> anyhow::Result<String>;
}

/// Is called before each model call.
#[async_trait]
pub trait Compressor: Send + Sync {
    /// Brings `transcript` within `limits`, if it is not.
    async fn compress(&self, transcript: &mut Transcript, limits: Limits, summarizer: &dyn Summarizer);
}

pub(super) struct Summarizing;

#[async_trait]
impl Compressor for Summarizing {
    async fn compress(&self, transcript: &mut Transcript, limits: Limits, summarizer: &dyn Summarizer) {
        for message in &mut transcript.recent {
            shorten(message, (limits.tokens / 2).max(2000));
        }
        // A huge prompt must not leave so little that every turn needs a summary.
        let pinned = limits.fixed_tokens + tokens(&transcript.pinned);
        let budget = limits.tokens.saturating_sub(pinned).max(limits.tokens / 5);
        let used = tokens(&transcript.recent) + estimate(&transcript.summary);
        if transcript.recent.len() <= limits.messages && used <= budget {
            return;
        }
        let summary_tokens = (budget / 10).max(200);
        let cut = cut(&transcript.recent, limits.messages, budget.saturating_sub(summary_tokens));
        if cut == 0 {
            return;
        }
        let older: Vec<_> = transcript.recent.drain(..cut).collect();
        let text = without_middle(&account(transcript, &older), limits.tokens.max(2000) * 3);
        match summarizer.summarize(&prompts::summary(summary_tokens), text).await {
            Ok(summary) if !summary.trim().is_empty() => transcript.summary = within(summary.trim(), summary_tokens),
            failed => {
                tracing::warn!(error = ?failed.err(), "older messages are dropped without a summary");
                if !transcript.summary.ends_with(prompts::DROPPED) {
                    transcript.summary += prompts::DROPPED;
                }
            }
        }
    }
}

/// The index of the first message to keep. It is never that of results, whose calls would be lost.
fn cut(messages: &[Message], max_messages: usize, budget: usize) -> usize {
    let mut starts = (0..messages.len()).rev().filter(|index| !matches!(messages[*index], Message::Results(_)));
    let mut cut = starts.next().unwrap_or(0);
    for start in starts {
        let percent = if messages.len() - cut < PREFERRED_MESSAGES { 100 } else { TARGET_PERCENT };
        let kept = &messages[start..];
        if kept.len() * 100 > max_messages * percent || tokens(kept) * 100 > budget * percent {
            break;
        }
        cut = start;
    }
    cut
}

/// About four ASCII characters make a token, and most others one each.
pub(super) fn estimate(text: &str) -> usize {
    text.chars().map(|letter| if letter.is_ascii() { 1 } else { 4 }).sum::<usize>().div_ceil(4)
}

pub(super) fn tokens(messages: &[Message]) -> usize {
    let one = |message: &Message| match message {
        Message::User { text, images } => estimate(text) + images.len() * IMAGE_TOKENS,
        Message::Assistant(reply) => {
            estimate(&reply.text) + reply.calls.iter().map(|call| estimate(&call.arguments.to_string())).sum::<usize>()
        }
        Message::Results(results) => results.iter().map(|result| estimate(&result.output)).sum(),
    };
    messages.iter().map(|message| one(message) + 4).sum()
}

fn within(text: &str, max_tokens: usize) -> String {
    without_middle(text, text.chars().count() * max_tokens / estimate(text).max(1))
}

/// Cuts a little below the limit, so that the next check leaves the message, and the cache, alone.
fn shorten(message: &mut Message, max_tokens: usize) {
    if tokens(std::slice::from_ref(message)) <= max_tokens {
        return;
    }
    let mut texts: Vec<&mut String> = Vec::new();
    match message {
        Message::User { text, .. } => texts.push(text),
        Message::Results(results) => texts.extend(results.iter_mut().map(|result| &mut result.output)),
        Message::Assistant(reply) => {
            reply.native = None;
            texts.push(&mut reply.text);
            reply.calls.iter_mut().for_each(|call| strings(&mut call.arguments, &mut texts));
        }
    }
    // The short ones stay whole, and the long ones share what is left.
    texts.sort_by_key(|text| text.len());
    let mut left = max_tokens * 9 / 10;
    let count = texts.len();
    for (index, text) in texts.into_iter().enumerate() {
        *text = within(text, (left / (count - index)).max(20));
        left = left.saturating_sub(estimate(text));
    }
}

fn strings<'a>(value: &'a mut Value, found: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter_mut().for_each(|item| strings(item, found)),
        Value::Object(fields) => fields.values_mut().for_each(|field| strings(field, found)),
        _ => {}
    }
}

/// The older messages as text, so that the summarising model needs no tools.
fn account(transcript: &Transcript, older: &[Message]) -> String {
    let line = |message: &Message| match message {
        Message::User { text, .. } => format!("[user] {text}"),
        Message::Assistant(reply) => {
            let calls = reply.calls.iter().map(|call| format!("\n[call] {} {}", call.name, call.arguments));
            format!("[agent] {}{}", reply.text, calls.collect::<String>())
        }
        Message::Results(results) => {
            results.iter().map(|result| format!("[result of {}] {}\n", result.name, result.output)).collect()
        }
    };
    let task = transcript.pinned.last().map(line).unwrap_or_default();
    let steps: Vec<_> = older.iter().map(line).collect();
    format!(
        "# The task\n{}\n\n# The summary so far\n{}\n\n# The steps since\n{}",
        without_middle(&task, 4000),
        transcript.summary,
        steps.join("\n")
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::engine::{Call, CallResult};

    struct Scripted(bool);

    #[async_trait]
    impl Summarizer for Scripted {
        async fn summarize(&self, _: &str, _: String) -> anyhow::Result<String> {
            if self.0 { Ok("new".into()) } else { anyhow::bail!("down") }
        }
    }

    fn step(index: usize, size: usize) -> [Message; 2] {
        let id = index.to_string();
        let name = "bash".to_owned();
        let call = Call { id: id.clone(), name: name.clone(), arguments: json!({}) };
        let result = CallResult { id, name, output: "x".repeat(size), is_error: false };
        [Message::Assistant(Reply { calls: vec![call], ..Reply::default() }), Message::Results(vec![result])]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 50, ..crate::testing::seeded() })]

        #[test]
        fn calls_stay_with_their_results_within_both_limits(
            sizes in prop::collection::vec(prop_oneof![0usize..50, 0usize..20_000], 1..14),
            limit in 5000usize..12_000,
            works: bool,
        ) {
            let recent: Vec<_> = sizes.iter().enumerate().flat_map(|(index, size)| step(index, *size)).collect();
            let mut transcript = Transcript { pinned: vec![Message::user("task")], summary: "old".into(), recent };
            let limits = Limits { messages: 10, tokens: limit, fixed_tokens: 500 };
            futures::executor::block_on(Summarizing.compress(&mut transcript, limits, &Scripted(works)));

            prop_assert!(transcript.recent.len() <= 10 && tokens(&transcript.recent) + 500 <= limit);
            let first = sizes.len() - transcript.recent.len() / 2;
            prop_assert!(first < sizes.len());
            for (index, pair) in (first..).zip(transcript.recent.chunks(2)) {
                let [Message::Assistant(reply), Message::Results(results)] = pair else { panic!("{pair:?}") };
                prop_assert!(reply.calls[0].id == index.to_string() && results[0].id == index.to_string());
            }
            let expected = if first > 0 && works { "new" } else { "old" };
            prop_assert!(transcript.summary.starts_with(expected));
        }
    }
}
