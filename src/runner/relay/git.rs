//! Carries the HTTP requests of git and Git LFS to the broker, which has the credential. A push must
//! first pass the push rule.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use futures::StreamExt;

use crate::link::{
    GitOrder, LFS_ACTION_HEADER, LFS_BATCH_ROUTE, LFS_TRANSFER_ROUTE, LFS_URL_HEADER, REPOSITORY_HEADER, TURN_HEADER,
    git_headers, matches_repository, repository_stem, route_stem,
};
use crate::runner::{RELAY_ADDRESS, Session};
use crate::text::root_cause;

const PUSH_ROUTE: &str = "git-receive-pack";
const ROUTES: [&str; 5] = ["info/refs", "git-upload-pack", PUSH_ROUTE, LFS_BATCH_ROUTE, LFS_TRANSFER_ROUTE];

pub async fn pass(
    State(session): State<Arc<Session>>,
    Path((position, rest)): Path<(usize, String)>,
    request: Request,
) -> Response {
    let Some(uplink) = session.latest.lock().clone() else { return StatusCode::NOT_FOUND.into_response() };
    let ((head, mut body), turn) = (request.into_parts(), uplink.turn.clone());
    // Only known parts make the path, since the request gets the session's token.
    let asked = turn.order.prompt.git.as_ref().and_then(|order| {
        let (after_stem, route) = ROUTES.into_iter().find_map(|route| Some((rest.strip_suffix(route)?, route)))?;
        let stem = route_stem(order.routes().nth(position)?);
        Some((order, format!("{stem}{}", after_stem.strip_prefix('r')?.strip_suffix('/')?), route))
    });
    let Some((order, url, route)) = asked else { return StatusCode::NOT_FOUND.into_response() };
    let query = head.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    // Another repository, whose URL merely starts like one of these, takes the ordinary way out.
    let Some(position) = locate(order, &url) else {
        return Redirect::temporary(&format!("{url}/{route}{query}")).into_response();
    };
    if position == 0 && route == PUSH_ROUTE {
        body = match session.git.intercept(order, body).await {
            Ok(Ok(body)) => body,
            Ok(Err(refusal)) => return refusal,
            Err(error) => return (StatusCode::BAD_REQUEST, format!("The push was not read: {error}")).into_response(),
        };
    }

    let path = format!("/uhp/v1/git/{position}/{route}{query}");
    let transfer_url =
        format!("http://{RELAY_ADDRESS}{}", head.uri.path().replace(LFS_BATCH_ROUTE, LFS_TRANSFER_ROUTE));
    let mut headers = git_headers(&head.headers);
    if let Some(action) = head.headers.get(LFS_ACTION_HEADER) {
        headers.insert(LFS_ACTION_HEADER, action.clone());
    }
    let request = || {
        let request = uplink.request(head.method.clone(), &path).headers(headers.clone()).header(TURN_HEADER, &turn.id);
        request.header(REPOSITORY_HEADER, &url).header(LFS_URL_HEADER, &transfer_url)
    };
    // A body is streamed, and so cannot be sent twice.
    let answer = match head.method {
        Method::GET => uplink.send(request, |_| turn.stop_requested().is_none()).await,
        _ => {
            let turn = turn.clone();
            request()
                .body(reqwest::Body::wrap_stream(body.into_data_stream().inspect(move |_| turn.touch())))
                .send()
                .await
        }
    };
    match answer {
        Ok(answer) => {
            let status = answer.status();
            let headers = git_headers(answer.headers());
            let turn = turn.clone();
            (status, headers, Body::from_stream(answer.bytes_stream().inspect(move |_| turn.touch()))).into_response()
        }
        Err(error) => (StatusCode::BAD_GATEWAY, root_cause(&error)).into_response(),
    }
}

/// The position by which the broker knows a repository. All that a pattern allows share the one after the list.
fn locate(order: &GitOrder, url: &str) -> Option<usize> {
    let listed = order.urls.iter().position(|listed| repository_stem(listed) == repository_stem(url));
    listed.or(order.patterns.iter().any(|pattern| matches_repository(pattern, url)).then_some(order.urls.len()))
}
