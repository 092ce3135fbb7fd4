//! The tools `read` and `write`.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::saving::save;
use super::{Access, MAX_OUTPUT_CHARS, Tool, ToolContext, schema};

pub const BOM: &[u8] = b"\xEF\xBB\xBF";
/// What a model sees in place of bytes that are not UTF-8.
pub const STAND_IN: char = char::REPLACEMENT_CHARACTER;
pub const PATH: (&str, &str, &str) =
    ("file_path", "string", "Relative to the workspace, or starting with ~/ or a mount's @alias.");

pub fn tools() -> [Tool; 2] {
    let reading = [PATH, ("offset?", "integer", "The first line, from 1."), ("limit?", "integer", "How many lines.")];
    [
        Tool::blocking("read", "Reads a text file. Each line comes after its number and a tab, which are not part of the file. A long file comes in parts.", schema(&reading), read).read_only(),
        Tool::blocking("write", "Creates a file with its folders, or replaces all of its content. To change part of a file, use edit.", schema(&[PATH, ("content", "string", "The whole text.")]), write),
    ]
}

#[derive(Deserialize)]
struct Reading {
    file_path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

/// Refuses what is not a plain file, since opening a pipe could wait for ever.
pub fn open_text(path: &Path, name: &str) -> anyhow::Result<BufReader<File>> {
    ensure!(path.metadata().with_context(|| format!("cannot read {name}"))?.is_file(), "{name} is not a file");
    let mut file = BufReader::new(File::open(path).with_context(|| format!("cannot read {name}"))?);
    ensure!(!file.fill_buf()?.contains(&0), "{name} is a binary file");
    Ok(file)
}

fn read(context: &ToolContext, reading: Reading) -> anyhow::Result<String> {
    let mut has_foreign_bytes = false;
    let lines = numbered_lines(context, reading, &mut has_foreign_bytes)?;
    if !has_foreign_bytes {
        return Ok(lines);
    }
    Ok(format!(
        "[The file is not UTF-8: {STAND_IN} stands in for other bytes. Change it with edit, which keeps them.]\n{lines}"
    ))
}

fn numbered_lines(context: &ToolContext, reading: Reading, has_foreign_bytes: &mut bool) -> anyhow::Result<String> {
    let Reading { file_path, offset, limit } = reading;
    let mut file = open_text(&context.resolve(&file_path, Access::Read)?, &file_path)?;
    let first = offset.unwrap_or(1).max(1);
    let mut output = String::new();
    let mut room = MAX_OUTPUT_CHARS;
    for passed in 0..first - 1 {
        ensure!(file.skip_until(b'\n')? > 0 && !context.cancel.is_cancelled(), "{file_path} has only {passed} lines");
    }
    for number in first.. {
        let mut line = Vec::new();
        if file.by_ref().take(4 * MAX_OUTPUT_CHARS as u64).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let text = String::from_utf8_lossy(line.strip_prefix(BOM).filter(|_| number == 1).unwrap_or(&line));
        let shown = format!("{number}\t{}\n", text.trim_end_matches(['\r', '\n']));
        let length = shown.chars().count();
        if number == first && length > room {
            let start: String = shown.chars().take(room).collect();
            // The cut itself may have split a character.
            *has_foreign_bytes = std::str::from_utf8(&line).is_err_and(|error| error.error_len().is_some());
            return Ok(format!("{start}\n[The line is cut. Read on with offset {}.]", number + 1));
        }
        if length > room || limit.is_some_and(|limit| limit > 0 && number - first >= limit) {
            return Ok(format!("{output}[There is more. Read on with offset {number}.]"));
        }
        *has_foreign_bytes |= std::str::from_utf8(&line).is_err();
        room -= length;
        output += &shown;
    }
    Ok(if output.is_empty() { format!("[{file_path} has {} lines.]", first - 1) } else { output })
}

#[derive(Deserialize)]
struct Writing {
    file_path: String,
    content: String,
}

/// A model sees neither a file's BOM nor its line endings, so a file that it replaces keeps both.
fn write(context: &ToolContext, Writing { file_path, mut content }: Writing) -> anyhow::Result<String> {
    let path = context.resolve(&file_path, Access::Write)?;
    ensure!(path.is_file() || !path.exists(), "{file_path} is not a file");
    ensure!(
        !content.contains(STAND_IN) || !std::fs::read(&path).is_ok_and(|old| std::str::from_utf8(&old).is_err()),
        "{file_path} is not UTF-8, and this would store {STAND_IN} in place of its other bytes; use edit, which keeps them"
    );
    if let Ok(mut old) = open_text(&path, &file_path) {
        let start = old.fill_buf()?;
        if uses_crlf(start) && !content.contains('\r') {
            content = content.replace('\n', "\r\n");
        }
        if start.starts_with(BOM) && !content.starts_with('\u{feff}') {
            content.insert(0, '\u{feff}');
        }
    }
    let written = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| save(&path, content.as_bytes()));
    written.with_context(|| format!("cannot write {file_path}"))?;
    Ok(format!("Wrote {} bytes to {file_path}.", content.len()))
}

pub fn uses_crlf(bytes: &[u8]) -> bool {
    memchr::memmem::find_iter(bytes, b"\r\n").count() * 2 > memchr::memchr_iter(b'\n', bytes).count()
}
