//! A response's events for one reader: from the ledger while it is behind, live once it is not.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::SelectAll;
use futures::{Stream, StreamExt, TryStreamExt};

use super::Hub;
use crate::store::{self, Ledger, Turn};
use crate::uhp::Event;

/// Between a turn's admission and its opening there is nothing to subscribe to.
const UNOPENED_PAUSE: Duration = Duration::from_millis(100);

/// A reader of all of a harness's turns that has more unfinished than this is not keeping up.
const MAX_FOLLOWED_TURNS: usize = 4096;

impl Hub {
    /// In a task of its own, since a feed that its reader stops polling must not keep a connection.
    async fn read<T: Send + 'static, F>(&self, id: &str, read: impl FnOnce(Ledger, String) -> F) -> store::Result<T>
    where
        F: Future<Output = store::Result<T>> + Send + 'static,
    {
        tokio::spawn(read(self.ledger.clone(), id.to_owned())).await.map_err(|_| sqlx::Error::WorkerCrashed)?
    }

    /// The events from number `next` to the terminal one, in batches. A slow reader holds up nobody.
    pub fn feed(self: Arc<Self>, id: String, mut next: u64) -> impl Stream<Item = store::Result<Vec<Event>>> {
        async_stream::try_stream! {
            loop {
                // Subscribing first means that no commit falls between the ledger and the broadcast.
                let live = self.get(&id).and_then(|turn| turn.subscribe());
                let has_ended = self.read(&id, |ledger, id| async move { ledger.has_ended(&id).await }).await?;
                loop {
                    let page = self.read(&id, |ledger, id| async move { ledger.events(&id, next).await }).await?;
                    let Some(last) = page.last() else { break };
                    let is_terminal = last.is_terminal();
                    next = last.sequence_number + 1;
                    yield page;
                    if is_terminal {
                        return;
                    }
                }
                if has_ended {
                    return;
                }
                let Some(mut live) = live else {
                    tokio::time::sleep(UNOPENED_PAUSE).await;
                    continue;
                };
                while let Ok(commit) = live.recv().await {
                    let fresh: Vec<_> = commit.iter().filter(|event| event.sequence_number >= next).cloned().collect();
                    next += fresh.len() as u64;
                    if !fresh.is_empty() {
                        yield fresh;
                    }
                    if commit.last().is_some_and(Event::is_terminal) {
                        return;
                    }
                }
            }
        }
    }

    /// The events of every chosen turn that is running or starts later, each from its first. It
    /// ends only for a reader that has fallen too far behind.
    pub fn feed_all<F: Fn(&Turn) -> bool>(
        self: Arc<Self>,
        is_chosen: F,
    ) -> impl Stream<Item = store::Result<(Arc<Turn>, Vec<Event>)>> + use<F> {
        let (running, mut opened) = self.watch();
        async_stream::stream! {
            let follow = |turn: Arc<Turn>| {
                let events = self.clone().feed(turn.id.clone(), 0);
                Box::pin(events.map_ok(move |events| (turn.clone(), events)))
            };
            let mut feeds = SelectAll::new();
            for turn in running {
                if is_chosen(&turn) && self.get(&turn.id).is_some_and(|live| live.subscribe().is_some()) {
                    feeds.push(follow(turn));
                }
            }
            while feeds.len() < MAX_FOLLOWED_TURNS {
                tokio::select! {
                    turn = opened.recv() => match turn {
                        Ok(turn) => feeds.extend((turn.outcome.is_none() && is_chosen(&turn)).then(|| follow(turn))),
                        Err(_) => return,
                    },
                    Some(events) = feeds.next() => yield events,
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::{Fact, Frame, Outcome};
    use crate::store::tests::{admitted, ledger};

    #[tokio::test]
    async fn prompt_stalled_and_late_readers_all_get_the_same_events() {
        let (ledger, _folder) = ledger().await;
        let hub = Arc::new(Hub::new(ledger.clone()));
        let (live, _) = hub.open(admitted(&ledger, "s").await);
        let feed = |from| Box::pin(hub.clone().feed(live.turn.id.clone(), from));
        let text = || Fact::Frame { frame: Frame::Text { item: "0".into(), delta: "x".into() }, cursor: 0 };

        let prompt = tokio::spawn(feed(0).try_concat());
        let ahead = tokio::spawn(feed(9999).try_concat());
        let mut stalled = feed(0);
        let mut stalled_events = stalled.next().await.unwrap().unwrap();
        for _ in 0..100 {
            live.commit(text()).await;
        }
        live.commit(Fact::End(Outcome::Completed)).await;
        stalled_events.extend(stalled.try_concat().await.unwrap());

        let replay = feed(0).try_concat().await.unwrap();
        assert!(replay.iter().map(|event| event.sequence_number).eq(0..107));
        assert_eq!(prompt.await.unwrap().unwrap(), replay);
        assert_eq!(stalled_events, replay);
        assert_eq!(feed(50).try_concat().await.unwrap(), replay[50..]);
        assert_eq!(ahead.await.unwrap().unwrap(), []);
    }
}
