//! A response's events for one reader: from the ledger while it is behind, live once it is not.

use std::collections::HashSet;
use std::sync::Arc;

use futures::stream::SelectAll;
use futures::{Stream, StreamExt};

use super::Hub;
use crate::net::retry;
use crate::store::{self, Turn};
use crate::uhp::Event;

/// A reader of all of a harness's turns that has more unfinished than this is not keeping up.
const MAX_FOLLOWED_TURNS: usize = 4096;

impl Hub {
    /// Reads from the ledger, and waits out an outage for as long as the stream's reader does. `None` ends the stream.
    ///
    /// The read has a task of its own, since a feed that its reader stops polling must not keep a connection.
    async fn read<T: Send + 'static, F>(self: &Arc<Self>, id: &str, read: impl Fn(Arc<Self>, String) -> F) -> Option<T>
    where
        F: Future<Output = store::Result<T>> + Send + 'static,
    {
        let attempt = || {
            let reading = tokio::spawn(read(self.clone(), id.to_owned()));
            async { reading.await.map_err(|error| store::Error::Unavailable(Arc::new(error)))? }
        };
        let result = retry("read a turn's events", attempt).await;
        result.inspect_err(|error| tracing::error!(%error, "cannot read a turn's events")).ok()
    }

    /// The events from number `next` to the terminal one, in batches. A slow reader holds up nobody.
    pub fn feed(self: Arc<Self>, id: String, mut next: u64) -> impl Stream<Item = Vec<Event>> {
        async_stream::stream! {
            loop {
                // Subscribing first means that no commit falls between the ledger and the broadcast.
                let turn = self.read(&id, |hub, id| async move { hub.find(&id).await }).await;
                let live = turn.flatten().and_then(|turn| turn.subscribe());
                loop {
                    let page = self.read(&id, |hub, id| async move { hub.ledger.events(&id, next).await }).await;
                    let Some(page) = page else { return };
                    let Some(last) = page.last() else { break };
                    let is_terminal = last.is_terminal();
                    next = last.sequence_number + 1;
                    yield page;
                    if is_terminal {
                        return;
                    }
                }
                let Some(mut live) = live else { return };
                while let Ok(commit) = live.recv().await
                    && commit.first().is_some_and(|first| first.sequence_number <= next)
                {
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
    /// ends only where it could have missed one.
    pub fn feed_all<F: Fn(&Turn) -> bool>(
        self: Arc<Self>,
        is_chosen: F,
    ) -> impl Stream<Item = (Arc<Turn>, Vec<Event>)> + use<F> {
        let mut admissions = self.admissions.subscribe();
        async_stream::stream! {
            let follow = |turn: Arc<Turn>| {
                Box::pin(self.clone().feed(turn.id.clone(), 0).map(move |events| (turn.clone(), events)))
            };
            let running = self.read("", |hub, _| async move { hub.ledger.unsettled_turns().await }).await;
            let Some(mut running) = running else { return };
            running.retain(|turn| turn.outcome.is_none() && is_chosen(turn));
            let known: HashSet<_> = running.iter().map(|turn| turn.id.clone()).collect();
            let mut feeds: SelectAll<_> = running.into_iter().map(|turn| follow(turn.into())).collect();
            while feeds.len() < MAX_FOLLOWED_TURNS {
                tokio::select! {
                    turn = admissions.recv() => match turn {
                        Ok(Some(turn)) => feeds.extend((!known.contains(&turn.id) && is_chosen(&turn)).then(|| follow(turn))),
                        Ok(None) | Err(_) => return,
                    },
                    Some(events) = feeds.next() => yield events,
                }
            }
        }
    }
}
