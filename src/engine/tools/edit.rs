//! The tool `edit`. It works on bytes, so that all outside the replaced text stays as it was.

use std::io::Read;
use std::ops::Range;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;

use super::files::{BOM, PATH, open_text, uses_crlf};
use super::{Access, Tool, ToolContext, schema, with_items};

const MAX_FILE_BYTES: u64 = 32 << 20;

pub fn tool() -> Tool {
    let edit = schema(&[
        ("old_str", "string", "The text to replace, copied exactly and without line numbers."),
        ("new_str", "string", "What takes its place."),
        ("old_StrStartLine?", "integer", "The line on which old_str starts. Without it, old_str must be unique."),
        ("replace_all?", "boolean", "Replace every occurrence."),
    ]);
    let parameters =
        with_items(schema(&[PATH, ("edits", "object[]", "Each refers to the file as it is now.")]), "edits", edit);
    Tool::blocking(
        "edit",
        "Replaces text in a file that you have read. Either all edits are made or none. Line endings follow the file.",
        parameters,
        run,
    )
}

#[derive(Deserialize)]
struct Editing {
    file_path: String,
    edits: Vec<Edit>,
}

#[derive(Default, Deserialize)]
struct Edit {
    old_str: String,
    new_str: String,
    #[serde(rename = "old_StrStartLine")]
    line: Option<usize>,
    replace_all: Option<bool>,
}

type Change = (Range<usize>, Vec<u8>);

fn run(context: &ToolContext, Editing { file_path, edits }: Editing) -> anyhow::Result<String> {
    let (path, mut original) = (context.resolve(&file_path, Access::Write)?, Vec::new());
    open_text(&path, &file_path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut original)?;
    ensure!(original.len() as u64 <= MAX_FILE_BYTES, "{file_path} is too large to edit");
    std::fs::write(&path, edited(&original, &edits)?).with_context(|| format!("cannot write {file_path}"))?;
    Ok(format!("Made {} edit(s) in {file_path}.", edits.len()))
}

fn edited(original: &[u8], edits: &[Edit]) -> anyhow::Result<Vec<u8>> {
    ensure!(!edits.is_empty(), "edits is empty");
    let (bom, body) = original.split_at(if original.starts_with(BOM) { BOM.len() } else { 0 });
    let failed = |index: usize| format!("nothing was changed, because edit {} failed", index + 1);
    let mut order: Vec<_> = edits.iter().enumerate().collect();
    for (index, edit) in &order {
        changes(body, edit).with_context(|| failed(*index))?;
    }
    if edits.iter().all(|edit| edit.line.is_some()) {
        order.sort_by_key(|(_, edit)| std::cmp::Reverse(edit.line));
    }
    let mut text = body.to_vec();
    for (index, edit) in order {
        let (mut next, mut copied) = (Vec::with_capacity(text.len()), 0);
        for (range, replacement) in
            changes(&text, edit).context("it overlaps another edit").with_context(|| failed(index))?
        {
            next.extend(text[copied..range.start].iter().chain(&replacement));
            copied = range.end;
        }
        next.extend(&text[copied..]);
        text = next;
    }
    Ok([bom, &text].concat())
}

fn changes(text: &[u8], edit: &Edit) -> anyhow::Result<Vec<Change>> {
    ensure!(!edit.old_str.is_empty(), "old_str is empty");
    let (old, new) = (edit.old_str.replace("\r\n", "\n"), edit.new_str.replace("\r\n", "\n"));
    let is_crlf = uses_crlf(text);
    let change = |range: Range<usize>, new: &str| {
        let is_crlf = if text[range.clone()].contains(&b'\n') { uses_crlf(&text[range.clone()]) } else { is_crlf };
        (range, if is_crlf { new.replace('\n', "\r\n") } else { new.to_owned() }.into_bytes())
    };
    let pattern =
        regex::bytes::RegexBuilder::new(&regex::escape(&old).replace('\n', "\r?\n")).size_limit(1 << 28).build()?;
    let is_all = edit.replace_all == Some(true);
    if let Some(lines) =
        edit.line.filter(|_| !is_all).map(|line| lines_from(text, line)).filter(|lines| !lines.is_empty())
    {
        if let Some(found) = pattern.find_at(text, lines[0].start).filter(|found| found.start() <= lines[0].end) {
            return Ok(vec![change(found.range(), &new)]);
        }
        if let Some((range, new)) = loosely(text, &lines, &old, &new) {
            return Ok(vec![change(range, &new)]);
        }
    }
    let found: Vec<_> = pattern.find_iter(text).map(|found| change(found.range(), &new)).collect();
    match found.len() {
        0 => bail!("old_str was not found; read the file again and copy the text exactly"),
        count if count > 1 && !is_all => {
            bail!("old_str occurs {count} times; give its line or more context, or set replace_all")
        }
        _ => Ok(found),
    }
}

