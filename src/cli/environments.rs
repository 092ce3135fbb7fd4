//! `uhpctl environments`.

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::{Args, Subcommand};
use reqwest::{Method, header};
use serde_json::{Value, json};

use super::client::Client;
use super::output::{self, Formatting, Stream, Tone, cell, local_time};
use super::{items, text};
use crate::link::is_in_dependency_folder;

const POLL_PERIOD: Duration = Duration::from_millis(500);

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    formatting: Formatting,
}

#[derive(Subcommand)]
enum Action {
    /// List the tenant's environments, which is also what no subcommand does
    List(Formatting),
    /// Make an empty environment
    Create {
        name: String,
        /// How the project is run, for the agent
        #[arg(long, value_name = "TEXT")]
        entry: Option<String>,
        /// Install this Python package. May be repeated
        #[arg(long, value_name = "SPEC")]
        pip: Vec<String>,
        /// Install this Node.js package. May be repeated
        #[arg(long, value_name = "SPEC")]
        npm: Vec<String>,
        /// Unpack this Debian package. May be repeated
        #[arg(long, value_name = "SPEC")]
        apt: Vec<String>,
    },
    /// Add a project's files to the source
    Import {
        environment: String,
        /// A folder, a zip or tar archive, or a repository's URL
        from: String,
        /// The repository's branch or tag
        #[arg(long = "ref", value_name = "REF")]
        start: Option<String>,
        /// Delete the files that it lacks
        #[arg(long)]
        replace: bool,
    },
    /// List the source
    Files {
        environment: String,
        #[command(flatten)]
        formatting: Formatting,
    },
    /// Build the next version and show its log. Fails if the build does
    Build { environment: String },
    /// Show a build's log
    Logs {
        environment: String,
        /// [default: the latest]
        version: Option<u64>,
    },
    /// List the versions that are kept
    Versions {
        environment: String,
        #[command(flatten)]
        formatting: Formatting,
    },
    /// Give new sessions another version
    #[command(visible_alias = "rollback")]
    Activate { environment: String, version: u64 },
    /// Delete an environment with all of its versions
    Delete { environment: String },
}

pub async fn manage(client: &Client, options: Options) -> anyhow::Result<()> {
    match options.action.unwrap_or(Action::List(options.formatting)) {
        Action::List(Formatting { format }) => {
            let listing = client.get(&["environments"]).await?;
            let row = |each: &Value| ["slug", "status", "version", "mount", "id"].map(|field| cell(&each[field]));
            output::list(format, items(&listing["environments"]), ["NAME", "STATUS", "VERSION", "MOUNT", "ID"], row)?;
        }
        Action::Create { name, entry, pip, npm, apt } => {
            let body = json!({"name": name, "entry": entry.unwrap_or_default(), "packages": {"pip": pip, "npm": npm, "apt": apt}});
            let made = client.post(&["environments"], &body).await?;
            output::print(&format!("{} created\n", cell(&made["slug"])))?;
        }
        Action::Import { environment, from, start, replace } => {
            let done = import(client, &id(client, &environment).await?, &from, start, replace).await?;
            output::print(&format!("{} files written, {} left out\n", cell(&done["written"]), cell(&done["skipped"])))?;
        }
        Action::Files { environment, formatting } => {
            let listing = client.get(&["environments", &id(client, &environment).await?, "files"]).await?;
            let files: Vec<_> =
                items(&listing["entries"]).iter().filter(|entry| entry["dir"] != true).cloned().collect();
            let row = |file: &Value| [cell(&file["path"]), cell(&file["bytes"]), local_time(&file["mtime"])];
            output::list(formatting.format, &files, ["PATH", "BYTES", "MODIFIED"], row)?;
        }
        Action::Build { environment } => {
            let id = id(client, &environment).await?;
            let build = client.call(Method::POST, &["environments", &id, "build"], &[]).await?;
            follow(client, &id, &cell(&build["version"])).await?;
        }
        Action::Logs { environment, version } => {
            let id = id(client, &environment).await?;
            let latest = client.get(&["environments", &id]).await?["latestVersion"].as_u64();
            let version = version.or(latest).with_context(|| format!("{environment} has never been built"))?;
            follow(client, &id, &version.to_string()).await?;
        }
        Action::Versions { environment, formatting } => {
            let listing = client.get(&["environments", &id(client, &environment).await?, "versions"]).await?;
            let headings = ["VERSION", "STATUS", "STARTED", "PACKAGES", "BYTES"];
            output::list(formatting.format, items(&listing["versions"]), headings, |each| {
                let [version, status, packages, bytes] =
                    ["version", "status", "packages", "bytes"].map(|field| cell(&each[field]));
                let status = if each["version"] == listing["active"] { "active".into() } else { status };
                [version, status, local_time(&each["started_at"]), packages, bytes]
            })?;
        }
        Action::Activate { environment, version } => {
            let path = ["environments", &id(client, &environment).await?, "versions", &version.to_string(), "activate"];
            client.call(Method::POST, &path, &[]).await?;
            output::print(&format!("version {version} is active\n"))?;
        }
        Action::Delete { environment } => {
            client.call(Method::DELETE, &["environments", &id(client, &environment).await?], &[]).await?;
            output::print(&format!("{environment} deleted\n"))?;
        }
    }
    Ok(())
}

