//! Replaces a user's file so that a failure leaves the old content, not half of the new.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

/// `path` must be free of symbolic links, or the link itself would be replaced.
pub fn save(path: &Path, content: &[u8]) -> io::Result<()> {
    // Opened first, since a rename would also replace a file that may not be written.
    let mut file = match File::options().write(true).open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return std::fs::write(path, content),
        file => file?,
    };
    let old = file.metadata()?;
    // A rename would part a file from its other hard links.
    if old.nlink() == 1 {
        match replace(path, content, &old) {
            Err(error) if forbids_replacing(&error) => {}
            result => return result,
        }
    }
    file.write_all(content)?;
    file.set_len(content.len() as u64)
}

fn replace(path: &Path, content: &[u8], old: &Metadata) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(content)?;
    let new = draft.as_file().metadata()?;
    if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
        fchown(draft.as_file(), Some(old.uid()), Some(old.gid()))?;
    }
    draft.as_file().set_permissions(old.permissions())?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}

/// The folder is closed to us, the file is another user's, or it is a mount point.
fn forbids_replacing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy)
}
