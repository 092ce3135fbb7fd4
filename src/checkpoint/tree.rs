//! Saves a folder, reading only the files that have changed since it was last saved or restored.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::manifest::{Role, paginate};
use super::scan::{Found, Loans, scan};
use super::{Blob, Chunk, Digest, Entry, Error, Kind, MAX_RAW_BYTES, Page, Size, at};

/// What is known to be stored of one folder.
#[derive(Default)]
pub struct Tree {
    pub(super) files: HashMap<PathBuf, Known>,
    /// By the hash of their encoded entries.
    pub(super) pages: HashMap<Digest, Page>,
    /// The content that clients sent, by path.
    pub(super) inputs: HashMap<PathBuf, Vec<Digest>>,
    /// Byte strings that are saved as asterisks, so that no file changes its length.
    pub hidden: Vec<Vec<u8>>,
    /// When the stamps were last known to be right.
    pub(super) taken: Duration,
}

pub(super) struct Known {
    pub stamp: Stamp,
    pub chunks: Vec<Chunk>,
}

/// Changes whenever the file does. No program can set the change time.
#[derive(PartialEq)]
pub(super) struct Stamp {
    inode: u64,
    bytes: u64,
    changed: Duration,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let changed = Duration::new(metadata.ctime() as u64, metadata.ctime_nsec() as u32);
        Self { inode: metadata.ino(), bytes: metadata.len(), changed }
    }

    /// File times advance in ticks, so a write just after `moment` might have left the stamp as it is.
    fn was_settled_at(&self, moment: Duration) -> bool {
        let has_whole_seconds = self.changed.subsec_nanos() == 0;
        self.changed + Duration::from_millis(if has_whole_seconds { 2000 } else { 20 }) < moment
    }
}

pub(super) fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub struct Saved {
    pub pages: Vec<Page>,
    /// The base for the next save, once every blob is safely stored.
    pub tree: Tree,
}

impl Tree {
    /// Keeps a file out of the artifacts for as long as it has this content.
    pub fn note_input(&mut self, path: PathBuf, chunks: &[Chunk]) {
        self.inputs.insert(path, chunks.iter().map(|chunk| chunk.content).collect());
    }

    /// Does the same for files as they are now. Blocks.
    pub fn note_present_inputs(&mut self, root: &Path, paths: Vec<PathBuf>) -> io::Result<()> {
        let mut chunk = Vec::new();
        for path in
            paths.into_iter().filter(|path| fs::symlink_metadata(root.join(path)).is_ok_and(|found| found.is_file()))
        {
            let mut file = File::open(root.join(&path))?;
            let mut content = Vec::new();
            while (&mut file).take(MAX_RAW_BYTES as u64).read_to_end(&mut chunk)? > 0 {
                content.push(Digest::of(&chunk));
                chunk.clear();
            }
            self.inputs.insert(path, content);
        }
        Ok(())
    }

    /// Blocks. `store` gets each blob that is new. Nothing may write to the folder meanwhile.
    pub fn save(
        &self,
        root: &Path,
        limit: Size,
        store: &mut dyn FnMut(Blob) -> io::Result<()>,
    ) -> Result<Saved, Error> {
        let mut tree = Self { taken: now(), ..Self::default() };
        let mut loans = Loans::default();
        let found = scan(root, limit, &mut loans)?;
        let mut inodes = HashSet::new();
        let files = found.iter().map(|found| &found.metadata).filter(|metadata| metadata.is_file());
        let distinct = files.filter(|metadata| metadata.nlink() == 1 || inodes.insert(metadata.ino()));
        if distinct.fold(0, |sum, metadata| metadata.len().saturating_add(sum)) > limit.bytes {
            return Err(Error::TooLarge(limit));
        }

        let mut packer = Packer::new(self, store);
        let mut contents = Vec::with_capacity(found.len());
        for Found { path, metadata, .. } in found.iter().filter(|found| found.metadata.is_file()) {
            let unchanged = self
                .files
                .get(path)
                .filter(|known| known.stamp == Stamp::of(metadata) && known.stamp.was_settled_at(self.taken));
            contents.push(match unchanged {
                Some(known) => known.chunks.iter().map(|chunk| chunk.content).collect(),
                None => packer.add_file(&root.join(path), metadata, &mut loans).map_err(at(path))?,
            });
        }
        packer.flush()?;

        let entries = self.describe(root, found, contents, &packer.stored, &mut tree)?;
        let mut pages = Vec::new();
        for (entries, raw) in paginate(&entries) {
            let key = Digest::of(&raw);
            let page = match self.pages.get(&key) {
                Some(page) => *page,
                None => {
                    let blob = Blob::pack(&raw);
                    let page = Page { digest: blob.digest, size: Size::of(entries) };
                    (packer.store)(blob)?;
                    page
                }
            };
            tree.pages.insert(key, page);
            pages.push(page);
        }
        Ok(Saved { pages, tree })
    }

