//! Serves a CLI on stdio in the name of a remote MCP server.
//!
//! The CLI greets the bridge once, with `initialize`. The bridge speaks whichever version the server
//! does, and connects again when it has to, so the CLI notices neither.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;

use futures::{Stream, StreamExt};
use parking_lot::Mutex;
use rmcp::model::{
    ClientConfig, ClientJsonRpcMessage, ClientNotification, ClientRequest, ClientResult, ErrorCode, GetMeta,
    JsonRpcMessage, ProgressToken, ProtocolVersion, RequestId, ServerJsonRpcMessage, ServerNotification, ServerRequest,
};
use rmcp::service::{NotificationContext, PeerRequestOptions, RequestContext};
use rmcp::{ErrorData, RoleClient, Service, ServiceError};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::engine::mcp::client::{self, Client, Endpoint};

/// Relays between the server and a CLI that sends `messages` and reads what `write` gets, until those end.
pub async fn run(
    endpoint: Endpoint,
    messages: impl Stream<Item = ClientJsonRpcMessage>,
    write: impl Fn(Value) + Send + Sync + 'static,
) {
    let cli = Arc::new(CliState {
        write: Box::new(write),
        greeting: Mutex::default(),
        asked: Mutex::default(),
        progress_tokens: Mutex::default(),
    });
    let bridge = Arc::new(Bridge { endpoint, cli, client: tokio::sync::Mutex::default(), calls: Mutex::default() });
    let mut messages = pin!(messages);
    let mut tasks = JoinSet::new();
    while let Some(message) = messages.next().await {
        while tasks.try_join_next().is_some() {}
        match message {
            JsonRpcMessage::Request(request) => {
                let cancel = CancellationToken::new();
                bridge.calls.lock().insert(request.id.clone(), cancel.clone());
                tasks.spawn(bridge.clone().serve(request.id, request.request, cancel));
            }
            // Not in a task, since a notification must arrive before what follows it.
            JsonRpcMessage::Notification(message) => bridge.notify(message.notification).await,
            JsonRpcMessage::Response(reply) => bridge.cli.take_reply(&reply.id, Ok(reply.result)),
            JsonRpcMessage::Error(reply) => {
                if let Some(id) = &reply.id {
                    bridge.cli.take_reply(id, Err(reply.error));
                }
            }
        }
    }
}

struct Bridge {
    endpoint: Endpoint,
    cli: Arc<CliState>,
    client: tokio::sync::Mutex<Option<Arc<Client<ToCli>>>>,
    /// The CLI's requests that have no answer yet.
    calls: Mutex<HashMap<RequestId, CancellationToken>>,
}

impl Bridge {
    async fn serve(self: Arc<Self>, id: RequestId, request: ClientRequest, cancel: CancellationToken) {
        let reply = match self.answer(request, &cancel).await {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
        };
        self.calls.lock().remove(&id);
        if !cancel.is_cancelled() {
            (self.cli.write)(reply);
        }
    }

    async fn answer(&self, request: ClientRequest, cancel: &CancellationToken) -> Result<Value, ErrorData> {
        match request {
            ClientRequest::InitializeRequest(request) => self.initialize(request.params).await,
            // A CLI that tries 2026-07-28 first falls back on `initialize`.
            ClientRequest::DiscoverRequest(_) => {
                Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Method not found", None))
            }
            request => {
                let client = self.client().await?;
                let result = if client::is_stateless(&client) {
                    let result = cancel.run_until_cancelled(translate(&client, request)).await;
                    result.unwrap_or(Err(ServiceError::Cancelled { reason: None }))
                } else {
                    self.forward(&client, request, cancel).await
                };
                result.map_err(|error| match error {
                    ServiceError::McpError(error) => error,
                    error => ErrorData::internal_error(client::explain(error).to_string(), None),
                })
            }
        }
    }

    async fn initialize(&self, greeting: ClientConfig) -> Result<Value, ErrorData> {
        let asked_version = greeting.protocol_version.clone();
        *self.cli.greeting.lock() = greeting;
        let client = self.client().await?;
        let mut result = json!(client.peer_info().as_deref());
        if client::is_stateless(&client) {
            let is_known = asked_version.has_initialize() && ProtocolVersion::KNOWN_VERSIONS.contains(&asked_version);
            let version = if is_known { asked_version } else { ProtocolVersion::LATEST_WITH_INITIALIZE };
            result["protocolVersion"] = json!(version);
            // Its other capabilities, and the options of these, rest on methods that the two versions do not share.
            let shared = ["tools", "prompts", "resources", "completions"].into_iter();
            let offered = shared.filter(|name| result["capabilities"][name].is_object());
            result["capabilities"] = Value::Object(offered.map(|name| (name.to_owned(), json!({}))).collect());
            if result["serverInfo"].is_null() {
                result["serverInfo"] = json!({"name": "remote", "version": "0"});
            }
        }
        Ok(result)
    }

