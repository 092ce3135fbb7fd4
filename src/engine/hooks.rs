//! Hook commands and webhooks, as interceptors.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, ensure};
use async_trait::async_trait;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::http::{self, Http};
use super::sandbox::Tree;
use super::{Amendment, Hook, Interceptor, Moment, Point};
use crate::text::clip;

const EVENT_VERSION: u32 = 1;
const MAX_ANSWER_BYTES: usize = 4 << 20;

pub struct HookInterceptor {
    pub hook: Hook,
    pub workspace: PathBuf,
    pub http: Arc<Http>,
}

#[async_trait]
impl Interceptor for HookInterceptor {
    fn listens(&self, point: Point) -> bool {
        self.hook.points.contains(&point)
    }

    async fn intercept(&self, moment: &Moment) -> anyhow::Result<Amendment> {
        let mut event = json!(moment);
        event["version"] = EVENT_VERSION.into();
        let call = async {
            let answer = match &self.hook.url {
                Some(url) => {
                    let answer = self.http.request(reqwest::Method::POST, url)?.json(&event).send().await;
                    http::body(answer.map_err(http::plain)?, MAX_ANSWER_BYTES).await?
                }
                None => self.run(format!("{event}\n")).await?,
            };
            if answer.trim_ascii().is_empty() {
                return Ok(Amendment::default());
            }
            serde_json::from_slice(&answer).context("its answer is not understood")
        };
        let answer = tokio::time::timeout(self.hook.time_limit(), call).await.context("it did not answer in time");
        answer.flatten().with_context(|| format!("the hook '{}' failed", self.hook.name))
    }
}

impl HookInterceptor {
    async fn run(&self, event: String) -> anyhow::Result<Vec<u8>> {
        let (program, arguments) = self.hook.command.split_first().context("its command is empty")?;
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).current_dir(&self.workspace).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot start '{program}'"))?;
        let tree = Tree::of(&child).killed_on_drop();
        let mut stdin = child.stdin.take().context("it has no stdin")?;
        // A hook need not read its event.
        let feed = async move { _ = stdin.write_all(event.as_bytes()).await };
        let ((), answer, complaint) = tokio::join!(feed, start_of(child.stdout.take()), start_of(child.stderr.take()));
        let status = child.wait().await?;
        tree.spare();
        ensure!(status.success(), "{status}: {}", clip(String::from_utf8_lossy(&complaint).trim(), 500));
        Ok(answer)
    }
}

async fn start_of(pipe: Option<impl AsyncRead + Unpin>) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let _ = pipe.take(MAX_ANSWER_BYTES as u64).read_to_end(&mut bytes).await;
    }
    bytes
}