/// Other servers take only ids, so a slug is looked up.
pub async fn id(client: &Client, name: &str) -> anyhow::Result<String> {
    let listing = client.get(&["environments"]).await?;
    let with = |field: &str| items(&listing["environments"]).iter().find(|each| each[field] == name);
    let found = ["id", "slug", "name"].into_iter().find_map(with);
    Ok(text(&found.with_context(|| format!("there is no environment '{name}'"))?["id"]).to_owned())
}

async fn import(client: &Client, id: &str, from: &str, start: Option<String>, replace: bool) -> anyhow::Result<Value> {
    let query = [("replace", if replace { "1" } else { "" })];
    let request = client.request(Method::POST, &["environments", id, "import"], &query);
    if from.starts_with("https://") || from.starts_with("http://") {
        let git = start.map_or(json!({"url": from}), |start| json!({"url": from, "ref": start}));
        return client.json(request.json(&json!({"git": git, "replace": replace}))).await;
    }
    ensure!(start.is_none(), "--ref needs a repository's URL");
    let path = Path::new(from);
    let archive = if path.is_dir() { pack(path) } else { std::fs::File::open(path) };
    let archive = tokio::fs::File::from_std(archive.with_context(|| format!("cannot read {from}"))?);
    client.json(request.header(header::CONTENT_TYPE, "application/octet-stream").body(archive)).await
}

/// A tar of the folder, without what a build would leave out. The server strips the one folder that wraps it.
fn pack(root: &Path) -> io::Result<std::fs::File> {
    let mut archive = tar::Builder::new(tempfile::tempfile()?);
    archive.follow_symlinks(false);
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in root.join(&folder).read_dir()? {
            let entry = entry?;
            let name = entry.file_name();
            let kind = entry.file_type()?;
            if name == ".git" || is_in_dependency_folder(&name.to_string_lossy()) {
                continue;
            }
            if kind.is_dir() || kind.is_file() || kind.is_symlink() {
                archive.append_path_with_name(entry.path(), Path::new("project").join(&folder).join(&name))?;
            }
            folders.extend(kind.is_dir().then(|| folder.join(name)));
        }
    }
    let mut file = archive.into_inner()?;
    file.flush()?;
    file.rewind().map(|()| file)
}

async fn follow(client: &Client, id: &str, version: &str) -> anyhow::Result<()> {
    let mut shown = String::new();
    loop {
        let build = client.get(&["environments", id, "builds", version]).await?;
        let is_running = build["status"] == "building";
        let log = text(&build["log"]).trim_end();
        match log.strip_prefix(&shown) {
            Some(new) => Stream::Out.show(Tone::Plain, new)?,
            // A long log loses its start, and then only its final state is shown.
            None if is_running => {}
            None => Stream::Out.show(Tone::Plain, &format!("\n{log}"))?,
        }
        if log.starts_with(&shown) {
            log.clone_into(&mut shown);
        }
        if !is_running {
            output::print("\n")?;
            ensure!(build["status"] == "ready", "version {version} failed: {}", text(&build["error"]));
            output::note(&format!("Version {version} is ready."));
            return Ok(());
        }
        tokio::time::sleep(POLL_PERIOD).await;
    }
}
