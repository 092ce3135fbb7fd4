//! Turns that are read and added to through two replicas, while the lead moves between them.

use std::sync::Arc;

use futures::StreamExt;
use tokio::sync::mpsc::UnboundedReceiver;

use super::Hub;
use super::lease::Lease;
use super::supervisor::{recover_turns, supervise};
use crate::link::{Cause, Fact, Outcome};
use crate::provider::Tokens;
use crate::store::testing::{TestStore, admitted, dispatched, on_each_database, says};

async fn hubs(store: &TestStore) -> [Arc<Hub>; 2] {
    [Hub::start(store.ledger.clone()), Hub::start(store.replica().await)]
}

async fn lead(hub: &Hub) -> UnboundedReceiver<Lease> {
    hub.lead(hub.ledger.begin_term().await.unwrap())
}

fn one_token() -> Fact {
    Fact::Usage(Tokens { output: 1, ..Tokens::default() })
}

#[tokio::test]
async fn prompt_stalled_and_late_readers_of_any_replica_get_the_same_events() {
    on_each_database(async |store| {
        let hubs = hubs(&store).await;
        lead(&hubs[0]).await;
        for reader in &hubs {
            let live = hubs[0].open(admitted(&store.ledger, "s").await);
            let feed = |from| Box::pin(reader.clone().feed(live.turn.id.clone(), from));
            let prompt = tokio::spawn(feed(0).concat());
            let ahead = tokio::spawn(feed(9999).concat());
            let mut stalled = feed(0);
            let mut stalled_events = stalled.next().await.unwrap();
            for _ in 0..100 {
                live.post_and_wait(says("x")).await;
            }
            live.post_and_wait(Fact::End(Outcome::Completed)).await;
            stalled_events.extend(stalled.concat().await);

            let replay = feed(0).concat().await;
            assert!(replay.iter().map(|event| event.sequence_number).eq(0..107));
            assert_eq!(prompt.await.unwrap(), replay);
            assert_eq!(stalled_events, replay);
            assert_eq!(feed(50).concat().await, replay[50..]);
            assert_eq!(ahead.await.unwrap(), []);
        }
    })
    .await;
}

#[tokio::test]
async fn what_a_follower_admits_is_driven_announced_and_can_be_cancelled_there() {
    on_each_database(async |store| {
        let [leader, follower] = hubs(&store).await;
        let mut leases = leader.lead(store.ledger.begin_term().await.unwrap());
        // A round trip, after which both are listening.
        let first = admitted(&follower.ledger, "first").await;
        leader.open(first.clone());
        follower.cancel(first).await;
        leases.recv().await;

        let mut all = Box::pin(follower.clone().feed_all(|_| true));
        let turn = admitted(&follower.ledger, "s").await;
        let driven = leases.recv().await.unwrap();
        assert_eq!([&driven.turn().id, &all.next().await.unwrap().0.id], [&turn.id; 2]);
        driven.append(dispatched(&turn)).await;
        assert!(follower.find(&turn.id).await.unwrap().unwrap().begun().await.dispatch.is_some());

        follower.cancel(turn.clone()).await;
        assert_eq!(store.ledger.turn("a", &turn.id).await.unwrap().unwrap().outcome, Some(Outcome::Cancelled));
        let mirrored = follower.get(&turn.id).unwrap();
        assert!(driven.settle().await);
        mirrored.closed.cancelled().await;
    })
    .await;
}

#[tokio::test]
async fn a_deposed_leader_passes_on_the_brokers_facts_and_drops_its_drivers() {
    on_each_database(async |store| {
        let ([old, new], turn) = (hubs(&store).await, admitted(&store.ledger, "s").await);
        let mut leases = lead(&old).await;
        let stale = old.open(turn.clone());
        let lapsed = leases.recv().await.unwrap();
        stale.post_and_wait(says("kept")).await;
        lead(&new).await;
        let live = new.open(turn.clone());

        lapsed.append(says(" twice")).await;
        stale.post(one_token()).await;
        tokio::task::yield_now().await;
        old.stop_leading();
        stale.post_and_wait(one_token()).await;
        live.post_and_wait(Fact::End(Outcome::Completed)).await;
        assert_eq!(live.committed().await.spend.tokens, 2);
        assert_eq!(store.ledger.answer(&turn.id).await.unwrap().unwrap(), "kept");
    })
    .await;
}

#[tokio::test]
async fn every_fact_counts_once_however_the_lead_moves() {
    on_each_database(async |store| {
        let hubs = hubs(&store).await;
        let turn = admitted(&store.ledger, "s").await;
        let lives = hubs.clone().map(|hub| hub.open(turn.clone()));
        let readers = hubs.clone().map(|hub| tokio::spawn(hub.feed(turn.id.clone(), 0).concat()));
        let mut random = fastrand::Rng::with_seed(1);
        let mut leader = 0;
        lead(&hubs[leader]).await;
        for _ in 0..200 {
            let live = &lives[random.usize(..2)];
            live.post(one_token()).await;
            match random.u8(..8) {
                0 => {
                    let next = random.usize(..2);
                    hubs[leader].stop_leading();
                    lead(&hubs[next]).await;
                    leader = next;
                }
                1 | 2 => live.post_and_wait(says("x")).await,
                _ => tokio::task::yield_now().await,
            }
        }
        for live in &lives {
            live.post_and_wait(says("x")).await;
        }
        lives[0].post_and_wait(Fact::End(Outcome::Completed)).await;
        assert_eq!(store.ledger.turn("a", &turn.id).await.unwrap().unwrap().tokens.unwrap().output, 200);
        let replay = hubs[0].clone().feed(turn.id.clone(), 0).concat().await;
        for reader in readers {
            assert_eq!(reader.await.unwrap(), replay);
        }
    })
    .await;
}

#[tokio::test]
async fn a_new_leader_finds_the_turns_that_no_signal_announced() {
    let store = TestStore::on_sqlite().await;
    let turn = admitted(&store.ledger, "s").await;
    let hub = Hub::start(store.ledger.clone());
    let mut leases = lead(&hub).await;
    tokio::spawn(recover_turns(hub));
    assert_eq!(leases.recv().await.unwrap().turn().id, turn.id);
}

#[tokio::test]
async fn a_turn_whose_driver_panics_fails_and_is_settled() {
    let store = TestStore::on_sqlite().await;
    let hub = Hub::start(store.ledger.clone());
    let mut leases = lead(&hub).await;
    let live = hub.open(admitted(&store.ledger, "s").await);
    supervise(&leases.recv().await.unwrap(), || async { panic!("a bug in a driver") }).await;

    assert_eq!(live.outcome().await.cause(), Some(Cause::Interrupted));
    assert_eq!(store.ledger.unsettled_turn_ids().await.unwrap(), Vec::<String>::new());
}
