//! Which repository a turn works in, and with which credential, from its task, its session and its harness.

use url::Url;

use super::Denial;
use crate::cluster::Tenant;
use crate::crd::{GitAuthor, GitSpec, PullRequest};
use crate::link::{Author, GitOrder, Publication, https_form, is_ref_name, matches_repository};
use crate::store::{GitPlan, NewTurn};
use crate::text::clip;
use crate::uhp::GitRequest;

const MAX_SUBJECT_BYTES: usize = 72;
const MAX_AUTHOR_BYTES: usize = 1024;

impl From<GitRequest> for GitSpec {
    fn from(request: GitRequest) -> Self {
        let GitRequest {
            url,
            start,
            push,
            branch,
            commit_message,
            pull_request,
            author,
            hooks,
            submodules,
            require_check,
        } = request;
        let author = author.map(|asked| GitAuthor { name: asked.name, email: asked.email });
        let pull_request = pull_request.map(|asked| PullRequest {
            title: asked.title,
            body: asked.body,
            base: asked.base,
            draft: asked.draft,
        });
        Self {
            url,
            start,
            push,
            branch,
            commit_message,
            pull_request,
            author,
            hooks,
            submodules,
            require_check,
            ..Self::default()
        }
    }
}

/// What a turn follows on from.
pub struct Earlier<'a> {
    pub plan: &'a GitPlan,
    /// What that turn reported of its push.
    pub published: Option<&'a Publication>,
    pub is_same_session: bool,
    /// The turn finishes that one's work, and so does what that one was asked to.
    pub is_unfinished: bool,
}

pub fn apply(
    new: &mut NewTurn,
    tenant: &Tenant,
    harness: Option<&GitSpec>,
    task: Option<GitSpec>,
    earlier: Option<Earlier<'_>>,
) -> Result<(), Denial> {
    let published = earlier.as_ref().and_then(|earlier| earlier.published.or(earlier.plan.published.as_ref()));
    let Some(mut plan) = merge(harness, task, earlier).map_err(Denial::Git)? else { return Ok(()) };
    let spec = &mut plan.spec;
    let default_branch = format!("{}{}", spec.branch_prefix(), new.session_id);
    let branch = spec.branch.get_or_insert(default_branch).clone();
    check(tenant, spec)?;
    plan.published = published.filter(|published| published.branch == branch).cloned();
    let title = spec.pull_request.as_ref().and_then(|asked| asked.title.clone());
    let said = crate::uhp::said(&new.input_items);
    let subject = clip(said.trim().lines().next().unwrap_or("Continue the task"), MAX_SUBJECT_BYTES);
    let message = spec.commit_message.get_or_insert(title.unwrap_or(subject)).replace('\0', "");
    let pushes = *spec.push.get_or_insert(spec.pull_request.is_some());
    let require_check = spec.require_check == Some(true);
    if require_check && pushes && new.prompt.check.is_none() {
        return Err(Denial::Git("git.requireCheck needs a check command, on the harness or on the task.".into()));
    }

    let mut note =
        format!("The workspace is a clone of {}, on the branch {branch}.", spec.url.as_deref().unwrap_or_default());
    note += &match require_check {
        true => " You may not push.".to_owned(),
        false => format!(" You may push only branches that start with {}.", spec.branch_prefix()),
    };
    if pushes {
        note += " When you finish, your changes are committed and pushed for you, \
                 so end on that branch and leave no rebase or merge unfinished.";
    }
    let readable = [&spec.read_only[..], &spec.repositories].concat();
    if !readable.is_empty() {
        note += &format!(" You may also clone these, into /tmp: {}", readable.join(" "));
    }
    new.prompt.standing.push(note);
    new.prompt.git = Some(GitOrder {
        urls: spec.urls().cloned().collect(),
        patterns: spec.repositories.clone(),
        start: spec.start.clone(),
        depth: spec.depth,
        branch,
        branch_prefix: spec.branch_prefix().to_owned(),
        base: spec.pull_request.as_ref().and_then(|asked| asked.base.clone()),
        session: new.session_id.clone(),
        commit_message: pushes.then_some(message),
        author: spec.author.clone().map(|GitAuthor { name, email }| Author { name, email }),
        hooks: spec.hooks != Some(false),
        submodules: spec.submodules != Some(false),
        require_check,
    });
    new.plan.git = Some(plan);
    Ok(())
}

