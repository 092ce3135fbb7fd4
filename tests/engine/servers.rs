//! Real MCP, OpenAPI and language servers, in Python.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;
use tokio::process::{Child, Command};
use uhp_operator::engine::*;

use crate::support::*;

fn python() -> PathBuf {
    std::env::var_os("UHP_TEST_PYTHON")
        .expect("UHP_TEST_PYTHON names a Python with the tests' packages; run make test-unit")
        .into()
}

fn peer(name: &str) -> String {
    format!("{}/tests/engine/peers/{name}", env!("CARGO_MANIFEST_DIR"))
}

async fn listening(arguments: &[&str]) -> (Child, String) {
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let child =
        Command::new(python()).args(arguments).arg(address.port().to_string()).kill_on_drop(true).spawn().unwrap();
    eventually(|| std::net::TcpStream::connect(address).is_ok()).await;
    (child, format!("http://{address}"))
}

#[tokio::test]
async fn few_mcp_tools_are_direct_and_a_crashed_server_is_started_again() {
    let rig = Rig::new().await;
    let stdio =
        |command| McpTransport::Stdio { command, args: vec![peer("mcp_server.py"), "2".into()], env: BTreeMap::new() };
    let server = McpServer { disallowed_tools: vec!["extra0".into()], ..McpServer::new("py", stdio(python())) };
    let builder = rig.builder().mcp_server(server).mcp_server(McpServer::new("dead", stdio(rig.path("none"))));
    let engine = builder.disallowed_tools(["extra1"]).build().unwrap();
    assert_eq!(rig.call(&engine, "mcp__py__reverse", json!({"text": "ab"})).await, "ba");
    assert!(!["mcp__py__extra0", "mcp__py__extra1", "call_tool"].iter().any(|tool| rig.offers(tool)));
    assert_eq!(rig.call(&engine, "mcp__py__fragile", json!({})).await, "survived");
    engine.remove_mcp_server("py");
    has(rig.call(&engine, "mcp__py__reverse", json!({})).await, "not available");
}

#[tokio::test]
async fn many_mcp_tools_are_behind_a_gateway_on_either_http_transport() {
    let (rig, (_server, url)) = (Rig::new().await, listening(&[&peer("mcp_server.py"), "45"]).await);
    let (engine, headers) = (rig.builder().disallowed_tools(["extra3"]).build().unwrap(), BTreeMap::new);
    for transport in [
        McpTransport::Http { url: format!("{url}/mcp"), headers: headers() },
        McpTransport::Sse { url: format!("{url}/sse"), headers: headers() },
    ] {
        engine.add_mcp_server(McpServer::new("py", transport)).unwrap();
        assert_eq!(
            rig.call(&engine, "call_tool", json!({"tool_name": "REVERSE", "tool_args": {"text": "ab"}})).await,
            "ba"
        );
        engine.refresh_mcp_server("py");
        has(rig.call(&engine, "call_tool", json!({"tool_name": "extra3"})).await, "there is no");
    }
    assert_eq!(
        rig.call(&engine, "search_tools", json!({"keyword": "filler number44"})).await,
        "- mcp__py__extra44: Filler number44.\n"
    );
    has(rig.call(&engine, "get_tool_detail", json!({"tool_name": "reverse"})).await, r#""required":["text"]"#);
}

#[tokio::test]
async fn an_openapi_service_is_called_with_the_configured_headers() {
    let (rig, (_server, url)) = (Rig::new().await, listening(&[&peer("api_server.py")]).await);
    let server = json!({"name": "shop", "docUrl": format!("{url}/openapi.json"), "headers": {"x-key": "ours"}, "disallowedTools": ["dropPets"]});
    let engine =
        rig.builder().api_server(serde_json::from_value(server).unwrap()).review_all_changes(true).build().unwrap();
    let add = json!({"api_name": "shop.addPet", "body_params": {"nickname": "rex"}});
    has(rig.call(&engine, "call_api", add.clone()).await, "r\n[The rest is cut.]");
    has(&rig.requests()[0], "nickname");
    engine.set_hitl_enabled(true);
    let get = json!({"api_name": "getPet", "path_params": {"name": "a?b"}, "query_params": {"colour": "c&d"}, "header_params": {"X-Key": "theirs"}});
    assert_eq!(rig.call(&engine, "call_api", get).await, "HTTP 200 OK\n[\"a?b\",\"c&d\",\"ours\"]");
    has(rig.call(&engine, "call_api", json!({"api_name": "dropPets"})).await, "there is no");
    assert!(matches!(rig.play(&engine, [call("call_api", add)]).await, Ending::Suspended(_)));
    engine.remove_api_server("shop");
    rig.play(&engine, []).await;
    assert!(!rig.offers("call_api"));
}

#[tokio::test]
async fn only_an_idempotent_api_call_is_retried() {
    let (rig, hanger) = (Rig::new().await, tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let paths: serde_json::Map<_, _> = (0..20).map(|n| (format!("/p{n}"), json!({"get": {}, "post": {}}))).collect();
    rig.page("/doc", Step(200, "application/json", json!({"paths": paths}).to_string()));
    let server = json!({"name": "a", "docUrl": format!("{}/doc", rig.url), "apiBaseUrl": format!("http://{}", hanger.local_addr().unwrap())});
    let engine = rig.builder().api_retries(2).api_server(serde_json::from_value(server).unwrap()).build().unwrap();
    for (name, expected) in [("get_p1", 2), ("post_p1", 1)] {
        let mut attempts = 0;
        let hang_up = async {
            while hanger.accept().await.is_ok() {
                attempts += 1;
            }
        };
        tokio::select! { result = rig.call(&engine, "call_api", json!({"api_name": name})) => has(result, "Error"), () = hang_up => {} }
        assert_eq!(attempts, expected);
    }
    assert_eq!(rig.call(&engine, "search_apis", json!({"keyword": "post p19"})).await, "- a.post_p19: POST /p19\n");
    has(rig.call(&engine, "get_api_detail", json!({"api_name": "get_p1"})).await, "GET /p1\n");
}

#[tokio::test]
async fn a_language_server_answers_about_the_files_as_they_are_now() {
    let rig = Rig::new().await;
    rig.write("work/a.py", "def greet():\n    'Says hello.'\n\ngreet()\n");
    let engine = rig.engine();
    let command = vec![python().with_file_name("jedi-language-server").display().to_string()];
    let env = BTreeMap::from([("XDG_CACHE_HOME".to_owned(), rig.path("home").display().to_string())]);
    engine
        .add_lsp_server(LspServer {
            name: "jedi".into(),
            command,
            env,
            extensions: vec![".py".into()],
            ..LspServer::default()
        })
        .unwrap();
    let ask = async |operation: &str| {
        rig.call(
            &engine,
            "lsp",
            json!({"operation": operation, "filePath": "a.py", "line": 4, "character": 2, "query": "greet"}),
        )
        .await
    };
    for (operation, expected) in [
        ("goToDefinition", r#""uri":"a.py","range":{"start":"1:5""#),
        ("findReferences", "4:1"),
        ("hover", "Says hello."),
        ("documentSymbol", "greet"),
        ("workspaceSymbol", "greet"),
    ] {
        has(ask(operation).await, expected);
    }
    rig.write("work/a.py", "def (\n");
    has(ask("diagnostics").await, "SyntaxError");
    engine.remove_lsp_server("jedi");
    has(ask("hover").await, "not available");
}
