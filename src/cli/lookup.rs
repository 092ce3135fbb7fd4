//! Finds what an id stands for, a response or a session.

use anyhow::Context;
use reqwest::StatusCode;
use serde_json::Value;

use super::client::{Client, has_status};
use super::output::cell;
use super::{items, text};

pub async fn latest_response(client: &Client, id: &str) -> anyhow::Result<Value> {
    match find(client, id).await? {
        Found::Response(response) => Ok(response),
        Found::Session(turns) => {
            let last = turns.last().with_context(|| format!("session {id} has no task to continue"))?;
            client.get(&["responses", text(&last["id"])]).await
        }
    }
}

pub async fn session_id(client: &Client, id: &str) -> anyhow::Result<String> {
    Ok(match find(client, id).await? {
        Found::Response(response) => cell(&response["metadata"]["session_id"]),
        Found::Session(_) => id.to_owned(),
    })
}

pub enum Found {
    Response(Value),
    /// With its turns.
    Session(Vec<Value>),
}

/// By asking, since UHP's ids are opaque.
pub async fn find(client: &Client, id: &str) -> anyhow::Result<Found> {
    match client.get(&["responses", id]).await {
        Err(error) if has_status(&error, StatusCode::NOT_FOUND) => {}
        response => return response.map(Found::Response),
    }
    match client.get(&["sessions", id, "turns"]).await {
        Err(error) if has_status(&error, StatusCode::NOT_FOUND) => {
            Err(error.context(format!("'{id}' is neither a response nor a session")))
        }
        listing => Ok(Found::Session(items(&listing?["turns"]).to_vec())),
    }
}
