//! The operations of HTTP APIs, behind the tool `call_api`.

mod document;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, ensure};
use futures::future::join_all;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use self::document::{Document, Operation};
use super::config::is_listed;
use super::outage::Outage;
use super::run::Run;
use super::tools::{Effect, Entry, Gateway, schema};
use super::{AgentBuilder, ApiServer, Tool, ToolContext, http};

const MAX_DOCUMENT_BYTES: usize = 16 << 20;
const MAX_ANSWER_CHARS: usize = 8000;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// They decide where a request goes, or where it ends.
const RESERVED_HEADERS: [&str; 4] = ["host", "content-length", "transfer-encoding", "connection"];
/// Marks the 502 with which a Pod's broker reports that it could not reach the API.
const UNREACHABLE_HEADER: &str = "uhp-unreachable";

/// By their servers' names.
#[derive(Default)]
pub struct Documents(Mutex<HashMap<String, Arc<Slot>>>);

#[derive(Default)]
struct Slot {
    document: OnceCell<Arc<Document>>,
    outage: Outage,
}

impl Documents {
    pub fn forget(&self, name: &str) {
        self.0.lock().remove(name);
    }

    async fn load(&self, run: &Run, server: &ApiServer) -> anyhow::Result<Arc<Document>> {
        let slot = self.0.lock().entry(server.name.clone()).or_default().clone();
        let fetch = || async {
            let answer = signed(run, server, run.engine.0.http.request(Method::GET, &server.doc_url)?)?.send().await;
            document::parse(&http::body(answer.map_err(http::plain)?, MAX_DOCUMENT_BYTES).await?).map(Arc::new)
        };
        slot.outage.attempt(slot.document.get_or_try_init(fetch)).await.cloned()
    }
}

#[derive(Clone)]
struct Endpoint {
    server: Arc<ApiServer>,
    base_path: String,
    operation: Operation,
}

pub(super) async fn read_settings(context: &ToolContext, agent: &mut AgentBuilder) {
    let run = &context.run;
    let servers = run.config.options.api_servers.iter();
    let servers: Vec<_> =
        servers.filter(|server| server.enabled != Some(false) && context.grants.permit("call_api")).collect();
    let loads: Vec<_> = servers.iter().map(|server| run.engine.0.apis.load(run, server)).collect();
    let mut all = Vec::new();
    for (document, server) in join_all(loads).await.into_iter().zip(servers) {
        let server = Arc::new(server.clone());
        match document {
            Ok(document) => all.extend(document.operations.iter().map(|operation| Endpoint {
                server: server.clone(),
                base_path: document.base_path.clone(),
                operation: operation.clone(),
            })),
            Err(error) => context.report_down(&server.name, &error).await,
        }
    }
    all.retain(|endpoint| {
        is_listed(&endpoint.operation.name, &endpoint.server.allowed_tools, &endpoint.server.disallowed_tools)
    });
    if !all.is_empty() {
        offer(Arc::new(all), agent);
    }
}

fn offer(all: Arc<Vec<Endpoint>>, agent: &mut AgentBuilder) {
    let entry = |Endpoint { server, operation, .. }: &Endpoint| Entry {
        name: format!("{}.{}", server.name, operation.name),
        short_name: operation.name.clone(),
        summary: operation.summary.clone(),
        detail: operation.detail.clone(),
    };
    let entries = all.iter().map(entry).collect();
    let tools = ["call_api", "get_api_detail", "search_apis"];
    let gateway =
        Arc::new(Gateway { entries, title: "API operations", tools, argument: "api_name", max_summarised: 30 });
    gateway.disclose(agent);
    let finder = gateway.clone();
    let endpoints = all.clone();
    let call = move |context: ToolContext, arguments: Value| {
        let endpoint = finder.find(&arguments).map(|index| endpoints[index].clone());
        async move { endpoint?.call(&context.run, &arguments).await }
    };
    let parameters = schema(&[
        ("api_name", "string", "The operation's name."),
        ("path_params?", "object", "Values for the placeholders in its path."),
        ("query_params?", "object", "Its query."),
        ("header_params?", "object", "Headers. Credentials are added for you."),
        ("body_params?", "object", "Its body."),
    ]);
    agent.tool(Tool::new("call_api", "Calls one of the API operations.", parameters, call).probed(move |arguments| {
        let Ok(index) = gateway.find(arguments) else { return Effect::of("call_api", false) };
        let entry = &gateway.entries[index];
        let operation_names = vec![entry.name.clone(), entry.short_name.clone()];
        Effect { operation_names, ..Effect::of("call_api", !all[index].operation.method.is_safe()) }
    }));
}

