//! Turns that are read and added to through two replicas, while they move between them.

use std::sync::Arc;

use futures::{Stream, StreamExt};
use tokio::sync::mpsc::UnboundedReceiver;

use super::lease::Lease;
use super::supervisor::{follow_moves, supervise};
use super::{Hub, Roster, balance};
use crate::link::{Cause, Fact, Outcome};
use crate::provider::Tokens;
use crate::store::testing::{TestStore, admitted, dispatched, on_each_database, says, share};
use crate::store::{Ledger, Term, Turn};
use crate::uhp::Event;

struct Replica {
    hub: Arc<Hub>,
    leases: UnboundedReceiver<Lease>,
}

impl Replica {
    fn start(ledger: Ledger) -> Self {
        let (hub, leases) = Hub::start(ledger);
        tokio::spawn(follow_moves(hub.clone()));
        Self { hub, leases }
    }

    fn feed(&self, turn: &Turn, from: u64) -> impl Stream<Item = Vec<Event>> + Unpin + use<> {
        Box::pin(self.hub.clone().feed(turn.id.clone(), from, share()).map(|page| page.events))
    }

    async fn next_lease(&mut self) -> Lease {
        self.leases.recv().await.unwrap()
    }

    async fn take_over(&mut self, term: &Term, turn: &Turn) -> Lease {
        term.move_turns(std::slice::from_ref(&turn.id), self.hub.ledger.replica()).await.unwrap();
        self.next_lease().await
    }
}

/// The leader's term, the leader and a follower.
async fn replicas(store: &TestStore) -> (Term, [Replica; 2]) {
    let replicas = [Replica::start(store.ledger.clone()), Replica::start(store.replica().await)];
    (store.ledger.begin_term().await.unwrap(), replicas)
}

fn one_token() -> Fact {
    Fact::Usage(Tokens { output: 1, ..Tokens::default() })
}

#[tokio::test]
async fn prompt_stalled_and_late_readers_of_any_replica_get_the_same_events() {
    on_each_database(async |store| {
        let (_, replicas) = replicas(&store).await;
        for (reader, delta_bytes) in replicas.iter().flat_map(|reader| [(reader, 1), (reader, 5000)]) {
            let turn = admitted(&store.ledger, "s").await;
            let live = replicas[0].hub.open(turn.clone());
            let prompt = tokio::spawn(reader.feed(&turn, 0).concat());
            let ahead = tokio::spawn(reader.feed(&turn, 9999).concat());
            let mut stalled = reader.feed(&turn, 0);
            let mut stalled_events = stalled.next().await.unwrap();
            for _ in 0..100 {
                live.post_and_wait(says(&"x".repeat(delta_bytes))).await;
            }
            live.post_and_wait(Fact::End(Outcome::Completed)).await;
            stalled_events.extend(stalled.concat().await);

            let replay = reader.feed(&turn, 0).concat().await;
            assert!(replay.iter().map(|event| event.sequence_number).eq(0..107));
            assert!(prompt.await.unwrap() == replay && stalled_events == replay);
            assert!(reader.feed(&turn, 50).concat().await == replay[50..]);
            assert_eq!(ahead.await.unwrap(), []);
        }
    })
    .await;
}

#[tokio::test]
async fn a_reader_of_another_replica_gets_each_delta_before_the_turn_ends() {
    on_each_database(async |store| {
        let (_, [leader, follower]) = replicas(&store).await;
        let live = leader.hub.open(admitted(&store.ledger, "s").await);
        let mut events = follower.feed(&live.turn, 0).flat_map(futures::stream::iter);
        for word in ["one", "two", "three"] {
            live.post(says(word)).await;
            while !events.next().await.unwrap().json.contains(word) {}
        }
    })
    .await;
}

