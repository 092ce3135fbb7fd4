//! The ways in which a push has lost work or could, and those in which it must go through.

use std::path::PathBuf;

use super::{BRANCH, World};
use crate::link::Author;

const FORCE_PUSH: &str = "git push --no-verify --force origin HEAD:refs/heads/uhp/work";
const DROPS: &str = "this session did not make them";
const OTHER_LINE: &str = "not the session's line of work";

impl World {
    /// The branch has two commits of the agent's, a reviewer's, and one more of the agent's.
    async fn reviewed() -> Self {
        let world = Self::new().await;
        world.turn("echo mine > shared.txt; git commit -qam one; echo two > two.txt").await.unwrap();
        world.review(BRANCH, "echo fix > fix.txt; sed -i 1s/.*/reviewed/ README.md").await;
        world.turn("echo three > three.txt").await.unwrap();
        assert!(world.has_pushed("fix.txt:fix").await && world.has_pushed("three.txt:three").await);
        world
    }

    async fn with_submodule() -> Self {
        let world = Self::before_clone().await;
        world.review("main", "git submodule -q add ../lib.git vendor/lib").await;
        assert!(world.clone_workspace().await.files.contains(&"vendor/lib/README.md".into()));
        world
    }

    /// The runner refuses for this cause, and neither the branch nor a file changes.
    async fn assert_refused(&self, cause: &str) {
        let before = (self.tip().await, self.files().await);
        let error = self.publish().await.unwrap_err();
        assert!(error.contains(cause), "{error}");
        assert_eq!((self.tip().await, self.files().await), before);
    }

    async fn assert_refused_to_both(&self, cause: &str) {
        let said = self.agent(FORCE_PUSH).await.unwrap_err();
        assert!(said.contains(cause), "{said}");
        self.assert_refused(cause).await;
    }
}

#[tokio::test]
async fn nothing_is_pushed_from_an_unfinished_operation() {
    let world = World::reviewed().await;
    world.review("main", "echo theirs > shared.txt").await;
    world.agent("git fetch -q; echo more > more.txt; git add .; git commit -qm more").await.unwrap();
    for (operation, cause) in [("rebase", "a rebase"), ("merge", "a merge"), ("cherry-pick", "a cherry-pick")] {
        world.agent(&format!("git {operation} origin/main")).await.unwrap_err();
        world.assert_refused_to_both(&format!("{cause} is unfinished")).await;
        world.agent("git add -A").await.unwrap();
        world.assert_refused(&format!("{cause} is unfinished")).await;
        assert!(world.begin_turn().await.contains("is unfinished"));
        world.agent(&format!("git {operation} --abort")).await.unwrap();
    }
    world
        .agent("echo a > two.txt; git stash -q; echo b > two.txt; git commit -qam b; git stash pop")
        .await
        .unwrap_err();
    world.assert_refused_to_both("'two.txt' has a conflict").await;
}

#[tokio::test]
async fn another_line_of_work_is_not_pushed() {
    let world = World::new().await;
    world.agent("git checkout -q origin/dev").await.unwrap();
    world.assert_refused_to_both(OTHER_LINE).await;
    world.turn("git checkout -q uhp/work; echo one > one.txt").await.unwrap();
    for script in [
        "git checkout -q origin/dev",
        "git checkout -q main; echo x > x; git add x; git commit -qm x",
        "git reset -q --hard origin/dev",
        "git reset -q --hard origin/dev; echo x > x; git add x; git commit -qm x",
        "git reset -q --hard origin/main",
    ] {
        world.agent(script).await.unwrap();
        world.assert_refused_to_both(OTHER_LINE).await;
        assert!(world.begin_turn().await.contains(OTHER_LINE), "{script}");
        world.assert_refused(OTHER_LINE).await;
        world.agent("git checkout -qB uhp/work origin/uhp/work").await.unwrap();
    }
    let orphan = "git checkout -q --orphan new; git rm -qrf .; echo x > x; git add x; git commit -qm x";
    world.agent(&format!("{orphan}; git branch -M uhp/work")).await.unwrap();
    world.assert_refused_to_both(DROPS).await;
}

#[tokio::test]
async fn work_on_a_branch_of_the_agents_own_is_pushed() {
    let world = World::new().await;
    for (turn, script) in
        ["git checkout -qb feature", "git checkout -q --detach", "git branch -m renamed"].iter().enumerate()
    {
        world.turn(&format!("{script}; echo x > {turn}; git add .; git commit -qm x; echo y >> {turn}")).await.unwrap();
        assert!(world.has_pushed(&format!("{turn}:y")).await);
        assert_eq!(world.agent("git branch --show-current").await.unwrap(), BRANCH);
    }
}

