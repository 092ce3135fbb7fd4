//! Changes to an engine that is in use.
//!
//! Each run builds its agent from the configuration of that moment and keeps it, so most changes
//! show in the next run. Sessions and connections outlive them.

use std::sync::Arc;

use super::config::{Config, strings, upsert};
use super::selectors::canonical;
use super::{ApiServer, CacheControl, Engine, Error, Extension, LspServer, McpServer, Model, Mount, Threshold};

impl Engine {
    pub(super) fn change(&self, change: impl FnOnce(&mut Config)) {
        change(Arc::make_mut(&mut self.0.config.write()));
    }

    /// Leaves the engine as it was if the result is not valid.
    fn try_change(&self, change: impl FnOnce(&mut Config)) -> Result<(), Error> {
        let mut current = self.0.config.write();
        let mut config = Config::clone(&current);
        change(&mut config);
        config.validate()?;
        *current = Arc::new(config);
        Ok(())
    }

    /// Grants a tool and lifts its denial.
    pub fn allow_tool(&self, name: &str) {
        self.change(|config| shift(name, &mut config.lists.disallowed_tools, &mut config.lists.tools));
    }

    /// Denies a tool and removes its grant.
    pub fn disallow_tool(&self, name: &str) {
        self.change(|config| shift(name, &mut config.lists.tools, &mut config.lists.disallowed_tools));
    }

    /// Replaces the grants, and leaves the denials.
    pub fn allow_tool_reset(&self, selectors: &[&str]) {
        self.change(|config| config.lists.tools = strings(selectors.iter().copied()));
    }

    /// Replaces the denials, and leaves the grants.
    pub fn disallow_tool_reset(&self, names: &[&str]) {
        self.change(|config| config.lists.disallowed_tools = strings(names.iter().copied()));
    }

    /// Replaces both lists in one step.
    pub fn tool_permission_reset(&self, selectors: &[&str], denied: &[&str]) {
        self.change(|config| {
            config.lists.tools = strings(selectors.iter().copied());
            config.lists.disallowed_tools = strings(denied.iter().copied());
        });
    }

    /// Adds a model, or replaces the one of its name.
    pub fn add_model(&self, model: Model) -> Result<(), Error> {
        self.try_change(|config| upsert(&mut config.models, model, |model| &model.name))
    }

    /// If it was the default, the first model takes its place.
    pub fn remove_model(&self, name: &str) {
        self.change(|config| config.models.retain(|model| model.name != name));
    }

    /// Selects one of the engine's models.
    pub fn set_default_model(&self, name: &str) -> Result<(), Error> {
        if !self.config().models.iter().any(|model| model.name == name) {
            return Err(Error::Invalid(format!("defaultModel: there is no model '{name}'")));
        }
        self.try_change(|config| config.default_model = Some(name.to_owned()))
    }

    /// From the next run.
    pub fn set_max_turns(&self, turns: u32) -> Result<(), Error> {
        self.try_change(|config| config.options.max_turns = Some(turns))
    }

    /// From the next run.
    pub fn set_session_window_size(&self, messages: u32) {
        self.change(|config| config.options.session_window_size = Some(messages));
    }

    /// From the next model call, in active runs too.
    pub fn set_compression_threshold(&self, messages: u32, threshold: Threshold) -> Result<(), Error> {
        self.try_change(|config| config.set_threshold(messages, threshold))
    }

    /// From the next tool call, in active runs too.
    pub fn set_sandbox_enabled(&self, is_enabled: bool) {
        self.change(|config| config.options.sandbox_enabled = Some(is_enabled));
    }

    /// From the next batch of tool calls, in active runs too.
    pub fn set_hitl_enabled(&self, is_enabled: bool) {
        self.change(|config| config.hitl_enabled = is_enabled);
    }

    /// From the next run.
    pub fn set_subagent_enabled(&self, is_enabled: bool) {
        self.change(|config| config.options.subagent_enabled = Some(is_enabled));
    }

    /// From the next run.
    pub fn set_memory_enabled(&self, is_enabled: bool) {
        self.change(|config| config.options.memory_enabled = Some(is_enabled));
    }

