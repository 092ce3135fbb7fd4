//! Pull requests at GitHub and GitLab.

use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use super::credential;
use crate::broker::Broker;
use crate::cluster::Tenant;
use crate::crd::{Forge, GitSpec, PullRequest};
use crate::redact::Redactor;
use crate::text::{clip, root_cause};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 1024 * 1024;
const MAX_LINK_BYTES: usize = 2048;

/// Its address follows from the repository's, so that no setting can send the token elsewhere.
pub struct ForgeApi<'a> {
    pub broker: &'a Broker,
    pub tenant: &'a Tenant,
    pub forge: Forge,
    pub repository: &'a Url,
    pub token: String,
}

/// Such as `owner/name`.
pub fn project(repository: &Url) -> &str {
    repository.path().trim_matches('/').trim_end_matches(".git")
}

impl ForgeApi<'_> {
    pub async fn call(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
        body: Option<Value>,
    ) -> Result<Value, String> {
        let origin = self.repository.origin().ascii_serialization();
        let root = match self.forge {
            Forge::GitHub if origin == "https://github.com" => "https://api.github.com".to_owned(),
            Forge::GitHub => format!("{origin}/api/v3"),
            Forge::GitLab => format!("{origin}/api/v4"),
        };
        let mut url = Url::parse(&format!("{root}/{path}")).map_err(|error| error.to_string())?;
        for (name, value) in query {
            url.query_pairs_mut().append_pair(name, value);
        }
        let reach = self.broker.catalog.reach(self.tenant, &url)?;
        let request =
            reach.client().await?.request(method, url).bearer_auth(&self.token).header("user-agent", "uhp-operator");
        let request = body.iter().fold(request, |request, body| request.json(body));
        let mut answer = request.timeout(TIMEOUT).send().await.map_err(|error| root_cause(&error))?;
        let mut bytes = Vec::new();
        while bytes.len() < MAX_ANSWER_BYTES
            && let Some(chunk) = answer.chunk().await.map_err(|error| root_cause(&error))?
        {
            bytes.extend_from_slice(&chunk);
        }
        if !answer.status().is_success() {
            let said = Redactor::new([self.token.clone()]).redact(&String::from_utf8_lossy(&bytes));
            return Err(format!("{:?} answered HTTP {}: {}", self.forge, answer.status().as_u16(), clip(&said, 400)));
        }
        serde_json::from_slice(&bytes).map_err(|_| format!("{:?} did not answer in JSON", self.forge))
    }
}

/// The link to the branch's open pull request, which is made if there is none.
pub async fn open_pull_request(
    broker: &Broker,
    tenant: &Tenant,
    spec: &GitSpec,
    asked: &PullRequest,
) -> Result<String, String> {
    let repository: Url =
        spec.url.as_ref().and_then(|url| url.parse().ok()).ok_or("the repository's URL is malformed")?;
    let token = credential::token(broker, tenant, spec, &repository).await?.ok_or("there is no credential")?;
    let api =
        ForgeApi { broker, tenant, forge: spec.forge().ok_or("git.forge is not set")?, repository: &repository, token };
    let (project, branch) = (project(&repository), spec.branch.as_deref().unwrap_or_default());
    let head = format!("{}:{branch}", project.split('/').next().unwrap_or_default());
    let (home, list, filter, link) = match api.forge {
        Forge::GitHub => (format!("repos/{project}"), "pulls", [("state", "open"), ("head", &head)], "html_url"),
        Forge::GitLab => (
            format!("projects/{}", utf8_percent_encode(project, NON_ALPHANUMERIC)),
            "merge_requests",
            [("state", "opened"), ("source_branch", branch)],
            "web_url",
        ),
    };
    let path = format!("{home}/{list}");
    let is_from_fork = |open: &&Value| open["source_project_id"] != open["target_project_id"];
    let open = api.call(Method::GET, &path, &filter, None).await?;
    let opened = match open.as_array().into_iter().flatten().find(|open| !is_from_fork(open)) {
        Some(open) => open.clone(),
        None => {
            let mut base = asked.base.as_ref();
            // A session may also start from a tag or a commit.
            if let Some(start) = spec.start.as_ref().filter(|start| base.is_none() && *start != branch) {
                let branches = if api.forge == Forge::GitHub { "branches" } else { "repository/branches" };
                let path = format!("{home}/{branches}/{}", utf8_percent_encode(start, NON_ALPHANUMERIC));
                base = match api.call(Method::GET, &path, &[], None).await {
                    Err(why) if why.contains("HTTP 404") => None,
                    found => found.map(|_| Some(start))?,
                };
            }
            let base = match base {
                Some(base) => json!(base),
                None => api.call(Method::GET, &home, &[], None).await?["default_branch"].take(),
            };
            let title =
                asked.title.as_deref().or(spec.commit_message.as_ref().and_then(|message| message.lines().next()));
            let (title, text, is_draft) = (
                clip(title.unwrap_or(branch), 240),
                asked.body.as_deref().unwrap_or_default(),
                asked.draft == Some(true),
            );
            let body = match api.forge {
                Forge::GitHub => json!({"head": branch, "base": base, "title": title, "body": text, "draft": is_draft}),
                Forge::GitLab => {
                    let title = if is_draft { format!("Draft: {title}") } else { title };
                    json!({"source_branch": branch, "target_branch": base, "title": title, "description": without_quick_actions(text)})
                }
            };
            api.call(Method::POST, &path, &[], Some(body)).await?
        }
    };
    let is_link =
        |link: &&str| link.len() <= MAX_LINK_BYTES && (link.starts_with("https://") || link.starts_with("http://"));
    opened[link].as_str().filter(is_link).map(str::to_owned).ok_or_else(|| "the answer has no link".to_owned())
}

/// GitLab carries out a line such as `/merge`, with the token's rights. It drops carriage returns before it looks.
fn without_quick_actions(text: &str) -> String {
    let escaped =
        |line: &str| if line.trim_start().starts_with('/') { line.replacen('/', "\\/", 1) } else { line.to_owned() };
    text.replace('\r', "").split('\n').map(escaped).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_description_stays_text() {
        assert_eq!(super::without_quick_actions("/merge\r\na/b\n\r/approve"), "\\/merge\na/b\n\\/approve");
    }
}
