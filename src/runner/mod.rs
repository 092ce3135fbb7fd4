//! The process that runs a session inside its Pod.
//!
//! ```text
//! operator ─▶ control ─▶ supervisor ─▶ adapter ─▶ CLI ─▶ relay ─▶ broker
//!                ▲            │
//!                └─ journal ◀─┘─▶ stdout
//! ```
//!
//! It writes nothing to stderr while it runs, because that could land inside a frame in the log.

mod adapter;
mod cli;
mod control;
mod journal;
mod oom;
mod reaper;
mod relay;
mod strays;
mod supervisor;
mod turn;

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Context;
use parking_lot::Mutex;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use self::cli::Launcher;
use self::reaper::Reaper;
use self::supervisor::Supervisor;
use self::turn::Turn;
use crate::link::{self, Cause, Credentials, Outcome, Profile};
use crate::net::{self, Identity};

/// How long a terminating runner stays for the operator to collect the last frames.
const FAREWELL: Duration = Duration::from_secs(3);

/// What the control server, the relay and the supervisor share.
#[derive(Default)]
struct Session {
    credentials: OnceLock<Credentials>,
    /// The turn that the CLI is working on.
    running: Mutex<Option<Arc<Turn>>>,
}

/// Runs until the Pod is deleted.
pub async fn run() -> anyhow::Result<()> {
    // The agent has the same UID; this keeps it out of this process's memory and descriptors.
    set_dumpable_behavior(DumpableBehavior::NotDumpable).context("cannot protect the runner's memory")?;
    let profile = std::env::var(link::PROFILE_VARIABLE)
        .with_context(|| format!("{} is not set: only the operator starts this program", link::PROFILE_VARIABLE))?;
    let profile: Profile = serde_json::from_str(&profile).context("the launch profile is invalid")?;
    let operator: net::PublicKey = profile.operator_key.parse().context("the operator's key is invalid")?;
    let identity = Identity::generate();

    let relay_listener = TcpListener::bind("127.0.0.1:0").await.context("cannot listen on loopback")?;
    let control_listener = net::listen(link::RUNNER_PORT).await.context("cannot listen for the operator")?;
    let relay_url = format!("http://{}", relay_listener.local_addr()?);
    let launcher = Launcher::new(Reaper::start()?, profile.command, Path::new(link::SESSION_DIR), relay_url);

    let session = Arc::new(Session::default());
    let supervisor = Supervisor::start(session.clone(), launcher, adapter::new(profile.adapter), &profile.model)?;
    let (turns, queue) = mpsc::channel(control::QUEUE_LENGTH);
    let relay = relay::router(session.clone(), net::anonymous_client(operator.clone()));
    tokio::spawn(net::serve(relay_listener, None, relay));
    tokio::spawn(net::serve(
        control_listener,
        Some(identity.server(Some(operator))),
        control::router(session.clone(), turns),
    ));
    println!("{}", link::hello_line(&identity.public_key()));

    tokio::select! {
        () = supervisor.run(queue) => anyhow::bail!("the control server stopped"),
        signal = net::termination() => signal?,
    }
    let running = session.running.lock().take();
    if let Some(turn) = running {
        turn.finish(Outcome::failed(Cause::Interrupted, "The session's Pod was told to stop."));
        let _ = tokio::time::timeout(FAREWELL, turn.released()).await;
    }
    Ok(())
}
