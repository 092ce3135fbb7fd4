//! The support archive. No Secret is ever read for it, and what looks like a credential elsewhere is hidden.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::redact::{REDACTED, hide_credentials, hide_in_urls};

/// In each, the first group is kept and the rest hidden.
static CREDENTIALS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        r#"(?i)(\b(?:bearer|basic) )[\w.~+/=-]{12,}"#,
        r#"()\b(?:sk-|uhp_|share_|ghp_|ghs_|glpat-|AIza|AKIA|eyJ)[\w.-]{16,}"#,
    ]
    .map(|pattern| Regex::new(pattern).expect("a test has compiled it"))
});

#[derive(Default)]
pub struct Archive(BTreeMap<String, String>);

impl Archive {
    pub fn add_text(&mut self, name: &str, text: &str) {
        let hide = |text: String, pattern: &Regex| pattern.replace_all(&text, format!("${{1}}{REDACTED}")).into_owned();
        self.0.insert(name.to_owned(), CREDENTIALS.iter().fold(hide_in_urls(text), hide));
    }

    pub fn add_json(&mut self, name: &str, mut value: Value) {
        hide_credentials(&mut value, |_| false);
        self.add_text(name, &format!("{value:#}\n"));
    }

    /// Without annotations, where kubectl keeps a second copy of the resource as text.
    pub fn add_resources(&mut self, name: &str, resources: impl IntoIterator<Item = Value>) {
        let trim = |mut resource: Value| {
            let metadata = resource["metadata"].as_object_mut();
            metadata
                .into_iter()
                .for_each(|fields| fields.retain(|field, _| field != "annotations" && field != "managedFields"));
            resource
        };
        self.add_json(name, resources.into_iter().map(trim).collect());
    }

    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        let mut zip = ZipWriter::new(std::fs::File::create(path)?);
        for (name, content) in &self.0 {
            zip.start_file(name.as_str(), SimpleFileOptions::default())?;
            zip.write_all(content.as_bytes())?;
        }
        zip.finish()?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn credentials_are_hidden_in_every_usual_place() {
        let env = json!([{"name": "DB_PASSWORD", "value": "hunter2"}, {"name": "HTTPS_PROXY", "value": "http://me:hunter2@proxy:3128"}]);
        let notes =
            ["Authorization: Bearer hunter2hunter2", "https://llm/v1?api-key=hunter2&x=1", "sk-hunter2hunter2hunter2"];
        let mut archive = Archive::default();
        archive.add_resources(
            "a",
            [json!({"metadata": {"annotations": {"copy": "hunter2"}}, "env": env, "notes": notes})],
        );
        assert!(!archive.0["a"].contains("hunter2"), "{}", archive.0["a"]);
        assert!(["proxy:3128", "&x=1"].iter().all(|kept| archive.0["a"].contains(kept)));
        assert!(serde_json::from_str::<Value>(&archive.0["a"]).is_ok());
    }
}
