//! The end of what the CLI has written to its standard error, for a turn that fails.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::link::MAX_STDERR_BYTES;

/// More than is reported, so that a secret which reaches into the report is still whole when it is hidden.
const KEPT_BYTES: usize = 4 * MAX_STDERR_BYTES;

#[derive(Clone, Default)]
pub struct Tail(Arc<Mutex<String>>);

impl Tail {
    pub fn push(&self, line: &[u8]) {
        let mut text = self.0.lock();
        text.extend([&*String::from_utf8_lossy(line), "\n"]);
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
    fn no_cut_leaves_a_part_of_a_secret() {
        let tail = Tail::default();
        let hide = |text: String| text.replace("SECRET\nVALUE", "é");
        for line in ["SECRET", "VALUE", &"x".repeat(20)].iter().cycle().take(30_000) {
            tail.push(line.as_bytes());
        }
        let text = tail.take(hide);
        assert!((4000..=MAX_STDERR_BYTES).contains(&text.len()) && text.chars().all(|letter| "xé\n".contains(letter)));
        assert_eq!(tail.take(hide), "");
    }
}
