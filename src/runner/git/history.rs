//! Questions about commits, and above all which changes one history has and another lacks.

use std::collections::HashSet;
use std::fmt;

use anyhow::Context;

use super::record::Record;
use super::{BASE, Git, tracking};
use crate::text::clip;

/// For commits that only serve a comparison, and for an image whose git knows no author.
pub(super) const DEFAULT_AUTHOR: [&str; 4] = ["-c", "user.name=Agent", "-c", "user.email=agent@uhp-operator.invalid"];

#[derive(Clone)]
pub(super) struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    /// Email addresses.
    pub author: String,
    pub committer: String,
    authored_at: String,
    subject: String,
}

impl Commit {
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<_> = line.splitn(6, '\0').map(str::to_owned).collect();
        let [id, parents, author, committer, authored_at, subject] = fields.try_into().ok()?;
        let parents = parents.split_whitespace().map(str::to_owned).collect();
        Some(Self { id, parents, author, committer, authored_at, subject })
    }

    /// Compares what a rebase leaves as it is.
    fn looks_like(&self, other: &Self) -> bool {
        (&self.author, &self.authored_at, &self.subject) == (&other.author, &other.authored_at, &other.subject)
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.8} ('{}' by {})", self.id, clip(&self.subject, 80), clip(&self.author, 80))
    }
}

/// What a rewritten history has made of some commits that it no longer has.
pub(super) enum Rewrite {
    /// Their changes are in these commits.
    Keeps(HashSet<String>),
    Drops(Commit),
}

