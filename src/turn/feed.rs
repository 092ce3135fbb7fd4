//! A response's events for one reader: from the ledger while it is behind, live once it is not.

use std::collections::HashSet;
use std::sync::Arc;

use futures::stream::SelectAll;
use futures::{Stream, StreamExt};
use tokio::sync::broadcast;
use tokio_util::task::AbortOnDropHandle;

use super::Hub;
use super::live::News;
use crate::memory_budget::Share;
use crate::net::retry;
use crate::store::{self, EventPage, Turn};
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
            let reading = AbortOnDropHandle::new(tokio::spawn(read(self.clone(), id.to_owned())));
            async { reading.await.map_err(|error| store::Error::Unavailable(Arc::new(error)))? }
        };
        let result = retry("read a turn's events", attempt).await;
        result.inspect_err(|error| tracing::error!(%error, "cannot read a turn's events")).ok()
    }

    /// The events from number `next` to the terminal one, in pages. A slow reader holds up no other tenant.
    pub fn feed(self: Arc<Self>, id: String, mut next: u64, share: Share) -> impl Stream<Item = EventPage> {
        async_stream::stream! {
            loop {
                // Subscribing first means that no commit falls between the ledger and the news.
                let turn = self.read(&id, |hub, id| async move { hub.find(&id).await }).await;
                let mut news = turn.flatten().and_then(|turn| turn.subscribe());
                let mut is_behind = true;
                loop {
                    let page = match &mut news {
                        _ if is_behind => {
                            let Some((page, has_more)) = self.stored_page(&id, next, &share).await else { return };
                            is_behind = has_more;
                            page
                        }
                        None => return,
                        Some(news) => match self.live_page(&id, next, news, &share).await {
                            Some(page) => page,
                            None => break,
                        },
                    };
                    let Some(last) = page.events.last() else { continue };
                    let is_terminal = last.is_terminal();
                    next = last.sequence_number + 1;
                    yield page;
                    if is_terminal {
                        return;
                    }
                }
            }
        }
    }

    async fn stored_page(self: &Arc<Self>, id: &str, from: u64, share: &Share) -> Option<(EventPage, bool)> {
        let read = |hub: Arc<Self>, id: String| {
            let share = share.clone();
            async move { hub.ledger.events(&id, from, &share).await }
        };
        self.read(id, read).await
    }

    /// The events of the next commit, from number `from` on. `None` means that the reader may be behind.
    async fn live_page(
        &self,
        id: &str,
        from: u64,
        news: &mut broadcast::Receiver<News>,
        share: &Share,
    ) -> Option<EventPage> {
        let events: Vec<Event> = match news.recv().await.ok()? {
            News::Events(commit) if commit.first()?.sequence_number > from => return None,
            News::Events(commit) => commit.iter().filter(|event| event.sequence_number >= from).cloned().collect(),
            News::Stored => {
                // The read covers all that has been announced so far.
                *news = news.resubscribe();
                self.ledger.latest_events(id, from).await.ok()??
            }
        };
        EventPage::try_new(events, share)
    }

    /// The events of every chosen turn that is running or starts later, each from its first. It
    /// ends only where it could have missed one.
    pub fn feed_all<F: Fn(&Turn) -> bool>(
        self: Arc<Self>,
        is_chosen: F,
        share: Share,
    ) -> impl Stream<Item = (Arc<Turn>, EventPage)> + use<F> {
        let mut admissions = self.admissions.subscribe();
        async_stream::stream! {
            let follow = |turn: Arc<Turn>| {
                Box::pin(self.clone().feed(turn.id.clone(), 0, share.clone()).map(move |page| (turn.clone(), page)))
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
                    Some(page) = feeds.next() => yield page,
                }
            }
        }
    }
}
