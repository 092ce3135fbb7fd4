//! An HTTP server loop with deadlines on silent peers.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Also closes idle connections, so it must outlast the idle timeouts of clients and load balancers.
const HEADER_TIMEOUT: Duration = Duration::from_secs(650);
/// TLS peers are single Pods, and one of them must not use up the server's descriptors.
const MAX_TLS_CONNECTIONS_PER_PEER: usize = 256;

/// Serves `router` for as long as the future is polled.
pub async fn serve(listener: TcpListener, tls: Option<rustls::ServerConfig>, router: Router) -> Infallible {
    accept(listener, tls, router, MAX_TLS_CONNECTIONS_PER_PEER).await
}

/// Over TLS, for peers that may be load balancers with any number of connections.
pub async fn serve_clients(listener: TcpListener, tls: rustls::ServerConfig, router: Router) -> Infallible {
    accept(listener, Some(tls), router, usize::MAX).await
}

async fn accept(
    listener: TcpListener,
    tls: Option<rustls::ServerConfig>,
    router: Router,
    max_per_peer: usize,
) -> Infallible {
    let acceptor = tls.map(|config| TlsAcceptor::from(Arc::new(config)));
    // Each connection holds a clone of its peer's entry, so the reference count is the tally.
    let mut peers: HashMap<IpAddr, Arc<()>> = HashMap::new();
    loop {
        let (stream, peer) = match listener.accept().await {
            Ok(connection) => connection,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let _ = stream.set_nodelay(true);
        let router = router.clone();
        let Some(acceptor) = acceptor.clone() else {
            tokio::spawn(serve_connection(stream, router));
            continue;
        };
        peers.retain(|_, tally| Arc::strong_count(tally) > 1);
        let tally = peers.entry(peer.ip()).or_default().clone();
        if Arc::strong_count(&tally) - 1 > max_per_peer {
            continue;
        }
        tokio::spawn(async move {
            if let Ok(Ok(stream)) = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await {
                serve_connection(stream, router).await;
            }
            drop(tally);
        });
    }
}

async fn serve_connection(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, router: Router) {
    let served = hyper::server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))
        .with_upgrades()
        .await;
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
