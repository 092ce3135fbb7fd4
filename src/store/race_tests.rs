//! Writers that run side by side, on two replicas. Only PostgreSQL lets them overlap, and SQLite must agree.

use futures::future::{join_all, try_join_all};

use super::testing::*;
use super::*;
use crate::checkpoint::Blob;
use crate::link::{Fact, Fold, Head, Outcome};

fn cancel() -> Arc<Append> {
    Append::fold(&mut Fold::new(Head::default()), 0, vec![Fact::End(Outcome::Cancelled)]).into()
}

fn delta() -> Arc<Append> {
    Append::fold(&mut Fold::replay(Head::default(), &[]), 0, vec![says("x")]).into()
}

#[tokio::test]
async fn a_replaced_leader_can_write_nothing_as_one() {
    on_each_database(async |store| {
        let turn = admitted(&store.ledger, "s").await;
        let old = store.ledger.begin_term().await.unwrap();
        let new = store.replica().await.begin_term().await.unwrap();
        assert_eq!((old.is_superseded().await.unwrap(), new.is_superseded().await.unwrap()), (true, false));
        let refusals = [
            old.move_turns(std::slice::from_ref(&turn.id), "other").await,
            old.unbind_pod("s", &turn.pod_name).await,
            old.ledger().unshare("s").await,
        ];
        assert!(refusals.iter().all(|refusal| matches!(refusal, Err(Error::Fenced))), "{refusals:?}");
    })
    .await;
}

#[tokio::test]
async fn the_earlier_owner_of_a_moved_turn_can_write_nothing() {
    on_each_database(async |store| {
        let term = store.ledger.begin_term().await.unwrap();
        let turn = admitted(&store.ledger, "s").await;
        let old = store.ledger.lease(&turn).unwrap();
        term.move_turns(std::slice::from_ref(&turn.id), "other").await.unwrap();
        let dispatch = Append::fold(&mut Fold::new(Head::default()), 0, vec![dispatched(&turn)]);
        let refusals = [
            old.append(delta()).await,
            old.append(dispatch.into()).await,
            old.append(cancel()).await,
            old.record_task_uid("uid").await,
            old.unbind_pod(&turn.pod_name).await,
            old.give_up().await,
            old.settle().await,
        ];
        assert!(refusals.iter().all(|refusal| matches!(refusal, Err(Error::Fenced))), "{refusals:?}");
        assert_eq!(whole_events(&store.ledger, &turn.id).await.len(), 1);
    })
    .await;
}

#[tokio::test]
async fn a_fenced_append_fails_no_other_in_its_group() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let term = ledger.begin_term().await.unwrap();
        let turns = join_all((0..9).map(async |session| admitted(ledger, &session.to_string()).await)).await;
        term.move_turns(&[turns[5].id.clone()], "other").await.unwrap();
        let appended = join_all(turns.iter().map(async |turn| lease(ledger, turn).append(delta()).await.is_ok())).await;
        assert_eq!(appended, (0..9).map(|index| index != 5).collect::<Vec<_>>());
    })
    .await;
}

#[tokio::test]
async fn a_leader_of_the_earlier_format_fences_every_owner() {
    let store = TestStore::on_postgres().await;
    let ledger = &store.ledger;
    ledger.begin_term().await.unwrap();
    let turn = admitted(ledger, "s").await;
    sql::query("UPDATE leadership SET term = term + 1").execute(&ledger.writer).await.unwrap();
    assert!(matches!(ledger.lease(&turn).unwrap().append(delta()).await, Err(Error::Fenced)));
    assert_eq!(admitted(ledger, "t").await.owner, None);
}

#[tokio::test]
async fn a_turn_stays_where_it_was_admitted_only_if_its_session_has_a_pod() {
    on_each_database(async |store| {
        store.ledger.begin_term().await.unwrap();
        let follower = store.replica().await;
        assert_eq!(finished(&follower, "s").await.owner.as_deref(), Some(store.ledger.replica()));
        assert_eq!(admitted(&follower, "s").await.owner.as_deref(), Some(follower.replica()));
    })
    .await;
}

#[tokio::test]
async fn replicas_that_admit_at_once_share_one_limit() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let replicas = [ledger.clone(), store.replica().await];
        let attempt = async |index: usize| {
            let new = new_turn(ledger, &index.to_string()).await;
            replicas[index % 2].admit(new, Limits { unfinished: 3, ..ROOMY }).await.unwrap()
        };
        let attempts = join_all((0..12).map(attempt)).await;
        assert_eq!(attempts.iter().filter(|attempt| matches!(attempt, Admitted::Turn(_))).count(), 3);
    })
    .await;
}

#[tokio::test]
async fn holders_that_come_and_go_at_once_leak_no_blob() {
    on_each_database(async |store| {
        let replicas = [store.blobs.clone(), store.blobs.with_ledger(store.replica().await)];
        let come_and_go = async |index: usize| {
            let blobs = &replicas[index % 2];
            for round in 0..5 {
                let owner = format!("{index}-{round}");
                blobs.begin_upload("a", &owner, "").await?;
                blobs.put("a", &owner, Blob::pack(b"shared")).await?;
                blobs.collect_garbage().await?;
                blobs.get(&owner, Blob::pack(b"shared").digest).await?;
                blobs.ledger.delete_owner(&owner).await?;
            }
            Ok::<_, BlobError>(())
        };
        try_join_all((0..6).map(come_and_go)).await.unwrap();
        assert_eq!(store.ledger.stored_bytes("a").await.unwrap(), 0);
    })
    .await;
}

#[tokio::test]
async fn a_session_that_is_given_a_turn_as_it_expires_gets_one_or_the_other() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let other = store.replica().await;
        for round in 0..20 {
            let session = round.to_string();
            finished(ledger, &session).await;
            let new = new_turn(ledger, &session).await;
            let (admitted, expired) = tokio::join!(ledger.admit(new, ROOMY), other.expire_sessions(true, i64::MAX));
            expired.unwrap();
            let is_there = ledger.session("a", &session).await.unwrap().is_some();
            assert_eq!(matches!(admitted.unwrap(), Admitted::Turn(_)), is_there);
        }
    })
    .await;
}

#[tokio::test]
async fn an_end_a_deletion_and_an_admission_in_one_session_do_not_deadlock() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let other = store.replica().await;
        for round in 0..20 {
            let session = round.to_string();
            let turn = admitted(ledger, &session).await;
            let lease = lease(ledger, &turn);
            let new = new_turn(ledger, &session).await;
            let all = tokio::try_join!(
                lease.append(cancel()),
                other.admit(new, ROOMY),
                other.delete_response(&turn),
                ledger.delete_session(&session),
            );
            assert!(all.is_ok(), "{all:?}");
        }
    })
    .await;
}
