//! Takes known secret values out of text and out of streams.

mod guessed;

pub use guessed::{hide_credentials, hide_in_urls, is_sensitive};

use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use memchr::memmem;
use serde_json::Value;

pub const REDACTED: &str = "[redacted]";
/// Anything shorter turns up by chance, and hiding that would spoil what it is part of.
pub const MIN_SECRET_BYTES: usize = 8;

#[derive(Clone, Default)]
pub struct Redactor(Vec<String>);

impl Redactor {
    /// Knows each secret as it is written, and as it is in JSON.
    pub fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        let secrets = secrets.into_iter().filter(|secret| secret.len() >= MIN_SECRET_BYTES);
        let mut spellings: Vec<_> = secrets.flat_map(|secret| [escaped(&secret), secret]).collect();
        // The longest first, in case one holds another.
        spellings.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        spellings.dedup();
        Self(spellings)
    }

    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, REDACTED))
    }

    /// Puts asterisks in each secret's place, so that no length changes.
    pub fn mask(&self, bytes: &mut [u8]) {
        for secret in &self.0 {
            let starts: Vec<_> = memmem::find_iter(bytes, secret).collect();
            starts.into_iter().for_each(|start| bytes[start..][..secret.len()].fill(b'*'));
        }
    }

    /// Holds back only bytes that could be the start of a secret.
    pub fn mask_stream<E>(self, chunks: impl Stream<Item = Result<Bytes, E>>) -> impl Stream<Item = Result<Bytes, E>> {
        async_stream::try_stream! {
            let mut chunks = std::pin::pin!(chunks);
            let mut held = Vec::new();
            while let Some(chunk) = chunks.try_next().await? {
                held.extend_from_slice(&chunk);
                self.mask(&mut held);
                let doubtful = held.split_off(held.len() - self.doubtful_end(&held));
                yield std::mem::replace(&mut held, doubtful).into();
            }
            yield held.into();
        }
    }

    fn doubtful_end(&self, bytes: &[u8]) -> usize {
        let overlap = |secret: &String| {
            (1..secret.len().min(bytes.len() + 1)).rev().find(|length| bytes.ends_with(&secret.as_bytes()[..*length]))
        };
        self.0.iter().filter_map(overlap).max().unwrap_or(0)
    }
}

/// `text` as it stands between the quotes of a JSON string.
pub fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

#[cfg(test)]
mod tests {
    use futures::{executor, stream};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_stream_is_masked_however_it_is_cut(size in 1usize..40, filler in "[a-z\"]{0,9}") {
            let text = format!(r#"{filler} hunter"22 {filler} hunter\"22 hunt"#);
            let chunks = text.as_bytes().chunks(size).map(|chunk| Ok::<_, ()>(Bytes::copy_from_slice(chunk)));
            let masked = Redactor::new(["hunter\"22".into(), "hunt".into()]).mask_stream(stream::iter(chunks));
            let masked = executor::block_on(masked.try_collect::<Vec<_>>()).unwrap().concat();
            prop_assert_eq!(masked, format!("{filler} ********* {filler} ********** hunt").into_bytes());
        }
    }
}
