//! A task's check: how it is to run, and how it ended.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::BundleFile;

/// What goes with a check's command.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct CheckOptions {
    /// They are in the workspace only while the command runs.
    pub files: Vec<BundleFile>,
    /// How often the agent is given a failure to mend.
    pub retries: u32,
}

/// How a check ended. A setup command is reported in the same form.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Check {
    /// `None` if it did not start, or was killed.
    exit_code: Option<i32>,
    output: String,
    /// How many failures went back to the agent before this run.
    #[serde(default)]
    retries: u32,
}

impl Check {
    pub const MAX_OUTPUT_BYTES: usize = 4096;

    pub fn new(exit_code: Option<i32>, output: &str) -> Self {
        Self { exit_code, output: end_of(output, Self::MAX_OUTPUT_BYTES).to_owned(), retries: 0 }
    }

    pub fn after_retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    pub fn passed(&self) -> bool {
        self.exit_code == Some(0)
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.exit_code
    }

    /// It is cut again, since a Pod may send any.
    pub fn output(&self) -> &str {
        end_of(&self.output, Self::MAX_OUTPUT_BYTES)
    }

    pub fn retries(&self) -> u32 {
        self.retries
    }

    pub fn to_metadata(&self) -> Value {
        let mut metadata = json!({"passed": self.passed(), "exit_code": self.exit_code, "output": self.output()});
        if self.retries > 0 {
            metadata["retries"] = json!(self.retries);
        }
        metadata
    }
}

/// The last `max_bytes` of a command's output, where test runners and installers put their verdict.
pub fn end_of(output: &str, max_bytes: usize) -> &str {
    &output[output.ceil_char_boundary(output.len().saturating_sub(max_bytes))..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_from_before_retries_reads_as_it_did() {
        let check: Check = serde_json::from_str(r#"{"exit_code": 3, "output": "no"}"#).unwrap();
        assert_eq!(check.to_metadata(), json!({"passed": false, "exit_code": 3, "output": "no"}));
    }
}
