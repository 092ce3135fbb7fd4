//! Small string helpers.

use std::borrow::Cow;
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

/// `text` without its middle, if it has more than `max_chars` characters.
pub fn without_middle(text: &str, max_chars: usize) -> String {
    let length = text.chars().count();
    if length <= max_chars {
        return text.to_owned();
    }
    let at = |chars: usize| text.char_indices().nth(chars).map_or(text.len(), |(index, _)| index);
    let head = &text[..at(max_chars / 2)];
    let tail = &text[at(length - max_chars / 2)..];
    format!("{head}\n[… {} characters left out …]\n{tail}", length - max_chars / 2 * 2)
}

/// `json` with U+FFFD in the place of each escape that is half of a surrogate pair. JavaScript writes
/// those for a string that was cut inside a character, and Rust's and providers' parsers refuse them.
pub fn mend_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let unit_at = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut mended = Cow::Borrowed(json);
    let mut next = 0;
    while let Some(at) = json.get(next..).and_then(|rest| memchr::memchr(b'\\', rest)).map(|offset| next + offset) {
        next = match unit_at(at) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(at + 6), Some(0xDC00..=0xDFFF)) => at + 12,
            Some(0xD800..=0xDFFF) => {
                mended.to_mut()[at..at + 6].copy_from_slice(b"\\ufffd");
                at + 6
            }
            _ => at + 2,
        };
    }
    mended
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

/// A Kubernetes quantity's size, near enough to compare. Not a number if it is malformed.
pub fn quantity(quantity: &str) -> f64 {
    let scale =
        |prefix: char, base: f64| "KMGTPE".find(prefix.to_ascii_uppercase()).map(|index| base.powi(index as i32 + 1));
    let (number, suffix) = quantity.split_at(quantity.trim_end_matches(char::is_alphabetic).len());
    let factor = match suffix.chars().collect::<Vec<_>>()[..] {
        [] => Some(1.0),
        ['m'] => Some(0.001),
        [prefix] => scale(prefix, 1000.0),
        [prefix, 'i'] => scale(prefix, 1024.0),
        _ => None,
    };
    number.parse().unwrap_or(f64::NAN) * factor.unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_javascript_string_is_read(units in prop::collection::vec(prop::sample::select(vec![0x5C, 0x75, 0xE9, 0xD83D, 0xDE00]), 0..12)) {
            let escape = |unit: &u16| match unit {
                0x5C => "\\\\".to_owned(),
                0x75 => "u".to_owned(),
                unit => format!("\\u{unit:04x}"),
            };
            let json = format!("\"{}\"", units.iter().map(escape).collect::<String>());
            let read: String = serde_json::from_slice(&mend_surrogates(json.as_bytes())).unwrap();
            prop_assert_eq!(read, String::from_utf16_lossy(&units));
        }
    }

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
