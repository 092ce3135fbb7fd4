//! Checks submodules out, and keeps a push from pointing one at a commit that nobody can fetch.

use anyhow::bail;

use super::{BASE, Git};
use crate::text::clip;

/// The mode of a tree's entry that is a commit of another repository.
const GITLINK: &str = "160000";

struct Submodule {
    path: String,
    /// The commit that the index names.
    commit: String,
}

impl Git<'_> {
    /// Returns a note on those that fail, since a task may not need them. A submodule that the agent
    /// has moved stays as it is.
    pub(super) async fn update_submodules(&self, clones_missing: bool) -> anyhow::Result<Option<String>> {
        let mut failures = Vec::new();
        for submodule in self.submodules().await? {
            let is_missing = clones_missing && self.order.submodules && !self.is_checked_out(&submodule.path);
            if !is_missing && !self.is_left_behind(&submodule).await? {
                continue;
            }
            let path = format!(":(literal){}", submodule.path);
            let update = ["submodule", "--quiet", "update", "--init", "--checkout", "--recursive", "--", &path];
            match self.ask_origin(&update).await {
                // Some CLIs hide the global settings from their commands.
                Ok(_) => {
                    let file = self.shell.config_file.display().to_string();
                    let include = ["git", "config", "--replace-all", "include.path", &file, &file];
                    self.run(&[&["submodule", "--quiet", "foreach", "--recursive"], &include[..]].concat()).await?;
                }
                Err(error) => failures.push((submodule.path, error)),
            }
        }
        let paths: Vec<_> = failures.iter().map(|(path, _)| path.as_str()).collect();
        Ok(failures.first().map(|(_, error)| {
            format!(
                "These submodules were not checked out: {}. Each must be in git.readOnly or git.repositories, \
                 or be public at an egress host. {error}",
                clip(&paths.join(", "), 200)
            )
        }))
    }

    /// The submodules that a merge or a rebase has left at an earlier commit. Staging one would undo its update.
    pub(super) async fn submodules_left_behind(&self) -> anyhow::Result<Vec<String>> {
        let mut paths = Vec::new();
        for submodule in self.submodules().await? {
            if self.is_left_behind(&submodule).await? {
                paths.push(submodule.path);
            }
        }
        Ok(paths)
    }

    async fn is_left_behind(&self, Submodule { path, commit }: &Submodule) -> anyhow::Result<bool> {
        if !self.is_checked_out(path) {
            return Ok(false);
        }
        let head = self.query(&["-C", path, "rev-parse", "--verify", "--quiet", "HEAD"]).await?;
        let Some(head) = head.filter(|head| head != commit) else { return Ok(false) };
        let path = format!(":(literal){path}");
        Ok(self
            .text(&["log", "--root", "--format=", "--raw", "--no-abbrev", "HEAD", "--", &path])
            .await?
            .contains(&head))
    }

    /// Untracked files there, which tests tend to leave, do not count.
    pub(super) async fn refuse_edited_submodules(&self) -> anyhow::Result<()> {
        for Submodule { path, .. } in self.submodules().await? {
            if self.is_edited(&path).await? {
                bail!("The submodule '{path}' has changed files, which a push would not carry. Restore them.");
            }
        }
        Ok(())
    }

    pub(super) async fn is_edited(&self, path: &str) -> anyhow::Result<bool> {
        Ok(self.is_checked_out(path)
            && !self.run(&["-C", path, "status", "--porcelain", "--untracked-files=no"]).await?.is_empty())
    }

    /// Looks at the links to other repositories that `files` has, and none of the commits in `known` has.
    pub(super) async fn refuse_broken_submodules(&self, files: &str, known: &[String]) -> anyhow::Result<()> {
        let changes =
            self.paths(&["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", BASE, files]).await?;
        'links: for [entry, path] in changes.as_chunks::<2>().0 {
            let entry = entry.to_string_lossy();
            let path = path.to_string_lossy();
            let [_, GITLINK, _, commit, _] = entry.split(' ').collect::<Vec<_>>()[..] else { continue };
            for other in known {
                if self.resolve(&format!("{other}:{path}")).await?.as_deref() == Some(commit) {
                    continue 'links;
                }
            }
            let blob = format!("--blob={files}:.gitmodules");
            let declared = self.text(&["config", &blob, "-z", "--get-regexp", r"^submodule\..*\.path$"]).await;
            if !declared.unwrap_or_default().split(['\0', '\n']).any(|value| value == path) {
                bail!(
                    "'{path}' is a repository of its own, so its files would not be pushed. Remove its .git, and unstage it."
                );
            }
            if self.is_checked_out(&path) && self.is_only_local(&path, commit).await? {
                bail!(
                    "The submodule '{path}' is at {commit:.8}, a commit that its own repository does not have, \
                     so nobody could check the branch out. Move it to a commit that is there."
                );
            }
        }
        Ok(())
    }

    async fn is_only_local(&self, path: &str, commit: &str) -> anyhow::Result<bool> {
        let peeled = format!("{commit}^{{commit}}");
        if self.query(&["-C", path, "rev-parse", "--verify", "--quiet", &peeled]).await?.is_none() {
            return Ok(false);
        }
        let branches = ["-C", path, "for-each-ref", "--count=1", "--contains", commit, "refs/remotes"];
        if !self.run(&branches).await?.is_empty() {
            return Ok(false);
        }
        // It may have been fetched by a tag or by its id.
        let _ = self.ask_origin(&["-C", path, "fetch", "--quiet", "origin"]).await;
        Ok(self.run(&branches).await?.is_empty()
            && !self.ask_origin(&["-C", path, "ls-remote", "origin"]).await.is_ok_and(|refs| refs.contains(commit)))
    }

    pub(super) fn is_checked_out(&self, path: &str) -> bool {
        self.shell.workspace.join(path).join(".git").exists()
    }

    async fn submodules(&self) -> anyhow::Result<Vec<Submodule>> {
        if !self.shell.workspace.join(".gitmodules").is_file() {
            return Ok(Vec::new());
        }
        let entries = self.paths(&["ls-files", "-z", "--stage"]).await?;
        let parse = |entry: &std::path::PathBuf| {
            let (commit, path) = entry.to_str()?.strip_prefix(GITLINK)?.split_once(" 0\t")?;
            Some(Submodule { path: path.to_owned(), commit: commit.trim().to_owned() })
        };
        Ok(entries.iter().filter_map(parse).collect())
    }
}
