//! The tool `edit`. It works on bytes, so that all outside the replaced text stays as it was.

use std::io::Read;
use std::ops::Range;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;

use super::files::{BOM, PATH, STAND_IN, open_text, uses_crlf};
use super::saving::save;
use super::{Access, Tool, ToolContext, schema, with_items};

const MAX_FILE_BYTES: u64 = 32 << 20;
const OVERLAP: &str = "it overlaps another edit";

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

impl Edit {
    fn anchor(&self) -> Option<usize> {
        self.line.filter(|_| self.replace_all != Some(true))
    }
}

type Change = (Range<usize>, Vec<u8>);

fn run(context: &ToolContext, Editing { file_path, edits }: Editing) -> anyhow::Result<String> {
    let path = context.resolve(&file_path, Access::Write)?;
    let mut original = Vec::new();
    open_text(&path, &file_path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut original)?;
    ensure!(original.len() as u64 <= MAX_FILE_BYTES, "{file_path} is too large to edit");
    let has_stand_in = edits.iter().any(|edit| edit.old_str.contains(STAND_IN) || edit.new_str.contains(STAND_IN));
    ensure!(
        !has_stand_in || std::str::from_utf8(&original).is_ok(),
        "{file_path} is not UTF-8, and {STAND_IN} only stands in for its other bytes; edit the text around them"
    );
    save(&path, &edited(&original, &edits)?).with_context(|| format!("cannot write {file_path}"))?;
    Ok(format!("Made {} edit(s) in {file_path}.", edits.len()))
}

fn edited(original: &[u8], edits: &[Edit]) -> anyhow::Result<Vec<u8>> {
    ensure!(!edits.is_empty(), "edits is empty");
    let (bom, body) = original.split_at(if original.starts_with(BOM) { BOM.len() } else { 0 });
    let failed = |index: usize| format!("nothing was changed, because edit {} failed", index + 1);
    let mut planned = Vec::new();
    for (index, edit) in edits.iter().enumerate() {
        planned.push(changes(body, edit).with_context(|| failed(index))?);
    }
    let mut text = body.to_vec();
    for (index, edit) in edits.iter().enumerate() {
        // A line number refers to the file as it was, so what it found there is followed, not sought again.
        let made = match edit.anchor() {
            Some(_) => std::mem::take(&mut planned[index]),
            None => changes(&text, edit).context(OVERLAP).with_context(|| failed(index))?,
        };
        for later in (index + 1..edits.len()).filter(|later| edits[*later].anchor().is_some()) {
            for (range, _) in &mut planned[later] {
                *range = shifted(range, &made).context(OVERLAP).with_context(|| failed(later))?;
            }
        }
        let mut next = Vec::with_capacity(text.len());
        let mut copied = 0;
        for (range, replacement) in made {
            next.extend(text[copied..range.start].iter().chain(&replacement));
            copied = range.end;
        }
        next.extend(&text[copied..]);
        text = next;
    }
    Ok([bom, &text].concat())
}

/// Where `range` is once the changes are made, unless one of them reaches into it.
fn shifted(range: &Range<usize>, made: &[Change]) -> Option<Range<usize>> {
    let mut start = range.start;
    for (replaced, replacement) in made.iter().filter(|(replaced, _)| replaced.start < range.end) {
        if replaced.end > range.start {
            return None;
        }
        start = start + replacement.len() - replaced.len();
    }
    Some(start..start + range.len())
}

