//! Installs a turn's skills and plugins, and finds out which of its MCP servers answer.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures::future::join_all;
use serde_json::json;

use super::adapter::{Place, StdioServer};
use super::launcher::Launcher;
use super::skill_prompt::{self, Source};
use super::uplink::Uplink;
use crate::checkpoint::{self, Digest, unpack};
use crate::link::{
    AdapterKind, BundleFile, EngineMountKind, Frame, Package, PackageFiles, ServerKind, StoredFolder, ToolServer,
    Toolset,
};
use crate::text::from_saved;

/// For a CLI that has no folder of its own for skills.
const SKILLS_DIR: &str = ".uhp/skills";
const PLUGIN_DATA_DIR: &str = ".uhp/plugin-data";

#[derive(Default)]
pub struct Installer {
    installed: Option<Toolset>,
    /// The skill folders that this runner or an earlier one made, and no others, are its to remove.
    pub skills: Vec<String>,
    answering: HashSet<String>,
}

/// Where the packs of stored skills and plugins come from.
#[derive(Clone, Copy)]
pub enum Packs<'a> {
    Broker(&'a Uplink),
    /// In base64, as a warm Pod is sent them.
    Given(&'a BTreeMap<Digest, String>),
}

impl Packs<'_> {
    async fn get(self, digest: Digest) -> io::Result<Bytes> {
        match self {
            Self::Broker(uplink) => uplink.fetch(digest).await,
            Self::Given(packs) => {
                let pack = packs.get(&digest).ok_or_else(|| io::Error::other("the Pod has no session yet"))?;
                BASE64_STANDARD.decode(pack).map(Bytes::from).map_err(io::Error::other)
            }
        }
    }
}

impl Installer {
    /// Returns the servers to give the CLI. One that is dead is left out, reported, and tried again
    /// for the next turn.
    pub async fn fit(
        &mut self,
        launcher: &Launcher,
        uplink: &Uplink,
        doubted: HashSet<String>,
    ) -> Result<Vec<StdioServer>, checkpoint::Error> {
        let turn = &uplink.turn;
        let setup = &turn.order.prompt.setup;
        self.install(setup, launcher, Packs::Broker(uplink)).await?;
        if launcher.profile.skills_dir.is_none() && !self.skills.is_empty() {
            let files: Vec<_> =
                self.skills.iter().map(|name| skills_dir(launcher).join(name).join("SKILL.md")).collect();
            turn.instruct(format!(
                "You have these skills. Read one before you start on work that its name suggests: {}",
                json!(files)
            ));
        }

        self.answering.retain(|name| !doubted.contains(name));
        let report = |name, why| _ = turn.journal.append(&Frame::ServerDown { name, why });
        Ok(self.answering_servers(setup, launcher, report).await)
    }

    /// Probes the servers that are not known to answer, and tells `report` the name and the fault of each dead one.
    pub async fn answering_servers(
        &mut self,
        setup: &Toolset,
        launcher: &Launcher,
        report: impl Fn(String, String),
    ) -> Vec<StdioServer> {
        let mut servers: Vec<_> = setup.servers.iter().map(|server| command(server, &launcher.place)).collect();
        let untried: Vec<_> = servers.iter().filter(|server| !self.answering.contains(&server.name)).collect();
        for (server, answer) in untried.iter().zip(join_all(untried.iter().map(|server| launcher.probe(server))).await)
        {
            match answer {
                Ok(()) => _ = self.answering.insert(server.name.clone()),
                Err(why) => report(server.name.clone(), why),
            }
        }
        servers.retain(|server| self.answering.contains(&server.name));
        servers
    }

    pub async fn install(
        &mut self,
        setup: &Toolset,
        launcher: &Launcher,
        packs: Packs<'_>,
    ) -> Result<(), checkpoint::Error> {
        if self.installed.as_ref() == Some(setup) {
            return Ok(());
        }
        (self.installed, self.answering) = (None, HashSet::new());
        let place = &launcher.place;
        let skills_dir = skills_dir(launcher);
        for name in self.skills.drain(..).filter(|name| !name.contains('/') && !name.trim_matches('.').is_empty()) {
            let _ = fs::remove_dir_all(skills_dir.join(name));
        }
        let _ = fs::remove_dir_all(&place.plugins);
        for skill in &setup.skills {
            self.skills.push(skill.name.clone());
            write(&skills_dir.join(&skill.name), "", &files(skill, packs).await?)?;
        }
        for plugin in &setup.plugins {
            let files = files(plugin, packs).await?;
            write(&place.plugins.join(&plugin.name), "", &files)?;
            fs::create_dir_all(plugin_data(place, &plugin.name))?;
            for skill in &plugin.skills {
                self.skills.push(skill.clone());
                write(&skills_dir.join(skill), &format!("skills/{skill}/"), &files)?;
            }
        }
        self.installed = Some(setup.clone());
        Ok(())
    }
}

/// Where `/name` looks for a skill: among the harness's, and then among the repository's.
pub fn skill_sources(launcher: &Launcher, setup: &Toolset) -> Vec<Source> {
    let source = |folder: PathBuf, shown: String| Source { boundary: folder.clone(), folder, shown };
    // The built-in engine's tools take no absolute paths.
    let is_builtin = launcher.profile.adapter == AdapterKind::Builtin;
    let shown = if is_builtin { "@skills".to_owned() } else { skills_dir(launcher).display().to_string() };
    let mounts =
        setup.engine.iter().flat_map(|engine| &engine.mounts).filter(|mount| mount.kind == EngineMountKind::Skills);
    let mounted =
        mounts.map(|mount| source(mount.path.clone().into(), format!("@{}", mount.alias.trim_start_matches('@'))));
    let installed = source(skills_dir(launcher), shown);
    [installed].into_iter().chain(mounted).chain(skill_prompt::of_repository(&launcher.place.workspace)).collect()
}

