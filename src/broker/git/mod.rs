//! Git's HTTP protocol and Git LFS, between a running turn and its repositories. The broker adds the
//! credential, and lets a push through only to the workspace's repository and under its branch prefix.

mod description;
mod lfs;
mod pull_request;

pub use pull_request::pushed;

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes};
use axum::extract::{Path, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use reqwest::RequestBuilder;
use tokio::time::timeout;
use url::Url;

use super::{Broker, BrokerError};
use crate::cluster::Tenant;
use crate::crd::GitSpec;
use crate::forge;
use crate::link::{
    LFS_BATCH_ROUTE, LFS_TRANSFER_ROUTE, PUSH_RESULT_TYPE, PushCommands, REPOSITORY_HEADER, git_headers,
};
use crate::text::root_cause;
use crate::turn::LiveTurn;

const CALLS_PER_TURN: u32 = 8;
const COMMANDS_TIMEOUT: Duration = Duration::from_secs(60);

/// One of a turn's repositories.
struct Remote<'a> {
    broker: &'a Broker,
    turn: &'a LiveTurn,
    tenant: Arc<Tenant>,
    spec: &'a GitSpec,
    url: Url,
    /// It is the workspace's own.
    is_writable: bool,
}

pub async fn forward(
    State(broker): State<Arc<Broker>>,
    Path((position, route)): Path<(usize, String)>,
    request: Request,
) -> Response {
    let exchange = async {
        let turn = broker.authorize(request.headers()).await?;
        tokio::select! {
            response = exchange(&broker, &turn, position, &route, request) => response,
            () = turn.ended() => Err(BrokerError::turn_over()),
        }
    };
    match exchange.await {
        Ok(response) => response,
        Err(error) if route.starts_with("info/lfs/") => error.into_response_as(lfs::refusal),
        // Git shows a refusal's body if it is plain text.
        Err(error) => error.into_response_as(|status, message| (status, message).into_response()),
    }
}

async fn exchange(
    broker: &Broker,
    turn: &Arc<LiveTurn>,
    position: usize,
    route: &str,
    request: Request,
) -> Result<Response, BrokerError> {
    let (head, body) = request.into_parts();
    let remote = Remote::find(broker, turn, position, &head.headers)?;
    let permit = broker.semaphores.acquire(&format!("git {}", turn.turn.id), CALLS_PER_TURN, 1).await;
    let answer = match (&head.method, route, head.uri.query()) {
        (&Method::POST, LFS_BATCH_ROUTE, None) => return lfs::batch(&remote, &head.headers, body).await,
        (_, LFS_TRANSFER_ROUTE, None) => match lfs::transfer(&remote, &head.headers, body).await? {
            Some(download) => download,
            None => return Ok(StatusCode::OK.into_response()),
        },
        (&Method::GET, "info/refs", Some(query @ ("service=git-upload-pack" | "service=git-receive-pack"))) => {
            if query.contains("receive") {
                remote.refuse_unless_writable().await?;
            }
            remote.send(&head, &format!("{route}?{query}"), None).await?
        }
        (&Method::POST, "git-upload-pack", None) => {
            remote.send(&head, route, Some(reqwest::Body::wrap_stream(body.into_data_stream()))).await?
        }
        (&Method::POST, "git-receive-pack", None) => match remote.check_push(&head.headers, body).await? {
            Ok(body) => remote.send(&head, route, Some(body)).await?,
            Err(report) => return Ok(([(header::CONTENT_TYPE, PUSH_RESULT_TYPE)], report).into_response()),
        },
        _ => return Err(unknown()),
    };
    let turn = turn.clone();
    let headers = git_headers(answer.headers());
    let cut_off = async move {
        turn.ended().await;
        drop(permit);
    };
    Ok((headers, Body::from_stream(answer.bytes_stream().take_until(cut_off))).into_response())
}

impl<'a> Remote<'a> {
    /// By its position in the turn's list, or after the list by a name that fits one of its patterns.
    fn find(broker: &'a Broker, turn: &'a LiveTurn, position: usize, headers: &HeaderMap) -> Result<Self, BrokerError> {
        let spec = &turn.turn.plan.git.as_ref().ok_or_else(unknown)?.spec;
        let named =
            headers.get(REPOSITORY_HEADER).and_then(|url| url.to_str().ok()).filter(|url| spec.has_pattern_for(url));
        let url = spec.urls().nth(position).map(String::as_str).or(named).ok_or_else(unknown)?;
        let url = url.trim_end_matches('/').parse().map_err(|_| failed("its URL is malformed"))?;
        let tenant = broker.tenants.get(&turn.turn.tenant).ok_or_else(BrokerError::turn_over)?;
        Ok(Self { broker, turn, tenant, spec, url, is_writable: position == 0 })
    }

