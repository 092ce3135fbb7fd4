//! The operator's command line.

#[cfg(not(target_os = "linux"))]
compile_error!("uhp-operator runs only on Linux. Build the client alone, with --bin uhpctl");

use std::io::{BufReader, BufWriter, IsTerminal, stdin, stdout};
use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, Parser};
use jiff::civil::Date;
use tokio::runtime::{Builder, Runtime};
use uhp_operator::config::Config;
use uhp_operator::{crd, operator, telemetry};

/// Runs agent harnesses in Pods and serves the Unified Harness Protocol.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Run the controller, the UHP server and the model broker
    Serve {
        /// The configuration file, which the Helm chart writes
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
        /// The operator's own namespace
        #[arg(long, env = "POD_NAMESPACE")]
        namespace: String,
    },
    /// Print the tokens and cost of all tenants, as JSON
    Usage {
        #[command(flatten)]
        installation: Installation,
        /// The first day [default: the first of the last day's month]
        #[arg(long, value_name = "YYYY-MM-DD")]
        from: Option<Date>,
        /// The last day, in UTC [default: today]
        #[arg(long, value_name = "YYYY-MM-DD")]
        to: Option<Date>,
        /// What to give a row each
        #[arg(long, value_delimiter = ',', default_value = "tenant")]
        group_by: Vec<operator::Dimension>,
    },
    /// Write the CustomResourceDefinitions into a folder
    Crds { folder: PathBuf },
    /// Print the API's OpenAPI document, as YAML
    Openapi,
    /// Bring the cluster's CustomResourceDefinitions up to this version
    UpdateCrds,
    /// Write the ledger and all blobs to standard output, while the operator runs
    Export(Installation),
    /// Read an export from standard input into an empty ledger
    Import(Installation),
}

#[derive(Args)]
struct Installation {
    /// The configuration file
    #[arg(long, value_name = "FILE", default_value = "/etc/uhp-operator/config.yaml")]
    config: PathBuf,
}

fn runtime() -> std::io::Result<Runtime> {
    let mut builder = Builder::new_multi_thread();
    // A debug build overflows the default where a turn's driver opens a connection. Unused stack costs no memory.
    builder.thread_stack_size(8 << 20);
    // A busy thread looks at its sockets only after this many tasks, and a turn waits for that at every step.
    builder.event_interval(7);
    builder.enable_all().build()
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Serve { config, namespace } => {
            // Outside the runtime, since the exporter's HTTP client blocks.
            let traces = telemetry::init()?;
            let runtime = runtime()?;
            let served = runtime.block_on(operator::serve(Config::load(&config)?, &namespace));
            runtime.shutdown_background();
            traces.inspect(|traces| _ = traces.shutdown());
            served
        }
        Command::Usage { installation: Installation { config }, from, to, group_by } => {
            let config = Config::load(&config)?;
            println!("{}", runtime()?.block_on(operator::usage(&config, from, to, group_by))?);
            Ok(())
        }
        Command::Export(Installation { config }) => {
            anyhow::ensure!(!stdout().is_terminal(), "an export is binary: send it to a file, without kubectl's -t");
            let config = Config::load(&config)?;
            let mut out = BufWriter::new(stdout());
            let tally = runtime()?.block_on(operator::export(&config, &mut out))?;
            eprintln!("Exported {} rows and {} blobs.", tally.rows, tally.blobs);
            Ok(())
        }
        Command::Import(Installation { config }) => {
            let config = Config::load(&config)?;
            let mut input = BufReader::new(stdin());
            let tally = runtime()?.block_on(operator::import(&config, &mut input))?;
            eprintln!("Imported {} rows and {} blobs.", tally.rows, tally.blobs);
            Ok(())
        }
        Command::UpdateCrds => runtime()?.block_on(operator::update_definitions()),
        Command::Openapi => {
            let yaml = serde_saphyr::to_string(uhp_operator::openapi_document())?;
            print!("# Generated from src/api and src/uhp by `make generate`.\n{yaml}");
            Ok(())
        }
        Command::Crds { folder } => {
            std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
            for definition in crd::all_definitions() {
                let file = folder.join(format!("{}.yaml", definition.spec.names.plural));
                let yaml =
                    format!("# Generated from src/crd by `make generate`.\n{}", serde_saphyr::to_string(&definition)?);
                std::fs::write(&file, yaml).with_context(|| format!("cannot write {}", file.display()))?;
            }
            Ok(())
        }
    }
}
