//! Git's HTTP protocol between a running turn and its repositories. The broker adds the credential,
//! and lets a push through only to the workspace's repository and under its branch prefix.

mod credential;
mod forge;

pub use credential::AppTokens;

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes};
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use tokio::time::timeout;
use url::Url;

use super::storage::receive;
use super::{Broker, Rejection};
use crate::bridge::LiveTurn;
use crate::link::{Fact, Publication, PushCommands, Pushed, git_headers, is_object_id};
use crate::text::root_cause;

const CALLS_PER_TURN: u32 = 8;
const COMMANDS_TIMEOUT: Duration = Duration::from_secs(60);

/// Git shows a refusal's body if it is plain text.
pub async fn forward(
    State(broker): State<Arc<Broker>>,
    Path((position, route)): Path<(usize, String)>,
    request: Request,
) -> Response {
    let exchange = async {
        let turn = broker.authorize(request.headers()).await?;
        tokio::select! {
            response = exchange(&broker, &turn, position, &route, request) => response,
            () = turn.ended() => Err(Rejection::turn_over()),
        }
    };
    exchange.await.unwrap_or_else(|Rejection(status, message)| (status, message).into_response())
}

async fn exchange(
    broker: &Broker,
    turn: &Arc<LiveTurn>,
    position: usize,
    route: &str,
    request: Request,
) -> Result<Response, Rejection> {
    let unknown = || {
        Rejection(
            StatusCode::NOT_FOUND,
            "The task has no such repository, or it is not asked in git's smart protocol.".into(),
        )
    };
    let spec = &turn.turn.plan.git.as_ref().ok_or_else(unknown)?.spec;
    let repository = spec.urls().nth(position).ok_or_else(unknown)?.trim_end_matches('/');
    let (head, body) = request.into_parts();
    let (path, is_push) = match (&head.method, route, head.uri.query()) {
        (&Method::GET, "info/refs", Some(query @ ("service=git-upload-pack" | "service=git-receive-pack"))) => {
            (format!("{route}?{query}"), query.contains("receive"))
        }
        (&Method::POST, "git-upload-pack" | "git-receive-pack", None) => (route.to_owned(), route.contains("receive")),
        _ => return Err(unknown()),
    };
    if is_push && position != 0 {
        turn.note_refusal(repository.to_owned(), "the repository is read-only").await;
        return Err(Rejection(StatusCode::FORBIDDEN, "This repository is read-only.".into()));
    }

    let lane = broker.lanes.enter(&format!("git {}", turn.turn.id), CALLS_PER_TURN, 1).await;
    let (mut chunks, mut start) = (body.into_data_stream(), Vec::new());
    if is_push && head.method == Method::POST {
        let commands = timeout(COMMANDS_TIMEOUT, read_commands(&head.headers, &mut chunks, &mut start)).await;
        let commands = commands
            .unwrap_or(Err("the push is too slow"))
            .map_err(|why| Rejection(StatusCode::BAD_REQUEST, why.into()))?;
        if let Some(why) = commands.refusal(spec.branch_prefix()) {
            turn.note_refusal(repository.to_owned(), &why).await;
            // Git reads no answer until it has sent its pack.
            while let Some(Ok(_)) = chunks.next().await {}
            return Ok(([(header::CONTENT_TYPE, "application/x-git-receive-pack-result")], commands.report(&why))
                .into_response());
        }
    }

    // The runner tries again after a 502 alone.
    let failed = |why: &str| Rejection(StatusCode::FORBIDDEN, format!("The repository cannot be used: {why}."));
    let down = |why: &str| Rejection(StatusCode::BAD_GATEWAY, format!("The repository cannot be reached: {why}."));
    let tenant = broker.tenants.get(&turn.turn.tenant).ok_or_else(Rejection::turn_over)?;
    let url = Url::parse(&format!("{repository}/{path}")).map_err(|_| failed("its URL is malformed"))?;
    let reach = broker.catalog.reach(&tenant, &url).map_err(failed)?;
    let mut sent = reach
        .client()
        .await
        .map_err(failed)?
        .request(head.method.clone(), url.clone())
        .headers(git_headers(&head.headers));
    if let Some(token) = credential::token(broker, &tenant, spec, &url).await.map_err(|why| failed(&why))? {
        sent = sent.basic_auth(spec.username.as_deref().unwrap_or("x-access-token"), Some(token));
    }
    if head.method == Method::POST {
        sent = sent.body(reqwest::Body::wrap_stream(stream::iter([Ok(Bytes::from(start))]).chain(chunks)));
    }
    let answer = sent.send().await.map_err(|error| down(&root_cause(&error)))?;
    // Not quoted, since it may repeat the credential. Nor is a 401 passed on, at which git would ask for one.
    match answer.status().as_u16() {
        200 => {}
        status @ (401 | 403) => {
            return Err(failed(&format!("it refused the credential, or needs one (HTTP {status})")));
        }
        301..=308 => return Err(failed("it has moved, or its URL must end in .git")),
        status @ (429 | 500..) => return Err(down(&format!("it answered HTTP {status}"))),
        status => return Err(failed(&format!("it answered HTTP {status}"))),
    }
    let (turn, headers) = (turn.clone(), git_headers(answer.headers()));
    let cut_off = async move {
        turn.ended().await;
        drop(lane);
    };
    Ok((headers, Body::from_stream(answer.bytes_stream().take_until(cut_off))).into_response())
}

