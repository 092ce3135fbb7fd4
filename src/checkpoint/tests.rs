use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::PathBuf;

use bytes::Bytes;
use proptest::prelude::*;
use tempfile::TempDir;

use super::manifest::{Role, paginate};
use super::*;

const NO_LIMIT: Size = Size { entries: u64::MAX, bytes: u64::MAX };

/// A folder, and the store that its checkpoints go to.
struct Bench {
    folder: TempDir,
    tree: Tree,
    pages: Vec<Page>,
    blobs: HashMap<Digest, Bytes>,
}

impl Bench {
    fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), tree: Tree::default(), pages: Vec::new(), blobs: HashMap::new() }
    }

    fn path(&self, name: impl AsRef<[u8]>) -> PathBuf {
        self.folder.path().join(OsStr::from_bytes(name.as_ref()))
    }

    fn write(&self, name: impl AsRef<[u8]>, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Returns how many blobs it stored.
    fn save(&mut self) -> usize {
        let mut new = Vec::new();
        let mut store = |blob: Blob| {
            assert!(blob.bytes.len() <= MAX_BLOB_BYTES);
            new.push((blob.digest, blob.bytes));
            Ok(())
        };
        Saved { pages: self.pages, tree: self.tree } =
            self.tree.save(self.folder.path(), NO_LIMIT, &mut store).unwrap();
        self.blobs.extend(new.iter().cloned());
        new.len()
    }

    fn restored(&self) -> Result<Self, Error> {
        let folder = TempDir::new().unwrap();
        let fetch = |digest| std::future::ready(Ok(self.blobs[&digest].clone()));
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let tree = runtime.block_on(restore(folder.path(), &self.pages, fetch))?;
        Ok(Self { folder, tree, pages: self.pages.clone(), blobs: self.blobs.clone() })
    }

    fn artifacts(&self) -> Vec<Artifact> {
        let entries = |page: &Page| decode_page(&unpack(page.digest, &self.blobs[&page.digest]).unwrap()).unwrap();
        self.pages.iter().flat_map(entries).filter_map(|entry| entry.artifact()).collect()
    }

    /// All that a program can observe of each path.
    fn observed(&self) -> BTreeMap<PathBuf, String> {
        let mut seen = BTreeMap::new();
        let mut pending = vec![self.folder.path().to_owned()];
        while let Some(folder) = pending.pop() {
            for path in fs::read_dir(folder).into_iter().flatten().map(|child| child.unwrap().path()) {
                let metadata = path.symlink_metadata().unwrap();
                let content = metadata
                    .is_file()
                    .then(|| (fs::read(&path).ok().map(|bytes| Digest::of(&bytes)), metadata.nlink()));
                let facts = (metadata.mode(), metadata.modified().unwrap(), path.read_link().ok(), content);
                seen.insert(path.strip_prefix(self.folder.path()).unwrap().to_owned(), format!("{facts:?}"));
                pending.extend(metadata.is_dir().then_some(path));
            }
        }
        seen
    }
}

fn noise(bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    noise
}

#[test]
fn modes_links_empty_folders_and_odd_names_survive() {
    let mut bench = Bench::new();
    for name in [&b"a b\n\"c\".txt"[..], b"\xff\xfe", b"-rf", "é/😀".as_bytes(), b"back\\slash", &[b'n'; 255]] {
        bench.write(name, name);
    }
    bench.write("empty", "");
    bench.write("large", noise(2 * MAX_RAW_BYTES + 1));
    bench.write("locked/secret", "s");
    fs::create_dir_all(bench.path("hollow/inner")).unwrap();
    fs::hard_link(bench.path("large"), bench.path("locked/twin")).unwrap();
    symlink("/etc/passwd", bench.path("outward")).unwrap();
    symlink("nowhere", bench.path("locked/dangling")).unwrap();
    for (name, mode) in
        [("-rf", 0o4755), ("large", 0o444), ("locked/secret", 0o000), ("locked", 0o555), ("hollow", 0o000)]
    {
        fs::set_permissions(bench.path(name), Permissions::from_mode(mode)).unwrap();
    }
    let before = bench.observed();
    bench.save();
    assert_eq!(bench.observed(), before);

    let mut restored = bench.restored().unwrap();
    assert_eq!(restored.observed(), before);
    assert_eq!(restored.save(), 0);
}

#[test]
fn a_change_costs_one_pack_and_one_page_and_a_move_no_pack() {
    let mut bench = Bench::new();
    (0..4000).for_each(|number| bench.write(format!("d/{number}"), number.to_string()));
    bench.save();
    assert!(bench.pages.len() > 1);
    assert_eq!(bench.save(), 0);
    bench.write("d/77", "changed");
    assert_eq!(bench.save(), 2);
    fs::rename(bench.path("d"), bench.path("e")).unwrap();
    assert_eq!(bench.save(), bench.pages.len());
}

#[test]
fn artifacts_are_the_agents_own_files() {
    let mut bench = Bench::new();
    let names = ["node_modules/x", "src/.git/HEAD", "out/CACHEDIR.TAG", "out/x", "sent.csv", "src/main.rs"];
    names.into_iter().for_each(|name| bench.write(name, "content"));
    bench.write(b"\xff", "");
    symlink("/etc/passwd", bench.path("link")).unwrap();
    bench.tree.note_input("sent.csv".into(), &[Chunk::alone(b"content").0]);
    let filenames = |bench: &Bench| bench.artifacts().into_iter().map(|file| file.filename).collect::<Vec<_>>();
    bench.save();
    let mut bench = bench.restored().unwrap();
    bench.save();
    assert_eq!(filenames(&bench), ["src/main.rs", "%FF"]);

    let unchanged = bench.artifacts().remove(0);
    bench.write("sent.csv", "edited");
    bench.save();
    assert_eq!(filenames(&bench), ["sent.csv", "src/main.rs", "%FF"]);
    assert_eq!(bench.artifacts()[1], unchanged);
}

