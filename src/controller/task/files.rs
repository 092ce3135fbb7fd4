//! Reads `spec.files` from their ConfigMaps.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client, ResourceExt};

use crate::admission::Awaited;
use crate::cluster::call;
use crate::controller::report::Summary;
use crate::crd::{HarnessTask, TaskFiles};
use crate::uhp::{FileSource, InputFile};

/// The files, or else what the task waits for.
pub async fn read(client: &Client, task: &HarnessTask) -> kube::Result<Result<Vec<InputFile>, Summary>> {
    let maps = Api::<ConfigMap>::namespaced(client.clone(), &task.namespace().unwrap_or_default());
    let missing = |message: String| Ok(Err(Summary::waiting(Awaited::ConfigMap, "ConfigMapNotFound", message)));
    let mut files = Vec::new();
    for TaskFiles { config_map, key, path } in task.spec.files.iter().flatten() {
        let Some(map) = call(maps.get_opt(config_map)).await? else {
            return missing(format!("Waiting for ConfigMap '{config_map}' to exist."));
        };
        let texts = map.data.into_iter().flatten().map(|(key, text)| (key, text.into_bytes()));
        let mut contents: BTreeMap<_, _> =
            texts.chain(map.binary_data.into_iter().flatten().map(|(key, bytes)| (key, bytes.0))).collect();
        let named: Vec<_> = match key {
            Some(key) => match contents.remove(key) {
                Some(bytes) => vec![(path.as_ref().unwrap_or(key).clone(), bytes)],
                None => return missing(format!("Waiting for ConfigMap '{config_map}' to have the key '{key}'.")),
            },
            None => contents
                .into_iter()
                .map(|(key, bytes)| (format!("{}/{key}", path.as_deref().unwrap_or(".")), bytes))
                .collect(),
        };
        files.extend(named.into_iter().map(|(filename, bytes)| InputFile {
            filename: Some(filename),
            source: FileSource::Inline(bytes.into()),
            is_image: false,
            param: String::new(),
        }));
    }
    Ok(Ok(files))
}