/// `start` gets what was read.
async fn read_commands(
    headers: &HeaderMap,
    chunks: &mut BodyDataStream,
    start: &mut Vec<u8>,
) -> Result<PushCommands, &'static str> {
    if headers.contains_key(header::CONTENT_ENCODING) {
        return Err("a push must not be compressed");
    }
    // Each read parses from the start, so their number is bounded too.
    for _ in 0..1024 {
        start.extend_from_slice(&chunks.next().await.and_then(Result::ok).ok_or("the push is cut short")?);
        if let Some(commands) = PushCommands::parse(start)? {
            return Ok(commands);
        }
    }
    Err("the push names too many refs")
}

/// Records the runner's push, and opens the pull request if the task asks for one.
pub async fn pushed(State(broker): State<Arc<Broker>>, headers: HeaderMap, body: Body) -> Result<(), Rejection> {
    let turn = broker.authorize(&headers).await?;
    let tenant = broker.tenants.get(&turn.turn.tenant).ok_or_else(Rejection::turn_over)?;
    let pushed = serde_json::from_slice::<Pushed>(&receive(body, 1024).await?)
        .ok()
        .filter(|pushed| is_object_id(&pushed.commit));
    let (Pushed { commit }, plan) = pushed
        .zip(turn.turn.plan.git.as_ref().filter(|plan| plan.spec.push == Some(true)))
        .ok_or_else(|| Rejection(StatusCode::BAD_REQUEST, "The task has no such push.".into()))?;
    let _alone = broker.lanes.enter(&format!("pushed {}", turn.turn.id), 1, 1).await;
    let known = turn.state().await.findings.git;
    let mut publication = known.clone().unwrap_or(Publication {
        branch: plan.spec.branch.clone().unwrap_or_default(),
        commit,
        pull_request_url: None,
    });
    if known.is_none() {
        turn.commit(Fact::Published(publication.clone())).await;
    }
    if let (Some(asked), None) = (&plan.spec.pull_request, &publication.pull_request_url) {
        let opened = forge::open_pull_request(&broker, &tenant, &plan.spec, asked).await;
        let refused = |why| {
            Rejection(
                StatusCode::UNPROCESSABLE_ENTITY,
                format!("The branch was pushed, but no pull request was opened: {why}"),
            )
        };
        publication.pull_request_url = Some(opened.map_err(refused)?);
        turn.commit(Fact::Published(publication)).await;
    }
    Ok(())
}
