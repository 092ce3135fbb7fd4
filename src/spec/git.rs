//! A session's repository.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SecretKeyRef;
use crate::link::{matches_repository, repository_stem};

/// An SSH URL passes, so that the operator can answer it with its HTTPS form.
const URL_PATTERN: &str =
    r"^(https?://[^/?#@\s]+/|(ssh|git|git\+ssh)://([^/@:\s]+@)?[^/@\s]+/|[^/@:\s]+@[^/@:\s]+:)[^?#\s]+$";

#[derive(Clone, Debug, Default, Deserialize, KubeSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[x_kube(
    validation = Rule::new("!(has(self.secretRef) && has(self.githubApp))").message("set secretRef or githubApp, not both"),
    validation = Rule::new("has(self.url) || has(self.repositories) || !(has(self.secretRef) || has(self.githubApp) || has(self.readOnly) || has(self.branchPrefix))")
        .message("secretRef, githubApp, readOnly and branchPrefix need url or repositories")
)]
pub struct GitSpec {
    /// The repository, over HTTP(S). A task that names another than its harness's gets the harness's credential only if it is among `repositories`.
    #[schemars(length(max = 2048), regex(pattern = URL_PATTERN))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The branch, tag or commit that a new session starts from. Defaults to the repository's default branch.
    #[schemars(length(min = 1, max = 255))]
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub start: Option<String>,
    /// How many commits of history to fetch. Defaults to all.
    #[schemars(range(min = 1, max = i32::MAX))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<u32>,
    /// An access token, from a Secret that has the label `uhp-operator.dev/use: harness`. It never enters a Pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretKeyRef>,
    /// The user name that goes with the token. Defaults to `x-access-token`.
    #[schemars(length(min = 1, max = 256))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    /// A GitHub App whose tokens are used instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub github_app: Option<GitHubApp>,
    /// The kind of server, for pull requests at a host other than github.com, gitlab.com, gitea.com and codeberg.org.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forge: Option<Forge>,
    /// What every pushed branch must start with. Defaults to `uhp/`.
    #[schemars(length(min = 1, max = 128))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch_prefix: Option<String>,
    /// More repositories that the agent may clone. Those at the same host get the credential.
    #[schemars(length(max = 32), inner(length(max = 2048), regex(pattern = URL_PATTERN)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read_only: Vec<String>,
    /// The repositories that the credential serves, such as `https://host/acme/*`, where `*` stands for any part of one name. A task may name one as its `url`, and its agent may read all.
    #[schemars(length(max = 32), inner(length(max = 2048), regex(pattern = URL_PATTERN)))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repositories: Vec<String>,
    /// Checks out the submodules. Defaults to true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub submodules: Option<bool>,
    /// The author of the session's commits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<GitAuthor>,
    /// Runs the repository's hooks when the changes are committed and pushed. Defaults to true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hooks: Option<bool>,
    /// Pushes nothing, and fails the task, unless its check passes. A task cannot turn its harness's off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub require_check: Option<bool>,
    /// Commits and pushes the changes when a task completes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub push: Option<bool>,
    /// The branch to push to. Defaults to the prefix and the session's id.
    #[schemars(length(min = 1, max = 255))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// Defaults to the pull request's title, or else to the first line of the prompt.
    #[schemars(length(min = 1, max = 16384))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit_message: Option<String>,
    /// Pushes, and opens a pull request unless the branch has an open one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequest>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GitHubApp {
    /// The App's id.
    pub app_id: i64,
    /// The id of its installation for the repository's owner.
    pub installation_id: i64,
    /// Its private key, from a Secret that has the label `uhp-operator.dev/use: harness`.
    pub private_key_ref: SecretKeyRef,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct GitAuthor {
    /// The name in each commit.
    #[schemars(length(min = 1, max = 256))]
    pub name: String,
    /// The email address in each commit.
    #[schemars(length(min = 1, max = 256))]
    pub email: String,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum Forge {
    GitHub,
    GitLab,
    Gitea,
    Forgejo,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct PullRequest {
    /// Defaults to the first line of the commit message.
    #[schemars(length(min = 1, max = 250))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Its description. Defaults to the agent's last message, the check's result and a link to the session.
    #[schemars(length(max = 65_536))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// The branch to merge into. Defaults to `ref`, or else to the repository's default branch.
    #[schemars(length(min = 1, max = 255))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// Opens it as a draft.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draft: Option<bool>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GitStatus {
    /// The branch that was pushed.
    pub branch: String,
    /// Its commit.
    pub commit: String,
    /// The link to its pull request.
    pub pull_request_url: Option<String>,
}

impl std::fmt::Display for Forge {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::GitHub => "GitHub",
            Self::GitLab => "GitLab",
            Self::Gitea => "Gitea",
            Self::Forgejo => "Forgejo",
        })
    }
}

impl GitSpec {
    pub fn secret(&self) -> Option<&SecretKeyRef> {
        self.secret_ref.as_ref().or(self.github_app.as_ref().map(|app| &app.private_key_ref))
    }

    pub fn branch_prefix(&self) -> &str {
        self.branch_prefix.as_deref().unwrap_or("uhp/")
    }

    /// The workspace's repository, then those that may only be read.
    pub fn urls(&self) -> impl Iterator<Item = &String> {
        self.url.iter().chain(&self.read_only)
    }

    pub fn has_url(&self, url: &str) -> bool {
        self.url.as_deref().is_some_and(|own| repository_stem(own) == repository_stem(url))
    }

    pub fn has_pattern_for(&self, url: &str) -> bool {
        self.repositories.iter().any(|pattern| matches_repository(pattern, url))
    }

    pub fn forge(&self) -> Option<Forge> {
        let url = url::Url::parse(self.url.as_ref().or(self.repositories.first())?).ok()?;
        self.forge.or(self.github_app.as_ref().map(|_| Forge::GitHub)).or(match url.host_str()? {
            "github.com" => Some(Forge::GitHub),
            "gitlab.com" => Some(Forge::GitLab),
            "gitea.com" => Some(Forge::Gitea),
            "codeberg.org" => Some(Forge::Forgejo),
            _ => None,
        })
    }
}
