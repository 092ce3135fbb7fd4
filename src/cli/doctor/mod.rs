//! `uhpctl doctor`.

mod api;
mod archive;
mod cluster;
mod operator;
mod providers;
mod tenants;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use serde::Serialize;
use serde_json::json;

use self::archive::Archive;
use super::connection::Target;
use super::installation::Installation;
use super::output::{self, Format, Formatting, Stream, Tone};

#[derive(Args)]
pub struct Options {
    /// Also write a zip file for whoever helps you, without credentials, prompts or answers
    #[arg(long, value_name = "FILE")]
    archive: Option<PathBuf>,
    #[command(flatten)]
    formatting: Formatting,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    level: Level,
    message: String,
    remedy: Option<String>,
}

#[derive(Default)]
struct Report {
    findings: Vec<Finding>,
    archive: Archive,
}

impl Report {
    fn ok(&mut self, message: impl Into<String>) {
        self.findings.push(Finding { level: Level::Ok, message: message.into(), remedy: None });
    }

    fn warning(&mut self, message: impl Into<String>, remedy: impl Into<String>) {
        self.findings.push(Finding { level: Level::Warning, message: message.into(), remedy: Some(remedy.into()) });
    }

    fn problem(&mut self, message: impl Into<String>, remedy: impl Into<String>) {
        self.findings.push(Finding { level: Level::Problem, message: message.into(), remedy: Some(remedy.into()) });
    }

    fn show(&self) -> std::io::Result<()> {
        for Finding { level, message, remedy } in &self.findings {
            let (tone, label) = match level {
                Level::Ok => (Tone::Good, "ok       "),
                Level::Warning => (Tone::Warning, "warning  "),
                Level::Problem => (Tone::Bad, "problem  "),
            };
            Stream::Out.show(tone, label)?;
            Stream::Out.show(Tone::Plain, &format!("{}\n", output::one_line(message)))?;
            for line in remedy.iter().flat_map(|remedy| remedy.lines()) {
                Stream::Out.show(Tone::Faint, &format!("         {line}\n"))?;
            }
        }
        Ok(())
    }
}

/// Fails if there is a problem, and not for a warning.
pub async fn examine(target: &Target, options: Options) -> anyhow::Result<ExitCode> {
    let mut report = Report::default();
    let found = async { Installation::find(&target.cluster().await?, target.operator_namespace.as_deref()).await };
    let mut default_tenant = None;
    match found.await {
        Ok(installation) => {
            let namespaces = operator::examine(&installation, options.archive.is_some(), &mut report).await;
            let chosen = target.namespace().map_or(namespaces, |namespace| vec![namespace.to_owned()]);
            for namespace in &chosen {
                tenants::examine(&installation.cluster, namespace, &mut report).await;
            }
            cluster::examine(&installation, &chosen, &mut report).await;
            default_tenant = chosen.into_iter().next();
        }
        Err(error) if target.url().is_some() => {
            report.warning(format!("The cluster was not checked: {error:#}."), "That needs a kubeconfig for it.");
        }
        Err(error) => report.problem(
            format!("The operator was not found: {error:#}."),
            "Choose the cluster with --context, install the chart there, or set UHP_URL.",
        ),
    }
    if target.url().is_some() || default_tenant.is_some() {
        api::examine(&target.or_tenant(default_tenant), &mut report).await;
    }

    match options.formatting.format {
        Format::Json => output::print_json(&json!(report.findings))?,
        Format::Text => report.show()?,
    }
    if let Some(path) = &options.archive {
        report.archive.add_json("findings.json", json!(report.findings));
        report.archive.write(path).with_context(|| format!("cannot write {}", path.display()))?;
        output::note(&format!(
            "Wrote {}. It names hosts, users and resources: read it before you send it.",
            path.display()
        ));
    }
    let is_sound = report.findings.iter().all(|finding| finding.level != Level::Problem);
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
