//! The body of a harness write.
//!
//! Its types are read through [`Strict`], not by serde, so that each mistake is refused with the field's path.

use std::collections::BTreeMap;

use utoipa::ToSchema;

use super::strict::Strict;
use super::workspace::{self, Check, ServiceView, Setup};
use crate::crd::{CheckSpec, HarnessSpec, MAX_BUNDLES, MAX_MCP_SERVERS, McpTransport, Service, SetupSpec};
use crate::link::BundleFile;
use crate::uhp::{ApiError, MAX_STEP, MAX_TIMEOUT_SECONDS};

const MAX_PROMPT_BYTES: usize = 256 * 1024;
const MAX_FILES: usize = 5000;

const READ_ONLY: &[&str] =
    &["id", "object", "baseLabel", "createdAt", "uhpop_resource", "uhpop_writable", "uhpop_status"];
const CAMEL_CASE: &[&str] =
    &["defaultModel", "systemPrompt", "disabledTools", "maxStep", "timeoutSeconds", "mcpServers"];
const READ_ONLY_IN_PLUGIN: &[&str] = &["object", "manifest", "mcpServers", "skills", "skipped"];

/// The schemas that refuse unknown fields, each with the names that it accepts beside its own.
pub const STRICT_SCHEMAS: [(&str, &[&[&str]]); 7] = [
    ("HarnessDraft", &[READ_ONLY, CAMEL_CASE]),
    ("McpServerDraft", &[]),
    ("SkillDraft", &[]),
    ("PluginDraft", &[READ_ONLY_IN_PLUGIN]),
    ("FileDraft", &[&["contentB64"]]),
    ("Setup", &[]),
    ("Check", &[]),
];

/// The settings of a new harness, which must name its base.
#[derive(serde::Serialize, ToSchema)]
pub struct NewHarness {
    #[serde(flatten)]
    #[schema(value_type = HarnessDraft)]
    settings: serde_json::Value,
    #[schema(min_length = 1)]
    base: String,
}

/// A harness's settings. A harness that was read can be sent back: its read-only fields are ignored, and a
/// camel-case name counts where the snake-case one is absent. Any other field is refused with 422.
// The entries of its lists are read later, one by one, since each is checked and stored before the next.
#[derive(ToSchema)]
pub struct HarnessDraft {
    /// An installed base. It cannot change.
    pub base: Option<String>,
    #[schema(max_length = 256)]
    pub name: Option<String>,
    #[schema(max_length = 256)]
    pub default_model: Option<String>,
    #[schema(max_length = 262144)]
    pub system_prompt: Option<String>,
    pub disabled_tools: Option<Vec<String>>,
    #[schema(minimum = 1, maximum = 2147483647)]
    pub max_step: Option<u32>,
    #[schema(minimum = 1, maximum = 604800)]
    pub timeout_seconds: Option<u32>,
    #[schema(value_type = Option<Vec<McpServerDraft>>, max_items = 64)]
    pub mcp_servers: Vec<Strict>,
    #[schema(value_type = Option<Vec<SkillDraft>>, max_items = 64)]
    pub skills: Vec<Strict>,
    #[schema(value_type = Option<Vec<PluginDraft>>, max_items = 64)]
    pub plugins: Vec<Strict>,
    /// The id or the slug of the environment that its sessions get.
    #[schema(max_length = 256)]
    pub environment: Option<String>,
    /// The setup. A write that leaves it out keeps it, and null removes it.
    #[schema(value_type = Option<Setup>)]
    pub uhpop_setup: Option<SetupSpec>,
    /// The check. A write that leaves it out keeps it, and null removes it.
    #[schema(value_type = Option<Check>)]
    pub uhpop_check: Option<CheckSpec>,
    /// The services. A write that leaves the list out keeps it, and null removes it.
    #[schema(value_type = Option<Vec<ServiceView>>, max_items = 8)]
    pub uhpop_services: Vec<Service>,
}

impl HarnessDraft {
    /// Reads a body. `old` is the harness that it replaces.
    pub fn read(fields: &mut Strict, old: Option<&HarnessSpec>) -> Result<Self, ApiError> {
        fields.ignore(READ_ONLY);
        let draft = Self {
            base: fields.text("base", usize::MAX)?,
            name: fields.text("name", 256)?,
            default_model: fields.text("default_model", 256)?,
            system_prompt: fields.text("system_prompt", MAX_PROMPT_BYTES)?,
            disabled_tools: fields.take("disabled_tools", "an array of strings")?,
            max_step: fields.count("max_step", MAX_STEP)?,
            timeout_seconds: fields.count("timeout_seconds", MAX_TIMEOUT_SECONDS)?,
            mcp_servers: fields.objects("mcp_servers", MAX_MCP_SERVERS)?,
            skills: fields.objects("skills", MAX_BUNDLES)?,
            plugins: fields.objects("plugins", MAX_BUNDLES)?,
            environment: fields.text("environment", 256)?,
            uhpop_setup: workspace::read_setup(fields, old)?,
            uhpop_check: workspace::read_check(fields, old)?,
            uhpop_services: workspace::read_services(fields, old)?,
        };
        fields.finish()?;
        Ok(draft)
    }
}

