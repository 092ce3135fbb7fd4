//! A harness's warm Pods.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, KubeSchema, Serialize)]
#[x_kube(validation = Rule::new("!has(self.max) || !has(self.warm) || self.max >= self.warm").message("max must be at least warm"))]
pub struct PoolSpec {
    /// How many Pods always wait, with the agent started. They count towards the namespace's Pods, and yield to tasks.
    #[schemars(range(max = 1000))]
    #[serde(default)]
    pub warm: u32,
    /// How many may wait for two minutes after a burst of new sessions. Defaults to twice `warm`.
    #[schemars(range(max = 1000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<u32>,
}

impl PoolSpec {
    pub fn bounds(&self) -> (usize, usize) {
        (self.warm as usize, self.max.unwrap_or(self.warm.saturating_mul(2)).max(self.warm) as usize)
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct PoolStatus {
    /// How many Pods are warm. It does not dip while one that a task took is being replaced.
    pub warm: i64,
    /// Why the latest one did not start.
    pub problem: Option<String>,
}
