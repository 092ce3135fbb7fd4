//! Tells the leader's loops of turns that begin, end or are settled, of triggers' firings and of environments, on whichever replica.

use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use crate::cluster::Tenants;
use crate::scheduler::Scheduler;
use crate::store::Signal;

/// Runs until the future is dropped.
pub async fn follow_progress(mut signals: Receiver<Signal>, tenants: &Tenants, scheduler: &Scheduler) {
    loop {
        match signals.recv().await {
            Ok(Signal::Progressed { tenant, task_name }) => {
                let Some(tenant) = tenants.get(&tenant) else { continue };
                tenant.tasks.touch(&task_name);
                scheduler.fleet(&tenant).note_progress();
            }
            Ok(Signal::Active { tenant, task_name }) => {
                _ = tenants.get(&tenant).inspect(|tenant| tenant.tasks.touch(&task_name))
            }
            Ok(Signal::Triggered { tenant, name }) => {
                _ = tenants.get(&tenant).inspect(|tenant| tenant.triggers.touch(&name))
            }
            Ok(Signal::EnvironmentChanged { tenant }) => {
                _ = tenants.get(&tenant).inspect(|tenant| tenant.harnesses.touch_all())
            }
            Ok(Signal::Missed) | Err(RecvError::Lagged(_)) => {
                for tenant in tenants.all() {
                    tenant.tasks.touch_all();
                    tenant.triggers.touch_all();
                    tenant.harnesses.touch_all();
                    scheduler.fleet(&tenant).note_progress();
                }
            }
            // A task may wait for an answer in that session.
            Ok(Signal::SessionDeleted) => {
                tenants.all().iter().for_each(|tenant| scheduler.fleet(tenant).note_progress())
            }
            Ok(_) => {}
            Err(RecvError::Closed) => return,
        }
    }
}
