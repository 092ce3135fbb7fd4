//! Updates the CustomResourceDefinitions, which Helm installs and then never touches.

use anyhow::Context;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};

use crate::cluster::call;
use crate::crd::{self, OPERATOR_NAME};

pub async fn update_definitions() -> anyhow::Result<()> {
    let api = Api::<CustomResourceDefinition>::all(super::kubernetes_client().await?);
    for definition in crd::all_definitions() {
        let name = definition.name_any();
        let params = PatchParams::apply(OPERATOR_NAME).force();
        let applied = call(api.patch(&name, &params, &Patch::Apply(&definition))).await;
        applied.with_context(|| format!("cannot update CustomResourceDefinition '{name}'"))?;
    }
    Ok(())
}