/// A credential, and the limits that come with it, are never taken apart or aimed at another URL.
fn merge(
    harness: Option<&GitSpec>,
    task: Option<GitSpec>,
    earlier: Option<Earlier<'_>>,
) -> Result<Option<GitPlan>, String> {
    let is_asked = task.is_some();
    let mut task = task.unwrap_or_default();
    let mut own = task.secret().map(|_| task.clone());
    let mut held_start = None;
    if let Some(Earlier { plan, is_same_session, is_unfinished, .. }) = earlier {
        let held = &plan.spec;
        if task.url.as_ref().is_some_and(|url| !held.has_url(url))
            || task.start.as_ref().is_some_and(|start| Some(start) != held.start.as_ref())
        {
            return Err("The session has its repository and ref already. Start a new session for others.".into());
        }
        own = own.or(plan.is_tasks_own.then(|| held.clone()));
        held_start = Some(held.start.clone());
        task.url.clone_from(&held.url);
        task.branch = task.branch.or(held.branch.clone().filter(|_| is_same_session));
        task.author = task.author.or(held.author.clone());
        task.submodules = task.submodules.or(held.submodules);
        if is_unfinished {
            task.require_check = task.require_check.max(held.require_check);
        }
        if is_unfinished && !is_asked {
            task.hooks = held.hooks;
            (task.push, task.commit_message, task.pull_request) =
                (held.push, held.commit_message.clone(), held.pull_request.clone());
        }
    }
    // Its gate holds for whichever repository a task names.
    let require_check = task.require_check.max(harness.and_then(|harness| harness.require_check));
    let harness = harness.filter(|harness| match &task.url {
        Some(url) => harness.has_url(url) || harness.has_pattern_for(url),
        None => harness.url.is_some(),
    });
    if harness.is_none() && task.url.is_none() {
        return if is_asked {
            Err("git.url is required, since the harness has no repository.".into())
        } else {
            Ok(None)
        };
    }
    let is_tasks_own = own.is_some() || (harness.is_none() && is_asked && held_start.is_none());
    let access = own.or(harness.cloned()).unwrap_or(task.clone());
    let defaults = harness.cloned().unwrap_or_default();
    let url = match task.url {
        Some(url) if !access.has_url(&url) && access.has_pattern_for(&url) => url,
        _ => access.url.clone().ok_or("git.url is required, and must be among git.repositories.")?,
    };
    let spec = GitSpec {
        url: Some(url),
        start: held_start.unwrap_or(task.start.or(defaults.start)),
        depth: task.depth.or(defaults.depth),
        push: task.push.or(task.pull_request.as_ref().map(|_| true)).or(defaults.push),
        branch: task.branch.or(defaults.branch),
        commit_message: task.commit_message.or(defaults.commit_message),
        pull_request: task.pull_request.or(defaults.pull_request),
        author: task.author.or(defaults.author),
        hooks: task.hooks.or(defaults.hooks),
        submodules: task.submodules.or(defaults.submodules),
        require_check,
        ..access
    };
    Ok(Some(GitPlan { spec, is_tasks_own, published: None }))
}

