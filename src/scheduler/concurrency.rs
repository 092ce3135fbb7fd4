//! Holds a turn back while its harness runs as many tasks as it may.

use std::collections::HashSet;
use std::sync::Arc;

use super::Scheduler;
use crate::cluster::Tenant;
use crate::net::retry;
use crate::store;
use crate::turn::{Holdup, LiveTurn};

/// The turns of one harness that have been let through, and may not have begun yet. Turns wait for its lock in order.
pub(super) type Gate = Arc<tokio::sync::Mutex<HashSet<String>>>;

/// Returns once the turn may be given a Pod.
pub(super) async fn await_place(scheduler: &Scheduler, tenant: &Tenant, live: &LiveTurn) -> store::Result<()> {
    let turn = &live.turn;
    let harness = &turn.plan.harness;
    let Some(limit) = tenant.concurrency_limit(harness) else { return Ok(()) };
    let fleet = scheduler.fleet(tenant);
    let gate = fleet.shared.lock().gates.entry(harness.clone()).or_default().clone();
    let message = format!("Harness '{harness}' runs at most {limit} tasks at once.");
    if live.set_holdup(Some(Holdup::Queued { message })) {
        tenant.tasks.touch(&turn.task_name);
    }

    let mut let_through = gate.lock().await;
    let mut progress = fleet.progress();
    let mut edits = tenant.harnesses.watch(harness);
    loop {
        let ledger = scheduler.term.ledger();
        let unfinished =
            retry("count a harness's tasks", || ledger.unfinished_turns(&tenant.namespace, harness)).await?;
        let running = unfinished.into_iter().filter(|(id, has_begun)| *has_begun || let_through.contains(id));
        *let_through = running.map(|(id, _)| id).collect();
        if tenant.concurrency_limit(harness).is_none_or(|limit| let_through.len() < limit as usize) {
            let_through.insert(turn.id.clone());
            live.set_holdup(None);
            return Ok(());
        }
        tokio::select! {
            _ = progress.changed() => {}
            _ = edits.changed() => {}
        }
    }
}
