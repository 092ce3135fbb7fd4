use std::collections::HashSet;

use proptest::prelude::*;

use super::*;

fn request(turn_id: &str, harness: &str) -> Request {
    Request { turn_id: turn_id.into(), fit: harness.into(), is_swap: false, is_applied: false }
}

fn applied(turn_id: &str) -> Request {
    Request { is_applied: true, ..request(turn_id, "h") }
}

/// A ready Pod of its harness's current template.
fn warm(name: &str, harness: &str) -> WarmPod {
    let harness = || harness.to_owned();
    WarmPod {
        name: name.into(),
        harness: harness(),
        fit: harness(),
        template: harness(),
        is_ready: true,
        ..WarmPod::default()
    }
}

fn pool(harness: &str, size: usize) -> Pool {
    Pool { harness: harness.into(), template: harness.into(), min: size, target: size, may_start: size }
}

fn idle(name: &str, seconds: u64) -> IdlePod {
    IdlePod { name: name.into(), idle_for: Duration::from_secs(seconds), ..IdlePod::default() }
}

fn room_for(max_pods: usize) -> Snapshot {
    Snapshot { max_pods, room_for_applied: max_pods, idle_limit: Duration::from_secs(600), ..Snapshot::default() }
}

fn assign(turn_id: &str, warm_pod: Option<&str>) -> Action {
    Action::Assign { turn_id: turn_id.into(), warm_pod: warm_pod.map(Into::into) }
}

fn queue(turn_id: &str) -> Action {
    Action::Queue { turn_id: turn_id.into() }
}

fn retire(name: &str) -> Action {
    Action::Retire { name: name.into() }
}

fn suspend(name: &str) -> Action {
    Action::Suspend { name: name.into() }
}

fn start_warm(harness: &str) -> Action {
    Action::StartWarm { harness: harness.into() }
}

#[test]
fn a_turn_takes_a_ready_pod_before_one_that_is_starting() {
    let warm = vec![WarmPod { is_ready: false, ..warm("starting", "h") }, warm("ready", "h")];
    let snapshot = Snapshot { requests: vec![request("1", "h")], warm, pools: vec![pool("h", 2)], ..room_for(2) };
    assert_eq!(plan(&snapshot), [assign("1", Some("ready"))]);
}

#[test]
fn at_the_limit_a_turn_takes_the_place_of_another_harnesses_warm_pod() {
    let snapshot = Snapshot {
        requests: vec![request("1", "h")],
        bound: 1,
        idle: vec![idle("idle", 5)],
        warm: vec![warm("other", "g")],
        pools: vec![pool("g", 1)],
        ..room_for(2)
    };
    assert_eq!(plan(&snapshot), [retire("other"), assign("1", None)]);
}

#[test]
fn each_queued_turn_has_one_session_suspended_from_the_longest_idle_on() {
    let requests = vec![request("1", "h"), request("2", "h")];
    let snapshot = Snapshot { requests, bound: 3, idle: vec![idle("a", 9), idle("b", 5), idle("c", 1)], ..room_for(3) };
    assert_eq!(plan(&snapshot), [queue("1"), queue("2"), suspend("a"), suspend("b")]);
}

#[test]
fn only_a_suspension_that_is_quick_counts_as_room() {
    for (seconds, expected) in [(1, vec![queue("1")]), (10, vec![queue("1"), suspend("b")])] {
        let idle = vec![IdlePod { suspending_for: Some(Duration::from_secs(seconds)), ..idle("a", 9) }, idle("b", 5)];
        assert_eq!(plan(&Snapshot { requests: vec![request("1", "h")], bound: 2, idle, ..room_for(2) }), expected);
    }
}

#[test]
fn a_session_that_swaps_its_pod_does_not_queue() {
    let requests = vec![request("1", "h"), Request { is_swap: true, ..request("2", "h") }];
    assert_eq!(plan(&Snapshot { requests, bound: 1, ..room_for(1) }), [assign("2", None), queue("1")]);
}

#[test]
fn a_client_of_the_api_goes_before_a_backlog() {
    let snapshot = Snapshot { requests: vec![applied("1"), request("2", "h")], ..room_for(1) };
    assert_eq!(plan(&snapshot), [assign("2", None), queue("1")]);
}

#[test]
fn a_backlog_takes_neither_the_pods_that_are_kept_for_the_api_nor_an_idle_sessions() {
    let requests = vec![applied("1"), applied("2"), applied("3")];
    let snapshot = Snapshot { requests, room_for_applied: 1, bound: 1, idle: vec![idle("a", 9)], ..room_for(3) };
    assert_eq!(plan(&snapshot), [assign("1", None), queue("2"), queue("3")]);
}

#[test]
fn only_a_backlog_waits_for_the_pods_that_are_leaving() {
    let full = Snapshot { leaving: 1, bound: 1, idle: vec![idle("a", 9)], ..room_for(2) };
    assert_eq!(plan(&Snapshot { requests: vec![applied("1")], ..full.clone() }), [queue("1")]);
    assert_eq!(plan(&Snapshot { requests: vec![request("1", "h")], ..full }), [assign("1", None)]);
}

