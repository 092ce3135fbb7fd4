//! The body of a harness write, checked and turned into the fields of a `Harness` that UHP has.

use std::collections::HashSet;

use axum::http::{HeaderValue, StatusCode};
use serde_json::json;

use super::request::{FileDraft, HarnessDraft, McpServerDraft, PluginDraft, SkillDraft};
use super::strict::Strict;
use super::workspace;
use crate::api::{Server, environments};
use crate::catalog::Unavailable;
use crate::cluster::{Tenant, is_sealed};
use crate::crd::{Bundle, EnvironmentSpec, HarnessSpec, McpServer};
use crate::link::BundleFile;
use crate::package::{Folder, MANIFEST_SCHEMA, Outline, PluginError, Remote, SKILL_FILE, find_conflict};
use crate::redact::{REDACTED, is_sensitive};
use crate::uhp::{ApiError, parse_object};

/// Turns the body of a write into a `HarnessSpec`, and stores its skills and plugins.
pub struct Drafter<'a> {
    pub server: &'a Server,
    pub tenant: &'a Tenant,
    /// The harness that is being replaced.
    pub old: Option<&'a HarnessSpec>,
}

impl Drafter<'_> {
    pub async fn draft(&self, body: &[u8]) -> Result<HarnessSpec, ApiError> {
        let mut fields = Strict::new(parse_object(body)?);
        let draft = HarnessDraft::read(&mut fields, self.old)?;
        let base = match (draft.base, self.old) {
            (Some(named), Some(old)) if named != old.base => {
                return Err(fields.unusable("base", "cannot change; create another harness"));
            }
            (Some(named), _) => named,
            (None, Some(old)) => old.base.clone(),
            (None, None) => return Err(ApiError::invalid_field("base", "is required")),
        };
        let mut spec = HarnessSpec {
            base,
            display_name: draft.name,
            default_model: draft.default_model,
            system_prompt: draft.system_prompt,
            disabled_tools: draft.disabled_tools.unwrap_or_default(),
            max_step: draft.max_step,
            timeout_seconds: draft.timeout_seconds,
            setup: draft.uhpop_setup,
            check: draft.uhpop_check,
            ..HarnessSpec::default()
        };
        workspace::set_services(&mut spec, draft.uhpop_services);
        self.check_base(&spec)?;
        if let Some(id) = draft.environment {
            spec.environment = Some(self.environment(&id).await?);
        }
        for server in draft.mcp_servers {
            spec.mcp_servers.push(self.mcp_server(server)?);
        }
        for skill in draft.skills {
            spec.skills.push(self.skill(skill).await?);
        }
        let mut outlines = Vec::new();
        for plugin in draft.plugins {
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

    /// Sending back the one that was read keeps its definition.
    async fn environment(&self, id: &str) -> Result<EnvironmentSpec, ApiError> {
        let found =
            environments::find(self.server, self.tenant, id).await.map_err(|error| error.param("environment"))?;
        let old = self.old.and_then(|old| old.environment.clone()).filter(|old| found.is_called(&old.name));
        Ok(old.unwrap_or(EnvironmentSpec { name: found.id, definition: None }))
    }

    fn has_config_map(&self, skill: &str) -> bool {
        self.old.iter().flat_map(|old| &old.skills).any(|old| old.name == skill && old.config_map.is_some())
    }

    fn check_base(&self, spec: &HarnessSpec) -> Result<(), ApiError> {
        let bases = &self.server.config.bases;
        let status = StatusCode::UNPROCESSABLE_ENTITY;
        let base = bases.get(&spec.base).ok_or_else(|| {
            let error = ApiError::new(status, "unsupported_base", format!("Base '{}' is not installed.", spec.base));
            error.param("base").detail(json!({"supported": bases.keys().collect::<Vec<_>>()}))
        })?;
        let is_own = |model: &&String| self.old.iter().flat_map(|old| &old.models).any(|own| own.name == **model);
        let Some(model) = spec.default_model.as_ref().filter(|model| !is_own(model)) else { return Ok(()) };
        match self.server.catalog.route_for(self.tenant, &base.apis, model, None) {
            Ok(_) | Err(Unavailable::NoKey { .. }) => Ok(()),
            Err(unavailable) => {
                Err(ApiError::new(status, "model_not_available", unavailable.for_clients()).param("default_model"))
            }
        }
    }

    fn mcp_server(&self, mut fields: Strict) -> Result<McpServer, ApiError> {
        let McpServerDraft { name, url, transport, enabled, headers, auth } = McpServerDraft::read(&mut fields)?;
        let headers = headers.unwrap_or_default();
        let name = name.ok_or_else(|| fields.unusable("name", "is required"))?;
        if auth.as_ref().is_some_and(|token| HeaderValue::try_from(token).is_err()) {
            return Err(fields.unusable("auth", "must be a token that fits in an HTTP header"));
        }
        if let Some(fault) = (Remote { url: url.clone(), headers: headers.clone() }).fault() {
            return Err(fields
                .unusable(if fault.starts_with("url") { "url" } else { "headers" }, &format!("is invalid: {fault}")));
        }
        // A sealed value opens for its own URL alone, so that nobody can aim it elsewhere.
        let keyring = &self.server.keyring;
        let tenant = &self.tenant.namespace;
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
        Ok(McpServer { name, url, transport, enabled, headers, auth, auth_secret_ref: None, oauth: None })
    }

    async fn skill(&self, mut fields: Strict) -> Result<Bundle, ApiError> {
        let SkillDraft { name, enabled, content, files, blob } = SkillDraft::read(&mut fields)?;
        let mut folder = self.folder(&fields, files, blob).await?;
        if let Some(content) = content {
            folder.add_text(SKILL_FILE, content);
        }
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
        let PluginDraft { name, enabled, files, blob } = PluginDraft::read(&mut fields)?;
        let folder = self.folder(&fields, files, blob).await?;
        // What was read back of it lacks the ConfigMap's files.
        let is_read_back =
            |old: &&Bundle| Some(&old.name) == name.as_ref() && old.config_map.is_some() && old.files == folder.0;
        if let Some(old) = self.old.iter().flat_map(|old| &old.plugins).find(is_read_back) {
            return Ok((
                Bundle { enabled, ..old.clone() },
                self.server.package_store(self.tenant).outline(old).await?.unwrap_or_default(),
            ));
        }
        let refuse = |error| ApiError::from(error).param(&fields.param("files"));
        let outline = Outline::of(&folder).map_err(refuse)?;
        if name.is_some_and(|name| name != outline.name()) {
            return Err(refuse(PluginError::invalid("plugin.json#/name", "is not the name that the plugin was given")));
        }
        Ok((Bundle { name: outline.name().to_owned(), enabled, ..self.keep(folder).await? }, outline))
    }

    /// The files of the skill or plugin in `fields`. New `files` win over the `blob` that was read back.
    async fn folder(&self, fields: &Strict, files: Vec<Strict>, blob: Option<String>) -> Result<Folder, ApiError> {
        if files.is_empty() && blob.is_some() {
            let folder = self.server.package_store(self.tenant).open(&Bundle { blob, ..Bundle::default() }).await?;
            return folder.ok_or_else(|| fields.unusable("blob", "is unknown or has expired; send the files"));
        }
        let files = files.into_iter().map(|mut file| FileDraft::read(&mut file).map(BundleFile::from));
        let folder = Folder(files.collect::<Result<_, _>>()?);
        if let Some(length) = folder.as_blob().map(|blob| blob.len()) {
            self.server.admission.check_storage(self.tenant, length as u64).await?;
        }
        Ok(folder)
    }

    async fn keep(&self, folder: Folder) -> Result<Bundle, ApiError> {
        Ok(self.server.package_store(self.tenant).keep(folder, self.server.config.retention.upload_seconds).await?)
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