    /// From the next run. An empty prompt is ignored.
    pub fn set_system_prompt(&self, prompt: &str) {
        if !prompt.trim().is_empty() {
            self.change(|config| config.system_prompt = Some(prompt.to_owned()));
        }
    }

    /// From the next run. `None` is ignored.
    pub fn set_cache_control(&self, cache: Option<CacheControl>) -> Result<(), Error> {
        self.try_change(|config| config.options.cache_control = cache.or(config.options.cache_control.take()))
    }

    /// Adds an extension, or replaces the one of its name.
    pub fn add_extension(&self, name: &str, extension: impl Extension + 'static) {
        self.change(|config| upsert(&mut config.extensions, (name.to_owned(), Arc::new(extension)), |(name, _)| name));
    }

    /// Removes the extension or the hook of this name.
    pub fn remove_extension(&self, name: &str) {
        self.change(|config| {
            config.extensions.retain(|(known, _)| known != name);
            config.options.extensions.retain(|hook| hook.name != name);
        });
    }

    /// Adds or replaces a server, which the next run connects to.
    pub fn add_mcp_server(&self, server: McpServer) -> Result<(), Error> {
        let name = server.name.clone();
        self.try_change(|config| upsert(&mut config.mcp_servers, server, |server| &server.name))?;
        self.0.mcp.close(&name);
        Ok(())
    }

    /// Makes the next run list the server's tools again, even if it has just failed.
    pub fn refresh_mcp_server(&self, name: &str) {
        self.0.mcp.forget_tools(name);
    }

    /// Closes the connection, once no run uses it.
    pub fn remove_mcp_server(&self, name: &str) {
        self.change(|config| config.mcp_servers.retain(|server| server.name != name));
        self.0.mcp.close(name);
    }

    /// Adds or replaces a server, whose document the next run loads.
    pub fn add_api_server(&self, server: ApiServer) -> Result<(), Error> {
        let name = server.name.clone();
        self.try_change(|config| upsert(&mut config.options.api_servers, server, |server| &server.name))?;
        self.refresh_api_server(&name);
        Ok(())
    }

    /// Makes the next run fetch the server's document again, even if that has just failed.
    pub fn refresh_api_server(&self, name: &str) {
        self.0.apis.forget(name);
    }

    /// Drops the server's operations.
    pub fn remove_api_server(&self, name: &str) {
        self.change(|config| config.options.api_servers.retain(|server| server.name != name));
        self.refresh_api_server(name);
    }

    /// Adds or replaces a language server.
    pub fn add_lsp_server(&self, server: LspServer) -> Result<(), Error> {
        let name = server.name.clone();
        self.try_change(|config| upsert(&mut config.options.lsp_servers, server, |server| &server.name))?;
        self.0.lsp.stop(&name);
        Ok(())
    }

    /// Stops the server if it runs.
    pub fn remove_lsp_server(&self, name: &str) {
        self.change(|config| config.options.lsp_servers.retain(|server| server.name != name));
        self.0.lsp.stop(name);
    }

    /// Adds a mount, or replaces the one of its alias.
    pub fn add_mount(&self, mount: Mount) -> Result<(), Error> {
        let alias = mount.alias.clone();
        self.try_change(|config| upsert(&mut config.mounts, mount, |mount| &mount.alias))?;
        self.refresh_mount(Some(&alias));
        Ok(())
    }

    /// Removes a mount with its skills and subagents.
    pub fn remove_mount(&self, alias: &str) {
        self.change(|config| config.mounts.retain(|mount| mount.alias != alias));
        self.refresh_mount(Some(alias));
    }

    /// Indexes the skills of one mount, or of all, again. Subagents are read anew by every run.
    pub fn refresh_mount(&self, alias: Option<&str>) {
        self.0.skills.forget(alias);
    }
}

fn shift(name: &str, from: &mut Vec<String>, to: &mut Vec<String>) {
    from.retain(|entry| canonical(entry) != canonical(name));
    if !to.iter().any(|entry| canonical(entry) == canonical(name)) {
        to.push(name.to_owned());
    }
}
