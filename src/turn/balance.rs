//! The leader's choice of owners: for the turns that have none, and for those of a replica that has too many.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use tokio::time::timeout;

use super::{Hub, Roster};
use crate::store::{self, Ownership, Term};

const PERIOD: Duration = Duration::from_secs(1);
/// A move costs its turn a short pause and its new owner a replay, which a brief turn is not worth.
const MIN_AGE_MS: i64 = 2000;
/// Bounds the replays that begin at once, apart from those of a lost replica's turns.
const MAX_SHED: usize = 100;

/// The turns to move, by their new owners.
type Moves = BTreeMap<String, Vec<String>>;

/// Moves turns until the future is dropped.
pub async fn balance(term: Term, hub: &Hub, roster: &Roster) {
    let mut unowned = hub.unowned_turns();
    loop {
        if let Err(error) = move_turns(&term, roster).await {
            tracing::warn!(%error, "cannot give turns their owners");
        }
        let _ = timeout(PERIOD, unowned.changed()).await;
    }
}

async fn move_turns(term: &Term, roster: &Roster) -> store::Result<()> {
    let ledger = term.ledger();
    // The turns first, since a replica is on the roster before it owns any.
    let turns = ledger.ownerships().await?;
    let others = roster.beat_and_look().await?;
    for (owner, turn_ids) in plan(ledger.replica(), &others.alive, &turns, store::now()) {
        term.move_turns(&turn_ids, &owner).await?;
        tracing::debug!(owner, count = turn_ids.len(), "moved turns");
    }
    for lost in others.lost {
        tracing::warn!(replica = lost, "a replica has fallen silent, and its turns have moved");
        ledger.remove_replica(&lost).await?;
    }
    Ok(())
}

fn plan(leader: &str, others: &[String], turns: &[Ownership], now: i64) -> Moves {
    let replicas: Vec<_> = others.iter().map(String::as_str).chain([leader]).collect();
    let mut loads: HashMap<&str, usize> = replicas.iter().map(|replica| (*replica, 0)).collect();
    let mut movable: HashMap<&str, Vec<&Ownership>> = HashMap::new();
    let mut orphans = Vec::new();
    for turn in turns {
        let Some(owner) = turn.owner.as_deref().filter(|owner| loads.contains_key(owner)) else {
            orphans.push(turn);
            continue;
        };
        if let Some(started_at) = turn.started_at.filter(|_| !turn.has_ended) {
            *loads.entry(owner).or_default() += 1;
            movable.entry(owner).or_default().extend((now - started_at >= MIN_AGE_MS).then_some(turn));
        }
    }

    let mut moves = Moves::new();
    let idlest =
        |loads: &HashMap<&str, usize>| *replicas.iter().min_by_key(|replica| loads[**replica]).unwrap_or(&leader);
    for turn in orphans {
        // Only the leader can give a turn a Pod.
        let owner = if turn.started_at.is_some() { idlest(&loads) } else { leader };
        *loads.entry(owner).or_default() += usize::from(turn.started_at.is_some());
        moves.entry(owner.to_owned()).or_default().push(turn.turn_id.clone());
    }

    // A tenth over the mean is left alone, or turns would keep moving as others begin and end.
    let tolerated = loads.values().sum::<usize>() * 11 / (replicas.len() * 10);
    for _ in 0..MAX_SHED {
        let to = idlest(&loads);
        let givers = movable.iter_mut().filter(|(_, turns)| !turns.is_empty());
        let Some((from, turns)) = givers.max_by_key(|(replica, _)| (loads[**replica], **replica)) else { break };
        if loads[from] <= tolerated.max(loads[to] + 1) {
            break;
        }
        // The youngest has the least to replay.
        moves.entry(to.to_owned()).or_default().extend(turns.pop().map(|turn| turn.turn_id.clone()));
        *loads.entry(from).or_default() -= 1;
        *loads.entry(to).or_default() += 1;
    }
    moves
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NOW: i64 = 100_000;

    fn turn(id: usize, owner: &str, started_at: Option<i64>) -> Ownership {
        Ownership { turn_id: id.to_string(), owner: Some(owner.into()), started_at, has_ended: false }
    }

    fn moves(turns: &[Ownership]) -> Moves {
        plan("leader", &["a".into(), "b".into()], turns, NOW)
    }

    fn apply(turns: &mut [Ownership], moves: Moves) {
        for (owner, ids) in moves {
            ids.iter().for_each(|id| turns[id.parse::<usize>().unwrap()].owner = Some(owner.clone()));
        }
    }

    #[test]
    fn a_lost_replicas_turn_goes_to_the_leader_only_if_it_needs_a_pod() {
        let turns = [turn(0, "lost", None), turn(1, "lost", Some(NOW)), turn(2, "a", Some(NOW))];
        assert_eq!(moves(&turns), Moves::from([("leader".into(), vec!["0".into()]), ("b".into(), vec!["1".into()])]));
    }

    #[test]
    fn turns_that_are_queued_or_have_just_begun_stay() {
        let turns: Vec<_> = (0..20).map(|id| turn(id, "leader", (id % 2 == 0).then_some(NOW - 100))).collect();
        assert_eq!(moves(&turns), Moves::new());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn turns_come_to_rest_evenly_spread(owners in prop::collection::vec("a|b|leader|leader|leader|lost", 0..400)) {
            let mut turns: Vec<_> = owners.iter().enumerate().map(|(id, owner)| turn(id, owner, Some(0))).collect();
            for _ in 0..3 {
                let planned = moves(&turns);
                apply(&mut turns, planned);
            }
            prop_assert_eq!(moves(&turns), Moves::new());
            let load = |replica| turns.iter().filter(|turn| turn.owner.as_deref() == Some(replica)).count();
            prop_assert_eq!(load("lost"), 0);
            prop_assert!(["a", "b", "leader"].map(load).iter().all(|load| *load <= turns.len() * 37 / 100 + 1));
        }
    }
}
