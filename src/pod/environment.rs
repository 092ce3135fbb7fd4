//! The parts of a Pod's spec that give it an environment.
//!
//! An init container fills a volume, which the session's container mounts read-only. Modes alone would not do, since
//! the agent's user would own the files and could change them.

use serde_json::{Value, json};

use super::spec::literal;
use crate::link::{ENVIRONMENT_VOLUME_DIR, ENVIRONMENTS_DIR, EnvironmentFetch, FETCH_VARIABLE, LOGIN_SCRIPT};
use crate::store::EnvironmentPlan;

pub const VOLUME: &str = "environment";

/// Those of the session's container.
pub fn mounts(environment: &EnvironmentPlan) -> Vec<Value> {
    if environment.is_build {
        return vec![json!({"name": VOLUME, "mountPath": ENVIRONMENTS_DIR})];
    }
    let parts = [(ENVIRONMENTS_DIR, &ENVIRONMENTS_DIR[1..]), ("/etc/profile.d/uhp-environment.sh", LOGIN_SCRIPT)];
    parts.map(|(path, part)| json!({"name": VOLUME, "mountPath": path, "subPath": part, "readOnly": true})).into()
}

/// Makes the init container that fetches the environment of one that has only its image, command and limits.
pub fn fetcher(mut container: Value, fetch: &EnvironmentFetch) -> Value {
    container["volumeMounts"] = json!([{"name": VOLUME, "mountPath": ENVIRONMENT_VOLUME_DIR}]);
    container["env"] = json!([{"name": FETCH_VARIABLE, "value": literal(&json!(fetch).to_string())}]);
    container["workingDir"] = "/".into();
    container
}
