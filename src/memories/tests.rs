//! Memories on both databases.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::shelf::Shelf;
use super::*;
use crate::config::Role;
use crate::options::memory::{Entry, Scope};
use crate::store::testing::{admitted, on_each_database};
use crate::store::{MemoryOwner, UserScope, shelf};

fn from<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn as_key<'a>(ledger: &'a Ledger, name: &str) -> Memories<'a> {
    Memories::new(ledger, Actor::caller("a", name, Role::Runner))
}

impl Memories<'_> {
    async fn make(&self, fields: Value) -> String {
        self.create(from(fields), None).await.unwrap().id
    }

    async fn note(&self, memory: &str, fields: Value) -> RecordView {
        self.remember(memory, from(fields), None).await.unwrap()
    }

    async fn allow(&self, memory: &str, principal: &str, privileges: &[&str]) {
        self.grant(memory, from(json!({"principal": principal, "privileges": privileges}))).await.unwrap();
    }

    async fn titles(&self, memory: &str, request: Value) -> Vec<String> {
        let found = self.recall(memory, &from(request)).await.unwrap().results;
        found.into_iter().map(|found| found.located.record.title.unwrap()).collect()
    }
}

#[tokio::test]
async fn a_reader_finds_only_what_it_was_granted_and_cannot_tell_what_else_exists() {
    on_each_database(async |store| {
        let [owner, reader] = ["owner", "reader"].map(|name| as_key(&store.ledger, name));
        let root = owner.make(json!({"name": "root"})).await;
        let closed = owner.make(json!({"name": "closed", "parent_id": root, "restricted": true})).await;
        let inner = owner.make(json!({"name": "inner", "parent_id": closed})).await;
        let secret = owner.note(&closed, json!({"title": "plan closed"})).await;
        owner.note(&inner, json!({"title": "plan inner"})).await;
        let source = json!([{"rel": "derived_from", "memory_id": closed, "record_id": secret.id}]);
        let public = owner.note(&root, json!({"title": "plan root", "references": source})).await;
        assert!(matches!(reader.read(&root).await, Err(Error::NotFound(_))));

        owner.allow(&root, "member:reader", &["read", "write"]).await;
        owner.allow(&inner, "group:runner", &["read"]).await;
        assert_eq!(reader.titles(&root, json!({"text": "plans"})).await, ["plan root", "plan inner"]);
        assert_eq!(reader.titles(&inner, json!({"text": "plans"})).await, ["plan inner"]);
        assert!(matches!(reader.read(&closed).await, Err(Error::NotFound(_))));
        assert!(matches!(reader.delete(&root).await, Err(Error::Forbidden(Privilege::Delete))));
        let entries = reader.list(&Listing::default()).await.unwrap().data;
        assert_eq!(
            Vec::from_iter(entries.iter().map(|each| (&each.id, &each.parent_id))),
            [(&root, &None), (&inner, &None)]
        );
        assert_eq!(entries[0].children.count, 0);

        let revised = reader.revise(&root, &public.id, from(json!({"references": []})), None).await.unwrap();
        assert_eq!(json!(revised.references), json!([{"record_id": secret.id, "available": false}]));
        let stranger = Memories::new(&store.ledger, Actor::caller("b", "owner", Role::Admin));
        assert!(matches!(stranger.recall(&root, &from(json!({"text": "plan"}))).await, Err(Error::NotFound(_))));

        let erasure = owner.erase(&closed, std::slice::from_ref(&secret.id)).await.unwrap();
        assert_eq!((erasure.erased.len(), erasure.unreachable.len()), (2, 0));
        assert!(matches!(owner.history(&root, &public.id, None).await, Err(Error::RecordNotFound(_))));
    })
    .await;
}

