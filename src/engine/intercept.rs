//! Extensions, and the interceptors that they add.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Call, Point, Tool};

/// What an interceptor is told. Each point fills the fields that make sense at it.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Moment {
    /// Where the run is.
    pub point: Point,
    /// The session's id.
    pub session: String,
    /// `main`, or a subagent's name.
    pub agent: String,
    /// At `agentStart`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// The response at `reasoningEnd`, the reasoning at `thought`, and the plan at `plan`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// At `reasoningEnd`, `batchStart` and `batchEnd`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// At `toolCallStart` and `toolCallEnd`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<Call>,
    /// The tool's output at `toolCallEnd`, and the answer at `agentEnd`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    /// What failed, at `reasoningRetry`, `toolCallEnd` and `agentEnd`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// What an interceptor answers. The default changes nothing.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Amendment {
    /// Replaces the prompt at `agentStart`, and is added as a note at `reasoningStart`.
    pub prompt: Option<String>,
    /// Replaces the arguments at `toolCallStart`.
    pub arguments: Option<Value>,
    /// Stands in for the tool at `toolCallStart`. Replaces the result at `toolCallEnd` and `agentEnd`.
    pub result: Option<String>,
    /// Pauses for review with this reason, at `toolCallStart` and `batchStart`.
    pub suspend: Option<String>,
    /// Ends the run with this message.
    pub end: Option<String>,
}

/// Watches a run, and may steer it.
#[async_trait]
pub trait Interceptor: Send + Sync {
    /// Whether it wants to be called at `point`.
    fn listens(&self, _point: Point) -> bool {
        true
    }

    /// An error at `batchStart` or `toolCallStart` keeps the calls from running. Elsewhere it is logged.
    async fn intercept(&self, moment: &Moment) -> anyhow::Result<Amendment>;
}

/// Is called whenever an agent is built: for each run, and for each subagent.
pub trait Extension: Send + Sync {
    /// `agent` is `main` or the subagent's name.
    fn configure(&self, agent: &str, builder: &mut AgentBuilder);
}

impl<F: Fn(&str, &mut AgentBuilder) + Send + Sync> Extension for F {
    fn configure(&self, agent: &str, builder: &mut AgentBuilder) {
        self(agent, builder);
    }
}

/// An agent in the making.
#[derive(Default)]
pub struct AgentBuilder {
    pub(super) tools: Vec<Tool>,
    pub(super) guidance: Vec<String>,
    pub(super) interceptors: Vec<Arc<dyn Interceptor>>,
}

impl AgentBuilder {
    /// Adds a tool, or replaces the one of its name. `disallowedTools` applies to it too.
    pub fn tool(&mut self, tool: Tool) -> &mut Self {
        super::config::upsert(&mut self.tools, tool, |tool| &tool.spec.name);
        self
    }

    /// Removes the tool of this name, if there is one.
    pub fn remove_tool(&mut self, name: &str) -> &mut Self {
        self.tools.retain(|tool| tool.spec.name != name);
        self
    }

    /// Adds a section to the system prompt.
    pub fn instruction(&mut self, text: impl Into<String>) -> &mut Self {
        self.guidance.push(text.into());
        self
    }

    /// Adds an interceptor, after those that there are.
    pub fn interceptor(&mut self, interceptor: impl Interceptor + 'static) -> &mut Self {
        self.interceptors.push(Arc::new(interceptor));
        self
    }

    /// The names of the tools so far.
    pub fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|tool| tool.spec.name.as_str())
    }
}

/// Each interceptor sees what those before it have amended.
pub(super) async fn consult(interceptors: &[Arc<dyn Interceptor>], mut moment: Moment) -> anyhow::Result<Amendment> {
    let point = moment.point;
    let mut all = Amendment::default();
    for interceptor in interceptors {
        if !interceptor.listens(point) || all.end.is_some() {
            continue;
        }
        let one = match interceptor.intercept(&moment).await {
            Ok(amendment) => amendment,
            Err(error) if matches!(point, Point::BatchStart | Point::ToolCallStart) => return Err(error),
            Err(error) => {
                tracing::warn!(?point, "an interceptor failed: {error:#}");
                continue;
            }
        };
        if let Some((call, arguments)) = moment.call.as_mut().zip(one.arguments.clone()) {
            call.arguments = arguments;
        }
        moment.prompt = one.prompt.clone().or(moment.prompt);
        moment.result = one.result.clone().or(moment.result);
        all = Amendment {
            prompt: one.prompt.or(all.prompt),
            arguments: one.arguments.or(all.arguments),
            result: one.result.or(all.result),
            suspend: all.suspend.or(one.suspend),
            end: one.end,
        };
    }
    Ok(all)
}
