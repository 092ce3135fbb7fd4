//! Language servers.

use std::collections::BTreeMap;

use serde_json::json;
use uhp_operator::engine::*;

use crate::peers::*;
use crate::support::*;

#[tokio::test]
async fn a_language_server_answers_about_the_files_as_they_are_now() {
    let fixture = Fixture::new().await;
    fixture.write("work/a.py", "def greet():\n    'Says hello.'\n\ngreet()\n");
    let engine = fixture.engine();
    let command = vec![python().with_file_name("jedi-language-server").display().to_string()];
    let env = BTreeMap::from([("XDG_CACHE_HOME".to_owned(), fixture.path("home").display().to_string())]);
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
        fixture
            .call(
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
    fixture.write("work/a.py", "def (\n");
    has(ask("diagnostics").await, "SyntaxError");
    engine.remove_lsp_server("jedi");
    has(ask("hover").await, "not available");
}

/// Scripted, since Jedi knows neither implementations nor call hierarchies.
#[tokio::test]
async fn a_server_gets_its_settings_and_the_requests_for_implementations_and_calls() {
    let fixture = Fixture::new().await;
    fixture.write("work/a.x", "one\ntwo\n");
    let server = LspServer {
        name: "echo".into(),
        command: vec![python().display().to_string(), peer("echo_lsp.py")],
        extensions: vec!["x".into()],
        initialization: Some(r#"{"strict": true}"#.into()),
        env: BTreeMap::from([("MARK".to_owned(), "set".to_owned())]),
        enabled: None,
    };
    let engine = fixture.builder().lsp_server(server.clone()).build().unwrap();
    let ask = async |operation: &str| {
        fixture
            .call(&engine, "lsp", json!({"operation": operation, "filePath": "a.x", "line": 2, "character": 3}))
            .await
    };
    let prepared = r#"{"method":"textDocument/prepareCallHierarchy""#;
    for (operation, start) in [
        ("goToImplementation", r#"[{"method":"textDocument/implementation""#.to_owned()),
        ("prepareCallHierarchy", format!("[{prepared}")),
        ("incomingCalls", format!(r#"[{{"method":"callHierarchy/incomingCalls","params":{{"item":{prepared}"#)),
        ("outgoingCalls", format!(r#"[{{"method":"callHierarchy/outgoingCalls","params":{{"item":{prepared}"#)),
    ] {
        let answer = ask(operation).await;
        has(&answer, &start);
        has(&answer, r#"{"uri":"a.x"},"position":"2:3"},"options":{"strict":true},"env":"set""#);
    }
    engine.add_lsp_server(LspServer { enabled: Some(false), ..server }).unwrap();
    has(ask("hover").await, "not available");
}
