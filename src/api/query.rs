//! Query parameters that a route does not know, and those that are written `metadata[key]`.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::HeaderValue;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::form_urlencoded;

use crate::text::clip;

const HEADER: &str = "uhpop-ignored-parameters";
const ENCODED: &AsciiSet = &CONTROLS.add(b',').add(b'%').add(b' ');
/// So that the header fits a proxy's buffer.
const MAX_NAMED: usize = 16;
const MAX_NAME_BYTES: usize = 64;

/// The names of the request's query parameters that its route does not take.
#[derive(Clone, Default)]
pub struct Ignored(pub Vec<String>);

impl<S: Sync> FromRequestParts<S> for Ignored {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(parts.extensions.remove().unwrap_or_default())
    }
}

/// The key in a name of the form `metadata[key]`.
pub fn metadata_key(name: &str) -> Option<&str> {
    name.strip_prefix("metadata[")?.strip_suffix(']')
}

/// Middleware that names the parameters other than the `known` in a header, and to the handler.
pub async fn name_ignored(State(known): State<Arc<[String]>>, mut request: Request, next: Next) -> Response {
    let ignored = ignored_in(request.uri().query().unwrap_or_default(), &known);
    if ignored.is_empty() {
        return next.run(request).await;
    }
    let names: Vec<_> = ignored.iter().map(|name| utf8_percent_encode(name, ENCODED).to_string()).collect();
    request.extensions_mut().insert(Ignored(ignored));
    let mut response = next.run(request).await;
    response.headers_mut().insert(HEADER, HeaderValue::try_from(names.join(", ")).expect("it is percent-encoded"));
    response
}

fn ignored_in(query: &str, known: &[String]) -> Vec<String> {
    // The document lists all of the form `metadata[key]` as the one parameter `metadata`.
    let is_known = |name: &str| {
        name != "metadata" && known.iter().any(|known| known == metadata_key(name).map_or(name, |_| "metadata"))
    };
    let mut ignored = Vec::new();
    for (name, _) in form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| !is_known(name)) {
        let name = clip(&name, MAX_NAME_BYTES);
        if ignored.len() < MAX_NAMED && !ignored.contains(&name) {
            ignored.push(name);
        }
    }
    ignored
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_unknown_name_is_given_once() {
        let query = "limit=1&usr=a&metadata%5Bk%5D=v&usr=b&metadata=x";
        assert_eq!(ignored_in(query, &["limit".into(), "metadata".into()]), ["usr", "metadata"]);
        assert_eq!(ignored_in(query, &["usr".into()]), ["limit", "metadata[k]", "metadata"]);
    }
}