#[tokio::test]
async fn a_reviewers_commit_stays_after_the_session_has_pushed_on_top_of_it() {
    let world = World::reviewed().await;
    for script in [
        "git reset -q --hard HEAD~2",
        "git rebase -q --onto HEAD~2 HEAD~1",
        "git reset -q --hard HEAD~1; git rm -q fix.txt; git commit -q --amend --no-edit",
    ] {
        world.agent(script).await.unwrap();
        world.assert_refused_to_both(DROPS).await;
        world.agent("git reset -q --hard origin/uhp/work").await.unwrap();
    }
    assert!(world.agent("git push origin :uhp/work").await.unwrap_err().contains(DROPS));
    let from_a_clone =
        "git clone -q $(git config remote.origin.url) ../other; cd ../other; echo x > x; git add x; git commit -qm x";
    assert!(world.agent(&format!("{from_a_clone}; git push origin HEAD:uhp/other")).await.is_ok());
    assert!(world.sh("other", FORCE_PUSH).await.is_err());
    world.agent("git push origin :uhp/other").await.unwrap();

    world.turn("git reset -q --hard HEAD~1; echo instead > instead.txt").await.unwrap();
    assert!(world.has_pushed("fix.txt:fix").await && !world.has_pushed("three.txt:three").await);
}

#[tokio::test]
async fn a_rebase_or_a_squash_keeps_a_reviewers_changes_and_their_protection() {
    let world = World::reviewed().await;
    world.turn("sed -i 1s/.*/later/ README.md").await.unwrap();
    world.review("main", "git mv README.md README.txt; sed -i 3s/.*/main/ README.txt").await;
    world.turn("git fetch -q; git rebase -q origin/main").await.unwrap();
    assert!(world.has_pushed("README.txt:main").await && world.has_pushed("README.txt:later").await);
    world.agent("git reset -q --hard HEAD~3").await.unwrap();
    world.assert_refused_to_both(DROPS).await;

    world
        .turn("git reset -q --hard origin/uhp/work; git reset -q --soft origin/main; git commit -qm all")
        .await
        .unwrap();
    assert_eq!(world.sh("shop.git", "git rev-list --count main..uhp/work").await.unwrap(), "1");
    world.agent("git rm -q fix.txt; git commit -q --amend --no-edit").await.unwrap();
    world.assert_refused_to_both(DROPS).await;
}

#[tokio::test]
async fn a_reviewers_deletion_and_merge_are_changes_too() {
    let world = World::new().await;
    world.turn("echo a > a; echo b > b").await.unwrap();
    world.review(BRANCH, "rm b").await;
    world.begin_turn().await;
    world.agent("git reset -q --hard HEAD~1; git commit -q --amend -m again").await.unwrap();
    world.assert_refused_to_both(DROPS).await;

    world.agent("git reset -q --hard origin/uhp/work").await.unwrap();
    world.review("main", "echo m > m").await;
    world.review(BRANCH, "git merge -q origin/main").await;
    world.agent("echo c > c; git add c; git commit -qm c").await.unwrap();
    world.assert_refused_to_both(DROPS).await;
    world.turn("git fetch -q; git rebase -q origin/main").await.unwrap();
    assert_eq!(world.sh("shop.git", "git rev-list --merges uhp/work").await.unwrap(), "");
}

#[tokio::test]
async fn a_branch_of_the_session_cannot_drop_its_parents_commits() {
    let world = World::new().await;
    world.turn("echo a > a; git add a; git commit -qm a; echo b > b").await.unwrap();
    {
        let mut order = world.forge.order.lock();
        (order.session, order.branch) = ("second".into(), "uhp/fork".into());
    }
    world.turn("echo c > c").await.unwrap();
    assert_eq!(world.changes().await.0, ["a", "b", "c"]);
    assert!(world.agent(&format!("git reset -q --hard HEAD~2; {FORCE_PUSH}")).await.unwrap_err().contains(DROPS));
}