/// The lines from the one of this number on, without their endings.
fn lines_from(text: &[u8], number: usize) -> Vec<Range<usize>> {
    let ranges = text.split_inclusive(|byte| *byte == b'\n').scan(0, |next, line| {
        let start = std::mem::replace(next, *next + line.len());
        let content = line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line));
        Some(start..start + content.len())
    });
    ranges.skip(number.saturating_sub(1)).collect()
}

/// Matches whole lines whatever their white space, which covers lines that differ only at their ends.
fn loosely(text: &[u8], lines: &[Range<usize>], old: &str, new: &str) -> Option<(Range<usize>, String)> {
    let lines = lines.get(..old.lines().count())?;
    let is_alike = |(line, wanted): (&Range<usize>, &str)| {
        std::str::from_utf8(&text[line.clone()]).is_ok_and(|line| line.split_whitespace().eq(wanted.split_whitespace()))
    };
    if old.trim().is_empty() || !lines.iter().zip(old.lines()).all(is_alike) {
        return None;
    }
    let first = std::str::from_utf8(&text[lines[0].clone()]).ok()?;
    let indentation = &first[..first.len() - first.trim_start().len()];
    // A block that starts at the margin is shifted as a whole, so that it keeps its own nesting.
    let is_at_margin = !new.starts_with([' ', '\t']);
    let lend = |line: &str| {
        let borrows = !line.trim().is_empty() && (is_at_margin || !line.starts_with([' ', '\t']));
        format!("{}{line}", if borrows { indentation } else { "" })
    };
    let mut end = lines.last()?.end;
    if old.ends_with('\n') {
        end += memchr::memchr(b'\n', &text[end..]).map_or(0, |newline| newline + 1);
    }
    Some((lines[0].start..end, new.split_inclusive('\n').map(lend).collect()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn edit(old: &str, new: &str, line: Option<usize>) -> Edit {
        Edit { old_str: old.into(), new_str: new.into(), line, ..Edit::default() }
    }

    fn after(text: &str, edits: &[Edit]) -> String {
        edited(text.as_bytes(), edits)
            .map_or_else(|error| format!("{error:#}"), |text| String::from_utf8(text).unwrap())
    }

    #[test]
    fn a_line_picks_the_occurrence_and_forgives_white_space() {
        assert_eq!(after("a\na\na\n", &[edit("a", "b\nb", Some(1)), edit("a", "c", Some(3))]), "b\nb\na\nc\n");
        assert_eq!(after("\tif  x:\n\t\ty\nz", &[edit("if x:\n y\n", "if q:\n\tr\n", Some(1))]), "\tif q:\n\t\tr\nz");
        assert_eq!(after("a\nb\n", &[edit("b", "c", Some(9))]), "a\nc\n");
        assert_eq!(after("a a", &[Edit { replace_all: Some(true), ..edit("a", "$0b", None) }]), "$0b $0b");
    }

    #[test]
    fn a_failure_names_its_edit() {
        assert!(
            after("a a b", &[edit("b", "c", None), edit("a", "c", None)])
                .contains("edit 2 failed: old_str occurs 2 times")
        );
        assert!(
            after("a", &[edit("a", "b", None), edit("b", "c", None)]).contains("edit 2 failed: old_str was not found")
        );
        assert!(after("ab", &[edit("ab", "c", None), edit("b", "d", None)]).contains("overlaps"));
        assert!(after("a", &[edit("", "b", None)]).contains("empty"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 60, ..crate::testing::seeded() })]

        #[test]
        fn all_other_bytes_stay(noise in prop::collection::vec(prop::sample::select(b"a \r\n\xFF\xE9".to_vec()), 0..20), has_bom: bool, is_crlf: bool) {
            let (bom, ending) = (if has_bom { BOM } else { b"" }, if is_crlf { "\r\n" } else { "\n" });
            let file = |middle: &str| [bom, &noise, middle.replace('\n', ending).as_bytes(), &noise].concat();
            prop_assert_eq!(edited(&file("X\nY"), &[edit("X\nY", "é\n\nZ", None)]).unwrap(), file("é\n\nZ"));
        }
    }
}
