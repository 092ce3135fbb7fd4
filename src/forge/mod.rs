//! GitHub, GitLab and Gitea: their APIs, the credentials for those, and what their webhooks say.

mod activity;
mod api;
mod credential;
mod issues;

pub use activity::{Activity, Remark, Sender, pull_request_key};
pub use api::{ForgeApi, ForgeError, project, read};
pub use credential::token;

use std::sync::Arc;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use url::Url;

use self::api::{gitlab_splits, split_gitea_path};
use self::credential::AppTokens;
use crate::catalog::Catalog;
use crate::cluster::Tenant;
use crate::crd::{Forge, GitSpec};
use crate::link::{matches_repository, repository_stem};

/// The way to any forge.
pub struct Forges {
    catalog: Arc<Catalog>,
    app_tokens: AppTokens,
}

/// One repository in its forge's API.
pub struct Repository<'a> {
    pub api: ForgeApi<'a>,
    /// Its path in the API.
    pub home: String,
    /// The credential is a GitHub App's, which is no user.
    is_app: bool,
}

impl Forges {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, app_tokens: AppTokens::default() }
    }

    /// Reaches the repository at `url` with the credential of `spec`.
    pub async fn repository<'a>(
        &'a self,
        tenant: &'a Tenant,
        forge: Forge,
        spec: &GitSpec,
        url: &'a Url,
    ) -> Result<Repository<'a>, ForgeError> {
        let token = token(self, tenant, spec, url).await?.ok_or("there is no credential")?;
        let mut api = ForgeApi { catalog: &self.catalog, tenant, forge, repository: url, token, prefix: "" };
        let home = match forge {
            Forge::GitHub => format!("repos/{}", project(url)),
            Forge::GitLab => locate_on_gitlab(&mut api).await,
            Forge::Gitea | Forge::Forgejo => {
                let (prefix, project) = split_gitea_path(url);
                api.prefix = prefix;
                format!("repos/{project}")
            }
        };
        Ok(Repository { api, home, is_app: spec.github_app.is_some() })
    }
}

/// Sets the prefix under which GitLab knows the repository, and returns the repository's path in the API.
async fn locate_on_gitlab(api: &mut ForgeApi<'_>) -> String {
    let home = |project: &str| format!("projects/{}", utf8_percent_encode(project, NON_ALPHANUMERIC));
    let splits = gitlab_splits(api.repository);
    if splits.len() > 1 {
        for (prefix, project) in splits {
            api.prefix = prefix;
            if api.call(Method::GET, &home(project), &[], None).await.is_ok() {
                return home(project);
            }
        }
    }
    api.prefix = "";
    home(project(api.repository))
}

/// The URL under which `spec` serves a project such as `acme/shop`, if it does.
///
/// The host is always the spec's. So an event cannot aim the credential, and a forge may call itself by another name.
pub fn url_of_project(spec: &GitSpec, project: &str) -> Option<Url> {
    let ending = format!("/{}", project.to_lowercase());
    let own = spec.url.clone().filter(|url| repository_stem(url).to_lowercase().ends_with(&ending));
    let by_pattern = |pattern: &String| {
        let start = repository_stem(pattern).rsplitn(project.split('/').count() + 1, '/').last()?;
        Some(format!("{start}/{project}")).filter(|url| matches_repository(pattern, url))
    };
    own.or_else(|| spec.repositories.iter().find_map(by_pattern))?.parse().ok()
}

/// GitLab carries out a line such as `/merge`, with the token's rights. It drops carriage returns before it looks.
pub fn without_quick_actions(text: &str) -> String {
    let escaped =
        |line: &str| if line.trim_start().starts_with('/') { line.replacen('/', "\\/", 1) } else { line.to_owned() };
    text.replace('\r', "").split('\n').map(escaped).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_text_for_gitlab_stays_text() {
        assert_eq!(without_quick_actions("/merge\r\na/b\n\r/approve"), "\\/merge\na/b\n\\/approve");
    }

    #[test]
    fn a_project_is_found_only_where_the_harness_has_it() {
        let spec = json!({"url": "https://a.example/Own/Shop.git", "repositories": ["https://b.example/git/acme/*"]});
        let spec = serde_json::from_value(spec).unwrap();
        for (project, url) in [
            ("own/shop", Some("https://a.example/Own/Shop.git")),
            ("acme/web", Some("https://b.example/git/acme/web")),
            ("other/web", None),
            ("acme/..", None),
            ("acme/web?x", None),
            ("c.example/git/acme/web", None),
        ] {
            assert_eq!(url_of_project(&spec, project).as_ref().map(Url::as_str), url, "{project}");
        }
    }
}
