//! Calls to the API of GitHub, GitLab, Gitea or Forgejo.

use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde_json::Value;
use url::Url;

use crate::catalog::Catalog;
use crate::cluster::Tenant;
use crate::crd::Forge;
use crate::link::repository_stem;
use crate::redact::Redactor;
use crate::text::{clip, root_cause};

const TIMEOUT: Duration = Duration::from_secs(30);
/// Enough for a page of pull requests with long descriptions.
const MAX_ANSWER_BYTES: usize = 4 * 1024 * 1024;

/// Its address follows from the repository's, so that no setting can send the token elsewhere.
pub struct ForgeApi<'a> {
    pub catalog: &'a Catalog,
    pub tenant: &'a Tenant,
    pub forge: Forge,
    pub repository: &'a Url,
    pub token: String,
    /// The path under which the forge is served, such as `/git`.
    pub prefix: &'a str,
}

/// Why a call did not succeed.
#[derive(Debug, thiserror::Error)]
#[error("{message}{quoted}")]
pub struct ForgeError {
    /// `None` if the forge did not answer.
    pub status: Option<StatusCode>,
    pub message: String,
    /// What the forge said, after a colon. It can differ between two answers that mean the same.
    quoted: String,
}

impl ForgeError {
    pub fn is_not_found(&self) -> bool {
        self.status == Some(StatusCode::NOT_FOUND)
    }

    pub(super) fn with_advice(self, advice: &str) -> Self {
        Self { message: format!("{advice}. {}", self.message), ..self }
    }
}

impl From<String> for ForgeError {
    fn from(message: String) -> Self {
        Self { status: None, message, quoted: String::new() }
    }
}

impl From<&str> for ForgeError {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

/// Such as `owner/name`.
pub fn project(repository: &Url) -> &str {
    repository.path().trim_matches('/').trim_end_matches(".git")
}

/// The path under which Gitea or Forgejo is served, such as `/git`, and the repository's `owner/name`.
pub fn split_gitea_path(repository: &Url) -> (&str, &str) {
    let path = repository_stem(repository.path());
    let owner = path.rmatch_indices('/').nth(1).map_or(0, |(start, _)| start);
    (&path[..owner], path[owner..].trim_start_matches('/'))
}

/// Each way to read a GitLab repository's path as a prefix and a project. Groups nest, so only GitLab can tell.
pub fn gitlab_splits(repository: &Url) -> Vec<(&str, &str)> {
    const MAX_PREFIX_SEGMENTS: usize = 2;
    let path = repository_stem(repository.path());
    let splits = path.match_indices('/').map(|(start, _)| (&path[..start], &path[start + 1..]));
    splits.filter(|(_, project)| project.contains('/')).take(MAX_PREFIX_SEGMENTS + 1).collect()
}

fn api_root(forge: Forge, repository: &Url, prefix: &str) -> String {
    let origin = repository.origin().ascii_serialization();
    let host = repository.host_str().unwrap_or_default();
    match forge {
        Forge::GitHub
            if origin == "https://github.com" || (origin.starts_with("https://") && origin.ends_with(".ghe.com")) =>
        {
            format!("https://api.{host}")
        }
        Forge::GitHub => format!("{origin}/api/v3"),
        Forge::GitLab => format!("{origin}{prefix}/api/v4"),
        Forge::Gitea | Forge::Forgejo => format!("{origin}{prefix}/api/v1"),
    }
}

/// The start of a body, up to about `max_bytes`.
pub async fn read(mut answer: reqwest::Response, max_bytes: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    while bytes.len() < max_bytes
        && let Some(chunk) = answer.chunk().await.map_err(|error| root_cause(&error))?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

impl ForgeApi<'_> {
    pub async fn call(
        &self,
        method: Method,
        path: &str,
        query: &[(&str, &str)],
        body: Option<Value>,
    ) -> Result<Value, ForgeError> {
        let root = api_root(self.forge, self.repository, self.prefix);
        let mut url = Url::parse(&format!("{root}/{path}")).map_err(|error| error.to_string())?;
        for (name, value) in query {
            url.query_pairs_mut().append_pair(name, value);
        }
        let reach = self.catalog.reach(self.tenant, &url)?;
        let request = reach.client().await?.request(method, url).bearer_auth(&self.token);
        let request = body.iter().fold(request, |request, body| request.json(body));
        let answer = request.timeout(TIMEOUT).send().await.map_err(|error| root_cause(&error))?;
        let status = answer.status();
        // GitHub may answer 403 for it.
        let headers = answer.headers();
        let is_rate_limit = status == StatusCode::FORBIDDEN
            && (headers.contains_key("retry-after")
                || headers.get("x-ratelimit-remaining").is_some_and(|left| left == "0"));
        let bytes = read(answer, MAX_ANSWER_BYTES).await?;
        if !status.is_success() {
            let said = Redactor::new([self.token.clone()]).redact(&String::from_utf8_lossy(&bytes));
            let message = format!("{} answered HTTP {}", self.forge, status.as_u16());
            let status = Some(if is_rate_limit { StatusCode::TOO_MANY_REQUESTS } else { status });
            return Err(ForgeError { status, message, quoted: format!(": {}", clip(&said, 400)) });
        }
        serde_json::from_slice(&bytes).map_err(|_| format!("{} did not answer in JSON", self.forge).into())
    }

    pub async fn list(&self, path: &str, query: &[(&str, &str)]) -> Result<Vec<Value>, ForgeError> {
        let listed = self.call(Method::GET, path, query, None).await?;
        serde_json::from_value(listed).map_err(|_| format!("{} did not answer with a list", self.forge).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_github_has_its_api() {
        for (host, root) in [
            ("github.com", "https://api.github.com"),
            ("acme.ghe.com", "https://api.acme.ghe.com"),
            ("git.example", "https://git.example/api/v3"),
        ] {
            assert_eq!(api_root(Forge::GitHub, &format!("https://{host}/a/b").parse().unwrap(), ""), root);
        }
    }

    #[test]
    fn a_gitlab_path_may_start_with_a_prefix_or_a_group() {
        let [short, long] =
            ["https://a.example/acme/shop", "https://a.example/x/acme/shop.git"].map(|url| url.parse().unwrap());
        assert_eq!(gitlab_splits(&short), [("", "acme/shop")]);
        assert_eq!(gitlab_splits(&long), [("", "x/acme/shop"), ("/x", "acme/shop")]);
    }

    #[test]
    fn gitea_may_be_served_under_a_path() {
        for (url, root) in [("https://a.example/acme/shop.git", ""), ("https://a.example/x/git/acme/shop/", "/x/git")] {
            assert_eq!(split_gitea_path(&url.parse().unwrap()), (root, "acme/shop"));
        }
    }
}