#[tokio::test]
async fn a_late_fact_takes_its_place_and_a_repeat_of_its_request_writes_nothing() {
    on_each_database(async |store| {
        let owner = as_key(&store.ledger, "owner");
        let memory = owner.make(json!({"name": "m"})).await;
        let ann = owner.note(&memory, json!({"type": "entity", "title": "Ann"})).await;
        let lives = async |city: &str, since: &str| {
            let attributes = json!({"predicate": "home city", "value": city, "holds": "one", "stated_at": since});
            let references = json!([{"rel": "subject", "record_id": ann.id}]);
            let fact = json!({"title": city, "attributes": attributes, "references": references});
            owner.remember(&memory, from(fact), Some(city)).await.unwrap()
        };
        let oslo = lives("Oslo", "2020-01-01").await;
        let rome = lives("Rome", "2024-01-01").await;
        for lima in [lives("Lima", "2022-01-01").await, lives("Lima", "2022-01-01").await] {
            assert_eq!(
                (lima.closed.unwrap(), lima.time.valid_to),
                (vec![oslo.id.clone()], rome.time.valid_from.clone())
            );
        }
        let history = owner.history(&memory, &oslo.id, None).await.unwrap().data;
        let ends: Vec<_> =
            history.iter().map(|version| version.time.valid_to.as_deref().map(|end| &end[..4])).collect();
        assert_eq!(ends, [None, Some("2024"), Some("2022")]);

        assert_eq!(lives("Kyiv", "2024-01-01").await.conflicts.unwrap(), [rome.id.as_str()]);
        assert_eq!(owner.titles(&memory, json!({"text": "rome", "limit": 1})).await, ["Rome", "Kyiv"]);
        let graph = owner.graph(&memory, &from(json!({"around": oslo.id, "hops": 2}))).await.unwrap();
        assert_eq!((graph.nodes.len(), graph.edges.len()), (5, 5));
        assert_eq!(owner.read(&memory).await.unwrap().records.count, 5);
    })
    .await;
}

#[tokio::test]
async fn an_old_record_is_found_among_many_newer_ones_that_share_its_words() {
    on_each_database(async |store| {
        let owner = as_key(&store.ledger, "owner");
        let memory = owner.make(json!({"name": "m"})).await;
        owner.note(&memory, json!({"title": "red invoice", "attributes": {"total": 7, "account": "acme"}})).await;
        for word in ["red", "invoice"] {
            let episodes = (0..100).map(|number| from(json!({"title": format!("{word} {number}")})));
            owner.observe(&memory, episodes.collect()).await.unwrap();
        }
        for request in [
            json!({"text": "Which invoices are red?", "limit": 1}),
            json!({"text": "invoice", "filters": {"field": "attributes.account", "value": "acme"}}),
            json!({"text": "invoice", "filters": {"field": "attributes.total", "op": "gt", "value": 5}}),
            json!({"filters": {"field": "attributes.total", "value": 7}}),
            json!({"text": "invoice", "types": ["fact"]}),
        ] {
            assert_eq!(owner.titles(&memory, request.clone()).await, ["red invoice"], "{request}");
        }
    })
    .await;
}

#[tokio::test]
async fn no_memorys_old_records_crowd_out_anothers_new_one() {
    on_each_database(async |store| {
        let owner = as_key(&store.ledger, "owner");
        let root = owner.make(json!({"name": "root"})).await;
        let mut children = Vec::new();
        for name in ["a", "b"] {
            let child = owner.make(json!({"name": name, "parent_id": root})).await;
            let episodes = (0..70).map(|number| from(json!({"title": format!("renewal {number}")})));
            owner.observe(&child, episodes.collect()).await.unwrap();
            children.push(child);
        }
        for child in &children {
            let title = format!("renewal {child}");
            owner.note(child, json!({"title": title})).await;
            for request in [json!({"text": "renewal", "limit": 1}), json!({"filters": {"and": []}, "limit": 1})] {
                assert_eq!(owner.titles(&root, request).await, [title.as_str()]);
            }
        }
    })
    .await;
}

#[tokio::test]
async fn a_writer_that_may_not_read_learns_nothing_by_changing_a_record() {
    on_each_database(async |store| {
        let [owner, writer] = ["owner", "writer"].map(|name| as_key(&store.ledger, name));
        let memory = owner.make(json!({"name": "m"})).await;
        let id = owner.note(&memory, json!({"title": "hidden", "content": "hidden"})).await.id;
        owner.allow(&memory, "member:writer", &["write"]).await;
        let revised = writer.revise(&memory, &id, RecordDraft::default(), None).await.unwrap();
        assert!(!json!([revised, writer.forget(&memory, &id).await.unwrap()]).to_string().contains("hidden"));
    })
    .await;
}

#[tokio::test]
async fn concurrent_revisions_each_get_a_version_and_lose_no_attribute() {
    on_each_database(async |store| {
        let owner = as_key(&store.ledger, "owner");
        let memory = owner.make(json!({"name": "m"})).await;
        let record = owner.note(&memory, json!({"content": "a\0b"})).await;
        let revise =
            |name: u8| owner.revise(&memory, &record.id, from(json!({"attributes": {name.to_string(): 1}})), None);
        futures::future::try_join_all((0..6).map(revise)).await.unwrap();
        let latest = owner.record(&memory, &record.id, None).await.unwrap();
        assert_eq!((latest.version, latest.attributes.len(), latest.content), (7, 6, record.content));
    })
    .await;
}