    async fn refuse_unless_writable(&self) -> Result<(), BrokerError> {
        if self.is_writable {
            return Ok(());
        }
        self.turn.note_refusal(self.url.to_string(), "the repository is read-only").await;
        Err(BrokerError::new(StatusCode::FORBIDDEN, "This repository is read-only.".into()))
    }

    /// The push's body again, or git's form of a refusal.
    async fn check_push(&self, headers: &HeaderMap, body: Body) -> Result<Result<reqwest::Body, String>, BrokerError> {
        self.refuse_unless_writable().await?;
        let mut chunks = body.into_data_stream();
        let mut start = Vec::new();
        let commands = timeout(COMMANDS_TIMEOUT, read_commands(headers, &mut chunks, &mut start)).await;
        let commands = commands
            .unwrap_or(Err("the push is too slow"))
            .map_err(|why| BrokerError::new(StatusCode::BAD_REQUEST, why.into()))?;
        let Some(why) = commands.refusal(self.spec.branch_prefix()) else {
            return Ok(Ok(reqwest::Body::wrap_stream(stream::iter([Ok(Bytes::from(start))]).chain(chunks))));
        };
        self.turn.note_refusal(self.url.to_string(), &why).await;
        // Git reads no answer until it has sent its pack.
        while let Some(Ok(_)) = chunks.next().await {}
        Ok(Err(commands.report(&why)))
    }

    async fn send(
        &self,
        head: &Parts,
        path: &str,
        body: Option<reqwest::Body>,
    ) -> Result<reqwest::Response, BrokerError> {
        let url = format!("{}/{path}", self.url).parse().map_err(|_| failed("its URL is malformed"))?;
        let request = self.request(head.method.clone(), &url).await?.headers(git_headers(&head.headers));
        let request = body.into_iter().fold(self.with_credential(request).await?, RequestBuilder::body);
        successful(request.send().await.map_err(|error| down(&root_cause(&error)))?)
    }

    /// For a host that the platform allows the tenant.
    async fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder, BrokerError> {
        let barred = |why: &str| failed(&format!("{why} ({})", url.host_str().unwrap_or_default()));
        let reach = self.broker.catalog.reach(&self.tenant, url).map_err(barred)?;
        Ok(reach.client().await.map_err(barred)?.request(method, url.clone()))
    }

    async fn with_credential(&self, request: RequestBuilder) -> Result<RequestBuilder, BrokerError> {
        let token = forge::token(&self.broker.forges, &self.tenant, self.spec, &self.url)
            .await
            .map_err(|why| failed(&why.to_string()))?;
        let username = self.spec.username.as_deref().unwrap_or("x-access-token");
        Ok(token.into_iter().fold(request, |request, token| request.basic_auth(username, Some(token))))
    }
}

/// A failure is not quoted, since it may repeat the credential. Nor is a 401 passed on, at which git would ask for one.
fn successful(answer: reqwest::Response) -> Result<reqwest::Response, BrokerError> {
    match answer.status().as_u16() {
        200..=299 => Ok(answer),
        status @ (401 | 403) => Err(failed(&format!("it refused the credential, or needs one (HTTP {status})"))),
        404 => Err(BrokerError::new(
            StatusCode::NOT_FOUND,
            "The repository does not exist, or the credential cannot see it.".into(),
        )),
        301..=308 => Err(failed("it has moved, or its URL must end in .git")),
        status @ (429 | 500..) => Err(down(&format!("it answered HTTP {status}"))),
        status => Err(failed(&format!("it answered HTTP {status}"))),
    }
}

fn unknown() -> BrokerError {
    BrokerError::new(
        StatusCode::NOT_FOUND,
        "The task has no such repository, or it is not asked in git's smart protocol.".into(),
    )
}

fn failed(why: &str) -> BrokerError {
    BrokerError::new(StatusCode::FORBIDDEN, format!("The repository cannot be used: {why}."))
}

/// The runner tries again after a 502 alone.
fn down(why: &str) -> BrokerError {
    BrokerError::new(StatusCode::BAD_GATEWAY, format!("The repository cannot be reached: {why}."))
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
