//! Carries git's HTTP requests to the broker, which has the credential.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use futures::StreamExt;

use crate::link::{TURN_HEADER, git_headers, repository_stem};
use crate::runner::Session;
use crate::text::root_cause;

const ROUTES: [&str; 3] = ["info/refs", "git-upload-pack", "git-receive-pack"];

pub async fn pass(
    State(session): State<Arc<Session>>,
    Path((position, rest)): Path<(usize, String)>,
    request: Request,
) -> Response {
    let uplink = session.latest.lock().clone();
    // Only known parts make the path, since the request gets the session's token.
    let asked = ROUTES.into_iter().find_map(|route| Some((rest.strip_prefix('r')?.strip_suffix(route)?, route)));
    let Some((uplink, (after_stem, route))) = uplink.zip(asked) else { return StatusCode::NOT_FOUND.into_response() };
    let ((head, body), turn) = (request.into_parts(), uplink.turn.clone());
    let query = head.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    // Another repository, whose URL merely starts like this one's, takes the ordinary way out.
    if !matches!(after_stem, "/" | ".git/")
        && let Some(url) = turn.order.prompt.git.as_ref().and_then(|order| order.urls.get(position))
    {
        return Redirect::temporary(&format!("{}{after_stem}{route}{query}", repository_stem(url))).into_response();
    }
    let path = format!("/uhp/v1/git/{position}/{route}{query}");
    let request =
        || uplink.request(head.method.clone(), &path).headers(git_headers(&head.headers)).header(TURN_HEADER, &turn.id);
    // A body is streamed, and so cannot be sent twice.
    let answer = match head.method {
        Method::GET => uplink.send(request, |_| turn.stop_requested().is_none()).await,
        _ => request().body(reqwest::Body::wrap_stream(body.into_data_stream())).send().await,
    };
    match answer {
        Ok(answer) => {
            let (status, headers) = (answer.status(), git_headers(answer.headers()));
            (status, headers, Body::from_stream(answer.bytes_stream().inspect(move |_| turn.touch()))).into_response()
        }
        Err(error) => (StatusCode::BAD_GATEWAY, root_cause(&error)).into_response(),
    }
}
