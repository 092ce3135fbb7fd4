//! The webhooks of a harness or a task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SecretKeyRef;

pub const MAX_WEBHOOKS: usize = 8;

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    /// Where to post the event.
    #[schemars(length(max = 2048), regex(pattern = "^https?://"))]
    pub url: String,
    /// The key that signs it, from a Secret that has the label `uhp-operator.dev/use: harness`.
    pub secret_ref: SecretKeyRef,
    /// What to report: InputRequired for a question, Ended for any other ending, and BudgetExhausted for a spent budget alone. Defaults to all.
    #[schemars(length(max = 3))]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on: Vec<Occasion>,
    /// The same as `on`. kubectl and Helm turn that word into this one unless it is in quotes.
    #[schemars(length(max = 3))]
    #[serde(default, rename = "true", skip_serializing_if = "Vec::is_empty")]
    pub unquoted_on: Vec<Occasion>,
}

/// How a task ended, as far as a webhook can choose by that.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum Occasion {
    Ended,
    InputRequired,
    BudgetExhausted,
}

impl Webhook {
    pub fn reports(&self, occasion: Occasion) -> bool {
        let chosen = [&self.on[..], &self.unquoted_on].concat();
        chosen.is_empty()
            || chosen.contains(&occasion)
            || (occasion == Occasion::BudgetExhausted && chosen.contains(&Occasion::Ended))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Occasion::*;
    use super::*;

    #[test]
    fn a_spent_budget_is_an_ending_and_a_question_is_none() {
        let reported = |field: &str, on: &[&str]| {
            let webhook = json!({"url": "", "secretRef": {"name": "", "key": ""}, field: on});
            let webhook: Webhook = serde_json::from_value(webhook).unwrap();
            [Ended, InputRequired, BudgetExhausted].map(|occasion| webhook.reports(occasion))
        };
        assert_eq!(reported("on", &[]), [true; 3]);
        assert_eq!(reported("on", &["Ended"]), [true, false, true]);
        assert_eq!(reported("on", &["BudgetExhausted"]), [false, false, true]);
        assert_eq!(reported("true", &["InputRequired"]), [false, true, false]);
    }
}
