//! Keeps a folder in its `Harness` if it is small, and in the blob store if it is not.

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::json;

use super::{Folder, Outline};
use crate::checkpoint::{self, Digest};
use crate::cluster::call;
use crate::crd::{BUNDLE_PREFIX, Bundle, ConfigMapFolder, MAX_INLINE_FILES};
use crate::link::{BundleFile, StoredFolder};
use crate::store::{BlobError, Blobs, Ledger};

/// The most skills and plugins that a harness can have then fit in etcd.
const MAX_INLINE_BYTES: usize = 4096;

/// Why a folder could not be read. It may well exist.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Storage(#[from] BlobError),
    #[error(transparent)]
    Cluster(#[from] kube::Error),
}

/// Reads and stores the files of one tenant's skills and plugins.
#[derive(Clone, Copy)]
pub struct PackageStore<'a> {
    pub client: &'a kube::Client,
    pub ledger: &'a Ledger,
    pub blobs: &'a Blobs,
    pub tenant: &'a str,
}

impl Folder {
    /// What the blob store would keep of it. `None` if it fits in its `Harness`.
    pub fn as_blob(&self) -> Option<String> {
        let json = json!(StoredFolder::V1 { files: self.0.clone() }).to_string();
        (json.len() > MAX_INLINE_BYTES || self.0.len() > MAX_INLINE_FILES).then_some(json)
    }
}

impl PackageStore<'_> {
    /// The same files always give the same bundle. One that no harness uses goes after `life_seconds`.
    pub async fn keep(self, folder: Folder, life_seconds: u32) -> Result<Bundle, BlobError> {
        let outline = Outline::of(&folder).ok().map(|outline| json!(outline));
        let Some(json) = folder.as_blob() else { return Ok(Bundle { files: folder.0, ..Bundle::default() }) };
        let id =
            format!("{BUNDLE_PREFIX}{}", &Digest::of(format!("{}/{json}", self.tenant).as_bytes()).to_string()[..32]);
        let mut writer = self.blobs.begin_upload(self.tenant, &id, "").await?;
        writer.write(json.as_bytes()).await?;
        writer.finish(life_seconds, outline.as_ref()).await?;
        Ok(Bundle { blob: Some(id), ..Bundle::default() })
    }

    /// `None` if the tenant has nothing under the bundle's handle, or lacks its ConfigMap.
    pub async fn open(self, bundle: &Bundle) -> Result<Option<Folder>, Error> {
        let Some(id) = &bundle.blob else { return Ok(self.gather(bundle).await?) };
        Ok(self.read_stored(id).await?)
    }

    async fn read_stored(self, id: &str) -> Result<Option<Folder>, BlobError> {
        let Some(upload) = self.ledger.upload(self.tenant, id).await?.filter(|_| id.starts_with(BUNDLE_PREFIX)) else {
            return Ok(None);
        };
        let StoredFolder::V1 { files } = serde_json::from_slice(&self.blobs.read_whole(&upload).await?)
            .map_err(|_| checkpoint::Error::Corrupt("a stored folder has an unknown format"))?;
        Ok(Some(Folder(files)))
    }

    /// What a plugin declares, without reading its blobs. `None` if it is no valid plugin.
    pub async fn outline(self, bundle: &Bundle) -> Result<Option<Outline>, Error> {
        let Some(id) = &bundle.blob else {
            return Ok(self.gather(bundle).await?.and_then(|folder| Outline::of(&folder).ok()));
        };
        let upload = self.ledger.upload(self.tenant, id).await.map_err(BlobError::from)?;
        Ok(upload.and_then(|upload| serde_json::from_value(upload.outline?).ok()))
    }

    pub async fn config_map(self, name: &str) -> kube::Result<Option<ConfigMap>> {
        call(kube::Api::<ConfigMap>::namespaced(self.client.clone(), self.tenant).get_opt(name)).await
    }

    async fn gather(self, bundle: &Bundle) -> kube::Result<Option<Folder>> {
        let inline = bundle.files.clone();
        let Some(source) = &bundle.config_map else { return Ok(Some(Folder(inline))) };
        let mapped = self.config_map(&source.name).await?.and_then(|map| files_of(map, source));
        Ok(mapped.map(|mapped| Folder([inline, mapped].concat())))
    }
}

/// `None` if a listed key is missing.
fn files_of(map: ConfigMap, source: &ConfigMapFolder) -> Option<Vec<BundleFile>> {
    let text = |(path, text)| BundleFile { path, content: Some(text), content_base64: None };
    let binary = |(path, k8s_openapi::ByteString(bytes))| BundleFile {
        path,
        content: None,
        content_base64: Some(BASE64_STANDARD.encode(bytes)),
    };
    let mut files: Vec<_> = map.data.into_iter().flatten().map(text).collect();
    files.extend(map.binary_data.into_iter().flatten().map(binary));
    for item in &source.items {
        files.iter_mut().find(|file| file.path == item.key)?.path.clone_from(&item.path);
    }
    Some(files)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::testing::{client, refusal};
    use crate::store::testing::TestStore;

    async fn open_config_map(code: u16, reason: &'static str) -> Result<Option<Folder>, Error> {
        let store = TestStore::on_sqlite().await;
        let client = client(move |_| refusal(code, reason));
        let config_map = Some(ConfigMapFolder { name: "skill".into(), items: Vec::new() });
        let packages = PackageStore { client: &client, ledger: &store.ledger, blobs: &store.blobs, tenant: "a" };
        packages.open(&Bundle { config_map, ..Bundle::default() }).await
    }

    #[tokio::test]
    async fn a_config_map_is_missing_only_if_the_api_server_says_so() {
        assert!(matches!(open_config_map(404, "NotFound").await, Ok(None)));
        assert!(matches!(open_config_map(429, "TooManyRequests").await, Err(Error::Cluster(_))));
    }
}
