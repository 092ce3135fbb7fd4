//! A harness's own servers and skills as a plugin.

use serde_json::{Map, json};

use super::plugin::{MANIFEST_FILE, pointer};
use super::{Folder, MANIFEST_SCHEMA, Outline, PluginError, servers};
use crate::crd::{McpServer, McpTransport};
use crate::link::BundleFile;

/// `names` are the harness's name and id. Credentials stay behind, and `skipped` says so.
pub fn export(
    names: [&str; 2],
    mcp_servers: &[McpServer],
    skills: Vec<(&str, Folder)>,
) -> Result<(Folder, Outline), PluginError> {
    let name = names.into_iter().map(plugin_name).find(|name| !name.is_empty());
    let mut folder = Folder::default();
    folder.add_text(MANIFEST_FILE, format!("{:#}\n", json!({"$schema": MANIFEST_SCHEMA, "name": name})));

    let enabled = || mcp_servers.iter().filter(|server| server.is_enabled());
    let entry = |server: &McpServer| {
        let kind = if server.transport == Some(McpTransport::Sse) { "sse" } else { "streamable-http" };
        (server.name.clone(), json!({"type": kind, "url": server.url}))
    };
    let entries: Map<_, _> = enabled().map(entry).collect();
    if !entries.is_empty() {
        folder.add_text(servers::FILE, format!("{:#}\n", json!({"$schema": servers::SCHEMA, "mcpServers": entries})));
    }
    for (name, Folder(files)) in skills {
        folder
            .0
            .extend(files.into_iter().map(|file| BundleFile { path: format!("skills/{name}/{}", file.path), ..file }));
    }

    let mut outline = Outline::of(&folder)?;
    for server in enabled() {
        let has_auth = server.auth.is_some() || server.auth_secret_ref.is_some();
        for (field, _) in
            [("auth", has_auth), ("headers", !server.headers.is_empty())].into_iter().filter(|(_, is_set)| *is_set)
        {
            let reason = format!("The server's {field} stayed behind, since a package must carry no credential.");
            outline.skip(pointer(servers::FILE, &["mcpServers", &server.name]), &reason);
        }
    }
    Ok((folder, outline))
}

pub(super) fn plugin_name(harness: &str) -> String {
    let mut name = String::new();
    for letter in harness.to_lowercase().chars() {
        let letter = if letter.is_ascii_alphanumeric() || letter == '.' { letter } else { '-' };
        if letter.is_ascii_alphanumeric() || !(name.is_empty() || name.ends_with(letter)) {
            name.push(letter);
        }
    }
    name.truncate(64);
    name.trim_end_matches(['-', '.']).to_owned()
}
