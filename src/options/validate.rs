//! Finds the first setting that cannot work, and names it.

use std::collections::HashSet;
use std::path::{Component, Path};

use reqwest::header::{HeaderName, HeaderValue};

use super::{ApiServer, Hook, LspServer, Options};

type Checked = Result<(), String>;

fn require(holds: bool, field: &str, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(format!("{field}: {rule}")) }
}

/// Whether `text` is safe as a file name, in a URL and in a tool's name.
pub(crate) fn is_name(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

impl Options {
    /// The message starts with the field's path, as in `apiServers[0].docUrl: …`.
    pub fn validate(&self) -> Result<(), String> {
        let stop_loop = self.stop_loop.unwrap_or_default();
        for (field, value, least) in [
            ("maxTurns", self.max_turns, 1),
            ("hardMaxTurns", self.hard_max_turns, 1),
            ("compressionMaxMessages", self.compression_max_messages, 10),
            ("compressionMaxTokens", self.compression_max_tokens, 1),
            ("contextLength", self.context_length, 1),
            ("apiRetries", self.api_retries, 1),
            ("mcpRetries", self.mcp_retries, 1),
            ("modelRetries", self.model_retries, 1),
            ("stopLoop.maxRepeats", stop_loop.max_repeats, 2),
            ("stopLoop.window", stop_loop.window, 4),
        ] {
            require(value.is_none_or(|value| value >= least), field, &format!("must be at least {least}"))?;
        }
        if let Some(ratio) = self.compression_ratio {
            require(ratio > 0.0 && ratio <= 1.0, "compressionRatio", "must be above 0 and at most 1")?;
            require(self.compression_max_tokens.is_none(), "compressionRatio", "excludes compressionMaxTokens")?;
        }
        let home = self.harness_home.as_deref().map(|home| home.strip_prefix("~/").unwrap_or(home));
        for (field, path) in [("workspace", self.workspace.as_deref()), ("harnessHome", home)] {
            require(path.is_none_or(is_subfolder), field, "must be a relative path to a subfolder, without '..'")?;
        }
        let is_header = self.user_agent.as_ref().is_none_or(|agent| HeaderValue::from_str(agent).is_ok());
        require(is_header, "userAgent", "is not a valid header value")?;
        if let Some(cache) = &self.cache_control {
            require(
                matches!(cache.kind.as_deref(), None | Some("ephemeral" | "none")),
                "cacheControl.type",
                "must be ephemeral or none",
            )?;
            require(matches!(cache.ttl.as_deref(), None | Some("5m" | "1h")), "cacheControl.ttl", "must be 5m or 1h")?;
        }
        for (index, rule) in self.permission_rules.iter().enumerate() {
            require(!rule.tool_name.is_empty(), &format!("permissionRules[{index}].toolName"), "must not be empty")?;
            if let Some(Err(error)) = rule.pattern.as_deref().map(globset::Glob::new) {
                return Err(format!("permissionRules[{index}].pattern: {}", error.kind()));
            }
        }
        named("apiServers", &self.api_servers, |server| &server.name, api_server)?;
        named("lspServers", &self.lsp_servers, |server| &server.name, lsp_server)?;
        named("extensions", &self.extensions, |hook| &hook.name, hook)
    }
}

fn is_subfolder(path: &str) -> bool {
    let mut parts = Path::new(path).components().filter(|part| *part != Component::CurDir).peekable();
    parts.peek().is_some() && parts.all(|part| matches!(part, Component::Normal(_))) && !path.contains('\0')
}

fn named<T>(list: &str, items: &[T], name: fn(&T) -> &String, check: fn(&T) -> Checked) -> Checked {
    let mut seen = HashSet::new();
    items.iter().enumerate().try_for_each(|(index, item)| {
        require(is_name(name(item)), "name", "must be 1 to 64 letters, digits, '_' and '-'")
            .and_then(|()| require(seen.insert(name(item)), "name", "is used twice"))
            .and_then(|()| check(item))
            .map_err(|problem| format!("{list}[{index}].{problem}"))
    })
}

fn url(field: &str, text: &str) -> Checked {
    let is_http = url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    require(is_http, field, "must be an http or https URL")
}

fn api_server(server: &ApiServer) -> Checked {
    url("docUrl", &server.doc_url)?;
    server.api_base_url.iter().try_for_each(|base| url("apiBaseUrl", base))?;
    for (name, value) in &server.headers {
        let is_valid = HeaderName::try_from(name).is_ok() && HeaderValue::from_str(value).is_ok();
        require(is_valid, "headers", &format!("'{name}' is not a valid header"))?;
    }
    require(server.timeout != Some(0), "timeout", "must be at least 1")
}

fn lsp_server(server: &LspServer) -> Checked {
    require(!server.command.is_empty(), "command", "must not be empty")?;
    require(!server.extensions.is_empty(), "extensions", "must not be empty")?;
    match server.initialization.as_deref().map(serde_json::from_str::<serde_json::Value>) {
        Some(Err(error)) => Err(format!("initialization: is not JSON: {error}")),
        _ => Ok(()),
    }
}

fn hook(hook: &Hook) -> Checked {
    require(!hook.points.is_empty(), "points", "must not be empty")?;
    require(hook.command.is_empty() == hook.url.is_some(), "command", "set either it or url")?;
    hook.url.iter().try_for_each(|text| url("url", text))?;
    require(hook.auth_secret_ref.is_none() || hook.url.is_some(), "authSecretRef", "needs url")?;
    require(hook.timeout != Some(0), "timeout", "must be at least 1")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_wrong_setting_is_named() {
        let api = json!({"name": "a", "docUrl": "http://a"});
        for (field, options) in [
            ("maxTurns", json!({"maxTurns": 0})),
            ("compressionMaxMessages", json!({"compressionMaxMessages": 9})),
            ("compressionRatio", json!({"compressionRatio": 1.5})),
            ("compressionRatio", json!({"compressionRatio": 0.5, "compressionMaxTokens": 9})),
            ("workspace", json!({"workspace": "a/../.."})),
            ("harnessHome", json!({"harnessHome": "/etc"})),
            ("userAgent", json!({"userAgent": "a\nb"})),
            ("cacheControl.ttl", json!({"cacheControl": {"ttl": "2d"}})),
            ("stopLoop.window", json!({"stopLoop": {"window": 3}})),
            (
                "permissionRules[0].pattern",
                json!({"permissionRules": [{"toolName": "a", "behavior": "ask", "pattern": "["}]}),
            ),
            ("apiServers[1].name", json!({"apiServers": [api, api]})),
            ("apiServers[0].docUrl", json!({"apiServers": [{"name": "a", "docUrl": "file:///a"}]})),
            ("lspServers[0].command", json!({"lspServers": [{"name": "a", "command": [], "extensions": ["py"]}]})),
            ("extensions[0].command", json!({"extensions": [{"name": "a", "points": ["plan"]}]})),
        ] {
            let problem = serde_json::from_value::<Options>(options).unwrap().validate().unwrap_err();
            assert!(problem.starts_with(&format!("{field}: ")), "{problem}");
        }
        assert_eq!(Options::default().validate(), Ok(()));
    }
}
