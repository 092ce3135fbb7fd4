//! The options of `uhpctl run` that say where a task's changes go, whom it is for and what it may spend.

use clap::{Args, value_parser};
use serde_json::{Value, json};

use super::task::without_nulls;
use crate::uhp::TaskRequest;

/// Whatever is not given is left to the harness.
#[derive(Args)]
#[command(next_help_heading = "Git")]
pub struct Git {
    /// The repository that a new session clones [default: the harness's]
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// The branch, tag or commit to start from [default: the default branch]
    #[arg(long = "ref", value_name = "REF")]
    start: Option<String>,
    /// Commit the changes and push them
    #[arg(long)]
    push: bool,
    /// The branch to push to. It must start with the harness's prefix, which is uhp/ by default
    #[arg(long, value_name = "BRANCH")]
    git_branch: Option<String>,
    /// [default: the pull request's title, or the prompt's first line]
    #[arg(long, value_name = "TEXT")]
    commit_message: Option<String>,
    /// Push, and open a pull request
    #[arg(long)]
    pull_request: bool,
    /// The pull request's title [default: the commit message's first line]
    #[arg(long, value_name = "TEXT", requires = "pull_request")]
    title: Option<String>,
    /// The branch that the pull request is for [default: --ref, or the default branch]
    #[arg(long, value_name = "BRANCH", requires = "pull_request")]
    base: Option<String>,
    /// Open the pull request as a draft
    #[arg(long, requires = "pull_request")]
    draft: bool,
    /// Push only if the check passes, and otherwise fail the task
    #[arg(long)]
    require_check: bool,
}

impl Git {
    pub fn add_to(&self, request: &mut Value) {
        let pull_request = json!({"title": self.title, "base": self.base, "draft": self.draft.then_some(true)});
        let git = without_nulls(json!({
            "url": self.repo,
            "ref": self.start,
            "push": self.push.then_some(true),
            "branch": self.git_branch,
            "commit_message": self.commit_message,
            "pull_request": self.pull_request.then(|| without_nulls(pull_request)),
            "require_check": self.require_check.then_some(true),
        }));
        if git != json!({}) {
            request["uhpop_git"] = git;
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Accounting")]
pub struct Accounting {
    /// The end user that the task is for
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// A value of your own, by which the session can be found and its usage counted. May be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_metadata)]
    metadata: Vec<(String, String)>,
    /// End the task once it has used this many tokens
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    budget_tokens: Option<u32>,
    /// End the task once it has cost this many US dollars
    #[arg(long, value_name = "DOLLARS", value_parser = parse_dollars)]
    budget_usd: Option<f64>,
}

impl Accounting {
    pub fn add_to(&self, request: &mut Value) {
        if let Some(user) = &self.user {
            request["user"] = json!(user);
        }
        for (key, value) in &self.metadata {
            request["metadata"][key] = json!(value);
        }
        if self.budget_tokens.is_some() || self.budget_usd.is_some() {
            request["uhpop_budget"] = without_nulls(json!({"tokens": self.budget_tokens, "usd": self.budget_usd}));
        }
    }
}

fn parse_metadata(entry: &str) -> Result<(String, String), String> {
    match entry.split_once('=') {
        None | Some(("", _)) => Err("it must be a key, an equals sign and a value".into()),
        Some((key, _)) if TaskRequest::is_reserved_metadata(key) => Err(format!("the key '{key}' is reserved")),
        Some((key, value)) => Ok((key.to_owned(), value.to_owned())),
    }
}

/// JSON would turn NaN and infinity into null, which is no budget at all.
fn parse_dollars(amount: &str) -> Result<f64, &'static str> {
    let number = amount.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
    number.ok_or("it must be a number from 0, such as 2.50")
}
