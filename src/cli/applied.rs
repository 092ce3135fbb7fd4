//! Reads `HarnessTask` resources by name. They come from Kubernetes, since the API knows only tasks that were admitted.

use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use kube::Api;
use kube::api::{DynamicObject, Patch, PatchParams};
use serde_json::{Value, json};

use super::client::{Client, TIMEOUT};
use super::connection::Target;
use super::installation::{custom_resources, explain};
use super::output::{self, one_line};
use super::{follow, items, text};

const POLL_PERIOD: Duration = Duration::from_millis(500);
/// How long the operator may take to give a new task its status.
const STATUS_LAG: Duration = Duration::from_secs(5);

pub struct AppliedTask {
    api: Api<DynamicObject>,
    pub name: String,
    /// As it was last read.
    pub status: Value,
}

impl AppliedTask {
    /// Looks in the credential's tenant, whatever the kubeconfig's namespace is. The error says why there is none.
    pub async fn find(client: &Client, target: &Target, name: &str) -> anyhow::Result<Self> {
        let read = async {
            let caller = client.get(&["auth"]).await?;
            let tenant = caller["principal"]["tenant"].as_str().context("the server names no tenant")?.to_owned();
            let api = custom_resources(&target.cluster().await?, &tenant, "HarnessTask", "harnesstasks");
            let found = answered(api.get_opt(name)).await?;
            anyhow::Ok((tenant, api, found))
        };
        let (tenant, api, found) = read.await.context("tasks cannot be looked up by name")?;
        let found = found.with_context(|| format!("namespace '{tenant}' has no task of that name"))?;
        let mut task = Self { api, name: name.to_owned(), status: found.data["status"].clone() };
        let started = Instant::now();
        while task.phase().is_empty() && started.elapsed() < STATUS_LAG && task.refresh().await? {}
        Ok(task)
    }

    pub fn phase(&self) -> &str {
        text(&self.status["phase"])
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase(), "Completed" | "Incomplete" | "Failed" | "Cancelled")
    }

    pub fn response_id(&self) -> Option<&str> {
        self.status["responseId"].as_str()
    }

    /// Its name and phase, with what it waits for or why it ended.
    pub fn summary(&self) -> String {
        let Self { name, status, .. } = self;
        let Some(condition) = items(&status["conditions"]).iter().find(|each| each["type"] == "Succeeded") else {
            return format!("{name} has no status yet. If that lasts, try 'uhpctl doctor'.");
        };
        let phase = self.phase();
        let reason = text(&condition["reason"]);
        let reason = if reason == phase { String::new() } else { format!(" ({reason})") };
        one_line(&format!("{name} is {phase}{reason}: {}", text(&condition["message"])))
    }

    /// Reads it until it is done, and notes each reason for which it is pending. False if it was deleted before that.
    pub async fn watch(&mut self, is_done: impl Fn(&Self) -> bool) -> anyhow::Result<bool> {
        let mut noted = String::new();
        while !is_done(self) {
            if matches!(self.phase(), "" | "Pending") && self.summary() != noted {
                noted = self.summary();
                output::note(&noted);
            }
            if !self.refresh().await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// For a task without a response, which the API cannot cancel.
    pub async fn cancel(&mut self) -> anyhow::Result<()> {
        if !self.has_ended() {
            let patch = Patch::Merge(json!({"spec": {"cancel": true}}));
            let patched = answered(self.api.patch(&self.name, &PatchParams::default(), &patch)).await;
            patched.with_context(|| format!("cannot cancel {}", self.name))?;
        }
        let started = Instant::now();
        while !self.has_ended() && started.elapsed() < STATUS_LAG && self.refresh().await? {}
        Ok(())
    }

    /// Reads it again after a pause, through an outage of the API server. False if it has been deleted.
    async fn refresh(&mut self) -> anyhow::Result<bool> {
        let started = Instant::now();
        loop {
            tokio::time::sleep(POLL_PERIOD).await;
            match answered(self.api.get_opt(&self.name)).await {
                Ok(Some(task)) => {
                    self.status = task.data["status"].clone();
                    return Ok(true);
                }
                Ok(None) => return Ok(false),
                Err(_) if started.elapsed() < follow::TIMEOUT => {}
                Err(error) => return Err(error.context(format!("cannot read {}", self.name))),
            }
        }
    }
}

async fn answered<T>(call: impl Future<Output = kube::Result<T>>) -> anyhow::Result<T> {
    let answer = tokio::time::timeout(TIMEOUT, call).await.map_err(|_| anyhow!("Kubernetes does not answer"))?;
    answer.map_err(|error| anyhow!(explain(&error)))
}
