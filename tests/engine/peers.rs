//! Servers for the engine to talk to: those in `peers/`, and some that never answer.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::net::TcpListener;
use tokio::process::{Child, Command};

use crate::support::eventually;

pub fn python() -> PathBuf {
    std::env::var_os("UHP_TEST_PYTHON")
        .expect("UHP_TEST_PYTHON names a Python with the tests' packages; run make test-unit")
        .into()
}

pub fn peer(name: &str) -> String {
    format!("{}/tests/engine/peers/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub async fn listening(arguments: &[&str]) -> (Child, String) {
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let child =
        Command::new(python()).args(arguments).arg(address.port().to_string()).kill_on_drop(true).spawn().unwrap();
    eventually(|| std::net::TcpStream::connect(address).is_ok()).await;
    (child, format!("http://{address}"))
}

/// Takes connections, and never answers on them.
pub struct Mute {
    pub url: String,
    connections: Arc<AtomicUsize>,
}

impl Mute {
    pub async fn hanging_up() -> Self {
        Self::start(false).await
    }

    pub async fn holding_on() -> Self {
        Self::start(true).await
    }

    async fn start(holds_on: bool) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mute = Self { url: format!("http://{}", listener.local_addr().unwrap()), connections: Arc::default() };
        let connections = mute.connections.clone();
        tokio::spawn(async move {
            let mut held = Vec::new();
            while let Ok(connection) = listener.accept().await {
                connections.fetch_add(1, Ordering::Relaxed);
                held.extend(holds_on.then_some(connection));
            }
        });
        mute
    }

    /// Since the last time.
    pub fn take_connections(&self) -> usize {
        self.connections.swap(0, Ordering::Relaxed)
    }
}
