//! A watched copy of some objects of one namespace, which says when they change.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt};
use kube::runtime::reflector::{self, ObjectRef, Store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::lasting_refusal;

/// How long a cache gets to show an object that is known to exist, before the API server is asked again.
pub const CACHE_LAG: Duration = Duration::from_millis(500);

pub trait Cached:
    Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>
    + Clone
    + Debug
    + DeserializeOwned
    + Send
    + Sync
    + 'static
{
}

impl<K> Cached for K where
    K: Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>
        + Clone
        + Debug
        + DeserializeOwned
        + Send
        + Sync
        + 'static
{
}

pub struct Cache<K: Cached> {
    pub api: Api<K>,
    pub store: Store<K>,
    namespace: String,
    listeners: Arc<Listeners>,
    /// Set once the first list has arrived or been refused.
    loaded: CancellationToken,
    /// The watch ends with the cache.
    _watching: DropGuard,
}

#[derive(Default)]
struct Listeners {
    of_all: Mutex<Vec<Arc<Backlog>>>,
    by_name: Mutex<HashMap<String, watch::Sender<()>>>,
}

/// Changed names that a listener has yet to take. A set, so that it is bounded by the objects.
#[derive(Default)]
struct Backlog {
    names: Mutex<BTreeSet<String>>,
    filled: Notify,
}

impl Listeners {
    fn tell(&self, name: &str) {
        if let Some(listener) = self.by_name.lock().get(name) {
            listener.send_replace(());
        }
        for backlog in self.of_all.lock().iter() {
            backlog.names.lock().insert(name.to_owned());
            backlog.filled.notify_one();
        }
    }
}

/// They are most of an object's bytes. Who manages it stays.
fn drop_field_lists<K: Cached>(object: &mut K) {
    object.managed_fields_mut().iter_mut().for_each(|entry| entry.fields_v1 = None);
}

impl<K: Cached> Cache<K> {
    pub fn start(client: &Client, namespace: &str, config: watcher::Config) -> Self {
        let api = Api::<K>::namespaced(client.clone(), namespace);
        let (store, mut writer) = reflector::store();
        let dropped = CancellationToken::new();
        let cache = Self {
            api: api.clone(),
            store: store.clone(),
            namespace: namespace.to_owned(),
            listeners: Arc::default(),
            loaded: CancellationToken::new(),
            _watching: dropped.clone().drop_guard(),
        };
        let listeners = cache.listeners.clone();
        let loaded = cache.loaded.clone();
        let namespace = namespace.to_owned();
        tokio::spawn(async move {
            let events =
                watcher(api, config).default_backoff().modify(drop_field_lists).take_until(dropped.cancelled());
            let mut events = std::pin::pin!(events);
            while let Some(event) = events.next().await {
                let event = match event {
                    Ok(event) => event,
                    Err(error) => {
                        tracing::warn!(kind = %K::kind(&()), namespace, %error, "cannot watch");
                        if matches!(&error, watcher::Error::InitialListFailed(cause) if lasting_refusal(cause).is_some())
                        {
                            loaded.cancel();
                        }
                        continue;
                    }
                };
                // A fresh list does not say what was deleted meanwhile, so it counts as a change to all.
                let replaced = matches!(event, watcher::Event::InitDone).then(|| store.state());
                writer.apply_watcher_event(&event);
                if let watcher::Event::Apply(object) | watcher::Event::Delete(object) = &event {
                    listeners.tell(&object.name_any());
                }
                if let Some(old) = replaced {
                    loaded.cancel();
                    old.iter().chain(&store.state()).for_each(|object| listeners.tell(&object.name_any()));
                }
            }
        });
        cache
    }

    /// RBAC can grant this by name.
    pub fn of_one(client: &Client, namespace: &str, name: &str) -> Self {
        Self::start(client, namespace, watcher::Config::default().fields(&format!("metadata.name={name}")))
    }

    /// Resolves once the first list has arrived.
    pub async fn synced(&self) {
        // The writer lives as long as the cache, so this cannot fail.
        let _ = self.store.wait_until_ready().await;
    }

    /// Set once an object that the cache lacks can be taken not to exist for the operator: it is
    /// synced, or the API server has refused to list.
    pub fn loaded(&self) -> &CancellationToken {
        &self.loaded
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Waits a moment for the watch to show a write, so that the writer's next request sees it.
    pub async fn catch_up(&self, name: &str, is_current: impl Fn(Option<&K>) -> bool) {
        const LAG: Duration = Duration::from_secs(5);
        let mut changes = self.watch(name);
        let current = async { while !is_current(self.get(name).as_deref()) && changes.changed().await.is_ok() {} };
        let _ = tokio::time::timeout(LAG, current).await;
    }

    pub fn get(&self, name: &str) -> Option<Arc<K>> {
        self.store.get(&ObjectRef::new(name).within(&self.namespace))
    }

    /// Fires when the object called `name` appears, changes or goes.
    pub fn watch(&self, name: &str) -> watch::Receiver<()> {
        let mut by_name = self.listeners.by_name.lock();
        by_name.retain(|_, listener| !listener.is_closed());
        by_name.entry(name.to_owned()).or_default().subscribe()
    }

    /// The names of the objects that exist, and from then on of those that change.
    pub fn changes(&self) -> impl Stream<Item = String> + use<K> {
        let backlog = Arc::new(Backlog::default());
        self.listeners.of_all.lock().retain(|other| Arc::strong_count(other) > 1);
        self.listeners.of_all.lock().push(backlog.clone());
        backlog.names.lock().extend(self.store.state().iter().map(|object| object.name_any()));
        async_stream::stream! {
            loop {
                let names = std::mem::take(&mut *backlog.names.lock());
                for name in names {
                    yield name;
                }
                backlog.filled.notified().await;
            }
        }
    }

    /// Reports a change that lies outside the object, such as in the ledger.
    pub fn touch(&self, name: &str) {
        self.listeners.tell(name);
    }
}
