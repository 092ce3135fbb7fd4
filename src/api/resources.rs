//! What the routes of batches and triggers share: finding and changing their resources, and paging through their runs.

use std::num::NonZeroU32;

use axum::http::StatusCode;
use futures::FutureExt;
use kube::api::{Patch, PatchParams};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

use super::errors::cluster_unavailable;
use crate::cluster::{Cache, Cached, Guarded, call, is_too_large, lasting_refusal, status_code};
use crate::crd::OPERATOR_NAME;
use crate::uhp::ApiError;

const DEFAULT_PAGE: u32 = 50;
const MAX_PAGE: u32 = 1000;

/// A kind of resource that the API shows by its name.
pub trait Shown: Cached {
    /// As in `uhpop_batch_not_found`.
    const NOUN: &'static str;

    fn observed_generation(&self) -> Option<i64>;

    /// Whether its status is about its present spec.
    fn is_observed(&self) -> bool {
        self.observed_generation() == self.meta().generation
    }
}

/// All that can be read, newest first.
pub fn list<K: Shown>(cache: &Cache<Guarded<K>>) -> Result<Vec<K>, ApiError> {
    check_watched(cache)?;
    let mut all: Vec<_> = cache.store.state().iter().filter_map(|guarded| guarded.0.clone().ok()).collect();
    all.sort_by_cached_key(|object| std::cmp::Reverse((created_at(object), object.name_any())));
    Ok(all)
}

/// One that another replica has just created may not be in the cache, so the API server is asked too.
pub async fn find<K: Shown>(cache: &Cache<Guarded<K>>, name: &str) -> Result<K, ApiError> {
    check_watched(cache)?;
    let is_name = name.len() <= 253 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
    let found = match cache.get(name) {
        Some(cached) => cached.0.clone().ok(),
        None if is_name && name.starts_with(char::is_alphanumeric) => {
            call(cache.api.get_opt(name)).await.map_err(write_error)?.and_then(|guarded| guarded.0.ok())
        }
        None => None,
    };
    found.ok_or_else(|| not_found::<K>(name))
}

/// Merges `spec` into the resource's, and returns it with its new status.
pub async fn change<K: Shown>(cache: &Cache<Guarded<K>>, object: &K, spec: Value) -> Result<K, ApiError> {
    let patch = Patch::Merge(json!({"metadata": {"uid": object.uid()}, "spec": spec}));
    let options = PatchParams { field_manager: Some(OPERATOR_NAME.into()), ..PatchParams::default() };
    let changed = call(cache.api.patch(&object.name_any(), &options, &patch)).await.map_err(write_error)?;
    with_status(cache, changed.meta()).await
}

/// Waits a moment for the status that follows a write, so that the answer says what a read would.
pub async fn with_status<K: Shown>(cache: &Cache<Guarded<K>>, written: &kube::api::ObjectMeta) -> Result<K, ApiError> {
    let name = written.name.clone().unwrap_or_default();
    let is_current = |cached: Option<&Guarded<K>>| {
        let cached = cached.and_then(|cached| cached.0.as_ref().ok());
        cached.is_some_and(|cached| cached.uid() == written.uid && cached.observed_generation() >= written.generation)
    };
    cache.catch_up(&name, is_current).await;
    find(cache, &name).await
}

pub fn created_at(object: &impl ResourceExt) -> i64 {
    object.creation_timestamp().map_or(0, |time| time.0.as_second())
}

pub fn not_found<K: Shown>(name: &str) -> ApiError {
    let noun = K::NOUN;
    ApiError::new(StatusCode::NOT_FOUND, &format!("uhpop_{noun}_not_found"), format!("There is no {noun} '{name}'."))
}

pub fn write_error(error: kube::Error) -> ApiError {
    match (status_code(&error), lasting_refusal(&error)) {
        _ if is_too_large(&error) => ApiError::too_large("The resource", 1 << 20),
        (Some(409), _) => ApiError::new(StatusCode::CONFLICT, "uhpop_name_taken", "Another resource has that name."),
        (Some(400 | 422), Some(message)) => ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_input", message),
        (_, Some(message)) => ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, "uhpop_admission_refused", message),
        (_, None) => {
            tracing::warn!(%error, "the API server failed a request");
            cluster_unavailable()
        }
    }
}

pub fn check_watched<K: Shown>(cache: &Cache<Guarded<K>>) -> Result<(), ApiError> {
    cache.synced().now_or_never().ok_or_else(|| {
        let message = format!(
            "The operator may not list {} here. Upgrade the CustomResourceDefinitions and the tenant's chart.",
            K::plural(&())
        );
        ApiError::new(StatusCode::NOT_IMPLEMENTED, "uhpop_not_installed", message)
    })
}

pub fn page_size(limit: Option<NonZeroU32>) -> u32 {
    limit.map_or(DEFAULT_PAGE, |limit| limit.get().min(MAX_PAGE))
}

/// Cuts `rows`, of which one more than `size` was asked for, and returns the cursor for the next page.
pub fn cut_page<T>(rows: &mut Vec<T>, size: u32, cursor_of: impl Fn(&T) -> String) -> Option<String> {
    let has_more = rows.len() > size as usize;
    rows.truncate(size as usize);
    rows.last().filter(|_| has_more).map(cursor_of)
}

pub fn numbered_cursor(cursor: Option<String>) -> Result<Option<i64>, ApiError> {
    let parse = |cursor: String| cursor.parse().map_err(|_| ApiError::invalid_field("cursor", "must be a next_cursor"));
    cursor.filter(|cursor| !cursor.is_empty()).map(parse).transpose()
}
