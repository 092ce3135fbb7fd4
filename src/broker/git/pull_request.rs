//! Records the runner's push, and opens or finds its pull request.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use url::Url;

use super::description::default_body;
use crate::broker::storage::receive;
use crate::broker::{Broker, BrokerError};
use crate::cluster::Tenant;
use crate::crd::{Forge, GitSpec, PullRequest};
use crate::forge::{ForgeApi, ForgeError, Repository, project, without_quick_actions};
use crate::link::{Fact, Publication, Pushed, is_object_id};
use crate::text::clip;

/// Enough for a summary and a check's output in which JSON escapes every byte.
const MAX_REPORT_BYTES: usize = 256 * 1024;
const MAX_LINK_BYTES: usize = 2048;
/// Of Gitea's open pull requests, which come 50 at a time at most.
const MAX_PAGES: u32 = 40;

pub async fn pushed(State(broker): State<Arc<Broker>>, headers: HeaderMap, body: Body) -> Result<(), BrokerError> {
    let turn = broker.authorize(&headers).await?;
    let tenant = broker.tenants.get(&turn.turn.tenant).ok_or_else(BrokerError::turn_over)?;
    let _alone = broker.semaphores.acquire(&format!("pushed {}", turn.turn.id), 1, 1).await;
    let pushed = serde_json::from_slice::<Pushed>(&receive(body, MAX_REPORT_BYTES).await?)
        .ok()
        .filter(|pushed| is_object_id(&pushed.commit));
    let (pushed, plan) = pushed
        .zip(turn.turn.plan.git.as_ref().filter(|plan| plan.spec.push == Some(true) || plan.published.is_some()))
        .ok_or_else(|| BrokerError::new(StatusCode::BAD_REQUEST, "The task has no such push.".into()))?;
    let spec = &plan.spec;
    let known = turn.committed().await.findings.git;
    let asked = spec.pull_request.as_ref().filter(|_| spec.push == Some(true));
    if known.as_ref().is_some_and(|known| asked.is_none() || known.pull_request_url.is_some()) {
        return Ok(());
    }
    let mut publication = known.clone().unwrap_or(Publication {
        branch: spec.branch.clone().unwrap_or_default(),
        commit: pushed.commit.clone(),
        pull_request_url: None,
    });
    if asked.is_some() && known.is_none() {
        turn.post_and_wait(Fact::Published(publication.clone())).await;
    }

    let repository = spec.url.as_ref().and_then(|url| url.parse().ok());
    let link = async {
        let repository = repository.as_ref().ok_or("the repository's URL is malformed")?;
        let pulls = PullRequests::of(&broker, &tenant, spec, repository).await?;
        match (pulls.find().await?, asked) {
            (None, Some(asked)) => {
                let site = broker.config.api.public_url.trim_end_matches('/');
                let session_url = format!("{site}/console/#/sessions/{}", turn.turn.session_id);
                let body = asked.body.clone().unwrap_or_else(|| default_body(&pushed, &session_url));
                pulls.open(asked, &body).await.map(Some)
            }
            (found, _) => Ok(found),
        }
    };
    publication.pull_request_url = match link.await {
        Ok(link) => link,
        Err(why) if asked.is_some() => {
            let message = format!("The branch was pushed, but no pull request was opened: {why}");
            return Err(BrokerError::new(StatusCode::UNPROCESSABLE_ENTITY, message));
        }
        Err(_) => plan.published.as_ref().and_then(|earlier| earlier.pull_request_url.clone()),
    };
    turn.post_and_wait(Fact::Published(publication)).await;
    Ok(())
}

/// Those of one branch.
struct PullRequests<'a> {
    api: ForgeApi<'a>,
    spec: &'a GitSpec,
    branch: &'a str,
    /// The repository's path in the API.
    home: String,
}

impl<'a> PullRequests<'a> {
    async fn of(
        broker: &'a Broker,
        tenant: &'a Tenant,
        spec: &'a GitSpec,
        repository: &'a Url,
    ) -> Result<Self, ForgeError> {
        let forge = spec.forge().ok_or("git.forge is not set")?;
        let Repository { api, home, .. } = broker.forges.repository(tenant, forge, spec, repository).await?;
        Ok(Self { api, spec, branch: spec.branch.as_deref().unwrap_or_default(), home })
    }