    /// `contents` has the content of each file in `found`. The files are entered in `next`.
    fn describe(
        &self,
        root: &Path,
        found: Vec<Found>,
        contents: Vec<Vec<Digest>>,
        stored: &HashMap<Digest, Chunk>,
        next: &mut Self,
    ) -> io::Result<Vec<Entry>> {
        let mut contents = contents.into_iter();
        let mut first_names: HashMap<u64, Vec<u8>> = HashMap::new();
        let mut entries = Vec::with_capacity(found.len());
        for Found { path, metadata, is_support } in found {
            let name = path.clone().into_os_string().into_vec();
            let kind = if metadata.is_dir() {
                Kind::Folder
            } else if metadata.is_symlink() {
                Kind::Symlink {
                    target: fs::read_link(root.join(&path)).map_err(at(&path))?.into_os_string().into_vec(),
                }
            } else {
                let content = contents.next().expect("every file has been read");
                let chunks: Vec<_> = content.iter().map(|digest| stored[digest]).collect();
                let role = if self.inputs.get(&path) == Some(&content) {
                    next.inputs.insert(path.clone(), content);
                    Role::Input
                } else if is_support {
                    Role::Support
                } else {
                    Role::Artifact
                };
                let first_name =
                    (metadata.nlink() > 1).then(|| first_names.entry(metadata.ino()).or_insert(name.clone()));
                let same_as = first_name.filter(|first| **first != name).cloned();
                next.files.insert(path, Known { stamp: Stamp::of(&metadata), chunks: chunks.clone() });
                Kind::File { chunks, same_as, role }
            };
            let modified = (metadata.mtime(), metadata.mtime_nsec() as u32);
            entries.push(Entry { path: name, mode: metadata.mode() & 0o7777, modified, kind });
        }
        Ok(entries)
    }
}

/// Gathers new content into packs. Content that is stored already, under any name, is passed over.
struct Packer<'a> {
    store: &'a mut dyn FnMut(Blob) -> io::Result<()>,
    hidden: &'a [Vec<u8>],
    stored: HashMap<Digest, Chunk>,
    /// The pack being filled, and the offset and length of what it holds.
    raw: Vec<u8>,
    held: HashMap<Digest, (u32, u32)>,
}

impl<'a> Packer<'a> {
    fn new(base: &'a Tree, store: &'a mut dyn FnMut(Blob) -> io::Result<()>) -> Self {
        let chunks = base.files.values().flat_map(|known| &known.chunks);
        let stored = chunks.map(|chunk| (chunk.content, *chunk)).collect();
        Self { store, hidden: &base.hidden, stored, raw: Vec::new(), held: HashMap::new() }
    }

    fn add_file(&mut self, path: &Path, metadata: &Metadata, loans: &mut Loans) -> io::Result<Vec<Digest>> {
        loans.borrow(path, metadata, 0o400)?;
        let mut file = File::open(path)?;
        let mut contents = Vec::new();
        let mut left = metadata.len();
        while left > 0 {
            let length = left.min(MAX_RAW_BYTES as u64) as usize;
            left -= length as u64;
            if self.raw.len() + length > MAX_RAW_BYTES {
                self.flush()?;
            }
            let offset = self.raw.len();
            self.raw.resize(offset + length, 0);
            file.read_exact(&mut self.raw[offset..])?;
            mask(&mut self.raw[offset..], self.hidden, &file, (metadata.len() - left - length as u64, left))?;
            let content = Digest::of(&self.raw[offset..]);
            if self.stored.contains_key(&content) || self.held.contains_key(&content) {
                self.raw.truncate(offset);
            } else {
                self.held.insert(content, (offset as u32, length as u32));
            }
            contents.push(content);
        }
        Ok(contents)
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.raw.is_empty() {
            return Ok(());
        }
        let blob = Blob::pack(&self.raw);
        self.raw.clear();
        for (content, (offset, length)) in self.held.drain() {
            self.stored.insert(content, Chunk { content, pack: blob.digest, offset, length });
        }
        (self.store)(blob)
    }
}

/// `before` and `after` are how much of the file lies on each side, since a secret may span two chunks.
fn mask(chunk: &mut [u8], secrets: &[Vec<u8>], file: &File, (before, after): (u64, u64)) -> io::Result<()> {
    let Some(margin) = secrets.iter().map(|secret| secret.len() as u64).max() else { return Ok(()) };
    let lead = margin.min(before) as usize;
    let mut window = vec![0; lead + chunk.len() + margin.min(after) as usize];
    file.read_exact_at(&mut window, before - lead as u64)?;
    for secret in secrets {
        for start in memchr::memmem::find_iter(&window, secret) {
            let [from, to] = [start, start + secret.len()].map(|index| index.saturating_sub(lead).min(chunk.len()));
            chunk[from..to].fill(b'*');
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_its_file_is_cut() {
        let text = b"a hunter22 b";
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text).unwrap();
        for cut in 0..=text.len() {
            let mut saved = *text;
            let (first, second) = saved.split_at_mut(cut);
            mask(first, &[b"hunter22".into()], &file, (0, second.len() as u64)).unwrap();
            mask(second, &[b"hunter22".into()], &file, (cut as u64, 0)).unwrap();
            assert_eq!(&saved, b"a ******** b");
        }
    }
}
