//! Rebuilds a folder from its pages, fetching each pack once.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, futimens, utimensat};

use super::manifest::{Role, as_path};
use super::tree::{Known, Stamp, now};
use super::{Chunk, Digest, Entry, Error, Kind, Page, Tree, at, decode_page, unpack};

/// Enough to keep the network and a few cores busy.
const PARALLEL_BLOBS: usize = 4;

/// A chunk, the index of its file, and its position there.
type Placement = (Chunk, usize, u64);

/// `root` must be an empty folder.
pub async fn restore<F: Future<Output = io::Result<Bytes>>>(
    root: &Path,
    pages: &[Page],
    fetch: impl Fn(Digest) -> F,
) -> Result<Tree, Error> {
    let mut tree = Tree::default();
    let mut entries = Vec::new();
    let fetch = &fetch;
    let mut fetched = stream::iter(pages.to_vec())
        .map(|page| async move { Ok::<_, Error>((page, unpack(page.digest, &fetch(page.digest).await?)?)) })
        .buffered(PARALLEL_BLOBS);
    while let Some((page, raw)) = fetched.try_next().await? {
        entries.extend(decode_page(&raw)?);
        tree.pages.insert(Digest::of(&raw), page);
    }

    let site = Arc::new(Site { root: root.to_owned(), entries });
    blocking(&site, Site::make_folders).await?;
    let stamps = stream::iter(site.placements())
        .map(|(pack, placements)| {
            let site = site.clone();
            async move {
                let bytes = fetch(pack).await?;
                blocking(&site, move |site| site.write(&unpack(pack, &bytes)?, &placements)).await
            }
        })
        .buffer_unordered(PARALLEL_BLOBS)
        .try_concat()
        .await?;
    blocking(&site, move |site| site.finish(stamps.into_iter().collect(), tree)).await
}

async fn blocking<T: Send + 'static>(
    site: &Arc<Site>,
    work: impl FnOnce(&Site) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let site = site.clone();
    tokio::task::spawn_blocking(move || work(&site)).await.map_err(io::Error::other)?
}

struct Site {
    root: PathBuf,
    entries: Vec<Entry>,
}

impl Site {
    /// Every entry must lie in a real folder, so that nothing is written through a link.
    fn make_folders(&self) -> Result<(), Error> {
        let mut folders = HashSet::from([Path::new("")]);
        for entry in &self.entries {
            if !entry.path().parent().is_some_and(|parent| folders.contains(parent)) {
                return Err(Error::Corrupt("an entry lies in no folder"));
            }
            if entry.kind == Kind::Folder {
                fs::create_dir(self.root.join(entry.path())).map_err(at(entry.path()))?;
                folders.insert(entry.path());
            }
        }
        Ok(())
    }

    fn placements(&self) -> HashMap<Digest, Vec<Placement>> {
        let mut by_pack: HashMap<_, Vec<_>> = HashMap::new();
        for (index, entry) in self.entries.iter().enumerate() {
            let Kind::File { chunks, same_as: None, .. } = &entry.kind else { continue };
            let mut position = 0;
            for chunk in chunks {
                by_pack.entry(chunk.pack).or_default().push((*chunk, index, position));
                position += u64::from(chunk.length);
            }
        }
        by_pack
    }

    fn open(&self, entry: &Entry) -> io::Result<File> {
        File::options().write(true).create(true).truncate(false).open(self.root.join(entry.path()))
    }

    /// Most files are one chunk, and are finished while they are open. Returns their stamps.
    fn write(&self, pack: &Bytes, placements: &[Placement]) -> Result<Vec<(usize, Stamp)>, Error> {
        let mut stamps = Vec::new();
        for (chunk, index, position) in placements {
            let entry = &self.entries[*index];
            let bytes = chunk.cut_from(pack)?;
            let file = self.open(entry).map_err(at(entry.path()))?;
            file.write_all_at(&bytes, *position).map_err(at(entry.path()))?;
            if entry.chunks().len() == 1 {
                stamps.push((*index, seal(&file, entry).map_err(at(entry.path()))?));
            }
        }
        Ok(stamps)
    }

    /// Folders get their modes and times last and deepest first, since they may be read-only.
    fn finish(&self, mut stamps: HashMap<usize, Stamp>, mut tree: Tree) -> Result<Tree, Error> {
        for (index, entry) in self.entries.iter().enumerate() {
            let Kind::File { chunks, same_as, role } = &entry.kind else { continue };
            let path = self.root.join(entry.path());
            let stamp = match (stamps.remove(&index), same_as) {
                (Some(stamp), _) => Ok(stamp),
                (None, None) => self.open(entry).and_then(|file| seal(&file, entry)),
                (None, Some(other)) => fs::hard_link(self.root.join(as_path(other)), &path)
                    .and_then(|()| fs::metadata(&path))
                    .map(|metadata| Stamp::of(&metadata)),
            };
            let known = Known { stamp: stamp.map_err(at(entry.path()))?, chunks: chunks.clone() };
            tree.files.insert(entry.path().to_owned(), known);
            if *role == Role::Input {
                tree.note_input(entry.path().to_owned(), chunks);
            }
        }
        for entry in self.entries.iter().rev() {
            let path = self.root.join(entry.path());
            let made = match &entry.kind {
                Kind::Symlink { target } => symlink(as_path(target), &path),
                Kind::Folder => fs::set_permissions(&path, Permissions::from_mode(entry.mode)),
                Kind::File { .. } => continue,
            };
            made.and_then(|()| Ok(utimensat(CWD, &path, &times(entry), AtFlags::SYMLINK_NOFOLLOW)?))
                .map_err(at(entry.path()))?;
        }
        tree.taken = now();
        Ok(tree)
    }
}

fn seal(file: &File, entry: &Entry) -> io::Result<Stamp> {
    file.set_permissions(Permissions::from_mode(entry.mode))?;
    futimens(file, &times(entry))?;
    Ok(Stamp::of(&file.metadata()?))
}

fn times(entry: &Entry) -> Timestamps {
    let time = Timespec { tv_sec: entry.modified.0, tv_nsec: entry.modified.1.into() };
    Timestamps { last_access: time, last_modification: time }
}
