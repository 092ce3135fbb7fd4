//! The push rule, for the runner's pushes and the agent's alike: nothing is pushed from an unfinished
//! operation or from another line of work, and no push drops changes that the session did not make.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Seek, SeekFrom};

use anyhow::{bail, ensure};

use super::command::{Options, input};
use super::history::{Commit, Rewrite};
use super::record::Record;
use super::{BASE, Git, tracking};
use crate::link::{PushCommands, RefUpdate};
use crate::text::clip;

/// What git keeps in its folder during each.
const OPERATIONS: [(&str, &str); 7] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase, or git am,"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("sequencer", "a cherry-pick or a revert"),
    ("BISECT_START", "a bisection"),
];

impl Git<'_> {
    /// Checks a push on its way through the relay, and uploads its LFS files. `request` is its whole body.
    pub(super) async fn admit_push(&self, commands: &PushCommands, request: &mut File) -> anyhow::Result<()> {
        let mut is_from_workspace = true;
        for new in commands.updates.iter().filter_map(|update| update.new.as_ref()) {
            is_from_workspace &= self.has_commit(new).await?;
        }
        if !is_from_workspace {
            // The pack of another clone lacks what `origin` has.
            self.fetch("+refs/heads/*:refs/remotes/origin/*").await?;
            request.seek(SeekFrom::Start(commands.length as u64))?;
            let options = Options { input: Some(request), ..Options::default() };
            self.execute(&["unpack-objects", "-q"], options).await?.success()?;
        }
        for update in &commands.updates {
            self.check_push(update).await?;
        }
        if is_from_workspace {
            self.upload_lfs_files(&commands.updates).await?;
        }
        Ok(())
    }

    /// Fails with the cause if the rule forbids the update. Otherwise records whose its commits are.
    pub(super) async fn check_push(&self, update: &RefUpdate) -> anyhow::Result<()> {
        let record = self.record();
        let branch = update.branch();
        if let Some(old) = &update.old
            && !self.has_commit(old).await?
        {
            self.fetch_branch(branch).await?;
            ensure!(self.has_commit(old).await?, "Somebody pushed to {branch} during this push. Try again.");
        }
        let Some(new) = &update.new else { return self.refuse_loss(&record, update).await.map(drop) };
        self.refuse_unfinished().await?;
        if branch == self.order.branch && !self.is_ancestor(new, &self.line_of_work().await?).await? {
            self.refuse_other_line(&record, new).await?;
        }
        let holders = self.refuse_loss(&record, update).await?;
        let mut known = self.upstream(&record, branch).await?;
        if let Some(old) = update.old.as_ref().filter(|_| branch == self.order.branch) {
            self.record_others(old, &known).await?;
        }
        known.extend(update.old.clone());
        self.refuse_broken_submodules(new, &known).await?;

        let fresh = self.local_commits(new, &known).await?;
        let author = self.author_email().await;
        self.update_record(|record| {
            for commit in fresh {
                // Not so for the cherry-picked commit of somebody else.
                let is_own = commit.author == commit.committer || Some(&commit.author) == author.as_ref();
                record.pushed.entry(commit.id).or_insert(is_own.then(|| self.order.session.clone()));
            }
            record.pushed.iter_mut().filter(|(id, _)| holders.contains(*id)).for_each(|(_, owner)| *owner = None);
        })
    }

    pub(super) async fn refuse_unfinished(&self) -> anyhow::Result<()> {
        let folder = self.shell.workspace.join(".git");
        if let Some((_, operation)) = OPERATIONS.iter().find(|(name, _)| folder.join(name).exists()) {
            bail!("Nothing is pushed while {operation} is unfinished. Finish it, or abort it.");
        }
        // As after a `git stash pop` that conflicts.
        if let Some(entry) = self.paths(&["ls-files", "-z", "--unmerged"]).await?.first() {
            let entry = entry.to_string_lossy();
            let path = entry.split_once('\t').map_or("", |(_, path)| path);
            bail!("Nothing is pushed while '{}' has a conflict. Resolve it, and stage the file.", clip(path, 200));
        }
        Ok(())
    }

    /// The tip of the session's branch, even if the agent has renamed or deleted that.
    async fn line_of_work(&self) -> anyhow::Result<String> {
        for name in [self.branch_ref(), tracking(&self.order.branch)] {
            if let Some(tip) = self.resolve(&name).await? {
                return Ok(tip);
            }
        }
        self.text(&["rev-parse", "--verify", BASE]).await
    }

    /// A commit on another branch, or on none, continues the session's work if it has all of that
    /// work, and nothing from an unrelated branch of `origin`.
    pub(super) async fn refuse_other_line(&self, record: &Record, commit: &str) -> anyhow::Result<()> {
        let tip = self.line_of_work().await?;
        let branch = &self.order.branch;
        if tip == commit {
            return Ok(());
        }
        let missing = self.commits(&tip, &[commit.to_owned()]).await?;
        let mut known = vec![tip.clone()];
        known.extend(self.resolve(&tracking(branch)).await?);
        let fault = match self.compare(&tip, commit, missing).await? {
            Rewrite::Drops(missing) => format!("lacks {missing}"),
            Rewrite::Keeps(_) => match self.unrelated_commit(record, commit, known).await? {
                Some(unrelated) => format!("has {unrelated} of another branch"),
                None => return Ok(()),
            },
        };
        bail!(
            "Nothing is pushed from {commit:.8}, which is not the session's line of work: it {fault}. \
             Check out {branch}, and make the changes there."
        )
    }

    /// One that `tip` has from a branch of `origin` which is neither upstream nor the session's.
    async fn unrelated_commit(
        &self,
        record: &Record,
        tip: &str,
        mut known: Vec<String>,
    ) -> anyhow::Result<Option<Commit>> {
        known.extend(self.upstream(record, &self.order.branch).await?);
        let local: HashSet<_> = self.local_commits(tip, &known).await?.into_iter().map(|commit| commit.id).collect();
        let is_unrelated = |commit: &Commit| !local.contains(&commit.id) && !record.pushed.contains_key(&commit.id);
        Ok(self.commits(tip, &known).await?.into_iter().find(is_unrelated))
    }

    /// Returns the commits in which the update keeps changes that are not the session's.
    pub(super) async fn refuse_loss(&self, record: &Record, update: &RefUpdate) -> anyhow::Result<HashSet<String>> {
        let (Some(old), branch) = (&update.old, update.branch()) else { return Ok(HashSet::new()) };
        let continued = update.new.as_ref().filter(|_| branch == self.order.branch);
        let mut kept = Vec::from_iter(update.new.clone());
        // A branch that is deleted, or is only the agent's scratch, takes nothing from upstream with it.
        if continued.is_none() {
            let is_start_safe = self.order.start.as_deref() != Some(branch);
            kept.extend(self.upstream(record, branch).await?.into_iter().filter(|tip| is_start_safe || tip != BASE));
        }
        let (own, others): (Vec<_>, Vec<_>) = self
            .commits(old, &kept)
            .await?
            .into_iter()
            .partition(|commit| record.may_drop(&commit.id, &self.order.session));
        let rewrite = match (&update.new, others.first()) {
            (Some(new), _) => self.compare(old, new, others).await?,
            (None, Some(commit)) => Rewrite::Drops(commit.clone()),
            (None, None) => Rewrite::Keeps(HashSet::new()),
        };
        let holders = match rewrite {
            Rewrite::Keeps(holders) => holders,
            Rewrite::Drops(commit) => bail!(
                "The push would drop the changes of {commit} from {branch}, and this session did not make them. \
                 Merge origin/{branch}, and add commits on top."
            ),
        };
        if let Some(new) = continued.filter(|_| !own.is_empty())
            && self.is_replacement(record, old, new).await?
            && let Rewrite::Drops(commit) = self.compare(old, new, own).await?
        {
            bail!(
                "Nothing is pushed from {new:.8}, which is not the session's line of work: it would replace {branch} \
                 and drop {commit}. Reset to origin/{branch}, and make the changes there."
            );
        }
        Ok(holders)
    }

    /// Whether `new` is something else than a revision of the work in `old`.
    async fn is_replacement(&self, record: &Record, old: &str, new: &str) -> anyhow::Result<bool> {
        Ok(!self.has_work(record, new).await?
            || !self.unseen_commits(old).await?.is_empty()
            || self.unrelated_commit(record, new, vec![old.to_owned()]).await?.is_some())
    }

    /// Whether it has any commit that upstream lacks.
    pub(super) async fn has_work(&self, record: &Record, commit: &str) -> anyhow::Result<bool> {
        Ok(!self.commits(commit, &self.upstream(record, &self.order.branch).await?).await?.is_empty())
    }

    pub(super) async fn author_email(&self) -> Option<String> {
        let identity = self.text(&["var", "GIT_AUTHOR_IDENT"]).await.ok()?;
        Some(identity.split_once('<')?.1.split_once('>')?.0.to_owned())
    }

    /// Git LFS does this in a hook, which may be turned off, or have lost its place to the repository's own.
    async fn upload_lfs_files(&self, updates: &[RefUpdate]) -> anyhow::Result<()> {
        if !self.shell.workspace.join(".git/lfs/objects").is_dir() {
            return Ok(());
        }
        for update in updates {
            let Some(new) = &update.new else { continue };
            let old = update.old.clone().unwrap_or_else(|| "0".repeat(new.len()));
            let line = input(&format!("{new} {new} {} {old}\n", update.name))?;
            let options = Options { input: Some(&line), ..Options::default() };
            self.execute(&["lfs", "pre-push", "origin", &self.order.urls[0]], options).await?.success()?;
        }
        Ok(())
    }
}
