//! Keeps parts of the workspace outside it, to put them back after a command.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempDir;

/// When a file or its metadata last changed, by the file system's clock. No program can set it.
pub type Changed = (i64, i64);

pub fn changed(path: &Path) -> Option<Changed> {
    path.symlink_metadata().ok().map(|metadata| (metadata.ctime(), metadata.ctime_nsec()))
}

/// The file system's clock, which lags behind the system's.
pub fn now() -> io::Result<Changed> {
    tempfile::tempfile()?.metadata().map(|metadata| (metadata.ctime(), metadata.ctime_nsec()))
}

pub struct Originals {
    workspace: PathBuf,
    /// Has the original of each entry under its index, unless there was none.
    store: TempDir,
    /// Each path, and for one that was left in place, when it had last changed.
    entries: Vec<(PathBuf, Option<Changed>)>,
}

impl Originals {
    /// The store is beside the workspace, where no checkpoint looks and a move costs nothing.
    pub fn new(workspace: &Path) -> io::Result<Self> {
        let store = TempDir::new_in(workspace.parent().unwrap_or(workspace))?;
        Ok(Self { workspace: workspace.to_owned(), store, entries: Vec::new() })
    }

    /// Moves away whatever is at `path`, or stands where one of its folders should be. A link is never followed.
    pub fn make_room(&mut self, path: &Path) -> io::Result<()> {
        let is_folder = |part: &&Path| self.workspace.join(part).symlink_metadata().is_ok_and(|found| found.is_dir());
        let parts: Vec<_> = path.ancestors().filter(|part| !part.as_os_str().is_empty()).collect();
        let obstacle = parts.into_iter().rev().find(|part| !is_folder(part)).unwrap_or(path);
        if self.entries.iter().any(|(known, _)| obstacle.starts_with(known)) {
            return Ok(());
        }
        match fs::rename(self.workspace.join(obstacle), self.slot(self.entries.len())) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => self.entries.push((obstacle.to_owned(), None)),
        }
        Ok(())
    }

    /// Copies a file or a link, or notes that there is none. Anything else is passed over.
    pub fn copy(&mut self, path: &Path) -> io::Result<()> {
        let source = self.workspace.join(path);
        let slot = self.slot(self.entries.len());
        let changed = changed(&source);
        match source.symlink_metadata() {
            Ok(found) if found.is_symlink() => symlink(source.read_link()?, slot)?,
            Ok(found) if found.is_file() => _ = fs::copy(&source, slot)?,
            Ok(_) => return Ok(()),
            Err(_) => {}
        }
        self.entries.push((path.to_owned(), changed));
        Ok(())
    }

    /// Puts back all that it can, and returns the first error.
    pub fn restore(self) -> io::Result<()> {
        let results: Vec<_> = (0..self.entries.len()).rev().map(|index| self.restore_entry(index)).collect();
        results.into_iter().collect()
    }

    fn restore_entry(&self, index: usize) -> io::Result<()> {
        let ((path, was_changed), slot) = (&self.entries[index], self.slot(index));
        let target = self.workspace.join(path);
        if was_changed.is_some() && *was_changed == changed(&target) {
            return Ok(());
        }
        let restored = remove(&target).and_then(|()| {
            let Ok(original) = slot.symlink_metadata() else { return Ok(()) };
            fs::create_dir_all(target.parent().unwrap_or(&self.workspace))?;
            fs::rename(&slot, &target)?;
            // Or a build tool would keep what it has made of the other version.
            if original.is_file() {
                let _ = File::open(&target).and_then(|file| file.set_modified(SystemTime::now()));
            }
            Ok(())
        });
        restored.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
    }

    fn slot(&self, index: usize) -> PathBuf {
        self.store.path().join(index.to_string())
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    fn contents(root: &Path) -> BTreeMap<PathBuf, String> {
        let describe = |path: &Path| match path.read_link() {
            Ok(target) => format!("link to {}", target.display()),
            Err(_) => fs::read_to_string(path).unwrap_or_else(|_| "folder".into()),
        };
        let walk = ignore::WalkBuilder::new(root).standard_filters(false).build().flatten();
        walk.map(|entry| (entry.path().to_owned(), describe(entry.path()))).collect()
    }

    fn write(path: &Path, text: &str) -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text))
    }

    fn folders() -> (TempDir, PathBuf, PathBuf) {
        let root = TempDir::new().unwrap();
        let [workspace, outside] = ["workspace", "outside"].map(|name| root.path().join(name));
        [&workspace, &outside].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
        (root, workspace, outside)
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn files_are_laid_over_anything_and_leave_no_trace(
            made in prop::collection::vec(("[ab](/[ab]){0,2}", any::<bool>()), 0..6),
            laid in prop::collection::btree_set("[ab](/[ab]){0,2}", 1..4),
        ) {
            let (root, workspace, outside) = folders();
            for (path, is_link) in made {
                let path = workspace.join(path);
                let _ = fs::create_dir_all(path.parent().unwrap());
                let _ = if is_link { symlink(&outside, path) } else { write(&path, "the agent's") };
            }
            let laid: Vec<_> = laid.iter().filter(|path| !laid.iter().any(|other| other.starts_with(&format!("{path}/")))).collect();
            let before = contents(root.path());
            let outside_before = contents(&outside);

            let mut originals = Originals::new(&workspace).unwrap();
            for path in &laid {
                originals.make_room(Path::new(path)).unwrap();
                write(&workspace.join(path), path).unwrap();
            }
            for path in laid {
                prop_assert_eq!(&fs::read_to_string(workspace.join(path)).unwrap(), path);
            }
            prop_assert_eq!(contents(&outside), outside_before);
            originals.restore().unwrap();
            prop_assert_eq!(contents(root.path()), before);
        }
    }

    #[test]
    fn copies_come_back_where_they_were_changed() {
        let (root, workspace, _) = folders();
        let inside = |name: &str| workspace.join(name);
        ["kept", "edited", "in/removed"].into_iter().for_each(|name| write(&inside(name), name).unwrap());
        symlink("kept", inside("link")).unwrap();
        let before = contents(root.path());
        let kept = changed(&inside("kept"));
        let mut originals = Originals::new(&workspace).unwrap();
        for name in ["kept", "edited", "in/removed", "link", "absent"] {
            originals.copy(Path::new(name)).unwrap();
        }
        // Past a tick of the file system's clock.
        std::thread::sleep(std::time::Duration::from_millis(20));
        fs::remove_dir_all(inside("in")).and_then(|()| fs::remove_file(inside("link"))).unwrap();
        ["edited", "link", "absent"].into_iter().for_each(|name| write(&inside(name), "other").unwrap());

        originals.restore().unwrap();
        assert_eq!((contents(root.path()), changed(&inside("kept"))), (before, kept));
    }
}
