//! What the workspace's projects tell an agent, and for the grant `code` how they are built and tested.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::config::Config;
use super::sandbox::{Access, resolve};
use crate::text::{clip, from_saved};

struct Stack {
    name: &'static str,
    /// File names, or endings that start with a dot.
    markers: &'static [&'static str],
    build: &'static str,
    test: &'static str,
    /// What the marker's lines about versions contain.
    versions: &'static [&'static str],
}

const fn stack(
    name: &'static str,
    markers: &'static [&'static str],
    [build, test]: [&'static str; 2],
    versions: &'static [&'static str],
) -> Stack {
    Stack { name, markers, build, test, versions }
}

const STACKS: [Stack; 11] = [
    stack("Maven", &["pom.xml"], ["mvn -q compile", "mvn -q test"], &["<java.version>", "<maven.compiler."]),
    stack(
        "Gradle",
        &["build.gradle", "build.gradle.kts"],
        ["gradle assemble", "gradle test"],
        &["sourceCompatibility", "languageVersion", "jvmToolchain"],
    ),
    stack(
        "Node",
        &["package.json"],
        ["npm run build --if-present", "npm test"],
        &["\"node\":", "\"packageManager\":", "\"typescript\":"],
    ),
    stack("Go", &["go.mod"], ["go build ./...", "go test ./..."], &["go 1."]),
    stack(
        "Python",
        &["pyproject.toml", "setup.py", "requirements.txt"],
        ["python -m compileall -q .", "python -m pytest"],
        &["requires-python", "python_requires"],
    ),
    stack("Rust", &["Cargo.toml"], ["cargo build", "cargo test"], &["edition", "rust-version"]),
    stack("Cangjie", &["cjpm.toml"], ["cjpm build", "cjpm test"], &["cjc-version"]),
    stack(
        "CMake",
        &["CMakeLists.txt"],
        ["cmake -B build && cmake --build build", "ctest --test-dir build"],
        &["cmake_minimum_required", "CXX_STANDARD "],
    ),
    stack("Flutter", &["pubspec.yaml"], ["flutter analyze", "flutter test"], &["sdk: \"", "sdk: '", "sdk: ^"]),
    stack("PHP", &["composer.json"], ["composer install", "vendor/bin/phpunit"], &["\"php\":"]),
    stack(".NET", &[".csproj", ".fsproj", ".sln"], ["dotnet build", "dotnet test"], &["<TargetFramework"]),
];
const MAX_FOLDERS: usize = 64;

/// The first of these that says anything is the project's instructions.
const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const MAX_INSTRUCTION_BYTES: usize = 64 * 1024;

/// The part of the system prompt that holds the project's instructions, if it has any.
pub fn instructions(config: &Config) -> Option<String> {
    INSTRUCTION_FILES.into_iter().find_map(|name| {
        // A link must not bring in what the tools could not read, and a pipe would never end.
        let path = resolve(config, name, Access::Read).ok().filter(|path| path.is_file())?;
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(MAX_INSTRUCTION_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
        let rest = if bytes.len() > MAX_INSTRUCTION_BYTES { "\n[The file goes on. Read the rest of it.]" } else { "" };
        let text = from_saved(&bytes);
        let advice = "Follow them, unless the user or the instructions above say otherwise.";
        (!text.trim().is_empty())
            .then(|| format!("# The project's instructions\nThese are from {name}. {advice}\n\n{}{rest}", text.trim()))
    })
}

/// Rewrites `CODE.md` and returns what the system prompt says of it, if the workspace has a project.
pub fn survey(config: &Config) -> Option<String> {
    let folders =
        names(&config.workspace).into_iter().filter(|name| !name.starts_with('.') && !super::tools::is_skipped(name));
    let folders = folders.filter(|name| config.workspace.join(name).is_dir()).take(MAX_FOLDERS);
    let sections: String =
        [".".to_owned()].into_iter().chain(folders).map(|folder| describe(&config.workspace, &folder)).collect();
    if sections.is_empty() {
        return None;
    }
    let path = config.harness_home().join("CODE.md");
    let text = format!("# Projects in this workspace\n{sections}");
    let is_there = std::fs::read(&path).is_ok_and(|old| old == text.as_bytes())
        || super::session::replace_file(&path, text.as_bytes()).is_ok();
    let name = format!("{}/CODE.md", config.harness_home_name());
    let is_readable = is_there && resolve(config, &name, Access::Read).is_ok();
    let advice = "The project's own instructions, scripts and lock files come first.";
    Some(if is_readable {
        format!("# Project\nRead {name} before you build or test: it has the usual commands and the versions. {advice}")
    } else {
        format!("{text}{advice}")
    })
}

fn names(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).take(2000).collect();
    names.sort();
    names
}

fn describe(workspace: &Path, folder: &str) -> String {
    let files = names(&workspace.join(folder));
    let section = |stack: &Stack| {
        let marks = |file: &str, marker: &str| file == marker || (marker.starts_with('.') && file.ends_with(marker));
        let file = stack.markers.iter().find_map(|marker| files.iter().find(|file| marks(file, marker)))?;
        let path = Some(workspace.join(folder).join(file)).filter(|path| path.is_file())?;
        let manifest = std::fs::read_to_string(path).unwrap_or_default();
        let versions = manifest.lines().filter(|line| stack.versions.iter().any(|sign| line.contains(sign))).take(4);
        let versions: String = versions.map(|line| format!("- Version: `{}`\n", clip(line.trim(), 120))).collect();
        Some(format!(
            "\n## {} in {folder} ({file})\n- Build: `{}`\n- Test: `{}`\n{versions}",
            stack.name, stack.build, stack.test
        ))
    };
    STACKS.iter().filter_map(section).collect()
}
