//! The end of what the CLI has written to its standard error, for a turn that fails.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::link::MAX_STDERR_BYTES;

/// More than is reported, so that a secret which reaches into the report is still whole when it is hidden.
const KEPT_BYTES: usize = 4 * MAX_STDERR_BYTES;

/// Parts of lines that CLIs print on every run, and that would be taken for the cause of a failure.
const NOISE: [&str; 4] = [
    "could not find bubblewrap",
    "ExperimentalWarning:",
    "DeprecationWarning:",
    "to show where the warning was created",
];

/// A line without the codes that are meant for a terminal. `None` if it says nothing.
pub fn readable(line: &[u8]) -> Option<String> {
    let line = anstream::adapter::strip_str(&String::from_utf8_lossy(line)).to_string();
    let is_noise = line.trim().is_empty() || NOISE.iter().any(|noise| line.contains(noise));
    (!is_noise).then(|| line.trim_end().to_owned())
}

#[derive(Clone, Default)]
pub struct Tail(Arc<Mutex<String>>);

impl Tail {
    pub fn push(&self, line: &str) {
        let mut text = self.0.lock();
        text.extend([line, "\n"]);
        if text.len() > 2 * KEPT_BYTES {
            *text = last(&text, KEPT_BYTES).to_owned();
        }
    }

    pub fn take(&self, hide_secrets: impl FnOnce(String) -> String) -> String {
        let text = hide_secrets(std::mem::take(&mut *self.0.lock()));
        last(text.trim_end(), MAX_STDERR_BYTES).to_owned()
    }
}

fn last(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_loses_its_escape_codes_and_noise_is_dropped() {
        assert_eq!(readable(b"\x1b]0;title\x07\x1b[2K\x1b[31mERROR\x1b[0m no key\r").unwrap(), "ERROR no key");
        for noise in [&b"\x1b[2m\x1b[0m "[..], b"\x1b[31mERROR\x1b[0m Codex could not find bubblewrap on PATH."] {
            assert_eq!(readable(noise), None);
        }
    }

    #[test]
    fn no_cut_leaves_a_part_of_a_secret() {
        let tail = Tail::default();
        let hide = |text: String| text.replace("SECRET\nVALUE", "é");
        for line in ["SECRET", "VALUE", &"x".repeat(20)].iter().cycle().take(30_000) {
            tail.push(line);
        }
        let text = tail.take(hide);
        assert!((4000..=MAX_STDERR_BYTES).contains(&text.len()) && text.chars().all(|letter| "xé\n".contains(letter)));
        assert_eq!(tail.take(hide), "");
    }
}
