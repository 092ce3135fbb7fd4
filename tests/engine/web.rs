//! Fetching pages, and searching the web.

use serde_json::json;
use uhp_operator::engine::search::{SearchClient, SearchKind};
use uhp_operator::engine::*;

use crate::peers::*;
use crate::support::*;

#[tokio::test]
async fn webfetch_converts_and_reaches_only_allowed_addresses() {
    let fixture = Fixture::new().await;
    fixture.page("/page", Step(200, "text/html", "<script>x</script><h1>Title</h1><b>bold</b>".into()));
    fixture.page("/image", Step(200, "image/png", "PIC".into()));
    fixture.page("/near", Step(302, "/page", String::new()));
    fixture.page("/far", Step(302, (fixture.url.replace("127.0.0.1", "localhost") + "/page").leak(), String::new()));
    let fetch = async |engine: &Engine, path: &str, format: &str| {
        fixture.call(engine, "webfetch", json!({"url": format!("{}{path}", fixture.url), "format": format})).await
    };
    has(fetch(&fixture.engine(), "/page", "html").await, "private");
    assert!(fixture.server.lock().visits.is_empty() && !fixture.offers("websearch"));
    let engine = fixture.builder().webfetch_private_host("127.0.0.1").build().unwrap();
    assert_eq!(fetch(&engine, "/near", "markdown").await, "# Title\n\n**bold**");
    assert_eq!(fetch(&engine, "/page", "text").await, "Title\n\nbold");
    assert_eq!(fetch(&engine, "/image", "html").await, "data:image/png;base64,UElD");
    has(fetch(&engine, "/none", "html").await, "Error: HTTP 404");
    has(fetch(&engine, "/far", "html").await, "private");
}

#[tokio::test]
async fn webfetch_is_bounded_in_attempts_time_and_size() {
    let fixture = Fixture::new().await;
    let hanging_up = Mute::hanging_up().await;
    let holding_on = Mute::holding_on().await;
    let with = |attempts| fixture.builder().webfetch_private_host("127.0.0.1").api_retries(attempts).build().unwrap();
    for attempts in [1, 4] {
        has(fixture.call(&with(attempts), "webfetch", json!({"url": hanging_up.url})).await, "Error");
        assert_eq!(hanging_up.take_connections(), attempts as usize);
    }
    let engine = with(1);
    let start = std::time::Instant::now();
    has(fixture.call(&engine, "webfetch", json!({"url": holding_on.url, "timeoutMs": 50})).await, "timed out");
    assert!(start.elapsed().as_secs() < 20);
    for (size, expected) in [(5 << 20, "characters left out"), ((5 << 20) + 1, "larger than 5242880 bytes")] {
        fixture.page("/page", Step(200, "text/plain", "x".repeat(size)));
        has(fixture.call(&engine, "webfetch", json!({"url": format!("{}/page", fixture.url)})).await, expected);
    }
}

#[tokio::test]
async fn searches_reach_searxng_and_exa() {
    let fixture = Fixture::new().await;
    for (kind, tool, field, sent) in [
        (SearchKind::Searxng, "codesearch", "content", "q=a%26b&format=json&categories=it"),
        (SearchKind::Exa, "websearch", "text", r#""query":"a&b","numResults":8"#),
    ] {
        let engine = fixture
            .builder()
            .mcp_retries(2)
            .search_provider(SearchClient::new(kind, fixture.url.parse().unwrap(), None))
            .build()
            .unwrap();
        fixture.page(
            "/search",
            Step(200, "application/json", json!({"results": [{"title": "T", "url": "U", field: "S"}]}).to_string()),
        );
        has(fixture.call(&engine, tool, json!({"query": "a&b"})).await, "## T\nU\nS");
        has(fixture.take_visits().concat(), sent);
        fixture.page("/search", failure(503, "busy"));
        has(fixture.call(&engine, tool, json!({"query": "a"})).await, "busy");
        assert_eq!(fixture.take_visits().len(), 2);
    }
}

#[tokio::test]
async fn a_search_sends_its_key_and_gives_as_many_hits_as_asked() {
    let fixture = Fixture::new().await;
    fixture.page("/search", json_page(json!({"results": vec![json!({"title": "T", "url": "U"}); 30]})));
    for (kind, header, value) in
        [(SearchKind::Searxng, "authorization", "Bearer k"), (SearchKind::Exa, "x-api-key", "k")]
    {
        let client = SearchClient::new(kind, fixture.url.parse().unwrap(), Some("k".into()));
        let engine = fixture.builder().search_provider(client).build().unwrap();
        for (asked, given) in [(None, 8), (Some(2), 2), (Some(99), 20)] {
            let hits = fixture.call(&engine, "websearch", json!({"query": "q", "numResults": asked})).await;
            assert_eq!(hits.matches("## T").count(), given);
        }
        assert_eq!(fixture.server.lock().visit_headers[header], value);
    }
}
