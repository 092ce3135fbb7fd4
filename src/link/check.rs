//! The result of a task's check command.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Check {
    /// `None` if it did not start, or was killed.
    exit_code: Option<i32>,
    output: String,
}

impl Check {
    pub const MAX_OUTPUT_BYTES: usize = 4096;

    pub fn new(exit_code: Option<i32>, output: &str) -> Self {
        Self { exit_code, output: end_of(output).to_owned() }
    }

    /// The output is cut again, since a Pod may send any.
    pub fn to_metadata(&self) -> Value {
        json!({"passed": self.exit_code == Some(0), "exit_code": self.exit_code, "output": end_of(&self.output)})
    }
}

/// Test runners put their verdict last.
fn end_of(output: &str) -> &str {
    &output[output.ceil_char_boundary(output.len().saturating_sub(Check::MAX_OUTPUT_BYTES))..]
}
