//! Hides credentials whose values are not known, by their names and their places.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::REDACTED;

static USER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"://[^/\s"]+@"#).expect("a test has compiled it"));
static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([?&][\w.-]+)=[^&\s"\\]+"#).expect("a test has compiled it"));

pub fn hide_in_urls(text: &str) -> String {
    let parameter = |found: &Captures<'_>| match is_sensitive(&found[1]) || found[1].ends_with("sig") {
        true => format!("{}={REDACTED}", &found[1]),
        false => found[0].to_owned(),
    };
    PARAMETER.replace_all(&USER.replace_all(text, format!("://{REDACTED}@")), parameter).into_owned()
}

/// Whether a header of this name is taken for a credential.
pub fn is_sensitive(header: &str) -> bool {
    let header = header.to_lowercase();
    ["auth", "cookie", "credential", "key", "password", "secret", "signature", "token"]
        .iter()
        .any(|word| header.contains(word))
}

/// Whether a header or a variable may hold a credential. `GIT_AUTHOR_NAME` and `MAX_TOKENS=4096` only sound so.
fn may_be_credential(name: &str, value: &str) -> bool {
    let is_number = value.parse::<u32>().is_ok();
    let is_harmless = |word: &&str| *word == "author" || (*word == "tokens" && is_number);
    name.to_lowercase().split(['_', '-']).filter(|word| !is_harmless(word)).any(is_sensitive)
}

/// Credentials belong in Secrets, but some are written straight into a header, a variable or a URL.
pub fn hide_credentials(value: &mut Value, is_safe: fn(&str) -> bool) {
    let hide = |name: &str, value: &mut Value| {
        if value.as_str().is_some_and(|text| may_be_credential(name, text) && !is_safe(text)) {
            *value = json!(REDACTED);
        }
        hide_credentials(value, is_safe);
    };
    if let Value::String(text) = value {
        *text = hide_in_urls(text);
    }
    value.as_array_mut().into_iter().flatten().for_each(|item| hide_credentials(item, is_safe));
    for (field, inner) in value.as_object_mut().into_iter().flatten() {
        match (field.as_str(), inner) {
            ("headers" | "env", Value::Object(named)) => named.iter_mut().for_each(|(name, value)| hide(name, value)),
            ("env", Value::Array(variables)) => variables.iter_mut().for_each(|variable| {
                let name = variable["name"].as_str().unwrap_or_default().to_owned();
                if let Some(value) = variable.get_mut("value") {
                    hide(&name, value);
                }
            }),
            (_, inner) => hide_credentials(inner, is_safe),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_literal_credential_is_hidden_and_a_reference_is_not() {
        let spec = |secret: &str| {
            json!({
                "env": [{"name": "API_TOKEN", "value": secret}, {"name": "DB", "value": format!("pg://{secret}@db/x")}, {"name": "KEY", "valueFrom": {"key": "k"}}],
                "mcpServers": [{"headers": {"Authorization": secret, "Accept": "json"}}],
                "engine": {"docUrl": format!("https://a/?v=1&api_key={secret}&w=2"), "mcpServers": [{"env": {"DB_PASSWORD": secret}}]},
            })
        };
        let mut shown = spec("me:hunter@2");
        hide_credentials(&mut shown, |_| false);
        assert_eq!(shown, spec(REDACTED));
    }

    #[test]
    fn a_name_that_only_sounds_like_a_credential_is_shown() {
        for (name, value) in [("MAX_TOKENS", "4096"), ("GIT_AUTHOR_NAME", "Bot")] {
            assert!(!may_be_credential(name, value), "{name}");
        }
        for (name, value) in [("API_TOKENS", "a,b"), ("AUTHOR_KEY", "x"), ("Authorization", "x"), ("PASSWORD", "1234")]
        {
            assert!(may_be_credential(name, value), "{name}");
        }
    }
}
