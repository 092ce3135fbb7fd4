//! Creates and builds the environment that a harness's manifest defines, and says how its latest build went.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::ResourceExt;
use serde_json::json;

use super::report::{Progress, Summary};
use crate::admission::{Admission, Denial};
use crate::checkpoint::{Chunk, Digest, MAX_RAW_BYTES};
use crate::cluster::Tenant;
use crate::crd::{Bundle, EnvironmentDefinition, Harness};
use crate::environments::{self, MAX_ENVIRONMENTS, source};
use crate::package::Folder;
use crate::store::{self, Build, Environment, EnvironmentSettings, Ledger, Written};
use crate::uhp::id;

const CONDITION: &str = "EnvironmentBuilt";
/// ConfigMaps are not watched, and nothing reports that a retry is due.
const PERIOD: Duration = Duration::from_secs(30);
/// The wait before a first build that has failed is tried again. It doubles each time, up to 64 times as long.
const RETRY_MS: i64 = 30_000;

fn definition_of(harness: &Harness) -> Option<(&String, &EnvironmentDefinition)> {
    let environment = harness.spec.environment.as_ref()?;
    Some((&environment.name, environment.definition.as_ref()?))
}

/// How soon the harness is to be reconciled again, if nothing reports a change.
pub fn period(harness: &Harness) -> Option<Duration> {
    definition_of(harness).map(|_| PERIOD)
}

/// Starts a build if the definition is not the one that was last built.
pub async fn apply_definition(admission: &Admission, tenant: &Tenant, harness: &Harness) -> Result<(), Denial> {
    let Some((slug, definition)) = definition_of(harness) else { return Ok(()) };
    let invalid = |why: &str| Denial::Misconfigured(format!("environment.definition: {why}"));
    let harnesses = tenant.list_harnesses();
    let oldest = harnesses.iter().find(|other| definition_of(other).is_some_and(|(name, _)| name == slug));
    if let Some(oldest) = oldest.filter(|oldest| oldest.name_any() != harness.name_any()) {
        return match definition_of(oldest) == definition_of(harness) {
            true => Ok(()),
            false => Err(invalid(&format!("Harness '{}' already defines '{slug}' differently.", oldest.name_any()))),
        };
    }

    let bundle =
        Bundle { files: definition.files.clone(), config_map: definition.config_map.clone(), ..Bundle::default() };
    let missing = || Denial::ConfigMapNotFound(bundle.config_map.iter().map(|map| map.name.as_str()).collect());
    let folder = admission.package_store(tenant).open(&bundle).await?.ok_or_else(missing)?;
    if let Some((path, fault)) = folder.fault() {
        return Err(invalid(&format!("'{path}' {fault}.")));
    }
    let wanted =
        environments::new(&tenant.namespace, settings(slug, definition, harness)).map_err(|why| invalid(&why))?;
    if wanted.slug != *slug {
        return Err(invalid(&format!("The name must be a slug, such as '{}'.", wanted.slug)));
    }
    let spec = &harness.spec;
    let image = spec.pod.as_ref().map(|pod| &pod.image);
    let inputs = json!([wanted.settings, folder.0, image, spec.env, spec.egress, spec.git]);
    let hash = Digest::of(inputs.to_string().as_bytes()).to_string();

    let ledger = &admission.ledger;
    let environment = match ledger.environment(&tenant.namespace, slug).await? {
        Some(found) if found.definition.is_none() => {
            return Err(invalid(&format!("'{slug}' was made through the API. Delete it, or choose another name.")));
        }
        Some(found) => {
            if !is_due(&found, &hash, ledger.builds(&found.id).await?.last()) {
                return Ok(());
            }
            // So that the source is written again if no build of this definition starts.
            let changing = Environment { settings: wanted.settings, definition: Some(String::new()), ..found };
            ledger.update_environment(&changing).await?;
            changing
        }
        None => {
            if ledger.count_environments(&tenant.namespace).await? >= MAX_ENVIRONMENTS {
                return Err(invalid(&format!("The namespace has its {MAX_ENVIRONMENTS} environments.")));
            }
            let new = Environment { definition: Some(String::new()), ..wanted };
            ledger.create_environment(&new).await?.then_some(new).ok_or(Denial::EnvironmentBusy)?
        }
    };
    replace_source(admission, &environment, folder).await?;
    admission.start_build(tenant, &environment).await?;
    Ok(ledger.update_environment(&Environment { definition: Some(hash), ..environment }).await?)
}

