//! A `Harness` as UHP shows it.

use kube::ResourceExt;
use serde_json::{Value, json};

use crate::api::Server;
use crate::api::managers::other_manager;
use crate::cluster::{Tenant, is_sealed};
use crate::crd::{Bundle, Harness, McpServer};
use crate::package::{self, Folder, Outline};
use crate::redact::{REDACTED, is_sensitive};

pub async fn view(server: &Server, tenant: &Tenant, harness: &Harness) -> Result<Value, package::Error> {
    let (spec, shelf) = (&harness.spec, server.shelf(tenant));
    let mut plugins = Vec::new();
    for bundle in &spec.plugins {
        plugins.push(plugin(bundle, &shelf.outline(bundle).await?.unwrap_or_default()));
    }
    let mut view = json!({
        "id": harness.uhp_id(),
        "object": "harness",
        "name": harness.uhp_name(),
        "base": spec.base,
        "baseLabel": server.config.bases.get(&spec.base).map_or(&spec.base, |base| &base.label),
        "defaultModel": server.admission.default_model(tenant, harness).unwrap_or_default(),
        "systemPrompt": spec.system_prompt.as_deref().unwrap_or_default(),
        "mcpServers": spec.mcp_servers.iter().map(mcp_server).collect::<Vec<_>>(),
        "skills": spec.skills.iter().map(bundle).collect::<Vec<_>>(),
        "plugins": plugins,
        "disabledTools": spec.disabled_tools,
        "maxStep": spec.max_step,
        "timeoutSeconds": spec.timeout_seconds,
        "createdAt": harness.creation_timestamp().map_or(0, |time| time.0.as_millisecond()),
        "uhpop_resource": harness.name_any(),
        "uhpop_writable": other_manager(harness).is_none(),
        "uhpop_status": status(tenant, harness),
    });
    super::workspace::show(spec, &mut view);
    Ok(view)
}

fn status(tenant: &Tenant, harness: &Harness) -> Value {
    let status = harness.status.clone().unwrap_or_default();
    let ready = status.conditions.iter().find(|condition| condition.type_ == "Ready");
    let pool = harness.spec.pool.as_ref().map(|wanted| {
        let (warm, problem) = status.pool.as_ref().map_or((0, None), |pool| (pool.warm, pool.problem.as_ref()));
        json!({"wanted": wanted.warm, "warm": warm, "problem": problem})
    });
    json!({
        "ready": ready.is_some_and(|ready| ready.status == "True"),
        "reason": ready.map_or("Pending", |ready| &ready.reason),
        "message": ready.map_or("The operator has yet to look at the harness.", |ready| &ready.message),
        "default": tenant.default_harness().is_some_and(|default| default.metadata.name == harness.metadata.name),
        "pool": pool,
        "not_honoured": status.not_honoured,
    })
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
        // One that was applied with kubectl is not sealed. A write that sends the mark back keeps it.
        view["headers"][name] = json!(if is_sensitive(name) && !is_sealed(value) { REDACTED } else { value });
    }
    if let Some(sealed) = &server.auth {
        view["auth"] = json!(sealed);
    }
    view
}
