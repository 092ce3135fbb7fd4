//! Puts a task's input files into the workspace, and tells the harness of them.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use crate::checkpoint::{self, Digest, unpack};
use crate::link::Attachment;
use crate::provider::Image;

/// A larger image is only named, since it would be held in memory to be scaled.
const MAX_IMAGE_BYTES: u64 = 64 << 20;

pub struct Placed {
    /// Relative to the workspace.
    pub path: String,
    pub image: Option<Image>,
}

pub async fn place<F: Future<Output = io::Result<Bytes>>>(
    workspace: &Path,
    files: &[Attachment],
    fetch: impl Fn(Digest) -> F,
) -> Result<Vec<Placed>, checkpoint::Error> {
    let mut placed: Vec<Placed> = Vec::new();
    fs::create_dir_all(workspace)?;
    for file in files {
        let path = free_path(workspace, &file.path, |path| placed.iter().any(|other| other.path == path));
        let target = workspace.join(&path);
        fs::create_dir_all(target.parent().unwrap_or(workspace))?;
        // Under another name until it is whole, so that a failure spoils no earlier version.
        let mut output = tempfile::NamedTempFile::new_in(workspace)?;
        let fetch = &fetch;
        let mut runs = stream::iter(file.chunks.clone())
            .map(|chunk| async move { chunk.cut_from(&unpack(chunk.pack, &fetch(chunk.pack).await?)?) })
            .buffered(2);
        while let Some(run) = runs.try_next().await? {
            output.write_all(&run)?;
        }
        let image = if file.is_image { for_model(output.path()).await? } else { None };
        output.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
        output.persist(&target).map_err(|failed| failed.error)?;
        placed.push(Placed { path, image });
    }
    Ok(placed)
}

/// `wanted`, if that replaces nothing but a file of an earlier turn and follows no link.
/// Otherwise an unused name in the workspace itself.
fn free_path(workspace: &Path, wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let kind = |path: &Path| workspace.join(path).symlink_metadata().ok().map(|metadata| metadata.file_type());
    let path = Path::new(wanted);
    let mut parents = path.ancestors().skip(1);
    if !is_taken(wanted)
        && kind(path).is_none_or(|kind| kind.is_file())
        && parents.all(|parent| kind(parent).is_none_or(|kind| kind.is_dir()))
    {
        return wanted.to_owned();
    }
    let stem = path.file_stem().unwrap_or_default().display();
    let extension = path.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
    let mut numbered = (2u64..).map(|number| format!("{stem}-{number}{extension}"));
    numbered.find(|name| kind(Path::new(name)).is_none()).expect("a folder has finitely many names")
}

/// The image as a model can take it. The file keeps its full size.
async fn for_model(file: &Path) -> io::Result<Option<Image>> {
    if file.metadata()?.len() > MAX_IMAGE_BYTES {
        return Ok(None);
    }
    let bytes = fs::read(file)?;
    Ok(tokio::task::spawn_blocking(|| Image::fit(bytes.into())).await?)
}

/// The names are JSON, so that one cannot pass for more of the prompt.
pub fn notice(placed: &[Placed]) -> Option<String> {
    let paths: Vec<_> = placed.iter().map(|file| &file.path).collect();
    (!paths.is_empty())
        .then(|| format!("The user attached these files, which are in the working directory: {}", json!(paths)))
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;
    use crate::checkpoint::Chunk;

    #[tokio::test]
    async fn a_file_replaces_only_its_earlier_version_and_follows_no_link() {
        let workspace = TempDir::new().unwrap();
        let outside = TempDir::new().unwrap();
        let inside = |name| workspace.path().join(name);
        fs::write(inside("old.txt"), "old").unwrap();
        fs::create_dir(inside("folder")).unwrap();
        std::os::unix::fs::symlink(outside.path(), inside("link")).unwrap();
        std::os::unix::fs::symlink(outside.path().join("x"), inside("x")).unwrap();

        let (chunk, blob) = Chunk::alone(b"new");
        let files = ["old.txt", "old.txt", "folder", "link/a.csv", "x", "deep/er/b"].map(|path| Attachment {
            path: path.into(),
            chunks: vec![chunk],
            is_image: false,
        });
        let placed = place(workspace.path(), &files, |_| std::future::ready(Ok(blob.bytes.clone()))).await.unwrap();

        let paths: Vec<_> = placed.iter().map(|file| file.path.as_str()).collect();
        assert_eq!(paths, ["old.txt", "old-2.txt", "folder-2", "a-2.csv", "x-2", "deep/er/b"]);
        assert!(paths.into_iter().all(|path| fs::read(inside(path)).unwrap() == b"new"));
        assert_eq!(outside.path().read_dir().unwrap().count(), 0);
    }
}