impl Endpoint {
    async fn call(&self, run: &Run, arguments: &Value) -> anyhow::Result<String> {
        let mut retry = run.config.retry(run.config.options.api_retries());
        let answer = loop {
            let answer = self.request(run, arguments)?.send().await;
            let has_arrived = answer.as_ref().is_ok_and(|answer| !reports_unreachable(answer));
            if has_arrived || !self.operation.method.is_idempotent() || !retry.again().await {
                break answer.map_err(http::plain)?;
            }
        };
        let status = answer.status();
        let (body, is_whole) = http::start_of(answer, 4 * MAX_ANSWER_CHARS).await?;
        let body = String::from_utf8_lossy(&body);
        let shown: String = body.chars().take(MAX_ANSWER_CHARS).collect();
        let text = format!(
            "HTTP {status}\n{shown}{}",
            if is_whole && shown.len() == body.len() { "" } else { "\n[The rest is cut.]" }
        );
        ensure!(status.as_u16() < 400, text);
        Ok(text)
    }

    fn request(&self, run: &Run, arguments: &Value) -> anyhow::Result<RequestBuilder> {
        let mut request = run.engine.0.http.request(self.operation.method.clone(), self.url(arguments)?.as_str())?;
        let mut headers = HeaderMap::new();
        for (name, value) in pairs(&arguments["header_params"]) {
            let name = HeaderName::try_from(name).with_context(|| format!("'{name}' is not a header's name"))?;
            ensure!(!RESERVED_HEADERS.contains(&name.as_str()), "the header {name} cannot be set");
            headers.insert(name, value.parse().context("a header's value is not valid")?);
        }
        request = match &arguments["body_params"] {
            Value::Null => request,
            body if self.operation.takes_form => {
                let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs(body)).finish();
                request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
            }
            body => request.json(body),
        };
        signed(run, &self.server, request.headers(headers))
    }

    fn url(&self, arguments: &Value) -> anyhow::Result<Url> {
        let mut path = self.operation.path.clone();
        for (name, value) in pairs(&arguments["path_params"]) {
            ensure!(!matches!(&*value, "" | "." | ".."), "the path parameter {name} cannot be '{value}'");
            path = path.replace(&format!("{{{name}}}"), &utf8_percent_encode(&value, ESCAPED).to_string());
        }
        ensure!(!path.contains('{'), "path_params lacks a value for {path}");
        let server = &self.server;
        let mut url = Url::parse(server.api_base_url.as_ref().unwrap_or(&server.doc_url))?;
        let own = url.path().trim_end_matches('/').to_owned();
        match (&server.api_base_url, server.keeps_base_path) {
            (Some(_), false) => url.set_path(&format!("{own}{path}")),
            (Some(_), true) => url.set_path(&format!("{own}{}{path}", self.base_path)),
            (None, _) => {
                url.set_path(&format!("{}{path}", self.base_path));
                url.set_query(None);
            }
        }
        for (name, value) in pairs(&arguments["query_params"]) {
            url.query_pairs_mut().append_pair(name, &value);
        }
        Ok(url)
    }
}

fn reports_unreachable(answer: &Response) -> bool {
    answer.status() == StatusCode::BAD_GATEWAY
        && answer.headers().get(UNREACHABLE_HEADER).is_some_and(|value| value == "1")
}

/// Configured headers replace any of the same name.
fn signed(run: &Run, server: &ApiServer, request: RequestBuilder) -> anyhow::Result<RequestBuilder> {
    let mut request = request.headers(http::headers(&server.headers)?).timeout(server.time_limit());
    if let Some(authenticate) = run.config.authenticators.get(&server.name) {
        request = authenticate(request);
    }
    Ok(request)
}

/// An object's fields as text, with a pair for each item of a list.
fn pairs(object: &Value) -> Vec<(&str, String)> {
    let mut pairs = Vec::new();
    for (name, value) in object.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        pairs.extend(
            items.iter().map(|item| (name.as_str(), item.as_str().map_or_else(|| item.to_string(), str::to_owned))),
        );
    }
    pairs
}
