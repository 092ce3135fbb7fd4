//! Brings the workspace of a later turn up to date with what reviewers have pushed to its branch.

use anyhow::{Context, ensure};

use super::command::{Options, input, trimmed};
use super::history::Commit;
use super::{BASE, Git, tracking};
use crate::link::RefUpdate;

const CONFLICT: &str = "They conflict with the workspace's changes.";

impl Git<'_> {
    /// Returns notes on what it did and could not do. It never fails the turn, whose agent may put things right.
    pub(super) async fn follow_up(&self, secrets: &[Vec<u8>]) -> Vec<String> {
        let mut notes = Vec::new();
        let head = self.resolve("HEAD").await.ok();
        notes.extend(self.take_in(secrets).await.unwrap_or_else(|error| Some(format!("{error:#}"))));
        let has_moved = self.resolve("HEAD").await.ok() != head;
        notes.extend(self.update_submodules(has_moved).await.ok().flatten());
        if has_moved && let Ok(snapshot) = self.snapshot(secrets).await {
            let _ = self.update_record(|record| record.snapshot = Some(snapshot));
        }
        notes
    }

    async fn take_in(&self, secrets: &[Vec<u8>]) -> anyhow::Result<Option<String>> {
        let branch = &self.order.branch;
        let tracking = tracking(&self.order.branch);
        self.adopt_branch().await?;
        let fetched = match self.resolve(&tracking).await? {
            None if self.order.commit_message.is_none() => Ok(None),
            _ => self.fetch_branch(branch).await,
        };
        let tip = self.resolve(&tracking).await?;
        self.update_record(|record| record.remote_tip.clone_from(&tip))?;
        fetched.with_context(|| format!("The newer commits of {branch}, if any, were not fetched"))?;

        // A session that only reads may check out whatever it likes.
        if tip.is_none() && self.order.commit_message.is_none() {
            return Ok(None);
        }
        self.refuse_unfinished().await?;
        let record = self.record();
        let head = self.head().await?;
        self.refuse_other_line(&record, &head).await?;
        let Some(tip) = tip else { return Ok(None) };
        let replaced = self.replaced_tip(&tip).await?;
        let unseen = self.unseen_commits(&tip).await?;
        if replaced.is_none() && unseen.is_empty() {
            // Nothing is new. If the agent has moved away from it, it hears now what a push would say.
            let update = RefUpdate { name: self.branch_ref(), old: Some(tip), new: Some(head) };
            return self.refuse_loss(&record, &update).await.map(|_| None);
        }
        let (done, advice) = match &replaced {
            None if self.needs_copies(&unseen, &head).await? => {
                (self.copy(&unseen, secrets).await, format!("Merge origin/{branch}"))
            }
            None => (self.merge(&tip, secrets).await, format!("Merge origin/{branch}")),
            Some(replaced) => {
                (self.rebase(replaced, &tip, secrets).await, format!("Rebase onto origin/{branch} from {replaced:.8}"))
            }
        };
        if let Err(error) = done {
            return Ok(Some(format!(
                "Somebody has pushed to {branch}, and their commits were not taken in. {error:#} {advice}, or nothing can be pushed."
            )));
        }
        self.refuse_unfinished().await?;
        Ok(Some(match replaced {
            None => format!("The workspace took in the newer commits of {branch}, up to {tip:.8}."),
            Some(_) => format!("Somebody has rewritten {branch}, so the workspace moved to its new tip, {tip:.8}."),
        }))
    }

    /// Carries the session's work over to its branch, if that has a new name.
    async fn adopt_branch(&self) -> anyhow::Result<()> {
        let earlier = self.record().branch;
        let name = self.branch_ref();
        if earlier.as_ref() == Some(&self.order.branch) {
            return Ok(());
        }
        let current = self.query(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        let from = match &earlier {
            Some(earlier) => Some(format!("refs/heads/{earlier}")),
            None => self.resolve(&name).await?.map(|_| name.clone()).or(current.clone()),
        };
        let tip = self.resolve(from.as_deref().unwrap_or("HEAD")).await?;
        self.run(&["update-ref", &name, tip.as_deref().unwrap_or("HEAD")]).await?;
        if from.is_some() && current == from {
            self.run(&["symbolic-ref", "HEAD", &name]).await?;
        }
        if earlier.is_none() {
            self.start_record().await?;
        }
        self.update_record(|record| record.branch = Some(self.order.branch.clone()))
    }

    /// For a workspace from before there was a record. Nobody knows whose changes its pushed commits hold.
    async fn start_record(&self) -> anyhow::Result<()> {
        let default_branch = self.default_branch().await.unwrap_or_default();
        let author = self.author_email().await;
        let commits = self.commits("HEAD", &[BASE.to_owned()]).await?;
        let from_here = commits.into_iter().filter(|commit| Some(&commit.author) == author.as_ref());
        self.update_record(|record| {
            record.default_branch = default_branch;
            record.pushed.extend(from_here.map(|commit| (commit.id, None)));
        })
    }

    /// The earlier tip of the branch that HEAD builds on, if somebody has since replaced it by force.
    async fn replaced_tip(&self, tip: &str) -> anyhow::Result<Option<String>> {
        let tracking = tracking(&self.order.branch);
        let last_change =
            self.text(&["log", "--walk-reflogs", "--max-count=1", "--format=%gs", &tracking, "--"]).await?;
        if last_change == "update by push" {
            return Ok(None);
        }
        match self.query(&["merge-base", "--fork-point", &tracking, "HEAD"]).await? {
            Some(fork) if !self.is_ancestor(&fork, tip).await? => Ok(Some(fork)),
            _ => Ok(None),
        }
    }

    async fn merge(&self, tip: &str, secrets: &[Vec<u8>]) -> anyhow::Result<()> {
        if self.run(&["merge", "--quiet", "--ff-only", "--no-autostash", tip]).await.is_ok() {
            return Ok(());
        }
        self.refuse_conflict("HEAD", tip, secrets).await?;
        let message = format!("--message=Merge the newer commits of {}", self.order.branch);
        self.finish_or_abort(&["merge", "--quiet", "--ff", "--autostash", &message, tip]).await
    }

    /// Whether they build on commits that the agent has since amended or rebased, which a merge would double.
    async fn needs_copies(&self, commits: &[Commit], head: &str) -> anyhow::Result<bool> {
        let is_linear = commits.iter().all(|commit| commit.parents.len() == 1);
        let Some(parent) = commits.last().filter(|_| is_linear).map(|oldest| &oldest.parents[0]) else {
            return Ok(false);
        };
        let update = RefUpdate { name: self.branch_ref(), old: Some(parent.clone()), new: Some(head.to_owned()) };
        Ok(!self.is_ancestor(parent, head).await? && self.refuse_loss(&self.record(), &update).await.is_ok())
    }

    /// Cherry-picks them aside, since `git cherry-pick` cannot work around uncommitted changes.
    async fn copy(&self, commits: &[Commit], secrets: &[Vec<u8>]) -> anyhow::Result<()> {
        let mut tip = self.head().await?;
        for commit in commits.iter().rev() {
            let tree = self.cherry_pick(&tip, commit).await?.context(CONFLICT)?;
            let format =
                format!("--format=tree {tree}%nparent {tip}%nauthor %an <%ae> %ad%ncommitter %cn <%ce> %cd%n%n%B");
            let text =
                input(&(self.text(&["log", "--max-count=1", "--date=raw", &format, &commit.id, "--"]).await? + "\n"))?;
            let options = Options { input: Some(&text), ..Options::default() };
            tip = trimmed(&self.execute(&["hash-object", "-t", "commit", "-w", "--stdin"], options).await?.success()?);
        }
        self.merge(&tip, secrets).await?;
        self.update_record(|record| record.copied_tip = commits.first().map(|newest| newest.id.clone()))
    }

    /// Leaves out what the reviewer has removed, which a merge would bring back.
    async fn rebase(&self, replaced: &str, tip: &str, secrets: &[Vec<u8>]) -> anyhow::Result<()> {
        self.refuse_conflict(replaced, &self.child(replaced, tip).await?, secrets).await?;
        self.finish_or_abort(&["rebase", "--quiet", "--autostash", "--onto", tip, replaced]).await
    }

    /// Tries the merge aside first, so that uncommitted work is never left in a stash.
    async fn refuse_conflict(&self, parent: &str, theirs: &str, secrets: &[Vec<u8>]) -> anyhow::Result<()> {
        let ours = self.child(parent, &self.snapshot(secrets).await?).await?;
        ensure!(self.merge_trees(&ours, theirs).await?.is_some(), CONFLICT);
        Ok(())
    }

    async fn finish_or_abort(&self, arguments: &[&str]) -> anyhow::Result<()> {
        let done = self.run(&[self.author_settings().await, arguments].concat()).await;
        if done.is_err() {
            let _ = self.run(&[arguments[0], "--abort"]).await;
        }
        done.map(drop)
    }
}
