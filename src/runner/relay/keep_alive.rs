//! Keeps a silent stream open. Claude Code gives up after five minutes, and asks again at the same cost.

use std::io;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt};
use tokio::time::timeout;

use crate::provider::Api;

pub const PERIOD: Duration = Duration::from_secs(15);

/// `events` with a ping after each `period` of silence. Every item of `events` must end an event.
pub fn with_pings(
    events: impl Stream<Item = io::Result<Bytes>>,
    api: Api,
    period: Duration,
) -> impl Stream<Item = io::Result<Bytes>> {
    async_stream::stream! {
        let mut events = pin!(events);
        loop {
            match timeout(period, events.next()).await {
                Ok(Some(event)) => yield event,
                Ok(None) => return,
                Err(_) => yield Ok(Bytes::from_static(api.keep_alive().as_bytes())),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn pings_fill_a_silence_and_the_events_still_arrive() {
        let (sender, events) = futures::channel::mpsc::unbounded();
        let mut stream = pin!(with_pings(events, Api::AnthropicMessages, Duration::from_millis(1)));
        for _ in 0..2 {
            assert!(stream.next().await.unwrap().unwrap().starts_with(b"event: ping\n"));
        }
        sender.unbounded_send(Ok("late".into())).unwrap();
        drop(sender);
        assert_eq!(stream.map(Result::unwrap).collect::<Vec<_>>().await, ["late"]);
    }
}
