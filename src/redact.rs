//! Takes known secret values out of text and out of streams.

use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use memchr::memmem;
use serde_json::{Value, json};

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
            let (mut chunks, mut held) = (std::pin::pin!(chunks), Vec::new());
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

/// Whether a header of this name is taken for a credential.
pub fn is_sensitive(header: &str) -> bool {
    let header = header.to_lowercase();
    ["auth", "cookie", "credential", "key", "password", "secret", "signature", "token"]
        .iter()
        .any(|word| header.contains(word))
}

/// Credentials belong in Secrets, but some are written straight into a header or a variable.
pub fn hide_credentials(value: &mut Value, is_safe: fn(&str) -> bool) {
    let hide = |name: &str, value: &mut Value| {
        if is_sensitive(name) && value.as_str().is_some_and(|text| !is_safe(text)) {
            *value = json!(REDACTED);
        }
    };
    value.as_array_mut().into_iter().flatten().for_each(|item| hide_credentials(item, is_safe));
    for (field, inner) in value.as_object_mut().into_iter().flatten() {
        match (field.as_str(), inner) {
            ("headers" | "env", Value::Object(named)) => named.iter_mut().for_each(|(name, value)| hide(name, value)),
            ("env", Value::Array(variables)) => variables.iter_mut().for_each(|variable| {
                let name = variable["name"].as_str().unwrap_or_default().to_owned();
                variable.get_mut("value").into_iter().for_each(|value| hide(&name, value));
            }),
            (_, inner) => hide_credentials(inner, is_safe),
        }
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

    #[test]
    fn a_literal_credential_is_hidden_and_a_reference_is_not() {
        let spec = |secret: &str| {
            json!({
                "env": [{"name": "API_TOKEN", "value": secret}, {"name": "MODE", "value": "fast"}, {"name": "KEY", "valueFrom": {"key": "k"}}],
                "mcpServers": [{"headers": {"Authorization": secret, "Accept": "json"}}],
                "engine": {"mcpServers": [{"env": {"DB_PASSWORD": secret}}]},
            })
        };
        let mut shown = spec("hunter2");
        hide_credentials(&mut shown, |_| false);
        assert_eq!(shown, spec(REDACTED));
    }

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
