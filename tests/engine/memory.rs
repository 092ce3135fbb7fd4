//! Facts that outlast a session.

use serde_json::json;
use uhp_operator::engine::memory::{LocalMemory, MemoryStore, Operation, Scope};

use crate::support::*;

#[tokio::test]
async fn memory_outlasts_an_engine() {
    let rig = Rig::new().await;
    let open = || rig.builder().memory_provider(LocalMemory::open(rig.path("facts.json")).unwrap()).build().unwrap();
    let fact = |key: &str, fact: &str, importance: u8| {
        ("memory_extract", json!({"key": key, "fact": fact, "importance": importance}))
    };
    rig.play(
        &open(),
        [calls(&[fact("a", "old", 1), fact("a", "likes tabs", 2), fact("b", "VITAL", 9), fact("c", "minor", 1)])],
    )
    .await;
    has(&rig.results()[1], "It was: old");
    let engine = open();
    engine.prompt("new", "tabs?").await.unwrap();
    assert_eq!(["likes tabs", "VITAL", "minor"].map(|fact| rig.last().to_string().contains(fact)), [true, true, false]);
    has(rig.call(&engine, "memory_search", json!({"query": "minor"})).await, "- c ");
    rig.call(
        &engine,
        "memory_consolidate",
        json!({"keys_to_merge": ["a", "b"], "new_key": "a", "evolved_insight": "both"}),
    )
    .await;
    rig.call(&engine, "memory_prune", json!({"key": "c"})).await;
    assert_eq!(rig.call(&engine, "memory_search", json!({"query": "*"})).await, "- a (importance 10): both\n");
    has(rig.call(&engine, "memory_recall", json!({"key": "a"})).await, "both");
    engine.set_memory_enabled(false);
    rig.play(&engine, []).await;
    assert!(!rig.offers("memory_recall") && !rig.last().to_string().contains("importance"));
    rig.write("facts.json", rig.read("facts.json").replace("null", "1"));
    has(rig.call(&open(), "memory_recall", json!({"key": "a"})).await, "no such memory");
}

#[tokio::test]
async fn a_fact_has_its_scope_and_lasts_by_its_importance() {
    let rig = Rig::new().await;
    let store = LocalMemory::default();
    let engine = rig.builder().memory_provider(store.clone()).build().unwrap();
    for (importance, scope, days) in [
        (1, None, Some(7)),
        (4, Some(Scope::User), Some(7)),
        (5, None, Some(30)),
        (9, None, Some(30)),
        (10, Some(Scope::User), None),
    ] {
        let before = jiff::Timestamp::now().as_second();
        rig.call(&engine, "memory_extract", json!({"key": "k", "fact": "f", "importance": importance, "scope": scope}))
            .await;
        let entry = store.apply(Operation::Get { key: "k".into() }).await.unwrap().entries.remove(0);
        assert_eq!(
            (entry.scope, entry.expires_at.map(|end| (end - before) / 86_400)),
            (scope.unwrap_or(Scope::Workspace), days)
        );
    }
    has(rig.call(&engine, "memory_recall", json!({"key": "k"})).await, "about the user");
    has(rig.call(&engine, "memory_extract", json!({"key": "k", "fact": "f", "importance": 11})).await, "from 1 to 10");
}

#[tokio::test]
async fn a_prompt_and_a_search_get_only_so_many_facts() {
    let rig = Rig::new().await;
    let engine = rig.builder().memory_provider(LocalMemory::default()).build().unwrap();
    let fact = |n: u32| {
        let (fact, importance) = if n < 12 { ("TIDES", 1) } else { ("VITAL", 5) };
        ("memory_extract", json!({"key": format!("k{n}"), "fact": fact, "importance": importance}))
    };
    rig.play(&engine, [calls(&(0..24).map(fact).collect::<Vec<_>>())]).await;
    for (prompt, expected) in [("tides", [6, 5]), ("other", [0, 11])] {
        engine.prompt(prompt, prompt).await.unwrap();
        assert_eq!(["TIDES", "VITAL"].map(|fact| rig.last().to_string().matches(fact).count()), expected);
    }
    for (top, lines) in [(None, 5), (Some(2), 2), (Some(50), 12)] {
        assert_eq!(
            rig.call(&engine, "memory_search", json!({"query": "tides", "topK": top})).await.lines().count(),
            lines
        );
    }
}
