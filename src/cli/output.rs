//! Writing to a terminal or a pipe. What an agent or a server wrote must not steer the terminal.

use std::io::{self, IsTerminal, Write};

use clap::{Args, ValueEnum};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::platform::has_escape_codes;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// The forms of a table that is worth keeping.
#[derive(Clone, Copy, ValueEnum)]
pub enum TableFormat {
    Text,
    Json,
    Csv,
}

#[derive(Args)]
pub struct Formatting {
    /// The form of the output
    #[arg(long = "output", short = 'o', value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Faint,
    Strong,
    Good,
    Warning,
    Bad,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

impl Stream {
    pub fn is_terminal(self) -> bool {
        match self {
            Self::Out => io::stdout().is_terminal(),
            Self::Err => io::stderr().is_terminal(),
        }
    }

    /// For people: control characters are taken out, also in a pipe, which often ends at a terminal.
    pub fn show(self, tone: Tone, text: &str) -> io::Result<()> {
        let is_declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        let code = match tone {
            _ if is_declined || !self.is_terminal() || !has_escape_codes() => None,
            Tone::Plain => None,
            Tone::Faint => Some(2),
            Tone::Strong => Some(1),
            Tone::Good => Some(32),
            Tone::Warning => Some(33),
            Tone::Bad => Some(31),
        };
        let text = harmless(text);
        self.write(&code.map(|code| format!("\x1b[{code}m{text}\x1b[0m")).unwrap_or(text))
    }

    fn write(self, text: &str) -> io::Result<()> {
        match self {
            Self::Out => io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
            Self::Err => io::stderr().write_all(text.as_bytes()),
        }
    }
}

/// A command's result. A pipe gets it unchanged.
pub fn print(text: &str) -> io::Result<()> {
    if Stream::Out.is_terminal() { Stream::Out.show(Tone::Plain, text) } else { Stream::Out.write(text) }
}

pub fn print_json(value: &Value) -> io::Result<()> {
    print(&format!("{value:#}\n"))
}

/// A line beside the result.
pub fn note(line: &str) {
    let _ = Stream::Err.show(Tone::Plain, &format!("{line}\n"));
}

/// For a terminal, so that the next note takes the place of a short one.
pub fn erase_last_note() {
    if has_escape_codes() {
        let _ = io::stderr().write_all(b"\x1b[A\x1b[2K");
    }
}

/// Prints `objects` as a JSON array, or as a table with a row for each.
pub fn list<const N: usize>(
    format: Format,
    objects: &[Value],
    headings: [&str; N],
    row: impl Fn(&Value) -> [String; N],
) -> io::Result<()> {
    match format {
        Format::Json => print_json(&objects.into()),
        Format::Text if objects.is_empty() => {
            note("There are none.");
            Ok(())
        }
        Format::Text => print(&table(headings, objects.iter().map(row))),
    }
}

pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let cells = |row: [String; N]| row.map(|cell| if cell.trim().is_empty() { "-".into() } else { one_line(&cell) });
    let rows: Vec<_> = [headings.map(str::to_owned)].into_iter().chain(rows).map(cells).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let padded =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())));
        format!("{}\n", padded.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

/// A row for each object, under the fields of the first.
pub fn csv(objects: &[Value]) -> anyhow::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let Some(Value::Object(first)) = objects.first() else { return Ok(String::new()) };
    writer.write_record(first.keys().cloned().map(inert))?;
    for object in objects {
        writer.write_record(first.keys().map(|key| inert(cell(&object[key]))))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// A spreadsheet would take the text for a formula.
fn inert(text: String) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text }
}

pub fn one_line(text: &str) -> String {
    harmless(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A string without its quotes, and nothing for null.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn local_time(unix_seconds: &Value) -> String {
    format_time(unix_seconds, "%F %R")
}

/// For a time that could be taken for one in another zone, such as a schedule's.
pub fn local_time_with_zone(unix_seconds: &Value) -> String {
    format_time(unix_seconds, "%F %R %Z")
}

fn format_time(unix_seconds: &Value, format: &str) -> String {
    let moment = unix_seconds.as_i64().and_then(|seconds| Timestamp::from_second(seconds).ok());
    moment.map(|moment| moment.to_zoned_datetime(TimeZone::system()).strftime(format).to_string()).unwrap_or_default()
}

pub fn seconds(milliseconds: &Value) -> String {
    milliseconds.as_f64().map(|time| format!("{:.1} s", time / 1000.0)).unwrap_or_default()
}

pub fn dollars(amount: Option<f64>) -> String {
    amount.map(|amount| format!("${amount:.4}")).unwrap_or_default()
}

/// Invisible marks could make a command that awaits approval read as another. Joiners stay, since some scripts need them.
fn harmless(text: &str) -> String {
    let shown = |letter: char| match letter {
        '\r' => None,
        '\n' | '\t' => Some(letter),
        '\u{200b}'
        | '\u{200e}'
        | '\u{200f}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{2069}'
        | '\u{e0000}'..='\u{e007f}' => Some(char::REPLACEMENT_CHARACTER),
        _ if letter.is_control() => Some(char::REPLACEMENT_CHARACTER),
        _ => Some(letter),
    };
    text.chars().filter_map(shown).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_lines_up_wide_letters_and_keeps_a_row_on_its_line() {
        let rows = [["日本語", "a\nb"], ["", "\x1b]0;x\x07"]].map(|row| row.map(str::to_owned));
        assert_eq!(table(["NAME", "TEXT"], rows), "NAME    TEXT\n日本語  a b\n-       �]0;x�\n");
    }
}