    /// The link to the open one.
    async fn find(&self) -> Result<Option<String>, ForgeError> {
        let found = match self.api.forge {
            Forge::GitHub => {
                let owner = project(self.api.repository).split('/').next().unwrap_or_default();
                self.api
                    .list(&self.path(), &[("state", "open"), ("head", &format!("{owner}:{}", self.branch))])
                    .await?
                    .into_iter()
                    .next()
            }
            Forge::GitLab => {
                let open = self.api.list(&self.path(), &[("state", "opened"), ("source_branch", self.branch)]).await?;
                open.into_iter().find(|open| open["source_project_id"] == open["target_project_id"])
            }
            Forge::Gitea | Forge::Forgejo => self.search().await?,
        };
        found.map(|found| self.link(&found)).transpose()
    }

    /// Gitea cannot list them by branch, and its settings may make a page shorter than was asked.
    async fn search(&self) -> Result<Option<Value>, ForgeError> {
        let is_ours =
            |open: &Value| open["head"]["ref"] == self.branch && open["head"]["repo_id"] == open["base"]["repo_id"];
        for page in 1..=MAX_PAGES {
            let open =
                self.api.list(&self.path(), &[("state", "open"), ("limit", "50"), ("page", &page.to_string())]).await?;
            if open.is_empty() || open.iter().any(is_ours) {
                return Ok(open.into_iter().find(is_ours));
            }
        }
        Ok(None)
    }

    async fn open(&self, asked: &PullRequest, text: &str) -> Result<String, ForgeError> {
        let branch = self.branch;
        let base = self.base(asked).await?;
        let is_draft = asked.draft == Some(true);
        let subject = self.spec.commit_message.as_ref().and_then(|message| message.lines().next());
        let title = asked.title.as_deref().or(subject).filter(|title| !title.trim().is_empty());
        let title = clip(title.unwrap_or(branch), 240);
        let marked = |mark: &str| if is_draft { format!("{mark}: {title}") } else { title.clone() };
        let body = match self.api.forge {
            Forge::GitHub => json!({"head": branch, "base": base, "title": title, "body": text, "draft": is_draft}),
            Forge::GitLab => {
                json!({"source_branch": branch, "target_branch": base, "title": marked("Draft"), "description": without_quick_actions(text)})
            }
            Forge::Gitea | Forge::Forgejo => {
                json!({"head": branch, "base": base, "title": marked("WIP"), "body": text})
            }
        };
        self.link(&self.api.call(Method::POST, &self.path(), &[], Some(body)).await?)
    }

    async fn base(&self, asked: &PullRequest) -> Result<Value, ForgeError> {
        if let Some(base) = &asked.base {
            return Ok(json!(base));
        }
        if let Some(start) = self.spec.start.as_ref().filter(|start| *start != self.branch) {
            let branches = if self.api.forge == Forge::GitLab { "repository/branches" } else { "branches" };
            let path = format!("{}/{branches}/{}", self.home, utf8_percent_encode(start, NON_ALPHANUMERIC));
            match self.api.call(Method::GET, &path, &[], None).await {
                // A session may also start from a tag or a commit.
                Err(why) if why.is_not_found() => {}
                found => return found.map(|_| json!(start)),
            }
        }
        Ok(self.api.call(Method::GET, &self.home, &[], None).await?["default_branch"].clone())
    }

    fn path(&self) -> String {
        format!("{}/{}", self.home, if self.api.forge == Forge::GitLab { "merge_requests" } else { "pulls" })
    }

    fn link(&self, pull_request: &Value) -> Result<String, ForgeError> {
        let link = &pull_request[if self.api.forge == Forge::GitLab { "web_url" } else { "html_url" }];
        let is_link =
            |link: &&str| link.len() <= MAX_LINK_BYTES && (link.starts_with("https://") || link.starts_with("http://"));
        link.as_str().filter(is_link).map(str::to_owned).ok_or_else(|| "the answer has no link".into())
    }
}