#[derive(ToSchema)]
pub struct McpServerDraft {
    #[schema(value_type = String, min_length = 1, max_length = 64)]
    pub name: Option<String>,
    /// The server's address, without a user name or password.
    #[schema(max_length = 2048, pattern = "^https?://")]
    pub url: String,
    pub transport: Option<McpTransport>,
    pub enabled: Option<bool>,
    pub headers: Option<BTreeMap<String, String>>,
    /// A token, which is stored sealed.
    #[schema(max_length = 16384)]
    pub auth: Option<String>,
}

impl McpServerDraft {
    pub fn read(fields: &mut Strict) -> Result<Self, ApiError> {
        let draft = Self {
            name: fields.text("name", 64)?,
            url: fields.text("url", 2048)?.unwrap_or_default(),
            transport: fields.take("transport", "http or sse")?,
            enabled: fields.take("enabled", "true or false")?,
            headers: fields.take("headers", "an object of strings")?,
            auth: fields.text("auth", 16 * 1024)?,
        };
        fields.finish()?;
        Ok(draft)
    }
}

/// A skill. It needs a `SKILL.md`, unless it is disabled and has no files.
#[derive(ToSchema)]
pub struct SkillDraft {
    #[schema(max_length = 64, pattern = "^[A-Za-z0-9][A-Za-z0-9._-]*$")]
    pub name: String,
    pub enabled: Option<bool>,
    /// The text of `SKILL.md`.
    pub content: Option<String>,
    #[schema(value_type = Option<Vec<FileDraft>>, max_items = 5000)]
    pub files: Vec<Strict>,
    /// The blob that was read. Files win over it.
    #[schema(max_length = 64)]
    pub blob: Option<String>,
}

impl SkillDraft {
    pub fn read(fields: &mut Strict) -> Result<Self, ApiError> {
        let draft = Self {
            name: fields.text("name", 64)?.unwrap_or_default(),
            enabled: fields.take("enabled", "true or false")?,
            content: fields.text("content", usize::MAX)?,
            files: fields.objects("files", MAX_FILES)?,
            blob: fields.text("blob", 64)?,
        };
        fields.finish()?;
        Ok(draft)
    }
}

/// An Agent Plugins 1.0.0 package, with `plugin.json` at its root.
#[derive(ToSchema)]
pub struct PluginDraft {
    /// The plugin's name, which must match the manifest's.
    pub name: Option<String>,
    pub enabled: Option<bool>,
    #[schema(value_type = Option<Vec<FileDraft>>, max_items = 5000)]
    pub files: Vec<Strict>,
    /// The blob that was read. Files win over it.
    #[schema(max_length = 64)]
    pub blob: Option<String>,
}

impl PluginDraft {
    pub fn read(fields: &mut Strict) -> Result<Self, ApiError> {
        fields.ignore(READ_ONLY_IN_PLUGIN);
        let draft = Self {
            name: fields.text("name", usize::MAX)?,
            enabled: fields.take("enabled", "true or false")?,
            files: fields.objects("files", MAX_FILES)?,
            blob: fields.text("blob", 64)?,
        };
        fields.finish()?;
        Ok(draft)
    }
}

/// A file of a skill or a plugin. It has text or base64 content, but not both.
#[derive(ToSchema)]
pub struct FileDraft {
    /// A relative path inside the folder.
    #[schema(min_length = 1, max_length = 255)]
    path: String,
    content: Option<String>,
    content_b64: Option<String>,
}

impl FileDraft {
    pub fn read(fields: &mut Strict) -> Result<Self, ApiError> {
        let draft = Self {
            path: fields.text("path", usize::MAX)?.unwrap_or_default(),
            content: fields.take("content", "a string")?,
            content_b64: fields.take("content_b64", "a string")?,
        };
        fields.finish()?;
        Ok(draft)
    }
}

impl From<FileDraft> for BundleFile {
    fn from(file: FileDraft) -> Self {
        Self { path: file.path, content: file.content, content_base64: file.content_b64 }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, Value, json};

    use super::*;

    /// Checks that `read` takes each field in the schema of `T`, and has the limit on its length that is documented.
    fn assert_reads_its_schema<T: ToSchema>(read: fn(&mut Strict) -> Result<T, ApiError>) {
        let accepts = |name: &str, value: Value| read(&mut Strict::new(Map::from_iter([(name.into(), value)]))).is_ok();
        assert!(!accepts("unknown", Value::Null));
        for (name, schema) in json!(T::schema())["properties"].as_object().unwrap() {
            assert!(accepts(name, Value::Null), "{name}");
            // A path's length is checked with the whole folder.
            if let Some(most) = schema["maxLength"].as_u64().filter(|_| name != "path") {
                assert!(accepts(name, "a".repeat(most as usize).into()), "{name}");
                assert!(!accepts(name, "a".repeat(most as usize + 1).into()), "{name}");
            }
            if let Some(most) = schema["maxItems"].as_u64() {
                let entries = |count| Value::Array(vec![json!({"name": "a", "image": "i"}); count as usize]);
                assert!(accepts(name, entries(most)) && !accepts(name, entries(most + 1)), "{name}");
            }
        }
    }

    #[test]
    fn each_draft_reads_the_fields_that_it_documents() {
        assert_reads_its_schema(|fields| HarnessDraft::read(fields, None));
        assert_reads_its_schema(McpServerDraft::read);
        assert_reads_its_schema(SkillDraft::read);
        assert_reads_its_schema(PluginDraft::read);
        assert_reads_its_schema(FileDraft::read);
    }
}