#[test]
fn a_pool_takes_the_place_only_of_a_session_that_has_been_idle_a_while() {
    let idle = vec![idle("old", 60), idle("recent", 5)];
    assert_eq!(plan(&Snapshot { bound: 2, idle, pools: vec![pool("h", 2)], ..room_for(2) }), [suspend("old")]);
}

#[test]
fn a_session_that_is_idle_too_long_is_suspended_with_room_to_spare() {
    assert_eq!(plan(&Snapshot { bound: 2, idle: vec![idle("a", 601), idle("b", 599)], ..room_for(9) }), [suspend("a")]);
}

#[test]
fn an_idle_pod_that_the_cache_lacks_is_only_checked() {
    let idle = vec![IdlePod { seems_lost: true, ..idle("a", 1) }];
    assert_eq!(plan(&Snapshot { bound: 1, idle, ..room_for(9) }), [Action::Forget { name: "a".into() }]);
}

#[test]
fn an_outdated_or_broken_pod_is_replaced() {
    for bad in [WarmPod { template: "old".into(), ..warm("bad", "h") }, WarmPod { is_broken: true, ..warm("bad", "h") }]
    {
        let snapshot = Snapshot { warm: vec![bad, warm("good", "h")], pools: vec![pool("h", 2)], ..room_for(2) };
        assert_eq!(plan(&snapshot), [retire("bad"), start_warm("h")]);
    }
}

#[test]
fn the_emptiest_pool_is_refilled_first() {
    let snapshot = Snapshot { warm: vec![warm("a1", "a")], pools: vec![pool("a", 3), pool("b", 3)], ..room_for(2) };
    assert_eq!(plan(&snapshot), [start_warm("b")]);
}

#[test]
fn a_full_quota_costs_a_warm_pod_before_an_idle_session() {
    let full =
        Snapshot { is_quota_full: true, needs_quota_room: true, bound: 1, idle: vec![idle("a", 1)], ..room_for(9) };
    assert_eq!(
        plan(&Snapshot { warm: vec![warm("w", "h")], pools: vec![pool("h", 1)], ..full.clone() }),
        [retire("w")]
    );
    assert_eq!(plan(&full), [suspend("a")]);
}

prop_compose! {
    fn snapshots()(
        max_pods in 0..8usize,
        busy in 0..6usize,
        requests in prop::collection::vec(("[ab]", prop::bool::weighted(0.2), any::<bool>()), 0..6),
        room_for_applied in 0..4usize,
        leaving in 0..3usize,
        idle_seconds in prop::collection::vec(0..700u64, 0..4),
        pods in prop::collection::vec(("[abc]", any::<bool>(), prop::bool::weighted(0.2)), 0..6),
        sizes in [0..4usize, 0..4],
    ) -> Snapshot {
        let request = |(n, (harness, is_swap, is_applied)): (usize, (String, bool, bool))| {
            Request { is_swap, is_applied, ..request(&n.to_string(), &harness) }
        };
        let warm = |(n, (harness, is_ready, is_broken)): (usize, (String, bool, bool))| {
            WarmPod { is_ready, is_broken, ..warm(&format!("w{n}"), &harness) }
        };
        Snapshot {
            requests: requests.into_iter().enumerate().map(request).collect(),
            room_for_applied,
            leaving,
            bound: busy + idle_seconds.len(),
            idle: idle_seconds.iter().enumerate().map(|(n, seconds)| idle(&format!("i{n}"), *seconds)).collect(),
            warm: pods.into_iter().enumerate().map(warm).collect(),
            pools: vec![pool("a", sizes[0]), pool("b", sizes[1])],
            ..room_for(max_pods)
        }
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn no_pod_is_added_beyond_the_limit(snapshot in snapshots()) {
        let mut count = snapshot.bound + snapshot.warm.len();
        let is_swap = |id: &str| snapshot.requests.iter().any(|request| request.turn_id == id && request.is_swap);
        for action in plan(&snapshot) {
            match action {
                Action::Assign { turn_id, warm_pod } if is_swap(&turn_id) => count -= usize::from(warm_pod.is_some()),
                Action::Assign { warm_pod: None, .. } | Action::StartWarm { .. } => {
                    count += 1;
                    prop_assert!(count <= snapshot.max_pods);
                }
                Action::Retire { .. } => count -= 1,
                _ => {}
            }
        }
    }

    #[test]
    fn a_warm_pod_goes_to_one_turn_that_it_fits(snapshot in snapshots()) {
        let mut used = HashSet::new();
        for action in plan(&snapshot) {
            match action {
                Action::Assign { turn_id, warm_pod: Some(name) } => {
                    let pod = snapshot.warm.iter().find(|pod| pod.name == name).unwrap();
                    let request = snapshot.requests.iter().find(|request| request.turn_id == turn_id).unwrap();
                    prop_assert!(pod.fit == request.fit && !pod.is_broken && used.insert(name));
                }
                Action::Retire { name } => prop_assert!(used.insert(name)),
                _ => {}
            }
        }
    }

    #[test]
    fn nothing_overtakes_a_queued_turn(snapshot in snapshots()) {
        let actions = plan(&snapshot);
        let mut after_queue = actions.iter().skip_while(|action| !matches!(action, Action::Queue { .. }));
        let is_overtaken = after_queue.any(|action| matches!(action, Action::Assign { .. } | Action::StartWarm { .. }));
        prop_assert!(!is_overtaken);
    }
}
