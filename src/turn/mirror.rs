//! On a replica that does not lead, follows a turn's log in the ledger and posts facts to the leader.

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::LiveTurn;
use super::live::{Desk, Entry, QUEUED_FACTS};
use crate::link::Fold;
use crate::net::insist;
use crate::store::{Ledger, Log};

/// Posts that the leader has yet to take, with whoever waits for that.
type Posted = Vec<(String, Vec<Entry>)>;

struct Mirror<'a> {
    ledger: &'a Ledger,
    id: &'a str,
    fold: Option<Fold>,
    position: usize,
    next_event: u64,
}

/// Returns when the turn has ended or this replica's role is `over`.
pub(super) async fn mirror(ledger: &Ledger, live: &LiveTurn, desk: &mut Desk, over: &CancellationToken) {
    let (id, mut posted) = (&live.turn.id, Posted::new());
    let next_event = insist("count a turn's events", || ledger.count_events(id)).await;
    let mut mirror = Mirror { ledger, id, fold: None, position: 0, next_event };
    let _ = desk.events.send([].into());
    live.advanced.notify_one();
    while !desk.has_ended() {
        if !desk.pending.is_empty() {
            let post = Uuid::now_v7().simple().to_string();
            let facts: Vec<_> = desk.pending.iter().map(|entry| entry.fact.clone()).collect();
            insist("post to a turn's inbox", || ledger.post(id, &post, &facts)).await;
            posted.push((post, std::mem::take(&mut desk.pending)));
        }
        tokio::select! {
            () = over.cancelled() => break,
            () = live.advanced.notified() => mirror.catch_up(desk, &mut posted).await,
            _ = desk.entries.recv_many(&mut desk.pending, QUEUED_FACTS) => {}
        }
    }
}

impl Mirror<'_> {
    async fn catch_up(&mut self, desk: &Desk, posted: &mut Posted) {
        let (ledger, id) = (self.ledger, self.id);
        // Before the log, so that whoever stops waiting finds its fact in the state.
        let untaken = if posted.is_empty() { Vec::new() } else { insist("read an inbox", || ledger.inbox(id)).await };
        match insist("read a turn's log", || ledger.log(id, self.position)).await {
            Log::Running { head, facts } => {
                let fold = self.fold.get_or_insert_with(|| Fold::new(head));
                for fact in &facts {
                    fold.apply(fact);
                    fold.take_events();
                }
                self.position += facts.len();
                desk.publish(fold, false);
            }
            Log::Ended(outcome) => return desk.publish_end(outcome),
        }
        posted.retain(|(post, _)| untaken.iter().any(|(waiting, _)| waiting == post));
        // As they were stored, since the leader may be of another version.
        loop {
            let page = insist("read a turn's events", || ledger.events(id, self.next_event)).await;
            let Some(last) = page.last() else { break };
            self.next_event = last.sequence_number + 1;
            let _ = desk.events.send(page.into());
        }
    }
}