fn changes(text: &[u8], edit: &Edit) -> anyhow::Result<Vec<Change>> {
    ensure!(!edit.old_str.is_empty(), "old_str is empty");
    let old = edit.old_str.replace("\r\n", "\n");
    let new = edit.new_str.replace("\r\n", "\n");
    let is_crlf = uses_crlf(text);
    let change = |range: Range<usize>, new: &str| {
        let is_crlf = if text[range.clone()].contains(&b'\n') { uses_crlf(&text[range.clone()]) } else { is_crlf };
        (range, if is_crlf { new.replace('\n', "\r\n") } else { new.to_owned() }.into_bytes())
    };
    let pattern =
        regex::bytes::RegexBuilder::new(&regex::escape(&old).replace('\n', "\r?\n")).size_limit(1 << 28).build()?;
    let is_all = edit.replace_all == Some(true);
    if let Some(lines) = edit.anchor().map(|line| lines_from(text, line)).filter(|lines| !lines.is_empty()) {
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
    let found = std::str::from_utf8(&text[lines[0].start..lines.last()?.end]).ok()?;
    let mut end = lines.last()?.end;
    if old.ends_with('\n') {
        end += memchr::memchr(b'\n', &text[end..]).map_or(0, |newline| newline + 1);
    }
    Some((lines[0].start..end, indented(found, old, new)))
}

/// Gives `new` the indentation that `old` left out of the text that it `found`.
fn indented(found: &str, old: &str, new: &str) -> String {
    fn indentation(line: &str) -> &str {
        &line[..line.len() - line.trim_start().len()]
    }
    let pairs: Vec<_> = found.lines().zip(old.lines()).filter(|(line, _)| !line.trim().is_empty()).collect();
    let is_copied = |(line, wanted): &(&str, &str)| indentation(line) == indentation(wanted);
    let Some((first, later)) = pairs.split_first().filter(|_| !pairs.iter().all(is_copied)) else {
        return new.to_owned();
    };
    let lacks_only_first = later.iter().any(is_copied);
    let start = new.lines().position(|line| !line.trim().is_empty());
    // A block that starts at the margin is shifted as a whole, so that it keeps its own nesting.
    let is_at_margin =
        new.lines().find(|line| !line.trim().is_empty()).is_some_and(|line| indentation(line).is_empty());
    let lend = |(index, line): (usize, &str)| {
        let borrows = if lacks_only_first {
            is_at_margin && Some(index) == start && !is_copied(first)
        } else {
            !line.trim().is_empty() && (is_at_margin || indentation(line).is_empty())
        };
        format!("{}{line}", if borrows { indentation(first.0) } else { "" })
    };
    new.split_inclusive('\n').enumerate().map(lend).collect()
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
    fn a_loose_match_lends_only_the_indentation_that_was_left_out() {
        let file = "    if x: \n        a()\n    b()\n";
        for (old, new, expected) in [
            (
                "if x:\n        a()\n    b()",
                "if y:\n        a()\n    b()\nc()",
                "    if y:\n        a()\n    b()\nc()\n",
            ),
            ("if x:\n    a()\nb()", "if y:\n    a()\nb()", "    if y:\n        a()\n    b()\n"),
            ("    if x:\n        a()\n    b()", "if y:\n    a()\nb()", "if y:\n    a()\nb()\n"),
        ] {
            assert_eq!(after(file, &[edit(old, new, Some(1))]), expected);
        }
    }

    #[test]
    fn a_line_means_the_same_after_the_edits_before_it() {
        let file = "top\na\na\na\n";
        let second = || edit("a", "X", Some(3));
        assert_eq!(after(file, &[edit("top", "1\n2", None), second()]), "1\n2\na\nX\na\n");
        assert_eq!(after(file, &[edit("top\n", "", None), second()]), "a\nX\na\n");
        assert_eq!(after(file, &[edit("a", "a\na", Some(2)), edit("top", "t", None), second()]), "t\na\na\nX\na\n");
        assert!(after(file, &[edit("top\na\na\n", "", None), second()]).contains("edit 2 failed: it overlaps"));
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
            let bom = if has_bom { BOM } else { b"" };
            let ending = if is_crlf { "\r\n" } else { "\n" };
            let file = |middle: &str| [bom, &noise, middle.replace('\n', ending).as_bytes(), &noise].concat();
            prop_assert_eq!(edited(&file("X\nY"), &[edit("X\nY", "é\n\nZ", None)]).unwrap(), file("é\n\nZ"));
        }
    }
}
