//! Markdown that opens with YAML between two lines of `---`.

use serde::de::DeserializeOwned;

/// The fields and the text after them. A document without front matter has the default fields.
pub fn parse<T: DeserializeOwned + Default>(document: &str) -> anyhow::Result<(T, &str)> {
    let mut lines = document.split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
        return Ok((T::default(), document));
    };
    let length: usize = lines.take_while(|line| line.trim_end() != "---").map(str::len).sum();
    let (yaml, rest) = document[opening.len()..].split_at(length);
    let fields = if yaml.trim().is_empty() { T::default() } else { serde_saphyr::from_str(yaml)? };
    Ok((fields, rest.split_once('\n').map_or("", |(_, body)| body).trim()))
}
