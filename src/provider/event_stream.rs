//! Turns Bedrock's binary event stream into the server-sent events of Anthropic's own API.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;
const MAX_MESSAGE_BYTES: usize = 24 * 1024 * 1024;

#[derive(Default)]
pub struct EventStream(Vec<u8>);

impl EventStream {
    /// The events that `chunk` completes.
    pub fn read(&mut self, chunk: &[u8]) -> io::Result<String> {
        let corrupt = || io::Error::other("its event stream is corrupt");
        self.0.extend_from_slice(chunk);
        let mut events = String::new();
        let mut unread = &self.0[..];
        while let Some(prelude) = unread.first_chunk::<PRELUDE_BYTES>() {
            let [total, headers] = [0, 4].map(|at| number(&prelude[at..]) as usize);
            let payload_start = PRELUDE_BYTES.saturating_add(headers);
            if !is_intact(prelude) || total > MAX_MESSAGE_BYTES || total < payload_start.saturating_add(CHECKSUM_BYTES)
            {
                return Err(corrupt());
            }
            let Some((message, rest)) = unread.split_at_checked(total) else { break };
            let payload =
                is_intact(message).then(|| &message[payload_start..total - CHECKSUM_BYTES]).ok_or_else(corrupt)?;
            let event = event(payload).ok_or_else(corrupt)?;
            let kind = event["type"].as_str().unwrap_or_default().replace(['\r', '\n'], "");
            events += &format!("event: {kind}\ndata: {event}\n\n");
            unread = rest;
        }
        self.0.drain(..self.0.len() - unread.len());
        Ok(events)
    }
}

/// A chunk has `bytes`. Anything else is an exception, whatever its headers call it.
fn event(payload: &[u8]) -> Option<Value> {
    let payload: Value = serde_json::from_slice(payload).unwrap_or_default();
    let Some(bytes) = payload["bytes"].as_str() else {
        let message = payload["message"].as_str().unwrap_or("Bedrock ended the answer with an exception.");
        return Some(json!({"type": "error", "error": {"type": "api_error", "message": message}}));
    };
    serde_json::from_slice(&BASE64_STANDARD.decode(bytes).ok()?).ok()
}

fn number(bytes: &[u8]) -> u32 {
    bytes.first_chunk().copied().map_or(0, u32::from_be_bytes)
}

fn is_intact(with_checksum: &[u8]) -> bool {
    let (covered, checksum) = with_checksum.split_at(with_checksum.len() - CHECKSUM_BYTES);
    crc32fast::hash(covered) == number(checksum)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn message(payload: Value) -> Vec<u8> {
        let sealed = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
        let payload = payload.to_string();
        let prelude = sealed([payload.len() as u32 + 19, 3].map(u32::to_be_bytes).concat());
        sealed([&prelude[..], b"any", payload.as_bytes()].concat())
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn events_do_not_depend_on_chunking_and_damage_is_seen(size in 1usize..90, flipped in 0usize..80) {
            let ping = json!({"bytes": BASE64_STANDARD.encode(r#"{"type":"ping"}"#)});
            let mut bytes = [message(ping), message(json!({"message": "busy"}))].concat();
            let mut stream = EventStream::default();
            let events: String = bytes.chunks(size).map(|chunk| stream.read(chunk).unwrap()).collect();
            let is_whole = events.starts_with("event: ping\ndata: {\"type\":\"ping\"}\n\nevent: error\n") && events.contains("busy");
            prop_assert!(is_whole);
            bytes[flipped] ^= 1;
            prop_assert!(EventStream::default().read(&bytes).is_err());
        }
    }
}
