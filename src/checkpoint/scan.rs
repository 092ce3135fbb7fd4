//! Lists a folder in sorted order, following no link but one in the folder's own place.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::artifact::{is_support_marker, is_support_name};
use super::{Error, Size, at};

pub(super) struct Found {
    pub path: PathBuf,
    pub metadata: Metadata,
    pub is_support: bool,
}

/// Gives back the permissions that were lent to read an agent's own locked files.
#[derive(Default)]
pub(super) struct Loans(Vec<(PathBuf, Permissions)>);

impl Loans {
    pub fn borrow(&mut self, path: &Path, metadata: &Metadata, bits: u32) -> io::Result<()> {
        if metadata.mode() & bits != bits {
            fs::set_permissions(path, Permissions::from_mode(metadata.mode() | bits))?;
            self.0.push((path.to_owned(), metadata.permissions()));
        }
        Ok(())
    }
}

impl Drop for Loans {
    fn drop(&mut self) {
        for (path, permissions) in self.0.drain(..).rev() {
            let _ = fs::set_permissions(path, permissions);
        }
    }
}

/// Folders, symbolic links and files, each folder before its content. Sockets and pipes mean
/// nothing without their processes, and are left out.
pub(super) fn scan(root: &Path, limit: Size, loans: &mut Loans) -> Result<Vec<Found>, Error> {
    let mut found = Vec::new();
    let mut pending = match fs::metadata(root) {
        Ok(metadata) => {
            children(root, &Found { path: PathBuf::new(), metadata, is_support: false }, loans).map_err(at(root))?
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(at(root)(error).into()),
        // The agent has removed the folder itself.
        _ => Vec::new(),
    };
    while let Some(next) = pending.pop() {
        if next.metadata.is_dir() {
            pending.extend(children(root, &next, loans).map_err(at(&next.path))?);
        }
        found.push(next);
        if (found.len() + pending.len()) as u64 > limit.entries {
            return Err(Error::TooLarge(limit));
        }
    }
    Ok(found)
}

/// In reverse order, for a stack.
fn children(root: &Path, parent: &Found, loans: &mut Loans) -> io::Result<Vec<Found>> {
    let folder = root.join(&parent.path);
    loans.borrow(&folder, &parent.metadata, 0o500)?;
    let mut named = Vec::new();
    for child in fs::read_dir(folder)? {
        let child = child?;
        let metadata = child.metadata()?;
        if metadata.is_dir() || metadata.is_file() || metadata.is_symlink() {
            named.push((child.file_name(), metadata));
        }
    }
    named.sort_unstable_by(|(a, _), (b, _)| b.cmp(a));
    let is_marked = !parent.path.as_os_str().is_empty() && named.iter().any(|(name, _)| is_support_marker(name));
    let found = |(name, metadata): (std::ffi::OsString, _)| Found {
        is_support: parent.is_support || is_marked || is_support_name(&name),
        path: parent.path.join(name),
        metadata,
    };
    Ok(named.into_iter().map(found).collect())
}
