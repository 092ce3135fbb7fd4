//! Turns Bedrock's binary event stream into the server-sent events of Anthropic's own API.

use std::io;

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::BytesMut;
use serde_json::{Value, json};

const MAX_MESSAGE_BYTES: usize = 24 * 1024 * 1024;

#[derive(Default)]
pub struct EventStream {
    decoder: MessageFrameDecoder,
    unread: BytesMut,
}

impl EventStream {
    /// The events that `chunk` completes.
    pub fn read(&mut self, chunk: &[u8]) -> io::Result<String> {
        let corrupt = || io::Error::other("its event stream is corrupt");
        self.unread.extend_from_slice(chunk);
        let mut events = String::new();
        while let DecodedFrame::Complete(message) =
            self.decoder.decode_frame(&mut self.unread).map_err(|_| corrupt())?
        {
            let event = event(message.payload()).ok_or_else(corrupt)?;
            let kind = event["type"].as_str().unwrap_or_default().replace(['\r', '\n'], "");
            events += &format!("event: {kind}\ndata: {event}\n\n");
        }
        if self.unread.len() > MAX_MESSAGE_BYTES { Err(corrupt()) } else { Ok(events) }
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

#[cfg(test)]
mod tests {
    use aws_smithy_eventstream::frame::write_message_to;
    use aws_smithy_types::event_stream::Message;
    use proptest::prelude::*;

    use super::*;

    fn message(payload: Value) -> Vec<u8> {
        let mut bytes = Vec::new();
        write_message_to(&Message::new(payload.to_string()), &mut bytes).unwrap();
        bytes
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn events_do_not_depend_on_chunking_and_damage_is_seen(size in 1usize..90, flipped in 4usize..48) {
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
