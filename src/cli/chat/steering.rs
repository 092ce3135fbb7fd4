//! Sends what is typed while a task runs, and keeps track of what becomes of it.

use std::collections::VecDeque;
use std::time::Instant;

use reqwest::StatusCode;
use serde_json::Value;

use crate::cli::client::{Client, has_status, may_pass};
use crate::cli::follow::TIMEOUT;
use crate::cli::messages::{self, POLL_PERIOD, is_queued};
use crate::cli::output::one_line;
use crate::cli::text;
use crate::text::clip;

const QUOTE_BYTES: usize = 40;
/// What a server answers that takes no messages.
const WITHOUT_MESSAGES: [StatusCode; 3] =
    [StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED, StatusCode::NOT_IMPLEMENTED];

/// Its methods return the lines to show.
#[derive(Default)]
pub struct Steering {
    session_id: String,
    /// The messages that no task has yet.
    queued: Vec<Value>,
    /// The ids of the tasks that messages have started, and that have not been shown.
    pub started: VecDeque<String>,
    /// Texts for a server that takes no messages, each to be run as a task.
    pub held: VecDeque<String>,
}

impl Steering {
    pub fn has_queued(&self) -> bool {
        !self.queued.is_empty()
    }

    pub async fn send(&mut self, client: &Client, response: &Value, input: String) -> String {
        text(&response["metadata"]["session_id"]).clone_into(&mut self.session_id);
        match messages::post(client, text(&response["id"]), &input).await {
            Ok(message) => self.track(message),
            Err(error) if WITHOUT_MESSAGES.iter().any(|status| has_status(&error, *status)) => {
                let line = about(&input, "kept for the next task");
                self.held.push_back(input);
                line
            }
            Err(error) => about(&input, &format!("not sent: {error:#}")),
        }
    }

    /// Resolves once a queued message has moved on, or at once if none is queued. If this is dropped, nothing is missed.
    pub async fn changes(&mut self, client: &Client) -> Vec<String> {
        let mut answered = Instant::now();
        while self.has_queued() {
            tokio::time::sleep(POLL_PERIOD).await;
            let lines = match messages::list(client, &self.session_id).await {
                Ok(current) => self.compare(&current),
                Err(error) if may_pass(&error) && answered.elapsed() < TIMEOUT => continue,
                Err(error) => self.drain(&format!("cannot be followed: {error:#}")),
            };
            if !lines.is_empty() {
                return lines;
            }
            answered = Instant::now();
        }
        Vec::new()
    }

    /// Stops following the queued messages, which stay on the server.
    pub fn drain(&mut self, why: &str) -> Vec<String> {
        self.queued.drain(..).map(|message| about(text(&message["text"]), why)).collect()
    }

    fn compare(&mut self, current: &[Value]) -> Vec<String> {
        let mut lines = Vec::new();
        for old in std::mem::take(&mut self.queued) {
            match current.iter().find(|message| message["id"] == old["id"]) {
                Some(message) if is_queued(message) => self.queued.push(old),
                Some(message) => lines.push(self.track(message.clone())),
                None => lines.push(about(text(&old["text"]), "withdrawn")),
            }
        }
        lines
    }

    fn track(&mut self, message: Value) -> String {
        let line = about(text(&message["text"]), &messages::outcome(&message));
        if message["status"] == "started" {
            self.started.push_back(text(&message["response_id"]).to_owned());
        } else if is_queued(&message) {
            self.queued.push(message);
        }
        line
    }
}

fn about(input: &str, outcome: &str) -> String {
    format!("\"{}\" {outcome}", clip(&one_line(input), QUOTE_BYTES))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_change_of_a_message_is_told_once() {
        let message =
            |id, status, response_id| json!({"id": id, "text": id, "status": status, "response_id": response_id});
        let mut steering = Steering::default();
        for id in ["a", "b", "c", "d"] {
            assert_eq!(steering.track(message(id, "queued", "")), format!("\"{id}\" queued"));
        }
        let current = [message("a", "delivered", "r1"), message("b", "started", "r2"), message("d", "queued", "")];
        assert_eq!(steering.compare(&current), ["\"a\" folded into r1", "\"b\" started r2", "\"c\" withdrawn"]);
        assert!(steering.compare(&current).is_empty() && steering.has_queued());
        assert_eq!(steering.started, ["r2"]);
    }
}
