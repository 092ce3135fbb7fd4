//! Splits a `builtin` harness into what its engine is told and what stays in the broker.

use serde_json::json;

use super::settings::HarnessSettings;
use super::{Admission, Denial};
use crate::cluster::Tenant;
use crate::config::Base;
use crate::crd::{BlockedTool, Enforcement, HarnessSpec, ModelSpec, Mount, MountType};
use crate::engine::{Options, ToolLists, tool_names};
use crate::link::{ASK_TOOL, EngineMount, EngineMountKind, EngineSetup, Model, Policy, names_tool};
use crate::store::{EnginePlan, MemoryOwner};

const SEARCH_TOOLS: [&str; 2] = ["websearch", "codesearch"];

impl Admission {
    /// The engine applies its tool lists and reviews itself, so the relay's policy is all but empty.
    pub(super) fn equip_engine(
        &self,
        tenant: &Tenant,
        spec: &HarnessSpec,
        base: &Base,
        settings: &mut HarnessSettings,
    ) -> Result<(), Denial> {
        let engine = spec.engine.clone().unwrap_or_default();
        let invalid = |why: String| Denial::Misconfigured(format!("engine.{why}."));
        engine.options.validate().map_err(invalid)?;
        let is_remote = |name: &String| spec.mcp_servers.iter().any(|server| server.name == *name);
        if let Some(server) =
            engine.mcp_servers.iter().find(|server| server.command.is_some() == is_remote(&server.name))
        {
            return Err(invalid(format!(
                "mcpServers: '{}' needs either a command or its namesake in spec.mcpServers",
                server.name
            )));
        }
        let (models, offered) = self.usable_models(tenant, spec, base);
        if let Some(name) =
            engine.options.compression_model.as_ref().filter(|name| models.iter().all(|model| model.name != **name))
        {
            return Err(invalid(format!("compressionModel: the harness cannot use '{name}'")));
        }

        let ToolLists { tools, disallowed_tools } = spec.tool_lists();
        let permitted = tool_names(&tools, &disallowed_tools);
        settings.has_free_shell =
            permitted.contains(&"bash") && !spec.needs_approval() && engine.options.extensions.is_empty();
        let searches: Vec<_> = SEARCH_TOOLS.into_iter().filter(|tool| permitted.contains(tool)).collect();
        let has_search = self.config.search.is_some();
        if !has_search && !searches.is_empty() {
            settings
                .unhonoured
                .push(format!("tools: the platform has no search service for {}", searches.join(" and ")));
        }
        let all = |selector: &str, denied: &[String]| tool_names(&[selector.into()], denied);
        let usual = all("*", &[]);
        let undenied = all("**", &disallowed_tools);
        let is_withheld = |tool: &&str| !permitted.contains(tool) && (usual.contains(tool) || !undenied.contains(tool));
        let withheld = all("**", &[]).into_iter().filter(is_withheld);
        settings.blocks =
            withheld.map(|tool| BlockedTool { name: tool.into(), enforcement: Enforcement::Hard }).collect();
        let disabled =
            disallowed_tools.iter().any(|name| name != "*" && names_tool(name, ASK_TOOL)).then(|| ASK_TOOL.to_owned());
        settings.policy = Policy { disabled: disabled.into_iter().collect(), ..Policy::default() };

        let shared = if engine.options.memory_shared() { MemoryOwner::Everyone } else { MemoryOwner::Session };
        let remembers = engine.options.memory_enabled() && permitted.iter().any(|tool| tool.starts_with("memory"));
        if let Some(memory) = &mut settings.memory {
            memory.may_write |= remembers;
        }
        settings.engine = Some(EnginePlan {
            memory: remembers.then_some(shared),
            may_search: has_search && !searches.is_empty(),
            apis: engine.apis().cloned().collect(),
            hooks: engine.options.extensions.iter().filter(|hook| hook.url.is_some()).cloned().collect(),
            models: offered,
        });
        settings.setup.engine = Some(EngineSetup {
            options: json!(without_addresses(engine.options)),
            system_prompt: spec.system_prompt.clone(),
            hitl_enabled: spec.needs_approval(),
            mounts: spec.enabled_mounts().map(mount).collect(),
            servers: engine.mcp_servers,
            tools,
            disallowed_tools,
            has_search,
            has_memory_server: settings.memory.is_some(),
            models,
        });
        Ok(())
    }

    /// Those that a task could name, and so that its summaries and subagents may use.
    fn usable_models(&self, tenant: &Tenant, spec: &HarnessSpec, base: &Base) -> (Vec<Model>, Vec<ModelSpec>) {
        let of_platform = |name: &str| ModelSpec { name: name.to_owned(), api: None, base_url: None, secret_ref: None };
        let listed = if spec.models.is_empty() {
            self.catalog.models().into_iter().map(of_platform).collect()
        } else {
            spec.models.clone()
        };
        let usable = |own: ModelSpec| {
            let route = self.catalog.route_for(tenant, &base.apis, &own.name, Some(&own)).ok()?;
            Some((self.catalog.model(own.name.clone(), &route), own))
        };
        listed.into_iter().filter_map(usable).unzip()
    }
}

/// A URL or a header can hold a credential too.
fn without_addresses(mut options: Options) -> Options {
    for server in &mut options.api_servers {
        server.doc_url.clear();
        server.headers.clear();
        if let Some(url) = &mut server.api_base_url {
            url.clear();
        }
        server.auth_secret_ref = None;
    }
    for hook in &mut options.extensions {
        hook.url = None;
        hook.auth_secret_ref = None;
    }
    options
}

fn mount(mount: &Mount) -> EngineMount {
    EngineMount {
        alias: mount.alias.clone(),
        path: mount.path(),
        kind: match mount.kind.unwrap_or_default() {
            MountType::Files => EngineMountKind::Files,
            MountType::Skills => EngineMountKind::Skills,
            MountType::Agents => EngineMountKind::Agents,
        },
        description: mount.description.clone().unwrap_or_default(),
        writeable: mount.is_writeable(),
    }
}
