//! On the leader, puts a turn's facts in order, folds them, commits them, and only then lets anyone see them.

use std::sync::Arc;

use sqlx::types::Json;
use tokio_util::sync::CancellationToken;

use super::LiveTurn;
use super::live::{Desk, QUEUED_FACTS};
use crate::link::{Fact, Fold};
use crate::net::insist;
use crate::store::{Append, Ledger, Log, now};

/// Returns when the turn has ended or the term is `over`. A commit under way is seen through, so
/// that whatever stays pending is known not to be in the log.
pub(super) async fn record(ledger: &Ledger, live: &LiveTurn, desk: &mut Desk, over: &CancellationToken) -> Option<()> {
    let id = &live.turn.id;
    let read_inbox = || over.run_until_cancelled(insist("read a turn's inbox", || ledger.inbox(id)));
    let read_log = over.run_until_cancelled(insist("read a turn's log", || ledger.log(id, 0)));
    let (log, posts) = tokio::join!(read_log, read_inbox());
    let (mut fold, mut position) = match log? {
        Log::Running { head, facts } => (Fold::replay(head, &facts), facts.len()),
        Log::Ended(outcome) => {
            desk.publish_end(outcome);
            return Some(());
        }
    };
    desk.publish(&fold, true);
    let _ = desk.events.send([].into());

    let mut posts = posts?;
    while fold.outcome().is_none() {
        if posts.is_empty() && desk.pending.is_empty() {
            tokio::select! {
                biased;
                () = over.cancelled() => return None,
                () = live.posted.notified() => posts = read_inbox().await?,
                _ = desk.entries.recv_many(&mut desk.pending, QUEUED_FACTS) => {}
            }
            continue;
        }
        let (ids, posted): (Vec<_>, Vec<_>) = posts.drain(..).unzip();
        let own = desk.pending.iter().map(|entry| entry.fact.clone());
        let mut facts: Vec<_> = posted.into_iter().flat_map(|Json(facts)| facts).chain(own).collect();
        if let Some(last) = facts.iter().position(Fact::is_terminal) {
            facts.insert(last, Fact::Elapsed((now() - live.turn.created_at).max(0)));
        }
        let first = position;
        position += facts.len();
        let mut append = Append::fold(&live.turn, &mut fold, first, facts);
        append.posts = ids;
        let append = Arc::new(append);
        let attempt = || async {
            match ledger.append(append.clone()).await {
                Err(_) if over.is_cancelled() => Ok(None),
                appended => appended.map(Some),
            }
        };
        insist("append to a turn's log", attempt).await?;

        desk.publish(&fold, true);
        if !append.events.is_empty() {
            let _ = desk.events.send(append.events.clone());
        }
        desk.pending.clear();
    }
    Some(())
}
