//! Reads how far an import's or a build's turn has come, and makes a version of a build that has completed.

use futures::TryStreamExt;
use serde_json::Value;

use crate::checkpoint::Root;
use crate::link::{Budget, EnvironmentReport, Outcome, end_of};
use crate::memory_budget::{MEMORY, Purpose};
use crate::store::{self, BuildEnd, Ledger, Product, Turn};

/// How much of a log's end is kept.
const MAX_LOG_BYTES: usize = 200_000;

#[derive(Default)]
pub struct Progress {
    /// The step that is running.
    pub stage: String,
    pub log: String,
    pub report: Option<EnvironmentReport>,
    /// The hosts that it was kept from.
    refused: Vec<String>,
}

/// What the turn has said so far. It is empty if the turn has been forgotten.
pub async fn progress(ledger: &Ledger, tenant: &str, turn_id: &str) -> store::Result<Progress> {
    let share = MEMORY.share(tenant, Purpose::Answer);
    let sizes = ledger.sizes(turn_id).await?;
    let _memory = share.reserve(4 * (sizes.body + sizes.pieces)).await;
    let Some(json) = ledger.response(turn_id).await? else { return Ok(Progress::default()) };
    let json: String = ledger.expand(turn_id, json, &share).try_collect().await?;
    let mut response: Value = serde_json::from_str(&json).unwrap_or_default();

    let messages = response["output"].as_array().into_iter().flatten();
    let steps: Vec<_> = messages.filter_map(|message| message["content"][0]["text"].as_str()).collect();
    let log: String = steps.iter().map(|step| format!("==> {}\n", end_of(step.trim_end(), MAX_LOG_BYTES))).collect();
    let refusals = response["metadata"]["uhpop_refusals"].as_array().into_iter().flatten();
    Ok(Progress {
        stage: crate::text::clip(steps.last().and_then(|step| step.lines().next()).unwrap_or("copying files"), 64),
        log: end_of(&log, MAX_LOG_BYTES).to_owned(),
        refused: refusals.filter_map(|refusal| refusal["target"].as_str().map(str::to_owned)).collect(),
        report: serde_json::from_value(response["metadata"][EnvironmentReport::KEY].take()).ok(),
    })
}

/// The report and the files of a turn that has ended, or else why it has none.
pub async fn result(
    ledger: &Ledger,
    turn: &Turn,
    progress: &Progress,
) -> store::Result<Result<(EnvironmentReport, Root), String>> {
    let root = ledger.latest_checkpoint(&turn.session_id).await?.filter(|_| !turn.deleted);
    let why = match (&turn.outcome, progress.report.clone().zip(root)) {
        (Some(Outcome::Completed), Some((report, root))) => {
            return Ok(Ok((report, Root::new(root.workspace, Vec::new()))));
        }
        (Some(Outcome::Failed(failure)), _) => failure.to_error("lost").message,
        (Some(Outcome::Cancelled), _) => "Its task was cancelled.".into(),
        (Some(Outcome::Incomplete(Budget::Timeout)), _) => {
            format!("It did not end within {} seconds.", turn.plan.options.timeout_seconds)
        }
        _ => "Its result was lost. Try again.".into(),
    };
    Ok(Err(match progress.refused.is_empty() {
        true => why,
        false => format!(
            "{why}\nIt was kept from {}. Add those hosts to the egress of harness '{}'.",
            progress.refused.join(", "),
            turn.plan.harness
        ),
    }))
}

/// Records the end of the build that a turn ran, and deletes the turn's session. A repeat changes nothing.
pub async fn finish(ledger: &Ledger, tenant: &str, environment_id: &str, turn_id: &str) -> store::Result<()> {
    let turn = ledger.turn(tenant, turn_id).await?;
    let progress = progress(ledger, tenant, turn_id).await?;
    let result = match &turn {
        Some(turn) => result(ledger, turn, &progress).await?.map(|(report, root)| Product {
            session_id: turn.session_id.clone(),
            root,
            packages: report.packages,
        }),
        None => Err("The operator stopped before it began. Try again.".into()),
    };
    ledger.finish_build(tenant, environment_id, turn_id, &BuildEnd { log: progress.log, result }).await?;
    match turn {
        Some(turn) => ledger.delete_session(&turn.session_id).await,
        None => Ok(()),
    }
}
