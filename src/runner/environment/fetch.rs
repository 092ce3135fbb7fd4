//! As an init container: puts a version of an environment in a volume that the session's container can only read.

use std::fs;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Context;
use bytes::Bytes;

use super::PROGRAM_FOLDERS;
use crate::checkpoint::{self, Root};
use crate::link::{ENVIRONMENT_VOLUME_DIR, EnvironmentFetch, FETCH_VARIABLE, LOGIN_SCRIPT};
use crate::net::{self, Backoff};
use crate::provider::{error_body, error_message};
use crate::text::root_cause;

/// How long a request is repeated. The operator may be restarting.
const PATIENCE: Duration = Duration::from_secs(120);

pub async fn fetch() -> anyhow::Result<()> {
    let order = std::env::var(FETCH_VARIABLE).context("only the operator starts this program")?;
    let order: EnvironmentFetch = serde_json::from_str(&order).context("the order is invalid")?;
    let http = net::anonymous_client(order.operator_key.parse().context("the operator's key is invalid")?);
    let get = |path: String| download(&http, &order, path);

    let root: Root = serde_json::from_slice(&get("root".into()).await.context("cannot fetch the environment")?)?;
    let volume = Path::new(ENVIRONMENT_VOLUME_DIR);
    let folder = volume.join(order.path.trim_start_matches('/'));
    fs::create_dir_all(&folder)?;
    let restored = checkpoint::restore(&folder, &root.workspace, |digest| get(format!("blobs/{digest}"))).await;
    restored.context("cannot fetch the environment")?;

    // A login shell resets PATH. A slug has no character that a shell would read.
    let programs = PROGRAM_FOLDERS.iter().filter(|programs| folder.join(programs).is_dir());
    let programs: String = programs.map(|programs| format!("{}/{programs}:", order.path)).collect();
    Ok(fs::write(volume.join(LOGIN_SCRIPT), format!("PATH={programs}$PATH\n"))?)
}

async fn download(http: &reqwest::Client, order: &EnvironmentFetch, path: String) -> io::Result<Bytes> {
    let url = format!("{}/uhp/v1/environment/{path}", order.broker_url);
    let started = Instant::now();
    let mut backoff = Backoff::up_to(Duration::from_secs(1));
    loop {
        let problem = match http.get(&url).bearer_auth(&order.token).timeout(PATIENCE).send().await {
            Ok(answer) if answer.status().is_success() => match answer.bytes().await {
                Ok(bytes) => return Ok(bytes),
                Err(error) => root_cause(&error),
            },
            Ok(answer) => {
                let status = answer.status();
                let problem = error_message(&error_body(answer).await).unwrap_or_else(|| status.to_string());
                if status.is_client_error() {
                    return Err(io::Error::other(problem));
                }
                problem
            }
            Err(error) => root_cause(&error),
        };
        if started.elapsed() > PATIENCE {
            return Err(io::Error::other(problem));
        }
        backoff.pause().await;
    }
}
