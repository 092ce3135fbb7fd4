//! Deletes the sessions, uploads, facts, deliveries, firings, tokens, model calls and ids that have outlived their time,
//! and ends the builds that have.

use futures::FutureExt;

use super::Collector;
use crate::cluster::Tenant;
use crate::crd::{BUNDLE_PREFIX, Harness};
use crate::{environments, store};

impl Collector {
    pub(super) async fn apply_retention(&self) -> store::Result<()> {
        let ledger = self.term.ledger();
        let retention = &self.config.retention;
        let ago = |seconds: u32| store::now() - i64::from(seconds) * 1000;
        ledger.purge_hidden(ago(retention.unstored_seconds)).await?;
        ledger.expire_sessions(false, ago(retention.unstored_seconds)).await?;
        if retention.session_seconds > 0 {
            ledger.expire_sessions(true, ago(retention.session_seconds)).await?;
        }
        for (tenant, id) in ledger.expired_uploads().await? {
            if id.starts_with(BUNDLE_PREFIX)
                && self.tenants.get(&tenant).is_none_or(|tenant| may_use_bundle(&tenant, &id))
            {
                ledger.prolong_upload(&tenant, &id, retention.upload_seconds).await?;
            } else {
                ledger.delete_owner(&id).await?;
            }
        }
        // The scheduler suspends idle sessions, but only those of namespaces that are still tenants.
        for pod in ledger.pods_unused_since(ago(self.config.sessions.idle_seconds)).await? {
            if pod.is_idle && self.tenants.get(&pod.tenant).is_none() {
                self.term.unbind_idle_pod(&pod).await?;
            }
        }
        for (tenant, environment_id, turn_id) in ledger.abandoned_builds().await? {
            environments::builds::finish(ledger, &tenant, &environment_id, &turn_id).await?;
        }
        ledger.expire_old_facts().await?;
        ledger.expire_deliveries().await?;
        ledger.expire_firings().await?;
        ledger.expire_threads().await?;
        ledger.expire_oauth_tokens().await?;
        ledger.expire_model_calls().await?;
        ledger.expire_sign_outs().await?;
        ledger.forget_old_ids().await
    }
}

/// Whether any of the tenant's harnesses may use the bundle. One that cannot be seen or read may use any.
fn may_use_bundle(tenant: &Tenant, id: &str) -> bool {
    let uses = |harness: &Harness| harness.spec.bundles().any(|bundle| bundle == id);
    tenant.harnesses.synced().now_or_never().is_none()
        || tenant.harnesses.store.find(|guarded| guarded.0.as_ref().map_or(true, uses)).is_some()
}
