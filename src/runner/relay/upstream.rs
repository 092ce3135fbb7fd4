//! Sends a model call to the broker: again while its provider fails, and repaired while it refuses.

use std::time::Duration;

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, header};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use crate::link::{Cause, Outcome, TURN_HEADER};
use crate::provider::{self, Attempts, ErrorAnswer, Request};
use crate::runner::Session;
use crate::runner::uplink::Uplink;

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(16);

pub type Answer = Result<reqwest::Response, ErrorAnswer>;

pub struct Upstream<'a> {
    pub uplink: &'a Uplink,
    pub path: String,
    pub headers: HeaderMap,
    /// Whether the call is a step of the task, and not a chore that the CLI can do without.
    pub is_work: bool,
}

impl Upstream<'_> {
    /// The session remembers the repairs with which the call succeeds. `None` means that the turn is over.
    pub async fn send_with_repairs(&self, session: &Session, model: &str, request: Request) -> Option<Answer> {
        let turn = &self.uplink.turn;
        let known = session.repairs.lock().get(model).cloned().unwrap_or_default();
        let effort = turn.order.options.effort.filter(|_| self.is_work);
        // The built-in engine shortens its own conversation, and knows better where.
        let prompt = turn.order.prompt.setup.engine.is_none().then(|| turn.order.prompt.text.clone());
        let mut attempts = Attempts::new(request, known.clone(), effort, prompt);
        let mut refusal = None::<ErrorAnswer>;
        loop {
            let complaint = refusal.as_ref().and_then(ErrorAnswer::complaint);
            let attempt;
            (attempt, attempts) = spawn_blocking(move || (attempts.next(complaint), attempts)).await.ok()?;
            let Some(attempt) = attempt else { return refusal.map(Err) };
            match self.send(attempt.body).await? {
                Err(error) if error.complaint().is_some() => refusal = Some(error),
                Err(error) => return Some(Err(error)),
                Ok(answer) => {
                    attempt.changes.into_iter().for_each(|change| turn.report(change));
                    let repairs = attempts.into_repairs();
                    if repairs != known {
                        session.repairs.lock().insert(model.to_owned(), repairs);
                    }
                    return Some(Ok(answer));
                }
            }
        }
    }

    /// CLIs retry for anything from no time to minutes, and some report the failure as an answer. So
    /// the relay retries, and ends the turn itself. `None` means that the turn is over.
    pub async fn send(&self, body: Bytes) -> Option<Answer> {
        let uplink = self.uplink;
        let turn = &self.uplink.turn;
        let request = || {
            let headers = provider::forwarded_request_headers(&self.headers);
            uplink.request(Method::POST, &self.path).headers(headers).header(TURN_HEADER, &turn.id).body(body.clone())
        };
        let time_limit = Duration::from_secs(turn.order.options.retry_seconds.into());
        let mut pause = FIRST_RETRY;
        let mut deadline = None;
        while turn.stop_requested().is_none() {
            let answer = uplink.send(request, |_| turn.stop_requested().is_none()).await.ok()?;
            let status = answer.status();
            if status.is_success() {
                return Some(Ok(answer));
            }
            if !self.is_work || !provider::is_transient(status) {
                return Some(Err(ErrorAnswer::read(answer).await));
            }
            let wait = retry_after(answer.headers()).map_or(pause, |asked| asked.max(pause));
            if Instant::now() + wait > *deadline.get_or_insert_with(|| Instant::now() + time_limit) {
                let message = format!("The model kept answering HTTP {}.", status.as_u16());
                turn.stop(Outcome::failed(Cause::HarnessError, message));
                turn.journal.ended().await;
                break;
            }
            sleep(wait).await;
            pause = (pause * 2).min(LONGEST_RETRY);
        }
        None
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds: u32 = headers.get(header::RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds.into()))
}
