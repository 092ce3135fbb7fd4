//! A `Harness` as UHP shows it.

use std::collections::BTreeMap;

use kube::ResourceExt;
use serde::Serialize;
use utoipa::ToSchema;

use super::bundles::{BundleView, Plugin};
use super::workspace::{Check, ServiceView, Setup, services_of};
use crate::api::Server;
use crate::api::literal::literal;
use crate::api::managers::other_manager;
use crate::cluster::{Tenant, is_sealed};
use crate::crd::{Harness, McpServer, McpTransport};
use crate::redact::{REDACTED, is_sensitive};
use crate::uhp::ApiError;

literal!(HarnessObject = "harness");

#[derive(Serialize, ToSchema)]
pub struct HarnessList {
    pub harnesses: Vec<HarnessView>,
}

/// A base with its settings.
#[derive(Serialize, ToSchema)]
#[schema(as = Harness)]
#[serde(rename_all = "camelCase")]
pub struct HarnessView {
    id: String,
    #[schema(inline)]
    object: HarnessObject,
    name: String,
    base: String,
    base_label: String,
    default_model: String,
    system_prompt: String,
    mcp_servers: Vec<McpServerView>,
    skills: Vec<BundleView>,
    plugins: Vec<Plugin>,
    /// The id of the environment that its sessions get. It is empty if they get none.
    environment: String,
    disabled_tools: Vec<String>,
    #[schema(required)]
    max_step: Option<u32>,
    #[schema(required)]
    timeout_seconds: Option<u32>,
    /// When it was created, in Unix milliseconds.
    created_at: i64,
    /// The name of the `Harness` resource.
    #[serde(rename = "uhpop_resource")]
    resource: String,
    /// Whether it can be changed here. It cannot if another tool manages the resource.
    #[serde(rename = "uhpop_writable")]
    writable: bool,
    #[serde(rename = "uhpop_status")]
    status: HarnessStatus,
    #[serde(rename = "uhpop_setup", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    setup: Option<Setup>,
    #[serde(rename = "uhpop_check", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    check: Option<Check>,
    #[serde(rename = "uhpop_services", skip_serializing_if = "Vec::is_empty")]
    services: Vec<ServiceView>,
}

#[derive(Serialize, ToSchema)]
struct HarnessStatus {
    ready: bool,
    reason: String,
    message: String,
    /// Whether tasks that name no harness get this one.
    default: bool,
    #[schema(required)]
    pool: Option<PoolStatus>,
    /// The settings that its base cannot honour.
    not_honoured: Vec<String>,
}

/// The state of a harness's warm Pods.
#[derive(Serialize, ToSchema)]
struct PoolStatus {
    wanted: u32,
    warm: i64,
    /// Why the latest Pod did not start.
    #[schema(required)]
    problem: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = McpServer)]
struct McpServerView {
    name: String,
    url: String,
    transport: McpTransport,
    enabled: bool,
    /// The headers to send, with credentials sealed or redacted.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    /// The sealed token. It can be sent back with the same `url`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    auth: Option<String>,
}

pub async fn view(server: &Server, tenant: &Tenant, harness: &Harness) -> Result<HarnessView, ApiError> {
    let spec = &harness.spec;
    let packages = server.package_store(tenant);
    let mut plugins = Vec::new();
    for bundle in &spec.plugins {
        plugins.push(Plugin::new(bundle, packages.outline(bundle).await?.unwrap_or_default()));
    }
    let environment = match &spec.environment {
        None => String::new(),
        Some(named) => server
            .ledger
            .environment(&tenant.namespace, &named.name)
            .await?
            .map_or(named.name.clone(), |found| found.id),
    };
    Ok(HarnessView {
        id: harness.uhp_id(),
        object: HarnessObject,
        name: harness.uhp_name(),
        base: spec.base.clone(),
        base_label: server.config.bases.get(&spec.base).map_or(&spec.base, |base| &base.label).clone(),
        default_model: server.admission.default_model(tenant, harness).unwrap_or_default().to_owned(),
        system_prompt: spec.system_prompt.clone().unwrap_or_default(),
        mcp_servers: spec.mcp_servers.iter().map(mcp_server).collect(),
        skills: spec.skills.iter().map(BundleView::new).collect(),
        plugins,
        environment,
        disabled_tools: spec.disabled_tools.clone(),
        max_step: spec.max_step,
        timeout_seconds: spec.timeout_seconds,
        created_at: harness.creation_timestamp().map_or(0, |time| time.0.as_millisecond()),
        resource: harness.name_any(),
        writable: other_manager(harness).is_none(),
        status: status(tenant, harness),
        setup: spec.setup.as_ref().map(Setup::new),
        check: spec.check.as_ref().map(Check::new),
        services: services_of(spec).iter().map(ServiceView::new).collect(),
    })
}

fn status(tenant: &Tenant, harness: &Harness) -> HarnessStatus {
    let status = harness.status.clone().unwrap_or_default();
    let ready = status.conditions.iter().find(|condition| condition.type_ == "Ready");
    let pool = harness.spec.pool.as_ref().map(|wanted| PoolStatus {
        wanted: wanted.warm,
        warm: status.pool.as_ref().map_or(0, |pool| pool.warm),
        problem: status.pool.as_ref().and_then(|pool| pool.problem.clone()),
    });
    HarnessStatus {
        ready: ready.is_some_and(|ready| ready.status == "True"),
        reason: ready.map_or("Pending", |ready| &ready.reason).to_owned(),
        message: ready.map_or("The operator has yet to look at the harness.", |ready| &ready.message).to_owned(),
        default: tenant.default_harness().is_some_and(|default| default.metadata.name == harness.metadata.name),
        pool,
        not_honoured: status.not_honoured,
    }
}

fn mcp_server(server: &McpServer) -> McpServerView {
    let mut headers = server.headers.clone();
    for (name, value) in &mut headers {
        // One that was applied with kubectl is not sealed. A write that sends the mark back keeps it.
        if is_sensitive(name) && !is_sealed(value) {
            *value = REDACTED.to_owned();
        }
    }
    McpServerView {
        name: server.name.clone(),
        url: server.url.clone(),
        transport: server.transport.unwrap_or_default(),
        enabled: server.is_enabled(),
        headers,
        auth: server.auth.clone(),
    }
}
