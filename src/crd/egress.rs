use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub struct EgressSpec {
    /// Each is a host such as `git.example.com`, a domain such as `*.example.com`, or `*`. It opens ports 80 and 443, unless it ends in `:port`.
    #[schemars(
        length(max = 256),
        inner(length(max = 260), regex(pattern = r"^(\*|(\*\.)?[a-z0-9]([a-z0-9._-]*[a-z0-9])?)(:[0-9]{1,5})?$"))
    )]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
}
