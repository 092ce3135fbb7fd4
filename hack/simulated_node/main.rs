//! What the benchmarks and the chaos runs need beyond one machine's Pods. `hack/chaos/simulation.py` starts it.

mod delay;
mod kubelet;
mod readers;
mod runner;
mod script;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::Parser;
use ipnet::Ipv4Net;

#[derive(Parser)]
enum Command {
    /// Be a node whose Pods are simulated runners, all in this process
    Kubelet {
        /// The node's own address
        #[arg(long)]
        address: Ipv4Addr,
        /// Addresses for the Pods, which must be routed to this host
        #[arg(long)]
        pods: Ipv4Net,
        /// The certificate that the API server expects of a kubelet at that address
        #[arg(long)]
        certificate: PathBuf,
        #[arg(long)]
        key: PathBuf,
    },
    /// Follow the responses whose ids are on standard input, and print how their deltas came
    Follow {
        #[arg(long)]
        url: String,
        #[arg(long, env = "UHP_API_KEY")]
        key: String,
    },
    /// Pass TCP connections on, with a delay on the way there
    Delay {
        #[arg(long)]
        listen: SocketAddr,
        #[arg(long)]
        to: SocketAddr,
        #[arg(long)]
        microseconds: u64,
    },
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Kubelet { address, pods, certificate, key } => {
            kubelet::run(address, pods, &std::fs::read_to_string(certificate)?, &std::fs::read_to_string(key)?).await
        }
        Command::Follow { url, key } => readers::run(&url, &key).await,
        Command::Delay { listen, to, microseconds } => delay::run(listen, to, Duration::from_micros(microseconds)),
    }
}

fn unix_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