#[tokio::test]
async fn hooks_run_unless_they_are_turned_off() {
    for (hook, cause) in [("pre-commit", "A hook of the repository refused"), ("pre-push", "failed to push")] {
        let world = World::new().await;
        let script = format!(
            "mkdir .githooks; printf '#!/bin/sh\\n! grep -H DEBUG *.py' > .githooks/{hook}; chmod +x .githooks/*
             git config core.hooksPath .githooks; echo DEBUG > d.py"
        );
        world.agent(&script).await.unwrap();
        world.assert_refused(cause).await;
        world.assert_refused("d.py:DEBUG").await;
        world.forge.order.lock().hooks = false;
        world.publish().await.unwrap();
        assert!(world.has_pushed("d.py:DEBUG").await);
    }
}

#[tokio::test]
async fn a_submodule_must_be_at_a_commit_that_its_repository_has() {
    let world = World::with_submodule().await;
    world.agent("echo z > vendor/lib/README.md").await.unwrap();
    world.assert_refused("'vendor/lib' has changed files").await;
    world.agent("git -C vendor/lib commit -qam sub").await.unwrap();
    world.assert_refused("nobody could check the branch out").await;
    world.agent("git commit -qam bump").await.unwrap();
    world.assert_refused_to_both("nobody could check the branch out").await;

    world.turn("cd vendor/lib; git checkout -q origin/dev; touch left-by-a-test").await.unwrap();
    let link = world.sh("shop.git", "git rev-parse uhp/work:vendor/lib").await;
    assert_eq!(link, world.sh("lib.git", "git rev-parse dev").await);
}

#[tokio::test]
async fn a_submodule_that_a_rebase_leaves_behind_is_not_moved_back() {
    let world = World::with_submodule().await;
    world.turn("echo a > a").await.unwrap();
    world.review("main", "git -C vendor/lib checkout -q origin/dev").await;
    let published = world.turn("git fetch -q; git rebase -q origin/main; echo b > b").await.unwrap();
    assert_eq!(published.left_behind, ["vendor/lib"]);
    assert_eq!(world.sh("shop.git", "git diff --name-only main uhp/work").await.unwrap(), "a\nb");
    assert_eq!(world.changes().await.0, ["a", "b"]);
    world.begin_turn().await;
    assert_eq!(world.agent("cat vendor/lib/DEV").await.unwrap(), "dev");
    assert!(world.changes().await.1.contains(&"vendor/lib/DEV".into()));
}

#[tokio::test]
async fn a_submodule_that_cannot_be_cloned_is_named_and_the_others_are_there() {
    let world = World::before_clone().await;
    let add = "git submodule -q add ../lib.git";
    let urls = "git config -f .gitmodules submodule.a.url ../absent.git; git config -f .gitmodules submodule.b.url git@127.0.0.1:acme/lib.git";
    world.review("main", &format!("{add} a; {add} b; {urls}")).await;
    let prepared = world.clone_workspace().await;
    assert!(prepared.notes[0].starts_with("These submodules were not checked out: a."), "{:?}", prepared.notes);
    assert!(prepared.files.contains(&"b/README.md".into()));
    assert_eq!(world.publish().await.unwrap().commit, None);
}

#[tokio::test]
async fn a_follow_up_takes_in_a_reviewers_commits_around_its_own_work() {
    let world = World::new().await;
    world.turn("echo a > a").await.unwrap();
    world.agent("echo b > b; git add b; git commit -qm b; sed -i 9s/.*/mine/ README.md; echo c > c").await.unwrap();
    world.review(BRANCH, "sed -i 1s/.*/reviewed/ README.md").await;
    assert!(world.begin_turn().await.contains("took in the newer commits"));
    assert_eq!(world.agent("sed -n '1p;9p' README.md; cat b c; git stash list").await.unwrap(), "reviewed\nmine\nb\nc");
    world.publish().await.unwrap();

    world.agent("echo mine > a").await.unwrap();
    world.review(BRANCH, "echo theirs > a").await;
    let before = world.files().await;
    assert!(world.begin_turn().await.contains("They conflict with the workspace's changes"));
    assert_eq!(world.files().await, before);
    world.assert_refused(DROPS).await;
    world.turn("git merge origin/uhp/work || { echo both > a; git commit -qam merged; }").await.unwrap();
    assert!(world.has_pushed("a:both").await);
}

#[tokio::test]
async fn a_reviewers_commit_on_top_of_one_that_was_since_amended_is_copied() {
    let world = World::new().await;
    world.turn("echo a > a").await.unwrap();
    world.agent("echo amended > a; git commit -qa --amend --no-edit; echo b > b").await.unwrap();
    world.review(BRANCH, "echo fix > fix").await;
    assert!(world.begin_turn().await.contains("took in the newer commits"));
    assert_eq!(world.begin_turn().await, "");
    world.publish().await.unwrap();
    assert_eq!(world.sh("shop.git", "git log --format=%an main..uhp/work").await.unwrap(), "Agent\nReviewer\nAgent");
    assert!(world.has_pushed("a:amended").await && world.has_pushed("fix:fix").await);
    world.agent("git reset -q --hard HEAD~2").await.unwrap();
    world.assert_refused_to_both(DROPS).await;
}

