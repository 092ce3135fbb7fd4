//! The operator's command line.

use std::path::PathBuf;

use anyhow::Context;
use clap::Parser;
use jiff::civil::Date;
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
        /// The configuration file
        #[arg(long, value_name = "FILE", default_value = "/etc/uhp-operator/config.yaml")]
        config: PathBuf,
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
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Serve { config, namespace } => {
            telemetry::init();
            // Outside the runtime, since the exporter's HTTP client blocks.
            let traces = telemetry::trace::init()?;
            let runtime = tokio::runtime::Runtime::new()?;
            let served = runtime.block_on(operator::serve(Config::load(&config)?, &namespace));
            runtime.shutdown_background();
            traces.inspect(|traces| _ = traces.shutdown());
            served
        }
        Command::Usage { config, from, to, group_by } => {
            let config = Config::load(&config)?;
            println!("{}", tokio::runtime::Runtime::new()?.block_on(operator::usage(&config, from, to, group_by))?);
            Ok(())
        }
        Command::Crds { folder } => {
            std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
            for definition in crd::definitions() {
                let file = folder.join(format!("{}.yaml", definition.spec.names.plural));
                let yaml =
                    format!("# Generated from src/crd by `make generate`.\n{}", serde_saphyr::to_string(&definition)?);
                std::fs::write(&file, yaml).with_context(|| format!("cannot write {}", file.display()))?;
            }
            Ok(())
        }
    }
}
