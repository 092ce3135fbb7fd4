//! The variables by which programs find the proxy and the environment, trust the platform's CA, and install packages
//! despite a read-only root.

use std::env;
use std::io;
use std::path::Path;

use crate::link::{Profile, SESSION_DIR};

const SYSTEM_BUNDLES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];
const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
const BUNDLE_VARIABLES: [&str; 6] =
    ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE"];

/// What the image or the harness has set stays as it is.
pub fn prepare(profile: &Profile, home: &Path, proxy_url: &str) -> io::Result<Vec<(&'static str, String)>> {
    let is_unset = |name: &str| env::var_os(name).is_none() && env::var_os(name.to_lowercase()).is_none();
    let prefix = home.join(".local").display().to_string();
    let mut defaults = vec![
        ("NPM_CONFIG_PREFIX", prefix.clone()),
        // Caches would only swell the checkpoints.
        ("NPM_CONFIG_CACHE", "/tmp/npm-cache".into()),
        ("PIP_CACHE_DIR", "/tmp/pip-cache".into()),
        ("PIP_BREAK_SYSTEM_PACKAGES", "1".into()),
    ];
    if profile.is_proxied && PROXY_VARIABLES.into_iter().all(is_unset) {
        defaults.extend(PROXY_VARIABLES.map(|name| (name, proxy_url.to_owned())));
    }
    if !profile.trusted_ca.is_empty() {
        let bundle = format!("{SESSION_DIR}/ca-bundle.pem");
        let system = SYSTEM_BUNDLES.iter().find_map(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
        std::fs::write(&bundle, format!("{system}\n{}\n", profile.trusted_ca))?;
        defaults.extend(BUNDLE_VARIABLES.map(|name| (name, bundle.clone())));
    }
    defaults.retain(|(name, _)| is_unset(name));
    defaults.extend(env::var("PATH").map(|path| ("PATH", format!("{path}:{prefix}/bin"))));
    // Model calls, and servers that the agent starts, are not for any proxy.
    let direct =
        env::var("NO_PROXY").or_else(|_| env::var("no_proxy")).map(|hosts| format!("{hosts},")).unwrap_or_default();
    defaults.extend(["NO_PROXY", "no_proxy"].map(|name| (name, format!("{direct}127.0.0.1,localhost"))));
    if let Some(mount) = &profile.environment {
        let so_far = |name: &str| defaults.iter().find(|(own, _)| *own == name).map(|(_, value)| value.clone());
        let own =
            super::environment::variables(mount.path.as_ref(), |name| so_far(name).or_else(|| env::var(name).ok()));
        defaults.extend(own);
    }
    Ok(defaults)
}