#[tokio::test]
async fn what_a_follower_admits_is_driven_announced_and_can_be_cancelled_there() {
    on_each_database(async |store| {
        let (_, [mut leader, Replica { hub: follower, .. }]) = replicas(&store).await;
        // A round trip, after which both are listening.
        follower.cancel(admitted(&follower.ledger, "first").await).await;
        leader.next_lease().await;

        let mut all = Box::pin(follower.clone().feed_all(|_| true, share()));
        let turn = admitted(&follower.ledger, "s").await;
        let driven = leader.next_lease().await;
        assert_eq!([&driven.turn().id, &all.next().await.unwrap().0.id], [&turn.id; 2]);
        driven.append(dispatched(&turn)).await;
        assert!(follower.find(&turn.id).await.unwrap().unwrap().begun().await.dispatch.is_some());

        follower.cancel(turn.clone()).await;
        assert_eq!(store.ledger.turn("a", &turn.id).await.unwrap().unwrap().outcome, Some(Outcome::Cancelled));
        let mirrored = follower.get(&turn.id).unwrap();
        driven.settle().await;
        mirrored.closed.cancelled().await;
    })
    .await;
}

#[tokio::test]
async fn an_earlier_owner_passes_on_the_brokers_facts_and_drops_its_drivers() {
    on_each_database(async |store| {
        let (term, [mut old, mut new]) = replicas(&store).await;
        let turn = admitted(&store.ledger, "s").await;
        let stale = old.hub.open(turn.clone());
        let lapsed = old.next_lease().await;
        stale.post_and_wait(says("kept")).await;
        let live = new.take_over(&term, &turn).await.live;

        lapsed.append(says(" twice")).await;
        stale.post(one_token()).await;
        stale.post_and_wait(one_token()).await;
        lapsed.over.cancelled().await;
        live.post_and_wait(Fact::End(Outcome::Completed)).await;
        assert_eq!(live.committed().await.spend.tokens, 2);
        assert_eq!(store.ledger.answer(&turn.id).await.unwrap().unwrap(), "kept");
    })
    .await;
}

#[tokio::test]
async fn every_fact_counts_once_however_the_turn_moves() {
    on_each_database(async |store| {
        let (term, replicas) = replicas(&store).await;
        let turn = admitted(&store.ledger, "s").await;
        let lives = replicas.each_ref().map(|replica| replica.hub.open(turn.clone()));
        let readers = replicas.each_ref().map(|replica| tokio::spawn(replica.feed(&turn, 0).concat()));
        let long = || says(&"x".repeat(9000));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let live = &lives[random.usize(..2)];
            live.post(one_token()).await;
            match random.u8(..8) {
                0 => {
                    let owner = replicas[random.usize(..2)].hub.ledger.replica();
                    term.move_turns(std::slice::from_ref(&turn.id), owner).await.unwrap();
                }
                1 | 2 => live.post_and_wait(long()).await,
                _ => tokio::task::yield_now().await,
            }
        }
        for live in &lives {
            live.post_and_wait(long()).await;
        }
        lives[0].post_and_wait(Fact::End(Outcome::Completed)).await;
        assert_eq!(store.ledger.turn("a", &turn.id).await.unwrap().unwrap().tokens.unwrap().output, 200);
        let replay = replicas[0].feed(&turn, 0).concat().await;
        for reader in readers {
            assert!(reader.await.unwrap() == replay);
        }
        let deltas = replay.iter().filter(|event| event.kind.ends_with(".delta")).count();
        let record = store.ledger.record(&turn.id, &share()).await.unwrap().unwrap();
        assert_eq!(record.exchange.assistant.len(), deltas * 9000);
    })
    .await;
}

#[tokio::test]
async fn a_new_leader_takes_the_turns_of_a_replica_that_is_gone() {
    on_each_database(async |store| {
        let gone = store.replica().await;
        gone.begin_term().await.unwrap();
        let turn = admitted(&gone, "s").await;
        let (term, [mut leader, _]) = replicas(&store).await;
        let hub = leader.hub.clone();
        let roster = Roster::new(store.ledger.clone());
        tokio::spawn(async move { balance(term, &hub, &roster).await });
        assert_eq!(leader.next_lease().await.turn().id, turn.id);
    })
    .await;
}

#[tokio::test]
async fn a_turn_whose_driver_panics_fails_and_is_settled() {
    let store = TestStore::on_sqlite().await;
    let (_, [mut leader, _]) = replicas(&store).await;
    let live = leader.hub.open(admitted(&store.ledger, "s").await);
    supervise(&leader.next_lease().await, || async { panic!("a bug in a driver") }).await;

    assert_eq!(live.outcome().await.cause(), Some(Cause::Interrupted));
    assert!(store.ledger.ownerships().await.unwrap().is_empty());
}
