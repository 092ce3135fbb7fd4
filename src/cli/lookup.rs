//! Finds what a command's argument stands for: a response, a session or a `HarnessTask`.

use anyhow::{Context, bail};
use reqwest::StatusCode;
use serde_json::Value;
use uuid::Uuid;

use super::applied::AppliedTask;
use super::client::{Client, has_status};
use super::connection::Target;
use super::output::cell;
use super::{items, text};
use crate::uhp::id::{RESPONSE_PREFIX, is_session};

pub enum Found {
    Response(Value),
    Session { id: String, turns: Vec<Value> },
    Task(Box<AppliedTask>),
}

#[derive(Debug, thiserror::Error)]
#[error("'{id}' is neither a response nor a session{}: {cause:#}", if is_name(.id) { ", nor a task" } else { "" })]
pub struct NotFound {
    id: String,
    cause: anyhow::Error,
}

/// By asking, since UHP's ids are opaque.
pub async fn find(client: &Client, target: &Target, id: &str) -> anyhow::Result<Found> {
    // The task of an API request is named after its response, so it can be found without Kubernetes.
    let uuid = id.strip_prefix("resp-").filter(|rest| rest.len() == 32 && Uuid::try_parse(rest).is_ok());
    let response_id = uuid.map_or_else(|| id.to_owned(), |uuid| format!("{RESPONSE_PREFIX}{uuid}"));
    match client.get(&["responses", &response_id]).await {
        Err(error) if has_status(&error, StatusCode::NOT_FOUND) => {}
        response => return response.map(Found::Response),
    }
    let refusal = match client.get(&["sessions", id, "turns"]).await {
        Err(error) if has_status(&error, StatusCode::NOT_FOUND) => error,
        listing => return Ok(Found::Session { id: id.to_owned(), turns: items(&listing?["turns"]).to_vec() }),
    };
    let task = if is_name(id) { AppliedTask::find(client, target, id).await } else { Err(refusal) };
    Ok(Found::Task(Box::new(task.map_err(|cause| NotFound { id: id.to_owned(), cause })?)))
}

/// Whether a resource could have this name. Anything else must not reach a URL of Kubernetes.
pub fn is_name(id: &str) -> bool {
    let is_letter = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    id.starts_with(is_letter) && id.chars().all(|letter| is_letter(letter) || "-.".contains(letter)) && !is_session(id)
}

pub async fn latest_response(client: &Client, target: &Target, id: &str) -> anyhow::Result<Value> {
    find(client, target, id).await?.latest_response(client).await
}

pub async fn session_id(client: &Client, target: &Target, id: &str) -> anyhow::Result<String> {
    Ok(match find(client, target, id).await? {
        Found::Session { id, .. } => id,
        found => cell(&found.latest_response(client).await?["metadata"]["session_id"]),
    })
}

impl Found {
    /// The id of the response, of the session's latest, or of the task's.
    pub fn response_id(&self) -> anyhow::Result<&str> {
        Ok(match self {
            Self::Response(response) => text(&response["id"]),
            Self::Session { id, turns } => {
                text(&turns.last().with_context(|| format!("session {id} has no task"))?["id"])
            }
            Self::Task(task) => match task.response_id() {
                Some(id) => id,
                None => bail!("the task has no response. {}", task.summary()),
            },
        })
    }

    pub async fn latest_response(self, client: &Client) -> anyhow::Result<Value> {
        match self {
            Self::Response(response) => Ok(response),
            other => client.get(&["responses", other.response_id()?]).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_resources_name_is_looked_up_in_kubernetes() {
        assert!(["fix-totals", "7.a"].into_iter().all(is_name));
        for id in ["", "..", "a/b", "a?b", "Fix", "resp_1", &crate::uhp::id::new_session()] {
            assert!(!is_name(id), "{id}");
        }
    }
}
