//! Commits the workspace and pushes it to the session's branch.

use anyhow::{Context, bail};

use super::Git;
use super::command::Options;
use super::history::DEFAULT_AUTHOR;
use crate::link::RefUpdate;

#[derive(Debug, Default)]
pub(super) struct Published {
    /// The tip of the branch at `origin`, if the session has any work there.
    pub commit: Option<String>,
    /// This turn has put it there.
    pub is_new: bool,
    /// The submodules whose commits were left as the repository has them.
    pub left_behind: Vec<String>,
}

impl Git<'_> {
    /// A refusal changes no file of the workspace.
    pub(super) async fn publish(&self, message: &str, secrets: &[Vec<u8>]) -> anyhow::Result<Published> {
        let record = self.record();
        let branch = &self.order.branch;
        let name = self.branch_ref();
        self.refuse_unfinished().await?;
        let head = self.head().await?;
        self.refuse_other_line(&record, &head).await?;
        self.refuse_edited_submodules().await?;
        let files = self.stage(None, secrets).await?;
        if files != self.tree(&head).await? {
            let mut known = self.upstream(&record, branch).await?;
            known.extend(record.remote_tip.clone());
            self.refuse_broken_submodules(&files, &known).await?;
            self.commit(message, self.order.hooks).await?;
        }

        let new = self.head().await?;
        let nothing = Published { left_behind: self.submodules_left_behind().await?, ..Published::default() };
        let has_work = self.has_work(&record, &new).await?;
        if !has_work && record.pushed.is_empty() && record.remote_tip.is_none() {
            return Ok(nothing);
        }
        self.set_origin().await?;
        let is_new = record.remote_tip.as_ref() != Some(&new);
        let old = match self.fetch_branch(branch).await? {
            None if !has_work => return Ok(nothing),
            // A reviewer may have pushed during a turn that has nothing to add.
            Some(old) if old == new || !is_new => return Ok(Published { commit: Some(old), is_new, ..nothing }),
            old => old,
        };
        let lease = format!("--force-with-lease={name}:{}", old.as_deref().unwrap_or_default());
        self.check_push(&RefUpdate { name: name.clone(), old, new: Some(new.clone()) }).await?;
        // The agent may have worked on a branch of its own, or on none.
        self.run(&["update-ref", &name, &new]).await?;
        self.run(&["symbolic-ref", "HEAD", &name]).await?;
        let refspec = format!("{name}:{name}");
        let push = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", &lease, "origin", &refspec];
        self.ask_origin_with(&push, Options { runs_hooks: self.order.hooks, ..Options::default() }).await?;
        Ok(Published { commit: Some(new), is_new: true, ..nothing })
    }

    pub(super) async fn head(&self) -> anyhow::Result<String> {
        self.resolve("HEAD").await?.with_context(|| {
            format!("HEAD has no commit, so it is not the session's line of work. Check out {}.", self.order.branch)
        })
    }

    pub(super) async fn commit(&self, message: &str, runs_hooks: bool) -> anyhow::Result<()> {
        let message = format!("--message={message}");
        let commit = ["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", &message];
        let arguments = [self.author_settings().await, &commit].concat();
        let finished = self.execute(&arguments, Options { runs_hooks, ..Options::default() }).await?;
        // Git's own failures have other codes, and it adds no word to a hook's.
        if runs_hooks && finished.exit_code == Some(1) {
            bail!("A hook of the repository refused the commit, so nothing was pushed. {}", finished.said);
        }
        finished.success().map(drop)
    }

    pub(super) async fn author_settings(&self) -> &'static [&'static str] {
        if self.run(&["config", "user.email"]).await.is_ok() { &[] } else { &DEFAULT_AUTHOR }
    }
}
