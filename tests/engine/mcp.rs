//! MCP servers.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use uhp_operator::engine::*;

use crate::peers::*;
use crate::support::*;

fn scripted(fixture: &Fixture, name: &str, tools: Value) -> McpServer {
    fixture.write(&format!("work/{name}.json"), tools.to_string());
    let args = vec![peer("scripted_mcp.py"), name.into()];
    McpServer::new(name, McpTransport::Stdio { command: python(), args, env: BTreeMap::new() })
}

fn numbered(count: usize) -> Value {
    (0..count).map(|n| json!({"name": format!("t{n}"), "description": format!("About{n}.")})).collect()
}

#[tokio::test]
async fn few_mcp_tools_are_direct_and_a_crashed_server_is_started_again() {
    let fixture = Fixture::new().await;
    let stdio =
        |command| McpTransport::Stdio { command, args: vec![peer("mcp_server.py"), "2".into()], env: BTreeMap::new() };
    let server = McpServer { disallowed_tools: vec!["extra0".into()], ..McpServer::new("py", stdio(python())) };
    let builder = fixture.builder().mcp_server(server).mcp_server(McpServer::new("dead", stdio(fixture.path("none"))));
    let engine = builder.disallowed_tools(["extra1"]).build().unwrap();
    assert_eq!(fixture.call(&engine, "mcp__py__reverse", json!({"text": "ab"})).await, "ba");
    assert!(!["mcp__py__extra0", "mcp__py__extra1", "call_tool"].iter().any(|tool| fixture.offers(tool)));
    assert_eq!(fixture.call(&engine, "mcp__py__fragile", json!({})).await, "survived");
    engine.remove_mcp_server("py");
    has(fixture.call(&engine, "mcp__py__reverse", json!({})).await, "not available");
}

#[tokio::test]
async fn a_stdio_server_that_refuses_initialize_is_spoken_to_in_the_newer_version() {
    let fixture = Fixture::new().await;
    let args = vec![peer("without_initialize.py"), peer("mcp_server.py"), "0".into()];
    let server = McpServer::new("py", McpTransport::Stdio { command: python(), args, env: BTreeMap::new() });
    let engine = fixture.builder().mcp_server(server).build().unwrap();
    assert_eq!(fixture.call(&engine, "mcp__py__reverse", json!({"text": "ab"})).await, "ba");
}

