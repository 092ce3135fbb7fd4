//! Skills, plugins and their files as UHP shows them.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::crd::Bundle;
use crate::link::BundleFile;
use crate::package::{Endpoint, Folder, Outline, Process, Remote};

/// A skill or a plugin. It has its files, or a blob that stands for them.
#[derive(Serialize, ToSchema)]
#[schema(as = Bundle)]
pub struct BundleView {
    name: String,
    enabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    blob: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<FileView>,
}

impl BundleView {
    pub fn new(bundle: &Bundle) -> Self {
        let files = if bundle.blob.is_some() { Vec::new() } else { bundle.files.iter().map(FileView::new).collect() };
        Self { name: bundle.name.clone(), enabled: bundle.is_enabled(), blob: bundle.blob.clone(), files }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Folder)]
pub struct FolderView {
    pub files: Vec<FileView>,
}

impl FolderView {
    pub fn new(folder: &Folder) -> Self {
        Self { files: folder.0.iter().map(FileView::new).collect() }
    }
}

/// A file, in the form in which it was sent.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = BundleFile)]
pub enum FileView {
    Text { path: String, content: String },
    Binary { path: String, content_b64: String },
}

impl FileView {
    fn new(file: &BundleFile) -> Self {
        let path = file.path.clone();
        match &file.content_base64 {
            Some(base64) => Self::Binary { path, content_b64: base64.clone() },
            None => Self::Text { path, content: file.content.clone().unwrap_or_default() },
        }
    }
}

/// A plugin, with what its files declare.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Plugin {
    #[serde(flatten)]
    bundle: BundleView,
    manifest: Map<String, Value>,
    mcp_servers: Vec<PluginServer>,
    skills: Vec<PluginSkill>,
    skipped: Vec<SkippedPart>,
}

#[derive(Serialize, ToSchema)]
struct PluginServer {
    name: String,
    #[serde(flatten)]
    #[schema(inline)]
    endpoint: PluginEndpoint,
    /// Always true, since only the whole plugin can be turned off.
    enabled: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "transport", rename_all = "lowercase")]
enum PluginEndpoint {
    Http {
        url: String,
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        headers: BTreeMap<String, String>,
    },
    Sse {
        url: String,
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        headers: BTreeMap<String, String>,
    },
    Stdio {
        command: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        args: Vec<String>,
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        env: BTreeMap<String, String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schema(nullable = false)]
        cwd: Option<String>,
    },
}

#[derive(Serialize, ToSchema)]
struct PluginSkill {
    name: String,
    description: String,
}

/// A part of a plugin that is invalid and has no effect.
#[derive(Serialize, ToSchema)]
struct SkippedPart {
    path: String,
    reason: String,
}

impl Plugin {
    pub fn new(bundle: &Bundle, outline: Outline) -> Self {
        let servers = outline.mcp_servers.into_iter().map(|server| PluginServer {
            name: server.name,
            endpoint: server.endpoint.into(),
            enabled: server.enabled,
        });
        let skills =
            outline.skills.into_iter().map(|skill| PluginSkill { name: skill.name, description: skill.description });
        let skipped = outline.skipped.into_iter().map(|part| SkippedPart { path: part.path, reason: part.reason });
        Self {
            bundle: BundleView::new(bundle),
            manifest: outline.manifest,
            mcp_servers: servers.collect(),
            skills: skills.collect(),
            skipped: skipped.collect(),
        }
    }
}

impl From<Endpoint> for PluginEndpoint {
    fn from(endpoint: Endpoint) -> Self {
        match endpoint {
            Endpoint::Http(Remote { url, headers }) => Self::Http { url, headers },
            Endpoint::Sse(Remote { url, headers }) => Self::Sse { url, headers },
            Endpoint::Stdio(Process { command, args, env, cwd }) => Self::Stdio { command, args, env, cwd },
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::openapi::tests::assert_fits;

    #[test]
    fn a_plugin_shows_its_files_or_its_blob_and_its_outline() {
        let outline = json!({
            "manifest": {"name": "p"},
            "mcpServers": [
                {"name": "a", "transport": "http", "url": "https://a.invalid", "headers": {"b": "c"}, "enabled": true},
                {"name": "b", "transport": "sse", "url": "https://b.invalid", "enabled": true},
                {"name": "c", "transport": "stdio", "command": "c", "args": ["d"], "enabled": true},
            ],
            "skills": [{"name": "s", "description": "d"}],
            "skipped": [{"path": "x", "reason": "y"}],
        });
        let stored = json!([{"path": "a", "content": ""}, {"path": "b", "contentBase64": "AA=="}]);
        let shown = json!([{"path": "a", "content": ""}, {"path": "b", "content_b64": "AA=="}]);
        for (bundle, mut expected) in [
            (json!({"name": "p", "files": stored}), json!({"name": "p", "enabled": true, "files": shown})),
            (json!({"name": "p", "blob": "b", "files": stored}), json!({"name": "p", "enabled": true, "blob": "b"})),
            (json!({"name": "p", "enabled": false}), json!({"name": "p", "enabled": false})),
        ] {
            let bundle: Bundle = serde_json::from_value(bundle).unwrap();
            let plugin = json!(Plugin::new(&bundle, serde_json::from_value(outline.clone()).unwrap()));
            expected.as_object_mut().unwrap().extend(outline.as_object().unwrap().clone());
            assert_eq!(plugin, expected);
            assert_fits("Plugin", &plugin);
        }
    }
}
