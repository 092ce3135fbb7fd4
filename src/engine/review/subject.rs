//! What a permission rule's pattern is matched against.

use std::path::Path;

use crate::engine::Call;
use crate::engine::config::Config;
use crate::engine::sandbox::{self, Access};
use crate::engine::tools::Effect;

pub struct Subject {
    /// As the model wrote it. That is enough to pause a call, but not to allow it.
    pub written: String,
    /// The names of what the call would really reach. There is at least one.
    pub names: Vec<String>,
}

impl Subject {
    pub fn plain(text: &str) -> Self {
        Self { written: text.to_owned(), names: vec![text.to_owned()] }
    }

    pub fn of(config: &Config, call: &Call, effect: &Effect) -> Self {
        let argument = |field: &str| call.arguments[field].as_str().unwrap_or_default();
        let path = |field: &str| (argument(field), path_names(config, argument(field)));
        let (written, names) = match &*effect.tool {
            "bash" | "bash_start" => (argument("command"), Vec::new()),
            "bash_stdin" => (argument("chars"), Vec::new()),
            "read" | "write" | "edit" => path("file_path"),
            "ls" | "grep" | "glob" => path("path"),
            "lsp" => path("filePath"),
            "call_api" => (argument("api_name"), effect.operation_names.clone()),
            "webfetch" => (argument("url"), url::Url::parse(argument("url")).into_iter().map(String::from).collect()),
            _ => (argument("path"), Vec::new()),
        };
        if names.is_empty() { Self::plain(written.trim()) } else { Self { written: written.trim().to_owned(), names } }
    }
}

/// The path after `..`, links and aliases, from each root that holds it. None if the tool will refuse it.
fn path_names(config: &Config, written: &str) -> Vec<String> {
    let Ok(path) = sandbox::resolve(config, written, Access::Read) else { return Vec::new() };
    let under =
        |root: &Path, name: &str| Some(Path::new(name).join(path.strip_prefix(root).ok()?).display().to_string());
    let mut names: Vec<_> = match under(&config.workspace, "") {
        Some(relative) if relative.is_empty() => vec![".".to_owned()],
        Some(relative) => vec![relative],
        None => under(&config.home, "~").into_iter().chain([path.display().to_string()]).collect(),
    };
    names.extend(
        config.mounts().filter_map(|mount| under(&config.locate(&mount.path).canonicalize().ok()?, &mount.alias)),
    );
    if !path.is_dir() {
        return names;
    }
    // So that `secrets/*` also covers a search of `secrets`.
    names.iter().map(|name| name.trim_end_matches('/')).flat_map(|name| [name.to_owned(), format!("{name}/")]).collect()
}
