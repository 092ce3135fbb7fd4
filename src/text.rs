//! Small string helpers.

use std::error::Error;

/// `text` cut to at most `max_bytes`, ending in an ellipsis if anything was cut.
pub fn clip(text: &str, max_bytes: usize) -> String {
    const ELLIPSIS: &str = "…";
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(max_bytes.saturating_sub(ELLIPSIS.len()));
    format!("{}{ELLIPSIS}", &text[..end])
}

/// The text of a file as an editor saved it: without its byte order mark, and with `\n` ending its lines.
pub fn from_saved(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n")
}

/// The innermost cause of `error`, which for a network failure is the part worth reading.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// Whether `text` is `pattern`, in which `*` stands for anything.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, more)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = more.rsplit_once('*').unwrap_or(("", more));
    let between = text.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    between.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// An allow-list, each entry of which may have `*` in it.
#[derive(Clone, Debug, Default, serde::Deserialize, PartialEq, serde::Serialize)]
pub struct Patterns(Vec<String>);

impl Patterns {
    pub fn matches(&self, text: &str) -> bool {
        self.0.iter().any(|pattern| matches(pattern, text))
    }
}

impl std::fmt::Display for Patterns {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.0.is_empty() { formatter.write_str("none") } else { write!(formatter, "only {}", self.0.join(", ")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_anything_and_nothing_else_does() {
        assert!(matches("*", "") && matches("a*c*e", "abcde") && matches("*.b", "a.a.b"));
        assert!(!matches("a*a", "a") && !matches("a.b", "axb") && !matches("a*c*c", "abc"));
    }

    #[test]
    fn clips_on_a_character_boundary() {
        assert_eq!(clip("ééé", 6), "ééé");
        assert_eq!(clip("éééé", 6), "é…");
    }
}
