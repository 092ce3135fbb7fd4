//! The blob store. The ledger says which blobs exist and who may read them.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use url::Url;
use uuid::Uuid;

use super::Ledger;
use crate::checkpoint::{self, Blob, Chunk, Digest, Entry, MAX_BLOB_BYTES, MAX_RAW_BYTES, Page, decode_page, unpack};
use crate::memory_budget::Share;
use crate::telemetry::METRICS;

const CALL_TIMEOUT: Duration = Duration::from_secs(60);
/// The ledger shares the volume, and nothing can end or be deleted once it cannot write.
const RESERVE_BYTES: u64 = 256 * 1024 * 1024;
const GARBAGE_BATCH: i64 = 256;
const CONCURRENT_DELETIONS: usize = 8;
/// Neighbouring files of a workspace lie in the packs of a few turns.
const CACHED_PACKS: usize = 16;
/// The memory for reading a pack: as it is stored, and unpacked.
pub const PACK_FETCH_BYTES: usize = MAX_BLOB_BYTES + MAX_RAW_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum BlobError {
    #[error("ledger: {0}")]
    Ledger(#[from] super::Error),
    #[error("blob store: {0}")]
    Store(#[from] object_store::Error),
    #[error("the blob store did not answer")]
    Timeout(#[from] tokio::time::error::Elapsed),
    #[error("the volume is nearly full")]
    Full,
    #[error("blob {0} is not there")]
    NotHeld(Digest),
    #[error(transparent)]
    Content(#[from] checkpoint::Error),
    #[error(transparent)]
    Worker(#[from] tokio::task::JoinError),
}

type Result<T> = std::result::Result<T, BlobError>;

#[derive(Clone)]
pub struct Blobs {
    pub(super) ledger: Ledger,
    pub(super) objects: Arc<dyn ObjectStore>,
    folder: Option<Arc<PathBuf>>,
}

impl Blobs {
    pub fn in_folder(ledger: Ledger, folder: &Path) -> anyhow::Result<Self> {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let objects = Arc::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true));
        Ok(Self { ledger, objects, folder: Some(folder.to_owned().into()) })
    }

    /// `settings` are those of `object_store`, such as `AWS_REGION`. Others are passed over.
    pub fn in_bucket(ledger: Ledger, url: &Url, settings: Vec<(String, String)>) -> anyhow::Result<Self> {
        let (objects, prefix) = object_store::parse_url_opts(url, settings)?;
        Ok(Self { ledger, objects: Arc::new(PrefixStore::new(objects, prefix)), folder: None })
    }

    /// The same blobs, through a leader's ledger.
    pub fn with_ledger(&self, ledger: Ledger) -> Self {
        Self { ledger, ..self.clone() }
    }

    /// Writes and deletes an object, so that wrong credentials show before the first checkpoint.
    pub async fn probe(self) -> Result<()> {
        let key = format!("probe-{}", Uuid::new_v4());
        self.write_object(&key, Bytes::new()).await?;
        Ok(timeout(CALL_TIMEOUT, self.objects.delete(&key.into())).await??)
    }

    pub(super) async fn write_object(&self, key: &str, bytes: Bytes) -> Result<()> {
        timeout(CALL_TIMEOUT, self.objects.put(&key.into(), bytes.into())).await??;
        Ok(())
    }

    pub(super) async fn read_object(&self, key: &str) -> Result<Bytes> {
        Ok(timeout(CALL_TIMEOUT, async { self.objects.get(&key.into()).await?.bytes().await }).await??)
    }

    /// The caller vouches for the digest. Tenants share no blob, so one learns nothing of another.
    pub async fn put(&self, tenant: &str, owner: &str, Blob { digest, bytes }: Blob) -> Result<()> {
        let volume = self.folder.as_deref().and_then(|folder| rustix::fs::statvfs(folder).ok());
        if volume.is_some_and(|volume| volume.f_bavail * volume.f_frsize < RESERVE_BYTES) {
            return Err(BlobError::Full);
        }
        let name = digest.to_string();
        let key = format!("v1/{tenant}/{}/{name}-{}", &name[..2], &Uuid::new_v4().simple().to_string()[20..]);
        if !self.ledger.hold_or_announce(tenant, owner, digest, &key).await? {
            let length = bytes.len();
            self.write_object(&key, bytes).await?;
            self.ledger.hold_written(tenant, owner, digest, &key, length).await?;
        }
        Ok(())
    }

    /// As it is stored.
    pub async fn get(&self, owner: &str, digest: Digest) -> Result<Bytes> {
        let key = self.ledger.held(owner, digest).await?.ok_or(BlobError::NotHeld(digest))?;
        self.read_object(&key).await
    }

    pub async fn entries(&self, owner: &str, page: &Page) -> Result<Vec<Entry>> {
        let digest = page.digest;
        let bytes = self.get(owner, page.digest).await?;
        Ok(spawn_blocking(move || decode_page(&unpack(digest, &bytes)?)).await??)
    }

    /// The content of a pack.
    pub(super) async fn pack(&self, owner: &str, digest: Digest) -> Result<Bytes> {
        let bytes = self.get(owner, digest).await?;
        Ok(spawn_blocking(move || unpack(digest, &bytes)).await??)
    }

    pub fn reader(&self, owner: &str, share: Share) -> Reader {
        Reader { blobs: self.clone(), owner: owner.to_owned(), share, packs: VecDeque::new() }
    }

    /// A file's bytes, a chunk at a time.
    pub fn read(&self, owner: &str, chunks: Vec<Chunk>, share: Share) -> impl Stream<Item = Result<Bytes>> + use<> {
        let mut reader = self.reader(owner, share);
        async_stream::try_stream! {
            for chunk in chunks {
                yield reader.chunk(&chunk).await?;
            }
        }
    }

    /// Deletes the objects that nothing holds. One that cannot be deleted is put off, so that it holds up no other.
    pub async fn collect_garbage(&self) -> Result<()> {
        let mut after = String::new();
        loop {
            let keys = self.ledger.garbage(&after, GARBAGE_BATCH).await?;
            let Some(last) = keys.last() else { return Ok(()) };
            after.clone_from(last);
            let deletions = stream::iter(keys).map(|key| self.delete_object(key));
            let mut deletions = deletions.buffer_unordered(CONCURRENT_DELETIONS);
            let mut deleted = Vec::new();
            let mut failed = Vec::new();
            let mut last_error = None;
            while let Some((key, result)) = deletions.next().await {
                match result {
                    Ok(()) => deleted.push(key),
                    Err(error) => {
                        failed.push(key);
                        last_error = Some(error);
                    }
                }
            }
            self.ledger.settle_garbage(&deleted, &failed).await?;
            if let Some(error) = last_error {
                METRICS.gc_errors.of(["collect blobs"]).inc_by(failed.len() as u64);
                tracing::warn!(count = failed.len(), %error, "cannot delete some blobs");
            }
        }
    }

    async fn delete_object(&self, key: String) -> (String, Result<()>) {
        if let Some(folder) = &self.folder {
            // What a write that was cut off leaves.
            let _ = tokio::fs::remove_file(folder.join(format!("{key}#1"))).await;
        }
        let result = match timeout(CALL_TIMEOUT, self.objects.delete(&key.as_str().into())).await {
            Ok(Ok(()) | Err(object_store::Error::NotFound { .. })) => Ok(()),
            Ok(Err(error)) => Err(error.into()),
            Err(elapsed) => Err(elapsed.into()),
        };
        (key, result)
    }
}

/// Reads chunks, keeping the packs that it used last. A pack counts against the share until its last chunk is dropped.
pub struct Reader {
    blobs: Blobs,
    owner: String,
    share: Share,
    packs: VecDeque<(Digest, Bytes)>,
}

impl Reader {
    pub async fn chunk(&mut self, chunk: &Chunk) -> Result<Bytes> {
        let cached = self.packs.iter().position(|(digest, _)| *digest == chunk.pack);
        let pack = match cached.and_then(|index| self.packs.remove(index)) {
            Some((_, pack)) => pack,
            None => self.fetch(chunk.pack).await?,
        };
        let has_others = (chunk.length as usize) < pack.len();
        if has_others {
            self.packs.push_front((chunk.pack, pack.clone()));
        }
        Ok(chunk.cut_from(&pack)?)
    }

    async fn fetch(&mut self, digest: Digest) -> Result<Bytes> {
        while self.packs.len() >= CACHED_PACKS
            || self.packs.iter().map(|(_, pack)| pack.len()).sum::<usize>() > MAX_RAW_BYTES
        {
            self.packs.pop_back();
        }
        let mut memory = match self.share.try_reserve(PACK_FETCH_BYTES) {
            Some(memory) => memory,
            None => {
                self.packs.clear();
                self.share.reserve(PACK_FETCH_BYTES).await
            }
        };
        let pack = self.blobs.pack(&self.owner, digest).await?;
        memory.shrink_to(pack.len());
        Ok(Arc::new(memory).attach(pack))
    }
}