    /// Passes a request on to a server of the CLI's own version.
    async fn forward(
        &self,
        client: &Client<ToCli>,
        request: ClientRequest,
        cancel: &CancellationToken,
    ) -> Result<Value, ServiceError> {
        let cli_token = request.get_meta().get_progress_token();
        let mut call = client.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        if let Some(cli_token) = cli_token {
            self.cli.progress_tokens.lock().insert(call.progress_token.clone(), cli_token);
        }
        let reply = cancel.run_until_cancelled(&mut call.rx).await;
        self.cli.progress_tokens.lock().remove(&call.progress_token);
        let Some(reply) = reply else {
            call.cancel(None).await?;
            return Err(ServiceError::Cancelled { reason: None });
        };
        Ok(json!(reply.map_err(|_| ServiceError::TransportClosed)??))
    }

    async fn notify(&self, notification: ClientNotification) {
        match notification {
            // `rmcp` has sent its own.
            ClientNotification::InitializedNotification(_) => {}
            ClientNotification::CancelledNotification(cancelled) => {
                if let Some(call) = cancelled.params.request_id.and_then(|id| self.calls.lock().remove(&id)) {
                    call.cancel();
                }
            }
            notification => {
                let client = self.client.lock().await.clone();
                if let Some(client) = client.filter(|client| !client::is_stateless(client)) {
                    let _ = client.send_notification(notification).await;
                }
            }
        }
    }

    /// The connection to the server, which is made with the CLI's greeting if none is open.
    async fn client(&self) -> Result<Arc<Client<ToCli>>, ErrorData> {
        let mut known = self.client.lock().await;
        if let Some(client) = known.as_ref().filter(|client| !client.is_transport_closed()) {
            return Ok(client.clone());
        }
        let connected = self.endpoint.connect(ToCli(self.cli.clone())).await;
        let client = connected.map_err(|error| ErrorData::internal_error(error.root_cause().to_string(), None))?;
        Ok(known.insert(Arc::new(client)).clone())
    }
}

/// Puts an older version's request to a server of 2026-07-28. Where that asks for input in its result,
/// `rmcp` makes requests of it for [`ToCli`].
async fn translate(client: &Client<ToCli>, request: ClientRequest) -> Result<Value, ServiceError> {
    let mut result = match request {
        ClientRequest::PingRequest(_) => json!({}),
        ClientRequest::CallToolRequest(request) => json!(client.call_tool(request.params).await?),
        ClientRequest::GetPromptRequest(request) => json!(client.get_prompt(request.params).await?),
        ClientRequest::ReadResourceRequest(request) => json!(client.read_resource(request.params).await?),
        request => json!(client.send_request(request).await?),
    };
    if let Some(fields) = result.as_object_mut() {
        fields.retain(|name, _| !["resultType", "ttlMs", "cacheScope"].contains(&name.as_str()));
    }
    Ok(result)
}

type Reply = Result<ClientResult, ErrorData>;

/// What the bridge knows of the CLI, which outlasts any connection to the server.
struct CliState {
    write: Box<dyn Fn(Value) + Send + Sync>,
    greeting: Mutex<ClientConfig>,
    /// The server's requests that the CLI has yet to answer.
    asked: Mutex<HashMap<RequestId, oneshot::Sender<Reply>>>,
    /// The CLI's token for each that `rmcp` has put in its place.
    progress_tokens: Mutex<HashMap<ProgressToken, ProgressToken>>,
}

impl CliState {
    fn take_reply(&self, id: &RequestId, reply: Reply) {
        if let Some(asker) = self.asked.lock().remove(id) {
            let _ = asker.send(reply);
        }
    }
}

/// Passes the server's requests and notifications on to the CLI.
#[derive(Clone)]
struct ToCli(Arc<CliState>);

impl Service<RoleClient> for ToCli {
    async fn handle_request(&self, request: ServerRequest, context: RequestContext<RoleClient>) -> Reply {
        // The ids of requests that come inside results are unique only within their call.
        let id = RequestId::String(uuid::Uuid::new_v4().to_string().into());
        let (asker, reply) = oneshot::channel();
        self.0.asked.lock().retain(|_, asker| !asker.is_closed());
        self.0.asked.lock().insert(id.clone(), asker);
        (self.0.write)(json!(ServerJsonRpcMessage::request(request, id.clone())));
        if let Some(Ok(reply)) = context.ct.run_until_cancelled(reply).await {
            return reply;
        }
        (self.0.write)(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
        Err(ErrorData::internal_error("the request was cancelled", None))
    }

    async fn handle_notification(
        &self,
        mut notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        match &mut notification {
            // It names the request by the server's id, and `handle_request` tells the CLI.
            ServerNotification::CancelledNotification(_) => return Ok(()),
            ServerNotification::ProgressNotification(progress) => {
                let cli_token = self.0.progress_tokens.lock().get(&progress.params.progress_token).cloned();
                let Some(cli_token) = cli_token else { return Ok(()) };
                progress.params.progress_token = cli_token;
            }
            _ => {}
        }
        (self.0.write)(json!(ServerJsonRpcMessage::notification(notification)));
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        self.0.greeting.lock().clone()
    }
}
