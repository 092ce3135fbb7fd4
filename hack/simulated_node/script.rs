//! What a simulated turn does. Its prompt is the JSON of a [`Script`].

use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::body::Bytes;
use axum::http::Method;
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};
use uhp_operator::checkpoint::{self, Root, Tree};
use uhp_operator::link::{Cause, Commit, Frame, Outcome};
use uhp_operator::net;

use crate::runner::{Runner, Turn};
use crate::unix_time;

/// Its steps run in the order of these fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Script {
    /// Asks the model something through the broker, in Anthropic's API.
    calls_model: bool,
    /// The name and the content of a file to write.
    file: Option<String>,
    /// A URL to post to, as a side effect.
    effect: Option<String>,
    /// Unix seconds before which it says nothing.
    start_at: f64,
    /// How many deltas to write, ten a second. Each has the time at which it was written.
    deltas: u32,
}

const BETWEEN_DELTAS: Duration = Duration::from_millis(100);

pub async fn run(runner: Arc<Runner>, turn: Arc<Turn>) {
    let outcome = restore_work_and_save(&runner, &turn).await;
    turn.write(&Frame::End {
        outcome: outcome.unwrap_or_else(|error| Outcome::failed(Cause::HarnessError, error.to_string())),
    });
}

async fn restore_work_and_save(runner: &Runner, turn: &Turn) -> anyhow::Result<Outcome> {
    let mut kept = runner.tree.lock().await;
    let binding = runner.binding();
    let blob_path = |digest| format!("/uhp/v1/blobs/{digest}");
    let tree = match (&mut *kept, &binding.checkpoint) {
        (Some(tree), _) => tree,
        (kept, None) => kept.insert(Tree::default()),
        (kept, Some(root)) => {
            let fetch = |digest| async move { runner.call(turn, Method::GET, &blob_path(digest), Bytes::new()).await };
            kept.insert(checkpoint::restore(runner.workspace.path(), &root.workspace, fetch).await?)
        }
    };
    let worked = turn.released.run_until_cancelled(work(runner, turn)).await.transpose()?;

    let mut blobs = Vec::new();
    let mut keep = |blob| {
        blobs.push(blob);
        Ok(())
    };
    let saved = tree.save(runner.workspace.path(), binding.size_limit, &mut keep)?;
    for blob in blobs {
        runner.call(turn, Method::PUT, &blob_path(blob.digest), blob.bytes).await?;
    }
    let commit = Commit { turn: turn.id.clone(), root: Root::new(saved.pages, Vec::new()) };
    runner.call(turn, Method::PUT, "/uhp/v1/checkpoint", serde_json::to_vec(&commit)?.into()).await?;
    *tree = saved.tree;
    Ok(if worked.is_some() { Outcome::Completed } else { Outcome::Cancelled })
}

async fn work(runner: &Runner, turn: &Turn) -> io::Result<()> {
    static HTTP: LazyLock<reqwest::Client> =
        LazyLock::new(|| net::client().no_proxy().tls_certs_only([]).build().unwrap());
    let script: Script = serde_json::from_str(&turn.order.prompt.text)?;
    if script.calls_model {
        let request = json!({"model": turn.order.options.model, "max_tokens": 64, "messages": [{"role": "user", "content": "hi"}]});
        runner.call(turn, Method::POST, "/v1/messages", request.to_string().into()).await?;
    }
    if let Some(file) = &script.file {
        std::fs::write(runner.workspace.path().join(file), file)?;
    }
    if let Some(url) = &script.effect {
        HTTP.post(url).send().await.map_err(io::Error::other)?;
    }
    sleep(Duration::from_secs_f64(script.start_at).saturating_sub(unix_time())).await;
    let started = Instant::now();
    for number in 0..script.deltas {
        sleep_until(started + BETWEEN_DELTAS * number).await;
        turn.write(&Frame::Text { item: "0".into(), delta: format!("t={} ", unix_time().as_micros()) });
    }
    turn.write(&Frame::Done { item: "0".into() });
    Ok(())
}
