//! Tells the session's changes from those that it has taken in, and writes them as a diff.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::command::{Options, input, trimmed};
use super::history::Commit;
use super::{BASE, DIFF_FILE, Git, tracking};

/// Each costs a few runs of git in every turn. The changes of any more stay in the diff.
const MAX_COMMITS_OF_OTHERS: usize = 100;
const LFS_HOOKS: [&str; 4] = ["pre-push", "post-checkout", "post-commit", "post-merge"];

pub(super) struct Changes {
    /// The turn has changed a file.
    pub is_new: bool,
    /// The workspace has changes that no branch of `origin` has.
    pub is_unpushed: bool,
    /// Files that have changed only by the commits of others, and so are no artifacts.
    pub taken_in: Vec<PathBuf>,
}

impl Git<'_> {
    /// Of all that the session has changed, committed or not.
    pub(super) async fn write_diff(&self, secrets: &[Vec<u8>]) -> anyhow::Result<Changes> {
        let file = self.shell.workspace.join(DIFF_FILE);
        let _ = fs::remove_file(&file);
        let files = self.snapshot(secrets).await?;
        let base = self.without_the_session(&files).await?;
        if base != files {
            let output = format!("--output={}", file.display());
            self.run(&["diff-tree", "--patch", "--binary", "--find-renames", &output, &base, &files]).await?;
        }

        let earlier = self.record().snapshot;
        self.update_record(|record| record.snapshot = Some(files.clone()))?;
        let mut changed = self.changed_paths(BASE, &base).await?;
        if let Some(earlier) = &earlier {
            changed.extend(self.changed_paths(earlier, &files).await.unwrap_or_default());
        }
        let mut taken_in = Vec::new();
        for path in changed.difference(&self.changed_paths(&base, &files).await?) {
            match path.to_str().filter(|path| self.is_checked_out(path)) {
                Some(submodule) if !self.is_edited(submodule).await? => {
                    let inside = self.paths(&["-C", submodule, "ls-files", "-z", "--recurse-submodules"]).await?;
                    taken_in.extend(inside.into_iter().map(|file| path.join(file)));
                }
                _ => taken_in.push(path.clone()),
            }
        }
        let is_unpushed = base != files
            && !self.text(&["for-each-ref", "--format=%(tree)", "refs/remotes/origin"]).await?.contains(&files);
        Ok(Changes { is_new: earlier.unwrap_or(base) != files, is_unpushed, taken_in })
    }

    /// The tree that the workspace would be without the session's changes: upstream as far as it has
    /// been taken in, and what others have added to the branch, unless that builds on the session's work.
    async fn without_the_session(&self, files: &str) -> anyhow::Result<String> {
        let upstream = self.upstream(&self.record(), &self.order.branch).await?;
        let arguments: Vec<_> =
            ["merge-base", "--all", "HEAD"].into_iter().chain(upstream.iter().map(String::as_str)).collect();
        let bases = self.text(&arguments).await.unwrap_or_else(|_| BASE.to_owned());
        let bases: Vec<_> = bases.lines().map(str::to_owned).collect();
        let mut tree = self.tree(&bases[0]).await?;
        for other in &bases[1..] {
            let merged = self.merge_trees(&self.child(&bases[0], &tree).await?, other).await;
            tree = merged.ok().flatten().unwrap_or(tree);
        }
        for commit in self.added_by_others(&bases).await? {
            if self.is_ancestor(&commit.id, "HEAD").await? || self.has_changes_of(files, &commit).await.unwrap_or(false)
            {
                tree = self.cherry_pick(&tree, &commit).await.ok().flatten().unwrap_or(tree);
            }
        }
        Ok(tree)
    }

    /// Remembers the commits that others have added to the branch, before a rebase replaces them with copies.
    pub(super) async fn record_others(&self, tip: &str, known: &[String]) -> anyhow::Result<()> {
        let commits = self.commits(tip, known).await?;
        self.update_record(|record| {
            for Commit { id, parents, .. } in commits.into_iter().rev() {
                let is_new = !record.pushed.contains_key(&id) && !record.added_by_others.contains(&id);
                if is_new && parents.len() == 1 && record.added_by_others.len() < MAX_COMMITS_OF_OTHERS {
                    record.added_by_others.push(id);
                }
            }
        })
    }

    /// Oldest first.
    async fn added_by_others(&self, bases: &[String]) -> anyhow::Result<Vec<Commit>> {
        if let Some(tip) = self.resolve(&tracking(&self.order.branch)).await? {
            self.record_others(&tip, bases).await?;
        }
        let record = self.record();
        let mut commits = Vec::new();
        for id in &record.added_by_others {
            commits.extend(self.commits(id, &[bases, &[format!("{id}^")]].concat()).await.unwrap_or_default());
        }
        Ok(commits)
    }

    async fn changed_paths(&self, from: &str, to: &str) -> anyhow::Result<HashSet<PathBuf>> {
        Ok(self.paths(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to]).await?.into_iter().collect())
    }

    /// The tree of the workspace's files. What the agent has staged stays as it is.
    pub(super) async fn snapshot(&self, secrets: &[Vec<u8>]) -> anyhow::Result<String> {
        let scratch = tempfile::tempdir()?;
        let own = self.shell.workspace.join(".git/index");
        let index = scratch.path().join("index");
        // Git trusts an index's entries by its time.
        if own.is_file() {
            fs::copy(&own, &index)?;
            File::open(&index)?.set_modified(fs::metadata(&own)?.modified()?)?;
        }
        self.stage(Some(&index), secrets).await
    }

    /// Adds the workspace's files to the index, and returns its tree.
    pub(super) async fn stage(&self, index: Option<&Path>, secrets: &[Vec<u8>]) -> anyhow::Result<String> {
        self.refuse_secrets(secrets).await?;
        self.keep_out_lfs_hooks().await?;
        let left_behind = self.submodules_left_behind().await?;
        let excluded: Vec<_> = left_behind.iter().map(|path| format!(":(exclude,literal){path}")).collect();
        let arguments: Vec<_> = ["add", "--all", "--"].into_iter().chain(excluded.iter().map(String::as_str)).collect();
        let options = Options { index, ..Options::default() };
        self.execute(&arguments, options).await?.success()?;
        Ok(trimmed(&self.execute(&["write-tree"], options).await?.success()?))
    }

    /// Git's objects are compressed, so a checkpoint could not mask a secret in them.
    async fn refuse_secrets(&self, secrets: &[Vec<u8>]) -> anyhow::Result<()> {
        let lines: Vec<_> = secrets
            .iter()
            .filter_map(|secret| secret.split(|byte| *byte == b'\n').max_by_key(|line| line.len()))
            .collect();
        if lines.is_empty() {
            return Ok(());
        }
        let words = input(&String::from_utf8_lossy(&lines.join(&b'\n')))?;
        let options = Options { input: Some(&words), ..Options::default() };
        if let Ok(found) = self.execute(&["grep", "--untracked", "-lF", "-f", "-"], options).await?.success() {
            bail!("Nothing is pushed while a secret answer is in {}.", trimmed(&found));
        }
        Ok(())
    }

    /// Git LFS writes its hooks to wherever hooks are, which may be a folder of the repository.
    async fn keep_out_lfs_hooks(&self) -> anyhow::Result<()> {
        let Ok(folder) = self.text(&["config", "--local", "core.hooksPath"]).await else { return Ok(()) };
        for hook in LFS_HOOKS {
            let path = format!(":(literal){folder}/{hook}");
            let untracked =
                self.text(&["ls-files", "--others", "--exclude-standard", "--", &path]).await.unwrap_or_default();
            let file = Some(self.shell.workspace.join(&untracked)).filter(|file| file.is_file());
            let script = file.and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
            if script.lines().count() == 3 && script.contains(&format!("git lfs {hook} \"$@\"")) {
                self.keep_out([untracked.as_str()])?;
            }
        }
        Ok(())
    }
}
