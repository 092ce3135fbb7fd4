//! Containers that run beside the agent.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{EnvVar, Resources};

pub const MAX_SERVICES: usize = 8;

#[derive(Clone, Debug, Deserialize, KubeSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Service {
    /// Its container is called `service-<name>`.
    #[schemars(length(max = 40), regex(pattern = "^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"))]
    pub name: String,
    /// An image that can run as any user but root, on a read-only root file system.
    #[schemars(length(min = 1, max = 512))]
    pub image: String,
    /// In place of the image's entrypoint. It is taken literally: `$(NAME)` is not expanded.
    #[schemars(length(max = 64))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// In place of the image's arguments, and as literal as `command`.
    #[schemars(length(max = 64))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// Its environment variables. It gets none of the harness's.
    #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<EnvVar>,
    /// Folders that it may write to besides `/tmp`. They start empty in each Pod, and no checkpoint has them.
    #[schemars(length(max = 16), inner(length(max = 256), regex(pattern = "^(/[^/:]+)+/?$")))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writable_paths: Vec<String>,
    /// Tried every second until it succeeds, and no task starts before that. Without it, a service is ready once it has started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub readiness_probe: Option<Probe>,
    /// Requests and limits, each in place of the platform's default. The platform's limits bound their sum with the agent's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Resources>,
    /// For an image that needs a certain user. Defaults to the agent's.
    #[schemars(range(min = 1, max = i32::MAX))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_as_user: Option<i64>,
}

/// Unlike Kubernetes's own, it cannot name a host, which would have the kubelet call another machine.
#[derive(Clone, Debug, Deserialize, KubeSchema, Serialize)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("[has(self.exec), has(self.tcpSocket), has(self.httpGet)].exists_one(given, given)").message("set one of exec, tcpSocket and httpGet"))]
pub struct Probe {
    /// A command in the service's container, which must exit with 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exec: Option<ExecProbe>,
    /// A port that must take a connection at the Pod's address, and not only at 127.0.0.1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tcp_socket: Option<TcpProbe>,
    /// A request to the Pod's address, which must get a status below 400.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http_get: Option<HttpProbe>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ExecProbe {
    /// The program and its arguments.
    #[schemars(length(min = 1, max = 64))]
    pub command: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct TcpProbe {
    /// The port's number.
    #[schemars(range(min = 1, max = 65_535))]
    pub port: i32,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct HttpProbe {
    /// The port's number.
    #[schemars(range(min = 1, max = 65_535))]
    pub port: i32,
    /// Defaults to `/`.
    #[schemars(length(max = 1024), regex(pattern = "^/"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}
