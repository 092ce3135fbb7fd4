//! Opens the storage that the configuration names, for the server and for the commands that run beside it.

use std::io::{BufRead, Write};

use anyhow::Context;
use jiff::civil::Date;

use crate::config::Config;
use crate::store::{self, Blobs, Dimension, Ledger, Tally, UsageQuery};

pub(super) async fn open(config: &Config) -> anyhow::Result<(Ledger, Blobs)> {
    let ledger = match &config.postgres {
        Some(postgres) => {
            let url = std::env::var(&postgres.url_variable).context(postgres.url_variable.clone())?;
            Ledger::on_postgres(url.trim()).await?
        }
        None => Ledger::in_file(&config.ledger_path).await?,
    };
    let blobs = match &config.blobs_url {
        Some(url) => {
            // Names without a prefix, such as TOKEN, would be taken for settings too.
            let is_setting = |name: &str| ["AWS_", "GOOGLE_", "AZURE_"].iter().any(|prefix| name.starts_with(prefix));
            let settings = std::env::vars().filter(|(name, _)| is_setting(name));
            let settings = settings.map(|(name, value)| (name, value.trim().to_owned())).collect();
            Blobs::in_bucket(ledger.clone(), url, settings).with_context(|| format!("cannot use {url} for blobs"))?
        }
        None => Blobs::in_folder(ledger.clone(), &config.blobs_path)?,
    };
    Ok((ledger, blobs))
}

/// The usage of all tenants as JSON. `to` defaults to today, and `from` to the start of its month.
pub async fn usage(
    config: &Config,
    from: Option<Date>,
    to: Option<Date>,
    group_by: Vec<Dimension>,
) -> anyhow::Result<String> {
    let to = to.unwrap_or_else(store::today);
    let query =
        UsageQuery { tenant: None, from: from.unwrap_or(to.first_of_month()), to, group_by, labels: Vec::new() };
    let rows = open(config).await?.0.usage(&query).await.context("cannot read the ledger")?;
    Ok(serde_json::to_string_pretty(&rows.context("the report has too many rows: ask for fewer days")?)?)
}

pub async fn export(config: &Config, out: &mut (dyn Write + Send)) -> anyhow::Result<Tally> {
    open(config).await?.1.export(out).await.context("the export is incomplete")
}

pub async fn import(config: &Config, input: &mut (dyn BufRead + Send)) -> anyhow::Result<Tally> {
    open(config).await?.1.import(input).await.context("nothing was imported")
}
