//! A request's `uhpop_git`. It has no field for a credential.

use serde::Deserialize;

/// A task's git settings, laid over the harness's. A `url` that the harness does not serve gets no credential.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct GitRequest {
    pub url: Option<String>,
    #[serde(rename = "ref")]
    pub start: Option<String>,
    pub push: Option<bool>,
    pub branch: Option<String>,
    pub commit_message: Option<String>,
    pub pull_request: Option<PullRequestAsked>,
    pub author: Option<AuthorAsked>,
    pub hooks: Option<bool>,
    pub submodules: Option<bool>,
    pub require_check: Option<bool>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct AuthorAsked {
    pub name: String,
    pub email: String,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "operator", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct PullRequestAsked {
    pub title: Option<String>,
    pub body: Option<String>,
    pub base: Option<String>,
    pub draft: Option<bool>,
}
