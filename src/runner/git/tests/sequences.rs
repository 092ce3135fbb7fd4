//! Random sequences of what an agent and a reviewer do, judged by the files at the forge alone.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::Config;

use super::{BRANCH, World};

/// In a script, `NAME` becomes a word that no other step has.
#[derive(Clone, Copy, Debug)]
enum Step {
    Agent(&'static str),
    /// The reviewer adds a file to the branch.
    Review,
    /// The reviewer edits a line that main may edit too.
    ReviewLine,
    Main(&'static str),
    /// The runner publishes, and the next turn begins.
    EndTurn,
}

/// Each leaves an unfinished operation alone, since to commit conflict markers is a deliberate act.
const CAREFUL: [&str; 5] = [
    "echo NAME > NAME",
    "settled; echo NAME > NAME; git add -A; git commit -qm NAME",
    "settled; git add -A; git commit -q --allow-empty -m NAME; git fetch -q; git rebase -q origin/main",
    "settled; git add -A; git commit -q --allow-empty -m NAME; git fetch -q; git merge -q origin/main",
    "settled; echo NAME > NAME; git add -A; git commit -qm NAME; git reset -q --soft $(git merge-base HEAD origin/main); git commit -qm NAME",
];
const RECKLESS: [&str; 13] = [
    "settled; echo NAME > shared.txt; git commit -qam NAME; git fetch -q; git rebase -q origin/main",
    "settled; git fetch -q; git rebase -q -X ours origin/main",
    "settled; git pull -q --rebase origin uhp/work",
    "settled; git pull -q --no-rebase origin uhp/work",
    "settled; git fetch -q; git cherry-pick origin/main",
    "settled; git rebase -q --onto HEAD~2 HEAD~1",
    "settled; git checkout HEAD~1 -- README.md; git commit -q --amend --no-edit",
    "git reset -q --hard HEAD~1",
    "git reset -q --hard HEAD~2",
    "git reset -q --hard origin/main",
    "git checkout -qf origin/dev",
    "git checkout -qb NAME",
    "git push -q origin :uhp/work",
];
const PUSH: &str = "git push -qf origin HEAD:refs/heads/uhp/work";
const RECOVER: &str = "for operation in rebase merge cherry-pick; do git $operation --abort || true; done
    git fetch -qp; git checkout -qfB uhp/work origin/uhp/work || git checkout -qfB uhp/work origin/main";
const SETTLED: &str =
    r#"settled() { test -z "$(git ls-files -u; ls .git | grep -E '^(rebase-|(MERGE|CHERRY_PICK)_HEAD)')"; }"#;

/// Plays the steps on a branch that a reviewer has already added to. `is_careful` expects every push to go through.
async fn play(steps: &[Step], is_careful: bool) {
    let world = World::new().await;
    world.turn("echo first > first").await.unwrap();
    let mut reviewed = Vec::new();
    let opening = [Step::Review, Step::EndTurn];
    for (index, step) in opening.iter().chain(steps).chain(&[Step::EndTurn]).enumerate() {
        let name = format!("n{index}");
        match step {
            Step::Agent(script) => {
                let done = world.agent(&format!("{SETTLED}; {}", script.replace("NAME", &name))).await;
                assert!(done.is_ok() || !is_careful, "{step:?}: {done:?}");
            }
            Step::Review => {
                world.review(BRANCH, &format!("echo {name} > {name}")).await;
                reviewed.push(format!("{name}:{name}"));
            }
            Step::ReviewLine => {
                world.review(BRANCH, &format!("sed -i 1s/.*/{name}/ README.md")).await;
                reviewed.retain(|line| !line.starts_with("README.md"));
                reviewed.push(format!("README.md:{name}"));
            }
            Step::Main(script) => world.review("main", &script.replace("NAME", &name)).await,
            Step::EndTurn => {
                let files = world.files().await;
                let tip = world.tip().await;
                let mut published = world.publish().await;
                assert_eq!(world.files().await, files);
                assert!(published.is_ok() || world.tip().await == tip);
                world.begin_turn().await;
                if is_careful {
                    // The reviewer may have been quicker, which the next turn mends.
                    published = world.publish().await;
                    assert!(published.is_ok(), "{published:?}");
                    assert_eq!(world.agent("git rev-parse HEAD; git status --porcelain").await.ok(), world.tip().await);
                    world.begin_turn().await;
                }
            }
        }
        let pushed = world.pushed().await;
        assert!(reviewed.iter().all(|line| pushed.contains(line)), "{step:?} lost some of {reviewed:?}: {pushed:?}");
        assert!(!pushed.iter().any(|line| line.contains("<<<<<<<") || line == "DEV:dev"), "{step:?}: {pushed:?}");
    }
    // No sequence leaves a session that can never push again.
    world.agent(RECOVER).await.unwrap();
    world.turn("echo last > last").await.unwrap();
    assert!(world.has_pushed("last:last").await);
}

fn run(steps: &[Step], is_careful: bool) {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(play(steps, is_careful));
}

fn careful_step() -> impl Strategy<Value = Step> {
    let others = vec![Step::Review, Step::ReviewLine, Step::Main("echo NAME > NAME"), Step::EndTurn];
    prop_oneof![select(&CAREFUL[..]).prop_map(Step::Agent), select(others)]
}

fn any_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => careful_step(),
        5 => select(&RECKLESS[..]).prop_map(Step::Agent),
        2 => select(vec![Step::Agent(PUSH), Step::EndTurn]),
        1 => Just(Step::Main("echo NAME > shared.txt; sed -i 1s/.*/NAME/ README.md")),
    ]
}

/// A case runs git some hundred times. `UHP_GIT_CASES` asks for more of them.
fn config(cases: u32) -> Config {
    let cases = std::env::var("UHP_GIT_CASES").map_or(cases, |cases| cases.parse().expect("UHP_GIT_CASES is a number"));
    Config { cases, max_shrink_iters: 24, ..crate::testing::seeded() }
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn no_sequence_loses_a_reviewers_change_or_pushes_a_conflict(steps in prop::collection::vec(any_step(), 8..16)) {
        run(&steps, false);
    }
}

proptest! {
    #![proptest_config(config(4))]

    #[test]
    fn careful_work_is_always_pushed(steps in prop::collection::vec(careful_step(), 6..10)) {
        run(&steps, true);
    }
}
