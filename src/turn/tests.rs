//! Turns that are read and added to through two replicas, while the lead moves between them.

use std::sync::Arc;

use futures::StreamExt;

use super::Hub;
use crate::link::{Fact, Frame, Outcome};
use crate::provider::Tokens;
use crate::store::testing::{Rig, admitted, dispatched, on_each_database, says};

async fn hubs(rig: &Rig) -> [Arc<Hub>; 2] {
    [Hub::start(rig.ledger.clone()), Hub::start(rig.replica().await)]
}

async fn lead(hub: &Hub) {
    hub.lead(hub.ledger.begin_term().await.unwrap());
}

fn one_token() -> Fact {
    Fact::Usage(Tokens { output: 1, ..Tokens::default() })
}

#[tokio::test]
async fn prompt_stalled_and_late_readers_of_any_replica_get_the_same_events() {
    on_each_database(async |rig| {
        let hubs = hubs(&rig).await;
        lead(&hubs[0]).await;
        for reader in &hubs {
            let live = hubs[0].open(admitted(&rig.ledger, "s").await);
            let feed = |from| Box::pin(reader.clone().feed(live.turn.id.clone(), from));
            let (prompt, ahead) = (tokio::spawn(feed(0).concat()), tokio::spawn(feed(9999).concat()));
            let mut stalled = feed(0);
            let mut stalled_events = stalled.next().await.unwrap();
            for _ in 0..100 {
                live.commit(says("x")).await;
            }
            live.commit(Fact::End(Outcome::Completed)).await;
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
    on_each_database(async |rig| {
        let [leader, follower] = hubs(&rig).await;
        let mut needing_drivers = leader.lead(rig.ledger.begin_term().await.unwrap());
        // A round trip, after which both are listening.
        let first = admitted(&follower.ledger, "first").await;
        leader.open(first.clone());
        follower.cancel(first).await;
        needing_drivers.recv().await;

        let mut all = Box::pin(follower.clone().feed_all(|_| true));
        let turn = admitted(&follower.ledger, "s").await;
        let driven = needing_drivers.recv().await.unwrap();
        assert_eq!([&driven.turn.id, &all.next().await.unwrap().0.id], [&turn.id; 2]);
        driven.decide(dispatched(&turn)).await;
        assert!(follower.find(&turn.id).await.unwrap().unwrap().begun().await.dispatch.is_some());

        follower.cancel(turn.clone()).await;
        assert_eq!(rig.ledger.turn("a", &turn.id).await.unwrap().unwrap().outcome, Some(Outcome::Cancelled));
        let mirrored = follower.get(&turn.id).unwrap();
        rig.ledger.settle(&turn.id).await.unwrap();
        mirrored.closed.cancelled().await;
    })
    .await;
}

#[tokio::test]
async fn a_deposed_leader_passes_on_the_brokers_facts_and_drops_its_drivers() {
    on_each_database(async |rig| {
        let ([old, new], turn) = (hubs(&rig).await, admitted(&rig.ledger, "s").await);
        lead(&old).await;
        let stale = old.open(turn.clone());
        stale.commit(says("kept")).await;
        lead(&new).await;
        let live = new.open(turn.clone());

        stale.transcribe(Frame::Text { item: "0".into(), delta: " twice".into() }, 1).await;
        stale.submit(one_token()).await;
        tokio::task::yield_now().await;
        old.stop_leading();
        stale.commit(one_token()).await;
        live.decide(Fact::End(Outcome::Completed)).await;
        assert_eq!(live.state().await.spend.tokens, 2);
        assert_eq!(rig.ledger.answer(&turn.id).await.unwrap().unwrap(), "kept");
    })
    .await;
}

#[tokio::test]
async fn every_fact_counts_once_however_the_lead_moves() {
    on_each_database(async |rig| {
        let (hubs, turn) = (hubs(&rig).await, admitted(&rig.ledger, "s").await);
        let lives = hubs.clone().map(|hub| hub.open(turn.clone()));
        let readers = hubs.clone().map(|hub| tokio::spawn(hub.feed(turn.id.clone(), 0).concat()));
        let (mut random, mut leader) = (fastrand::Rng::with_seed(1), 0);
        lead(&hubs[leader]).await;
        for _ in 0..200 {
            let live = &lives[random.usize(..2)];
            live.submit(one_token()).await;
            match random.u8(..8) {
                0 => {
                    let next = random.usize(..2);
                    hubs[leader].stop_leading();
                    lead(&hubs[next]).await;
                    leader = next;
                }
                1 | 2 => live.commit(says("x")).await,
                _ => tokio::task::yield_now().await,
            }
        }
        for live in &lives {
            live.commit(says("x")).await;
        }
        lives[0].commit(Fact::End(Outcome::Completed)).await;
        assert_eq!(rig.ledger.turn("a", &turn.id).await.unwrap().unwrap().tokens.unwrap().output, 200);
        let replay = hubs[0].clone().feed(turn.id.clone(), 0).concat().await;
        for reader in readers {
            assert_eq!(reader.await.unwrap(), replay);
        }
    })
    .await;
}
