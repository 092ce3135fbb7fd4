//! All that a harness gives its agent, gathered afresh for each turn so that an edit takes effect.

use serde_json::json;

use super::check::LoadedCheck;
use super::{Admission, AgentContext, Denial, tools};
use crate::cluster::Tenant;
use crate::config::Base;
use crate::crd::{BlockedTool, Bundle, Enforcement, Harness, HarnessSpec, McpServer, McpTransport};
use crate::link::{Package, PackageFiles, Policy, ServerKind, ToolServer, Toolset};
use crate::memories::agent::Briefing;
use crate::package::{Endpoint, Folder, Outline, PackageStore, SKILL_FILE, find_conflict};
use crate::store::{EnginePlan, EnvironmentPlan, Grant, MemoryPlan};

/// The name of the broker's own MCP server. Many harnesses have one of their own that is called `memory`.
const MEMORY_SERVER: &str = "memories";

#[derive(Default)]
pub struct HarnessSettings {
    pub setup: Toolset,
    pub policy: Policy,
    /// The remote ones among the setup's servers, under the same names.
    pub servers: Vec<McpServer>,
    pub engine: Option<EnginePlan>,
    pub instructions: Vec<String>,
    pub grants: Vec<Grant>,
    pub blocks: Vec<BlockedTool>,
    pub unhonoured: Vec<String>,
    /// The agent may run any command unreviewed, so a caller's check gets round no tool policy.
    pub has_free_shell: bool,
    pub check: Option<LoadedCheck>,
    pub environment: Option<EnvironmentPlan>,
    pub memory: Option<MemoryPlan>,
}

impl Admission {
    pub fn package_store<'a>(&'a self, tenant: &'a Tenant) -> PackageStore<'a> {
        PackageStore { client: &self.client, ledger: &self.ledger, blobs: &self.blobs, tenant: &tenant.namespace }
    }

    pub async fn read_settings(
        &self,
        tenant: &Tenant,
        harness: &Harness,
        base: &Base,
        agent_context: &AgentContext,
    ) -> Result<HarnessSettings, Denial> {
        let spec = &harness.spec;
        let mut settings = HarnessSettings::default();
        spec.mcp_servers
            .iter()
            .filter(|server| server.is_enabled())
            .for_each(|server| settings.add_remote(server.clone()));
        for skill in spec.skills.iter().filter(|skill| skill.is_enabled()) {
            let (files, _) = self.fetch(tenant, skill, &mut settings.grants).await?;
            if let PackageFiles::Inline(files) = &files {
                let folder = Folder(files.clone());
                let fault = folder.fault().or((!folder.has(SKILL_FILE)).then_some((SKILL_FILE, "is missing")));
                fault.map_or(Ok(()), |(path, fault)| {
                    Err(Denial::Misconfigured(format!("In skill '{}', '{path}' {fault}.", skill.name)))
                })?;
            }
            settings.setup.skills.push(Package { name: skill.name.clone(), files, skills: Vec::new() });
        }
        for name in spec.enabled_mounts().filter_map(|mount| mount.config_map.as_ref()) {
            self.package_store(tenant)
                .config_map(name)
                .await?
                .ok_or_else(|| Denial::ConfigMapNotFound(name.clone()))?;
        }
        let mut outlines = Vec::new();
        for plugin in &spec.plugins {
            outlines.push(match plugin.is_enabled() {
                true => self.add_plugin(tenant, plugin, &mut settings).await?,
                false => Outline::default(),
            });
        }
        if let Some(conflict) = find_conflict(spec, &outlines) {
            return Err(Denial::Misconfigured(conflict.to_string()));
        }
        let has_own_servers = !settings.setup.servers.is_empty();
        if let Some(briefing) = &agent_context.memories {
            settings.add_memories(briefing);
        }
        match base.is_builtin() {
            true => self.equip_engine(tenant, spec, base, &mut settings)?,
            false => {
                settings.restrict(base, spec);
                settings.has_free_shell = tools::has_free_shell(base, spec, &settings.policy);
            }
        }
        if let Some(environment) = &agent_context.environment {
            settings.add_environment(environment);
        }
        if let Some(check) = &spec.check {
            settings.check = Some(self.load_check(tenant, check, Denial::Misconfigured).await?);
        }
        let services = spec.pod.iter().flat_map(|pod| &pod.services);
        let services: Vec<_> = services.map(|service| json!({"name": service.name, "image": service.image})).collect();
        if !services.is_empty() {
            settings.instructions.push(format!("These services are running, at 127.0.0.1: {}", json!(services)));
        }
        let hosts = spec.egress.iter().flat_map(|egress| &egress.hosts);
        if hosts.clone().next().is_some() {
            settings
                .instructions
                .push(format!("Commands can reach only these hosts: {}", json!(hosts.clone().collect::<Vec<_>>())));
        }
        let allowed = &tenant.policy().allowed_hosts;
        let barred = hosts.filter(|rule| !allowed.matches(rule.split(':').next().unwrap_or_default()));
        settings.unhonoured.extend(
            barred
                .take(16)
                .map(|rule| format!("egress: '{rule}' goes beyond the platform's hosts, which are {allowed}.")),
        );
        settings.unhonoured.extend(tools::unhonoured(base, spec, has_own_servers));
        // Last, since it differs between sessions, and a provider caches only what they share before it.
        settings.instructions.extend(agent_context.memories.as_ref().map(|briefing| briefing.primer.clone()));
        Ok(settings)
    }

