//! Turns a prompt that starts with `/name` into the skill of that name. The runner does this itself, since CLIs
//! differ in whether they can, and take other names for commands of their own.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::engine::REPOSITORY_SKILLS;
use crate::text::from_saved;

/// A longer skill is not quoted, and the agent is told to read it.
const MAX_QUOTED_BYTES: usize = 256 * 1024;

/// A folder of skills.
pub struct Source {
    pub folder: PathBuf,
    /// The folder, as the agent's tools take it.
    pub shown: String,
    /// A link that leads out of this is not followed.
    pub boundary: PathBuf,
}

pub fn of_repository(workspace: &Path) -> impl Iterator<Item = Source> {
    let source =
        |folder: &str| Source { folder: workspace.join(folder), shown: folder.into(), boundary: workspace.to_owned() };
    REPOSITORY_SKILLS.map(source).into_iter()
}

/// `None` unless `prompt` starts with the name of a skill. The first source that has it wins.
pub fn expand(prompt: &str, sources: impl IntoIterator<Item = Source>) -> Option<String> {
    let command = prompt.trim_start().strip_prefix('/')?;
    let (name, arguments) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    if !name.starts_with(char::is_alphanumeric) || name.contains('/') {
        return None;
    }
    let (folder, document) =
        sources.into_iter().find_map(|source| Some((format!("{}/{name}", source.shown), read(&source, name)?)))?;
    let skill = match document.len() > MAX_QUOTED_BYTES {
        true => "Read its SKILL.md, and follow it.".to_owned(),
        false => {
            let text = from_saved(&document).replace("$ARGUMENTS", arguments.trim());
            format!("Follow its SKILL.md, which is:\n\n<skill>\n{}\n</skill>", text.trim())
        }
    };
    Some(format!("The user runs the skill '{name}', whose files are in {folder}. {skill}\n\nThe user says:\n{prompt}"))
}

fn read(source: &Source, name: &str) -> Option<Vec<u8>> {
    let file = source.folder.join(name).join("SKILL.md").canonicalize().ok()?;
    let mut bytes = Vec::new();
    if !file.is_file() || !file.starts_with(source.boundary.canonicalize().ok()?) {
        return None;
    }
    File::open(file).ok()?.take(MAX_QUOTED_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;

    fn with_skills(skills: &[(&str, &str)]) -> TempDir {
        let workspace = TempDir::new().unwrap();
        for (folder, text) in skills {
            fs::create_dir_all(workspace.path().join(folder)).unwrap();
            fs::write(workspace.path().join(folder).join("SKILL.md"), text).unwrap();
        }
        workspace
    }

    #[test]
    fn a_skill_is_quoted_with_its_arguments_and_the_prompt_is_kept() {
        let workspace = with_skills(&[
            (".agents/skills/notes", "\u{feff}For $ARGUMENTS.\r\nEnd"),
            (".claude/skills/notes", "other"),
        ]);
        let expanded = expand("/notes  v1 $ARGUMENTS\n", of_repository(workspace.path())).unwrap();
        assert!(expanded.contains("in .agents/skills/notes.") && expanded.contains(">\nFor v1 $ARGUMENTS.\nEnd\n<"));
        assert!(expanded.ends_with("\n/notes  v1 $ARGUMENTS\n"));
    }

    #[test]
    fn any_other_slash_is_text() {
        let workspace = with_skills(&[(".claude/skills/notes", "a"), (".claude", "b")]);
        let outside = with_skills(&[("", "c")]);
        std::os::unix::fs::symlink(outside.path(), workspace.path().join(".claude/skills/linked")).unwrap();
        let expands = |prompt| expand(prompt, of_repository(workspace.path())).is_some();
        assert!(expands("/notes") && expands(" /notes\nmore"));
        for text in
            ["/", "/ notes", "/clear", "/notes/", "/notes.txt", "/note", "/..", "//notes", "see /notes", "/linked"]
        {
            assert!(!expands(text), "{text}");
        }
    }

    #[test]
    fn a_long_skill_is_named_and_not_cut() {
        let workspace = with_skills(&[(".claude/skills/long", &"x".repeat(MAX_QUOTED_BYTES + 1))]);
        let expanded = expand("/long", of_repository(workspace.path())).unwrap();
        assert!(expanded.contains("Read its SKILL.md") && !expanded.contains("xx"));
    }
}
