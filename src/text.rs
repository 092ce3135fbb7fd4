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

/// The innermost cause of `error`, which for a network failure is the part worth reading.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clips_on_a_character_boundary() {
        assert_eq!(clip("ééé", 6), "ééé");
        assert_eq!(clip("éééé", 6), "é…");
    }
}
