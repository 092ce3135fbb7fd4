//! Checks the server as a client sees it.

use std::collections::BTreeSet;

use reqwest::StatusCode;

use super::{Report, providers};
use crate::cli::catalog::{manifest, name_of};
use crate::cli::client::{Client, has_status};
use crate::cli::connection::{Connection, Target};
use crate::cli::{items, text};

pub async fn examine(target: &Target, report: &mut Report) {
    match Connection::open(target).await {
        Ok(connection) => {
            if let Err(error) = try_out(&connection.client, report).await {
                let remedy = match has_status(&error, StatusCode::UNAUTHORIZED) {
                    true => {
                        "Set UHP_API_KEY to a key of the tenant. With a kubeconfig and neither variable, 'uhpctl keys create NAME' makes one."
                    }
                    false => "Check UHP_URL, and the Ingress or Service behind it.",
                };
                report.problem(format!("The API failed: {error:#}"), remedy);
            }
            connection.close().await;
        }
        Err(error) => report.warning(format!("The API was not checked: {error:#}."), "Set UHP_URL and UHP_API_KEY."),
    }
}

async fn try_out(client: &Client, report: &mut Report) -> anyhow::Result<()> {
    let discovery = client.get(&["uhp"]).await?;
    let name = text(&discovery["implementation"]["name"]);
    let version = text(&discovery["implementation"]["version"]);
    report.ok(format!("{name} {version} serves UHP {}.", text(&discovery["default_version"])));
    report.archive.add_json("discovery.json", discovery);

    let listing = client.get(&["harnesses"]).await?;
    report.ok("The credential is accepted.");
    match client.get(&["providers"]).await {
        Ok(listing) => providers::judge_platform(items(&listing["providers"]), report),
        Err(error) => report.warning(
            format!("Only the providers that harnesses name were tried: {error:#}"),
            "Trying all needs an operator of this client's version.",
        ),
    }
    let mut working = BTreeSet::new();
    for harness in items(&listing["harnesses"]) {
        let name = name_of(harness);
        let model = text(&harness["defaultModel"]);
        let status = &harness["uhpop_status"];
        if status["ready"] == false {
            // The cluster's check has said more, if it ran.
            if !report.findings.iter().any(|finding| finding.message.contains(&format!("/{name} is not ready"))) {
                report.problem(format!("Harness {name} is not ready: {}", text(&status["message"])), "Tell its owner.");
            }
            continue;
        }
        let Ok(models) = client.get(&["harnesses", text(&harness["id"]), "models"]).await else { continue };
        let spec = &manifest(client, harness).await.unwrap_or_default()["spec"];
        providers::judge_own(harness, spec, items(&models["models"]), report);
        match items(&models["models"]).iter().find(|each| each["id"] == model).map(|each| each["available"] == true) {
            Some(true) => _ = working.insert(model),
            Some(false) => report.problem(
                format!("The provider of {model}, which harness {name} uses, does not answer or refuses its key."),
                "Check its baseUrl and its Secret in the chart's providers, and that the operator can reach it.",
            ),
            None => {}
        }
    }
    if !working.is_empty() {
        report.ok(format!("The providers of {} answer.", Vec::from_iter(working).join(", ")));
    }
    Ok(())
}
