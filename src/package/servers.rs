//! A plugin's `mcp.json`.

use std::collections::BTreeMap;

use axum::http::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::plugin::pointer;
use super::{Folder, Outline};

pub(super) const FILE: &str = "mcp.json";
pub(super) const SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/mcp.schema.json";

#[derive(Debug, Deserialize, Serialize)]
pub struct Server {
    pub name: String,
    #[serde(flatten)]
    pub endpoint: Endpoint,
    /// Always true: only the whole plugin can be turned off.
    pub enabled: bool,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(tag = "transport", rename_all = "lowercase")]
pub enum Endpoint {
    Http(Remote),
    Sse(Remote),
    Stdio(Process),
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Remote {
    pub url: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Process {
    pub command: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
}

pub(super) fn read(folder: &Folder, outline: &mut Outline) {
    if !folder.has(FILE) {
        return;
    }
    let file: Value = folder.text(FILE).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let Some(entries) = file["mcpServers"].as_object() else {
        return outline.skip(FILE.into(), "It must be a JSON object with mcpServers.");
    };
    let is_sound = file["$schema"] == SCHEMA && file.as_object().is_some_and(|fields| fields.len() == 2);
    for (name, entry) in entries {
        let unsound = || Err(format!("{FILE} must have only mcpServers and the $schema {SCHEMA}"));
        match if is_sound { endpoint(entry.clone()) } else { unsound() } {
            Ok(endpoint) => outline.mcp_servers.push(Server { name: name.clone(), endpoint, enabled: true }),
            Err(why) => outline.skip(pointer(FILE, &["mcpServers", name]), &format!("The server is invalid: {why}.")),
        }
    }
}

fn endpoint(mut entry: Value) -> Result<Endpoint, String> {
    let kind = entry.as_object_mut().and_then(|fields| fields.remove("type")).unwrap_or_default();
    let endpoint = match kind.as_str() {
        Some("streamable-http") => serde_json::from_value(entry).map(Endpoint::Http),
        Some("sse") => serde_json::from_value(entry).map(Endpoint::Sse),
        Some("stdio") => serde_json::from_value(entry).map(Endpoint::Stdio),
        _ => return Err("its type must be streamable-http, sse or stdio".into()),
    };
    let endpoint = endpoint.map_err(|error| error.to_string())?;
    let fault = match &endpoint {
        Endpoint::Http(remote) | Endpoint::Sse(remote) => remote.fault(),
        Endpoint::Stdio(process) => process.fault(),
    };
    fault.map_or(Ok(endpoint), |fault| Err(fault.to_owned()))
}

impl Remote {
    pub fn fault(&self) -> Option<&'static str> {
        let is_plain = |url: Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let is_header = |(name, value): (&String, &String)| {
            HeaderName::try_from(name).is_ok() && HeaderValue::try_from(value).is_ok()
        };
        if !(self.url.starts_with("http") && Url::parse(&self.url).is_ok_and(is_plain)) {
            Some("url must be an http or https URL without a user name or password")
        } else {
            (!self.headers.iter().all(is_header)).then_some("headers must be valid in HTTP")
        }
    }
}

impl Process {
    fn fault(&self) -> Option<&'static str> {
        let stays_under = |path: &str, root: &str| {
            path.strip_prefix(root).is_some_and(|rest| {
                (rest.is_empty() || rest.starts_with('/')) && !rest.split('/').any(|name| name == "..")
            })
        };
        let is_bare =
            !self.command.is_empty() && !self.command.contains(|letter: char| letter == '/' || letter.is_whitespace());
        let roots = [".", "${PLUGIN_ROOT}", "${PLUGIN_DATA}"];
        if !(is_bare || stays_under(&self.command, ".")) {
            Some("command must be one bare name, or a path in the package that starts with ./")
        } else if self.cwd.as_ref().is_some_and(|cwd| !roots.iter().any(|root| stays_under(cwd, root))) {
            Some("cwd must lie in PLUGIN_ROOT or PLUGIN_DATA")
        } else {
            let is_reserved = |name: &String| name == "PLUGIN_ROOT" || name == "PLUGIN_DATA";
            self.env.keys().any(is_reserved).then_some("env must not set PLUGIN_ROOT or PLUGIN_DATA")
        }
    }
}
