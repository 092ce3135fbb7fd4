//! One model response, with compression before it and retries around it.

use async_trait::async_trait;
use serde_json::json;
use tokio::sync::mpsc;

use super::agent::Agent;
use super::turns::Halt;
use crate::engine::compression::{self, Summarizing};
use crate::engine::model::HttpClient;
use crate::engine::{
    Delta, EventKind, Limits, Message, ModelError, ModelRequest, Moment, Point, Reply, Summarizer, Tokens, Transcript,
};
use crate::provider::Complaint;

/// What is left of a request, in percent, after each time that the model finds it too long.
const SHRINKING: [usize; 4] = [80, 60, 40, 25];
const DELTA_QUEUE: usize = 64;

impl Agent {
    pub async fn reason(&self, transcript: &mut Transcript) -> Result<Reply, Halt> {
        if let Some(note) = self.notify(self.moment(Point::ReasoningStart)).await?.prompt {
            transcript.recent.push(Message::note(&note));
        }
        let config = &self.run().config;
        let tools: Vec<_> = self.tools.iter().map(|tool| &tool.spec).collect();
        let mut limits =
            self.limits(compression::estimate(&self.system) + compression::estimate(&json!(tools).to_string()));
        let mut retry = config.retry(config.options.model_retries());
        let mut shrinking = SHRINKING.iter();
        let mut refused_size = None;
        let unedited = transcript.clone();
        let (reply, tokens) = loop {
            config.compressor.as_deref().unwrap_or(&Summarizing).compress(transcript, limits, self).await;
            if let Some(from) = transcript.first_edit(&unedited).filter(|_| !self.must_keep_thinking()) {
                transcript.drop_thinking(from);
            }
            let summary = (!transcript.summary.is_empty()).then(|| {
                Message::note(&format!("Your earlier steps on this task, in summary:\n{}", transcript.summary))
            });
            let messages: Vec<_> = transcript.pinned.iter().chain(&summary).chain(&transcript.recent).collect();
            let request = ModelRequest {
                model: &self.model,
                system: &self.system,
                messages: &messages,
                tools: &tools,
                cache: config.options.cache_control.as_ref().filter(|cache| cache.is_on()),
                user_agent: config.options.user_agent.as_deref(),
            };
            let problem = match self.attempt(request, true).await {
                (Ok((reply, _)), false) if is_worth_repeating(&reply) && retry.again().await => {
                    "the response was empty".to_owned()
                }
                (Ok(response), _) => break response,
                (Err(ModelError::Transient(why)), false) if retry.again().await => why,
                (Err(ModelError::Transient(why)), true) if config.retries_cuts && retry.again().await => {
                    self.emit(EventKind::Cut).await;
                    why
                }
                (Err(ModelError::Overflow(why)), false) if shrinking.len() > 0 => {
                    // The request may have been far below the configured limit.
                    let size = *refused_size.get_or_insert(estimated_size(transcript, limits).min(limits.tokens));
                    limits.tokens = shrinking.next().map_or(limits.tokens, |percent| size * percent / 100);
                    // A fifth is left for the run's own steps. The last attempt goes without any history.
                    let room = (limits.tokens / 5 * 4).saturating_sub(limits.fixed_tokens);
                    transcript.shed_history(if shrinking.len() == 0 { 0 } else { room });
                    why
                }
                // The system prompt or the tools have changed, as they may while a run is suspended.
                (Err(ModelError::Refused(why)), false)
                    if Complaint::in_text(&why) == Complaint::Signature && transcript.drop_thinking(0) =>
                {
                    why
                }
                (Err(error), _) => return Err(Halt::Failed(error.into())),
            };
            self.notify(Moment { error: Some(problem), ..self.moment(Point::ReasoningRetry) }).await?;
        };
        *self.token_scale.lock() = (tokens.input as f64 / estimated_size(transcript, limits) as f64).max(1.0);
        self.emit(EventKind::ResponseEnd(tokens)).await;
        if !reply.reasoning.is_empty() {
            self.notify(Moment { text: Some(reply.reasoning.clone()), ..self.moment(Point::Thought) }).await?;
        }
        let text = Some(reply.text.clone());
        let calls = reply.calls.clone();
        self.notify(Moment { text, calls, ..self.moment(Point::ReasoningEnd) }).await?;
        Ok(reply)
    }

    /// As they are now, which need not be as the run found them.
    fn limits(&self, fixed_tokens: usize) -> Limits {
        let options = &self.run().engine.config().options;
        let context = f64::from(self.model.context_length.unwrap_or(options.context_length()));
        // A share of the context must hold by the provider's count, which includes thinking and varies by language.
        let context = context / *self.token_scale.lock();
        let tokens = options
            .compression_ratio
            .map_or(options.compression_max_tokens() as usize, |ratio| (context * ratio) as usize);
        Limits { messages: options.compression_max_messages() as usize, tokens, fixed_tokens }
    }

    /// With a thinking budget, Claude refuses tool results whose call has lost its thinking.
    fn must_keep_thinking(&self) -> bool {
        self.model.parameters.get("thinking").is_some_and(|thinking| thinking["type"] == "enabled")
    }

    /// Also says whether any of the response has been shown, after which it cannot be tried again.
    async fn attempt(&self, request: ModelRequest<'_>, is_shown: bool) -> (Result<(Reply, Tokens), ModelError>, bool) {
        let (run, (sender, mut deltas)) = (self.run(), mpsc::channel(DELTA_QUEUE));
        let over_http = HttpClient(run.engine.0.http.clone());
        let show = async {
            let mut has_shown = false;
            while let Some(delta) = deltas.recv().await {
                has_shown = is_shown;
                match delta {
                    Delta::Text(piece) if is_shown => self.emit(EventKind::Text(piece)).await,
                    Delta::Reasoning(piece) if is_shown => self.emit(EventKind::Reasoning(piece)).await,
                    _ => {}
                }
            }
            has_shown
        };
        let (result, has_shown) =
            tokio::join!(run.config.client.as_deref().unwrap_or(&over_http).respond(request, sender), show);
        if let Ok((_, tokens)) = &result {
            let mut usage = run.usage.lock();
            *usage = usage.plus(*tokens);
        }
        (result, has_shown)
    }
}

#[async_trait]
impl Summarizer for Agent {
    async fn summarize(&self, instructions: &str, text: String) -> anyhow::Result<String> {
        let config = &self.run().config;
        let model = config.model(&[config.options.compression_model.as_deref(), Some(&self.model.name)])?;
        let message = Message::user(text);
        let user_agent = config.options.user_agent.as_deref();
        let request =
            ModelRequest { model, system: instructions, messages: &[&message], tools: &[], cache: None, user_agent };
        let mut retry = config.retry(config.options.model_retries());
        loop {
            match self.attempt(request, false).await.0 {
                Ok((reply, _)) if is_worth_repeating(&reply) && retry.again().await => {}
                Err(ModelError::Transient(_)) if retry.again().await => {}
                result => return Ok(result?.0.text),
            }
        }
    }
}

/// An empty response is, unless thinking used up its limit, as it would again at the same cost.
fn is_worth_repeating(reply: &Reply) -> bool {
    reply.calls.is_empty() && reply.text.trim().is_empty() && !reply.is_truncated
}

fn estimated_size(transcript: &Transcript, limits: Limits) -> usize {
    let messages = compression::tokens(&transcript.pinned) + compression::tokens(&transcript.recent);
    limits.fixed_tokens + compression::estimate(&transcript.summary) + messages
}
