//! What a warm Pod may do before it has a session: greet its harness's MCP servers, so that its CLI is ready.

use axum::http::StatusCode;
use kube::ResourceExt;
use serde_json::Value;

use super::storage::given_up;
use super::{Broker, BrokerError};
use crate::cluster::{Tenant, WarmPod};
use crate::crd::{McpServer, POOL_LABEL};
use crate::store::MemoryPlan;

impl Broker {
    /// The remote servers of the Pod's harness and its memories' server, for as long as the Pod is in its pool.
    pub(super) async fn servers_of_warm_pod(
        &self,
        tenant: &Tenant,
        pod: &WarmPod<'_>,
    ) -> Result<(Vec<McpServer>, Option<MemoryPlan>), BrokerError> {
        tenant.pods.get(pod.name).filter(|pod| pod.labels().contains_key(POOL_LABEL)).ok_or_else(given_up)?;
        let harness = tenant.harnesses.get(pod.harness).ok_or_else(given_up)?;
        let harness = harness.0.as_ref().map_err(|_| given_up())?;
        let settings = async {
            let agent_context = self.admission.usual_agent_context(tenant, harness).await?;
            self.admission.read_settings(tenant, harness, self.admission.base(harness)?, &agent_context).await
        };
        settings
            .await
            .map(|settings| (settings.servers, settings.memory))
            .map_err(|denial| BrokerError::new(StatusCode::SERVICE_UNAVAILABLE, denial.to_string()))
    }
}

/// Whether an MCP message only opens a connection or asks what a server offers. The opening of a stream is empty.
pub(super) fn is_greeting(message: &[u8]) -> bool {
    const OPENERS: [&str; 4] = ["initialize", "server/discover", "ping", "logging/setLevel"];
    let Ok(Value::Object(message)) = serde_json::from_slice(message) else { return message.is_empty() };
    // One without a method answers the server.
    message.get("method").is_none_or(|method| {
        let method = method.as_str().unwrap_or_default();
        OPENERS.contains(&method) || method.ends_with("/list") || method.starts_with("notifications/")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warm_pod_may_list_tools_but_call_none() {
        for allowed in ["", r#"{"method": "initialize"}"#, r#"{"method": "tools/list"}"#, r#"{"id": 1, "result": {}}"#]
        {
            assert!(is_greeting(allowed.as_bytes()), "{allowed}");
        }
        for refused in
            [r#"{"method": "tools/call"}"#, r#"{"method": "resources/read"}"#, r#"[{"method": "tools/call"}]"#, "x"]
        {
            assert!(!is_greeting(refused.as_bytes()), "{refused}");
        }
    }
}
