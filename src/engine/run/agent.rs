//! Builds the main agent of a run, and its subagents.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Run;
use crate::engine::hooks::HookInterceptor;
use crate::engine::selectors::Grants;
use crate::engine::subagents::Definition;
use crate::engine::{
    AgentBuilder, Error, EventKind, Interceptor, Model, Moment, PermissionRule, Point, Tool, ToolContext, ToolLists,
    prompts, tools,
};

const MAIN: &str = "main";

pub struct Agent {
    pub context: ToolContext,
    pub model: Model,
    pub system: String,
    pub tools: Vec<Tool>,
    pub interceptors: Vec<Arc<dyn Interceptor>>,
    /// The rules of its own definition and of those above it.
    pub rules: Vec<Vec<PermissionRule>>,
    /// How many tokens the provider counted in the latest request for each estimated one. At least 1.
    pub token_scale: Mutex<f64>,
}

impl Agent {
    pub async fn main(run: Arc<Run>) -> Result<Self, Error> {
        let grants = Grants::default().narrowed(run.config.lists.clone());
        let prompt = run.config.system_prompt.clone().unwrap_or_else(|| prompts::MAIN.to_owned());
        Self::build(ToolContext::new(run, MAIN, 0, grants), prompt, None, Vec::new()).await
    }

    pub async fn child(&self, name: &str, definition: Definition) -> Result<Self, Error> {
        let tools = definition.tools.unwrap_or_else(|| vec!["**".to_owned()]);
        let lists = ToolLists { tools, disallowed_tools: definition.disallowed_tools.unwrap_or_default() };
        let parent = &self.context;
        let context = ToolContext::new(parent.run.clone(), name, parent.depth + 1, parent.grants.narrowed(lists));
        let prompt = format!("{}\n\n{}", definition.prompt, prompts::SUBAGENT);
        let rules = self.rules.iter().cloned().chain([definition.permission_rules]).collect();
        Self::build(context, prompt, definition.model.as_deref(), rules).await
    }

    async fn build(
        context: ToolContext,
        prompt: String,
        model: Option<&str>,
        rules: Vec<Vec<PermissionRule>>,
    ) -> Result<Self, Error> {
        let run = &context.run;
        let mut builder = AgentBuilder::default();
        let config = &run.config;
        let model = config.model(&[model, run.model.as_deref()])?.clone();
        tools::read_settings(&context, &mut builder).await;
        for hook in config.options.extensions.iter().cloned() {
            builder.interceptor(HookInterceptor {
                hook,
                workspace: config.workspace.clone(),
                http: run.engine.0.http.clone(),
            });
        }
        for (_, extension) in &config.extensions {
            extension.configure(&context.agent, &mut builder);
        }
        let AgentBuilder { mut tools, guidance, interceptors } = builder;
        tools.retain(|tool| context.grants.permit(&tool.spec.name));
        let system = [prompt].into_iter().chain(guidance).collect::<Vec<_>>().join("\n\n");
        Ok(Self { context, model, system, tools, interceptors, rules, token_scale: Mutex::new(1.0) })
    }

    pub fn run(&self) -> &Run {
        &self.context.run
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.spec.name == name)
    }

    pub fn moment(&self, point: Point) -> Moment {
        Moment { point, session: self.run().session.clone(), agent: self.context.agent.clone(), ..Moment::default() }
    }

    pub async fn emit(&self, kind: EventKind) {
        self.run().emit((self.context.depth > 0).then_some(&self.context.agent), kind).await;
    }
}
