//! Unpacks a project's zip or tar. Only plain files and folders inside the root are written, so no link can be followed.

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, ensure};

use crate::checkpoint::Size;
use crate::link::is_in_dependency_folder;

const UNREADABLE: &str = "The body is no whole zip or tar archive. A tar may be compressed with gzip or zstd";

enum Member<'a> {
    Folder,
    File {
        mode: u32,
        content: &'a mut dyn Read,
    },
    /// A link, a device or a pipe.
    Other,
}

struct Unpacker<'a> {
    root: &'a Path,
    limit: Size,
    written: Size,
    skipped: u64,
}

/// Returns how many members it left out.
pub fn unpack(archive: &Path, root: &Path, limit: Size) -> anyhow::Result<u64> {
    let mut unpacker = Unpacker { root, limit, written: Size::default(), skipped: 0 };
    let mut file = BufReader::new(File::open(archive)?);
    match file.fill_buf()? {
        [b'P', b'K', 3 | 5, 4 | 6, ..] => unpacker.add_zip(file)?,
        [0x1f, 0x8b, ..] => unpacker.add_tar(flate2::bufread::MultiGzDecoder::new(file))?,
        [0x28, 0xb5, 0x2f, 0xfd, ..] => unpacker.add_tar(zstd::Decoder::with_buffer(file)?)?,
        _ => unpacker.add_tar(file)?,
    }
    ensure!(unpacker.written.entries + unpacker.skipped > 0, "The archive is empty.");
    Ok(unpacker.skipped)
}

impl Unpacker<'_> {
    fn add_zip(&mut self, file: BufReader<File>) -> anyhow::Result<()> {
        let mut archive = zip::ZipArchive::new(file).context(UNREADABLE)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index).context("A member of the zip cannot be read")?;
            // Many programs write UTF-8 without saying so, and some on Windows write backslashes.
            let name = match str::from_utf8(entry.name_raw()) {
                Ok(name) => name.replace('\\', "/"),
                Err(_) => entry.name()?.replace('\\', "/"),
            };
            let member = if entry.is_symlink() {
                Member::Other
            } else if name.ends_with('/') {
                Member::Folder
            } else {
                Member::File { mode: entry.unix_mode().unwrap_or_default(), content: &mut entry }
            };
            self.add(&name, member)?;
        }
        Ok(())
    }

    fn add_tar(&mut self, stream: impl Read) -> anyhow::Result<()> {
        for entry in tar::Archive::new(stream).entries().context(UNREADABLE)? {
            // The library's own message would quote the bytes that it took for a header.
            let mut entry = entry.ok().context(UNREADABLE)?;
            let kind = entry.header().entry_type();
            let name = String::from_utf8(entry.path_bytes().into_owned());
            let member = match kind {
                // git puts its commit's id there.
                tar::EntryType::XGlobalHeader => continue,
                _ if name.is_err() => Member::Other,
                tar::EntryType::Directory => Member::Folder,
                tar::EntryType::Regular | tar::EntryType::Continuous | tar::EntryType::GNUSparse => {
                    Member::File { mode: entry.header().mode().unwrap_or_default(), content: &mut entry }
                }
                _ => Member::Other,
            };
            self.add(&name.unwrap_or_default(), member)?;
        }
        Ok(())
    }

    fn add(&mut self, name: &str, member: Member<'_>) -> anyhow::Result<()> {
        let names: Vec<_> = name.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        // What macOS adds to an archive. It would also hide a wrapping folder.
        if names.iter().any(|name| matches!(*name, "__MACOSX" | ".DS_Store") || name.starts_with("._")) {
            return Ok(());
        }
        let escapes = name.starts_with('/') || names.contains(&"..") || name.contains('\0');
        if escapes || is_in_dependency_folder(name) || matches!(member, Member::Other) {
            self.skipped += u64::from(!matches!(member, Member::Folder));
            // It shows that a folder beside it wraps nothing. The operator leaves it out.
            if let Some(top) = names.first().filter(|top| !escapes && is_in_dependency_folder(top)) {
                fs::create_dir_all(self.root.join(top))?;
            }
            return Ok(());
        }
        let path = self.root.join(names.join("/"));
        let written = match member {
            Member::File { mode, content } => self.write(&path, mode, content),
            Member::Folder | Member::Other => fs::create_dir_all(&path),
        };
        written.with_context(|| format!("'{name}' cannot be unpacked"))?;
        self.written.entries += 1;
        let Size { bytes, entries } = self.limit;
        ensure!(!self.written.exceeds(self.limit), "The archive holds more than {bytes} bytes or {entries} files.");
        Ok(())
    }

    fn write(&mut self, path: &Path, mode: u32, content: &mut dyn Read) -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(self.root))?;
        let mut file = File::create(path)?;
        self.written.bytes += io::copy(&mut content.take(self.limit.bytes - self.written.bytes + 1), &mut file)?;
        file.set_permissions(Permissions::from_mode(if mode & 0o100 == 0 { 0o644 } else { 0o755 }))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const ROOMY: Size = Size { entries: 100, bytes: 1000 };

    fn zip_of(names: &[&str]) -> Vec<u8> {
        let mut zip = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
        for name in names {
            zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(b"content").unwrap();
        }
        zip.add_symlink("link", "/etc/passwd", zip::write::SimpleFileOptions::default()).unwrap();
        zip.finish().unwrap().into_inner()
    }

    /// The paths of the files that it wrote, and how many it skipped.
    fn unpacked(archive: &[u8], limit: Size) -> anyhow::Result<(Vec<String>, u64)> {
        let folder = tempfile::tempdir().unwrap();
        let [file, root] = ["archive", "root"].map(|name| folder.path().join(name));
        fs::write(&file, archive).unwrap();
        let skipped = unpack(&file, &root, limit)?;
        let walk = ignore::WalkBuilder::new(folder.path()).standard_filters(false).sort_by_file_path(Path::cmp).build();
        let files = walk.flatten().map(ignore::DirEntry::into_path).filter(|path| !path.is_dir() && *path != file);
        Ok((files.map(|path| path.strip_prefix(&root).unwrap().display().to_string()).collect(), skipped))
    }

    #[test]
    fn only_the_projects_own_files_land_whichever_system_packed_them() {
        let names = ["./a", "src\\größe.py", "../out", "/abs", "x/../../out", "node_modules/m/i.js", "__MACOSX/._a"];
        assert_eq!(unpacked(&zip_of(&names), ROOMY).unwrap(), (vec!["a".into(), "src/größe.py".into()], 5));
    }

    #[test]
    fn a_bad_archive_is_refused_with_its_cause() {
        let whole = zip_of(&["a", "b"]);
        for (archive, limit, cause) in [
            (&b""[..], ROOMY, "empty"),
            (&[b'x'; 600][..], ROOMY, "no whole zip or tar"),
            (&whole[..whole.len() - 30], ROOMY, "no whole zip or tar"),
            (&whole[..], Size { bytes: 10, ..ROOMY }, "more than 10 bytes"),
            (&zip_of(&["a", "a/b"])[..], ROOMY, "'a/b' cannot be unpacked"),
        ] {
            let error = unpacked(archive, limit).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
