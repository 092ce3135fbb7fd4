//! A watched copy of some objects of one namespace, which says when they change.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt};
use kube::api::ListParams;
use kube::runtime::reflector::{self, ObjectRef, Store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{call_confirmed, lasting_refusal};
use crate::net::{Backoff, retry};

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
    /// The selectors of the watch.
    selection: ListParams,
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
            selection: ListParams {
                label_selector: config.label_selector.clone(),
                field_selector: config.field_selector.clone(),
                ..ListParams::default()
            },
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

    /// Waits until the cache agrees with the API server, which is asked for a list. This is for decisions that cannot
    /// be undone, since a watch can be far behind without any sign of it.
    pub async fn confirm(&self) {
        let client = self.api.clone().into_client();
        let mut backoff = Backoff::up_to(Duration::from_secs(5));
        // If the operator may not list them, the cache is all that it can know.
        while let Ok(listed) =
            retry("list", || call_confirmed(&client, || self.api.list_metadata(&self.selection))).await
        {
            let is_cached =
                |name: &str, version| self.get(name).is_some_and(|cached| cached.resource_version() == version);
            if listed.items.len() == self.store.len()
                && listed.iter().all(|object| is_cached(&object.name_any(), object.resource_version()))
            {
                return;
            }
            backoff.pause().await;
        }
    }

    pub fn get(&self, name: &str) -> Option<Arc<K>> {
        self.store.get(&ObjectRef::new(name).within(&self.namespace))
    }

    /// Fires when the object called `name` appears, changes or goes.
    pub fn watch(&self, name: &str) -> watch::Receiver<()> {
        let mut by_name = self.listeners.by_name.lock();
        // Only before the map would grow, so that a call costs the same however many are watching.
        if by_name.len() == by_name.capacity() {
            by_name.retain(|_, listener| !listener.is_closed());
        }
        by_name.entry(name.to_owned()).or_default().subscribe()
    }

    /// The names of the objects that exist, and from then on of those that change.
    pub fn changes(&self) -> impl Stream<Item = String> + use<K> {
        self.changed_sets().flat_map(futures::stream::iter)
    }

    /// The same, with all names that have changed since the last item in one.
    pub fn changed_sets(&self) -> impl Stream<Item = BTreeSet<String>> + use<K> {
        let backlog = Arc::new(Backlog::default());
        self.listeners.of_all.lock().retain(|other| Arc::strong_count(other) > 1);
        self.listeners.of_all.lock().push(backlog.clone());
        backlog.names.lock().extend(self.store.state().iter().map(|object| object.name_any()));
        async_stream::stream! {
            loop {
                let names = std::mem::take(&mut *backlog.names.lock());
                yield names;
                backlog.filled.notified().await;
            }
        }
    }

    /// Reports a change that lies outside the object, such as in the ledger.
    pub fn touch(&self, name: &str) {
        self.listeners.tell(name);
    }

    /// Reports such a change for every object.
    pub fn touch_all(&self) {
        self.store.state().iter().for_each(|object| self.touch(&object.name_any()));
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;
    use serde_json::json;
    use tokio::time::timeout;

    use super::*;
    use crate::cluster::testing::client;

    #[tokio::test(start_paused = true)]
    async fn a_cache_is_confirmed_only_while_it_has_what_the_api_server_has() {
        let version = Arc::new(Mutex::new("1"));
        let served = version.clone();
        let client = client(move |_| {
            let object = json!({"metadata": {"name": "m", "namespace": "a", "resourceVersion": *served.lock()}});
            Some((200, json!({"metadata": {"resourceVersion": "1"}, "items": [object]})))
        });
        let cache = Cache::<ConfigMap>::of_one(&client, "a", "m");
        cache.synced().await;
        let is_confirmed = async || timeout(Duration::from_secs(60), cache.confirm()).await.is_ok();
        assert!(is_confirmed().await);
        *version.lock() = "2";
        assert!(!is_confirmed().await);
    }
}
