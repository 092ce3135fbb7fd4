//! Reads a turn's frames from the pod log, and from the journal wherever the log falls short.

use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt};
use tokio::time::{Instant, sleep_until};

use super::lease::Lease;
use super::state::Ingested;
use crate::link::{Accepted, Assembler, BROKER_TIMEOUT, Fact, Frame};
use crate::telemetry::METRICS;

/// A lost line shows as a gap only when another follows it, so a quiet log is checked too.
const SILENCE: Duration = Duration::from_secs(1);
/// The journal has a heartbeat, so this much silence means that the runner is out of reach.
const UNREACHABLE_AFTER: Duration = Duration::from_secs(90);
/// Time for a new operator to be ready and for its Service to follow.
const START_UP: Duration = Duration::from_secs(10);
const REOPEN_PAUSE: Duration = Duration::from_millis(200);

/// Appends the runner's frames to the turn's log, each once and in order.
///
/// `log` is `None` for the direct transport. `open_journal` follows the journal from a line number.
///
/// The journal stays open from the start, a gap or a silence until the log is seen to be level with it.
pub async fn ingest<J: Stream<Item = Bytes> + Send + 'static>(
    lease: &Lease,
    mut assembler: Assembler,
    mut log: Option<BoxStream<'static, Bytes>>,
    open_journal: impl Fn(u64) -> J,
) -> Ingested {
    let mut journal = Some(open_journal(assembler.cursor()).boxed());
    let started = Instant::now();
    let mut is_first = assembler.cursor() == 0;
    let mut heard = started;
    let mut journal_due = heard;
    loop {
        let (line, from_log) = tokio::select! {
            Some(line) = next(&mut log) => (line, true),
            line = next(&mut journal), if journal.is_some() => match line {
                Some(line) => (line, false),
                None => {
                    journal = None;
                    journal_due = Instant::now() + REOPEN_PAUSE;
                    continue;
                }
            },
            () = sleep_until(journal_due), if journal.is_none() => {
                journal = Some(open_journal(assembler.cursor()).boxed());
                continue;
            }
            () = sleep_until(heard + UNREACHABLE_AFTER) => return Ingested::Unreachable,
        };
        let is_level = match assembler.accept(&line) {
            // An earlier report may be about the time before this operator started.
            Accepted::Frame(Frame::BrokerUnreachable { why }) if started.elapsed() > BROKER_TIMEOUT + START_UP => {
                return Ingested::CutOff(why);
            }
            Accepted::Frame(frame) => {
                if !matches!(frame, Frame::Stage { .. }) && std::mem::take(&mut is_first) {
                    METRICS.stage(&lease.turn().plan.base, "first_output", lease.live.admitted.elapsed());
                }
                let is_last = matches!(frame, Frame::End { .. });
                lease.append(Fact::Frame { frame, cursor: assembler.cursor() }).await;
                if is_last {
                    return Ingested::Whole;
                }
                true
            }
            Accepted::Piece | Accepted::Repeat { latest: true } => true,
            Accepted::Gap if from_log && journal.is_none() => {
                METRICS.log_gaps.inc();
                tracing::debug!(cursor = assembler.cursor(), "repairing a gap in the pod log");
                journal = Some(open_journal(assembler.cursor()).boxed());
                false
            }
            Accepted::Gap | Accepted::Foreign | Accepted::Repeat { latest: false } => false,
            Accepted::TooMuch => return Ingested::TooMuch,
        };
        if is_level || !from_log {
            heard = Instant::now();
        }
        if is_level && from_log {
            journal = None;
            journal_due = heard + SILENCE;
        }
    }
}

async fn next(lines: &mut Option<BoxStream<'static, Bytes>>) -> Option<Bytes> {
    lines.as_mut()?.next().await
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use futures::stream;

    use super::*;
    use crate::link::{FrameKey, Outcome};
    use crate::store::testing::{TestStore, admitted};
    use crate::turn::Hub;

    /// Ingests "abcd" from a log that has the given journal lines (4 is the end, 5 is foreign).
    /// Returns how often the journal was opened again. Beside a log, it is silent the first time.
    async fn journal_reads(log: Option<&[usize]>) -> usize {
        let store = TestStore::on_sqlite().await;
        let ledger = &store.ledger;
        let (hub, mut leases) = Hub::start(store.ledger.clone());
        ledger.begin_term().await.unwrap();
        let live = hub.open(admitted(ledger, "s").await);
        let lease = leases.recv().await.unwrap();
        live.post(Fact::Saved(Vec::new())).await;
        let key = FrameKey::new("key");
        let id = &live.turn.id;
        let texts = "abcd".chars().map(|delta| Frame::Text { item: "0".into(), delta: delta.into() });
        let frames = texts.chain([Frame::End { outcome: Outcome::Completed }]);
        let lines: Vec<_> = (0..)
            .zip(frames)
            .flat_map(|(n, frame)| key.encode(id, n, &frame))
            .map(|line| line.slice(..line.len() - 1))
            .collect();

        let line = |n: &usize| lines.get(*n).cloned().unwrap_or("uhp1 noise".into());
        let log =
            log.map(|log| stream::iter(log.iter().map(line).collect::<Vec<_>>()).chain(stream::pending()).boxed());
        let reads = AtomicUsize::new(0);
        let has_log = log.is_some();
        let journal = |from| match reads.fetch_add(1, Ordering::Relaxed) {
            0 if has_log => stream::pending().boxed(),
            _ => stream::iter(lines[from as usize..].to_vec()).boxed(),
        };
        assert_eq!(ingest(&lease, Assembler::new(key.clone(), id, 0, 9999), log, journal).await, Ingested::Whole);
        live.ended().await;
        assert_eq!(ledger.answer(id).await.unwrap().unwrap(), "abcd");
        reads.into_inner() - 1
    }

    #[tokio::test]
    async fn a_whole_log_takes_over_from_the_journal() {
        assert_eq!(journal_reads(Some(&[5, 0, 1, 0, 1, 5, 2, 3, 4])).await, 0);
    }

    #[tokio::test]
    async fn a_gap_a_lost_tail_and_the_direct_transport_read_the_journal() {
        assert_eq!(journal_reads(Some(&[0, 3, 4])).await, 1);
        assert_eq!(journal_reads(Some(&[0, 1])).await, 1);
        assert_eq!(journal_reads(None).await, 0);
    }
}