fn is_due(environment: &Environment, hash: &str, latest: Option<&Build>) -> bool {
    let Some(latest) = latest else { return true };
    // The end of a running build brings the harness back.
    let Some(finished_at) = latest.finished_at else { return false };
    let may_retry = store::now() > finished_at + (RETRY_MS << latest.version.min(6));
    environment.definition.as_deref() != Some(hash) || (environment.active.is_none() && may_retry)
}

fn settings(slug: &str, definition: &EnvironmentDefinition, harness: &Harness) -> EnvironmentSettings {
    let definition = definition.clone();
    EnvironmentSettings {
        name: slug.to_owned(),
        description: definition.description.unwrap_or_default(),
        entry: definition.entry.unwrap_or_default(),
        packages: definition.packages.unwrap_or_default(),
        python: definition.python.unwrap_or_default(),
        harness: Some(harness.name_any()),
        git: definition.git.map(|git| (git.url, git.start)),
    }
}

async fn replace_source(
    admission: &Admission,
    environment: &Environment,
    Folder(folder): Folder,
) -> Result<(), Denial> {
    let mut files = Vec::new();
    let mut blobs = Vec::new();
    for file in folder {
        let bytes = file.bytes().unwrap_or_default();
        let (chunks, packs): (_, Vec<_>) = bytes.chunks(MAX_RAW_BYTES).map(Chunk::alone).unzip();
        files.push(source::file(&file.path, &bytes, chunks));
        blobs.extend(packs);
    }
    let staged = id::random("source");
    admission.blobs.stage(&environment.tenant, &staged, blobs).await?;
    let written = admission.ledger.write_source(environment, &files, &staged, true).await?;
    admission.ledger.delete_owner(&staged).await?;
    if written == Written::Done { Ok(()) } else { Err(Denial::EnvironmentBusy) }
}

/// A harness stays ready on the active version while a newer one is built or has failed, so this says it apart.
/// `refusal` is why no build of its definition could start.
pub async fn condition(
    ledger: &Ledger,
    harness: &Harness,
    refusal: Option<&Denial>,
    old: &[Condition],
) -> store::Result<Option<Condition>> {
    let condition = |summary: Summary| {
        summary.conditions(CONDITION, "Unknown", harness.metadata.generation, old).into_iter().next()
    };
    if let Some(denial) = refusal {
        return Ok(condition(Summary::new(Progress::Withdrawn, "BuildRefused", denial.to_string())));
    }
    let Some(named) = &harness.spec.environment else { return Ok(None) };
    let Some(environment) = ledger.environment(&harness.namespace().unwrap_or_default(), &named.name).await? else {
        return Ok(None);
    };
    let Some(latest) = ledger.builds(&environment.id).await?.pop() else { return Ok(None) };
    let version = latest.version;
    let summary = match (latest.finished_at, latest.error) {
        (None, _) => Summary::new(Progress::Working, "Building", format!("Version {version} is being built.")),
        (Some(_), Some(why)) => Summary::new(Progress::Withdrawn, "BuildFailed", format!("Version {version}: {why}")),
        (Some(_), None) => Summary::new(
            Progress::Good,
            "Built",
            format!("Version {} is active.", environment.active.unwrap_or(version)),
        ),
    };
    Ok(condition(summary))
}
