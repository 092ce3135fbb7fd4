//! An HTTP server loop with deadlines on silent peers.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Also closes idle connections, so it must outlast the idle timeouts of clients and load balancers.
const HEADER_TIMEOUT: Duration = Duration::from_secs(650);
/// A peer that takes no byte for this long is cut off, since what waits for it holds memory that others need.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
/// Bounds what waits for a slow peer, in this process and in the kernel. It also bounds a request's head.
const UNSENT_BYTES: usize = 128 * 1024;
/// TLS peers are single Pods, and one of them must not use up the server's descriptors.
const MAX_TLS_CONNECTIONS_PER_PEER: usize = 256;

/// Serves `router` for as long as the future is polled.
pub async fn serve(listener: TcpListener, tls: Option<rustls::ServerConfig>, router: Router) {
    Drain::default().serve(listener, tls, router).await;
}

/// Servers that can be stopped without cutting a request.
#[derive(Clone, Default)]
pub struct Drain {
    closing: CancellationToken,
    connections: TaskTracker,
}

impl Drain {
    /// Takes no more requests, and returns once those under way are answered.
    pub async fn finish(&self) {
        self.closing.cancel();
        self.connections.close();
        self.connections.wait().await;
    }

    pub async fn serve(self, listener: TcpListener, tls: Option<rustls::ServerConfig>, router: Router) {
        self.accept(listener, tls, router, MAX_TLS_CONNECTIONS_PER_PEER).await;
    }

    /// Over TLS, for peers that may be load balancers with any number of connections.
    pub async fn serve_clients(self, listener: TcpListener, tls: rustls::ServerConfig, router: Router) {
        self.accept(listener, Some(tls), router, usize::MAX).await;
    }

    async fn accept(
        self,
        listener: TcpListener,
        tls: Option<rustls::ServerConfig>,
        router: Router,
        max_per_peer: usize,
    ) {
        let acceptor = tls.map(|config| TlsAcceptor::from(Arc::new(config)));
        // Each connection holds a clone of its peer's entry, so the reference count is the tally.
        let mut peers: HashMap<IpAddr, Arc<()>> = HashMap::new();
        while let Some(accepted) = self.closing.run_until_cancelled(listener.accept()).await {
            let (stream, peer) = match accepted {
                Ok(connection) => connection,
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let _ = stream.set_nodelay(true);
            if !peer.ip().to_canonical().is_loopback() {
                bound_waiting_bytes(&stream);
            }
            let router = router.clone();
            let closing = self.closing.clone();
            let Some(acceptor) = acceptor.clone() else {
                self.connections.spawn(serve_connection(stream, router, closing));
                continue;
            };
            if peers.len() == peers.capacity() {
                peers.retain(|_, tally| Arc::strong_count(tally) > 1);
            }
            let tally = peers.entry(peer.ip()).or_default().clone();
            if Arc::strong_count(&tally) - 1 > max_per_peer {
                continue;
            }
            self.connections.spawn(async move {
                if let Ok(Ok(stream)) = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await {
                    serve_connection(stream, router, closing).await;
                }
                drop(tally);
            });
        }
    }
}

/// Not on loopback, where a paused CLI is the peer. A kernel that lacks these options serves all the same.
fn bound_waiting_bytes(stream: &TcpStream) {
    let socket = socket2::SockRef::from(stream);
    let _ = socket.set_tcp_user_timeout(Some(STALL_TIMEOUT));
    let _ = socket.set_tcp_notsent_lowat(UNSENT_BYTES as u32);
}

async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    router: Router,
    closing: CancellationToken,
) {
    let connection = hyper::server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(UNSENT_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))
        .with_upgrades();
    let mut connection = std::pin::pin!(connection);
    let closing = closing.child_token();
    let served = match closing.run_until_cancelled(&mut connection).await {
        Some(served) => served,
        None => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = served {
        tracing::debug!(%error, "a connection ended early");
    }
}

/// Listens on every address, of both IP families where the host has IPv6.
pub async fn listen(port: u16) -> std::io::Result<TcpListener> {
    match TcpListener::bind(("::", port)).await {
        Ok(listener) => Ok(listener),
        Err(_) => TcpListener::bind(("0.0.0.0", port)).await,
    }
}
