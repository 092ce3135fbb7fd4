//! The process that runs a session inside its Pod.
//!
//! ```text
//! operator ─▶ control ─▶ supervisor ─▶ harness ─▶ CLI ─▶ relay ─▶ broker
//!                ▲            │           │                         ▲
//!                │            └─▶ volume ─│─────────────────────────┘
//!                └──────────── journal ◀──┘
//! ```
//!
//! It writes nothing to stderr while it runs, because that could land inside a frame in the log.

mod adapter;
mod agent;
mod attachments;
pub mod builtin;
mod check;
mod cli;
mod control;
mod environment;
mod git;
mod inject;
mod installer;
mod journal;
mod launcher;
mod leftovers;
mod oom;
mod originals;
mod output;
mod pause;
mod proxy;
mod reaper;
mod relay;
mod script;
mod secrets;
mod setup_command;
pub mod shim;
mod skill_prompt;
mod stderr;
mod steering;
mod strays;
mod supervisor;
mod tail;
mod terminals;
mod turn;
mod uplink;
mod variables;
mod volume;
mod wire;

pub use environment::fetch as fetch_environment;
pub use inject::inject;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use parking_lot::Mutex;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use self::adapter::Place;
use self::agent::Agent;
use self::control::Control;
use self::launcher::Launcher;
use self::reaper::Reaper;
use self::supervisor::Supervisor;
use self::uplink::Uplink;
use self::volume::Volume;
use crate::link::{self, Profile, WarmAccess};
use crate::net::{self, Identity};
use crate::provider::Repairs;

/// The same in every Pod, since some CLIs store their provider's address with a conversation.
const RELAY_ADDRESS: &str = "127.0.0.1:7071";
const PROXY_ADDRESS: &str = "127.0.0.1:7072";

/// What the relay and the supervisor share.
#[derive(Default)]
struct Session {
    /// The turn that the CLI is working on.
    running: Mutex<Option<Uplink>>,
    /// Until there is a turn here, the volume does not hold the session and is never saved.
    latest: Mutex<Option<Uplink>>,
    /// The way to the broker until then, with the client for it.
    warm_access: Mutex<Option<(WarmAccess, reqwest::Client)>>,
    model: Mutex<String>,
    secrets: secrets::Secrets,
    git: git::Interceptor,
    /// By model.
    repairs: Mutex<BTreeMap<String, Repairs>>,
    /// MCP servers that have failed a call since they were last tried.
    doubted_servers: Mutex<HashSet<String>>,
    /// The operator says that the broker has messages for the running turn.
    messages: tokio::sync::Notify,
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

    let relay_listener = TcpListener::bind(RELAY_ADDRESS).await.context("cannot listen on loopback")?;
    let control_listener = net::listen(link::RUNNER_PORT).await.context("cannot listen for the operator")?;
    let relay_url = format!("http://{}", relay_listener.local_addr()?);
    let mut volume = Volume::new(Path::new(link::SESSION_DIR));
    // A virtual environment holds absolute paths, so it is built where sessions will find it.
    if let Some(built) = profile.environment.as_ref().filter(|environment| environment.is_build) {
        volume.workspace = built.path.clone().into();
    }
    let workspace = volume.workspace.clone();
    let home = volume.home.clone();
    let plugins = Path::new(link::SESSION_DIR).join("plugins");
    let runner = std::env::current_exe()?;
    let session = Arc::new(Session { model: Mutex::new(profile.model.name.clone()), ..Session::default() });
    profile.secret_variables.iter().flat_map(std::env::var).for_each(|value| session.secrets.know(&value));
    let proxy_listener = TcpListener::bind(PROXY_ADDRESS).await.context("cannot listen on loopback")?;
    let environment = variables::prepare(&profile, &home, &format!("http://{PROXY_ADDRESS}"))
        .context("cannot write the CA bundle")?;
    let adapter = adapter::new(profile.launch.adapter);
    let place = Place { workspace, home, relay_url, plugins, runner };
    let agent = Agent::start(
        Launcher { stderr: Default::default(), reaper: Reaper::start()?, profile: profile.launch, place, environment },
        adapter,
        profile.model,
    )?;

    let (jobs, queue) = mpsc::channel(control::QUEUE_LENGTH);
    let control = Control::new(session.clone(), net::anonymous_client(operator.clone()), jobs);
    tokio::spawn(net::serve(relay_listener, None, relay::router(session.clone())));
    tokio::spawn(net::serve(proxy_listener, None, proxy::router(session.clone())));
    tokio::spawn(net::serve(control_listener, Some(identity.server(Some(operator))), control.clone().router()));
    println!("{}", link::hello_line(&identity.public_key()));

    let terminated = async {
        net::termination().await?;
        control.close().await;
        Ok(())
    };
    tokio::select! {
        () = Supervisor::new(session, agent, volume).run(queue) => anyhow::bail!("the control server stopped"),
        result = terminated => result,
    }
}
