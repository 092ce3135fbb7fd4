//! `/mcp`: tasks as the tools of an MCP server. It keeps no MCP session, so any replica can answer any request.

mod files;
mod tasks;
mod tools;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::auth::Principal;
use super::{Server, Shared, body};
use crate::api::openapi::ForeignEvent;
use crate::net::answer_mcp;
use crate::uhp::{ApiError, parse_object};

const INSTRUCTIONS: &str = "Each harness is an agent with a workspace of its own. Give one work with start_task, and \
    call get_task until its status is no longer in_progress. If it has a question, call answer_question.";

/// What the tools work with, for one request.
#[derive(Clone)]
struct Handler {
    server: Arc<Server>,
    principal: Principal,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = tools::call(self, &call.name, call.arguments.unwrap_or_default()).await;
        let result =
            result.ok_or_else(|| ErrorData::invalid_params(format!("There is no tool '{}'.", call.name), None))?;
        // As a result, so that the calling model reads it.
        let refusal = |ApiError { error, .. }| {
            CallToolResult::error(vec![ContentBlock::text(format!("{}: {}", error.code, error.message))])
        };
        Ok(CallToolResponse::Complete(result.unwrap_or_else(refusal)))
    }
}

/// The MCP server
#[utoipa::path(
    post,
    path = "/mcp",
    operation_id = "callMcp",
    request_body = Object,
    responses(
        (
            status = 200,
            description = "The answer to a request of MCP's Streamable HTTP.",
            content((Object = "application/json"), (ForeignEvent = "text/event-stream")),
        ),
        (status = 202, description = "A notification was taken."),
    ),
)]
pub async fn serve(State(server): Shared, principal: Principal, request: Request) -> Result<Response, ApiError> {
    let (head, body) = request.into_parts();
    let max_bytes = server.config.api.max_body_bytes;
    let (body, _memory) = body::read_large(body, max_bytes, &principal.tenant).await?;
    // For its limits on a body's shape.
    parse_object(&body)?;
    let request = Request::from_parts(head, Body::from(body));
    Ok(answer_mcp(Handler { server, principal }, request, max_bytes).await)
}
