//! What the checks came to.

use serde::Serialize;

use super::checks::Check;
use super::subject::Subject;
use crate::cli::output::{dollars, one_line, table};

#[derive(Serialize)]
#[serde(tag = "result", content = "reason", rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    Failed(String),
    Skipped(String),
}

impl Verdict {
    pub fn failed(reason: impl Into<String>) -> Self {
        Self::Failed(reason.into())
    }

    pub fn skipped(reason: impl Into<String>) -> Self {
        Self::Skipped(reason.into())
    }

    pub fn interrupted() -> Self {
        Self::skipped("The command was interrupted.")
    }

    fn label(&self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed(_) => "FAILED",
            Self::Skipped(_) => "skipped",
        }
    }
}

#[derive(Serialize)]
pub struct Outcome {
    pub check: Check,
    #[serde(flatten)]
    pub verdict: Verdict,
    /// What the server changed in requests that the provider had refused.
    pub repairs: Vec<String>,
}

impl Outcome {
    pub fn headline(&self, subject: &Subject) -> String {
        one_line(&format!("{} {}, {}: {}", subject.name(), subject.model, self.check.label(), self.verdict.label()))
    }
}

/// The results of one harness with one model.
#[derive(Serialize)]
pub struct Verification {
    pub harness: String,
    pub model: String,
    pub checks: Vec<Outcome>,
    pub tokens: u64,
    pub cost_usd: Option<f64>,
    /// What could not be deleted, and why.
    pub left_behind: Vec<String>,
}

impl Verification {
    pub fn is_sound(&self) -> bool {
        self.left_behind.is_empty() && !self.checks.iter().any(|outcome| matches!(outcome.verdict, Verdict::Failed(_)))
    }

    fn row(&self) -> [String; 9] {
        let [text, tool, second_turn, approval, compression] = Check::ALL.map(|check| {
            let outcome = self.checks.iter().find(|outcome| outcome.check == check);
            outcome.map(|outcome| outcome.verdict.label().to_owned()).unwrap_or_default()
        });
        let harness = self.harness.clone();
        let model = self.model.clone();
        let tokens = self.tokens.to_string();
        [harness, model, text, tool, second_turn, approval, compression, tokens, dollars(self.cost_usd)]
    }

    fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        for Outcome { check, verdict, repairs } in &self.checks {
            if let Verdict::Failed(reason) | Verdict::Skipped(reason) = verdict {
                remarks.push(format!("{} {}: {reason}", check.label(), verdict.label()));
            }
            remarks.extend(repairs.iter().map(|repair| format!("{} needed a repair: {repair}", check.label())));
        }
        remarks.extend(self.left_behind.iter().map(|what| format!("could not delete {what}")));
        remarks.iter().map(|remark| one_line(&format!("{} {}, {remark}", self.harness, self.model)) + "\n").collect()
    }
}

/// A table, and under it the reason for each check that did not pass.
pub fn summary(verifications: &[Verification]) -> String {
    let headings = ["HARNESS", "MODEL", "TEXT", "TOOL", "SECOND TURN", "APPROVAL", "COMPRESSION", "TOKENS", "COST"];
    let rows = table(headings, verifications.iter().map(Verification::row));
    let remarks: String = verifications.iter().flat_map(Verification::remarks).collect();
    if remarks.is_empty() { rows } else { format!("{rows}\n{remarks}") }
}
