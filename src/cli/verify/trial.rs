//! Runs the tasks of one harness and model, counts their cost, and deletes what they made.

use std::collections::BTreeSet;

use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::copy::HarnessCopy;
use super::prompts::{self, Exercise};
use super::report::{Outcome, Verdict, Verification};
use super::subject::Subject;
use crate::cli::client::{Client, has_status};
use crate::cli::connection::Target;
use crate::cli::output::{cell, one_line};
use crate::cli::{items, response, task, text};
use crate::text::clip;

const QUESTION_BYTES: usize = 200;

#[derive(Clone, Copy)]
pub enum Session {
    /// The one that the first checks share.
    First,
    Later(usize),
}

/// Where a session's next task goes.
struct Position {
    harness_id: String,
    previous_response_id: Option<String>,
}

/// What came of one prompt, over the tasks that its approvals split it into.
#[derive(Default)]
pub struct Turn {
    /// The last task's.
    pub response: Value,
    pub tool_outputs: Vec<String>,
    pub approvals: usize,
}

impl Turn {
    pub fn answer(&self) -> String {
        response::answer(&self.response)
    }
}

pub struct Trial<'a> {
    client: &'a Client,
    target: &'a Target,
    pub subject: &'a Subject,
    pub code_word: Exercise,
    timeout_seconds: u32,
    interrupted: &'a CancellationToken,
    positions: Vec<Position>,
    session_ids: BTreeSet<String>,
    copies: Vec<HarnessCopy>,
    has_completed_a_task: bool,
    repairs: BTreeSet<String>,
    tokens: u64,
    cost_usd: Option<f64>,
}

impl<'a> Trial<'a> {
    pub fn new(
        client: &'a Client,
        target: &'a Target,
        subject: &'a Subject,
        timeout_seconds: u32,
        interrupted: &'a CancellationToken,
    ) -> Self {
        Self {
            client,
            target,
            subject,
            code_word: prompts::code_word(),
            timeout_seconds,
            interrupted,
            positions: vec![Position { harness_id: cell(&subject.harness["id"]), previous_response_id: None }],
            session_ids: BTreeSet::new(),
            copies: Vec::new(),
            has_completed_a_task: false,
            repairs: BTreeSet::new(),
            tokens: 0,
            cost_usd: None,
        }
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.is_cancelled()
    }

    pub fn has_completed_a_task(&self) -> bool {
        self.has_completed_a_task
    }

    /// What the server has changed in requests that a provider refused, since the last call.
    pub fn take_repairs(&mut self) -> Vec<String> {
        std::mem::take(&mut self.repairs).into_iter().collect()
    }

    pub fn open_session(&mut self) -> Session {
        self.open_session_on(cell(&self.subject.harness["id"]))
    }

    /// `changes` is a merge patch of the harness's spec.
    pub async fn open_session_on_copy(&mut self, changes: Value) -> Result<Session, Verdict> {
        let skipped = |error| Verdict::skipped(format!("It needs a temporary copy of the harness, but {error:#}."));
        let copy = HarnessCopy::create(self.target, self.subject, &changes).await.map_err(skipped)?;
        let id = copy.await_ready(self.client).await;
        self.copies.push(copy);
        Ok(self.open_session_on(id.map_err(skipped)?))
    }

    fn open_session_on(&mut self, harness_id: String) -> Session {
        self.positions.push(Position { harness_id, previous_response_id: None });
        Session::Later(self.positions.len() - 1)
    }

    /// Runs a prompt to completion. It approves the commands that the checks ask for, and no others.
    pub async fn say(&mut self, session: Session, prompt: &str, max_step: usize) -> Result<Turn, Verdict> {
        let mut input = task::message(prompt, &[]);
        let mut turn = Turn::default();
        loop {
            turn.response = self.run_task(session, input, max_step).await?;
            let outputs = items(&turn.response["output"]).iter().filter(|item| item["type"] == "function_call_output");
            turn.tool_outputs.extend(outputs.map(|item| cell(&item["output"])));
            let Some(question) = response::question(&turn.response) else { break };
            if !prompts::is_arithmetic_call(&question["uhpop_call"]) || turn.approvals == max_step {
                let asked = clip(&one_line(text(&question["prompt"])), QUESTION_BYTES);
                return Err(Verdict::failed(format!("The agent asked what the check does not expect: {asked}")));
            }
            input = task::reply(question, "approve");
            turn.approvals += 1;
        }
        match text(&turn.response["status"]) {
            "completed" => Ok(turn),
            status => Err(Verdict::failed(format!("The task is {status}: {}", response::cause(&turn.response)))),
        }
    }

    async fn run_task(&mut self, session: Session, input: Value, max_step: usize) -> Result<Value, Verdict> {
        if self.is_interrupted() {
            return Err(Verdict::interrupted());
        }
        let position = &mut self.positions[match session {
            Session::First => 0,
            Session::Later(index) => index,
        }];
        let mut request = json!({
            "input": [input],
            "max_step": max_step,
            "timeout_seconds": self.timeout_seconds,
            "metadata": {"harness_id": position.harness_id},
        });
        if !self.subject.model.is_empty() {
            request["model"] = json!(self.subject.model);
        }
        if let Some(id) = &position.previous_response_id {
            request["previous_response_id"] = json!(id);
        }
        // From the first event, so that the session is deleted even if the stream is lost.
        let note_session = |event: &Value| {
            self.session_ids.extend(event["response"]["metadata"]["session_id"].as_str().map(str::to_owned));
            Ok(())
        };
        let ending = match task::perform(self.client, request, note_session).await {
            Err(error) if error.is::<task::Interrupted>() => return Err(Verdict::interrupted()),
            ending => ending.map_err(|error| Verdict::failed(format!("{error:#}")))?,
        };
        position.previous_response_id = Some(cell(&ending.response["id"]));
        self.record(&ending.response);
        if ending.was_interrupted { Err(Verdict::interrupted()) } else { Ok(ending.response) }
    }

    fn record(&mut self, response: &Value) {
        let usage = &response["usage"];
        self.tokens += ["input_tokens", "output_tokens"].iter().filter_map(|field| usage[field].as_u64()).sum::<u64>();
        if let Some(cost) = usage["uhpop_cost_usd"].as_f64() {
            *self.cost_usd.get_or_insert_default() += cost;
        }
        self.repairs.extend(response["metadata"]["uhpop_repairs"].as_str().map(str::to_owned));
        self.has_completed_a_task |= response["status"] == "completed";
    }

    /// Deletes its sessions and copies.
    pub async fn finish(self, checks: Vec<Outcome>) -> Verification {
        let mut left_behind = Vec::new();
        for id in &self.session_ids {
            match self.client.call(Method::DELETE, &["sessions", id], &[]).await {
                Err(error) if !has_status(&error, StatusCode::NOT_FOUND) => {
                    left_behind.push(format!("session {id}: {error:#}"));
                }
                _ => {}
            }
        }
        for copy in &self.copies {
            left_behind.extend(copy.delete().await.err().map(|error| format!("{error:#}")));
        }
        let harness = self.subject.name().to_owned();
        let model = self.subject.model.clone();
        Verification { harness, model, checks, tokens: self.tokens, cost_usd: self.cost_usd, left_behind }
    }
}