pub(super) fn check(tenant: &Tenant, spec: &GitSpec) -> Result<(), Denial> {
    let refuse = |why: String| Err(Denial::Git(why));
    if spec.url.is_none() && spec.repositories.is_empty() {
        return refuse("git.url or git.repositories is required.".into());
    }
    for text in spec.urls().chain(&spec.repositories) {
        if let Some(url) = https_form(text) {
            return refuse(format!(
                "A repository is reached over HTTPS, not SSH. Use {}, with a token.",
                clip(&url, 512)
            ));
        }
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.path().len() > 1
                && !text.contains(|letter: char| {
                    "@?#\"\\".contains(letter) || letter.is_whitespace() || letter.is_control()
                })
        };
        let Some(url) = Url::parse(text).ok().filter(is_plain) else {
            return refuse(
                "A repository's URL must be http or https, with a path and without a credential or a query.".into(),
            );
        };
        if !tenant.may_name(&url) {
            return refuse(format!("The platform does not allow the host of {url}."));
        }
    }
    if spec.urls().any(|url| url.contains('*')) {
        return refuse("Only git.repositories takes patterns.".into());
    }
    if let Some(pattern) =
        spec.repositories.iter().find(|pattern| !matches_repository(pattern, &pattern.replace('*', "x")))
    {
        return refuse(format!(
            "'{pattern}' fits no repository. It may have * in its path alone, among letters, digits and ._-~+"
        ));
    }
    let is_unusable = |text: &String| {
        !text.contains(char::is_alphanumeric)
            || text.len() > MAX_AUTHOR_BYTES
            || text.contains(|letter: char| letter.is_control() || "<>".contains(letter))
    };
    if spec.author.iter().flat_map(|author| [&author.name, &author.email]).any(is_unusable) {
        return refuse("git.author needs a name and an email address, each on one line and without < or >.".into());
    }
    let base = spec.pull_request.as_ref().and_then(|asked| asked.base.as_ref());
    if let Some(name) = spec.start.iter().chain(&spec.branch).chain(base).find(|name| !is_ref_name(name)) {
        return refuse(format!("'{name}' cannot be the name of a git ref."));
    }
    if let Some(branch) = spec.branch.as_ref().filter(|branch| !branch.starts_with(spec.branch_prefix())) {
        return refuse(format!("The branch '{branch}' does not start with {}.", spec.branch_prefix()));
    }
    match spec.secret() {
        Some(secret) if !tenant.offers_secret(secret) => {
            Err(Denial::SecretNotFound { name: secret.name.clone(), key: secret.key.clone() })
        }
        None if spec.pull_request.is_some() => refuse("A pull request needs git.secretRef or git.githubApp.".into()),
        _ if spec.pull_request.is_some() && spec.forge().is_none() => {
            refuse("A pull request at this host needs git.forge.".into())
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn spec(fields: Value) -> GitSpec {
        serde_json::from_value(fields).unwrap()
    }

    fn harness() -> GitSpec {
        spec(
            json!({"url": "https://a.example/r.git", "ref": "main", "secretRef": {"name": "s", "key": "k"}, "branchPrefix": "bot/"}),
        )
    }

    #[test]
    fn a_task_can_neither_aim_nor_widen_the_harnesss_credential() {
        let merged = |task| merge(Some(&harness()), Some(spec(task)), None).unwrap().unwrap().spec;
        let widened = merged(
            json!({"url": "https://a.example/r", "ref": "dev", "branchPrefix": "m", "readOnly": ["https://a.example/x"]}),
        );
        assert_eq!(widened, GitSpec { start: Some("dev".into()), ..harness() });
        assert_eq!(merged(json!({"url": "https://a.example/other"})), spec(json!({"url": "https://a.example/other"})));
    }

    #[test]
    fn a_pattern_lends_the_credential_to_the_repositories_that_fit_it() {
        let harness = GitSpec { url: None, repositories: vec!["https://a.example/acme/*".into()], ..harness() };
        let merged = |task, earlier| merge(Some(&harness), Some(spec(task)), earlier).map(Option::unwrap);
        let first = merged(json!({"url": "https://a.example/acme/shop.git"}), None).unwrap();
        assert_eq!(first.spec, GitSpec { url: Some("https://a.example/acme/shop.git".into()), ..harness.clone() });
        let earlier = Earlier { plan: &first, published: None, is_same_session: true, is_unfinished: false };
        assert_eq!(merged(json!({}), Some(earlier)).unwrap().spec, first.spec);

        let widened = json!({"url": "https://a.example/other/shop", "repositories": ["https://a.example/*/*"]});
        assert_eq!(merged(widened, None).unwrap().spec.secret(), None);
        assert!(merged(json!({"push": true}), None).is_err());
        assert!(merge(Some(&harness), None, None).unwrap().is_none());
    }

    #[test]
    fn a_task_can_require_the_check_and_cannot_waive_it() {
        for (of_harness, of_task) in [(true, false), (false, true)] {
            let harness = GitSpec { require_check: Some(of_harness), ..harness() };
            let plan = merge(Some(&harness), Some(spec(json!({"requireCheck": of_task}))), None).unwrap().unwrap();
            assert_eq!(plan.spec.require_check, Some(true));
        }
    }

    #[test]
    fn a_session_keeps_its_repository_and_loses_a_credential_that_is_withdrawn() {
        let first = merge(Some(&harness()), Some(spec(json!({"push": true}))), None).unwrap().unwrap();
        let next = |harness, task, is_unfinished| {
            merge(harness, task, Some(Earlier { plan: &first, published: None, is_same_session: true, is_unfinished }))
        };
        let same = harness();
        let moved = GitSpec { url: Some("https://a.example/new".into()), ..harness() };
        assert_eq!(next(Some(&same), None, false).unwrap().unwrap().spec, same);
        assert_eq!(next(Some(&same), None, true).unwrap().unwrap().spec.push, Some(true));
        assert_eq!(
            next(Some(&moved), None, false).unwrap().unwrap().spec,
            spec(json!({"url": same.url, "ref": "main"}))
        );
        assert!(next(Some(&same), Some(spec(json!({"ref": "dev"}))), false).is_err());
    }
}
