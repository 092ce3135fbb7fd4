//! The periodic sweep, which deletes what is no longer wanted. No task waits on it.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use kube::ResourceExt;
use kube::api::DeleteParams;
use tokio::time::timeout;

use super::{Controller, pod};
use crate::cluster::{Tenant, call, status_code};
use crate::crd::{BUNDLE_PREFIX, Harness, Phase};
use crate::store::{self, Turn};

const PERIOD: Duration = Duration::from_secs(5);

pub async fn run(controller: Arc<Controller>) {
    loop {
        // Each goes ahead whatever became of the others.
        let results = [
            controller.resume_turns().await.map_err(Into::into),
            expire(&controller).await.map_err(Into::into),
            delete_unbound_pods(&controller).await.map_err(Into::into),
            purge_sessions(&controller).await.map_err(Into::into),
            controller.blobs.collect_garbage().await,
        ];
        for error in results.into_iter().filter_map(Result::err) {
            tracing::warn!(%error, "cannot sweep");
        }
        tokio::select! {
            _ = timeout(PERIOD, controller.sweep_wanted.notified()) => {}
            () = controller.hub.deletions.notified() => {
                controller.tenants.all().iter().for_each(|tenant| controller.fleet(tenant).stir());
            }
        }
    }
}

async fn expire(controller: &Controller) -> store::Result<()> {
    let (ledger, retention) = (&controller.ledger, &controller.config.retention);
    let ago = |seconds: u32| store::now() - i64::from(seconds) * 1000;
    ledger.purge_hidden(ago(retention.unstored_seconds)).await?;
    ledger.expire_sessions(false, ago(retention.unstored_seconds)).await?;
    if retention.session_seconds > 0 {
        ledger.expire_sessions(true, ago(retention.session_seconds)).await?;
    }
    for (tenant, id) in ledger.expired_uploads().await? {
        if id.starts_with(BUNDLE_PREFIX)
            && controller.tenants.get(&tenant).is_none_or(|tenant| may_use_bundle(&tenant, &id))
        {
            ledger.prolong_upload(&tenant, &id, retention.upload_seconds).await?;
        } else {
            ledger.delete_owner(&id).await?;
        }
    }
    ledger.expire_memories().await?;
    ledger.forget_old_ids().await
}

/// A harness that cannot be seen or read may use any.
fn may_use_bundle(tenant: &Tenant, id: &str) -> bool {
    let uses = |harness: &Harness| harness.spec.bundles().any(|bundle| bundle == id);
    tenant.harnesses.synced().now_or_never().is_none()
        || tenant.harnesses.store.find(|guarded| guarded.0.as_ref().map_or(true, uses)).is_some()
}

async fn delete_unbound_pods(controller: &Controller) -> store::Result<()> {
    // A Pod is in a pool or in the ledger before it exists, and in the ledger before it leaves a pool.
    let tenants = controller.tenants.all();
    let views: Vec<_> = tenants
        .iter()
        .filter_map(|tenant| Some((tenant, tenant.pods.store.state(), controller.fleet(tenant).warm_pods()?)))
        .collect();
    let (bound, busy) = (controller.ledger.bound_pods().await?, controller.hub.busy_sessions());
    // The Pods in a successor's pools would look unwanted.
    if controller.ledger.is_superseded().await? {
        return Ok(());
    }
    for (tenant, pods, warm) in views {
        for pod in pods.iter().filter(|pod| pod.metadata.deletion_timestamp.is_none()) {
            match bound.get(&pod.name_any()) {
                Some(session_id) => pod::mark(tenant, &pod.name_any(), session_id, busy.contains(session_id)).await,
                None if warm.contains(&pod.name_any()) => {}
                None => pod::delete(tenant, &pod.name_any()).await,
            }
        }
    }
    Ok(())
}

async fn purge_sessions(controller: &Controller) -> store::Result<()> {
    for id in controller.ledger.purgeable_sessions().await? {
        let mut is_clear = true;
        for turn in controller.ledger.turns_of(&id).await? {
            if let Some(tenant) = controller.tenants.get(&turn.tenant) {
                is_clear &= clear_resource(&tenant, &turn).await;
            }
        }
        if is_clear {
            controller.ledger.purge_session(&id).await?;
        }
    }
    Ok(())
}

/// Whether the turn's resource can do without it. An applied task that does not show its end yet
/// could run again.
async fn clear_resource(tenant: &Tenant, turn: &Turn) -> bool {
    if tenant.tasks.synced().now_or_never().is_none() {
        return false;
    }
    let Some(task) = tenant.tasks.get(&turn.task_name).filter(|task| task.uid() == turn.task_uid) else { return true };
    if turn.applied {
        return task.0.as_ref().map_or(true, |task| task.phase().is_some_and(Phase::is_terminal));
    }
    let deleted = call(tenant.tasks.api.delete(&turn.task_name, &DeleteParams::default())).await;
    deleted.err().is_none_or(|error| status_code(&error) == Some(404))
}