#[test]
fn a_folder_over_a_limit_stores_nothing() {
    let bench = Bench::new();
    bench.write("a", "12345");
    bench.write("b", "");
    let save =
        |entries, bytes| bench.tree.save(bench.folder.path(), Size { entries, bytes }, &mut |_| panic!("stored"));
    assert!(matches!(save(1, 5), Err(Error::TooLarge(_))));
    assert!(matches!(save(2, 4), Err(Error::TooLarge(_))));
}

#[test]
fn a_folder_that_was_swapped_for_a_link_is_saved_and_for_a_file_is_refused() {
    let bench = Bench::new();
    bench.write("moved/a", "content");
    symlink("moved", bench.path("link")).unwrap();
    let save = |name| bench.tree.save(&bench.path(name), NO_LIMIT, &mut |_| Ok(())).map(|saved| saved.pages.len());
    assert_eq!([save("link").ok(), save("absent").ok(), save("moved/a").ok()], [Some(1), Some(0), None]);
}

#[test]
fn a_damaged_blob_fails_the_restore() {
    let mut bench = Bench::new();
    bench.write("a", "content");
    bench.save();
    bench.blobs.insert(Blob::pack(b"content").digest, Blob::pack(b"CONTENT").bytes);
    assert!(matches!(bench.restored(), Err(Error::Corrupt(_))));
}

fn entry(path: &str, kind: Kind) -> Entry {
    Entry { path: path.into(), mode: 0o644, modified: (1, 2), kind }
}

fn file(chunks: Vec<Chunk>, same_as: Option<&str>) -> Kind {
    Kind::File { chunks, same_as: same_as.map(Into::into), role: Role::Artifact }
}

fn encoded(entries: &[Entry]) -> Vec<u8> {
    paginate(entries).flat_map(|(_, raw)| raw).collect()
}

#[test]
fn a_page_cannot_reach_outside_its_folder() {
    for path in ["../a", "/a", "a/../../b", "", "a\0", &"a".repeat(4097)] {
        assert!(decode_page(&encoded(&[entry(path, Kind::Folder)])).is_err(), "{path}");
        assert!(decode_page(&encoded(&[entry("a", file(Vec::new(), Some(path)))])).is_err(), "{path}");
    }
    let mut bench = Bench::new();
    let outside = TempDir::new().unwrap();
    let link = |name, target: &Path| entry(name, Kind::Symlink { target: target.as_os_str().as_bytes().into() });
    let through_link = [file(Vec::new(), None), Kind::Folder, link("", outside.path()).kind];
    for kind in through_link {
        let mut entries = [link("a", outside.path()), entry("a/planted", kind)];
        for _ in 0..2 {
            let blob = Blob::pack(&encoded(&entries));
            bench.pages = vec![Page { digest: blob.digest, size: Size::of(&entries) }];
            bench.blobs.insert(blob.digest, blob.bytes);
            assert!(bench.restored().is_err());
            assert_eq!(outside.path().read_dir().unwrap().count(), 0);
            entries.reverse();
        }
    }
}

#[test]
fn version_1_keeps_its_form() {
    let chunk = Chunk { content: Digest([1; 32]), pack: Digest([2; 32]), offset: 3, length: 4 };
    let entries = [
        entry("d", Kind::Folder),
        entry("f", file(vec![chunk], None)),
        entry("l", Kind::Symlink { target: "f".into() }),
    ];
    let ones = "01".repeat(32);
    let twos = "02".repeat(32);
    let stored = format!("0164a403020200 0166a403020202 01 20{ones} 20{twos} 0304 0000 016ca403020201 0166");
    assert_eq!(decode_page(&hex::decode(stored.replace(' ', "")).unwrap()).unwrap(), entries);

    let root =
        format!(r#"{{"version":1,"workspace":[{{"digest":"{ones}","size":{{"entries":3,"bytes":4}}}}],"home":[]}}"#);
    assert_eq!(serde_json::from_str::<Root>(&root).unwrap().size(), Size::of(&entries));
    assert!(serde_json::from_str::<Root>(&root.replace(":1,", ":2,")).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 50, ..crate::testing::seeded() })]

    /// The edits follow each other within one tick of the file system's clock.
    #[test]
    fn a_restore_equals_the_folder_after_any_edits(edits in prop::collection::vec((0..7, "[ab](/[ab])?", "[ab](/[ab])?"), 1..25)) {
        let mut bench = Bench::new();
        for (edit, name, other) in edits {
            let path = bench.path(&name);
            let other_path = bench.path(&other);
            // An edit that makes no sense in the present state is passed over.
            let _ = match edit {
                0 | 1 => fs::write(path, other),
                2 => fs::create_dir(path),
                3 => fs::rename(path, other_path),
                4 => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(path)),
                5 => fs::hard_link(path, other_path),
                _ => symlink(other, path),
            };
            bench.save();
            let restored = bench.restored().unwrap();
            prop_assert_eq!(restored.observed(), bench.observed());
            if edit == 0 {
                bench = restored;
            }
        }
    }

    #[test]
    fn noise_never_panics_the_decoder(raw in prop::collection::vec(0u8..4, 0..60)) {
        if let Ok(entries) = decode_page(&raw) {
            prop_assert_eq!(decode_page(&encoded(&entries)).unwrap(), entries);
        }
    }
}
