//! Searching the web, for the tools `websearch` and `codesearch`.

use std::time::Duration;

use anyhow::Context;
use async_trait::async_trait;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::http::{self, Http};
use crate::text::clip;

/// How long a search may take.
pub const TIMEOUT: Duration = Duration::from_secs(30);
/// The most hits that a search gives.
pub const MAX_HITS: u32 = 20;
const MAX_SNIPPET_BYTES: usize = 2000;
const MAX_ANSWER_BYTES: usize = 8 << 20;

/// What a search is about.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    /// Anything.
    #[default]
    Web,
    /// Programming: documentation, examples and answers.
    Code,
}

/// A search.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Query {
    /// The words to look for.
    pub text: String,
    /// What they are about.
    pub topic: Topic,
    /// How many hits are wanted.
    pub limit: u32,
}

/// A page that was found.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Hit {
    /// Its title.
    pub title: String,
    /// Its address.
    pub url: String,
    /// Some of its text.
    pub snippet: String,
}

/// What a search gives.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Results {
    /// The best first.
    pub hits: Vec<Hit>,
}

/// Answers searches.
#[async_trait]
pub trait Search: Send + Sync {
    /// Makes one attempt.
    async fn search(&self, query: &Query) -> anyhow::Result<Results>;
}

/// The services that [`SearchClient`] speaks to.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SearchKind {
    /// An instance that has the format `json` enabled.
    Searxng,
    /// Exa's REST API, at `https://api.exa.ai`.
    Exa,
}

/// A client for SearXNG or Exa.
pub struct SearchClient {
    kind: SearchKind,
    url: Url,
    key: Option<String>,
    http: Http,
}

impl SearchClient {
    /// `url` may have or lack the final `/search`. SearXNG gets the key as a bearer token.
    pub fn new(kind: SearchKind, mut url: Url, key: Option<String>) -> Self {
        let base = url.path().trim_end_matches('/');
        url.set_path(&format!("{}/search", base.strip_suffix("/search").unwrap_or(base)));
        Self { kind, url, key, http: Http::default() }
    }

    fn request(&self, query: &Query, limit: u32) -> anyhow::Result<reqwest::RequestBuilder> {
        let mut url = self.url.clone();
        let is_code = query.topic == Topic::Code;
        let (request, key) = match self.kind {
            SearchKind::Searxng => {
                let category = if is_code { "it" } else { "general" };
                url.query_pairs_mut().extend_pairs([("q", &*query.text), ("format", "json"), ("categories", category)]);
                let key = self.key.as_ref().map(|key| ("authorization", format!("Bearer {key}")));
                (self.http.request(Method::GET, url.as_str())?, key)
            }
            SearchKind::Exa => {
                let text = if is_code {
                    format!("Code examples and documentation: {}", query.text)
                } else {
                    query.text.clone()
                };
                let body = json!({"query": text, "numResults": limit, "contents": {"text": {"maxCharacters": MAX_SNIPPET_BYTES}}});
                (
                    self.http.request(Method::POST, url.as_str())?.json(&body),
                    self.key.clone().map(|key| ("x-api-key", key)),
                )
            }
        };
        Ok(key.into_iter().fold(request, |request, (name, value)| request.header(name, value)).timeout(TIMEOUT))
    }
}

#[async_trait]
impl Search for SearchClient {
    async fn search(&self, query: &Query) -> anyhow::Result<Results> {
        let limit = query.limit.clamp(1, MAX_HITS);
        let answer = self.request(query, limit)?.send().await.map_err(http::plain)?;
        let body: Value = serde_json::from_slice(&http::body(answer, MAX_ANSWER_BYTES).await?)
            .context("the search service did not answer with JSON")?;
        let hit = |result: &Value| {
            let snippet = result["content"].as_str().or(result["text"].as_str()).unwrap_or_default();
            let title = clip(result["title"].as_str().unwrap_or_default(), 300);
            Some(Hit {
                title,
                url: result["url"].as_str()?.to_owned(),
                snippet: clip(snippet.trim(), MAX_SNIPPET_BYTES),
            })
        };
        let results = body["results"].as_array().context("the search service's answer has no results")?;
        Ok(Results { hits: results.iter().filter_map(hit).take(limit as usize).collect() })
    }
}