#[tokio::test]
async fn erasing_a_user_takes_their_memories_and_records_and_frees_the_storage() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let owner = as_key(ledger, "owner");
        let scope = UserScope { user: "ann".into(), harness: Some("h".into()) };
        let ann = Memories::new(ledger, Actor::confined("a", "user:ann", &scope));
        let shared = owner.make(json!({"name": "shared"})).await;
        let hers = owner.make(json!({"name": "hers", "parent_id": shared, "uhpop_user": "ann"})).await;
        owner.allow(&shared, "member:user:ann", &["read", "write"]).await;
        owner.note(&shared, json!({"title": "tea for all"})).await;
        let before = ledger.stored_bytes("a").await.unwrap();
        owner.note(&hers, json!({"title": "tea at four"})).await;
        ann.note(&shared, json!({"title": "tea with milk"})).await;
        assert!(ledger.stored_bytes("a").await.unwrap() > before);

        ledger.forget_user("a", "ann", ann.actor.principal()).await.unwrap();
        assert_eq!(owner.titles(&shared, json!({"text": "tea", "include": "all"})).await, ["tea for all"]);
        assert!(matches!(ann.read(&shared).await, Err(Error::NotFound(_))));
        ledger.purge_memories().await.unwrap();
        assert_eq!(ledger.stored_bytes("a").await.unwrap(), before);
    })
    .await;
}

fn entry(key: &str, fact: &str, expires_at: Option<i64>) -> Entry {
    Entry { key: key.into(), fact: fact.into(), importance: 5, scope: Scope::User, expires_at }
}

#[tokio::test]
async fn a_shelf_finds_the_stems_of_live_facts_whatever_the_text_and_whichever_release_stored_them() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let turn = admitted(ledger, "s").await;
        let name = shelf(&turn.tenant, &turn.plan.harness, &MemoryOwner::Everyone, None);
        ledger.add_old_fact(&name, "ship", "By hand.").await;
        let mut shelf = Shelf::open(ledger, &turn, &MemoryOwner::Everyone).await.unwrap();
        let new = entry("ship", "She deploys on Fridays.", None);
        assert_eq!(shelf.put(&new).await.unwrap(), [entry("ship", "By hand.", None)]);
        assert_eq!(shelf.put(&entry("past", "deploy", Some(1))).await.unwrap(), []);
        for text in ["When do we deploy?", "\" OR shelf:* NEAR( -friday ^ \0"] {
            assert_eq!(shelf.search(text, 5).await.unwrap(), std::slice::from_ref(&new), "{text}");
        }
        for text in ["hand", "", "*", "\u{345}", &name] {
            assert_eq!(shelf.search(text, 5).await.unwrap(), [], "{text}");
        }
        assert_eq!(shelf.delete("ship").await.unwrap(), [new]);
        assert_eq!(shelf.top(5).await.unwrap(), []);
    })
    .await;
}

#[tokio::test]
async fn no_shelf_shows_anothers_facts_and_a_sessions_go_with_it() {
    on_each_database(async |store| {
        let ledger = &store.ledger;
        let turn = admitted(ledger, "s").await;
        let next = admitted(ledger, "t").await;
        let mut foreign = turn.clone();
        let mut other_harness = turn.clone();
        (foreign.tenant, other_harness.plan.harness) = ("b".into(), "i".into());
        let [ann, bob] = ["ann", "bob"].map(MemoryOwner::of_user);
        let own = MemoryOwner::Session;
        let shelves = [
            (&turn, &ann),
            (&turn, &bob),
            (&foreign, &ann),
            (&other_harness, &ann),
            (&turn, &MemoryOwner::Everyone),
            (&turn, &own),
            (&next, &own),
        ];
        for (index, (turn, whose)) in shelves.into_iter().enumerate() {
            let mut shelf = Shelf::open(ledger, turn, whose).await.unwrap();
            let fact = entry("key", &index.to_string(), None);
            assert_eq!(shelf.top(9).await.unwrap(), []);
            assert_eq!(shelf.put(&fact).await.unwrap(), []);
            assert_eq!([shelf.search("key", 9).await.unwrap(), shelf.top(9).await.unwrap()], [[fact.clone()], [fact]]);
        }
        ledger.delete_owner("s").await.unwrap();
        assert_eq!(Shelf::open(ledger, &turn, &own).await.unwrap().get("key").await.unwrap(), []);
        assert_eq!(Shelf::open(ledger, &next, &ann).await.unwrap().get("key").await.unwrap()[0].fact, "0");
    })
    .await;
}
