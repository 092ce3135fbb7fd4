//! The body of a harness write, checked and turned into the fields of a `Harness` that UHP has.

use std::collections::{BTreeMap, HashSet};

use axum::http::{HeaderValue, StatusCode};
use serde_json::json;

use super::strict::Strict;
use super::workspace;
use crate::api::Server;
use crate::catalog::Unavailable;
use crate::cluster::{Tenant, is_sealed};
use crate::crd::{Bundle, HarnessSpec, MAX_BUNDLES, MAX_MCP_SERVERS, McpServer};
use crate::link::BundleFile;
use crate::package::{Folder, MANIFEST_SCHEMA, Outline, PluginError, Remote, SKILL_FILE, find_conflict};
use crate::redact::{REDACTED, is_sensitive};
use crate::uhp::{ApiError, MAX_STEP, MAX_TIMEOUT_SECONDS, parse_object};

const MAX_PROMPT_BYTES: usize = 256 * 1024;
const MAX_FILES: usize = 5000;

pub struct Drafter<'a> {
    pub server: &'a Server,
    pub tenant: &'a Tenant,
    /// The harness that is being replaced.
    pub old: Option<&'a HarnessSpec>,
}

impl Drafter<'_> {
    pub async fn draft(&self, body: &[u8]) -> Result<HarnessSpec, ApiError> {
        let base = self.old.map(|old| old.base.as_str());
        let mut fields = Strict::new(parse_object(body)?);
        fields.ignore(&["id", "object", "baseLabel", "createdAt", "uhpop_resource", "uhpop_writable", "uhpop_status"]);
        let named_base = fields.text("base", usize::MAX)?;
        let mut spec = HarnessSpec {
            display_name: fields.text("name", 256)?,
            default_model: fields.text("default_model", 256)?,
            system_prompt: fields.text("system_prompt", MAX_PROMPT_BYTES)?,
            disabled_tools: fields.take("disabled_tools", "an array of strings")?.unwrap_or_default(),
            max_step: fields.count("max_step", MAX_STEP)?,
            timeout_seconds: fields.count("timeout_seconds", MAX_TIMEOUT_SECONDS)?,
            ..HarnessSpec::default()
        };
        let servers = fields.objects("mcp_servers", MAX_MCP_SERVERS)?;
        let (skills, plugins) = (fields.objects("skills", MAX_BUNDLES)?, fields.objects("plugins", MAX_BUNDLES)?);
        let environment = fields.text("environment", 256)?;
        workspace::read(&mut fields, self.old, &mut spec)?;
        fields.finish()?;

        spec.base = match (named_base, base) {
            (Some(named), Some(base)) if named != base => {
                return Err(fields.unusable("base", "cannot change; create another harness"));
            }
            (named, base) => {
                named.or(base.map(str::to_owned)).ok_or_else(|| ApiError::invalid_field("base", "is required"))?
            }
        };
        self.check_base(&spec)?;
        if let Some(id) = environment {
            return Err(ApiError::not_found("environment", &id).param("environment"));
        }
        for server in servers {
            spec.mcp_servers.push(self.mcp_server(server)?);
        }
        for skill in skills {
            spec.skills.push(self.skill(skill).await?);
        }
        let mut outlines = Vec::new();
        for plugin in plugins {
            let (bundle, outline) = self.plugin(plugin).await?;
            spec.plugins.push(bundle);
            outlines.push(outline);
        }
        require_distinct(&fields, "mcp_servers", spec.mcp_servers.iter().map(|server| &server.name))?;
        require_distinct(&fields, "skills", spec.skills.iter().map(|skill| &skill.name))?;
        match find_conflict(&spec, &outlines) {
            Some(conflict) => Err(ApiError::new(StatusCode::CONFLICT, "plugin_conflict", conflict.to_string())
                .param("plugins")
                .detail(json!(conflict))),
            None => Ok(spec),
        }
    }

    fn has_config_map(&self, skill: &str) -> bool {
        self.old.iter().flat_map(|old| &old.skills).any(|old| old.name == skill && old.config_map.is_some())
    }

    fn check_base(&self, spec: &HarnessSpec) -> Result<(), ApiError> {
        let (bases, status) = (&self.server.config.bases, StatusCode::UNPROCESSABLE_ENTITY);
        let base = bases.get(&spec.base).ok_or_else(|| {
            let error = ApiError::new(status, "unsupported_base", format!("Base '{}' is not installed.", spec.base));
            error.param("base").detail(json!({"supported": bases.keys().collect::<Vec<_>>()}))
        })?;
        let is_own = |model: &&String| self.old.iter().flat_map(|old| &old.models).any(|own| own.name == **model);
        match spec
            .default_model
            .as_ref()
            .filter(|model| !is_own(model))
            .map(|model| self.server.catalog.route_for(self.tenant, &base.apis, model, None))
        {
            None | Some(Ok(_) | Err(Unavailable::NoKey { .. })) => Ok(()),
            Some(Err(unavailable)) => {
                Err(ApiError::new(status, "model_not_available", unavailable.for_clients()).param("default_model"))
            }
        }
    }

    fn mcp_server(&self, mut fields: Strict) -> Result<McpServer, ApiError> {
        let (name, url) = (fields.text("name", 64)?, fields.text("url", 2048)?.unwrap_or_default());
        let (transport, enabled) = (fields.take("transport", "http or sse")?, fields.take("enabled", "true or false")?);
        let headers: BTreeMap<String, String> = fields.take("headers", "an object of strings")?.unwrap_or_default();
        let auth = fields.text("auth", 16 * 1024)?;
        fields.finish()?;
        let name = name.ok_or_else(|| fields.unusable("name", "is required"))?;
        if auth.as_ref().is_some_and(|token| HeaderValue::try_from(token).is_err()) {
            return Err(fields.unusable("auth", "must be a token that fits in an HTTP header"));
        }
        if let Some(fault) = (Remote { url: url.clone(), headers: headers.clone() }).fault() {
            return Err(fields
                .unusable(if fault.starts_with("url") { "url" } else { "headers" }, &format!("is invalid: {fault}")));
        }
        // A sealed value opens for its own URL alone, so that nobody can aim it elsewhere.
        let (keyring, tenant) = (&self.server.keyring, &self.tenant.namespace);
        let seal = |field: &str, value: String| match is_sealed(&value) {
            false => Ok(keyring.seal(tenant, &url, &value)),
            true if keyring.unseal(tenant, &url, &value).is_some() => Ok(value),
            true => {
                Err(fields.unusable(field, "holds a credential for another URL; send the credential itself, or none"))
            }
        };
        let header = |(name, value): (String, String)| {
            let is_secret = value != REDACTED && (is_sensitive(&name) || is_sealed(&value));
            Ok::<_, ApiError>((name, if is_secret { seal("headers", value)? } else { value }))
        };
        let headers = headers.into_iter().map(header).collect::<Result<_, _>>()?;
        let auth = auth.map(|token| seal("auth", token)).transpose()?;
        Ok(McpServer { name, url, transport, enabled, headers, auth, auth_secret_ref: None })
    }

    async fn skill(&self, mut fields: Strict) -> Result<Bundle, ApiError> {
        let (name, enabled) = (fields.text("name", 64)?.unwrap_or_default(), fields.take("enabled", "true or false")?);
        let shorthand = fields.text("content", usize::MAX)?;
        let mut folder = self.folder(&mut fields).await?;
        shorthand.into_iter().for_each(|content| folder.add_text(SKILL_FILE, content));
        if !name.starts_with(|first: char| first.is_ascii_alphanumeric())
            || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter))
        {
            return Err(fields.unusable(
                "name",
                "must be a folder's name: letters and digits, then also dots, hyphens and underscores",
            ));
        }
        if let Some((path, fault)) = folder.fault() {
            return Err(fields.unusable("files", &format!("has '{path}', which {fault}")));
        }
        // Without files, a disabled entry only suppresses a skill of that name.
        if !(folder.has(SKILL_FILE) || folder.0.is_empty() && (enabled == Some(false) || self.has_config_map(&name))) {
            return Err(fields.unusable("files", "must include SKILL.md"));
        }
        Ok(Bundle { name, enabled, ..self.keep(folder).await? })
    }

    async fn plugin(&self, mut fields: Strict) -> Result<(Bundle, Outline), ApiError> {
        fields.ignore(&["object", "manifest", "mcpServers", "skills", "skipped"]);
        let (name, enabled) = (fields.text("name", usize::MAX)?, fields.take("enabled", "true or false")?);
        let folder = self.folder(&mut fields).await?;
        // What was read back of it lacks the ConfigMap's files.
        let is_read_back =
            |old: &&Bundle| Some(&old.name) == name.as_ref() && old.config_map.is_some() && old.files == folder.0;
        if let Some(old) = self.old.iter().flat_map(|old| &old.plugins).find(is_read_back) {
            return Ok((
                Bundle { enabled, ..old.clone() },
                self.server.shelf(self.tenant).outline(old).await?.unwrap_or_default(),
            ));
        }
        let refuse = |error| ApiError::from(error).param(&fields.param("files"));
        let outline = Outline::of(&folder).map_err(refuse)?;
        if name.is_some_and(|name| name != outline.name()) {
            return Err(refuse(PluginError::invalid("plugin.json#/name", "is not the name that the plugin was given")));
        }
        Ok((Bundle { name: outline.name().to_owned(), enabled, ..self.keep(folder).await? }, outline))
    }

    /// Takes the last of an entry's fields. New `files` win over the `blob` that was read back.
    async fn folder(&self, fields: &mut Strict) -> Result<Folder, ApiError> {
        let (files, blob) = (fields.objects("files", MAX_FILES)?, fields.text("blob", 64)?);
        fields.finish()?;
        if files.is_empty() && blob.is_some() {
            let folder = self.server.shelf(self.tenant).open(&Bundle { blob, ..Bundle::default() }).await?;
            return folder.ok_or_else(|| fields.unusable("blob", "is unknown or has expired; send the files"));
        }
        let file = |mut file: Strict| {
            let path = file.text("path", usize::MAX)?.unwrap_or_default();
            let (content, content_base64) = (file.take("content", "a string")?, file.take("content_b64", "a string")?);
            file.finish().map(|()| BundleFile { path, content, content_base64 })
        };
        files.into_iter().map(file).collect::<Result<_, _>>().map(Folder)
    }

    async fn keep(&self, folder: Folder) -> Result<Bundle, ApiError> {
        Ok(self.server.shelf(self.tenant).keep(folder, self.server.config.retention.upload_seconds).await?)
    }
}

fn require_distinct<'a>(
    fields: &Strict,
    list: &str,
    mut names: impl Iterator<Item = &'a String>,
) -> Result<(), ApiError> {
    let mut seen = HashSet::new();
    names
        .find(|name| !seen.insert(*name))
        .map_or(Ok(()), |name| Err(fields.unusable(list, &format!("has '{name}' twice"))))
}

impl From<PluginError> for ApiError {
    fn from(error: PluginError) -> Self {
        let (code, detail) = match &error {
            PluginError::Invalid { path, reason } => ("plugin_invalid", json!({"path": path, "reason": reason})),
            PluginError::UnknownSchema => ("unsupported_plugin_schema", json!({"supported": [MANIFEST_SCHEMA]})),
        };
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, code, error.to_string()).detail(detail)
    }
}