#[tokio::test]
async fn many_mcp_tools_are_behind_a_gateway_on_every_http_transport() {
    let (fixture, (_server, url)) = (Fixture::new().await, listening(&[&peer("mcp_server.py"), "45"]).await);
    let engine = fixture.builder().disallowed_tools(["extra3"]).build().unwrap();
    let headers = BTreeMap::new;
    for transport in [
        McpTransport::Http { url: format!("{url}/mcp"), headers: headers() },
        McpTransport::Http { url: format!("{url}/stateless"), headers: headers() },
        McpTransport::Sse { url: format!("{url}/sse"), headers: headers() },
    ] {
        engine.add_mcp_server(McpServer::new("py", transport)).unwrap();
        assert_eq!(
            fixture.call(&engine, "call_tool", json!({"tool_name": "REVERSE", "tool_args": {"text": "ab"}})).await,
            "ba"
        );
        engine.refresh_mcp_server("py");
        has(fixture.call(&engine, "call_tool", json!({"tool_name": "extra3"})).await, "there is no");
    }
    assert_eq!(
        fixture.call(&engine, "search_tools", json!({"keyword": "filler number44"})).await,
        "- mcp__py__extra44: Filler number44.\n"
    );
    has(fixture.call(&engine, "get_tool_detail", json!({"tool_name": "reverse"})).await, r#""required":["text"]"#);
}

#[tokio::test]
async fn less_of_the_tools_is_shown_the_more_there_are() {
    let fixture = Fixture::new().await;
    let engine = fixture.builder().mcp_server(scripted(&fixture, "a", numbered(0))).build().unwrap();
    for (count, shown, hidden, offers_search) in [
        (9, "- mcp__a__t8: About8.", "Parameters:", false),
        (40, "- mcp__a__t39: About39.", "Parameters:", false),
        (100, "mcp__a__t98, mcp__a__t99", "About", true),
        (101, "There are 101. Find them with search_tools.", "mcp__a__", true),
    ] {
        fixture.write("work/a.json", numbered(count).to_string());
        engine.refresh_mcp_server("a");
        fixture.play(&engine, []).await;
        has(fixture.system_prompt(), shown);
        lacks(fixture.system_prompt(), hidden);
        assert_eq!(fixture.offers("search_tools"), offers_search, "{count}");
    }
    fixture.write("work/a.json", "[]");
    fixture.play(&engine, []).await;
    has(fixture.system_prompt(), "There are 101.");
}

#[tokio::test]
async fn tools_of_the_same_name_stay_apart_and_get_a_plain_schema() {
    let fixture = Fixture::new().await;
    let schema = json!({"oneOf": [{"properties": {"id": {"type": "string"}}}]});
    let tools = json!([{"name": "get", "inputSchema": schema}, {"name": "x.y"}, {"name": "x/y"}]);
    let [a, b, off] = ["a", "b", "off"].map(|name| scripted(&fixture, name, tools.clone()));
    let b = McpServer { allowed_tools: vec!["get".into()], ..b };
    let builder = fixture.builder().mcp_server(a).mcp_server(b).mcp_server(McpServer { enabled: false, ..off });
    let engine = builder.build().unwrap();
    engine.allow_tool_reset(&["mcp"]);
    fixture.play(&engine, []).await;
    let request = fixture.last();
    assert_eq!(
        request["tools"][0]["function"]["parameters"],
        json!({"type": "object", "properties": {"id": {"type": "string"}}})
    );
    fixture
        .play(&engine, [calls(&offered(&request).into_iter().map(|name| (name, json!({}))).collect::<Vec<_>>())])
        .await;
    assert_eq!(fixture.results(), ["a ran get", "a ran x.y", "a ran x/y", "b ran get"]);
}

#[tokio::test]
async fn a_tool_can_be_granted_by_its_name() {
    let fixture = Fixture::new().await;
    let url = format!("{}/other", fixture.url);
    let engine = fixture
        .builder()
        .mcp_server(scripted(&fixture, "db", json!([{"name": "query"}, {"name": "drop"}, {"name": "x.y"}])))
        .mcp_server(scripted(&fixture, "many", numbered(20)))
        .mcp_server(McpServer::new("other", McpTransport::Http { url, headers: BTreeMap::new() }))
        .build()
        .unwrap();
    for (grant, denied, expected) in [
        ("mcp__db__query", "ls", "db ran query"),
        ("mcp__db__x.y", "ls", "db ran x.y"),
        ("mcp__db__*", "drop", "db ran query, db ran x.y"),
        ("mcp__db__query", "mcp", ""),
    ] {
        engine.tool_permission_reset(&[grant], &[denied]);
        fixture.play(&engine, []).await;
        let steps: Vec<_> = offered(&fixture.last()).into_iter().map(|name| call(name, json!({}))).collect();
        fixture.play(&engine, steps).await;
        assert_eq!(fixture.results().join(", "), expected, "{grant}");
    }
    engine.tool_permission_reset(&["mcp__many__t1*"], &[]);
    assert_eq!(fixture.call(&engine, "call_tool", json!({"tool_name": "t12"})).await, "many ran t12");
    has(fixture.call(&engine, "call_tool", json!({"tool_name": "t2"})).await, "there is no");
    assert!(fixture.take_visits().is_empty(), "a server with no granted tool is left alone");
}

#[tokio::test]
async fn only_a_harmless_call_is_repeated_and_none_outlasts_the_timeout() {
    let fixture = Fixture::new().await;
    let safe = scripted(&fixture, "safe", json!([{"name": "fail", "annotations": {"idempotentHint": true}}]));
    let other = scripted(&fixture, "other", json!([{"name": "fail"}, {"name": "hang"}]));
    let other = McpServer { timeout: Duration::from_millis(700), ..other };
    let engine = fixture.builder().mcp_retries(4).mcp_server(safe).mcp_server(other).build().unwrap();
    for (tool, why) in [("safe__fail", "broken"), ("other__fail", "broken"), ("other__hang", "did not answer in time")]
    {
        has(fixture.call(&engine, &format!("mcp__{tool}"), json!({})).await, why);
    }
    assert_eq!(
        [fixture.read("work/safe.log"), fixture.read("work/other.log")],
        ["fail\n".repeat(4), "fail\nhang\n".into()]
    );
}

#[tokio::test]
async fn a_server_gets_its_headers_and_is_left_alone_after_a_failure() {
    let fixture = Fixture::new().await;
    let url = format!("{}/mcp", fixture.url);
    let headers = BTreeMap::from([("x-key".to_owned(), "ours".to_owned())]);
    for transport in
        [McpTransport::Http { url: url.clone(), headers: headers.clone() }, McpTransport::Sse { url, headers }]
    {
        let engine = fixture.builder().mcp_server(McpServer::new("a", transport)).build().unwrap();
        fixture.play(&engine, []).await;
        let (events, mut told) = tokio::sync::mpsc::channel(32);
        engine.run("s", Input { text: "go".into(), events: Some(events), ..Input::default() }).await.unwrap();
        assert_eq!(
            told.recv().await.unwrap().kind,
            EventKind::ServerDown { name: "a".into(), why: "no such page".into() }
        );
        assert_eq!(fixture.take_visits().len(), 1);
        engine.refresh_mcp_server("a");
        fixture.play(&engine, []).await;
        assert_eq!(fixture.take_visits().len(), 1);
        assert_eq!(fixture.server.lock().visit_headers["x-key"], "ours");
    }
}