#[tokio::test]
async fn a_commit_that_a_reviewer_has_removed_does_not_come_back() {
    let world = World::new().await;
    world.turn("echo a > a; git add a; git commit -qm a; echo leak > leak").await.unwrap();
    world.agent("echo b > b").await.unwrap();
    world.review(BRANCH, "git reset -q --hard HEAD~1").await;
    assert!(world.begin_turn().await.contains("has rewritten"));
    world.publish().await.unwrap();
    assert_eq!(world.sh("shop.git", "git log --format= --name-only main..uhp/work").await.unwrap(), "b\na");
}

#[tokio::test]
async fn the_diff_has_only_the_sessions_changes() {
    let world = World::reviewed().await;
    let own = ["shared.txt", "three.txt", "two.txt"].map(String::from).to_vec();
    let paths = |names: &[&str]| names.iter().map(PathBuf::from).collect::<Vec<_>>();
    assert_eq!(world.changes().await, (own.clone(), paths(&["README.md", "fix.txt"])));
    for (file, operation) in [("m1", "rebase"), ("m2", "merge")] {
        world.review("main", &format!("echo m > {file}")).await;
        world.agent(&format!("git fetch -q; git {operation} -q origin/main")).await.unwrap();
        let (diff, taken_in) = world.changes().await;
        assert!(diff == own && taken_in.contains(&file.into()), "{diff:?} {taken_in:?}");
        world.publish().await.unwrap();
        assert_eq!(world.changes().await.0, own);
    }
}

#[tokio::test]
async fn a_reviewers_commit_that_one_turn_takes_in_and_rebases_is_not_in_the_diff() {
    let world = World::new().await;
    world.turn("echo a > a").await.unwrap();
    world.review(BRANCH, "echo fix > fix").await;
    world.review("main", "echo m > m").await;
    world.turn("git fetch -q; git rebase -q origin/main").await.unwrap();
    assert_eq!(world.changes().await, (vec!["a".to_owned()], vec!["fix".into(), "m".into()]));
}

#[tokio::test]
async fn a_turn_that_changes_nothing_pushes_nothing() {
    let world = World::new().await;
    world.review("main", "echo m > m").await;
    assert_eq!(world.turn("git pull -q origin main").await.unwrap().commit, None);
    assert!(world.turn("echo a > a").await.unwrap().is_new);
    world.begin_turn().await;
    world.review(BRANCH, "echo fix > fix").await;
    let published = world.publish().await.unwrap();
    assert_eq!((published.commit, published.is_new), (world.tip().await, false));
    assert!(world.has_pushed("fix:fix").await);
}

#[tokio::test]
async fn the_author_is_that_of_every_commit_and_stays_text() {
    let world = World::new().await;
    let name = r#"Shop "Bot" \n #1"#;
    world.forge.order.lock().author = Some(Author { name: name.into(), email: "bot@example.com".into() });
    world.turn("echo a > a; git add a; git commit -qm a; echo b > b").await.unwrap();
    let authors = world.sh("shop.git", "git log --format='%an %ae' main..uhp/work").await.unwrap();
    assert_eq!(authors, format!("{name} bot@example.com\n{name} bot@example.com"));
}

#[tokio::test]
async fn the_agent_cannot_push_ahead_of_a_required_check() {
    let world = World::new().await;
    world.forge.order.lock().require_check = true;
    let said = world.agent(&format!("git commit -q --allow-empty -m a; {FORCE_PUSH}")).await.unwrap_err();
    assert!(said.contains("before the task's check has passed"), "{said}");
    assert_eq!(world.tip().await, None);
}

#[tokio::test]
async fn a_workspace_from_before_the_record_carries_on() {
    let world = World::reviewed().await;
    world.agent("rm .git/uhp-v1.json").await.unwrap();
    world.turn("echo four > four.txt").await.unwrap();
    assert_eq!(world.changes().await.0, ["four.txt", "shared.txt", "three.txt", "two.txt"]);
    world.agent("git reset -q --hard HEAD~3").await.unwrap();
    world.assert_refused_to_both(DROPS).await;
}
