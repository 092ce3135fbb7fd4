//! The reconcilers, one for each kind. They admit what has been applied, and report back what the ledger says.
//!
//! All are level-triggered and quick. The long work of a turn belongs to its driver (`turn`), which starts as
//! `admission` opens the turn, without waiting for a watch.

mod batch;
mod child;
mod confinement;
mod environment;
mod harness;
mod isolation;
mod messages;
mod progress;
mod reconciler;
mod report;
mod task;
mod trigger;
mod warnings;

pub use child::Child;
pub use messages::start_queued_messages;
pub use progress::follow_progress;
pub use report::reason_of;

use std::sync::Arc;

use crate::admission::Admission;
use crate::cluster::Tenant;
use crate::scheduler::Fleet;

/// Reconciles a tenant's resources until the future is dropped. Returns only if a reconciler has stopped.
pub async fn run(admission: Arc<Admission>, tenant: Arc<Tenant>, fleet: Arc<Fleet>) {
    tenant.synced().await;
    tokio::select! {
        () = harness::run(admission.clone(), tenant.clone(), fleet.clone()) => {}
        () = batch::run(admission.clone(), tenant.clone()) => {}
        () = trigger::run(admission.clone(), tenant.clone()) => {}
        () = task::run(admission, tenant, &fleet) => {}
    }
}
