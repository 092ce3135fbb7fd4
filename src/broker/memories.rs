//! The MCP server by which every base's agent reaches its memories. It keeps no MCP session.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::Response;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::storage::receive;
use super::{Broker, BrokerError};
use crate::cluster::Tenant;
use crate::memories::{self, tools};
use crate::net::answer_mcp;
use crate::store::Turn;

/// Twice the largest record.
const MAX_MESSAGE_BYTES: usize = 256 * 1024;
/// Messages of one Pod that are worked on at once.
const CONCURRENT_REQUESTS: u32 = 2;

#[derive(Clone)]
pub struct Handler {
    pub broker: Arc<Broker>,
    pub tenant: Arc<Tenant>,
    pub may_write: bool,
    /// The latest of the Pod's session. A warm Pod has none, and can only list the tools.
    pub turn: Option<Arc<Turn>>,
}

impl Handler {
    pub async fn serve(self, pod: &str, request: Request) -> Result<Response, BrokerError> {
        let _permit = self.broker.semaphores.acquire(&format!("memories {pod}"), CONCURRENT_REQUESTS, 1).await;
        let (head, body) = request.into_parts();
        let body = Body::from(receive(body, MAX_MESSAGE_BYTES).await?);
        Ok(answer_mcp(self, Request::from_parts(head, body), MAX_MESSAGE_BYTES).await)
    }

    fn tools(&self) -> impl Iterator<Item = tools::Tool> {
        tools::all().into_iter().filter(|tool| self.may_write || !tool.writes)
    }

    /// `Err` is what the model is told.
    async fn call(&self, call: CallToolRequestParams) -> Result<String, String> {
        let turn = self.turn.as_ref().filter(|turn| turn.outcome.is_none()).ok_or("No task is running.")?;
        let tool = self.tools().find(|tool| tool.name == call.name).ok_or("There is no such tool.")?;
        if tool.writes && tool.name != "memory_forget" {
            self.broker.admission.check_storage(&self.tenant, 1).await.map_err(|denial| denial.to_string())?;
        }
        let result = tools::call(&self.broker.ledger, turn, tool.name, call.arguments.unwrap_or_default()).await;
        result.map(|result| result.to_string()).map_err(|error| BrokerError::from(error).message)
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("memories", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |tool: tools::Tool| {
            Tool::new(tool.name, tool.description, tool.schema).annotate(ToolAnnotations::new().read_only(!tool.writes))
        };
        Ok(ListToolsResult::with_all_items(self.tools().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResponse::Complete(match self.call(call).await {
            Ok(result) => CallToolResult::success(vec![ContentBlock::text(result)]),
            Err(why) => CallToolResult::error(vec![ContentBlock::text(why)]),
        }))
    }
}

impl From<memories::Error> for BrokerError {
    fn from(error: memories::Error) -> Self {
        match error {
            memories::Error::Ledger(error) => error.into(),
            error => Self::new(StatusCode::UNPROCESSABLE_ENTITY, error.to_string()),
        }
    }
}
