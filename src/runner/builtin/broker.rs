//! What the engine gets from the broker, through the relay: grants, memory and search.

use std::time::Duration;

use async_trait::async_trait;
use serde::de::DeserializeOwned;

use crate::engine::memory::{Answer, MemoryStore, Operation};
use crate::engine::search::{self, Query, Results, Search};
use crate::engine::{GrantSource, ToolLists};
use crate::provider::{error_body, error_message};

const GRANTS_TIMEOUT: Duration = Duration::from_secs(2);
const MEMORY_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Broker {
    pub http: reqwest::Client,
    /// Of the relay's `/engine`.
    pub url: String,
    /// The grants that follow from the harness's other settings.
    pub implied: Vec<String>,
}

async fn ask<T: DeserializeOwned>(request: reqwest::RequestBuilder, time_limit: Duration) -> anyhow::Result<T> {
    let answer = request.timeout(time_limit).send().await.map_err(reqwest::Error::without_url)?;
    let status = answer.status();
    if !status.is_success() {
        anyhow::bail!(
            error_message(&error_body(answer).await).unwrap_or_else(|| format!("the broker answered HTTP {status}"))
        );
    }
    Ok(answer.json().await?)
}

#[async_trait]
impl GrantSource for Broker {
    async fn current(&self) -> Option<ToolLists> {
        let mut lists: ToolLists = ask(self.http.get(format!("{}/grants", self.url)), GRANTS_TIMEOUT).await.ok()?;
        lists.tools.extend(self.implied.iter().cloned());
        Some(lists)
    }
}

#[async_trait]
impl MemoryStore for Broker {
    async fn apply(&self, operation: Operation) -> anyhow::Result<Answer> {
        ask(self.http.post(format!("{}/memory", self.url)).json(&operation), MEMORY_TIMEOUT).await
    }
}

#[async_trait]
impl Search for Broker {
    async fn search(&self, query: &Query) -> anyhow::Result<Results> {
        ask(self.http.post(format!("{}/search", self.url)).json(query), search::TIMEOUT).await
    }
}
