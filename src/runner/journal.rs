//! A turn's frames, kept until the operator has stored them.
//!
//! They stay in memory: a Pod never restarts, and the agent could tamper with a file.

use std::time::Duration;

use bytes::Bytes;
use futures::Stream;
use tokio::sync::watch;

use crate::link::{Frame, FrameKey};

/// Lines handed to a reader at once.
const BATCH: usize = 64;

pub struct Journal {
    key: FrameKey,
    turn: String,
    max_bytes: usize,
    pages: watch::Sender<Pages>,
}

#[derive(Default)]
struct Pages {
    lines: Vec<Bytes>,
    bytes: usize,
    ended: bool,
}

/// The frame does not fit in the turn's output limit.
#[derive(Debug, PartialEq)]
pub struct Full;

impl Journal {
    pub fn new(key: FrameKey, turn: &str, max_bytes: usize) -> Self {
        Self { key, turn: turn.to_owned(), max_bytes, pages: watch::Sender::default() }
    }

    /// There is always room for `End`, and nothing is recorded after it.
    pub fn append(&self, frame: &Frame) -> Result<(), Full> {
        let ends = matches!(frame, Frame::End { .. });
        let mut result = Ok(());
        self.pages.send_if_modified(|pages| {
            if pages.ended {
                return false;
            }
            let lines = self.key.encode(&self.turn, pages.lines.len() as u64, frame);
            let bytes = pages.bytes + lines.iter().map(Bytes::len).sum::<usize>();
            if bytes > self.max_bytes && !ends {
                result = Err(Full);
                return false;
            }
            pages.lines.extend(lines);
            (pages.bytes, pages.ended) = (bytes, ends);
            true
        });
        result
    }

    pub async fn ended(&self) {
        let _ = self.pages.subscribe().wait_for(|pages| pages.ended).await;
    }

    /// The lines from number `from` to the end of the turn. An empty chunk marks each `heartbeat`
    /// that passes without a line.
    pub fn follow(&self, from: usize, heartbeat: Duration) -> impl Stream<Item = Bytes> + use<> {
        let mut pages = self.pages.subscribe();
        async_stream::stream! {
            let mut next = from;
            loop {
                let ready = pages.wait_for(|pages| pages.lines.len() > next || pages.ended);
                let batch: Option<Vec<Bytes>> = match tokio::time::timeout(heartbeat, ready).await {
                    Ok(Ok(pages)) => Some(pages.lines.iter().skip(next).take(BATCH).cloned().collect()),
                    Ok(Err(_)) => return,
                    Err(_) => None,
                };
                if batch.as_ref().is_some_and(Vec::is_empty) {
                    return;
                }
                let batch = batch.unwrap_or_default();
                next += batch.len();
                yield Bytes::from(batch.concat());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::StreamExt;

    use super::*;
    use crate::link::Outcome;

    #[tokio::test]
    async fn a_full_journal_still_takes_the_end_and_nothing_after_it() {
        let journal = Journal::new(FrameKey::new("key"), "turn", 100);
        assert_eq!(journal.append(&Frame::Cut), Ok(()));
        assert_eq!(journal.append(&Frame::Cut), Err(Full));
        assert_eq!(journal.append(&Frame::End { outcome: Outcome::Completed }), Ok(()));
        assert_eq!(journal.append(&Frame::End { outcome: Outcome::Cancelled }), Ok(()));

        let rest: Vec<_> = journal.follow(1, Duration::from_secs(60)).collect().await;
        let rest = String::from_utf8(rest.concat()).unwrap();
        assert!(rest.ends_with("turn 1 . {\"type\":\"end\",\"outcome\":\"completed\"}\n"), "{rest}");
        assert_eq!(rest.lines().count(), 1);
    }
}
