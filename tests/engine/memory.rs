//! Facts that outlast a session.

use serde_json::json;
use uhp_operator::engine::memory::{LocalMemory, MemoryStore, Operation, Scope};

use crate::support::*;

#[tokio::test]
async fn memory_outlasts_an_engine() {
    let fixture = Fixture::new().await;
    let open =
        || fixture.builder().memory_provider(LocalMemory::open(fixture.path("facts.json")).unwrap()).build().unwrap();
    let fact = |key: &str, fact: &str, importance: u8| {
        ("memory_extract", json!({"key": key, "fact": fact, "importance": importance}))
    };
    fixture
        .play(
            &open(),
            [calls(&[fact("a", "old", 1), fact("a", "likes tabs", 2), fact("b", "VITAL", 9), fact("c", "minor", 1)])],
        )
        .await;
    has(&fixture.results()[1], "It was: old");
    let engine = open();
    engine.prompt("new", "tabs?").await.unwrap();
    assert_eq!(
        ["likes tabs", "VITAL", "minor"].map(|fact| fixture.last().to_string().contains(fact)),
        [true, true, false]
    );
    has(fixture.call(&engine, "memory_search", json!({"query": "minor"})).await, "- c ");
    fixture
        .call(
            &engine,
            "memory_consolidate",
            json!({"keys_to_merge": ["a", "b"], "new_key": "a", "evolved_insight": "both"}),
        )
        .await;
    fixture.call(&engine, "memory_prune", json!({"key": "c"})).await;
    assert_eq!(fixture.call(&engine, "memory_search", json!({"query": "*"})).await, "- a (importance 10): both\n");
    has(fixture.call(&engine, "memory_recall", json!({"key": "a"})).await, "both");
    engine.set_memory_enabled(false);
    fixture.play(&engine, []).await;
    assert!(!fixture.offers("memory_recall") && !fixture.last().to_string().contains("importance"));
    fixture.write("facts.json", fixture.read("facts.json").replace("null", "1"));
    has(fixture.call(&open(), "memory_recall", json!({"key": "a"})).await, "no such memory");
}

#[tokio::test]
async fn a_fact_has_its_scope_and_lasts_by_its_importance() {
    let fixture = Fixture::new().await;
    let store = LocalMemory::default();
    let engine = fixture.builder().memory_provider(store.clone()).build().unwrap();
    for (importance, scope, days) in [
        (1, None, Some(7)),
        (4, Some(Scope::User), Some(7)),
        (5, None, Some(30)),
        (9, None, Some(30)),
        (10, Some(Scope::User), None),
    ] {
        let before = jiff::Timestamp::now().as_second();
        fixture
            .call(&engine, "memory_extract", json!({"key": "k", "fact": "f", "importance": importance, "scope": scope}))
            .await;
        let entry = store.apply(Operation::Get { key: "k".into() }).await.unwrap().entries.remove(0);
        assert_eq!(
            (entry.scope, entry.expires_at.map(|end| (end - before) / 86_400)),
            (scope.unwrap_or(Scope::Workspace), days)
        );
    }
    has(fixture.call(&engine, "memory_recall", json!({"key": "k"})).await, "about the user");
    has(
        fixture.call(&engine, "memory_extract", json!({"key": "k", "fact": "f", "importance": 11})).await,
        "from 1 to 10",
    );
}

#[tokio::test]
async fn a_prompt_and_a_search_get_only_so_many_facts() {
    let fixture = Fixture::new().await;
    let engine = fixture.builder().memory_provider(LocalMemory::default()).build().unwrap();
    let fact = |n: u32| {
        let (fact, importance) = if n < 12 { ("TIDES", 1) } else { ("VITAL", 5) };
        ("memory_extract", json!({"key": format!("k{n}"), "fact": fact, "importance": importance}))
    };
    fixture.play(&engine, [calls(&(0..24).map(fact).collect::<Vec<_>>())]).await;
    for (prompt, expected) in [("tides", [6, 5]), ("other", [0, 11])] {
        engine.prompt(prompt, prompt).await.unwrap();
        assert_eq!(["TIDES", "VITAL"].map(|fact| fixture.last().to_string().matches(fact).count()), expected);
    }
    for (top, lines) in [(None, 5), (Some(2), 2), (Some(50), 12)] {
        assert_eq!(
            fixture.call(&engine, "memory_search", json!({"query": "tides", "topK": top})).await.lines().count(),
            lines
        );
    }
}
