//! A `Harness` as UHP shows it.

use kube::ResourceExt;
use serde_json::{Value, json};

use crate::api::Server;
use crate::cluster::{Tenant, is_sealed};
use crate::crd::{Bundle, Harness, McpServer};
use crate::package::{Folder, Outline};
use crate::redact::is_sensitive;
use crate::store::BlobError;

/// Stands for a credential in a header. A write that sends it back keeps that credential.
pub const REDACTED: &str = "[redacted]";

pub async fn view(server: &Server, tenant: &Tenant, harness: &Harness) -> Result<Value, BlobError> {
    let (spec, shelf) = (&harness.spec, server.shelf(tenant));
    let mut plugins = Vec::new();
    for bundle in &spec.plugins {
        plugins.push(plugin(bundle, &shelf.outline(bundle).await?.unwrap_or_default()));
    }
    Ok(json!({
        "id": harness.uhp_id(),
        "object": "harness",
        "name": harness.uhp_name(),
        "base": spec.base,
        "baseLabel": server.config.bases.get(&spec.base).map_or(&spec.base, |base| &base.label),
        "defaultModel": server.controller.default_model(tenant, harness).unwrap_or_default(),
        "systemPrompt": spec.system_prompt.as_deref().unwrap_or_default(),
        "mcpServers": spec.mcp_servers.iter().map(mcp_server).collect::<Vec<_>>(),
        "skills": spec.skills.iter().map(bundle).collect::<Vec<_>>(),
        "plugins": plugins,
        "disabledTools": spec.disabled_tools,
        "maxStep": spec.max_step,
        "timeoutSeconds": spec.timeout_seconds,
        "createdAt": harness.creation_timestamp().map_or(0, |time| time.0.as_millisecond()),
        "uhpop_resource": harness.name_any(),
        "uhpop_writable": super::manage::other_manager(harness).is_none(),
    }))
}

fn bundle(bundle: &Bundle) -> Value {
    let mut view = json!({"name": bundle.name, "enabled": bundle.is_enabled()});
    if let Some(blob) = &bundle.blob {
        view["blob"] = json!(blob);
    } else if !bundle.files.is_empty() {
        view["files"] = Folder(bundle.files.clone()).to_json();
    }
    view
}

pub fn plugin(package: &Bundle, outline: &Outline) -> Value {
    let mut view = bundle(package);
    if let (Value::Object(view), Value::Object(derived)) = (&mut view, json!(outline)) {
        view.extend(derived);
    }
    view
}

fn mcp_server(server: &McpServer) -> Value {
    let transport = server.transport.unwrap_or_default();
    let mut view =
        json!({"name": server.name, "url": server.url, "transport": transport, "enabled": server.is_enabled()});
    for (name, value) in &server.headers {
        // One that was applied with kubectl is not sealed.
        view["headers"][name] = json!(if is_sensitive(name) && !is_sealed(value) { REDACTED } else { value });
    }
    if let Some(sealed) = &server.auth {
        view["auth"] = json!(sealed);
    }
    view
}
