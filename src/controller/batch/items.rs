//! Reads a batch's items, from its spec or from a ConfigMap.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client, ResourceExt};

use crate::admission::Awaited;
use crate::cluster::call;
use crate::controller::report::Summary;
use crate::crd::{HarnessBatch, Item, ItemsFrom};
use crate::template::parse_items;

/// The items, or else what the batch waits for.
pub async fn read(client: &Client, batch: &HarnessBatch) -> kube::Result<Result<Arc<Vec<Item>>, Summary>> {
    let settings = &batch.spec.settings;
    let Some(ItemsFrom { config_map, key }) = &settings.items_from else {
        return Ok(Ok(settings.items.clone().unwrap_or_default()));
    };
    let maps = Api::<ConfigMap>::namespaced(client.clone(), &batch.namespace().unwrap_or_default());
    let map = call(maps.get_opt(config_map)).await?.unwrap_or_default();
    let text = map.data.and_then(|mut data| data.remove(key)).map(String::into_bytes);
    let Some(bytes) = text.or_else(|| Some(map.binary_data?.remove(key)?.0)) else {
        let message = format!("Waiting for ConfigMap '{config_map}' to exist and have the key '{key}'.");
        return Ok(Err(Summary::waiting(Awaited::ConfigMap, "ConfigMapNotFound", message)));
    };
    let items = tokio::task::block_in_place(|| parse_items(&bytes));
    Ok(items.map(Arc::new).map_err(|why| invalid(&format!("'{key}' in ConfigMap '{config_map}' {why}"))))
}

/// The batch waits, since its ConfigMap can be mended without an edit of its own.
pub fn invalid(why: &str) -> Summary {
    Summary::waiting(Awaited::ConfigMap, "InvalidItems", why)
}
