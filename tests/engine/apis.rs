//! HTTP APIs with an OpenAPI document.

use serde_json::{Value, json};
use uhp_operator::engine::*;

use crate::peers::*;
use crate::support::*;

/// A server whose document the fixture serves at `/doc`.
fn server(fixture: &Fixture, paths: Value) -> ApiServer {
    fixture.page("/doc", json_page(json!({"paths": paths})));
    ApiServer { name: "a".into(), doc_url: format!("{}/doc", fixture.url), ..ApiServer::default() }
}

#[tokio::test]
async fn an_openapi_service_is_called_with_the_configured_headers() {
    let (fixture, (_server, url)) = (Fixture::new().await, listening(&[&peer("api_server.py")]).await);
    let server = json!({"name": "shop", "docUrl": format!("{url}/openapi.json"), "headers": {"x-key": "ours"}, "disallowedTools": ["dropPets"]});
    let engine =
        fixture.builder().api_server(serde_json::from_value(server).unwrap()).review_all_changes(true).build().unwrap();
    let add = json!({"api_name": "shop.addPet", "body_params": {"nickname": "rex"}});
    has(fixture.call(&engine, "call_api", add.clone()).await, "r\n[The rest is cut.]");
    has(&fixture.requests()[0], "nickname");
    engine.set_hitl_enabled(true);
    let get = json!({"api_name": "getPet", "path_params": {"name": "a?b"}, "query_params": {"colour": "c&d"}, "header_params": {"X-Key": "theirs"}});
    assert_eq!(fixture.call(&engine, "call_api", get).await, "HTTP 200 OK\n[\"a?b\",\"c&d\",\"ours\"]");
    has(fixture.call(&engine, "call_api", json!({"api_name": "dropPets"})).await, "there is no");
    assert!(matches!(fixture.play(&engine, [call("call_api", add)]).await, Ending::Suspended(_)));
    engine.remove_api_server("shop");
    fixture.play(&engine, []).await;
    assert!(!fixture.offers("call_api"));
}

#[tokio::test]
async fn only_an_idempotent_call_is_retried_and_only_after_a_transport_failure() {
    let fixture = Fixture::new().await;
    let mute = Mute::hanging_up().await;
    let server = server(&fixture, json!({"/x": {"get": {}, "post": {}}}));
    let direct = ApiServer { api_base_url: Some(mute.url.clone()), ..server.clone() };
    let engine = fixture.builder().api_retries(2).api_server(direct).build().unwrap();
    for (name, attempts) in [("get_x", 2), ("post_x", 1)] {
        has(fixture.call(&engine, "call_api", json!({"api_name": name})).await, "Error");
        assert_eq!(mute.take_connections(), attempts);
    }
    engine.add_api_server(server).unwrap();
    for (page, name, attempts) in
        [(unreachable_api(), "get_x", 2), (unreachable_api(), "post_x", 1), (failure(502, "own"), "get_x", 1)]
    {
        fixture.page("/x", page);
        has(fixture.call(&engine, "call_api", json!({"api_name": name})).await, "Error: HTTP 502");
        assert_eq!(fixture.take_visits().iter().filter(|visit| visit.starts_with("/x")).count(), attempts);
    }
}

#[tokio::test]
async fn many_operations_are_found_by_search() {
    let fixture = Fixture::new().await;
    let paths = (0..20).map(|n| (format!("/p{n}"), json!({"get": {}, "post": {}}))).collect();
    let engine = fixture.builder().api_server(server(&fixture, paths)).build().unwrap();
    assert_eq!(fixture.call(&engine, "search_apis", json!({"keyword": "post p19"})).await, "- a.post_p19: POST /p19\n");
    has(fixture.call(&engine, "get_api_detail", json!({"api_name": "get_p1"})).await, "GET /p1\n");
}

#[tokio::test]
async fn each_setting_of_a_server_has_its_effect() {
    let fixture = Fixture::new().await;
    let mute = Mute::holding_on().await;
    let form = json!({"requestBody": {"content": {"application/x-www-form-urlencoded": {}}}});
    let plain =
        server(&fixture, json!({"/x": {"post": form, "put": {"parameters": [{"in": "formData"}]}, "patch": {}}}));
    let engine = fixture.builder().api_server(plain.clone()).build().unwrap();
    let body = json!({"a": "b c", "d": [1, 2]});
    for (name, sent, kind) in [
        ("post_x", "/x a=b+c&d=1&d=2", "application/x-www-form-urlencoded"),
        ("put_x", "/x a=b+c&d=1&d=2", "application/x-www-form-urlencoded"),
        ("patch_x", r#"/x {"a":"b c","d":[1,2]}"#, "application/json"),
    ] {
        fixture.call(&engine, "call_api", json!({"api_name": name, "body_params": body})).await;
        assert_eq!(fixture.take_visits().pop().unwrap(), sent);
        assert_eq!(fixture.server.lock().visit_headers["content-type"], kind);
    }
    for (server, expected) in [
        (ApiServer { allowed_tools: vec!["post_x".into()], ..plain.clone() }, "HTTP 404"),
        (ApiServer { allowed_tools: vec!["put_x".into()], ..plain.clone() }, "there is no 'post_x'"),
        (ApiServer { enabled: Some(false), ..plain.clone() }, "not available"),
        (ApiServer { api_base_url: Some(mute.url.clone()), timeout: Some(1), ..plain }, "timed out"),
    ] {
        engine.add_api_server(server).unwrap();
        let result = fixture.call(&engine, "call_api", json!({"api_name": "post_x"}));
        has(tokio::time::timeout(std::time::Duration::from_secs(20), result).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn a_document_or_its_failure_is_kept_until_a_refresh() {
    let fixture = Fixture::new().await;
    let engine = fixture.builder().api_server(server(&fixture, json!({}))).build().unwrap();
    let document = |path: &str| json_page(json!({"paths": {path: {"get": {}}}}));
    for (page, expected) in
        [(failure(503, "down"), [false, false]), (document("/old"), [true, false]), (document("/new"), [false, true])]
    {
        fixture.page("/doc", page);
        engine.refresh_api_server("a");
        fixture.play(&engine, []).await;
        fixture.play(&engine, []).await;
        assert_eq!(["a.get_old", "a.get_new"].map(|name| fixture.system_prompt().contains(name)), expected);
        assert_eq!(fixture.take_visits().len(), 1);
    }
}
