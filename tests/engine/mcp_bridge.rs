//! The runner's bridge from a CLI's stdio to a remote MCP server.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::peers::*;
use crate::support::eventually;

/// The runner's subcommand and the server's path, for each transport and version.
const STREAMABLE: (&str, &str) = ("mcp-http", "/mcp");
const STATELESS: (&str, &str) = ("mcp-http", "/stateless");
const SSE: (&str, &str) = ("mcp-sse", "/sse");

struct Server {
    process: Child,
    url: String,
    folder: TempDir,
}

impl Server {
    async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let (process, url) = listening(&[&peer("talkative_mcp.py"), folder.path().to_str().unwrap()]).await;
        Self { process, url, folder }
    }

    /// Starts it at the same address once it has ended.
    async fn restart(&mut self) {
        self.process.wait().await.unwrap();
        let address = self.url.trim_start_matches("http://");
        let mut command = Command::new(python());
        command.arg(peer("talkative_mcp.py")).arg(self.folder.path()).arg(address.split_once(':').unwrap().1);
        self.process = command.kill_on_drop(true).spawn().unwrap();
        eventually(|| std::net::TcpStream::connect(address).is_ok()).await;
    }

    async fn take_trace(&self, name: &str) {
        eventually(|| std::fs::remove_file(self.folder.path().join(name)).is_ok()).await;
    }
}

/// Speaks to a bridge as a CLI that knows MCP 2025-06-18.
struct Cli {
    bridge: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Cli {
    fn start(server: &Server, (subcommand, path): (&str, &str)) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_uhp-runner"));
        command.arg(subcommand).arg(format!("{}{path}", server.url)).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut bridge = command.kill_on_drop(true).spawn().unwrap();
        Self { output: BufReader::new(bridge.stdout.take().unwrap()).lines(), bridge }
    }

    async fn greeted(server: &Server, route: (&str, &str)) -> Self {
        let mut cli = Self::start(server, route);
        let result = &cli.greet().await["result"];
        assert_eq!(result["protocolVersion"], "2025-06-18", "{route:?}");
        assert_eq!([&result["serverInfo"]["name"], &result["instructions"]], ["talkative", "Be brief."]);
        assert!(result["capabilities"]["tools"].is_object());
        cli.send(json!({"method": "notifications/initialized"})).await;
        cli
    }

    async fn greet(&mut self) -> Value {
        let info = json!({"name": "cli", "version": "1"});
        let params = json!({"protocolVersion": "2025-06-18", "capabilities": {"elicitation": {}}, "clientInfo": info});
        self.request("initialize", params).await
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.bridge.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn receive(&mut self) -> Value {
        let line = tokio::time::timeout(Duration::from_secs(30), self.output.next_line()).await;
        serde_json::from_str(&line.unwrap().unwrap().unwrap()).unwrap()
    }

    async fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": method, "method": method, "params": params})).await;
        let reply = self.receive().await;
        assert_eq!(reply["id"], method, "{reply}");
        reply
    }

    async fn version(&mut self) -> String {
        let reply = self.request("tools/call", json!({"name": "version", "arguments": {"region": "eu"}})).await;
        reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}")).to_owned()
    }
}

#[tokio::test]
async fn an_older_cli_reaches_a_server_of_any_version() {
    let server = Server::start().await;
    for (route, version) in [(STREAMABLE, "2025-06-18 None"), (SSE, "2025-06-18 None"), (STATELESS, "2026-07-28 eu")] {
        let mut cli = Cli::greeted(&server, route).await;
        assert_eq!(cli.request("tools/list", json!({})).await["result"]["tools"][0]["name"], "version");
        assert_eq!(cli.version().await, version);
        assert_eq!(cli.request("ping", json!({})).await["result"], json!({}));
        assert!(cli.request("no/such", json!({})).await["error"]["code"].is_i64());
    }
}

#[tokio::test]
async fn a_newer_cli_is_sent_back_to_initialize_and_a_failure_is_explained() {
    let server = Server::start().await;
    let mut cli = Cli::start(&server, STATELESS);
    assert_eq!(cli.request("server/discover", json!({})).await["error"]["code"], -32601);
    assert!(cli.greet().await["result"].is_object());
    for subcommand in ["mcp-http", "mcp-sse"] {
        let reply = Cli::start(&server, (subcommand, "/nothing")).greet().await;
        assert_eq!(reply["error"]["message"], "the server answered HTTP 404");
    }
}

#[tokio::test]
async fn progress_and_the_servers_own_requests_reach_the_cli() {
    let server = Server::start().await;
    for route in [STREAMABLE, SSE] {
        let mut cli = Cli::greeted(&server, route).await;
        let params = json!({"name": "greet", "arguments": {}, "_meta": {"progressToken": "mine"}});
        cli.send(json!({"id": 7, "method": "tools/call", "params": params})).await;
        assert_eq!(cli.receive().await["params"]["progressToken"], "mine");
        let question = cli.receive().await;
        assert_eq!([&question["method"], &question["params"]["message"]], ["elicitation/create", "Who?"]);
        cli.send(json!({"id": question["id"], "result": {"action": "accept", "content": {"name": "Ada"}}})).await;
        assert_eq!(cli.receive().await["result"]["content"][0]["text"], "hello Ada");
    }
}

#[tokio::test]
async fn a_result_that_asks_for_input_becomes_a_request_to_the_cli() {
    let server = Server::start().await;
    let mut cli = Cli::greeted(&server, STATELESS).await;
    cli.send(json!({"id": 7, "method": "tools/call", "params": {"name": "greet_in_rounds", "arguments": {}}})).await;
    let question = cli.receive().await;
    assert_eq!(question["method"], "elicitation/create", "{question}");
    cli.send(json!({"id": question["id"], "result": {"action": "accept", "content": {"name": "Ada"}}})).await;
    assert_eq!(cli.receive().await["result"]["content"][0]["text"], "hello Ada");
}

#[tokio::test]
async fn a_cancel_reaches_the_server() {
    let server = Server::start().await;
    for route in [STREAMABLE, SSE, STATELESS] {
        let mut cli = Cli::greeted(&server, route).await;
        cli.send(json!({"id": 77, "method": "tools/call", "params": {"name": "wait", "arguments": {}}})).await;
        server.take_trace("waiting").await;
        cli.send(json!({"method": "notifications/cancelled", "params": {"requestId": 77}})).await;
        server.take_trace("cancelled").await;
        assert_eq!(cli.request("ping", json!({})).await["result"], json!({}));
    }
}

#[tokio::test]
async fn a_call_that_a_crash_cut_off_is_not_repeated_and_the_next_one_works() {
    let mut server = Server::start().await;
    for route in [STREAMABLE, SSE, STATELESS] {
        let mut cli = Cli::greeted(&server, route).await;
        cli.request("tools/list", json!({})).await;
        let before = cli.version().await;
        let reply = cli.request("tools/call", json!({"name": "crash", "arguments": {}})).await;
        assert!(reply["error"]["message"].is_string(), "{reply}");
        server.restart().await;
        assert_eq!(cli.version().await, before);
    }
    assert_eq!(std::fs::read_to_string(server.folder.path().join("crashes")).unwrap(), "xxx");
}
