//! `uhpctl wait`.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use clap::Args;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use jiff::SignedDuration;
use serde_json::Value;

use super::applied::AppliedTask;
use super::client::Client;
use super::connection::Target;
use super::follow::Follower;
use super::lookup::{self, Found, NotFound};
use super::output::{self, one_line};
use super::{batches, progress, response, text};

/// As `timeout` reports it.
const TIMED_OUT: u8 = 124;
/// How long a name may be unknown. A trigger tells the name of its task before it makes that.
const CREATION_LAG: Duration = Duration::from_secs(5);
const POLL_PERIOD: Duration = Duration::from_millis(250);

#[derive(Args)]
pub struct Options {
    /// Names of tasks or batches, or ids of responses or sessions
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Give up after this long, such as 90, 90s or 1h30m. The work goes on [default: never]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,
}

/// Prints a line for each that succeeds, and returns at the first that does not.
pub async fn wait(client: &Client, target: &Target, options: Options) -> anyhow::Result<ExitCode> {
    let mut unfinished: Vec<_> = options.ids.iter().map(String::as_str).collect();
    let mut endings: FuturesUnordered<_> =
        options.ids.iter().map(|id| async move { (id, succeed(client, target, id).await) }).collect();
    let all = async {
        while let Some((id, ending)) = endings.next().await {
            output::print(&format!("{}\n", one_line(&ending?)))?;
            unfinished.retain(|other| other != id);
        }
        Ok(ExitCode::SUCCESS)
    };
    let ended = tokio::time::timeout(options.timeout.unwrap_or(Duration::MAX), all).await;
    ended.unwrap_or_else(|_| {
        output::note(&format!("uhpctl: the time ran out while waiting for {}", unfinished.join(", ")));
        Ok(TIMED_OUT.into())
    })
}

/// Waits for its end. Returns the line that reports a success, and an error for anything else.
async fn succeed(client: &Client, target: &Target, id: &str) -> anyhow::Result<String> {
    let started = Instant::now();
    let found = loop {
        match lookup::find(client, target, id).await {
            Err(error) if error.is::<NotFound>() && lookup::is_name(id) => {
                if client.get(&["batches", id]).await.is_ok() {
                    return of_batch(client, id).await;
                }
                if started.elapsed() > CREATION_LAG {
                    return Err(error);
                }
                tokio::time::sleep(POLL_PERIOD).await;
            }
            found => break found?,
        }
    };
    match found {
        Found::Task(task) => of_task(client, *task).await,
        found => of_response(client, id, found.latest_response(client).await?).await,
    }
}

/// Goes by the resource, so that its status is final for the script's next command.
async fn of_task(client: &Client, mut task: AppliedTask) -> anyhow::Result<String> {
    if !task.watch(AppliedTask::has_ended).await? {
        // Its time to live can be shorter than the pause between two reads.
        let Some(id) = task.response_id() else { bail!("{} was deleted before it was seen to run", task.name) };
        return of_response(client, &task.name, client.get(&["responses", id]).await?).await;
    }
    ensure!(task.phase() == "Completed", "{}", task.summary());
    completed(&task.name, &task.status["check"], &task.status["git"]["pullRequestUrl"])
}

async fn of_response(client: &Client, name: &str, mut response: Value) -> anyhow::Result<String> {
    if !response::has_ended(&response) {
        response = Follower::new(client, response["id"].as_str()).follow(None, &mut |_| Ok(())).await?;
    }
    ensure!(response["status"] == "completed", "{name} is {}", response::status_and_cause(&response));
    let metadata = &response["metadata"];
    completed(name, &metadata["uhpop_check"], &metadata["uhpop_git"]["pull_request_url"])
}

async fn of_batch(client: &Client, name: &str) -> anyhow::Result<String> {
    let batch = batches::await_end(client, name, |_| {}).await?;
    let [phase, reason, message] = ["phase", "reason", "message"].map(|field| text(&batch[field]));
    ensure!(phase == "Completed", "{name} is {phase} ({reason}): {message}");
    Ok(format!("{name} completed"))
}

fn completed(name: &str, check: &Value, pull_request: &Value) -> anyhow::Result<String> {
    ensure!(check["passed"] != false, "{name} completed, but its check {}", progress::failure(check));
    Ok(format!("{name} completed {}", text(pull_request)))
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let with_units = || text.parse::<SignedDuration>().ok().and_then(|time| Duration::try_from(time).ok());
    text.parse().ok().map(Duration::from_secs).or_else(with_units).ok_or("it must be a time such as 90, 90s or 1h30m")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_is_in_seconds_unless_it_has_units() {
        let seconds = |text| parse_duration(text).ok().map(|time| time.as_secs());
        let wanted = [Some(90), Some(90), Some(5400), None, None];
        assert_eq!(["90", "90s", "1h30m", "-5s", "soon"].map(seconds), wanted);
    }
}
