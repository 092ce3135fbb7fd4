//! Serves the console's files, which `build.rs` has bundled into the binary.

use axum::Router;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::checkpoint::Digest;
use crate::uhp::ApiError;

pub const HOME: &str = "/console/";
/// The console's bundled script. It is empty if the binary was built without npm.
const SCRIPT: &str = include_str!(concat!(env!("OUT_DIR"), "/console.js"));

/// The console's files, each with its path under [`HOME`], its content and its type.
const FILES: [(&str, &str, &str); 4] = [
    ("", include_str!("../../console/static/index.html"), "text/html; charset=utf-8"),
    ("console.js", SCRIPT, "text/javascript; charset=utf-8"),
    ("console.css", include_str!(concat!(env!("OUT_DIR"), "/console.css")), "text/css; charset=utf-8"),
    ("icon.svg", include_str!("../../console/static/icon.svg"), "image/svg+xml"),
];

/// The console's security headers. It shows what agents wrote. Should markup ever slip through, it can neither run nor
/// call out.
const GUARDS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; \
         base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-cache"),
];

pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let go_home = || get(async || Redirect::temporary(HOME));
    FILES.into_iter().fold(
        Router::new().route("/", go_home()).route("/console", go_home()),
        |router, (path, content, kind)| {
            router.route(&format!("{HOME}{path}"), get(move |headers| serve(content, kind, headers)))
        },
    )
}

async fn serve(content: &'static str, kind: &'static str, headers: HeaderMap) -> Result<Response, ApiError> {
    if SCRIPT.is_empty() {
        let why = "The operator was built without the console, which needs npm.";
        return Err(ApiError::new(StatusCode::NOT_FOUND, "uhpop_route_not_found", why));
    }
    let tag = format!("\"{}\"", Digest::of(content.as_bytes()));
    Ok(match headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag) {
        true => (StatusCode::NOT_MODIFIED, GUARDS, [(header::ETAG, tag)]).into_response(),
        false => (GUARDS, [(header::CONTENT_TYPE, kind)], [(header::ETAG, tag)], content).into_response(),
    })
}

/// Where to send a browser that opened a share's link. Other clients get its JSON.
pub fn shared_page(share_id: &str, headers: &HeaderMap) -> Option<Redirect> {
    let is_browser = headers.get(header::ACCEPT).is_some_and(|kinds| kinds.as_bytes().starts_with(b"text/html"));
    let id = utf8_percent_encode(share_id, const { &NON_ALPHANUMERIC.remove(b'_') });
    (is_browser && !SCRIPT.is_empty()).then(|| Redirect::to(&format!("{HOME}#/shared/{id}")))
}
