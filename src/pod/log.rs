//! A session Pod's log, read through the API server.

use std::future::ready;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt};
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::LogParams;
use tokio_util::compat::FuturesAsyncReadCompatExt;

use crate::cluster::call;
use crate::link::{MAX_LINE_BYTES, parse_hello};
use crate::net::{self, Backoff, PublicKey};

/// Covers what is written while a follow is being opened. More than that is a gap like any other.
const LOOK_BACK_LINES: i64 = 32;

/// Opening a follow can take 40 ms and costs the API server a connection, so the journal alone
/// carries a turn's first moments.
const HEAD_START: Duration = Duration::from_millis(300);

async fn open(pods: &Api<Pod>, name: &str, tail_lines: Option<i64>) -> kube::Result<impl Stream<Item = Bytes> + use<>> {
    let params = LogParams {
        follow: true,
        tail_lines,
        container: Some(crate::link::CONTAINER.to_owned()),
        ..LogParams::default()
    };
    Ok(net::lines(call(pods.log_stream(name, &params)).await?.compat(), MAX_LINE_BYTES))
}

/// The log's new lines, without end. A follow can end cleanly at any time, and is then reopened.
pub fn follow_log(pods: Api<Pod>, name: String) -> BoxStream<'static, Bytes> {
    Box::pin(async_stream::stream! {
        tokio::time::sleep(HEAD_START).await;
        let mut backoff = Backoff::up_to(Duration::from_secs(10));
        loop {
            match open(&pods, &name, Some(LOOK_BACK_LINES)).await {
                Ok(lines) => for await line in lines {
                    yield line;
                },
                Err(error) => tracing::debug!(%error, "cannot follow the pod log"),
            }
            backoff.pause().await;
        }
    })
}

/// The link version and key that the Pod's runner announced at its start.
pub async fn read_hello(pods: &Api<Pod>, name: &str) -> Result<(u32, PublicKey), String> {
    let lines = open(pods, name, None).await.map_err(|error| format!("its log cannot be read: {error}"))?;
    let mut hellos = std::pin::pin!(lines.filter_map(|line| ready(parse_hello(&String::from_utf8_lossy(&line)))));
    hellos.next().await.ok_or_else(|| "its log lacks the runner's greeting".to_owned())
}
