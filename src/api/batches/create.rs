//! Creating a batch. Its template has only what a task of the API may have, so it can name no Secret or ConfigMap.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use kube::api::PostParams;
use kube::{Api, ResourceExt};
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::BatchView;
use crate::api::auth::Caller;
use crate::api::{Shared, body, resources};
use crate::cluster::call_confirmed;
use crate::crd::{
    ARENA_LABEL, BatchSettings, CheckSpec, HarnessBatch, HarnessBatchSpec, HarnessTaskSpec, Item, MANAGED_BY_LABEL,
    OPERATOR_NAME, TaskUpload,
};
use crate::provider::Allowance;
use crate::template;
use crate::uhp::{ApiError, GitRequest, parse_object};

/// Kubernetes stores no larger resource.
const MAX_BODY_BYTES: usize = 1 << 20;

/// The fields of a `HarnessBatch`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBatch {
    /// Lower-case letters, digits and hyphens. Without one it gets a random name. A name that is taken gets 409, so a request that has one is safe to repeat.
    #[schema(max_length = 63)]
    name: Option<String>,
    #[schema(value_type = Vec<BTreeMap<String, String>>, min_items = 1, max_items = 10_000)]
    items: Vec<Item>,
    template: TaskTemplate,
    #[schema(minimum = 1, maximum = 1000)]
    parallelism: Option<u32>,
    budget: Option<Allowance>,
    #[schema(minimum = 1, maximum = 10_000)]
    max_failures: Option<u32>,
    #[schema(maximum = 1000)]
    retries: Option<u32>,
    suspend: Option<bool>,
    /// Lists it among the Arena's comparisons.
    arena: Option<bool>,
}

/// Each task of a batch. Its strings can read `{{ item.NAME }}`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskTemplate {
    #[schema(min_length = 1)]
    input: String,
    /// A harness's id or resource name.
    harness: Option<String>,
    model: Option<String>,
    instructions: Option<String>,
    #[schema(minimum = 1)]
    max_step: Option<u32>,
    #[schema(minimum = 1)]
    timeout_seconds: Option<u32>,
    user: Option<String>,
    budget: Option<Allowance>,
    git: Option<GitRequest>,
    /// A shell command that judges the work. An item's text goes into it as it is.
    check: Option<String>,
    uploads: Option<Vec<TaskUpload>>,
    #[schema(value_type = Option<Object>)]
    output_schema: Option<Map<String, Value>>,
    metadata: Option<BTreeMap<String, String>>,
}

impl From<TaskTemplate> for HarnessTaskSpec {
    fn from(template: TaskTemplate) -> Self {
        Self {
            input: Some(template.input),
            harness: template.harness,
            model: template.model,
            instructions: template.instructions,
            max_step: template.max_step,
            timeout_seconds: template.timeout_seconds,
            user: template.user,
            budget: template.budget,
            git: template.git.map(Into::into),
            check: template.check.map(|command| CheckSpec { command, ..CheckSpec::default() }),
            uploads: template.uploads,
            output_schema: template.output_schema,
            metadata: template.metadata,
            // As a task of the API would be refused.
            fail_if_blocked: Some(true),
            ..Self::default()
        }
    }
}

/// Create a batch
#[utoipa::path(
    post,
    path = "/v1/batches",
    operation_id = "createBatch",
    request_body = NewBatch,
    responses((status = 200, description = "The new batch.", body = BatchView)),
)]
pub async fn create(State(server): Shared, Caller(tenant): Caller, body: Body) -> Result<Json<BatchView>, ApiError> {
    resources::check_watched(&tenant.batches)?;
    let (body, _memory) = body::read_large(body, MAX_BODY_BYTES, &tenant).await?;
    let mut batch = tokio::task::block_in_place(|| parse(&body))?;
    // They hold a prompt and an answer, and the ledger has their results.
    batch.spec.template.ttl_seconds_after_finished = Some(server.config.tasks.ttl_seconds_after_finished);
    let api = Api::<HarnessBatch>::namespaced(server.client.clone(), &tenant.namespace);
    let options = PostParams { field_manager: Some(OPERATOR_NAME.into()), ..PostParams::default() };
    let created =
        call_confirmed(&server.client, || api.create(&options, &batch)).await.map_err(resources::write_error)?;
    BatchView::current(&server, &resources::with_status(&tenant.batches, &created.metadata).await?).await
}

fn parse(body: &[u8]) -> Result<HarnessBatch, ApiError> {
    let new: NewBatch = serde_json::from_value(parse_object(body)?.into())
        .map_err(|error| ApiError::invalid_input(format!("The batch is invalid: {error}.")))?;
    let template = new.template.into();
    template::check_batch(&template, &new.items)
        .map_err(|why| ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_input", why).param("template"))?;
    let settings = BatchSettings {
        items: Some(Arc::new(new.items)),
        items_from: None,
        parallelism: new.parallelism,
        budget: new.budget,
        max_failures: new.max_failures,
        retries: new.retries,
    };
    let is_arena = new.arena == Some(true);
    let random = &uuid::Uuid::new_v4().simple().to_string()[22..];
    let name = new.name.unwrap_or_else(|| format!("{}-{random}", if is_arena { "arena" } else { "batch" }));
    let mut batch =
        HarnessBatch::new(&name, HarnessBatchSpec { template, settings, suspend: new.suspend, cancel: None });
    batch.labels_mut().insert(MANAGED_BY_LABEL.into(), OPERATOR_NAME.into());
    batch.labels_mut().extend(is_arena.then(|| (ARENA_LABEL.into(), "true".into())));
    Ok(batch)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_template_cannot_name_what_only_kubectl_may() {
        let parsed = |mut template: Value| {
            template["input"] = json!("{{ item.a }}");
            parse(json!({"items": [{"a": "1"}], "template": template}).to_string().as_bytes())
        };
        assert!(parsed(json!({"git": {"url": "https://a.example/r"}})).is_ok());
        for template in [json!({"git": {"secretRef": {}}}), json!({"files": []}), json!({"notify": []})] {
            assert!(parsed(template).unwrap_err().error.message.contains("unknown field"));
        }
    }
}
