//! The loop: a model response, its tool calls, and again, until there is an answer.

use futures::FutureExt;
use futures::future::BoxFuture;

use super::agent::Agent;
use super::progress::Progress;
use crate::engine::intercept::consult;
use crate::engine::{
    Amendment, CallResult, Error, EventKind, LoopGuard, Message, Moment, Point, Tokens, ToolFailure, prompts,
};
use crate::text::clip;

const MAX_EMPTY_RESPONSES: u32 = 3;
const MAX_CONTINUATIONS: usize = 3;

/// Why an agent stops short of an answer.
pub enum Halt {
    Suspended,
    /// The whole run ends, with this message.
    Stopped(String),
    Failed(Error),
}

impl Agent {
    /// Begins, or goes on from where `progress` was suspended. Boxed, since subagents recurse.
    pub fn drive<'a>(&'a self, progress: &'a mut Progress) -> BoxFuture<'a, Result<String, Halt>> {
        async move {
            *self.context.plan.lock() = progress.plan.clone();
            let result = self.turns(progress).await;
            progress.plan = self.context.plan.lock().clone();
            let moment = self.moment(Point::AgentEnd);
            let moment = match &result {
                Err(Halt::Suspended) => return result,
                Ok(text) | Err(Halt::Stopped(text)) => Moment { result: Some(text.clone()), ..moment },
                Err(Halt::Failed(error)) => Moment { error: Some(error.to_string()), ..moment },
            };
            let amendment = self.notify(moment).await;
            let answer = result?;
            let Some(replacement) = amendment?.result else { return Ok(answer) };
            self.emit(EventKind::Text(replacement.clone())).await;
            self.emit(EventKind::ResponseEnd(Tokens::default())).await;
            Ok(replacement)
        }
        .boxed()
    }

    async fn turns(&self, progress: &mut Progress) -> Result<String, Halt> {
        if !std::mem::replace(&mut progress.has_begun, true) {
            let moment = Moment { prompt: progress.prompt().map(str::to_owned), ..self.moment(Point::AgentStart) };
            let amended = self.notify(moment).await?.prompt;
            if let (Some(prompt), Some(Message::User { text, .. })) = (amended, progress.transcript.pinned.last_mut()) {
                *text = prompt;
            }
        }
        let mut empty_responses = 0;
        let mut answer_parts = Vec::new();
        loop {
            if !progress.batch.is_empty() {
                let results = self.execute(&mut progress.batch).await?;
                let warning = self.watch_for_loop(progress, &results);
                progress.transcript.recent.extend([Message::Results(results)].into_iter().chain(warning));
            }
            self.take_turn(progress)?;
            if self.context.depth == 0 {
                progress.transcript.recent.extend(self.run().take_additions().await.map_err(Halt::Failed)?);
            }
            let reply = self.reason(&mut progress.transcript).await?;
            if !reply.calls.is_empty() {
                empty_responses = 0;
                answer_parts.clear();
                progress.batch = self.screen(&reply.calls).await?;
                progress.transcript.recent.push(Message::Assistant(reply));
            } else if !reply.text.trim().is_empty() {
                empty_responses = 0;
                answer_parts.push(reply.text.clone());
                if !reply.is_truncated {
                    return Ok(answer_parts.concat());
                }
                if answer_parts.len() > MAX_CONTINUATIONS {
                    return Err(Halt::Failed(Error::Truncated));
                }
                progress.transcript.recent.extend([Message::assistant(reply.text), Message::note(prompts::CONTINUE)]);
            } else if reply.is_truncated {
                empty_responses += 1;
                if empty_responses > 1 {
                    return Err(Halt::Failed(Error::Truncated));
                }
                progress.transcript.recent.push(Message::note(prompts::THINK_LESS));
            } else {
                empty_responses += 1;
                if empty_responses == MAX_EMPTY_RESPONSES {
                    return Err(Halt::Failed(Error::NoAnswer));
                }
                progress.transcript.recent.push(Message::note(prompts::SAY_SOMETHING));
            }
        }
    }

    fn take_turn(&self, progress: &mut Progress) -> Result<(), Halt> {
        let options = &self.run().config.options;
        let limit = progress.limit;
        progress.turn += 1;
        if options.auto_rethink() && progress.turn >= limit.saturating_sub(1) && limit < options.hard_max_turns() {
            progress.limit = limit.saturating_add((options.max_turns() / 2).max(10)).min(options.hard_max_turns());
            if progress.turn > 1 {
                progress.transcript.recent.push(Message::note(prompts::RETHINK));
            }
        }
        if progress.turn > progress.limit { Err(Halt::Failed(Error::TurnLimit(progress.limit))) } else { Ok(()) }
    }

    fn watch_for_loop(&self, progress: &mut Progress, results: &[CallResult]) -> Option<Message> {
        let config = &self.run().config;
        let outcomes = &mut progress.outcomes;
        let settings = config.options.stop_loop.unwrap_or_default();
        let failure = |result: &CallResult| {
            result.is_error.then(|| ToolFailure { tool: result.name.clone(), error: clip(&result.output, 2000) })
        };
        outcomes.push(results.iter().map(failure).collect());
        outcomes.drain(..outcomes.len().saturating_sub(settings.window.unwrap_or(8) as usize));
        let warning = config.loop_guard.as_deref().unwrap_or(&settings as &dyn LoopGuard).check(outcomes)?;
        outcomes.clear();
        Some(Message::note(&warning))
    }

    /// For the points at which a failing interceptor changes nothing.
    pub async fn notify(&self, moment: Moment) -> Result<Amendment, Halt> {
        Ok(self.consult(moment).await?.unwrap_or_default())
    }

    /// The inner error is that of an interceptor before a call.
    pub async fn consult(&self, moment: Moment) -> Result<Result<Amendment, String>, Halt> {
        match consult(&self.interceptors, moment).await {
            Ok(Amendment { end: Some(message), .. }) => Err(Halt::Stopped(message)),
            answer => Ok(answer.map_err(|error| format!("the call was not run, because {error:#}"))),
        }
    }
}
