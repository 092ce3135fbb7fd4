//! Holds a push in the relay until it has passed the push rule. A hook would not do, since `--no-verify` skips it.

use std::io::{self, Seek, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use tokio_util::io::ReaderStream;

use super::Git;
use super::command::Shell;
use crate::link::{GitOrder, PUSH_RESULT_TYPE, PushCommands};

#[derive(Default)]
pub struct Interceptor {
    /// Set by the session's first turn with a repository.
    pub(super) shell: OnceLock<Shell>,
    /// The turn's work is over, and has passed any check that it must.
    pub(super) is_publishing: AtomicBool,
    /// Held while a push is checked, since that updates the record.
    checking: tokio::sync::Mutex<()>,
}

impl Interceptor {
    /// The push's body again, or git's form of a refusal.
    pub async fn intercept(&self, order: &GitOrder, body: Body) -> io::Result<Result<Body, Response>> {
        let mut file = tempfile::tempfile()?;
        let mut chunks = body.into_data_stream();
        let mut start = Vec::new();
        let mut commands = None;
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(io::Error::other)?;
            file.write_all(&chunk)?;
            if commands.is_none() {
                start.extend_from_slice(&chunk);
                commands = PushCommands::parse(&start).map_err(io::Error::other)?;
            }
        }
        let commands = commands.ok_or_else(|| io::Error::other("it is cut short"))?;
        // Git probes with an empty push before a large one. And the broker records what it refuses itself.
        if !commands.updates.is_empty() && commands.refusal(&order.branch_prefix).is_none() {
            let shell = self.shell.get().ok_or_else(|| io::Error::other("the workspace has no repository yet"))?;
            let _alone = self.checking.lock().await;
            let verdict = match order.require_check && !self.is_publishing.load(Ordering::Relaxed) {
                true => Err(anyhow::anyhow!("Nothing is pushed before the task's check has passed.")),
                false => Git { shell: shell.clone(), order }.admit_push(&commands, &mut file).await,
            };
            if let Err(why) = verdict {
                let report = commands.report(&format!("{why:#}"));
                return Ok(Err(([(header::CONTENT_TYPE, PUSH_RESULT_TYPE)], report).into_response()));
            }
        }
        file.rewind()?;
        Ok(Ok(Body::from_stream(ReaderStream::with_capacity(tokio::fs::File::from_std(file), 64 * 1024))))
    }
}
