//! `uhpctl files`.

use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use reqwest::Method;
use serde_json::Value;

use super::client::Client;
use super::connection::Target;
use super::output::{self, Formatting, Stream, cell, local_time};
use super::{items, lookup, platform, text};

#[derive(Args)]
pub struct Options {
    /// A session's id, or the name or the id of one of its tasks
    id: String,
    /// Files to print, or with --to to download [default: list them all]
    names: Vec<String>,
    /// Download into this folder, all files unless some are named
    #[arg(long, value_name = "FOLDER")]
    to: Option<PathBuf>,
    /// Replace files that are there already
    #[arg(long, requires = "to")]
    force: bool,
    #[command(flatten)]
    formatting: Formatting,
}

pub async fn fetch(client: &Client, target: &Target, options: Options) -> anyhow::Result<()> {
    let session_id = lookup::session_id(client, target, &options.id).await?;
    let listing = client.get(&["sessions", &session_id, "files"]).await?;
    let all = items(&listing["files"]);
    let named = |name: &String| {
        all.iter().rfind(|file| file["filename"] == *name).with_context(|| format!("the session has no file '{name}'"))
    };
    let chosen: Vec<_> = options.names.iter().map(named).collect::<Result<_, _>>()?;
    match &options.to {
        None if chosen.is_empty() => {
            output::list(options.formatting.format, all, ["NAME", "BYTES", "CREATED"], |file| {
                [cell(&file["filename"]), cell(&file["bytes"]), local_time(&file["created_at"])]
            })?
        }
        None => {
            for file in chosen {
                print(client, file).await?;
            }
        }
        Some(folder) => {
            for file in if chosen.is_empty() { all.iter().collect() } else { chosen } {
                let name = text(&file["filename"]);
                let path =
                    save(client, file, folder, options.force).await.with_context(|| format!("cannot save '{name}'"))?;
                output::print(&format!("{}\n", output::one_line(&path.display().to_string())))?;
            }
        }
    }
    Ok(())
}

async fn print(client: &Client, file: &Value) -> anyhow::Result<()> {
    if !Stream::Out.is_terminal() {
        return download(client, file, &mut io::stdout()).await;
    }
    let mut bytes = Vec::new();
    download(client, file, &mut bytes).await?;
    Ok(output::print(&String::from_utf8(bytes).ok().context("it is not text; use --to, or a pipe")?)?)
}

/// A download that breaks off leaves nothing under the file's name.
async fn save(client: &Client, file: &Value, folder: &Path, replaces: bool) -> anyhow::Result<PathBuf> {
    let path = place(folder, text(&file["filename"]))?;
    ensure!(replaces || path.symlink_metadata().is_err(), "{} exists; --force replaces it", path.display());
    let parent = path.parent().unwrap_or(folder);
    std::fs::create_dir_all(parent)?;
    let mut partial = platform::new_file_in(parent)?;
    download(client, file, &mut partial).await?;
    partial.persist(&path)?;
    Ok(path)
}

/// The name is the agent's, so it must stay inside `folder`.
fn place(folder: &Path, name: &str) -> anyhow::Result<PathBuf> {
    let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    ensure!(is_inside && !name.is_empty(), "its name leads out of the folder");
    ensure!(Path::new(name).iter().all(platform::is_plain_name), "this system takes no file of that name");
    let mut way = Path::new(name).ancestors().skip(1).filter(|step| !step.as_os_str().is_empty());
    ensure!(!way.any(|step| folder.join(step).is_symlink()), "its name leads through a symbolic link");
    Ok(folder.join(name))
}

/// Not by its `download_url`, which could send the key to another host.
async fn download(client: &Client, file: &Value, sink: &mut impl Write) -> anyhow::Result<()> {
    let path = ["containers", text(&file["container_id"]), "files", text(&file["id"]), "content"];
    let mut answer = client.send(client.request(Method::GET, &path, &[])).await?;
    while let Some(chunk) = answer.chunk().await.context("the download broke off")? {
        sink.write_all(&chunk)?;
    }
    Ok(sink.flush()?)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_file_stays_inside_its_folder() {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink("/", folder.path().join("link")).unwrap();
        assert_eq!(place(folder.path(), "a/..b").unwrap(), folder.path().join("a/..b"));
        for name in ["", "/a", "../a", "a/../../b", "link/a", "link/a/b"] {
            assert!(place(folder.path(), name).is_err(), "{name}");
        }
    }
}
