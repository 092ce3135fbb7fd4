//! The two transports on which all of a server's messages come in one stream.
//!
//! `rmcp` no longer has the older HTTP one. Its stdio one cannot read with [`decode`].

use std::future::ready;
use std::io;
use std::sync::Arc;

use anyhow::Context;
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, Stream, StreamExt};
use reqwest::RequestBuilder;
use reqwest::header::ACCEPT;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::{Remote, ResolveEndpoint, decode, network_error, status_error};
use crate::engine::server_process::ServerProcess;
use crate::net;
use crate::provider::{self, MAX_BODY_BYTES};

type Sender = Box<dyn Fn(ClientJsonRpcMessage) -> BoxFuture<'static, io::Result<()>> + Send>;

/// A way to send messages, and the stream of those that come back. The connection ends with the stream.
pub struct Duplex {
    sender: Sender,
    incoming: BoxStream<'static, ServerJsonRpcMessage>,
}

impl Duplex {
    /// Starts the server, which is killed when the transport is dropped.
    pub fn over_stdio(command: &mut Command) -> anyhow::Result<Self> {
        let (process, stdin, stdout) = ServerProcess::spawn(command)?;
        let stdin = Arc::new(tokio::sync::Mutex::new(stdin));
        let send = move |message: ClientJsonRpcMessage| {
            let stdin = stdin.clone();
            async move {
                let line = serde_json::to_string(&message)? + "\n";
                stdin.lock().await.write_all(line.as_bytes()).await
            }
            .boxed()
        };
        let lines = async_stream::stream! {
            let _process = process;
            for await line in net::lines(BufReader::new(stdout), MAX_BODY_BYTES) {
                yield line;
            }
        };
        Ok(Self::new(Box::new(send), lines))
    }

    /// Opens the server's event stream, whose first event says where to POST.
    pub async fn over_sse(remote: &Remote, resolve: ResolveEndpoint) -> anyhow::Result<Self> {
        let Remote { http, url, headers } = remote.clone();
        let stream = http.get(url.clone()).headers(headers.clone()).header(ACCEPT, "text/event-stream");
        let mut events = net::events(successful(stream).await?, MAX_BODY_BYTES).boxed();
        let (_, endpoint) =
            events.next().await.filter(|(name, _)| name == "endpoint").context("the server named no endpoint")?;
        let target = resolve(&url, String::from_utf8_lossy(&endpoint).trim())?;
        let send = move |message: ClientJsonRpcMessage| {
            let post = http.post(target.clone()).headers(headers.clone()).json(&message);
            async move { successful(post).await.map(drop) }.boxed()
        };
        Ok(Self::new(Box::new(send), events.map(|(_, data)| data)))
    }

    fn new(sender: Sender, incoming: impl Stream<Item = Bytes> + Send + 'static) -> Self {
        Self { sender, incoming: incoming.filter_map(|bytes| ready(decode::message(&bytes))).fuse().boxed() }
    }
}

impl Transport<RoleClient> for Duplex {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        (self.sender)(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.incoming.next().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.incoming = futures::stream::empty().boxed();
        Ok(())
    }
}

async fn successful(request: RequestBuilder) -> io::Result<reqwest::Response> {
    let answer = request.send().await.map_err(network_error)?;
    let status = answer.status();
    if status.is_success() { Ok(answer) } else { Err(status_error(status, &provider::error_body(answer).await)) }
}
