//! A list of items, as people save it.

use crate::crd::{Item, MAX_ITEMS};
use crate::text::from_saved;

/// More than a ConfigMap can hold without aliases.
const MAX_NODES: usize = 600_000;

/// Reads YAML or JSON. The error completes a sentence that starts with the file's name.
pub fn parse_items(bytes: &[u8]) -> Result<Vec<Item>, String> {
    let options =
        serde_saphyr::options! { with_snippet: false, budget: serde_saphyr::budget! { max_nodes: MAX_NODES } };
    let items: Vec<Item> = serde_saphyr::from_str_with_options(&from_saved(bytes), options)
        .map_err(|error| format!("must be a list of maps of strings, in YAML or JSON: {error}"))?;
    if !(1..=MAX_ITEMS).contains(&items.len()) {
        return Err(format!("has {} items, and must have from 1 to {MAX_ITEMS}", items.len()));
    }
    Ok(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_as_it_was_written_however_the_file_was_saved() {
        let yaml = "- {version: 1.10, country: no, zip: 01234}\r\n";
        let utf_16: Vec<u8> = format!("\u{feff}{yaml}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let json = "\u{feff}[\n\t{\"version\": 1.10, \"country\": \"no\", \"zip\": \"01234\"}\n]";
        for saved in [yaml.as_bytes(), &utf_16, json.as_bytes()] {
            let values: Vec<_> = parse_items(saved).unwrap().remove(0).into_values().collect();
            assert_eq!(values, ["no", "1.10", "01234"]);
        }
    }

    #[test]
    fn the_longest_list_is_read_and_other_files_are_refused() {
        let list =
            |count| "- {a: 1, b: 2, c: 3, d: 4, e: 5, f: 6, g: 7, h: 8, i: 9, j: 0, k: 1, l: 2, m: 3}\n".repeat(count);
        assert_eq!(parse_items(list(MAX_ITEMS).as_bytes()).unwrap().len(), MAX_ITEMS);
        for (saved, said) in [
            ("a,b\n1,2\n", "must be a list"),
            ("- a: [1]", "line 1"),
            ("[]", "has 0"),
            (&list(MAX_ITEMS + 1), "has 10001"),
        ] {
            assert!(parse_items(saved.as_bytes()).unwrap_err().contains(said), "{said}");
        }
    }
}