impl Git<'_> {
    pub(super) async fn resolve(&self, name: &str) -> anyhow::Result<Option<String>> {
        self.query(&["rev-parse", "--verify", "--quiet", name]).await
    }

    pub(super) async fn has_commit(&self, id: &str) -> anyhow::Result<bool> {
        Ok(self.resolve(&format!("{id}^{{commit}}")).await?.is_some())
    }

    pub(super) async fn tree(&self, commit: &str) -> anyhow::Result<String> {
        self.text(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")]).await
    }

    pub(super) async fn is_ancestor(&self, commit: &str, of: &str) -> anyhow::Result<bool> {
        Ok(self.query(&["merge-base", "--is-ancestor", commit, of]).await?.is_some())
    }

    /// Those that `tip` has and none of `known` has, newest first.
    pub(super) async fn commits(&self, tip: &str, known: &[String]) -> anyhow::Result<Vec<Commit>> {
        let mut arguments = vec!["log", "--topo-order", "--format=%H%x00%P%x00%ae%x00%ce%x00%at%x00%s", tip, "--not"];
        arguments.extend(known.iter().map(String::as_str).chain(["--"]));
        self.text(&arguments).await?.lines().map(|line| Commit::parse(line).context("git's log is malformed")).collect()
    }

    /// Of those, the ones that `origin` is not known to have.
    pub(super) async fn local_commits(&self, tip: &str, known: &[String]) -> anyhow::Result<Vec<Commit>> {
        self.commits(tip, &[known, &["--remotes=origin".to_owned()]].concat()).await
    }

    /// The commits that work on `branch` builds on: the session's start, and the tips of the branch that
    /// it started from, of the pull request's base and of the default branch.
    pub(super) async fn upstream(&self, record: &Record, branch: &str) -> anyhow::Result<Vec<String>> {
        let mut tips = vec![BASE.to_owned()];
        let names = [&self.order.start, &self.order.base, &record.default_branch];
        for name in names.into_iter().flatten().filter(|name| *name != branch) {
            tips.extend(self.resolve(&tracking(name)).await?);
        }
        Ok(tips)
    }

    /// The commits of `tip` that neither the session's branch nor the one that is checked out has ever had.
    pub(super) async fn unseen_commits(&self, tip: &str) -> anyhow::Result<Vec<Commit>> {
        let current = self.query(&["symbolic-ref", "--quiet", "HEAD"]).await?.unwrap_or_else(|| "HEAD".into());
        let mut tips = vec!["HEAD".to_owned()];
        if let Some(copied) = self.record().copied_tip {
            tips.extend(self.resolve(&format!("{copied}^{{commit}}")).await?);
        }
        for name in HashSet::from([self.branch_ref(), current]) {
            let entries = self.text(&["rev-list", "--walk-reflogs", "--max-count=1000", &name, "--"]).await;
            tips.extend(entries.unwrap_or_default().lines().map(str::to_owned));
        }
        self.commits(tip, &tips).await
    }

    pub(super) fn branch_ref(&self) -> String {
        format!("refs/heads/{}", self.order.branch)
    }

    /// Brings the branch's tracking ref up to date, and returns its commit, if `origin` has the branch.
    pub(super) async fn fetch_branch(&self, branch: &str) -> anyhow::Result<Option<String>> {
        let name = format!("refs/heads/{branch}");
        let tracking = tracking(branch);
        let listed = self.ask_origin(&["ls-remote", "origin", &name]).await?;
        let tip = listed.lines().filter_map(|line| line.split_once('\t')).find(|(_, listed)| *listed == name);
        let seen = self.resolve(&tracking).await?;
        if tip.map(|(id, _)| id) == seen.as_deref() {
            return Ok(seen);
        }
        match tip {
            Some(_) => self.fetch(&format!("+{name}:{tracking}")).await?,
            None => _ = self.run(&["update-ref", "-d", &tracking]).await?,
        }
        self.resolve(&tracking).await
    }

    pub(super) async fn fetch(&self, refspec: &str) -> anyhow::Result<()> {
        self.ask_origin(&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin", refspec])
            .await
            .map(drop)
    }

    /// Looks in `new` for the changes of `dropped`, which are commits of `old` that it lacks.
    ///
    /// A change is kept if making it again changes nothing, either right after its rebased copy or at the tip.
    pub(super) async fn compare(&self, old: &str, new: &str, dropped: Vec<Commit>) -> anyhow::Result<Rewrite> {
        let mut holders = HashSet::new();
        if dropped.is_empty() {
            return Ok(Rewrite::Keeps(holders));
        }
        let added = self.commits(new, &[old.to_owned()]).await?;
        let has_same_files = self.tree(old).await? == self.tree(new).await?;
        'dropped: for commit in dropped {
            // What a clean merge brings in is among the dropped commits itself.
            if commit.parents.len() == 2
                && self.run(&["show", "--remerge-diff", "--format=", &commit.id, "--"]).await?.is_empty()
            {
                continue;
            }
            for copy in added.iter().filter(|copy| copy.looks_like(&commit)) {
                if self.has_changes_of(&copy.id, &commit).await? {
                    holders.insert(copy.id.clone());
                    continue 'dropped;
                }
            }
            if !has_same_files && !self.has_changes_of(new, &commit).await? {
                return Ok(Rewrite::Drops(commit));
            }
            // It was squashed, or reworded, into any of them.
            holders.extend(added.iter().map(|commit| commit.id.clone()));
        }
        Ok(Rewrite::Keeps(holders))
    }

    /// `files` is a commit or a tree.
    pub(super) async fn has_changes_of(&self, files: &str, commit: &Commit) -> anyhow::Result<bool> {
        Ok(self.cherry_pick(files, commit).await? == Some(self.tree(files).await?))
    }

    /// The tree that `files` become with the commit's changes, unless they conflict.
    pub(super) async fn cherry_pick(&self, files: &str, commit: &Commit) -> anyhow::Result<Option<String>> {
        let Some(parent) = commit.parents.first() else { return Ok(None) };
        self.merge_trees(&self.child(parent, files).await?, &commit.id).await
    }

    /// A commit on no branch, by which `parent` becomes the base of a merge with `files`.
    pub(super) async fn child(&self, parent: &str, files: &str) -> anyhow::Result<String> {
        let tree = format!("{files}^{{tree}}");
        self.text(&[&DEFAULT_AUTHOR[..], &["commit-tree", "-m", "Compare", "-p", parent, &tree]].concat()).await
    }

    /// The tree of a merge, unless it has conflicts. The workspace stays as it is.
    pub(super) async fn merge_trees(&self, ours: &str, theirs: &str) -> anyhow::Result<Option<String>> {
        let merged = self.query(&["merge-tree", "--write-tree", "--no-messages", ours, theirs]).await;
        merged.context("Two histories could not be compared, which needs git 2.38")
    }
}
