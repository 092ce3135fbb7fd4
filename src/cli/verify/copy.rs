//! A temporary copy of a `Harness`, for a check that needs a setting which the harness lacks.
//!
//! It is made through Kubernetes, since the API writes only some of a harness's fields.

use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use kube::api::{DeleteParams, DynamicObject, ListParams, PostParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::subject::Subject;
use crate::cli::catalog::name_of;
use crate::cli::client::Client;
use crate::cli::connection::{MAKER, Target};
use crate::cli::installation::{custom_resources, explain};
use crate::cli::text;
use crate::net::Backoff;

const NAME_PREFIX: &str = "uhpctl-verify-";
const READY_WITHIN: Duration = Duration::from_secs(30);
/// An older copy is one whose command was killed.
const LIFETIME: SignedDuration = SignedDuration::from_hours(24);

pub struct HarnessCopy {
    harnesses: Api<DynamicObject>,
    name: String,
}

pub fn is_copy(harness: &Value) -> bool {
    name_of(harness).starts_with(NAME_PREFIX)
}

impl HarnessCopy {
    pub async fn create(target: &Target, subject: &Subject, changes: &Value) -> anyhow::Result<Self> {
        let namespace = subject.manifest["metadata"]["namespace"].as_str().context("the server shows no manifest")?;
        let harnesses = custom_resources(&target.cluster().await?, namespace, "Harness", "harnesses");
        let refused = |error| anyhow!(explain(&error));
        let original = harnesses.get(subject.name()).await.map_err(refused)?;
        let created_at = original.creation_timestamp().map(|time| time.0.as_millisecond());
        ensure!(subject.harness["createdAt"].as_i64() == created_at, "the kubeconfig is for another cluster");
        delete_abandoned(&harnesses).await;

        let copy = serde_json::from_value(json!({
            "apiVersion": subject.manifest["apiVersion"],
            "kind": subject.manifest["kind"],
            "metadata": {"generateName": NAME_PREFIX, "labels": {"app.kubernetes.io/managed-by": MAKER}},
            "spec": changed(&original.data["spec"], changes),
        }))?;
        let name = harnesses.create(&PostParams::default(), &copy).await.map_err(refused)?.name_any();
        Ok(Self { harnesses, name })
    }

    /// Returns its id.
    pub async fn await_ready(&self, client: &Client) -> anyhow::Result<String> {
        let judged = async {
            let mut backoff = Backoff::up_to(Duration::from_millis(500));
            loop {
                match client.get(&["harnesses", &self.name]).await {
                    Ok(harness) if harness["uhpop_status"]["reason"] != "Pending" => return harness,
                    _ => backoff.pause().await,
                }
            }
        };
        let Ok(harness) = tokio::time::timeout(READY_WITHIN, judged).await else {
            bail!("the operator did not take it up");
        };
        let status = &harness["uhpop_status"];
        ensure!(status["ready"] == true, "that is not ready: {}", text(&status["message"]).trim_end_matches('.'));
        Ok(text(&harness["id"]).to_owned())
    }

    pub async fn delete(&self) -> anyhow::Result<()> {
        match self.harnesses.delete(&self.name, &DeleteParams::default()).await {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
            deleted => deleted.map(drop).map_err(|error| anyhow!("harness {}: {}", self.name, explain(&error))),
        }
    }
}

async fn delete_abandoned(harnesses: &Api<DynamicObject>) {
    let ours = ListParams::default().labels(&format!("app.kubernetes.io/managed-by={MAKER}"));
    let now = Timestamp::now().as_second();
    for copy in harnesses.list_metadata(&ours).await.into_iter().flatten() {
        if copy.creation_timestamp().is_some_and(|made| now - made.0.as_second() > LIFETIME.as_secs()) {
            let _ = harnesses.delete(&copy.name_any(), &DeleteParams::default()).await;
        }
    }
}

/// The copy keeps no warm Pods, clones and pushes nothing, and does not share the original's display name.
fn changed(spec: &Value, changes: &Value) -> Value {
    let mut spec = spec.clone();
    merge(&mut spec, &json!({"pool": null, "git": null, "displayName": null}));
    merge(&mut spec, changes);
    spec
}

/// As a JSON merge patch, except that it leaves no empty object: only `builtin` may have `engine`.
fn merge(value: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else { return *value = patch.clone() };
    let mut fields = value.as_object().cloned().unwrap_or_default();
    for (name, change) in changes {
        let mut field = fields.remove(name).unwrap_or_default();
        merge(&mut field, change);
        if !field.is_null() {
            fields.insert(name.clone(), field);
        }
    }
    *value = if fields.is_empty() { Value::Null } else { fields.into() };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_keeps_all_that_is_not_changed() {
        let changes = json!({"hitlEnabled": true, "engine": {"permissionRules": null}});
        let cli = json!({"base": "codex", "pool": {"warm": 2}, "git": {"push": true}, "env": [{"name": "A"}]});
        assert_eq!(changed(&cli, &changes), json!({"base": "codex", "env": [{"name": "A"}], "hitlEnabled": true}));
        let builtin = json!({"base": "builtin", "engine": {"permissionRules": [{}], "cacheControl": {}}});
        assert_eq!(changed(&builtin, &changes)["engine"], json!({"cacheControl": {}}));
    }
}