fn skills_dir(launcher: &Launcher) -> PathBuf {
    launcher.place.home.join(launcher.profile.skills_dir.as_deref().unwrap_or(SKILLS_DIR))
}

async fn files(package: &Package, packs: Packs<'_>) -> Result<Vec<BundleFile>, checkpoint::Error> {
    let chunks = match &package.files {
        PackageFiles::Inline(files) => return Ok(files.clone()),
        PackageFiles::Stored(chunks) => chunks,
    };
    let mut json = Vec::new();
    for chunk in chunks {
        json.extend_from_slice(&chunk.cut_from(&unpack(chunk.pack, &packs.get(chunk.pack).await?)?)?);
    }
    let StoredFolder::V1 { files } = serde_json::from_slice(&json).map_err(io::Error::from)?;
    Ok(files)
}

/// Writes the files under `prefix`. A package carries no modes, so programs are told by their start.
pub fn write(folder: &Path, prefix: &str, files: &[BundleFile]) -> io::Result<()> {
    for file in files {
        let Some(path) = file.path.strip_prefix(prefix).map(|path| folder.join(path)) else { continue };
        let bytes = for_unix(&path, file.bytes().unwrap_or_default());
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(&path, &bytes)?;
        if bytes.starts_with(b"#!") || bytes.starts_with(b"\x7fELF") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        }
    }
    Ok(())
}

/// Undoes what Windows editors do to the files whose first bytes matter: a CLI looks there for a skill's
/// front matter, and the kernel for a script's interpreter. Any other file may be data, and stays as it is.
fn for_unix(path: &Path, bytes: Vec<u8>) -> Vec<u8> {
    if path.ends_with("SKILL.md") {
        return from_saved(&bytes).into_bytes();
    }
    // A script may be in any encoding, and have a binary payload.
    let unmarked = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let lines = unmarked.split_inclusive(|byte| *byte == b'\n');
    let is_crlf = lines.clone().next().is_some_and(|first| first.ends_with(b"\r\n"));
    let is_windows_script = unmarked.starts_with(b"#!") && (is_crlf || unmarked.len() < bytes.len());
    if !is_windows_script {
        return bytes;
    }
    lines.flat_map(|line| line.strip_suffix(b"\r\n").map_or([line, &[]], |text| [text, b"\n"]).concat()).collect()
}

fn plugin_data(place: &Place, plugin: &str) -> PathBuf {
    place.home.join(PLUGIN_DATA_DIR).join(plugin)
}

/// Every server is a run of this program, since stdio is the one transport that every CLI has.
fn command(server: &ToolServer, place: &Place) -> StdioServer {
    let url = format!("{}/mcp/{}", place.relay_url, server.name);
    let args = match &server.kind {
        ServerKind::Http => vec!["mcp-http".into(), url],
        ServerKind::Sse => vec!["mcp-sse".into(), url],
        ServerKind::Process { plugin, command, args, env, cwd } => {
            let [root, data] =
                [place.plugins.join(plugin), plugin_data(place, plugin)].map(|path| path.display().to_string());
            let expand = |text: &String| text.replace("${PLUGIN_ROOT}", &root).replace("${PLUGIN_DATA}", &data);
            let mut env: BTreeMap<_, _> = env.iter().map(|(name, value)| (name.clone(), expand(value))).collect();
            env.extend([("PLUGIN_ROOT".to_owned(), root.clone()), ("PLUGIN_DATA".to_owned(), data.clone())]);
            let process = super::shim::Process {
                command: command.strip_prefix("./").map_or_else(|| command.clone(), |path| format!("{root}/{path}")),
                args: args.iter().map(expand).collect(),
                cwd: Path::new(&root).join(cwd.as_ref().map(expand).unwrap_or_default()),
                env,
            };
            // In hexadecimal, since CLIs expand variables in a server's arguments.
            vec!["mcp-process".into(), hex::encode(json!(process).to_string())]
        }
    };
    StdioServer { name: server.name.clone(), command: place.runner.clone(), args }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn installed(path: &str, content: &str) -> String {
        String::from_utf8(for_unix(Path::new(path), content.into())).unwrap()
    }

    #[test]
    fn skills_and_scripts_from_windows_are_installed_as_clean_ones() {
        assert_eq!(installed("a/SKILL.md", "\u{feff}---\r\nname: 潮\n---\r\n"), "---\nname: 潮\n---\n");
        for script in ["#!/bin/sh\r\nls\r\n", "\u{feff}#!/bin/sh\nls\n", "\u{feff}#!/bin/sh\r\nls\n"] {
            assert_eq!(installed("go", script), "#!/bin/sh\nls\n");
        }
    }

    #[test]
    fn data_and_a_unix_scripts_payload_keep_their_bytes() {
        for content in ["\u{feff}a;b\r\n", "#!/bin/sh\nexit\npayload\r\n", ""] {
            assert_eq!(installed("other", content), content);
        }
    }
}
