//! Builds a task's request, starts it, and sees it through.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::Args;
use reqwest::multipart::{Form, Part};
use reqwest::{Method, Response};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::client::{Client, ClientError};
use super::follow::{Follower, TIMEOUT};
use super::{items, platform, text};
use crate::net::{self, Backoff};
use crate::text::from_saved;

/// What any command that starts tasks takes.
#[derive(Args)]
pub struct Settings {
    /// Put a file in the workspace. May be repeated
    #[arg(long = "file", short, value_name = "PATH", visible_alias = "attach")]
    files: Vec<PathBuf>,
    /// Add to the harness's system prompt
    #[arg(long, value_name = "TEXT")]
    instructions: Option<String>,
    /// Allow this many rounds of tool calls
    #[arg(long, value_name = "N")]
    max_step: Option<u32>,
    /// Allow the task this long
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
}

impl Settings {
    /// A request without input.
    pub fn request(&self, harness_id: Option<&str>, model: Option<&str>) -> Value {
        without_nulls(json!({
            "model": model,
            "instructions": self.instructions,
            "max_step": self.max_step,
            "timeout_seconds": self.timeout,
            "metadata": harness_id.map(|id| json!({"harness_id": id})),
        }))
    }

    /// The files, as parts of a message.
    pub async fn upload(&self, client: &Client) -> anyhow::Result<Vec<Value>> {
        let mut parts = Vec::new();
        for path in &self.files {
            parts.push(upload(client, path).await.with_context(|| format!("cannot attach {}", path.display()))?);
        }
        Ok(parts)
    }
}

pub fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

async fn upload(client: &Client, path: &Path) -> anyhow::Result<Value> {
    let file = tokio::fs::File::open(path).await?;
    ensure!(!file.metadata().await?.is_dir(), "it is a folder");
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let kind = mime_guess::from_path(path).first_or_octet_stream();
    let is_image = kind.type_() == "image" && ["png", "jpeg", "gif", "webp"].contains(&kind.subtype().as_str());
    let part = Part::stream(file).file_name(name.clone()).mime_str(kind.as_ref())?;
    let form = Form::new().text("purpose", "user_data").part("file", part);
    let stored = client.json(client.request(Method::POST, &["files"], &[]).multipart(form)).await?;
    Ok(json!({"type": if is_image { "input_image" } else { "input_file" }, "file_id": stored["id"], "filename": name}))
}

/// The words joined, or standard input for `-`.
pub fn prompt(words: &[String]) -> anyhow::Result<String> {
    let prompt = if words == ["-"] {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
        from_saved(&bytes)
    } else {
        words.join(" ")
    };
    ensure!(!prompt.trim().is_empty(), "the prompt is empty");
    Ok(prompt)
}

pub fn message(prompt: &str, files: &[Value]) -> Value {
    let content: Vec<_> = [json!({"type": "input_text", "text": prompt})].into_iter().chain(files.to_vec()).collect();
    json!({"type": "message", "role": "user", "content": content})
}

pub fn reply(question: &Value, answer: &str) -> Value {
    json!({"type": "input_response", "input_request_id": question["id"], "answer": answer})
}

/// Splits `NAME[:MODEL]`. A model's name may hold colons.
pub fn split_model(entry: &str) -> (&str, Option<&str>) {
    entry.split_once(':').map_or((entry, None), |(name, model)| (name, Some(model)))
}

/// Other servers take only ids, so a name is looked up.
pub async fn harness_id(client: &Client, name: Option<&str>) -> anyhow::Result<Option<String>> {
    let Some(name) = name else { return Ok(None) };
    let listing = client.get(&["harnesses"]).await?;
    let harnesses = items(&listing["harnesses"]);
    for field in ["id", "uhpop_resource", "name"] {
        match harnesses.iter().filter(|harness| harness[field] == name).collect::<Vec<_>>()[..] {
            [] => {}
            [harness] => return Ok(Some(text(&harness["id"]).to_owned())),
            _ => anyhow::bail!("several harnesses are called '{name}'; give an id from 'uhpctl harnesses'"),
        }
    }
    let known: Vec<_> = harnesses.iter().map(super::catalog::name_of).collect();
    anyhow::bail!("there is no harness '{name}'; there are: {}", known.join(", "))
}

pub async fn submit(client: &Client, request: &Value) -> anyhow::Result<Response> {
    post_once(client, &["responses"], request).await
}

/// Sends it again if the connection breaks, where the server promises not to act on it twice.
pub async fn post_once(client: &Client, path: &[&str], body: &Value) -> anyhow::Result<Response> {
    let can_repeat = match client.get(&["uhp"]).await {
        Ok(discovery) => discovery["capabilities"]["idempotency"] == true,
        Err(error) if matches!(error.downcast_ref(), Some(ClientError::Unreachable { .. })) => return Err(error),
        Err(_) => false,
    };
    let key = net::random_token();
    let started = Instant::now();
    let mut backoff = Backoff::up_to(Duration::from_secs(1));
    loop {
        let post = client.request(Method::POST, path, &[]).header("idempotency-key", &key).json(body);
        match client.send(post).await {
            Err(ClientError::Unreachable { .. }) if can_repeat && started.elapsed() < TIMEOUT => backoff.pause().await,
            answer => return Ok(answer?),
        }
    }
}

pub struct Ending {
    pub response: Value,
    pub was_interrupted: bool,
}

/// Marks an error that came after Ctrl-C.
#[derive(Debug, thiserror::Error)]
#[error("interrupted, and the task may still be running")]
pub struct Interrupted;

/// A task to see through.
pub enum Start {
    Request(Value),
    /// With its response's id.
    Running(String),
}

/// Runs a task to its end, as [`see_through`] does.
pub async fn perform(
    client: &Client,
    request: Value,
    show: impl FnMut(&Value) -> std::io::Result<()>,
) -> anyhow::Result<Ending> {
    see_through(client, Start::Request(request), show).await
}

/// Shows a task's events until it ends. Ctrl-C cancels it, and a second Ctrl-C stops waiting for that.
pub async fn see_through(
    client: &Client,
    start: Start,
    mut show: impl FnMut(&Value) -> std::io::Result<()>,
) -> anyhow::Result<Ending> {
    // From before the task exists, so that no Ctrl-C leaves it running unseen.
    let mut interrupts = platform::interrupts()?;
    let interrupted = CancellationToken::new();
    let named = CancellationToken::new();
    let mut show = |event: &Value| {
        named.cancel();
        show(event)
    };
    let work = async {
        let (mut follower, opened) = match start {
            Start::Request(mut request) => {
                request["stream"] = json!(true);
                (Follower::new(client, None), Some(submit(client, &request).await?))
            }
            Start::Running(id) => (Follower::new(client, Some(&id)), None),
        };
        tokio::select! {
            response = follower.follow(opened, &mut show) => return response,
            _ = async { tokio::join!(interrupted.cancelled(), named.cancelled()) } => {}
        }
        let id = follower.response_id.clone().context("the server did not name the task")?;
        client
            .call(Method::POST, &["responses", &id, "cancel"], &[])
            .await
            .with_context(|| format!("cannot cancel {id}"))?;
        follower.follow(None, &mut show).await
    };
    let second_interrupt = async {
        interrupts.recv().await;
        interrupted.cancel();
        interrupts.recv().await
    };
    let response = tokio::select! {
        response = work => response,
        _ = second_interrupt => return Err(Interrupted.into()),
    };
    match (response, interrupted.is_cancelled()) {
        (Err(error), true) => Err(error.context(Interrupted)),
        (response, was_interrupted) => Ok(Ending { response: response?, was_interrupted }),
    }
}