    async fn add_plugin(
        &self,
        tenant: &Tenant,
        plugin: &Bundle,
        settings: &mut HarnessSettings,
    ) -> Result<Outline, Denial> {
        let invalid = |why: String| Denial::Misconfigured(format!("Plugin '{}' is invalid: {why}", plugin.name));
        let (files, outline) = self.fetch(tenant, plugin, &mut settings.grants).await?;
        let outline = match &files {
            PackageFiles::Inline(files) => {
                Outline::of(&Folder(files.clone())).map_err(|error| invalid(error.to_string()))?
            }
            PackageFiles::Stored(_) => outline.ok_or_else(|| invalid("its blob is no plugin.".into()))?,
        };
        if outline.name() != plugin.name {
            return Err(invalid(format!("its manifest calls it '{}'.", outline.name())));
        }
        for server in &outline.mcp_servers {
            let (transport, remote) = match &server.endpoint {
                Endpoint::Http(remote) => (McpTransport::Http, remote.clone()),
                Endpoint::Sse(remote) => (McpTransport::Sse, remote.clone()),
                Endpoint::Stdio(process) => {
                    let crate::package::Process { command, args, env, cwd } = process.clone();
                    settings.add_server(
                        &server.name,
                        ServerKind::Process { plugin: plugin.name.clone(), command, args, env, cwd },
                    );
                    continue;
                }
            };
            let name = server.name.clone();
            let url = remote.url;
            let headers = remote.headers;
            settings.add_remote(McpServer {
                name,
                url,
                headers,
                transport: Some(transport),
                enabled: None,
                auth: None,
                auth_secret_ref: None,
                oauth: None,
            });
        }
        let skipped = outline
            .skipped
            .iter()
            .take(16)
            .map(|part| format!("plugins: '{}' skips {}. {}", plugin.name, part.path, part.reason));
        settings.unhonoured.extend(skipped.map(|text| crate::text::clip(&text, 512)));
        let skills = outline.skills.iter().map(|skill| skill.name.clone()).collect();
        settings.setup.plugins.push(Package { name: plugin.name.clone(), files, skills });
        Ok(outline)
    }

    /// The files, and for a stored plugin its outline.
    async fn fetch(
        &self,
        tenant: &Tenant,
        bundle: &Bundle,
        grants: &mut Vec<Grant>,
    ) -> Result<(PackageFiles, Option<Outline>), Denial> {
        if let Some(id) = &bundle.blob {
            let gone = || Denial::Misconfigured(format!("The server has no blob '{id}' for '{}'.", bundle.name));
            let upload = self.ledger.upload(&tenant.namespace, id).await?.ok_or_else(gone)?;
            grants.push(upload.grant());
            return Ok((
                PackageFiles::Stored(upload.chunks),
                upload.outline.and_then(|outline| serde_json::from_value(outline).ok()),
            ));
        }
        let missing = || Denial::ConfigMapNotFound(bundle.config_map.iter().map(|map| map.name.as_str()).collect());
        let Folder(files) = self.package_store(tenant).open(bundle).await?.ok_or_else(missing)?;
        Ok((PackageFiles::Inline(files), None))
    }
}

impl HarnessSettings {
    /// Returns the name that the agent will know it by, which every CLI and model API accepts.
    fn add_server(&mut self, name: &str, kind: ServerKind) -> String {
        let mut name = name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_");
        while name.is_empty() || self.setup.servers.iter().any(|server| server.name == name) {
            name.push('x');
        }
        self.setup.servers.push(ToolServer { name: name.clone(), kind });
        name
    }

    fn add_remote(&mut self, server: McpServer) {
        let kind = if server.transport == Some(McpTransport::Sse) { ServerKind::Sse } else { ServerKind::Http };
        let name = self.add_server(&server.name, kind);
        self.setup.revision += &crate::checkpoint::Digest::of(server.url.as_bytes()).to_string()[..8];
        self.servers.push(McpServer { name, ..server });
    }

    fn add_memories(&mut self, briefing: &Briefing) {
        let server = self.add_server(MEMORY_SERVER, ServerKind::Http);
        // So that the CLI lists the tools again.
        self.setup.revision += if briefing.plan.may_write { "write" } else { "read" };
        self.memory = Some(MemoryPlan { server, ..briefing.plan.clone() });
    }

    fn restrict(&mut self, base: &Base, spec: &HarnessSpec) {
        self.policy = tools::policy(base, spec, self.setup.servers.iter().map(|server| server.name.clone()).collect());
        self.blocks = tools::blocks(base, spec, &self.policy);
        if base.hard_tools.is_some() {
            self.setup.disabled_tools = self.blocks.iter().map(|tool| tool.name.clone()).collect();
        }

        self.instructions.extend(spec.system_prompt.clone());
        let asked: Vec<_> = self
            .blocks
            .iter()
            .filter(|tool| tool.enforcement == Enforcement::Instruction)
            .map(|tool| &tool.name)
            .collect();
        if !asked.is_empty() {
            self.instructions
                .push(format!("These tools are disabled, and you must not use them in any way: {}", json!(asked)));
        }
        let mount = |mount: &crate::crd::Mount| json!({"alias": mount.alias, "path": mount.path(), "writeable": mount.is_writeable(), "description": mount.description});
        let mounts: Vec<_> = spec.enabled_mounts().map(mount).collect();
        if !mounts.is_empty() {
            self.instructions.push(format!(
                "These folders are mounted. Where the user names an alias, use its path: {}",
                json!(mounts)
            ));
        }
    }
}
