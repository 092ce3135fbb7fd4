//! Asks the platform's registries whether they have a package, before a build finds out.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use reqwest::{StatusCode, header};
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use super::{Manager, PackageSpec};
use crate::catalog::Catalog;
use crate::cluster::Tenant;
use crate::config::Environments;
use crate::text::root_cause;

/// The most that is read of a registry's answer.
pub const MAX_ANSWER_BYTES: usize = 16 << 20;
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug, Default, PartialEq)]
pub struct Releases {
    pub latest: String,
    pub all: Vec<String>,
}

/// `None` if the registry has no such package, and `Err` with the reason if it cannot say.
pub async fn look_up(
    config: &Environments,
    catalog: &Catalog,
    tenant: &Tenant,
    manager: Manager,
    package: &PackageSpec,
) -> Result<Option<Releases>, String> {
    let (registry, path, media_type) = match manager {
        Manager::Pip => (&config.pip_index, format!("{}/", normalized(&package.name)), "text/html"),
        Manager::Npm => (&config.npm_registry, package.name.replace('/', "%2f"), "application/vnd.npm.install-v1+json"),
        Manager::Apt => return Err("Only a build reads apt's lists.".into()),
    };
    let url = Url::parse(&format!("{}/{path}", registry.trim_end_matches('/')));
    let url = url.map_err(|_| "The platform has named no registry to ask.")?;
    let failed = |why: &str| format!("The registry cannot be asked: {why}.");
    let reach = catalog.reach(tenant, &url).map_err(failed)?;
    let request = reach.client().await.map_err(failed)?.get(url).header(header::ACCEPT, media_type).timeout(TIMEOUT);
    let answer = request.send().await.map_err(|error| failed(&root_cause(&error)))?;
    match answer.status() {
        StatusCode::OK => {}
        StatusCode::NOT_FOUND => return Ok(None),
        status => return Err(failed(&format!("it answered HTTP {}", status.as_u16()))),
    }
    let body = axum::body::to_bytes(axum::body::Body::from_stream(answer.bytes_stream()), MAX_ANSWER_BYTES).await;
    let body = body.map_err(|_| failed("its answer is too long, or was cut short"))?;
    match manager {
        Manager::Npm => of_npm(&body).map(Some).map_err(|_| failed("its answer is not a package's document")),
        _ => Ok(Some(of_python_index(&String::from_utf8_lossy(&body)))),
    }
}

/// As PEP 503 has it.
fn normalized(name: &str) -> String {
    name.to_lowercase().split(['-', '_', '.']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

/// A simple index lists files, whose names have their versions. The latest is the highest final release.
fn of_python_index(page: &str) -> Releases {
    static FILE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r">\s*[A-Za-z0-9._-]+?-([0-9][A-Za-z0-9.!+]*?)(-[^<]*\.whl|\.tar\.gz|\.zip)\s*<")
            .expect("it is a literal")
    });
    let all: Vec<_> = FILE.captures_iter(page).map(|file| file[1].to_owned()).collect();
    let numbers = |version: &&String| version.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u64>>>();
    Releases { latest: all.iter().max_by_key(numbers).cloned().unwrap_or_default(), all }
}

fn of_npm(document: &[u8]) -> serde_json::Result<Releases> {
    #[derive(Deserialize)]
    struct Document {
        #[serde(rename = "dist-tags")]
        tags: BTreeMap<String, String>,
        versions: BTreeMap<String, IgnoredAny>,
    }
    let Document { mut tags, versions } = serde_json::from_slice(document)?;
    Ok(Releases { latest: tags.remove("latest").unwrap_or_default(), all: versions.into_keys().collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_of_an_index_is_its_highest_final_release() {
        let files = ["a_b-1.9-py3-none-any.whl", "a-b-1.10.tar.gz", "a_b-2.0rc1-cp311-cp311-linux_x86_64.whl"];
        let page = files.map(|file| format!("<a href=\"/x/{file}#sha256=1\">{file}</a><br>")).concat();
        let all = ["1.9", "1.10", "2.0rc1"].map(String::from).into();
        assert_eq!(of_python_index(&page), Releases { latest: "1.10".into(), all });
    }
}
